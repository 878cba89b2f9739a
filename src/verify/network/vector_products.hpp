#pragma once

#include <algorithm>
#include <cstddef>
#include <span>

#include <nir/network.hpp>

#include "src/verify/network/gathered_gemm.hpp"

// Products of a whole map with one vector. A convolution takes many positions at once, one in each lane.
namespace nir::verifier {

/// Adds `map * from` to `to`, as plain float64 sums. Weights that meet only zeros may be passed over.
void add_product(const LinearMap& map, std::span<const double> from, std::span<double> to, std::size_t threads = 1);

/// The same for `abs(map) * from`.
void add_magnitudes(const LinearMap& map, std::span<const double> from, std::span<double> to, std::size_t threads = 1);

struct CompensatedProduct {
  const double* from_high = nullptr;
  const double* from_low = nullptr;
  double* sums = nullptr;
  double* corrections = nullptr;
};

/// `add_compensated` for each entry of the map.
void add_product(const LinearMap& map, const CompensatedProduct& product, std::size_t threads);

/// The multiply-adds of one product.
double work_of(const LinearMap& map);

/// Calls `kernel` on parts of a product that fit the caches. Each part adds to `to`.
void in_blocks(const GatheredGemm<double>& whole, auto&& kernel) {
  constexpr std::size_t most_sources = 128;
  constexpr std::size_t most_targets = 96;
  GatheredGemm<double> part = whole;
  part.accumulate = true;
  for (std::size_t source = 0; source < whole.sources.size(); source += most_sources) {
    part.sources = whole.sources.subspan(source, std::min(most_sources, whole.sources.size() - source));
    part.columns = whole.columns + source;
    for (std::size_t target = 0; target < whole.targets.size(); target += most_targets) {
      part.targets = whole.targets.subspan(target, std::min(most_targets, whole.targets.size() - target));
      part.rows = whole.rows + target;
      kernel(part);
    }
  }
}

}  // namespace nir::verifier
