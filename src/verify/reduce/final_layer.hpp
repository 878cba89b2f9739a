#pragma once

#include <optional>

#include <nir/graph.hpp>
#include <nir/query.hpp>

#include "src/verify/network/fused/fused_network.hpp"

namespace nir::verifier {

// A classifier's last operator often keeps the order of its scores, and so hides nothing that a query asks about. The
// scores are far easier to bound and to attack.

/// A model with its scores as outputs. Over the reals it has the same counterexamples.
struct Scores {
  Graph graph;
  Network network;
  FusedNetwork fused;
  std::optional<Query> query;  ///< If the outputs are no longer those that the query counts.
};

/// Without each Softmax or LogSoftmax output that the query only compares within one line, or else without an ArgMax
/// that is the only output. Nothing if there is neither.
std::optional<Scores> without_final_layer(const Graph& graph, const Query& query);

}  // namespace nir::verifier
