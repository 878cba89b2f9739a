#include "nir/declared_types.hpp"

#include <algorithm>
#include <ranges>

#include <nir/declarations.hpp>
#include <nir/limits.hpp>
#include <nir/ops/structure.hpp>
#include <nir/traversal.hpp>

namespace nir {

void mark_behind_unknown_operators(const Graph& graph, std::vector<bool>& marks) {
  while (marks.size() < graph.values().size()) {
    const Node& node = graph.producer({static_cast<std::uint32_t>(marks.size())});
    const bool is_behind =
        node.op.is<op::Opaque>() ||
        std::ranges::any_of(node.uses(), [&](ValueId used) { return used && marks[used.index]; }) ||
        std::ranges::any_of(node.bodies, [](const Body& body) { return !unknown_operators(*body.graph).empty(); });
    marks.insert(marks.end(), node.outputs.size(), is_behind);
  }
}

std::vector<bool> rests_on_declarations(const Graph& graph) {
  std::vector<bool> marks;
  if (unknown_operators(graph).empty()) marks.resize(graph.values().size());
  mark_behind_unknown_operators(graph, marks);
  for (std::size_t index = 0; index < marks.size(); ++index) {
    if (!graph.values()[index].type.is_known()) marks[index] = false;
  }
  return marks;
}

Type completed(Type inferred, const Type& declared) {
  if (!declared.is_known() || contradicts(inferred, declared)) return inferred;
  if (declared.shape && declared.shape->size() > limits::rank) return inferred;
  if (!inferred.is_known()) return declared;
  if (!inferred.is_tensor() || !declared.shape) return inferred;
  if (!inferred.shape) inferred.shape = declared.shape;
  for (const auto& [dim, stated] : std::views::zip(*inferred.shape, *declared.shape)) {
    if (dim.is_unknown()) dim = stated;
  }
  return inferred;
}

}  // namespace nir
