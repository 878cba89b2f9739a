#pragma once

#include <nir/graph.hpp>
#include <nir/network.hpp>

namespace nir::lowering {

/// A real network has the constants that a graph computes as real numbers. If one of them is far from what the model
/// makes of it in its own types, this notes on the output that the model's rounding has no bound.
void note_imprecise_constants(const Graph& graph, Network& network);

}  // namespace nir::lowering
