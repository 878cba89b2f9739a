#pragma once

#include <optional>

#include <nir/graph.hpp>

namespace nir {

// Two nodes as one, which gives the second's result to the bit, and spares a pass over memory.
struct Fusion {
  const Node* first;
  Node both;
};

// Joins a node with the one that computes an operand of it, whoever else may read that: a Conv with a Relu or a Clip,
// or a Sigmoid with the Mul that makes it a Swish (SiLU).
std::optional<Fusion> fusion_ending_in(const Node& node, const Graph& graph);

}  // namespace nir
