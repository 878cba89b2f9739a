#pragma once

#include <array>
#include <cstddef>

#include "src/verify/network/lanes.hpp"

namespace nir::verifier::dual {

/// As many lanes as a certificate takes at once.
inline constexpr std::size_t block_lanes = max_block_lanes;
inline constexpr std::size_t block_width = block_lanes / float_lane_count;

/// One number for each branch of a batch.
using Block = std::array<FloatLanes, block_width>;

inline float get(const Block& block, std::size_t lane) { return lane_of(block.data(), lane); }
inline void set(Block& block, std::size_t lane, float value) { set_lane(block.data(), lane, value); }

inline FloatLanes spread(float value) { return broadcast<FloatLanes>(value); }

inline Block filled(float value) {
  Block block;
  block.fill(spread(value));
  return block;
}

/// A number that is the same in every lane, or one vector of a block.
inline FloatLanes part(float value, std::size_t /*vector*/) { return spread(value); }
inline FloatLanes part(const Block& block, std::size_t vector) { return block[vector]; }

/// A variable that climbs by Adamax, whose steps do not depend on the scale of the gradient.
struct Parameter {
  static constexpr float momentum_kept = 0.5F;
  static constexpr float peak_kept = 0.9F;

  Block value{};
  Block best{};
  Block momentum{};
  Block peak{};

  void restart() { momentum = peak = Block{}; }

  /// The direction of the next step, from -1 to 1.
  FloatLanes direction(std::size_t v, FloatLanes gradient) {
    momentum[v] = (momentum_kept * momentum[v]) + ((1 - momentum_kept) * gradient);
    peak[v] = larger(peak_kept * peak[v], magnitude(gradient));
    return momentum[v] / (peak[v] + 1e-30F);
  }
};

}  // namespace nir::verifier::dual
