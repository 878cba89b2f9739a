// The part of Relaxation that is about stages other than bends.
#include <algorithm>
#include <cmath>
#include <optional>
#include <vector>

#include "src/verify/certify/relaxation.hpp"
#include "src/verify/network/entries.hpp"
#include "src/verify/network/rounding.hpp"

namespace nir::verifier {
namespace {

void narrow(Box& z, std::size_t place, Interval range) {
  z.lower[place] = std::max(z.lower[place], range.lower);
  z.upper[place] = std::min(z.upper[place], range.upper);
}

}  // namespace

Interval half_product_range(Interval x, Interval y) {
  const auto [lower, upper] = product_range(x, y);
  // Halving rounds only what is far below the margin of a product's range, and never changes a sign.
  return {.lower = lower / 2, .upper = upper / 2};
}

bool is_defined(const FusedNetwork& network, const Box& z) {
  for (const Stage& stage : network.stages) {
    const bool may_fail = stage.kind == StageKind::opaque || rule_of(stage.curve).is_defined != nullptr;
    for (std::size_t n = 0; may_fail && n < stage.size; ++n) {
      const Interval range = range_of(stage, n, z);
      if (!std::isfinite(range.upper - range.lower) || !stage.curve_of(n).is_defined(range)) return false;
    }
  }
  return true;
}

Interval Relaxation::values_of(std::size_t stage, std::size_t neuron) const {
  return range_of(network_->stages[stage], neuron, values_);
}

void Relaxation::copy_ranges(const Stage& stage, Box& z) const {
  if (!std::isfinite(underflow())) return;
  for (const auto& term : stage.terms) {
    for (std::size_t n = 0; n < stage.size; ++n) {
      for_each_entry(term.map, n, [&](std::size_t column, double weight) {
        if (weight != 0) narrow(z, stage.offset + n, values_of(term.source, column));
      });
    }
  }
}

// A sum of squares or exponentials has a lower end far smaller than the rounding of its centre and radius. A root, a
// logarithm or a quotient needs to know that it is not below zero.
void Relaxation::narrow_by_ends(const Stage& stage, std::span<const Neuron> neurons, Box& z) const {
  if (rule_of(stage.curve).is_defined == nullptr || !std::isfinite(underflow())) return;
  for (const Neuron n : neurons) {
    double sum = stage.bias[n];
    double size = stage.reach[n];
    bool never_negative = true;
    for (const auto& term : stage.terms) {
      for_each_entry(term.map, n, [&](std::size_t column, double weight) {
        if (weight == 0) return;
        const double least = values_of(term.source, column).lower;
        sum += weight * least;
        size += weight * std::abs(least);
        never_negative = never_negative && least >= 0;
      });
    }
    const double lower = sum - (error_rate(stage) * size) - underflow();
    narrow(z, stage.offset + n, {.lower = never_negative ? std::max(0.0, lower) : lower});
  }
}

void Relaxation::run_opaque(const Stage& stage, Box& z) const {
  if (!std::isfinite(underflow())) return;
  Box arguments;
  for (const LayerElement& place : stage.opaque.arguments) {
    const auto [lower, upper] = values_of(place.layer, place.index);
    arguments.lower.push_back(lower);
    arguments.upper.push_back(upper);
  }
  const std::optional<std::vector<double>> results = stage.opaque.run(arguments.lower, arguments.upper);
  if (!results || results->size() != stage.size) return;
  for (std::size_t n = 0; n < stage.size; ++n) {
    const double result = (*results)[n];
    if (std::isfinite(result)) narrow(z, stage.offset + n, {.lower = result, .upper = result});
  }
}

void Relaxation::store_enclosure(std::size_t stage, Neuron neuron, const Enclosure& enclosure, Interval z) {
  const Stage& at = network_->stages[stage];
  const std::size_t place = at.offset + neuron;
  const double rate = error_rate(at);
  const double through_slope = rounding_of(stage, neuron) + (rate * (magnitude_of(z) + noise_[place]));
  const auto store_line = [&](Lines& lines, Line line, double outwards) {
    const double rounding =
        (rate * std::abs(line.intercept)) + (line.slope == 0 ? 0 : std::abs(line.slope) * through_slope);
    lines.slope[place] = line.slope;
    lines.constant[place] = (line.slope * at.bias[neuron]) + line.intercept + (outwards * rounding);
  };
  store_line(below_, enclosure.below, -1);
  store_line(above_, enclosure.above, 1);

  const auto [least, most] = enclosure.values;
  values_.lower[place] = least;
  values_.upper[place] = most;
  const double size = magnitude_of(enclosure.values);
  centre_[place] = std::isfinite(size) ? (least / 2) + (most / 2) : 0;
  radius_[place] = size == 0 ? 0 : std::abs((most / 2) - (least / 2)) + underflow_error;
  if (!std::isfinite(size)) radius_[place] = infinity;
  largest_[stage] = std::max(largest_[stage], size + underflow_error);
}

void Relaxation::relax_curves(std::size_t stage, const Box& z) {
  const Stage& at = network_->stages[stage];
  for (Neuron n = 0; n < at.size; ++n) {
    const Interval range = range_of(at, n, z);
    const Enclosure enclosure =
        at.kind == StageKind::opaque
            ? Enclosure{.below = {.intercept = range.lower}, .above = {.intercept = range.upper}, .values = range}
            : at.curve_of(n).enclose(range);
    store_enclosure(stage, n, enclosure, range);
  }
}

void Relaxation::relax_products(std::size_t stage, const Box& z) {
  const Stage& at = network_->stages[stage];
  for (Neuron n = 0; n < at.size; n += 2) {
    const Interval x = range_of(at, n, z);
    const Interval y = range_of(at, n + 1, z);
    const ProductPlane below = plane_below_product(x, y);
    const ProductPlane above = plane_above_product(x, y);
    Enclosure half{.below = {.slope = below.x_slope, .intercept = below.intercept / 2},
                   .above = {.slope = above.x_slope, .intercept = above.intercept / 2},
                   .values = half_product_range(x, y)};
    store_enclosure(stage, n, half, x);
    half.below.slope = below.y_slope;
    half.above.slope = above.y_slope;
    store_enclosure(stage, n + 1, half, y);
  }
}

}  // namespace nir::verifier
