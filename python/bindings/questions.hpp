#pragma once

#include <cstddef>
#include <filesystem>
#include <functional>
#include <optional>
#include <string>
#include <tuple>
#include <vector>

#include <nir/bounds.hpp>
#include <nir/graph.hpp>
#include <nir/verify.hpp>

/// What the bindings of `Problem`, `Verifier` and `LinearBounder` share.
namespace nir::python {

using Reals = std::vector<double>;

/// The coefficients of the inputs, which may be left out, and of the outputs; the bound; and whether it is strict.
using Row = std::tuple<Reals, Reals, double, bool>;

/// Throws `Error` unless the row is for so many inputs and outputs.
Constraint constraint_of(const Row& row, std::size_t inputs, std::size_t outputs);

BoundMethod method_named(const std::string& name);

/// As JSON, as a sentence, and why there is no proof file.
using AnswerText = std::tuple<std::string, std::string, std::string>;

/// Runs the search, and writes the proof if there is a path for it.
AnswerText answer(const std::function<VerifyResult(const VerifyOptions&)>& search, const Graph& graph,
                  VerifyOptions options, double seconds_before, const std::optional<std::filesystem::path>& proof);

}  // namespace nir::python
