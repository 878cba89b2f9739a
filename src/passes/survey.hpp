#pragma once

#include <nir/graph.hpp>

// Questions about a graph with all of its bodies.
namespace nir::passes {

bool is_quantized(const Op& op);
bool is_quantized(const Graph& graph);

// Whether the result has the first operand's elements, in their order.
bool only_reshapes(const Op& op);

}  // namespace nir::passes
