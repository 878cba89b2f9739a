#include "src/verify/network/products.hpp"

#include <algorithm>
#include <array>
#include <bit>
#include <variant>

#include "src/verify/network/entries.hpp"

namespace nir::verifier {
namespace {

/// A dense matrix or its transpose.
struct Strided {
  const double* weights;
  std::size_t source_stride;
  std::size_t target_stride;
};

/// Computes `Tile` targets in registers. A short tile repeats its last target.
template <std::size_t Width, std::size_t Tile>
void multiply_tile(const Strided& matrix, const BlockProduct& product, std::span<const Neuron> targets) {
  std::array<std::size_t, Tile> target;
  std::array<std::array<Lanes, Width>, Tile> sums;
#pragma GCC unroll 8
  for (std::size_t t = 0; t < Tile; ++t) {
    target[t] = targets[std::min(t, targets.size() - 1)];
#pragma GCC unroll 4
    for (std::size_t v = 0; v < Width; ++v) {
      sums[t][v] = product.accumulate ? product.to[(target[t] * Width) + v] : Lanes{};
    }
  }
  for (const std::size_t source : product.sources) {
    const double* weights = matrix.weights + (source * matrix.source_stride);
    const Lanes* from = product.from + (source * Width);
#pragma GCC unroll 8
    for (std::size_t t = 0; t < Tile; ++t) {
      const double weight = weights[target[t] * matrix.target_stride];
#pragma GCC unroll 4
      for (std::size_t v = 0; v < Width; ++v) sums[t][v] += weight * from[v];
    }
  }
  Lanes* const to = product.to;
#pragma GCC unroll 8
  for (std::size_t t = 0; t < Tile; ++t) {
#pragma GCC unroll 4
    for (std::size_t v = 0; v < Width; ++v) to[(target[t] * Width) + v] = sums[t][v];
  }
}

template <std::size_t Width>
[[gnu::always_inline]] inline std::size_t multiply_dense(const Strided& matrix, const BlockProduct& product) {
  constexpr std::size_t registers_for_sums = lane_count == 8 ? 24 : 12;
  constexpr std::size_t tile = std::bit_floor(std::min<std::size_t>(8, registers_for_sums / Width));
  std::span<const Neuron> targets = product.targets;
  while (targets.size() > tile / 2) {
    multiply_tile<Width, tile>(matrix, product, targets);
    targets = targets.subspan(std::min(tile, targets.size()));
  }
  if (!targets.empty()) multiply_tile<Width, tile / 2>(matrix, product, targets);
  return product.sources.size() * product.targets.size();
}

template <std::size_t Width>
std::size_t forward(const DenseMap& map, const BlockProduct& product) {
  return multiply_dense<Width>({.weights = map.weights.data(), .source_stride = 1, .target_stride = map.columns},
                               product);
}

template <std::size_t Width>
std::size_t backward(const DenseMap& map, const BlockProduct& product) {
  return multiply_dense<Width>({.weights = map.weights.data(), .source_stride = map.columns, .target_stride = 1},
                               product);
}

template <std::size_t Width>
std::size_t forward(const auto& map, const BlockProduct& product) {
  std::size_t count = 0;
  for (const std::size_t row : product.targets) {
    std::array<Lanes, Width> sums{};
    if (product.accumulate) std::copy_n(product.to + (row * Width), Width, sums.begin());
    for_each_entry(map, row, [&](std::size_t column, double weight) {
#pragma GCC unroll 4
      for (std::size_t v = 0; v < Width; ++v) sums[v] += weight * product.from[(column * Width) + v];
      ++count;
    });
    std::ranges::copy(sums, product.to + (row * Width));
  }
  return count;
}

template <std::size_t Width>
std::size_t backward(const auto& map, const BlockProduct& product) {
  Lanes* const to = product.to;
  if (!product.accumulate) {
    for (const std::size_t column : product.targets) std::fill_n(to + (column * Width), Width, Lanes{});
  }
  std::size_t count = 0;
  for (const std::size_t row : product.sources) {
    std::array<Lanes, Width> from;
    std::copy_n(product.from + (row * Width), Width, from.begin());
    for_each_entry(map, row, [&](std::size_t column, double weight) {
#pragma GCC unroll 4
      for (std::size_t v = 0; v < Width; ++v) to[(column * Width) + v] += weight * from[v];
      ++count;
    });
  }
  return count;
}

}  // namespace

std::size_t multiply(const LinearMap& map, const BlockProduct& product) {
  std::size_t count = 0;
  with_block_width(product.width, [&]<std::size_t Width> {
    count = std::visit([&](const auto& kind) { return forward<Width>(kind, product); }, map);
  });
  return count;
}

std::size_t multiply_transposed(const LinearMap& map, const BlockProduct& product) {
  std::size_t count = 0;
  with_block_width(product.width, [&]<std::size_t Width> {
    count = std::visit([&](const auto& kind) { return backward<Width>(kind, product); }, map);
  });
  return count;
}

}  // namespace nir::verifier
