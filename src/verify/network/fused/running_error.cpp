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

void add_rounding(FusedLayer& layer, const layer::Affine::Rounding& rounding) {
  layer.rounding += rounding.relative * (1 + layer.rounding);
  for (std::size_t n = 0; n < layer.size; ++n) {
    // The error is `relative * bias_magnitude + ...`, so this adds the underflow, and scales it when layers are merged.
    if (rounding.relative > 0) layer.bias_magnitude[n] += float32_underflow / rounding.relative;
    layer.load_of_sources = std::max(layer.load_of_sources, std::max(1.0, layer.row_norm[n]) / rounding.ceiling);
    layer.load_of_bias = std::max(layer.load_of_bias, layer.bias_magnitude[n] / rounding.ceiling);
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

void find_deviations(const FusedNetwork& network, const FusedLayer& layer, std::span<const double> magnitudes,
                     double largest, std::span<double> deviations) {
  if (layer.may_overflow(largest)) {
    std::ranges::fill(deviations.first(layer.size), infinity);
    return;
  }
  const std::span<double> sizes = deviations.first(layer.size);
  for (std::size_t n = 0; n < layer.size; ++n) {
    sizes[n] = layer.bias_magnitude[n] + layer.noise_of(n) + (layer.relative_error * layer.row_norm[n] * largest);
  }
  for (const FusedTerm& term : layer.terms) {
    const FusedLayer& source = network.layers[term.source];
    if (layer.rounding > 0) add_magnitudes(term.map, magnitudes.subspan(source.offset, source.size), sizes);
  }
  for (std::size_t n = 0; n < layer.size; ++n) deviations[n] = layer.noise_of(n) + (layer.rounding * sizes[n]);
}

}  // namespace nir::verifier
