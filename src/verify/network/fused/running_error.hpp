#pragma once

#include <span>

#include "src/verify/network/fused/fused_network.hpp"

// The error of the model's own arithmetic. Unlike a layer's `noise`, it depends on how large the values are.
namespace nir::verifier {

/// Adds a layer's rounding to the layer that the layer has become, once that has absorbed what it can.
void add_rounding(FusedLayer& layer, const layer::Affine::Rounding& rounding);

/// Whether no two products of `outer * inner` add into one weight. Only then does the merged map still tell how large
/// the terms are that the model sums.
bool keeps_products_apart(const LinearMap& outer, const LinearMap& inner);

/// How far each `z` of a layer may be from its affine map, noise included: infinitely, if the model may overflow.
/// `magnitudes` bounds the `h` of all earlier layers, by neuron, and `largest` all those that the layer reads.
void find_deviations(const FusedNetwork& network, const FusedLayer& layer, std::span<const double> magnitudes,
                     double largest, std::span<double> deviations);

}  // namespace nir::verifier
