#pragma once

#include <cstddef>
#include <optional>
#include <span>
#include <string>
#include <vector>

#include <nir/problem.hpp>

namespace nir::report {

/// A name for each flat input or output, such as `x[3]`. Features keep the names that are given.
std::vector<std::string> input_names(const Problem& problem, std::span<const std::string> features);
std::vector<std::string> output_names(const Problem& problem);

/// If the query only asks whether another class can reach the score of one.
std::optional<std::size_t> defended_class(const Query& query);

std::string question_in_words(const Problem& problem, std::span<const std::string> features);

}  // namespace nir::report
