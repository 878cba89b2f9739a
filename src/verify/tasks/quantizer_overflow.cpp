#include "src/verify/tasks/quantizer_overflow.hpp"

#include <algorithm>
#include <ranges>
#include <string>

#include "src/dialect/dialect.hpp"
#include "src/tflite/tflite.hpp"
#include "src/verify/tasks/natural_ranges.hpp"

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

}  // namespace

bool quantizes_floats_as_tflite(const Graph& graph) {
  return std::ranges::any_of(graph.nodes(), [&](const Node& node) { return scale_of(graph, node).has_value(); });
}

std::optional<Diagnostic> find_quantizer_overflow(const Graph& graph, const Query& query, const std::stop_token& stop) {
  if (query.regions.empty()) return {};
  for (const auto& [node, needed] : std::views::zip(graph.nodes(), graph.needed_for(graph.output_values()))) {
    const std::optional<double> scale = needed ? scale_of(graph, node) : std::nullopt;
    if (!scale || stays_within(graph, node.inputs.front(), most_steps * *scale, Arithmetic::quantized, query, stop)) {
      continue;
    }
    return Diagnostic{.severity = Severity::error,
                      .code = "unknown-rewrite",
                      .node = graph.label(node),
                      .op = std::string(node.op.name()),
                      .message = "its operand may reach 2^31 steps in this region, where TFLite's kernels overflow"};
  }
  return {};
}

}  // namespace nir::verifier
