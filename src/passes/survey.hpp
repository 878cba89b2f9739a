#pragma once

#include <algorithm>

#include <nir/graph.hpp>

// Questions about a graph with all of its bodies.
namespace nir::passes {

template <class Predicate>
bool any_node(const Graph& graph, const Predicate& predicate) {
  return std::ranges::any_of(graph.nodes(), [&](const Node& node) {
    return predicate(node) ||
           std::ranges::any_of(node.bodies, [&](const Body& body) { return any_node(*body.graph, predicate); });
  });
}

bool is_quantized(const Op& op);
bool is_quantized(const Graph& graph);

// Whether the node's results may differ between runs. A Dropout's do only while training.
bool is_random(const Op& op, const Facts* third_operand);

}  // namespace nir::passes
