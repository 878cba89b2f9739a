#pragma once

#include <span>
#include <vector>

#include <nir/graph.hpp>

// A sum in any order is the exact sum of slightly different terms. So a copy of a graph whose terms are changed by that
// much shows how far another runtime's results may be. docs/internals/network.md has the method.
namespace nir::lowering {

/// A node whose rounding depends on the runtime, and the graph or body that has it.
struct InexactNode {
  const Graph* owner = nullptr;
  const Node* node = nullptr;
};

std::vector<InexactNode> inexact_nodes(const Graph& graph);

/// Its outputs are the graph's, and then those of each copy in which these nodes are perturbed.
Graph with_perturbed_copies(const Graph& graph, std::span<const InexactNode> nodes);

}  // namespace nir::lowering
