#pragma once

#include <algorithm>
#include <array>
#include <bit>
#include <concepts>
#include <cstddef>
#include <cstdint>
#include <cstring>
#include <type_traits>

#include "src/vectors/dispatch.hpp"
#include "src/verify/network/index.hpp"

// The verifier carries many rows or points through a network at once, one in each lane of the host's vectors. A block
// keeps the lanes of one neuron together, so that skipping a neuron needs no copy of any matrix.
namespace nir::verifier {

inline constexpr std::size_t lane_count = built_vector_bytes / sizeof(double);
inline constexpr std::size_t float_lane_count = 2 * lane_count;

/// Proofs are computed in float64. Searches, which are free to be wrong, get twice the lanes from float32.
using Lanes = double __attribute__((vector_size(lane_count * sizeof(double))));
using FloatLanes = float __attribute__((vector_size(float_lane_count * sizeof(float))));

template <class Vector>
concept AnyLanes = std::same_as<Vector, Lanes> || std::same_as<Vector, FloatLanes>;

template <AnyLanes Vector>
using RealOf = std::conditional_t<std::same_as<Vector, Lanes>, double, float>;

template <AnyLanes Vector>
inline constexpr std::size_t lanes_in = sizeof(Vector) / sizeof(RealOf<Vector>);

/// Blocks are made of whole cache lines in every build, so that the widest vectors of any machine fit them.
inline constexpr std::size_t line_bytes = 64;
inline constexpr std::size_t max_block_bytes = 4 * line_bytes;

/// How many vectors wide a block is at its fastest.
inline constexpr std::size_t max_block_width = max_block_bytes / sizeof(Lanes);
inline constexpr std::size_t max_block_lanes = max_block_width * lane_count;

/// The width of the narrowest block that has so many lanes.
constexpr std::size_t vectors_for(std::size_t lanes) {
  return ((lanes * sizeof(double)) + line_bytes - 1) / line_bytes * (line_bytes / sizeof(Lanes));
}

constexpr std::size_t float_vectors_for(std::size_t lanes) { return vectors_for((lanes + 1) / 2); }

inline Lanes load(const double* from) {
  Lanes lanes;
  std::memcpy(&lanes, from, sizeof lanes);
  return lanes;
}

inline FloatLanes load(const float* from) {
  FloatLanes lanes;
  std::memcpy(&lanes, from, sizeof lanes);
  return lanes;
}

inline void store(double* to, Lanes lanes) { std::memcpy(to, &lanes, sizeof lanes); }
inline void store(float* to, FloatLanes lanes) { std::memcpy(to, &lanes, sizeof lanes); }

template <AnyLanes Vector = Lanes>
Vector broadcast(RealOf<Vector> value) {
  return value - Vector{};
}

template <AnyLanes Vector>
Vector magnitude(Vector lanes) {
  using Bits = decltype(lanes < 0);
  return std::bit_cast<Vector>(std::bit_cast<Bits>(lanes) & ~std::bit_cast<Bits>(-Vector{}));
}

/// As with `std::max` and `std::min`, a NaN on the right is ignored.
inline Lanes larger(Lanes left, Lanes right) { return left < right ? right : left; }
inline Lanes smaller(Lanes left, Lanes right) { return right < left ? right : left; }
inline FloatLanes larger(FloatLanes left, FloatLanes right) { return left < right ? right : left; }
inline FloatLanes smaller(FloatLanes left, FloatLanes right) { return right < left ? right : left; }

template <AnyLanes Vector>
RealOf<Vector> sum_of(Vector lanes) {
  RealOf<Vector> sum = 0;
#pragma GCC unroll 16
  for (std::size_t lane = 0; lane < lanes_in<Vector>; ++lane) sum += lanes[lane];
  return sum;
}

template <AnyLanes Vector>
RealOf<Vector> largest_of(Vector lanes) {
  RealOf<Vector> largest = lanes[0];
#pragma GCC unroll 16
  for (std::size_t lane = 1; lane < lanes_in<Vector>; ++lane) largest = std::max(largest, lanes[lane]);
  return largest;
}

/// For lanes that hold no minus zero.
bool all_zero(AnyLanes auto lanes) {
  using Bits = std::array<std::uint64_t, lane_count>;
  return std::bit_cast<Bits>(lanes) == Bits{};
}

/// One lane of the vectors that start at `block`.
template <AnyLanes Vector>
RealOf<Vector> lane_of(const Vector* block, std::size_t lane) {
  return block[lane / lanes_in<Vector>][lane % lanes_in<Vector>];
}

template <AnyLanes Vector>
void set_lane(Vector* block, std::size_t lane, RealOf<Vector> value) {
  block[lane / lanes_in<Vector>][lane % lanes_in<Vector>] = value;
}

}  // namespace nir::verifier
