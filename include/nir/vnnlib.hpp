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

enum class QueryForm : bool {
  /// Boxes and cases say everything, unless the text has `Int`, or a sum of `abs` that is too long to multiply out.
  multiplied_out,
  /// The form that is best to verify, with balls, integers and choices. An input that has no bound gets one beyond
  /// float64, which `pose` replaces by the end of its type, or else rejects.
  compact,
};

/// Reads VNN-LIB 1.0 or 2.0. Throws `Error` with the line and column of a fault, or with the name of an input that has
/// no bound. `name` stands for the text in messages.
Query parse_query(std::string_view text, std::string_view name = "query", QueryForm form = QueryForm::multiplied_out);

/// The same for a file, which may be gzipped.
Query read_query(const std::filesystem::path& path, QueryForm form = QueryForm::multiplied_out);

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

/// The query in VNN-LIB 1.0, with flat inputs and outputs, and every number exact. Throws `Error` if it has products,
/// a ball or choices.
std::string format_query(const Query& query);

/// What follows the line `sat`, in the form of the query's version. The values are flat, and read back exactly.
std::string format_witness(const Query& query, std::span<const double> inputs, std::span<const double> outputs);

/// The inputs that differ from `centre` by at most `radius` in each element, and lie within `clip`.
std::vector<InputRange> box_around(std::span<const double> centre, const Number& radius,
                                   const std::optional<InputRange>& clip = {});

/// The same with a radius for each element, or one for all.
std::vector<InputRange> box_around(std::span<const double> centre, std::span<const Number> radii,
                                   const std::optional<InputRange>& clip = {});

/// The inputs within a distance of `centre`. With a radius for each element, each change is divided by its own, and the
/// distance is 1. Nothing for `Norm::infinity`.
std::optional<Ball> ball_around(std::span<const double> centre, std::span<const Number> radii, Norm norm);

/// What `--norm` takes: "inf", "2", "1" or "0". An empty name is "inf", and any other throws `Error`.
Norm norm_named(std::string_view name);

/// A query that every input in the box satisfies: a region for `bounds`.
Query box_query(std::vector<InputRange> box, std::size_t output_size);

/// Asks whether some input in the box gives another class a score as high as that of `label`.
Query robustness_query(std::vector<InputRange> box, std::size_t classes, std::size_t label);

}  // namespace nir
