#include <algorithm>
#include <optional>
#include <set>
#include <vector>

#include <nir/ops/generator.hpp>
#include <nir/ops/structure.hpp>
#include <nir/traversal.hpp>

#include "nir/qualified_name.hpp"

namespace nir {
namespace {

bool is_zero(const Graph& graph, ValueId value) {
  if (!value) return false;
  const std::optional<Tensor>& constant = graph[value].constant;
  return constant && std::ranges::all_of(constant->to_reals(), [](double element) { return element == 0; });
}

bool is_random_operator(const Graph& graph, const Node& node) {
  if (!node.op.is<op::Dropout>()) return node.op.schema().is_random && node.op.schema().domain != structural_domain;
  constexpr std::size_t ratio = 1;
  constexpr std::size_t training_mode = 2;
  return node.inputs.size() > training_mode && !is_zero(graph, node.inputs[training_mode]) &&
         !is_zero(graph, node.inputs[ratio]);
}

}  // namespace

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

bool draws_random_numbers(const Graph& graph, const Node& node) {
  bool draws = is_random_operator(graph, node);
  for (const Body& body : node.bodies) {
    if (!body.graph) continue;
    visit_nodes(*body.graph,
                [&](const Graph& owner, const Node& inner) { draws = draws || is_random_operator(owner, inner); });
  }
  return draws;
}

std::string qualified_name(const Op& op) {
  return qualified_name(op.domain() == structural_domain ? "" : op.domain(), op.name());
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
