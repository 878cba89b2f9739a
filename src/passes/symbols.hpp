#pragma once

#include <nir/graph.hpp>

// No runtime holds dimensions of one name to one size, and exporters call all of them "dynamic" or "sequence".
namespace nir::passes {

/// The graph typed anew, with a symbol of its own for each open dimension that its file declares.
Graph with_symbols_apart(const Graph& graph);

/// The way back, for that graph or a rewritten form of it.
Graph with_symbols_of(const Graph& original, const Graph& apart);

}  // namespace nir::passes
