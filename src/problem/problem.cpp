#include <algorithm>
#include <array>
#include <utility>

#include <fmt/format.h>
#include <nir/fit.hpp>
#include <nir/problem.hpp>
#include <nir/robustness.hpp>
#include <nir/vnnlib.hpp>

#include "src/verify/restate/final_layer.hpp"

namespace nir {
namespace {

void require_one_list_of_scores(const Graph& graph) {
  const std::vector<ValueId> outputs = graph.output_values();
  if (outputs.size() != 1) {
    throw Error(Failure::usage, "usage",
                fmt::format("a top class needs one output, but the model has {}; write a query", outputs.size()));
  }
  const Type& type = graph.type(outputs.front());
  if (std::ranges::count_if(type.extents().value_or(Extents()), [](std::int64_t extent) { return extent > 1; }) > 1) {
    throw Error(Failure::usage, "usage",
                fmt::format("a top class needs one list of scores, but the output is {}; give the labels of a batch of "
                            "points, or write a query",
                            to_string(type)));
  }
}

}  // namespace

Model as_function(Model model) {
  if (!model.failure) return model;
  const auto narrow = std::ranges::find(model.diagnostics, "narrow-weights", &Diagnostic::code);
  const auto is_other_fault = [](const Diagnostic& found) {
    return found.code == "newer-opset" || (found.severity == Severity::error && found.code != "narrow-weights");
  };
  if (narrow == model.diagnostics.end() || std::ranges::any_of(model.diagnostics, is_other_fault)) {
    throw Error(*model.failure, model.diagnostics);
  }
  Diagnostic first = *narrow;
  first.severity = Severity::warning;
  first.message += "; runtimes reject this model, and nir reads all such weights as float64";
  model.diagnostics = {first};
  model.failure.reset();
  return model;
}

Model load_as_function(const std::filesystem::path& path, const LoadOptions& options) {
  Model model = as_function(load(path, {.keep_faulty = true, .map_files = options.map_files}));
  if (!options.shapes.empty()) model.graph = fix_shapes(model.graph, options.shapes);
  return model;
}

std::vector<Graph> load_as_functions(std::span<const std::string> paths, const LoadOptions& options,
                                     const std::function<void(const Diagnostic&)>& on_warning) {
  std::vector<Graph> graphs;
  for (const std::string& path : paths) {
    if (const auto first = std::ranges::find(paths, path) - paths.begin(); first < std::ssize(graphs)) {
      graphs.push_back(graphs[first]);
      continue;
    }
    const Model model = load_as_function(path, options);
    std::ranges::for_each(model.diagnostics, on_warning);
    graphs.push_back(model.graph);
  }
  return graphs;
}

Problem pose(const Graph& graph, Query query, const LowerOptions& options) {
  const Graph fitted = fit_to_query(graph, query);
  return {.graph = fitted, .network = lower(fitted, options), .query = std::move(query)};
}

Problem pose(std::span<const Graph> models, Query query, const LowerOptions& options) {
  const Graph fitted = fit_to_query(models, query);
  return {.graph = fitted, .network = lower(fitted, options), .query = std::move(query)};
}

Problem pose_within(const Graph& graph, const InputRange& range, const LowerOptions& options) {
  const Graph fitted = fit_to_inputs(graph, {}, "the range");
  Problem problem{.graph = fitted, .network = lower(fitted, options)};
  problem.query = box_query(std::vector(problem.network.input_size(), range), problem.network.output_size());
  return problem;
}

Problem pose_around(const Graph& graph, const Neighbourhood& around, const LowerOptions& options) {
  const Graph fitted =
      fit_to_inputs(graph, std::array{QueryTensor{.name = "its array", .shape = around.centre.extents()}}, around.name);
  Problem problem{.graph = fitted, .network = lower(fitted, options)};
  problem.query =
      box_query(box_around(around.centre.to_reals(), around.radius, around.clip), problem.network.output_size());
  return problem;
}

Robustness pose_robustness(const Graph& graph, const Neighbourhood& around, std::optional<std::size_t> label) {
  Problem problem = pose_around(graph, around);
  if (const std::optional<Graph> scoring = verifier::without_final_argmax(problem.graph)) {
    problem = pose_around(*scoring, around);
  }
  require_one_list_of_scores(problem.graph);
  const std::vector<double> scores = problem.network.evaluate(around.centre.to_reals())[problem.network.output()];
  const std::size_t top = top_class(scores);
  problem.query = robustness_query(std::move(problem.query.regions.front().box), scores.size(), label.value_or(top));
  return {.problem = std::move(problem), .top_class = top};
}

}  // namespace nir
