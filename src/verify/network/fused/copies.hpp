#pragma once

#include <optional>

#include "src/verify/network/fused/fused_network.hpp"

namespace nir::verifier {

/// The neuron whose output `h` is exactly this one's pre-activation `z`, if there is one. The factors of products are
/// such copies, and so is the argument of an activation that other layers read too.
std::optional<NeuronId> original_of(const FusedNetwork& network, const FusedLayer& layer, Neuron neuron);

}  // namespace nir::verifier
