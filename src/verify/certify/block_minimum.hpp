#pragma once

#include <array>
#include <cstddef>
#include <span>

#include "src/verify/certify/plane.hpp"
#include "src/verify/certify/relaxation.hpp"

namespace nir::verifier {

/// Planes over the inputs, one in each lane, as a pass through a Relaxation leaves them.
struct PlaneBlock {
  std::size_t width = 1;           ///< From `vectors_for`, and at most `max_block_width`.
  std::span<const Neuron> inputs;  ///< Those that have weights. With cuts, all must.
  const Lanes* weights = nullptr;
  const Lanes* constants = nullptr;
};

/// A lower bound on each plane over the inputs of the relaxation's box that meet every cut. Its rounding is covered by
/// the relaxation's charges. One that is not finite says nothing.
std::array<Lanes, max_block_width> minima_of(const PlaneBlock& planes, const Relaxation& relaxation,
                                             std::span<const Plane> cuts);

}  // namespace nir::verifier
