#pragma once

#include <optional>

#include "src/verify/network/fused/fused_network.hpp"

namespace nir::verifier {

/// The neuron whose `h` is exactly this one's `z`, if there is one: the factors of products are such copies, and so is
/// the argument of a curve that others read too.
std::optional<NeuronId> original_of(const FusedNetwork& network, const FusedLayer& layer, Neuron neuron);

}  // namespace nir::verifier
