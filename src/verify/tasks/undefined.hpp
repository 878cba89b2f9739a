#pragma once

#include <nir/bounds.hpp>
#include <nir/graph.hpp>

#include "src/verify/network/fused/fused_network.hpp"

// No range holds a NaN, and no operator is sure to get rid of one: a Sigmoid does not, nor a product with zero. So a
// value that may be NaN gets an unbounded range, and `Bounds::reason` says why.
namespace nir::verifier {

/// Whether fusing kept every layer that may be undefined. It drops a layer that only weights of zero read.
bool keeps_all_that_may_fail(const Network& network, const FusedNetwork& fused);

/// Makes every range unbounded.
void forget(Box& box);

/// Makes the ranges unbounded from the first layer whose pre-activation bounds `z` may leave its domain.
void forget_what_may_be_undefined(const Network& network, const FusedNetwork& fused, const Box& z, Bounds& bounds);

/// Runs the model in its own types, which can overflow where the reals do not, in the middle of the query's first box.
void forget_what_runs_to_nan(const Graph& graph, const Network& network, const Query& query, Bounds& bounds);

}  // namespace nir::verifier
