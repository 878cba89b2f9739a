#include "src/verify/network/gathered_gemm.hpp"

#include <algorithm>
#include <array>
#include <cstring>

#include "src/verify/network/widest.hpp"

namespace nir::verifier {
namespace {

/// Computes `Height` targets by `Width` vectors of `Bytes` in registers.
template <std::size_t Bytes, std::size_t Width, std::size_t Height, class Real>
void multiply_tile(const GatheredGemm<Real>& panel, std::size_t first_target, std::size_t first_lane) {
  using Vector = VectorOf<Real, Bytes>;
  constexpr std::size_t step = Bytes / sizeof(Real);
  const std::size_t lanes = panel.lanes;
  const Neuron* const targets = panel.targets.data() + first_target;
  Real* const to = panel.to + first_lane;
  std::array<const Real*, Height> rows;
  Vector sums[Height][Width];  // NOLINT(modernize-avoid-c-arrays): a template argument would lose the vector's size
#pragma GCC unroll 8
  for (std::size_t t = 0; t < Height; ++t) {
    rows[t] = panel.weights + (panel.rows[first_target + t] * panel.row_length);
#pragma GCC unroll 4
    for (std::size_t v = 0; v < Width; ++v) {
      Vector start{};
      if (panel.accumulate) std::memcpy(&start, to + (targets[t] * lanes) + (v * step), Bytes);
      sums[t][v] = start;
    }
  }
  const Real* const block = panel.from + first_lane;
  // Counting up to zero leaves a register for each row.
  const Neuron* const sources_end = panel.sources.data() + panel.sources.size();
  const Neuron* const columns_end = panel.columns + panel.sources.size();
  for (std::ptrdiff_t s = -std::ssize(panel.sources); s != 0; ++s) {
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
[[gnu::noinline]] void run_tile(const GatheredGemm<Real>& panel, std::size_t first_target, std::size_t first_lane) {
  compiled_for<Bytes>(
      [&panel, first_target, first_lane] { multiply_tile<Bytes, Width, Height>(panel, first_target, first_lane); });
}

template <std::size_t Bytes, std::size_t Width, class Real>
void multiply_strip(const GatheredGemm<Real>& panel, std::size_t first_lane) {
  constexpr std::size_t registers_for_sums = Bytes == 64 ? 24 : 12;
  constexpr std::size_t tallest = std::min<std::size_t>(8, registers_for_sums / Width);
  for (std::size_t first = 0; first < panel.targets.size();) {
    // A low tile waits on its own sums, so the last two share what is left.
    const std::size_t left = panel.targets.size() - first;
    with_count<tallest>(left > tallest && left < 2 * tallest ? (left + 1) / 2 : left, [&]<std::size_t Height> {
      run_tile<Bytes, Width, Height>(panel, first, first_lane);
      first += Height;
    });
  }
}

template <std::size_t Bytes, class Real>
void multiply_panel(const GatheredGemm<Real>& panel) {
  constexpr std::size_t step = Bytes / sizeof(Real);
  constexpr std::size_t widest = Bytes == 64 ? 4 : 2;
  for (std::size_t lane = 0; lane < panel.lanes;) {
    with_count<widest>((panel.lanes - lane) / step, [&]<std::size_t Width> {
      multiply_strip<Bytes, Width>(panel, lane);
      lane += Width * step;
    });
  }
}

template <class Real>
void multiply_widely(const GatheredGemm<Real>& panel) {
  with_widest_bytes(panel.lanes * sizeof(Real), [&]<std::size_t Bytes> { multiply_panel<Bytes>(panel); });
}

}  // namespace

void multiply(const GatheredGemm<double>& panel) { multiply_widely(panel); }
void multiply(const GatheredGemm<float>& panel) { multiply_widely(panel); }

}  // namespace nir::verifier
