#pragma once

#include <nir/graph.hpp>

// Questions about a graph with all of its bodies.
namespace nir::passes {

bool is_quantized(const Op& op);
bool is_quantized(const Graph& graph);

}  // namespace nir::passes
