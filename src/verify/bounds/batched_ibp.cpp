#include "src/verify/bounds/batched_ibp.hpp"

#include <algorithm>
#include <cmath>
#include <numeric>

#include "src/vectors/vector.hpp"
#include "src/verify/bounds/relaxation.hpp"
#include "src/verify/network/rounding.hpp"
#include "src/verify/resources/tuning.hpp"

namespace nir::verifier {
namespace {

constexpr std::size_t width = max_block_width;

/// Clamps, and rounds to the nearest integer.
Lanes code_of(Lanes z, Lanes lowest, Lanes highest) {
  return (smaller(highest, larger(lowest, z)) + rounder<double>)-rounder<double>;
}

}  // namespace

BatchedIbp::BatchedIbp(const FusedNetwork& network)
    : network_(&network),
      states_(network.layers.size()),
      every_(std::ranges::max_element(network.layers, {}, &FusedLayer::size)->size),
      centres_(network.neuron_count * width),
      radii_(centres_.size()),
      scratch_(every_.size() * width),
      lower_(network.output().size),
      upper_(lower_.size()) {
  std::ranges::iota(every_, 0);
}

void BatchedIbp::sum(std::size_t layer) {
  const FusedLayer& at = network_->layers[layer];
  double source = 0;
  for (const FusedTerm& term : at.terms) source = std::max(source, states_[term.source].largest);
  const double rate = 2 * (sum_error(network_->longest_sum) + at.relative_error);
  const double overflow = at.may_overflow(source) || !network_->finite ? infinity : underflow_error;
  for (std::size_t n = 0; n < at.size; ++n) {
    const double noise = at.noise_of(n);
    const double own = (rate * ((at.row_norm[n] * source) + at.bias_magnitude[n] + noise)) + noise;
    std::fill_n(centres(at) + (n * width), width, broadcast(at.bias[n]));
    std::fill_n(radii(at) + (n * width), width,
                broadcast(own + (at.rounding * (at.bias_magnitude[n] + own)) + overflow));
  }
  for (const FusedTerm& term : at.terms) {
    multiply(term, BlockProduct{.width = width,
                                .from = centres(network_->layers[term.source]),
                                .sources = states_[term.source].nonzero,
                                .to = centres(at),
                                .targets = std::span(every_).first(at.size),
                                .accumulate = true});
  }
  add_radii(layer);
}

// What the sources' radii and the model's own rounding of the products add.
void BatchedIbp::add_radii(std::size_t layer) {
  const FusedLayer& at = network_->layers[layer];
  std::vector<FusedTerm>& magnitudes = states_[layer].magnitudes;
  for (std::size_t index = 0; index < at.terms.size(); ++index) {
    const FusedTerm& term = at.terms[index];
    const std::vector<Neuron>& sources =
        at.rounding > 0 ? states_[term.source].nonzero : states_[term.source].uncertain;
    if (sources.empty()) continue;
    while (magnitudes.size() <= index) magnitudes.emplace_back(0, absolute(at.terms[magnitudes.size()].map));
    const Lanes* centre = centres(network_->layers[term.source]);
    const Lanes* radius = radii(network_->layers[term.source]);
    for (std::size_t i = 0; i < network_->layers[term.source].size * width; ++i) {
      scratch_[i] = radius[i] + (at.rounding * (magnitude(centre[i]) + radius[i]));
    }
    multiply(magnitudes[index], BlockProduct{.width = width,
                                             .from = scratch_.data(),
                                             .sources = sources,
                                             .to = radii(at),
                                             .targets = std::span(every_).first(at.size),
                                             .accumulate = true});
  }
}

void BatchedIbp::apply_relus(const FusedLayer& layer) {
  for (std::size_t i = 0; i < layer.size * width; ++i) {
    const double slope = layer.slope_below_zero[i / width];
    const Lanes lower = centres(layer)[i] - radii(layer)[i];
    const Lanes upper = centres(layer)[i] + radii(layer)[i];
    not_finite_[i % width] += (upper - lower) * 0.0;
    if (slope == 1) continue;
    const auto value = [slope](Lanes z) { return z < 0 ? slope * z : z; };
    const Lanes least = smaller(smaller(value(lower), value(upper)), value(smaller(larger(Lanes{}, lower), upper)));
    const Lanes most = larger(value(lower), value(upper));
    centres(layer)[i] = (least + most) / 2;
    radii(layer)[i] = (most - least) / 2;
  }
}

void BatchedIbp::quantize(std::size_t layer) {
  const FusedLayer& at = network_->layers[layer];
  Lanes* centre = centres(at);
  Lanes* radius = radii(at);
  std::vector<Neuron>& near_ties = states_[layer].uncertain;
  near_ties.clear();
  for (std::size_t n = 0; n < at.size; ++n) {
    const Lanes lowest = broadcast(at.parameters[2 * n]);
    const Lanes highest = broadcast(at.parameters[(2 * n) + 1]);
    Lanes spread{};
    for (std::size_t v = 0, i = n * width; v < width; ++v, ++i) {
      not_finite_[v] += (centre[i] + radius[i]) * 0.0;
      const Lanes least = code_of(centre[i] - radius[i], lowest, highest);
      radius[i] = (code_of(centre[i] + radius[i], lowest, highest) - least) * 0.5;
      centre[i] = least + radius[i];
      spread += radius[i];
    }
    if (!all_zero(spread) && highest[0] - lowest[0] < tuning::enumeration::most_codes_to_fork) {
      near_ties.emplace_back(n);
    }
  }
  for (std::size_t lane = 0; lane < running_.size(); ++lane) {
    for (const Path::Tie& tie : std::span(running_[lane].ties).first(running_[lane].tie_count)) {
      if (tie.layer != layer) continue;
      set_lane(centre + (tie.neuron * width), lane, tie.code);
      set_lane(radius + (tie.neuron * width), lane, 0);
    }
  }
  for (const Neuron neuron : near_ties) fork(layer, neuron);
}

void BatchedIbp::fork(std::size_t layer, Neuron neuron) {
  Lanes* centre = centres(network_->layers[layer]) + (neuron * width);
  Lanes* radius = radii(network_->layers[layer]) + (neuron * width);
  for (std::size_t lane = 0; lane < running_.size(); ++lane) {
    Path& path = running_[lane];
    if (lane_of(radius, lane) != 0.5 || path.tie_count == tuning::enumeration::most_ties) continue;
    const double lower = lane_of(centre, lane) - 0.5;
    path.ties[path.tie_count++] = {.layer = layer, .neuron = neuron, .code = lower};
    waiting_.emplace_back(path).ties[path.tie_count - 1].code = lower + 1;
    set_lane(centre, lane, lower);
    set_lane(radius, lane, 0);
  }
}

void BatchedIbp::apply_curves(const FusedLayer& layer) {
  std::vector<Interval> z(layer.size);
  for (std::size_t lane = 0; lane < max_block_lanes; ++lane) {
    for (std::size_t n = 0; n < layer.size; ++n) {
      const double centre = lane_of(centres(layer) + (n * width), lane);
      const double radius = lane_of(radii(layer) + (n * width), lane);
      z[n] = std::isfinite(centre + radius) ? Interval{.lower = centre - radius, .upper = centre + radius} : Interval{};
    }
    for (std::size_t n = 0; n < layer.size; ++n) {
      Interval h;
      if (layer.kind == LayerKind::product) {
        h = half_product_range(z[n], z[n ^ 1U]);
      } else if (std::isfinite(z[n].lower) && layer.curve_of(n).is_defined(z[n])) {
        h = layer.curve_of(n).range(z[n]);
      }
      set_lane(not_finite_.data(), lane, lane_of(not_finite_.data(), lane) + ((h.upper - h.lower) * 0.0));
      set_lane(centres(layer) + (n * width), lane, std::midpoint(h.lower, h.upper));
      set_lane(radii(layer) + (n * width), lane, (h.upper - h.lower) / 2);
    }
  }
}

void BatchedIbp::list_nonzero(std::size_t layer) {
  const FusedLayer& at = network_->layers[layer];
  LayerState& state = states_[layer];
  state.nonzero.clear();
  state.uncertain.clear();
  Lanes largest{};
  for (std::size_t n = 0; n < at.size; ++n) {
    Lanes size{};
    Lanes spread{};
    for (std::size_t i = n * width; i < (n + 1) * width; ++i) {
      size = larger(size, magnitude(centres(at)[i]) + radii(at)[i]);
      spread += magnitude(radii(at)[i]);
    }
    largest = larger(largest, size);
    if (!all_zero(size)) state.nonzero.emplace_back(n);
    if (!all_zero(spread)) state.uncertain.emplace_back(n);
  }
  state.largest = largest_of(largest);
}

void BatchedIbp::report(const Visit& visit) {
  const FusedLayer& output = network_->output();
  for (std::size_t lane = 0; lane < running_.size(); ++lane) {
    const bool is_known = lane_of(not_finite_.data(), lane) == 0;
    for (std::size_t n = 0; n < output.size; ++n) {
      const double centre = lane_of(centres(output) + (n * width), lane);
      const double radius = lane_of(radii(output) + (n * width), lane);
      const double outwards = radius + (sum_error(0) * (std::abs(centre) + radius));
      lower_[n] = is_known ? centre - outwards : -infinity;
      upper_[n] = is_known ? centre + outwards : infinity;
    }
    visit(running_[lane].point, lower_, upper_);
  }
}

void BatchedIbp::run(std::size_t count, std::span<const double> points, const Visit& visit) {
  const std::size_t inputs = network_->input_size();
  waiting_.clear();
  for (std::size_t next = 0; next < count || !waiting_.empty();) {
    running_.clear();
    for (; running_.size() < max_block_lanes && !waiting_.empty(); waiting_.pop_back()) {
      running_.push_back(waiting_.back());
    }
    while (running_.size() < max_block_lanes && next < count) running_.push_back({.point = next++});
    for (std::size_t lane = 0; lane < max_block_lanes; ++lane) {
      const double* point = points.data() + (running_[std::min(lane, running_.size() - 1)].point * inputs);
      for (std::size_t i = 0; i < inputs; ++i) set_lane(&centres_[i * width], lane, point[i]);
    }
    not_finite_.fill(Lanes{});
    for (std::size_t layer = 1; layer < network_->layers.size(); ++layer) {
      const FusedLayer& at = network_->layers[layer];
      list_nonzero(layer - 1);
      sum(layer);
      if (at.kind == LayerKind::relu) {
        apply_relus(at);
      } else if (at.curve == Curve::quantize) {
        quantize(layer);
      } else {
        apply_curves(at);
      }
    }
    report(visit);
  }
}

}  // namespace nir::verifier
