#pragma once

#include <algorithm>
#include <array>
#include <bit>
#include <cstddef>
#include <cstdint>
#include <cstring>

// The verifier carries many rows or points through a network at once, one in each lane of the host's vectors. A block
// keeps the lanes of one neuron together, so that skipping a neuron needs no copy of any matrix.
namespace nir::verifier {

#ifdef __AVX512F__
inline constexpr std::size_t lane_count = 8;
#elifdef __AVX__
inline constexpr std::size_t lane_count = 4;
#else
inline constexpr std::size_t lane_count = 2;
#endif

using Lanes = double __attribute__((vector_size(lane_count * sizeof(double))));

/// A block is at most this many vectors wide.
inline constexpr std::size_t max_block_width = 4;
inline constexpr std::size_t max_block_lanes = max_block_width * lane_count;

/// A neuron's place in its stage.
using Neuron = std::uint32_t;

constexpr std::size_t vectors_for(std::size_t lanes) { return (lanes + lane_count - 1) / lane_count; }

/// Calls `action.operator()<width>()`, so that loops over a block's vectors unroll.
template <std::size_t Width = 1>
void with_block_width(std::size_t width, auto&& action) {
  if constexpr (Width < max_block_width) {
    if (width > Width) return with_block_width<Width + 1>(width, action);
  }
  action.template operator()<Width>();
}

inline Lanes load(const double* from) {
  Lanes lanes;
  std::memcpy(&lanes, from, sizeof lanes);
  return lanes;
}

inline void store(double* to, Lanes lanes) { std::memcpy(to, &lanes, sizeof lanes); }

inline Lanes broadcast(double value) { return value - Lanes{}; }

inline Lanes magnitude(Lanes lanes) {
  using Bits = decltype(lanes < 0);
  return std::bit_cast<Lanes>(std::bit_cast<Bits>(lanes) & INT64_MAX);
}

/// As with `std::max` and `std::min`, a NaN on the right is ignored.
inline Lanes larger(Lanes left, Lanes right) { return left < right ? right : left; }
inline Lanes smaller(Lanes left, Lanes right) { return right < left ? right : left; }

inline double sum_of(Lanes lanes) {
  double sum = 0;
#pragma GCC unroll 8
  for (std::size_t lane = 0; lane < lane_count; ++lane) sum += lanes[lane];
  return sum;
}

inline double largest_of(Lanes lanes) {
  double largest = lanes[0];
#pragma GCC unroll 8
  for (std::size_t lane = 1; lane < lane_count; ++lane) largest = std::max(largest, lanes[lane]);
  return largest;
}

/// For lanes that hold no minus zero.
inline bool all_zero(Lanes lanes) {
  using Bits = std::array<std::uint64_t, lane_count>;
  return std::bit_cast<Bits>(lanes) == Bits{};
}

/// One lane of the vectors that start at `block`.
inline double lane_of(const Lanes* block, std::size_t lane) { return block[lane / lane_count][lane % lane_count]; }
inline void set_lane(Lanes* block, std::size_t lane, double value) {
  block[lane / lane_count][lane % lane_count] = value;
}

}  // namespace nir::verifier
