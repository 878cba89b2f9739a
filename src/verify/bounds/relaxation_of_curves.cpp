// The part of Relaxation that is about layers other than ReLUs.
#include <algorithm>
#include <cmath>
#include <optional>
#include <vector>

#include "src/verify/bounds/relaxation.hpp"
#include "src/verify/network/entries.hpp"
#include "src/verify/network/rounding.hpp"

namespace nir::verifier {
namespace {

void tighten(Box& z, std::size_t id, Interval range) {
  z.lower[id] = std::max(z.lower[id], range.lower);
  z.upper[id] = std::min(z.upper[id], range.upper);
}

}  // namespace

Interval half_product_range(Interval x, Interval y) {
  const auto [lower, upper] = product_range(x, y);
  // Halving rounds only what is far below the margin of a product's range, and never changes a sign.
  return {.lower = lower / 2, .upper = upper / 2};
}

bool is_defined(const FusedNetwork& network, const Box& z) {
  for (const FusedLayer& layer : network.layers) {
    const bool may_fail = layer.kind == LayerKind::opaque || rule_of(layer.curve).is_defined != nullptr;
    for (std::size_t n = 0; may_fail && n < layer.size; ++n) {
      const Interval range = range_of(layer, n, z);
      if (!std::isfinite(range.upper - range.lower) || !layer.curve_of(n).is_defined(range)) return false;
    }
  }
  return true;
}

Interval Relaxation::values_of(std::size_t layer, std::size_t neuron) const {
  return range_of(network_->layers[layer], neuron, values_);
}

void Relaxation::copy_ranges(const FusedLayer& layer, Box& z) const {
  if (!std::isfinite(underflow())) return;
  for (const auto& term : layer.terms) {
    for (std::size_t n = 0; n < layer.size; ++n) {
      for_each_entry(term.map, n, [&](std::size_t column, double weight) {
        if (weight != 0) tighten(z, layer.offset + n, values_of(term.source, column));
      });
    }
  }
}

// A sum of squares or exponentials has a lower end far smaller than the rounding of its centre and radius. A root, a
// logarithm or a quotient needs to know that it is not below zero.
void Relaxation::tighten_by_ends(const FusedLayer& layer, std::span<const Neuron> neurons, Box& z) const {
  if (rule_of(layer.curve).is_defined == nullptr || !std::isfinite(underflow())) return;
  for (const Neuron n : neurons) {
    double sum = layer.bias[n];
    double size = layer.bias_magnitude[n];
    bool never_negative = true;
    for (const auto& term : layer.terms) {
      for_each_entry(term.map, n, [&](std::size_t column, double weight) {
        if (weight == 0) return;
        const double least = values_of(term.source, column).lower;
        sum += weight * least;
        size += weight * std::abs(least);
        never_negative = never_negative && least >= 0;
      });
    }
    const double lower = sum - (error_rate(layer) * size) - underflow();
    tighten(z, layer.offset + n, {.lower = never_negative ? std::max(0.0, lower) : lower});
  }
}

void Relaxation::run_opaque(const FusedLayer& layer, Box& z) const {
  if (!std::isfinite(underflow())) return;
  Box arguments;
  for (const LayerElement& id : layer.opaque.arguments) {
    const auto [lower, upper] = values_of(id.layer, id.index);
    arguments.lower.push_back(lower);
    arguments.upper.push_back(upper);
  }
  const std::optional<std::vector<double>> results = layer.opaque.run(arguments.lower, arguments.upper);
  if (!results || results->size() != layer.size) return;
  for (std::size_t n = 0; n < layer.size; ++n) {
    const double result = (*results)[n];
    if (std::isfinite(result)) tighten(z, layer.offset + n, {.lower = result, .upper = result});
  }
}

void Relaxation::store_enclosure(std::size_t layer, Neuron neuron, const Enclosure& enclosure, Interval z) {
  const FusedLayer& at = network_->layers[layer];
  const std::size_t id = at.offset + neuron;
  const double rate = error_rate(at);
  const double through_slope = rounding_of(layer, neuron) + (rate * (magnitude_of(z) + noise_[id]));
  const auto store_line = [&](Lines& lines, Line line, double outwards) {
    const double rounding =
        (rate * std::abs(line.intercept)) + (line.slope == 0 ? 0 : std::abs(line.slope) * through_slope);
    lines.slope[id] = line.slope;
    lines.constant[id] = (line.slope * at.bias[neuron]) + line.intercept + (outwards * rounding);
  };
  store_line(below_, enclosure.below, -1);
  store_line(above_, enclosure.above, 1);

  const auto [least, most] = enclosure.values;
  values_.lower[id] = least;
  values_.upper[id] = most;
  const double size = magnitude_of(enclosure.values);
  centre_[id] = std::isfinite(size) ? (least / 2) + (most / 2) : 0;
  radius_[id] = size == 0 ? 0 : std::abs((most / 2) - (least / 2)) + underflow_error;
  if (!std::isfinite(size)) radius_[id] = infinity;
  largest_[layer] = std::max(largest_[layer], size + underflow_error);
}

void Relaxation::relax_curves(std::size_t layer, const Box& z) {
  const FusedLayer& at = network_->layers[layer];
  for (Neuron n = 0; n < at.size; ++n) {
    const Interval range = range_of(at, n, z);
    const Enclosure enclosure =
        at.kind == LayerKind::opaque
            ? Enclosure{.below = {.intercept = range.lower}, .above = {.intercept = range.upper}, .values = range}
            : at.curve_of(n).enclose(range);
    store_enclosure(layer, n, enclosure, range);
  }
}

void Relaxation::relax_products(std::size_t layer, const Box& z) {
  const FusedLayer& at = network_->layers[layer];
  for (Neuron n = 0; n < at.size; n += 2) {
    const Interval x = range_of(at, n, z);
    const Interval y = range_of(at, n + 1, z);
    const ProductPlane below = plane_below_product(x, y);
    const ProductPlane above = plane_above_product(x, y);
    Enclosure half{.below = {.slope = below.x_slope, .intercept = below.intercept / 2},
                   .above = {.slope = above.x_slope, .intercept = above.intercept / 2},
                   .values = half_product_range(x, y)};
    store_enclosure(layer, n, half, x);
    half.below.slope = below.y_slope;
    half.above.slope = above.y_slope;
    store_enclosure(layer, n + 1, half, y);
  }
}

}  // namespace nir::verifier
