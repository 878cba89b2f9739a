#include <algorithm>
#include <array>
#include <ranges>
#include <utility>

#include <fmt/format.h>
#include <fmt/ranges.h>
#include <nir/evaluator.hpp>
#include <nir/ops/enclosure.hpp>
#include <nir/ops/fixed_point.hpp>
#include <nir/runtime.hpp>

#include "nir/splice.hpp"
#include "src/dialect/dialect.hpp"
#include "src/runtime/execution.hpp"
#include "src/tflite/tflite.hpp"

namespace nir {
namespace {

constexpr std::array<std::string_view, 4> names{"reference", "onnxruntime", "tflite-optimized", "xnnpack"};

std::optional<Values> without_enclosures(Builder& /*builder*/, const Graph& /*graph*/, const Node& node,
                                         const Values& copies) {
  if (!node.op.is<op::Noise>() && !node.op.is<op::Enclosed>()) return {};
  return Values{copies[node.inputs.front().index]};
}

}  // namespace

std::string_view to_string(Runtime runtime) { return names.at(std::to_underlying(runtime)); }

std::optional<Runtime> runtime_named(std::string_view name) {
  if (name.empty()) return {};
  const auto* const found = std::ranges::find(names, name);
  if (found != names.end()) return static_cast<Runtime>(found - names.begin());
  throw Error(Failure::usage, "usage", fmt::format("the runtimes are {}, not \"{}\"", fmt::join(names, ", "), name));
}

std::vector<Runtime> runtimes_for(const Graph& graph) {
  for (const Node& node : graph.nodes()) {
    if (dialect::call_data_of(node.op, tflite::operators())) return {Runtime::reference};
    if (dialect::is_dialect_call(node.op) || node.op.domain() == op::fixed_point_domain) return {Runtime::reference};
  }
  return {Runtime::reference};
}

runtime::Execution runtime::execution_of(const Graph& graph, Runtime runtime) {
  if (const std::vector<Runtime> known = runtimes_for(graph); !std::ranges::contains(known, runtime)) {
    const auto listed = known | std::views::transform([](Runtime each) { return to_string(each); });
    throw Error(
        Failure::usage, "usage",
        fmt::format("{} does not run this format; its runtimes are {}", to_string(runtime), fmt::join(listed, ", ")));
  }
  return {.runtime = runtime, .graph = graph, .is_as_written = true};
}

Graph as_run_by(const Graph& graph, Runtime runtime) {
  const runtime::Execution execution = runtime::execution_of(graph, runtime);
  if (!execution.unknown.empty()) throw Error(Failure::unsupported, execution.unknown);
  if (execution.is_as_written) return graph;
  return rewritten(execution.graph, fold_constants, {.rewrite = without_enclosures});
}

}  // namespace nir
