#pragma once

#include <span>

#include "src/verify/network/fused/fused_network.hpp"

// The error of the model's own arithmetic. Unlike a layer's `noise`, it depends on how large the values are.
namespace nir::verifier {

/// Adds an affine layer's rounding to its fused layer, after all merging into that layer.
void add_rounding(FusedLayer& layer, const layer::Affine::Rounding& rounding);

/// Whether no two products of `outer * inner` add into one weight. Only then does the merged map still tell how large
/// the terms are that the model sums.
bool keeps_products_apart(const LinearMap& outer, const LinearMap& inner);

/// Bounds `|z - (W h + b)|` for each neuron of a layer, noise included. It is infinite if the model may overflow.
/// `magnitudes` bounds `|h|` for each neuron of the earlier layers, and `largest` for all that the layer reads.
void find_deviations(const FusedNetwork& network, const FusedLayer& layer, std::span<const double> magnitudes,
                     double largest, std::span<double> deviations);

}  // namespace nir::verifier
