#include "src/verify/network/gathered_gemm.hpp"

#include <algorithm>
#include <array>
#include <cstring>

#include "src/verify/network/widest.hpp"

namespace nir::verifier {
namespace {

/// Computes `Height` targets by `Width` vectors of `Bytes` in registers.
template <std::size_t Bytes, std::size_t Width, std::size_t Height, class Real>
void multiply_tile(const GatheredGemm<Real>& gemm, std::size_t first_target, std::size_t first_lane) {
  using Vector = VectorOf<Real, Bytes>;
  constexpr std::size_t step = Bytes / sizeof(Real);
  const std::size_t lanes = gemm.lanes;
  const Neuron* const targets = gemm.targets.data() + first_target;
  Real* const to = gemm.to + first_lane;
  std::array<const Real*, Height> rows;
  Vector sums[Height][Width];  // NOLINT(modernize-avoid-c-arrays): a template argument would lose the vector's size
#pragma GCC unroll 8
  for (std::size_t t = 0; t < Height; ++t) {
    rows[t] = gemm.weights + (gemm.rows[first_target + t] * gemm.row_length);
#pragma GCC unroll 4
    for (std::size_t v = 0; v < Width; ++v) {
      Vector start{};
      if (gemm.accumulate) std::memcpy(&start, to + (targets[t] * lanes) + (v * step), Bytes);
      sums[t][v] = start;
    }
  }
  const Real* const block = gemm.from + first_lane;
  // Counting up to zero leaves a register for each row.
  const Neuron* const sources_end = gemm.sources.data() + gemm.sources.size();
  const Neuron* const columns_end = gemm.columns + gemm.sources.size();
  for (std::ptrdiff_t s = -std::ssize(gemm.sources); s != 0; ++s) {
    const Real* const from = block + (sources_end[s] * lanes);
    const std::size_t column = columns_end[s];
#pragma GCC unroll 8
    for (std::size_t t = 0; t < Height; ++t) {
#pragma GCC unroll 4
      for (std::size_t v = 0; v < Width; ++v) {
        Vector factor;
        std::memcpy(&factor, from + (v * step), Bytes);
        sums[t][v] += rows[t][column] * factor;
      }
    }
  }
#pragma GCC unroll 8
  for (std::size_t t = 0; t < Height; ++t) {
    Real* const target = to + (targets[t] * lanes);
#pragma GCC unroll 4
    for (std::size_t v = 0; v < Width; ++v) {
      const Vector sum = sums[t][v];
      std::memcpy(target + (v * step), &sum, Bytes);
    }
  }
}

/// In a function of its own, a tile has all the registers.
template <std::size_t Bytes, std::size_t Width, std::size_t Height, class Real>
[[gnu::noinline]] void run_tile(const GatheredGemm<Real>& gemm, std::size_t first_target, std::size_t first_lane) {
  compiled_for<Bytes>(
      [&gemm, first_target, first_lane] { multiply_tile<Bytes, Width, Height>(gemm, first_target, first_lane); });
}

template <std::size_t Bytes, std::size_t Width, class Real>
void multiply_strip(const GatheredGemm<Real>& gemm, std::size_t first_lane) {
  constexpr std::size_t registers_for_sums = Bytes == 64 ? 24 : 12;
  constexpr std::size_t tallest = std::min<std::size_t>(8, registers_for_sums / Width);
  for (std::size_t first = 0; first < gemm.targets.size();) {
    // A tile of few rows is limited by the latency of its additions, so the last two tiles share the remaining rows.
    const std::size_t left = gemm.targets.size() - first;
    with_count<tallest>(left > tallest && left < 2 * tallest ? (left + 1) / 2 : left, [&]<std::size_t Height> {
      run_tile<Bytes, Width, Height>(gemm, first, first_lane);
      first += Height;
    });
  }
}

template <std::size_t Bytes, class Real>
void multiply_tiles(const GatheredGemm<Real>& gemm) {
  constexpr std::size_t step = Bytes / sizeof(Real);
  constexpr std::size_t widest = Bytes == 64 ? 4 : 2;
  for (std::size_t lane = 0; lane < gemm.lanes;) {
    with_count<widest>((gemm.lanes - lane) / step, [&]<std::size_t Width> {
      multiply_strip<Bytes, Width>(gemm, lane);
      lane += Width * step;
    });
  }
}

template <class Real>
void multiply_widely(const GatheredGemm<Real>& gemm) {
  with_widest_bytes(gemm.lanes * sizeof(Real), [&]<std::size_t Bytes> { multiply_tiles<Bytes>(gemm); });
}

}  // namespace

void multiply(const GatheredGemm<double>& gemm) { multiply_widely(gemm); }
void multiply(const GatheredGemm<float>& gemm) { multiply_widely(gemm); }

}  // namespace nir::verifier
