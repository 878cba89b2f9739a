#pragma once

#include <optional>

#include <nir/bounds.hpp>
#include <nir/network.hpp>

namespace nir::verifier {

/// A network with noise that, over the box, can give whatever outputs `pair` does. In it, a layer that nearly repeats
/// an earlier one is that layer plus a proved deviation, so what the two have in common cancels in a bound on their
/// difference. Nothing if there is no such layer, or after a stop.
std::optional<Network> relax_differentially(const Network& pair, const Box& inputs, const BoundsOptions& options);

}  // namespace nir::verifier
