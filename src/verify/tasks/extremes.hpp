#pragma once

#include <nir/bounds.hpp>
#include <nir/network.hpp>
#include <nir/query.hpp>

#include "src/verify/attack/replay.hpp"

namespace nir::verifier {

/// Narrows the ranges of the outputs by branch and bound, until they meet values that `model` reaches or the options'
/// time is up, and notes those values. `bounds.output` must hold for the network over the query's boxes.
void close_in_on_extremes(const Network& network, const Runnable& model, const Query& query,
                          const BoundsOptions& options, Bounds& bounds);

}  // namespace nir::verifier
