#include "src/verify/bounds/relaxation.hpp"

#include <algorithm>
#include <cmath>
#include <iterator>
#include <numeric>
#include <utility>

#include "src/verify/network/ball_product.hpp"
#include "src/verify/network/entries.hpp"
#include "src/verify/network/fused/running_error.hpp"
#include "src/verify/network/rounding.hpp"
#include "src/verify/resources/tuning.hpp"

namespace nir::verifier {
namespace {

Lanes curve_values(Lanes negative_slope, Lanes z) {
  const Lanes below_zero = negative_slope == 0 ? Lanes{} : negative_slope * z;  // Zero even where `z` is infinite.
  return z < 0 ? below_zero : z;
}

struct LaneLine {
  Lanes slope;
  Lanes intercept;
};

struct LaneEnclosure {
  LaneLine below;
  LaneLine above;
};

/// CROWN's relaxation of a ReLU: the chord on one side, and on the other the piece that covers more of the range.
LaneEnclosure enclose(Lanes negative_slope, Lanes lower, Lanes upper) {
  const Lanes zero{};
  const Lanes one = broadcast(1);
  const auto unstable = (lower < 0) & (upper > 0) & (negative_slope != 1);
  const Lanes piece = upper + lower > 0 ? one : negative_slope;
  const Lanes chord = unstable ? (upper - (negative_slope * lower)) / (upper - lower) : piece;
  // Whatever the chord's slope was rounded to, the curve is farthest from it at an end of the range.
  const Lanes at_lower = unstable ? (negative_slope - chord) * lower : zero;
  const Lanes at_upper = unstable ? (1 - chord) * upper : zero;
  const auto convex = negative_slope < 1;
  return {.below = {.slope = convex ? piece : chord, .intercept = convex ? zero : smaller(at_lower, at_upper)},
          .above = {.slope = convex ? chord : piece, .intercept = convex ? larger(at_lower, at_upper) : zero}};
}

}  // namespace

Relaxation::Relaxation(const FusedNetwork& network) : network_(&network), largest_(network.layers.size()) {
  for (auto* values : {&below_.slope, &below_.constant, &above_.slope, &above_.constant, &centre_, &radius_, &noise_}) {
    values->resize(network.neuron_count);
  }
  for (const FusedLayer& layer : network.layers) {
    std::ranges::copy(layer.noise, noise_.data() + layer.offset);
    term_sizes_.push_back({.largest_norm = std::ranges::fold_left(layer.row_norm, 0.0, std::ranges::max)});
    live_.emplace_back(layer.size);
    unstable_.emplace_back(layer.size);
    every_.resize(std::max(every_.size(), layer.size));
  }
  for (std::size_t layer = term_sizes_.size() - 1; layer > 0; --layer) {
    term_sizes_[layer - 1].gain = std::max(term_sizes_[layer].gain, term_sizes_[layer].largest_norm);
  }
  if (network.rounds) magnitudes_.resize(network.neuron_count);
  if (!network.only_relus) reset(network, values_);
  std::ranges::iota(every_, 0);
  live_.front().select(network.input_size(), [](Neuron) { return true; });
}

void Relaxation::reset(const FusedNetwork& network, Box& z) {
  z.lower.assign(network.neuron_count, 0);
  z.upper.assign(network.neuron_count, 0);
  for (const FusedLayer& layer : network.layers) {
    std::ranges::fill(std::span(z.lower).subspan(layer.offset, layer.size), -infinity);
    std::ranges::fill(std::span(z.upper).subspan(layer.offset, layer.size), infinity);
  }
}

void Relaxation::set_inputs(const Box& inputs) {
  if (ball_ != nullptr) box_ = inputs;
  double largest = 0;
  for (std::size_t i = 0; i < inputs.lower.size(); ++i) {
    const double size = std::max(-inputs.lower[i], inputs.upper[i]);
    centre_[i] = (inputs.lower[i] / 2) + (inputs.upper[i] / 2);
    radius_[i] =
        (inputs.upper[i] / 2) - (inputs.lower[i] / 2) + (sum_error(network_->longest_sum) * size) + underflow_error;
    largest = std::max(largest, size);
  }
  largest_.front() = largest_so_far_ = largest + underflow_error;
  find_noise_after(0);
  if (network_->only_relus) return;
  std::ranges::copy(inputs.lower, values_.lower.begin());
  std::ranges::copy(inputs.upper, values_.upper.begin());
}

// A row's norm times the largest source costs nothing, but is far too much where huge weights meet only zeros.
void Relaxation::measure_terms(std::size_t layer) {
  const FusedLayer& at = network_->layers[layer];
  TermSizes& terms = term_sizes_[layer];
  terms.scale = largest_source(at);
  terms.sizes.clear();
  const double rounding = error_rate(at) * terms.largest_norm * terms.scale * terms.gain;
  if (!at.has_own_weights || !std::isfinite(rounding) || rounding <= tuning::crown::most_unmeasured_rounding) return;
  terms.scale = 1;
  terms.sizes.resize(at.padded_size());
  std::vector<double> magnitudes;
  for (const FusedTerm& term : at.terms) {
    magnitudes.resize(network_->layers[term.source].size);
    for (std::size_t n = 0; n < magnitudes.size(); ++n) {
      magnitudes[n] = std::abs(centre(term.source)[n]) + radius(term.source)[n];
    }
    add_magnitudes(term.map, magnitudes, std::span(terms.sizes).first(at.size));
  }
}

void Relaxation::find_noise_after(std::size_t layer) {
  if (layer + 1 == network_->layers.size()) return;
  measure_terms(layer + 1);
  if (!network_->rounds) return;
  const FusedLayer& done = network_->layers[layer];
  for (std::size_t n = done.offset; n < done.offset + done.size; ++n) {
    magnitudes_[n] = std::abs(centre_[n]) + radius_[n];
  }
  const FusedLayer& next = network_->layers[layer + 1];
  if (!next.rounds()) return;
  find_deviations(*network_, next, magnitudes_, largest_source(next), std::span(noise_).subspan(next.offset));
}

double Relaxation::largest_source(const FusedLayer& layer) const {
  double largest = 0;
  for (const auto& term : layer.terms) largest = std::max(largest, largest_[term.source]);
  return largest;
}

double Relaxation::error_rate(const FusedLayer& layer) const {
  return 2 * (sum_error(network_->longest_sum) + layer.relative_error);
}

double Relaxation::rounding_of(std::size_t layer, Neuron neuron) const {
  const FusedLayer& at = network_->layers[layer];
  double size = at.bias_magnitude[neuron];
  if (network_->only_relus || at.weights == Weights::any) {
    size += term_sizes_[layer].of(at)[neuron] * term_sizes_[layer].scale;
  } else {
    // Factors, and sums of exponentials, differ too much in scale to share one bound.
    for (const FusedTerm& term : at.terms) {
      for_each_entry(term.map, neuron, [&](std::size_t column, double weight) {
        size += weight * (std::abs(centre(term.source)[column]) + radius(term.source)[column]);
      });
    }
  }
  return (error_rate(at) * size) + noise(layer, neuron);
}

double Relaxation::underflow() const { return underflow_error * (1 + largest_so_far_); }

void Relaxation::tighten_by_ibp(std::size_t layer, std::span<const Neuron> neurons, Box& z) const {
  const FusedLayer& at = network_->layers[layer];
  if (at.kind == LayerKind::opaque) {
    run_opaque(at, z);
    return;
  }
  if (!network_->only_relus && at.weights == Weights::copying) {
    copy_ranges(at, z);
    return;
  }
  if (at.kind == LayerKind::curve && at.weights == Weights::positive) tighten_by_ends(at, neurons, z);
  // The model's rounding follows the magnitudes of all neurons, so then even the stable ones gain by tightening.
  std::vector<Neuron> not_inactive;
  if (network_->rounds) {
    const auto is_inactive = [&](Neuron n) { return z.upper[at.offset + n] <= 0 && at.slope_below_zero[n] == 0; };
    std::ranges::remove_copy_if(all(layer), std::back_inserter(not_inactive), is_inactive);
    neurons = not_inactive;
  }
  std::vector<double> sums(2 * at.size);
  double* const centres = sums.data();
  double* const radii = centres + at.size;
  for (const FusedTerm& term : at.terms) {
    add_ball_product(term.map, neurons,
                     {.from_centre = centre(term.source),
                      .from_radius = radius(term.source),
                      .to_centre = centres,
                      .to_radius = radii});
  }
  for (const Neuron neuron : neurons) {
    const double middle = centres[neuron] + at.bias[neuron];
    const double spread = radii[neuron] + rounding_of(layer, neuron) + underflow();
    if (!std::isfinite(middle) || !std::isfinite(spread)) continue;
    z.lower[at.offset + neuron] = std::max(z.lower[at.offset + neuron], middle - spread);
    z.upper[at.offset + neuron] = std::min(z.upper[at.offset + neuron], middle + spread);
  }
}

std::span<const Neuron> Relaxation::find_unstable(std::size_t layer, const Box& z) {
  const FusedLayer& at = network_->layers[layer];
  const double* lower = z.lower.data() + at.offset;
  const double* upper = z.upper.data() + at.offset;
  const double* negative_slope = at.slope_below_zero.data();
  const auto is_unstable = [&](std::size_t n) { return (lower[n] < 0) & (upper[n] > 0) & (negative_slope[n] != 1); };
  const auto varies = [&](Neuron n) {
    return !(upper[n] - lower[n] < tuning::crown::least_relative_width * std::abs(upper[n]));
  };
  if (network_->only_relus) {
    unstable_[layer].select(at.size, is_unstable);
  } else if (at.kind == LayerKind::relu) {
    unstable_[layer].select(at.size, [&](Neuron n) {
      const bool is_operand = !at.is_operand.empty() && at.is_operand[n] && (upper[n] > 0 || negative_slope[n] != 0);
      return is_unstable(n) || (is_operand && varies(n)) || !std::isfinite(upper[n] - lower[n]);
    });
  } else if (at.kind == LayerKind::curve) {
    const bool is_step = rule_of(at.curve).kind == CurveKind::step;
    unstable_[layer].select(at.size, [&](Neuron n) {
      return !is_step || at.curve_of(n).value(lower[n]) != at.curve_of(n).value(upper[n]);
    });
  }
  return unstable_[layer].view();
}

bool Relaxation::has_empty_range(std::size_t layer, const Box& z) const {
  const FusedLayer& at = network_->layers[layer];
  Lanes excess{};
  for (std::size_t id = at.offset; id < at.offset + at.padded_size(); id += lane_count) {
    excess = larger(excess, load(&z.lower[id]) - load(&z.upper[id]));
  }
  return largest_of(excess) > 0;
}

void Relaxation::relax(const Box& inputs, const Box& z) {
  set_inputs(inputs);
  for (std::size_t layer = 1; layer < network_->layers.size(); ++layer) relax(layer, z);
}

void Relaxation::relax(std::size_t layer, const Box& z) {
  const FusedLayer& at = network_->layers[layer];
  largest_[layer] = underflow_error;
  if (at.kind == LayerKind::relu) {
    relax_relus(layer, z);
  } else if (at.kind == LayerKind::product) {
    relax_products(layer, z);
  } else {
    relax_curves(layer, z);
  }
  largest_so_far_ = std::max(largest_so_far_, largest_[layer]);
  const double* radius = this->radius(layer);
  live_[layer].select(at.size, [radius](Neuron n) { return radius[n] != 0; });
  find_noise_after(layer);
}

void Relaxation::relax_relus(std::size_t layer, const Box& z) {
  const FusedLayer& at = network_->layers[layer];
  const double* term_sizes = term_sizes_[layer].of(at);
  const double scale = term_sizes_[layer].scale;
  const double rate = error_rate(at);
  Lanes largest{};
  for (std::size_t first = 0; first < at.padded_size(); first += lane_count) {
    const std::size_t id = at.offset + first;
    const Lanes lower = load(&z.lower[id]);
    const Lanes upper = load(&z.upper[id]);
    const Lanes negative_slope = load(&at.slope_below_zero[first]);
    const Lanes bias = load(&at.bias[first]);
    const Lanes steepest = larger(broadcast(1), magnitude(negative_slope));
    const Lanes size = larger(magnitude(lower), magnitude(upper));
    const Lanes noise = load(&noise_[id]);
    const Lanes rounding =
        rate * steepest * ((load(term_sizes + first) * scale) + load(&at.bias_magnitude[first]) + (2 * size) + noise);

    const auto [below, above] = enclose(negative_slope, lower, upper);
    store(&below_.slope[id], below.slope);
    store(&above_.slope[id], above.slope);
    store(&below_.constant[id], (below.slope * bias) + below.intercept - rounding - (magnitude(below.slope) * noise));
    store(&above_.constant[id], (above.slope * bias) + above.intercept + rounding + (magnitude(above.slope) * noise));

    const Lanes zero{};
    const Lanes at_lower = curve_values(negative_slope, lower);
    const Lanes at_upper = curve_values(negative_slope, upper);
    const Lanes at_zero = ((lower < 0) & (upper > 0)) ? zero : at_lower;
    const Lanes least = smaller(smaller(at_lower, at_upper), at_zero);
    const Lanes most = larger(at_lower, at_upper);
    store(&centre_[id], (least / 2) + (most / 2));
    const auto inactive = (upper <= 0) & (negative_slope == 0);
    store(&radius_[id], inactive ? zero : (most / 2) - (least / 2) + underflow_error);
    largest = larger(largest, larger(-least, most));
  }
  largest_[layer] += largest_of(largest);
  for (Neuron n = 0; n < at.size && !network_->only_relus; ++n) {
    const Interval values = range_after_curve(at, n, z);
    values_.lower[at.offset + n] = values.lower;
    values_.upper[at.offset + n] = values.upper;
  }
}

Interval range_after_curve(const FusedLayer& layer, Neuron neuron, const Box& z) {
  const Interval range = range_of(layer, neuron, z);
  if (layer.kind == LayerKind::product) return half_product_range(range, range_of(layer, neuron ^ 1U, z));
  if (layer.kind != LayerKind::relu) return layer.curve_of(neuron).range(range);
  const double negative_slope = layer.slope_below_zero[neuron];
  const auto value = [negative_slope](double at, double outwards) {
    if (at >= 0 || negative_slope == 1) return at;
    return negative_slope == 0 ? 0 : std::nextafter(negative_slope * at, outwards);
  };
  const auto [lower, upper] = range;
  const double nearest_zero = std::min(std::max(0.0, lower), upper);
  return {.lower = std::min({value(lower, -infinity), value(upper, -infinity), value(nearest_zero, -infinity)}),
          .upper = std::max(value(lower, infinity), value(upper, infinity))};
}

Box ranges_after_curve(const FusedLayer& layer, const Box& z) {
  Box box;
  for (Neuron neuron = 0; neuron < layer.size; ++neuron) {
    const Interval range = range_after_curve(layer, neuron, z);
    box.lower.push_back(range.lower);
    box.upper.push_back(range.upper);
  }
  return box;
}

}  // namespace nir::verifier
