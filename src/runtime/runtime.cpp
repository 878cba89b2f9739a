#include <algorithm>
#include <array>
#include <ranges>
#include <utility>

#include <fmt/format.h>
#include <fmt/ranges.h>
#include <nir/ops/fixed_point.hpp>
#include <nir/ops/qonnx.hpp>
#include <nir/runtime.hpp>

#include "src/dialect/dialect.hpp"
#include "src/runtime/execution.hpp"
#include "src/runtime/onnxruntime/onnxruntime.hpp"
#include "src/runtime/tflite.hpp"
#include "src/tflite/tflite.hpp"

namespace nir {
namespace {

constexpr std::array<std::string_view, 4> names{"reference", "onnxruntime", "tflite-optimized", "xnnpack"};

}  // namespace

std::string_view to_string(Runtime runtime) { return names.at(std::to_underlying(runtime)); }

std::optional<Runtime> runtime_named(std::string_view name) {
  if (name.empty()) return {};
  const auto* const found = std::ranges::find(names, name);
  if (found != names.end()) return static_cast<Runtime>(found - names.begin());
  throw Error(Failure::usage, "usage", fmt::format("the runtimes are {}, not \"{}\"", fmt::join(names, ", "), name));
}

std::vector<Runtime> runtimes_for(const Graph& graph) {
  const auto is_tflite = [](const Graph&, const Node& node) {
    return dialect::call_data_of(node.op, tflite::operators()).has_value();
  };
  for (const Node& node : graph.nodes()) {
    if (dialect::holds_within(graph, node, is_tflite)) {
      return {Runtime::reference, Runtime::tflite_optimized, Runtime::xnnpack};
    }
    if (dialect::is_dialect_call(node.op) || node.op.domain() == op::fixed_point_domain) return {Runtime::reference};
    if (node.op.domain() == op::qonnx::domain) return {Runtime::reference};
  }
  return {Runtime::reference, Runtime::onnxruntime};
}

runtime::Execution runtime::execution_of(const Graph& graph, Runtime runtime) {
  if (const std::vector<Runtime> known = runtimes_for(graph); !std::ranges::contains(known, runtime)) {
    const auto listed = known | std::views::transform([](Runtime each) { return to_string(each); });
    throw Error(
        Failure::usage, "usage",
        fmt::format("{} does not run this format; its runtimes are {}", to_string(runtime), fmt::join(listed, ", ")));
  }
  if (std::ranges::contains(runtimes_for(graph), Runtime::xnnpack)) return in_tflite(graph, runtime);
  if (runtime == Runtime::onnxruntime) return in_onnxruntime(graph);
  return {.runtime = runtime, .graph = graph, .is_as_written = true};
}

Graph as_run_by(const Graph& graph, Runtime runtime) {
  const runtime::Execution execution = runtime::execution_of(graph, runtime);
  // Where a reference kernel has a defect, the reader has warned of it.
  if (!execution.unknown.empty() && runtime != Runtime::reference) throw Error(Failure::unsupported, execution.unknown);
  return dialect::without_enclosures(execution.graph);
}

}  // namespace nir
