#pragma once

#include <nir/graph.hpp>

namespace nir::passes {

// The same graph with its functions, and the branches whose condition is known, inlined. The nodes of a function are
// named after its call, which is what the file has.
Graph inline_bodies(const Graph& graph);

}  // namespace nir::passes
