#include "src/verify/network/compensated.hpp"

#include <array>
#include <cstring>

#include "src/verify/network/widest.hpp"

namespace nir::verifier {
namespace {

constexpr std::size_t tile_height = 4;

/// `a * b + c` with one rounding in each lane, which an expression of vectors would not promise.
template <std::size_t Bytes>
void fused(VectorOf<double, Bytes>& result, double a, const VectorOf<double, Bytes>& b,
           const VectorOf<double, Bytes>& c) {
  VectorOf<double, Bytes> lanes;
#pragma GCC unroll 8
  for (std::size_t lane = 0; lane < Bytes / sizeof(double); ++lane) lanes[lane] = std::fma(a, b[lane], c[lane]);
  result = lanes;
}

/// `add_compensated` for `Height` targets by one vector, in registers.
template <std::size_t Bytes, std::size_t Height, bool HasLow>
void multiply_compensated_tile(const GatheredGemm<double>& gemm, const double* from_low, double* to_low,
                               std::size_t first_target, std::size_t lane) {
  using Vector = VectorOf<double, Bytes>;
  std::array<const double*, Height> rows;
  Vector sums[Height];         // NOLINT(modernize-avoid-c-arrays): a template argument would lose the vector's size
  Vector corrections[Height];  // NOLINT(modernize-avoid-c-arrays)
  const auto place = [&](std::size_t t) { return (gemm.targets[first_target + t] * gemm.lanes) + lane; };
#pragma GCC unroll 4
  for (std::size_t t = 0; t < Height; ++t) {
    rows[t] = gemm.weights + (gemm.rows[first_target + t] * gemm.row_length);
    std::memcpy(&sums[t], gemm.to + place(t), Bytes);
    std::memcpy(&corrections[t], to_low + place(t), Bytes);
  }
  for (std::size_t s = 0; s < gemm.sources.size(); ++s) {
    Vector high;
    Vector low{};
    std::memcpy(&high, gemm.from + (gemm.sources[s] * gemm.lanes) + lane, Bytes);
    if constexpr (HasLow) std::memcpy(&low, from_low + (gemm.sources[s] * gemm.lanes) + lane, Bytes);
#pragma GCC unroll 4
    for (std::size_t t = 0; t < Height; ++t) {
      const double weight = rows[t][gemm.columns[s]];
      Vector next;
      Vector lost;
      fused<Bytes>(next, weight, high, sums[t]);
      fused<Bytes>(lost, weight, high, sums[t] - next);
      if constexpr (HasLow) fused<Bytes>(lost, weight, low, lost);
      corrections[t] += lost;
      sums[t] = next;
    }
  }
#pragma GCC unroll 4
  for (std::size_t t = 0; t < Height; ++t) {
    const Vector sum = sums[t];
    const Vector correction = corrections[t];
    std::memcpy(gemm.to + place(t), &sum, Bytes);
    std::memcpy(to_low + place(t), &correction, Bytes);
  }
}

template <bool HasLow>
void multiply_compensated_tiles(const GatheredGemm<double>& gemm, const double* from_low, double* to_low) {
  with_widest_vectors(gemm.lanes * sizeof(double), [&]<std::size_t Bytes> {
    for (std::size_t first = 0; first < gemm.targets.size(); first += tile_height) {
      with_count<tile_height>(gemm.targets.size() - first, [&]<std::size_t Height> {
        for (std::size_t lane = 0; lane < gemm.lanes; lane += Bytes / sizeof(double)) {
          multiply_compensated_tile<Bytes, Height, HasLow>(gemm, from_low, to_low, first, lane);
        }
      });
    }
  });
}

}  // namespace

void multiply_compensated(const GatheredGemm<double>& gemm, const double* from_low, double* to_low) {
  if (from_low == nullptr) {
    multiply_compensated_tiles<false>(gemm, from_low, to_low);
  } else {
    multiply_compensated_tiles<true>(gemm, from_low, to_low);
  }
}

}  // namespace nir::verifier
