#include "src/verify/tasks/quantizer_overflow.hpp"

#include <algorithm>
#include <array>
#include <cmath>
#include <ranges>
#include <string>

#include <nir/bounds.hpp>
#include <nir/lower.hpp>

#include "src/dialect/dialect.hpp"
#include "src/tflite/tflite.hpp"
#include "src/verify/reduce/subgraph.hpp"

namespace nir::verifier {
namespace {

/// With room for a zero point, and for the rounding of the division.
constexpr double most_steps = 0x1p31 - 0x1p17;

/// Nothing for any other node than a QUANTIZE of floats.
std::optional<double> scale_of(const Graph& graph, const Node& node) {
  if (node.op.name() != "QUANTIZE" || node.inputs.empty() || !is_float(graph.type(node.inputs.front()).element)) {
    return {};
  }
  return dialect::call_data_of(node.op, tflite::operators()).transform([](const dialect::CallData& call) -> double {
    return call.result_quantization.at(0).scales.at(0);
  });
}

bool stays_within(const Graph& graph, ValueId value, double limit, const Query& query, const std::stop_token& stop) {
  const std::array outputs{Output{.name = "operand", .value = value}};
  const Network network = lower(subgraph(graph, graph.inputs(), outputs), {.arithmetic = Arithmetic::quantized});
  const auto is_within = [&](double end) { return std::abs(end) < limit; };
  return std::ranges::any_of(std::array{BoundMethod::interval, BoundMethod::crown}, [&](BoundMethod method) {
    const Box range = compute_bounds(network, query, {.method = method, .threads = 1, .stop = stop}).output;
    return std::ranges::all_of(range.lower, is_within) && std::ranges::all_of(range.upper, is_within);
  });
}

}  // namespace

bool quantizes_floats_as_tflite(const Graph& graph) {
  return std::ranges::any_of(graph.nodes(), [&](const Node& node) { return scale_of(graph, node).has_value(); });
}

std::optional<Diagnostic> find_quantizer_overflow(const Graph& graph, const Query& query, const std::stop_token& stop) {
  if (query.regions.empty()) return {};
  for (const auto& [node, needed] : std::views::zip(graph.nodes(), graph.needed_for(graph.output_values()))) {
    const std::optional<double> scale = needed ? scale_of(graph, node) : std::nullopt;
    if (!scale || stays_within(graph, node.inputs.front(), most_steps * *scale, query, stop)) continue;
    return Diagnostic{.severity = Severity::error,
                      .code = "unknown-rewrite",
                      .node = graph.label(node),
                      .op = std::string(node.op.name()),
                      .message = "its operand may reach 2^31 steps in this region, where TFLite's kernels overflow"};
  }
  return {};
}

}  // namespace nir::verifier
