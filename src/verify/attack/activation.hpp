#pragma once

#include <cstddef>
#include <span>
#include <stop_token>
#include <vector>

#include "src/verify/network/fused/fused_network.hpp"
#include "src/verify/network/lanes.hpp"

namespace nir::verifier {

/// One layer of a Batch. Neuron `n` is the `width` vectors from `n * width` on.
struct LayerBlock {
  std::size_t width = 1;
  FloatLanes* values = nullptr;
  FloatLanes* derivatives = nullptr;
};

/// Replaces a layer's pre-activations `z` by `h = f(z)`, and stores `f'(z)`. Lists as live all neurons but those whose
/// value and derivative are zero in every lane.
void activate(const FusedLayer& layer, const LayerBlock& block, std::vector<Neuron>& live);

/// Gives an opaque layer its `z`, lane by lane, from the blocks of all the layers.
void run_opaque(const FusedNetwork& network, const FusedLayer& layer, std::span<FloatLanes> values, std::size_t width,
                const std::stop_token& stop);

}  // namespace nir::verifier
