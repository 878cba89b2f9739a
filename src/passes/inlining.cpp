#include "src/passes/inlining.hpp"

#include <algorithm>
#include <optional>
#include <string>
#include <utility>

#include <nir/builder.hpp>
#include <nir/evaluator.hpp>
#include <nir/ops/control.hpp>
#include <nir/ops/structure.hpp>

#include "nir/splice.hpp"

namespace nir::passes {
namespace {

// The body that a node is certain to run, once: a function's, or that of a branch whose condition is known.
const Body* certain_body(const Node& node, const Values& copies) {
  if (node.op.is<op::Call>()) return &node.bodies.front();
  if (!node.op.is<op::If>()) return nullptr;
  const std::optional<Tensor>& condition = copies[node.inputs.front().index].info().constant;
  return condition ? &node.bodies[condition->to_integers().at(0) != 0 ? 0 : 1] : nullptr;
}

struct Inliner {
  std::string call;  // The label of the outermost call that is being inlined, if any.

  std::optional<Values> operator()(Builder& builder, const Graph& graph, const Node& node, const Values& copies) const {
    std::string label = call.empty() ? graph.label(node) : call;
    const Body* body = certain_body(node, copies);
    if (body == nullptr || body->failure) {
      Node named = node;
      named.name = std::move(label);
      return copy_node(builder, named, copies, {.rewrite = *this});
    }
    const bool is_call = node.op.is<op::Call>();
    Values arguments;
    for (const ValueId operand : node.inputs) {
      if (operand && is_call) arguments.push_back(copies[operand.index]);
    }
    arguments.append_range(copies_of(body->captured, copies));
    return builder.splice(*body->graph, arguments, {.keep_names = false, .rewrite = Inliner{is_call ? label : call}});
  }
};

}  // namespace

Graph inline_bodies(const Graph& graph) {
  if (std::ranges::all_of(graph.nodes(), [](const Node& node) { return node.bodies.empty(); }) ||
      !unrunnable_nodes(graph).empty()) {
    return graph;
  }
  return rewritten(graph, fold_constants, {.rewrite = Inliner{}});
}

}  // namespace nir::passes
