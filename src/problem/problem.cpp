#include <algorithm>
#include <utility>

#include <fmt/format.h>
#include <nir/fit.hpp>
#include <nir/problem.hpp>
#include <nir/robustness.hpp>
#include <nir/vnnlib.hpp>

#include "src/passes/classifiers.hpp"
#include "src/problem/open_outputs.hpp"
#include "src/problem/regions.hpp"
#include "src/verify/network/traversal.hpp"
#include "src/verify/tasks/robustness/units.hpp"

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
                            "points (--labels), or write a query",
                            to_string(type)));
  }
}

/// What keeps a model from being verified at all comes before what is wrong with a region.
Problem pose_in(const Model& model, const auto& region, const LowerOptions& options) {
  FittedBox fitted;
  try {
    fitted = fit_box(model, region);
  } catch (const Error&) {
    if (std::vector<Diagnostic> found = obstacles(model.graph); !found.empty()) {
      throw Error(Failure::unsupported, std::move(found));
    }
    throw;
  }
  const Graph graph = with_open_outputs_fixed(passes::with_numeric_outputs(fitted.graph), fitted.box);
  Problem problem{.graph = graph, .network = lower(graph, options)};
  problem.query = std::move(fitted).query(problem.network.output_size());
  return problem;
}

Problem pose_fitted(const Graph& graph, Query query, const LowerOptions& options) {
  Problem problem{.graph = graph, .network = lower(graph, options), .query = std::move(query)};
  close_ranges(problem.query, graph);
  return problem;
}

Query query_in(Model model, const Problem& posed, const auto& region) {
  model.graph = posed.graph;
  return fit_box(model, region).query(posed.network.output_size());
}

/// For a problem whose outputs are the scores, and whose query is the neighbourhood.
Robustness ask_for_top_class(const Model& model, Problem problem, const Neighbourhood& around,
                             std::optional<std::size_t> label) {
  require_one_list_of_scores(problem.graph);
  CodeScales scales = is_float(around.centre.element_type()) ? input_scales(model) : CodeScales();
  const std::vector<double> centre = verifier::Units(problem.graph, scales, true).encode(around.centre.to_reals());
  const std::vector<double> scores = verifier::outputs_at(problem.network, centre);
  const std::size_t top = top_class(scores);
  std::optional<Ball> ball = std::move(problem.query.ball);
  problem.query = robustness_query(std::move(problem.query.regions.front().box), scores.size(), label.value_or(top));
  problem.query.ball = std::move(ball);
  return {.problem = std::move(problem), .top_class = top, .scales = std::move(scales)};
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
  Model model =
      as_function(load(path, {.keep_faulty = true, .map_files = options.map_files, .signature = options.signature}));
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
  return pose_fitted(fitted, std::move(query), options);
}

Problem pose(std::span<const Graph> models, Query query, const LowerOptions& options) {
  const Graph fitted = fit_to_query(models, query);
  return pose_fitted(fitted, std::move(query), options);
}

VerifyResult verify(const Problem& problem, const VerifyOptions& options) {
  return verify(problem.graph, problem.network, problem.query, options);
}

Problem pose_within(const Model& model, const InputRange& range, const LowerOptions& options) {
  return pose_in(model, range, options);
}

Problem pose_within(const Graph& graph, const InputRange& range, const LowerOptions& options) {
  return pose_in({.graph = graph}, range, options);
}

Problem pose_box(const Model& model, const ShapedBox& box, const LowerOptions& options) {
  return pose_in(model, box, options);
}

Problem pose_around(const Model& model, const Neighbourhood& around, const LowerOptions& options) {
  return pose_in(model, around, options);
}

Problem pose_around(const Graph& graph, const Neighbourhood& around, const LowerOptions& options) {
  return pose_in({.graph = graph}, around, options);
}

Robustness pose_robustness(const Model& model, const Neighbourhood& around, std::optional<std::size_t> label) {
  Problem problem = pose_around(model, around);
  if (const std::optional<Graph> scoring = passes::scores_behind_label(problem.graph)) {
    problem.graph = *scoring;
    problem.network = lower(*scoring);
  }
  return ask_for_top_class(model, std::move(problem), around, label);
}

Robustness pose_robustness(const Graph& graph, const Neighbourhood& around, std::optional<std::size_t> label) {
  return pose_robustness(Model{.graph = graph}, around, label);
}

Query query_within(const Model& model, const Problem& posed, const InputRange& range) {
  return query_in(model, posed, range);
}

Query query_within(const Model& model, const Problem& posed, const ShapedBox& box) {
  return query_in(model, posed, box);
}

Query query_within(const Model& model, const Problem& posed, const Neighbourhood& around) {
  return query_in(model, posed, around);
}

Query robustness_query(const Model& model, const Problem& posed, const Neighbourhood& around,
                       std::optional<std::size_t> label) {
  Problem problem{.graph = posed.graph, .network = posed.network, .query = query_in(model, posed, around)};
  return ask_for_top_class(model, std::move(problem), around, label).problem.query;
}

}  // namespace nir
