#pragma once

#include <array>
#include <cstddef>
#include <span>

#include "src/verify/bounds/linear_bound.hpp"
#include "src/verify/bounds/relaxation.hpp"

namespace nir::verifier {

/// Linear bounds over the inputs, one in each lane, as a pass through a Relaxation leaves them.
struct LinearBoundBlock {
  std::size_t width = 1;           ///< From `vectors_for`, and at most `max_block_width`.
  std::span<const Neuron> inputs;  ///< Those that have weights. With cuts, all must.
  const Lanes* weights = nullptr;
  const Lanes* constants = nullptr;
};

/// A lower bound on each linear bound over the inputs of the relaxation's box that meet every cut. Its rounding is
/// covered by the relaxation's charges. One that is not finite says nothing.
std::array<Lanes, max_block_width> concretize(const LinearBoundBlock& linear_bounds, const Relaxation& relaxation,
                                              std::span<const LinearBound> cuts);

}  // namespace nir::verifier
