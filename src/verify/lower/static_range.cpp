#include "src/verify/lower/static_range.hpp"

#include <algorithm>
#include <array>
#include <cmath>
#include <ranges>

#include <nir/ops/cast.hpp>
#include <nir/ops/indexing.hpp>
#include <nir/ops/reduction.hpp>

namespace nir::lowering {
namespace {

/// Of a value that is no copy of another.
std::optional<Interval> own_range(const Graph& graph, ValueId value) {
  if (graph.type(value).element == ElementType::boolean) return Interval{.lower = 0, .upper = 1};
  const Node& node = graph.producer(value);
  if (node.op.is<op::ArgMax>() || node.op.is<op::ArgMin>()) {
    const std::optional<Extents> extents = graph.type(node.inputs.front()).extents();
    if (!extents || extents->empty()) return {};
    return Interval{.lower = 0, .upper = static_cast<double>(std::ranges::max(*extents) - 1)};
  }
  if (!node.op.is<op::OneHot>()) return {};
  const std::optional<Tensor>& stored = graph[node.inputs[2]].constant;
  if (!stored || stored->size() != 2 || !(is_integer(stored->element_type()) || is_float(stored->element_type()))) {
    return {};
  }
  const std::vector<double> values = stored->to_reals();
  if (!std::isfinite(values[0] - values[1])) return {};
  return Interval{.lower = std::ranges::min(values), .upper = std::ranges::max(values)};
}

/// Whether each element of the result is one of the first operand.
bool only_rearranges(const Op& op) {
  constexpr std::array names{"Expand", "Flatten", "Gather",    "Identity", "Reshape",
                             "Slice",  "Squeeze", "Transpose", "Unsqueeze"};
  return op.moves(0) && std::ranges::contains(names, op.name());
}

}  // namespace

std::optional<Interval> static_range(const Graph& graph, ValueId value) {
  Interval allowed;
  for (;;) {
    const Node& node = graph.producer(value);
    const ElementType type = graph.type(value).element;
    const ElementType from = node.op.is<op::Cast>() ? graph.type(node.inputs.front()).element : ElementType::unknown;
    if (is_integer(type) && (is_integer(from) || from == ElementType::boolean)) {
      const double half = std::ldexp(1.0, bit_width(type) - 1);
      allowed = {.lower = std::max(allowed.lower, is_unsigned(type) ? 0 : -half),
                 .upper = std::min(allowed.upper, half)};
    } else if (!only_rearranges(node.op)) {
      break;
    }
    value = node.inputs.front();
  }
  const std::optional<Interval> range = own_range(graph, value);
  return range && allowed.lower <= range->lower && range->upper < allowed.upper ? range : std::nullopt;
}

}  // namespace nir::lowering
