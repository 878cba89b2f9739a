#pragma once

#include <cstddef>
#include <filesystem>
#include <optional>
#include <span>
#include <string>
#include <string_view>
#include <vector>

#include <nir/query.hpp>

namespace nir {

/// Reads VNN-LIB 1.0 or 2.0. Throws `Error` with the line and column of a fault, or with the name of an input that has
/// no bound. `name` stands for the text in messages.
Query parse_query(std::string_view text, std::string_view name = "query");

/// The same for a file, which may be gzipped.
Query read_query(const std::filesystem::path& path);

struct NamedModel {
  std::string network;
  std::string path;
};

/// Several models as VNN-COMP writes them: `[('f', 'a.onnx'), ('g', 'b.onnx')]`. Empty for any other text.
std::vector<NamedModel> parse_model_list(std::string_view text);

/// The model of each of the query's networks. Throws `Error` if one is missing, or given for a network that the query
/// does not declare, or declares equal to another.
std::vector<std::string> model_paths(const Query& query, std::span<const NamedModel> models);

/// The same from one path, or from a list as `parse_model_list` reads it.
std::vector<std::string> model_paths(const Query& query, std::string_view models);

/// The query in VNN-LIB 1.0, with flat inputs and outputs, and every number exact. Throws `Error` if it has products.
std::string format_query(const Query& query);

/// What follows the line `sat`, in the form of the query's version. The values are flat, and read back exactly.
std::string format_witness(const Query& query, std::span<const double> inputs, std::span<const double> outputs);

/// The inputs that differ from `centre` by at most `radius` in each element, and lie within `clip`.
std::vector<InputRange> box_around(std::span<const double> centre, const Number& radius,
                                   const std::optional<InputRange>& clip = {});

/// A query that every input in the box satisfies: a region for `bounds`.
Query box_query(std::vector<InputRange> box, std::size_t output_size);

/// Asks whether some input in the box gives another class a score as high as that of `label`.
Query robustness_query(std::vector<InputRange> box, std::size_t classes, std::size_t label);

}  // namespace nir
