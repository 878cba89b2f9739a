#pragma once

#include <bit>
#include <cstddef>
#include <cstdint>

#include "src/verify/network/widest.hpp"
#include "src/verify/optimizer/dual/block.hpp"

// Element-wise work on blocks is written for one lane, and the compiler turns it into vectors of whatever width the
// machine has. It can do so only for code without branches: choose with `pick`, and check with -fopt-info-vec.
namespace nir::verifier::dual {

/// `action(lane)` may touch no other lane.
void for_each_lane(const auto& action) {
#ifndef __clang__
#pragma GCC ivdep
#endif
// Unrolled, each load advances evenly from one neuron to the next, which the processor can prefetch.
#pragma GCC unroll 4
  for (std::size_t lane = 0; lane < block_lanes; ++lane) action(lane);
}

/// `condition ? yes : no`, which the compiler would be free to make a branch.
template <class Value>
Value pick(bool condition, Value yes, Value no) {
  const std::int32_t mask = -static_cast<std::int32_t>(condition);
  return std::bit_cast<Value>((mask & std::bit_cast<std::int32_t>(yes)) | (~mask & std::bit_cast<std::int32_t>(no)));
}

/// A NaN on the right is ignored.
inline float larger(float left, float right) { return pick(left < right, right, left); }
inline float smaller(float left, float right) { return pick(right < left, right, left); }
inline float clamped(float value, float least, float greatest) { return smaller(greatest, larger(least, value)); }

}  // namespace nir::verifier::dual
