#include "src/verify/bounds/substitution.hpp"

#include <bit>
#include <cstdint>
#include <cstring>

#include "src/verify/network/widest.hpp"

namespace nir::verifier {
namespace {

template <std::size_t Bytes, std::size_t Width>
std::span<const Neuron> substitute(const Relaxation& relaxation, std::size_t offset, const Substitution& substitution) {
  using Vector = VectorOf<double, Bytes>;
  using Bits = VectorOf<std::int64_t, Bytes>;
  const double* slope_below = relaxation.below().slope.data() + offset;
  const double* slope_above = relaxation.above().slope.data() + offset;
  const double* constant_below = relaxation.below().constant.data() + offset;
  const double* constant_above = relaxation.above().constant.data() + offset;
  const auto* from = reinterpret_cast<const std::byte*>(substitution.coefficients);
  auto* to = reinterpret_cast<std::byte*>(substitution.multipliers);
  Neuron* kept = substitution.kept;
  Vector constants[Width];  // NOLINT(modernize-avoid-c-arrays): a template argument would lose the vector's size
  std::memcpy(static_cast<void*>(constants), substitution.constants, sizeof constants);
  for (const std::size_t n : substitution.neurons) {
    const auto slope = std::bit_cast<std::int64_t>(slope_below[n]);
    const auto constant = std::bit_cast<std::int64_t>(constant_below[n]);
    const auto slope_change = slope ^ std::bit_cast<std::int64_t>(slope_above[n]);
    const auto constant_change = constant ^ std::bit_cast<std::int64_t>(constant_above[n]);
    Bits any{};
#pragma GCC unroll 16
    for (std::size_t v = 0; v < Width; ++v) {
      Vector coefficient;
      std::memcpy(&coefficient, from + (((n * Width) + v) * Bytes), Bytes);
      // Where the sign bit is set, the bits of the line below are changed into those of the line above.
      const Bits negative = reinterpret_cast<Bits>(coefficient) >> 63;
      const Vector multiplier = coefficient * reinterpret_cast<Vector>(slope ^ (negative & slope_change));
      constants[v] += coefficient * reinterpret_cast<Vector>(constant ^ (negative & constant_change));
      std::memcpy(to + (((n * Width) + v) * Bytes), &multiplier, Bytes);
      any |= reinterpret_cast<Bits>(multiplier);
    }
    *kept = static_cast<Neuron>(n);
    const auto bits = fold<std::int64_t, Bytes>(any, [](auto& left, const auto& right) { left |= right; });
    kept += (bits & INT64_MAX) == 0 ? 0 : 1;
  }
  std::memcpy(substitution.constants, static_cast<const void*>(constants), sizeof constants);
  return {substitution.kept, kept};
}

}  // namespace

std::span<const Neuron> substitute_lines(const Relaxation& relaxation, std::size_t layer,
                                         const Substitution& substitution) {
  const std::size_t offset = relaxation.network().layers[layer].offset;
  const std::size_t bytes = substitution.width * sizeof(Lanes);
  std::span<const Neuron> kept;
  with_widest_vectors(bytes, [&]<std::size_t Bytes> {
    with_count<max_block_bytes / line_bytes>(bytes / line_bytes, [&]<std::size_t Lines> {
      kept = substitute<Bytes, Lines * line_bytes / Bytes>(relaxation, offset, substitution);
    });
  });
  return kept;
}

}  // namespace nir::verifier
