#pragma once

#include <nir/graph.hpp>

// Questions about a graph with all of its bodies.
namespace nir::passes {

bool is_quantized(const Op& op);
bool is_quantized(const Graph& graph);

// Whether results may differ between runs. A Dropout's do only while training.
bool is_random(const Graph& graph, const Node& node);
bool is_random(const Graph& graph);

}  // namespace nir::passes
