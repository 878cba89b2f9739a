#pragma once

#include <nir/graph.hpp>

#include "src/verify/attack/replay.hpp"

namespace nir::verifier {

/// The graph in the evaluator, on one thread. Throws `Error` if the network's sizes are not the graph's.
Runnable runnable(const Graph& graph, const Network& network);

}  // namespace nir::verifier
