#include "src/verify/bounds/certificate.hpp"

#include <algorithm>
#include <cmath>
#include <limits>

#include "src/verify/network/products.hpp"
#include "src/verify/network/rounding.hpp"

// For any multipliers `m`, let `a` be the coefficients that they leave on each `h`. The function then equals
// `sum(m * bias) + a[0] . x + sum(a * curve(z) - m * z)`, and each term of the last sum is bounded on its own.
namespace nir::verifier {

void Certificate::clear() {
  constraints.clear();
  objective.clear();
  multipliers.clear();
  ranges.clear();
}

CertificateChecker::CertificateChecker(const FusedNetwork& network)
    : network_(&network),
      relaxation_(network),
      coefficients_(network.neuron_count * max_block_width),
      reached_(network.layers.size()),
      mention_of_(network.neuron_count) {}

void CertificateChecker::set_ranges(const Box& inputs, const Box& neurons) {
  neurons_ = neurons;
  hull_.forget_ranges();
  relaxation_.set_inputs(inputs);
  for (std::size_t layer = 1; layer < network_->layers.size(); ++layer) relaxation_.relax(layer, neurons_);
}

void CertificateChecker::reach(std::size_t layer) {
  if (reached_[layer]) return;
  reached_[layer] = true;
  std::fill_n(block(layer), network_->layers[layer].size * width_, Lanes{});
}

CertificateChecker::Mention& CertificateChecker::mention(NeuronId id) {
  if (mention_of_[id] == 0) {
    Mention& fresh = mentions_.emplace_back();
    fresh.multiplier.fill(broadcast(std::numeric_limits<double>::quiet_NaN()));
    fresh.lower.fill(broadcast(neurons_.lower[id]));
    fresh.upper.fill(broadcast(neurons_.upper[id]));
    mentioned_.push_back(id);
    mention_of_[id] = static_cast<std::uint32_t>(mentions_.size());
    const std::size_t layer = layer_at(*network_, id);
    reach(layer);
    if (network_->layers[layer].kind == LayerKind::product) mention(id ^ 1U);
  }
  return mentions_[mention_of_[id] - 1];
}

// Returns the sum of the terms' magnitudes.
double CertificateChecker::seed(std::size_t layer, std::span<const Term> terms, double weight, std::size_t lane) {
  double size = 0;
  for (const Term& term : terms) {
    reach(layer);
    const double coefficient = weight * term.coefficient.rounded_down();
    Lanes* lanes = block(layer) + (term.index * width_);
    set_lane(lanes, lane, lane_of(lanes, lane) + coefficient);
    size += (std::abs(coefficient) + ((1 + weight) * underflow_error)) *
            (std::abs(relaxation_.centre(layer)[term.index]) + relaxation_.radius(layer)[term.index]);
  }
  return size;
}

void CertificateChecker::read(const Certificate& certificate, std::size_t lane) {
  double constant = 0;
  double size = 0;
  for (const auto& [constraint, weight] : certificate.constraints) {
    if (!(weight > 0)) continue;
    const double bound = weight * constraint->bound.rounded_up();
    constant -= bound;
    size += std::abs(bound) + seed(0, constraint->inputs, weight, lane) +
            seed(network_->layers.size() - 1, constraint->outputs, weight, lane);
  }
  const double rounding = 2 * sum_error(network_->longest_sum + certificate.constraints.size()) * size;
  set_lane(constants_.data(), lane, constant - rounding - relaxation_.underflow());
  for (const auto& [id, value] : certificate.objective) set_lane(mention(id).objective.data(), lane, value);
  for (const auto& [id, value] : certificate.multipliers) set_lane(mention(id).multiplier.data(), lane, value);
  for (const Certificate::Range& range : certificate.ranges) {
    Mention& at = mention(range.id);
    set_lane(at.lower.data(), lane, std::max(lane_of(at.lower.data(), lane), range.lower));
    set_lane(at.upper.data(), lane, std::min(lane_of(at.upper.data(), lane), range.upper));
  }
}

void CertificateChecker::substitute_lines(std::size_t layer, Neuron neuron) {
  const std::size_t id = network_->layers[layer].offset + neuron;
  const Relaxation::Lines& below = relaxation_.below();
  const Relaxation::Lines& above = relaxation_.above();
  for (std::size_t v = 0; v < width_; ++v) {
    Lanes& a = coefficients_[(id * width_) + v];
    constants_[v] += a * (a < 0 ? broadcast(above.constant[id]) : broadcast(below.constant[id]));
    a *= a < 0 ? broadcast(above.slope[id]) : broadcast(below.slope[id]);
  }
}

void CertificateChecker::substitute_mentioned_relu(std::size_t layer, Neuron neuron, const Mention& mention) {
  const FusedLayer& at = network_->layers[layer];
  const std::size_t id = at.offset + neuron;
  const double negative_slope = at.slope_below_zero[neuron];
  const double rate = 2 * sum_error(network_->longest_sum);
  const double size = std::max(std::abs(neurons_.lower[id]), std::abs(neurons_.upper[id]));
  const double per_multiplier = relaxation_.rounding_of(layer, neuron) + (rate * size) + relaxation_.underflow();
  const double per_coefficient = rate * size * std::max(1.0, std::abs(negative_slope));
  for (std::size_t v = 0; v < width_; ++v) {
    Lanes& coefficient = coefficients_[(id * width_) + v];
    const Lanes a = relaxation_.is_live(layer, neuron) ? coefficient : Lanes{};
    const Lanes slope = a < 0 ? broadcast(relaxation_.above().slope[id]) : broadcast(relaxation_.below().slope[id]);
    const Lanes m = magnitude(mention.multiplier[v]) < infinity ? mention.multiplier[v] : a * slope;
    const auto term = [&](Lanes z) { return ((z < 0 ? a * negative_slope : a) - m) * z; };
    const Lanes lower = mention.lower[v];
    const Lanes upper = mention.upper[v];
    const Lanes least = smaller(smaller(term(lower), term(upper)), term(smaller(larger(Lanes{}, lower), upper)));
    coefficient = m + mention.objective[v];
    // Unlike `least`, this overflows or is NaN whenever one of the terms is.
    const Lanes scale = (magnitude(m) + (magnitude(a) * std::max(1.0, std::abs(negative_slope)))) * size;
    const Lanes rounding = ((magnitude(m) + magnitude(mention.objective[v])) * per_multiplier) +
                           (magnitude(a) * per_coefficient) + (scale * 0.0);
    constants_[v] += (coefficient * at.bias[neuron]) + least - rounding;
  }
}

// A product's two neurons are crossed together, with the first of them.
void CertificateChecker::substitute_mentioned_curve(std::size_t layer, Neuron neuron) {
  const FusedLayer& at = network_->layers[layer];
  const bool is_product = at.kind == LayerKind::product;
  const Neuron count = is_product ? 2 : 1;
  if (neuron % count != 0) return;
  const double rate = 2 * sum_error(network_->longest_sum);
  for (std::size_t lane = 0; lane < width_ * lane_count; ++lane) {
    const double a = relaxation_.is_live(layer, neuron) ? lane_of(block(layer) + (neuron * width_), lane) : 0;
    std::array<double, 2> m{};
    std::array<Interval, 2> z{};
    double constant = 0;
    for (Neuron i = 0; i < count; ++i) {
      const std::size_t id = at.offset + neuron + i;
      const Mention& mention = mentions_[mention_of_[id] - 1];
      const double objective = lane_of(mention.objective.data(), lane);
      const double size = std::max(std::abs(neurons_.lower[id]), std::abs(neurons_.upper[id]));
      m[i] = lane_of(mention.multiplier.data(), lane);
      if (!std::isfinite(m[i])) m[i] = a * (a < 0 ? relaxation_.above() : relaxation_.below()).slope[id];
      z[i] = {.lower = lane_of(mention.lower.data(), lane), .upper = lane_of(mention.upper.data(), lane)};
      set_lane(&coefficients_[id * width_], lane, m[i] + objective);
      if (m[i] == 0 && objective == 0) continue;
      const double per_multiplier =
          relaxation_.rounding_of(layer, neuron + i) + (rate * size) + relaxation_.underflow();
      constant +=
          ((m[i] + objective) * at.bias[neuron + i]) - ((std::abs(m[i]) + std::abs(objective)) * per_multiplier);
    }
    if (a != 0 || m[0] != 0 || m[1] != 0) {
      const double least =
          is_product ? product_minimum(a, m[0], m[1], z[0], z[1]) : at.curve_of(neuron).minimum(a, m[0], z[0]).bound;
      constant += least - (rate * std::abs(least));
    }
    set_lane(constants_.data(), lane, lane_of(constants_.data(), lane) + constant);
  }
}

void CertificateChecker::substitute_layer(std::size_t layer) {
  const FusedLayer& at = network_->layers[layer];
  sources_.clear();
  for (Neuron neuron = 0; neuron < at.size; ++neuron) {
    if (const std::uint32_t index = mention_of_[at.offset + neuron]; index != 0) {
      if (at.kind == LayerKind::relu) {
        substitute_mentioned_relu(layer, neuron, mentions_[index - 1]);
      } else {
        substitute_mentioned_curve(layer, neuron);
      }
    } else {
      if (!relaxation_.is_live(layer, neuron)) continue;
      Lanes total{};
      for (const Lanes lanes : std::span(block(layer) + (neuron * width_), width_)) total += magnitude(lanes);
      if (all_zero(total)) continue;
      substitute_lines(layer, neuron);
    }
    sources_.push_back(neuron);
  }
  for (const auto& term : at.terms) {
    reach(term.source);
    multiply_adds_ += width_ * lane_count *
                      multiply_transposed(term, {.width = width_,
                                                 .from = block(layer),
                                                 .sources = sources_,
                                                 .to = block(term.source),
                                                 .targets = relaxation_.live(term.source),
                                                 .accumulate = true});
  }
}

void CertificateChecker::start_hull(std::span<const Certificate> certificates) {
  const FusedLayer& at = network_->layers[hull_.layer()];
  hull_.start(width_, block(hull_.layer()));
  for (std::size_t lane = 0; lane < certificates.size(); ++lane) {
    const auto exempt = [&](NeuronId id) {
      if (id >= at.offset && id < at.offset + at.size) hull_.exempt(static_cast<Neuron>(id - at.offset), lane);
    };
    for (const Certificate::Coefficient& coefficient : certificates[lane].objective) exempt(coefficient.id);
    for (const Certificate::Range& range : certificates[lane].ranges) exempt(range.id);
  }
}

std::span<const double> CertificateChecker::prove(std::span<const Certificate> certificates, FirstLayer linear_bounds) {
  if (certificates.empty()) return {};
  width_ = vectors_for(certificates.size());
  reached_.assign(reached_.size(), false);
  reach(0);
  constants_.fill(Lanes{});
  for (const NeuronId id : mentioned_) mention_of_[id] = 0;
  mentioned_.clear();
  mentions_.clear();
  for (std::size_t lane = 0; lane < certificates.size(); ++lane) read(certificates[lane], lane);
  for (std::size_t layer = network_->layers.size() - 1; layer > 0; --layer) {
    if (!reached_[layer]) continue;
    if (linear_bounds == FirstLayer::hull && layer == hull_.layer()) start_hull(certificates);
    substitute_layer(layer);
  }
  if (linear_bounds == FirstLayer::hull && hull_.layer() > 0 && reached_[hull_.layer()]) {
    hull_.raise(neurons_, block(hull_.layer()), block(0), constants_);
  }

  Block minima = constants_;
  for (std::size_t i = 0; i < network_->input_size(); ++i) {
    for (std::size_t v = 0; v < width_; ++v) {
      const Lanes weight = coefficients_[(i * width_) + v];
      minima[v] += (weight * relaxation_.centre(0)[i]) - (magnitude(weight) * relaxation_.radius(0)[i]);
    }
  }
  for (std::size_t lane = 0; lane < certificates.size(); ++lane) {
    const double bound = lane_of(minima.data(), lane);
    bounds_[lane] = network_->finite && std::isfinite(bound) ? bound : -infinity;
  }
  return std::span(bounds_).first(certificates.size());
}

}  // namespace nir::verifier
