#include "src/verify/certify/running_error.hpp"

#include <algorithm>
#include <cmath>
#include <utility>
#include <variant>
#include <vector>

#include "src/verify/certify/rounding.hpp"
#include "src/verify/network/entries.hpp"
#include "src/verify/network/lanes.hpp"

namespace nir::verifier {
namespace {

/// More than underflow takes from all the float32 operations of one sum, even if they flush their results to zero.
constexpr double float32_underflow = 0x1p-100;

double weigh_row(const auto& map, std::size_t row, const double* magnitudes) {
  double sum = 0;
  for_each_entry(map, row, [&](std::size_t column, double weight) { sum += std::abs(weight) * magnitudes[column]; });
  return sum;
}

double weigh_row(const DenseMap& map, std::size_t row, const double* magnitudes) {
  const double* weights = map.weights.data() + (row * map.columns);
  Lanes sums{};
  std::size_t column = 0;
  for (; column + lane_count <= map.columns; column += lane_count) {
    sums += magnitude(load(weights + column)) * load(magnitudes + column);
  }
  double sum = sum_of(sums);
  for (; column < map.columns; ++column) sum += std::abs(weights[column]) * magnitudes[column];
  return sum;
}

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
  for (std::size_t n = 0; n < stage.size; ++n) {
    const double noise = stage.noise_of(n);
    double size = stage.reach[n] + noise + (stage.relative_error * stage.gain[n] * largest);
    for (const StageTerm& term : stage.terms) {
      if (stage.rounding == 0) break;
      const double* source = magnitudes.data() + network.stages[term.source].offset;
      size += std::visit([&](const auto& map) { return weigh_row(map, n, source); }, term.map);
    }
    deviations[n] = noise + (stage.rounding * size);
  }
}

}  // namespace nir::verifier
