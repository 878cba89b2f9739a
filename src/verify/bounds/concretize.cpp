#include "src/verify/bounds/concretize.hpp"

#include <cmath>
#include <cstdint>
#include <cstring>

#include "src/verify/network/rounding.hpp"
#include "src/verify/network/widest.hpp"

namespace nir::verifier {
namespace {

/// The cut's value at the centre of the box, less what rounding can add to any multiple of it.
double value_at_centre(const LinearBound& cut, const Relaxation& relaxation) {
  const double* centre = relaxation.centre(0);
  const double* radius = relaxation.radius(0);
  double value = cut.offset;
  double size = std::abs(cut.offset);
  for (std::size_t i = 0; i < cut.weights.size(); ++i) {
    value += cut.weights[i] * centre[i];
    size += std::abs(cut.weights[i]) * (std::abs(centre[i]) + radius[i]);
  }
  return value - ((2 * sum_error(relaxation.network().longest_sum) * size) + underflow_error);
}

/// For the lanes in the `Bytes` from vector `first` on.
template <std::size_t Bytes>
void find_minima(const LinearBoundBlock& linear_bounds, std::size_t first, const Relaxation& relaxation,
                 std::span<const LinearBound> cuts, Lanes* minima) {
  using Vector = VectorOf<double, Bytes>;
  using Bits = VectorOf<std::int64_t, Bytes>;
  const double* centre = relaxation.centre(0);
  const double* radius = relaxation.radius(0);
  const auto read = [&](Vector& weight, std::size_t i) {
    std::memcpy(&weight, linear_bounds.weights + (i * linear_bounds.width) + first, Bytes);
  };
  Vector weight;
  Vector at_centre;
  Vector spread{};
  std::memcpy(&at_centre, linear_bounds.constants + first, Bytes);
  for (const Neuron i : linear_bounds.inputs) {
    read(weight, i);
    at_centre += weight * centre[i];
    spread += reinterpret_cast<Vector>(reinterpret_cast<Bits>(weight) & INT64_MAX) * radius[i];
  }
  std::array<Lanes, Bytes / sizeof(Lanes)> parts;
  const Vector without_cuts = at_centre - spread;
  std::memcpy(minima + first, &without_cuts, Bytes);

  // Where a cut holds, adding any non-negative multiple of it lowers nothing. The best multiple cancels one weight.
  for (const LinearBound& cut : cuts) {
    const double cut_at_centre = value_at_centre(cut, relaxation);
    for (std::size_t cancelled = 0; cancelled < cut.weights.size(); ++cancelled) {
      if (cut.weights[cancelled] == 0) continue;
      read(weight, cancelled);
      const auto ratio = reinterpret_cast<Bits>(weight * (-1 / cut.weights[cancelled]));
      const auto multiple = reinterpret_cast<Vector>(ratio & ~(ratio >> 63));  // Zero where the ratio is negative.
      Vector value = at_centre + (multiple * cut_at_centre);
      for (std::size_t i = 0; i < cut.weights.size(); ++i) {
        read(weight, i);
        value -= reinterpret_cast<Vector>(reinterpret_cast<Bits>(weight + (multiple * cut.weights[i])) & INT64_MAX) *
                 radius[i];
      }
      std::memcpy(parts.data(), &value, Bytes);
#pragma GCC unroll 4
      for (std::size_t v = 0; v < parts.size(); ++v) minima[first + v] = larger(minima[first + v], parts[v]);
    }
  }
}

}  // namespace

std::array<Lanes, max_block_width> concretize(const LinearBoundBlock& linear_bounds, const Relaxation& relaxation,
                                              std::span<const LinearBound> cuts) {
  std::array<Lanes, max_block_width> minima{};
  with_widest_vectors(line_bytes, [&]<std::size_t Bytes> {
    for (std::size_t first = 0; first < linear_bounds.width; first += Bytes / sizeof(Lanes)) {
      find_minima<Bytes>(linear_bounds, first, relaxation, cuts, minima.data());
    }
  });
  return minima;
}

}  // namespace nir::verifier
