#pragma once

#include <nir/graph.hpp>
#include <nir/network.hpp>
#include <nir/query.hpp>

namespace nir::verifier {

struct RealProblem {
  Network network;
  Query query;
};

/// What a search over the reals is given, and so what its proof file is about: the problem after `restate` and
/// `without_final_layer`. `network` must be `lower(graph)`.
RealProblem reduce_over_reals(const Graph& graph, const Network& network, const Query& query);

}  // namespace nir::verifier
