#pragma once

#include <stop_token>

#include <nir/graph.hpp>
#include <nir/network.hpp>
#include <nir/query.hpp>

namespace nir::verifier {

/// Proofs trust lowering, so this tests it: it runs the network and the evaluator on a few points of the query's boxes.
/// Throws `Error` with the code "internal-error" if they differ by more than any rounding explains.
void cross_check(const Graph& graph, const Network& network, const Query& query, const std::stop_token& stop);

}  // namespace nir::verifier
