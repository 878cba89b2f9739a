#pragma once

#include <cstddef>
#include <filesystem>
#include <functional>
#include <optional>
#include <span>
#include <string>
#include <string_view>
#include <vector>

#include <nir/graph.hpp>
#include <nir/load.hpp>
#include <nir/lower.hpp>
#include <nir/model.hpp>
#include <nir/network.hpp>
#include <nir/query.hpp>
#include <nir/verify.hpp>

/// From a model and a question to what a verifier works on. Each function throws `Error` if the two do not fit, or if
/// the model cannot be lowered.
namespace nir {

/// Takes a model that was loaded with `keep_faulty`, and throws its faults, but for one: float32 weights in a float64
/// model become a warning, since widths make no difference over the reals.
Model as_function(Model model);

/// `load`, with the leniency of `as_function`.
Model load_as_function(const std::filesystem::path& path, const LoadOptions& options = {});

/// The same for the networks of a query. Each file is read once, so that those that run it share its weights.
std::vector<Graph> load_as_functions(std::span<const std::string> paths, const LoadOptions& options,
                                     const std::function<void(const Diagnostic&)>& on_warning);

/// A model with fixed shapes, its Network, and a query that fits them.
struct Problem {
  Graph graph;
  Network network;
  Query query;
};

Problem pose(const Graph& graph, Query query, const LowerOptions& options = {});

/// With a model for each of the query's networks.
Problem pose(std::span<const Graph> models, Query query, const LowerOptions& options = {});

/// Decides the problem's own query. A `Verifier` answers many.
VerifyResult verify(const Problem& problem, const VerifyOptions& options = {});

/// The scales of the integer inputs: those that the file states, and those that the graph dequantizes them by.
CodeScales input_scales(const Model& model);

/// A range for each element of the inputs.
struct ShapedBox {
  Extents shape;  ///< That of the model's input, or flat.
  std::vector<InputRange> ranges;
};

/// The inputs that are within `radius` of `centre`, by default in each element, and lie within `clip`. For a quantized
/// input, all three are in real units if the centre holds floats, and otherwise in codes.
struct Neighbourhood {
  Tensor centre;  ///< Shaped as the model's input, or flat.
  Number radius;
  std::optional<InputRange> clip;
  std::string_view name = "the point";  ///< For messages.
  /// With `Norm::l0` the radius is how many elements may change, to anything within `clip`.
  Norm norm = Norm::infinity;
  std::optional<Tensor> radii;  ///< Instead of `radius`: one for each element, shaped as `centre` or flat.
};

// The regions below must hold an input. A `Graph` lacks the scales that a file states beside it, as TFLite does.

/// With a query that holds wherever every input is in `range`. Open dimensions become 1. Integers stand for themselves.
Problem pose_within(const Model& model, const InputRange& range, const LowerOptions& options = {});
Problem pose_within(const Graph& graph, const InputRange& range, const LowerOptions& options = {});
Problem pose_box(const Model& model, const ShapedBox& box, const LowerOptions& options = {});

/// With a query that holds throughout the neighbourhood.
Problem pose_around(const Model& model, const Neighbourhood& around, const LowerOptions& options = {});
Problem pose_around(const Graph& graph, const Neighbourhood& around, const LowerOptions& options = {});

struct Robustness {
  Problem problem;
  std::size_t top_class = 0;  ///< At the centre.
  CodeScales scales;          ///< Of the inputs that the centre gives in real units, as `RobustnessOptions` takes them.
};

/// Asks whether another class can reach the score of `label`, which by default is the top class at the centre.
Robustness pose_robustness(const Model& model, const Neighbourhood& around, std::optional<std::size_t> label = {});
Robustness pose_robustness(const Graph& graph, const Neighbourhood& around, std::optional<std::size_t> label = {});

// Further queries for a `Verifier`, which lower nothing. `posed` is a problem of the same model.

/// The region, with one case that holds throughout it.
Query query_within(const Model& model, const Problem& posed, const InputRange& range);
Query query_within(const Model& model, const Problem& posed, const ShapedBox& box);
Query query_within(const Model& model, const Problem& posed, const Neighbourhood& around);

/// The query of `pose_robustness`. The outputs of `posed` must be the scores.
Query robustness_query(const Model& model, const Problem& posed, const Neighbourhood& around,
                       std::optional<std::size_t> label = {});

/// What `compare` takes: two models `at_real_values`, with fixed shapes, and a region of the first one's inputs.
struct ModelPair {
  Graph first;
  Graph second;
  Query region;
};

/// A neighbourhood has the units that it has for the first model alone. The other regions are at real values.
ModelPair pose_comparison(const Model& first, const Model& second, const Neighbourhood& around);
ModelPair pose_comparison(const Model& first, const Model& second, const InputRange& range);
ModelPair pose_comparison(const Model& first, const Model& second, const ShapedBox& box);
ModelPair pose_comparison(const Model& first, const Model& second, Query region);

/// Data for the model's input at this position, in the units of a neighbourhood's centre, as `at_real_values(model)`
/// takes it. `name` is for messages.
Tensor at_real_values(const Model& model, std::size_t position, const Tensor& data, std::string_view name);

/// What `--arithmetic` takes: "real" or "float32". An empty name gives nothing, and any other throws `Error`.
std::optional<Arithmetic> arithmetic_named(std::string_view name);

/// What a verdict holds in: the arithmetic of its proof, or the type in which its witness was run on `graph`.
std::string_view arithmetic_of(const VerifyResult& result, const Graph& graph);

}  // namespace nir
