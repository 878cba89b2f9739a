#include <algorithm>
#include <cmath>

#include <nir/ops.hpp>

#include "src/dialect/dialect.hpp"
#include "src/mlir/write.hpp"

namespace nir::mlir {
namespace {

bool quantizes(const Node& node) { return node.op.is<op::Quantize>() || node.op.is<op::QuantizeLinear>(); }

// That of a power of two is exact, and does not count.
bool needs_reciprocal(const Graph& graph, const Node& node) {
  if (node.op.is<op::Sqrt>()) return true;
  if (!quantizes(node) && !(node.op.is<op::Div>() && is_float(graph.type(node.inputs[0]).element))) return false;
  const std::optional<Tensor>& divisors = graph[node.inputs[1]].constant;
  return !divisors || std::ranges::any_of(divisors->to_reals(), [](double divisor) {
    int exponent = 0;
    return std::abs(std::frexp(divisor, &exponent)) != 0.5;
  });
}

bool rounds_to_integer(const Graph& graph, const Node& node) {
  if (const auto* cast = node.op.as<op::Cast>()) {
    return is_float(graph.type(node.inputs[0]).element) && is_integer(cast->to);
  }
  return quantizes(node) || node.op.is<op::Floor>() || node.op.is<op::Ceil>() || node.op.is<op::Round>();
}

std::vector<Diagnostic> first_inexact_rounding(const Graph& graph) {
  std::vector<bool> is_inexact(graph.values().size());
  for (const Node& node : graph.nodes()) {
    // Constants are evaluated before they are written.
    if (std::ranges::all_of(node.outputs, [&](ValueId y) { return graph[y].constant.has_value(); })) continue;
    const bool reads_inexact = std::ranges::any_of(node.inputs, [&](ValueId x) { return x && is_inexact[x.index]; });
    if (!reads_inexact && !dialect::holds_within(graph, node, needs_reciprocal)) continue;
    for (const ValueId result : node.outputs) is_inexact[result.index] = true;
    if (!dialect::holds_within(graph, node, rounds_to_integer)) continue;
    return {{Severity::warning, "rounding-differs", graph.label(node), std::string(node.op.name()),
             "TOSA cannot divide floats or take their square roots, and uses reciprocals instead. Where such a result "
             "is then rounded to an integer, here and wherever else, one at or very near a step may fall on its other "
             "side"}};
  }
  return {};
}

}  // namespace

std::vector<Diagnostic> rounding_warnings(const Graph& graph) {
  return first_inexact_rounding(dialect::without_enclosures(graph));
}

}  // namespace nir::mlir
