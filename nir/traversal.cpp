#include <set>
#include <vector>

#include <fmt/format.h>
#include <nir/ops/structure.hpp>
#include <nir/traversal.hpp>

namespace nir {

void visit_nodes(const Graph& graph, const std::function<void(const Graph&, const Node&)>& visit) {
  std::vector<const Graph*> pending{&graph};
  std::set<const Graph*> seen;
  while (!pending.empty()) {
    const Graph& current = *pending.back();
    pending.pop_back();
    for (const Node& node : current.nodes()) {
      visit(current, node);
      for (const Body& body : node.bodies) {
        if (body.graph && seen.insert(body.graph.get()).second) pending.push_back(body.graph.get());
      }
    }
  }
}

std::string qualified_name(const Op& op) {
  const bool bare = op.domain().empty() || op.domain() == structural_domain;
  return bare ? std::string(op.name()) : fmt::format("{}.{}", op.domain(), op.name());
}

std::map<std::string, std::int64_t> unknown_operators(const Graph& graph) {
  std::map<std::string, std::int64_t> counts;
  visit_nodes(graph, [&](const Graph&, const Node& node) {
    if (node.op.is<op::Opaque>()) ++counts[qualified_name(node.op)];
  });
  return counts;
}

std::string index_text(const Extents& extents, std::int64_t position) {
  Extents index(extents.size());
  for (std::size_t axis = extents.size(); axis-- > 0;) {
    index[axis] = position % extents[axis];
    position /= extents[axis];
  }
  return to_string(index);
}

}  // namespace nir
