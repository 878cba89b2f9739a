#include "src/verify/network/fused/running_error.hpp"

#include <algorithm>
#include <utility>
#include <vector>

#include "src/verify/network/ball_product.hpp"
#include "src/verify/network/entries.hpp"
#include "src/verify/network/rounding.hpp"

namespace nir::verifier {
namespace {

/// More than underflow takes from all the float32 operations of one sum, even if they flush their results to zero.
constexpr double float32_underflow = 0x1p-100;

}  // namespace

void add_rounding(Stage& stage, const layer::Affine::Rounding& rounding) {
  stage.rounding += rounding.relative * (1 + stage.rounding);
  for (std::size_t n = 0; n < stage.size; ++n) {
    // Rounding is charged on `reach`, so underflow goes there, and is then scaled by whatever absorbs this stage.
    if (rounding.relative > 0) stage.reach[n] += float32_underflow / rounding.relative;
    stage.load_of_sources = std::max(stage.load_of_sources, std::max(1.0, stage.gain[n]) / rounding.ceiling);
    stage.load_of_bias = std::max(stage.load_of_bias, stage.reach[n] / rounding.ceiling);
  }
}

bool keeps_products_apart(const LinearMap& outer, const LinearMap& inner) {
  std::vector<std::size_t> last_row(column_count(inner));  // Counted from one.
  bool apart = true;
  for (std::size_t row = 0; apart && row < row_count(outer); ++row) {
    for_each_entry(outer, row, [&](std::size_t middle, double) {
      for_each_entry(inner, middle, [&](std::size_t column, double) {
        apart = std::exchange(last_row[column], row + 1) != row + 1 && apart;
      });
    });
  }
  return apart;
}

void find_deviations(const FusedNetwork& network, const Stage& stage, std::span<const double> magnitudes,
                     double largest, std::span<double> deviations) {
  if (stage.may_overflow(largest)) {
    std::ranges::fill(deviations.first(stage.size), infinity);
    return;
  }
  const std::span<double> sizes = deviations.first(stage.size);
  for (std::size_t n = 0; n < stage.size; ++n) {
    sizes[n] = stage.reach[n] + stage.noise_of(n) + (stage.relative_error * stage.gain[n] * largest);
  }
  for (const StageTerm& term : stage.terms) {
    const Stage& source = network.stages[term.source];
    if (stage.rounding > 0) add_magnitudes(term.map, magnitudes.subspan(source.offset, source.size), sizes);
  }
  for (std::size_t n = 0; n < stage.size; ++n) deviations[n] = stage.noise_of(n) + (stage.rounding * sizes[n]);
}

}  // namespace nir::verifier
