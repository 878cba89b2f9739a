#include "src/review/activations.hpp"

#include <algorithm>
#include <cstdint>

#include <nir/ops/structure.hpp>
#include <nir/traversal.hpp>

#include "nir/contrib/contrib.hpp"
#include "src/dialect/dialect.hpp"

namespace nir::review {

std::vector<bool> fixed_values(const Graph& graph) {
  std::vector<bool> is_fixed(graph.values().size());
  for (const Node& node : graph.nodes()) {
    const bool is_source = node.op.is<op::Input>() || node.op.is<op::Capture>() || draws_random_numbers(graph, node);
    const bool follows =
        !is_source && std::ranges::all_of(node.uses(), [&](ValueId used) { return !!is_fixed[used.index]; });
    for (const ValueId output : node.outputs) is_fixed[output.index] = follows || graph[output].constant.has_value();
  }
  return is_fixed;
}

Dim bytes_of(const ValueInfo& value) {
  if (value.contents) return 0;
  if (!value.type.is_tensor() || !value.type.is_known()) return {};
  return value.type.size() * static_cast<std::int64_t>(byte_width(value.type.element));
}

bool has_own_bodies(const Node& node) {
  if (node.bodies.empty() || dialect::is_dialect_call(node.op)) return false;
  const auto nests = [](const Node& inner) { return !inner.bodies.empty(); };
  return !contrib::is_call(node.op) || std::ranges::any_of(node.bodies.front().graph->nodes(), nests);
}

}  // namespace nir::review
