#pragma once

#include <array>
#include <cstddef>

#include "src/verify/network/lanes.hpp"

namespace nir::verifier::dual {

/// As many lanes as `CertificateChecker` takes at once.
inline constexpr std::size_t block_lanes = max_block_lanes;

/// One number for each branch of a batch.
struct alignas(line_bytes) Block : std::array<float, block_lanes> {};

inline Block filled(float value) {
  Block block;
  block.fill(value);
  return block;
}

/// Reads a block, or a number that is the same in every lane.
inline float in_lane(const Block& block, std::size_t lane) { return block[lane]; }
inline float in_lane(float value, std::size_t /*lane*/) { return value; }

/// A variable that is optimised by Adamax, whose steps do not depend on the scale of the gradient.
struct Parameter {
  Block value{};
  Block best{};
  Block momentum{};
  Block peak{};
};

}  // namespace nir::verifier::dual
