#pragma once

#include <functional>
#include <optional>
#include <vector>

#include <nir/graph.hpp>

namespace nir {

// A chain of nodes as one, which gives the last one's result to the bit, and spares passes over memory.
struct Fusion {
  std::vector<const Node*> earlier;  // in their order
  Node whole;
};

// Joins a node with those before it whose results nothing else reads: a Conv with an Add and then a Relu or a Clip, or
// with either, or a Sigmoid with the Mul that makes it a Swish (SiLU).
std::optional<Fusion> fusion_ending_in(const Node& node, const Graph& graph,
                                       const std::function<bool(ValueId)>& is_read_once);

}  // namespace nir
