#include "src/verify/bounds/certificate.hpp"

#include <algorithm>
#include <cmath>
#include <limits>
#include <ranges>
#include <stdexcept>

#include "src/verify/network/rounding.hpp"

namespace nir::verifier {

// For any multipliers `m`, let `a` be the coefficients that they leave on each `h`. The function then equals
// `sum(m * bias) + a[0] . x + sum(a * curve(z) - m * z)`, and each term of the last sum is bounded on its own.

void Certificate::clear() {
  constraints.clear();
  objective.clear();
  multipliers.clear();
  ranges.clear();
}

CertificateChecker::CertificateChecker(const FusedNetwork& network)
    : relaxation_(network), mentioned_(network.layers.size()), mention_of_(network.neuron_count) {}

void CertificateChecker::set_ranges(const Box& inputs, const Box& z, const RoundedBall* ball) {
  relaxation_.set_ball(ball);
  z_ = z;
  hull_.forget_ranges();
  relaxation_.relax(inputs, z_);
}

CertificateChecker::Mention& CertificateChecker::mention(NeuronId id) {
  if (mention_of_.at(id) == 0) {
    const std::size_t layer = layer_at(network(), id);
    const FusedLayer& at = network().layers[layer];
    if (layer == 0 || id >= at.offset + at.size) throw std::out_of_range("a certificate mentions no neuron");
    pass_.reach(layer, mentioned_[layer].emplace_back(id - at.offset));
    Mention& fresh = mentions_.emplace_back();
    fresh.multiplier.fill(broadcast(std::numeric_limits<double>::quiet_NaN()));
    fresh.lower.fill(broadcast(z_.lower[id]));
    fresh.upper.fill(broadcast(z_.upper[id]));
    mention_of_[id] = static_cast<std::uint32_t>(mentions_.size());
    if (at.kind == LayerKind::product) mention(id ^ 1U);
  }
  return mentions_[mention_of_[id] - 1];
}

void CertificateChecker::read(const Certificate& certificate, std::size_t lane) {
  for (const auto& [constraint, weight] : certificate.constraints) {
    if (weight > 0) pass_.add_constraint(*constraint, weight, certificate.constraints.size(), lane);
  }
  for (const auto& [id, value] : certificate.objective) set_lane(mention(id).objective.data(), lane, value);
  for (const auto& [id, value] : certificate.multipliers) set_lane(mention(id).multiplier.data(), lane, value);
  for (const auto& [id, z] : certificate.ranges) {
    Mention& at = mention(id);
    set_lane(at.lower.data(), lane, std::max(lane_of(at.lower.data(), lane), z.lower));
    set_lane(at.upper.data(), lane, std::min(lane_of(at.upper.data(), lane), z.upper));
    // Any bound holds of no points.
    if (lane_of(at.lower.data(), lane) > lane_of(at.upper.data(), lane)) {
      bounds_[lane] = std::numeric_limits<double>::max();
    }
  }
}

// `a relu(z) - m z` is least at an end of the range or at zero. Each unit of `m` or of the objective is charged the
// rounding of the neuron's row and of `m z`, and each unit of `a` that of `a relu(z)`.
void CertificateChecker::substitute_relu(std::size_t layer, Neuron neuron) {
  const FusedLayer& at = network().layers[layer];
  const std::size_t id = at.offset + neuron;
  const Mention& mention = mentions_[mention_of_[id] - 1];
  const double negative_slope = at.slope_below_zero[neuron];
  const double steepest = std::max(1.0, std::abs(negative_slope));
  const double rate = 2 * sum_error(network().longest_sum);
  const double size = magnitude_of(range_of(at, neuron, z_));
  const double per_multiplier = relaxation_.rounding_of(layer, neuron) + (rate * size) + relaxation_.underflow();
  for (std::size_t v = 0; v < pass_.width(); ++v) {
    Lanes& coefficient = pass_.block(layer)[(neuron * pass_.width()) + v];
    const Lanes a = relaxation_.is_live(layer, neuron) ? coefficient : Lanes{};
    const Lanes slope = a < 0 ? broadcast(relaxation_.above().slope[id]) : broadcast(relaxation_.below().slope[id]);
    const Lanes m = magnitude(mention.multiplier[v]) < infinity ? mention.multiplier[v] : a * slope;
    const auto term = [&](Lanes z) { return ((z < 0 ? a * negative_slope : a) - m) * z; };
    const Lanes lower = mention.lower[v];
    const Lanes upper = mention.upper[v];
    const Lanes least = smaller(smaller(term(lower), term(upper)), term(smaller(larger(Lanes{}, lower), upper)));
    const Lanes rounding =
        ((magnitude(m) + magnitude(mention.objective[v])) * per_multiplier) + (magnitude(a) * (rate * size * steepest));
    // Zero, or NaN if a term has overflowed, which `smaller` could hide.
    const Lanes overflow = (magnitude(m) + (magnitude(a) * steepest)) * size * 0.0;
    coefficient = m + mention.objective[v];
    pass_.constants_[v] += (coefficient * at.bias[neuron]) + least - rounding + overflow;
  }
}

// A product's two neurons are substituted together, with the first of them.
void CertificateChecker::substitute_curve(std::size_t layer, Neuron neuron) {
  const FusedLayer& at = network().layers[layer];
  const bool is_product = at.kind == LayerKind::product;
  const std::uint32_t count = is_product ? 2 : 1;
  if (neuron % count != 0) return;
  const double rate = 2 * sum_error(network().longest_sum);
  Lanes* const coefficients = pass_.block(layer) + (neuron * pass_.width());
  for (std::size_t lane = 0; lane < pass_.width() * lane_count; ++lane) {
    const double a = relaxation_.is_live(layer, neuron) ? lane_of(coefficients, lane) : 0;
    std::array<double, 2> m{};
    std::array<Interval, 2> z{};
    double constant = 0;
    for (std::uint32_t i = 0; i < count; ++i) {
      const std::size_t id = at.offset + neuron + i;
      const Mention& mention = mentions_[mention_of_[id] - 1];
      const double objective = lane_of(mention.objective.data(), lane);
      m[i] = lane_of(mention.multiplier.data(), lane);
      if (!std::isfinite(m[i])) m[i] = a * (a < 0 ? relaxation_.above() : relaxation_.below()).slope[id];
      z[i] = {.lower = lane_of(mention.lower.data(), lane), .upper = lane_of(mention.upper.data(), lane)};
      set_lane(coefficients + (i * pass_.width()), lane, m[i] + objective);
      if (m[i] == 0 && objective == 0) continue;
      const double per_multiplier = relaxation_.rounding_of(layer, neuron + i) +
                                    (rate * magnitude_of(range_of(at, neuron + i, z_))) + relaxation_.underflow();
      constant +=
          ((m[i] + objective) * at.bias[neuron + i]) - ((std::abs(m[i]) + std::abs(objective)) * per_multiplier);
    }
    if (a != 0 || m[0] != 0 || m[1] != 0) {
      const double least =
          is_product ? product_minimum(a, m[0], m[1], z[0], z[1]) : at.curve_of(neuron).minimum(a, m[0], z[0]).bound;
      constant += least - (rate * std::abs(least));
    }
    set_lane(pass_.constants_.data(), lane, lane_of(pass_.constants_.data(), lane) + constant);
  }
}

std::span<const Neuron> CertificateChecker::substitute_layer(std::size_t layer, Substitution substitution) {
  const FusedLayer& at = network().layers[layer];
  neurons_.clear();
  for (const Neuron neuron : substitution.neurons) {
    if (mention_of_[at.offset + neuron] == 0) neurons_.push_back(neuron);
  }
  substitution.neurons = neurons_;
  neurons_.assign_range(substitute_lines(relaxation_, layer, substitution));
  for (const Neuron neuron : mentioned_[layer]) {
    if (at.kind == LayerKind::relu) {
      substitute_relu(layer, neuron);
    } else {
      substitute_curve(layer, neuron);
    }
  }
  neurons_.append_range(mentioned_[layer]);
  return neurons_;
}

void CertificateChecker::start_hull(std::span<const Certificate> certificates) {
  const FusedLayer& at = network().layers[hull_.layer()];
  hull_.start(pass_.width(), pass_.support(hull_.layer()), pass_.block(hull_.layer()));
  for (std::size_t lane = 0; lane < certificates.size(); ++lane) {
    const auto exempt = [&](NeuronId id) {
      if (id >= at.offset && id < at.offset + at.size) hull_.exempt(static_cast<Neuron>(id - at.offset), lane);
    };
    for (const Certificate::Coefficient& coefficient : certificates[lane].objective) exempt(coefficient.id);
    for (const Certificate::Range& range : certificates[lane].ranges) exempt(range.id);
  }
}

std::span<const double> CertificateChecker::prove(std::span<const Certificate> certificates, FirstLayer first_layer) {
  if (certificates.empty()) return {};
  if (certificates.size() > max_certificates) throw std::out_of_range("there are more certificates than lanes");
  for (const auto& [layer, neurons] : std::views::zip(network().layers, mentioned_)) {
    for (const Neuron neuron : neurons) mention_of_[layer.offset + neuron] = 0;
    neurons.clear();
  }
  mentions_.clear();
  bounds_.fill(-infinity);
  pass_.start(certificates.size());
  pass_.reach_all(0);
  for (std::size_t lane = 0; lane < certificates.size(); ++lane) read(certificates[lane], lane);

  bool has_hull = false;
  pass_.run_from(network().layers.size() - 1, false, [&](std::size_t layer, const Substitution& substitution) {
    if (first_layer == FirstLayer::hull && layer == hull_.layer() && relaxation_.ball() == nullptr) {
      start_hull(certificates);
      has_hull = true;
    }
    return substitute_layer(layer, substitution);
  });
  if (has_hull) hull_.raise(z_, pass_.block(hull_.layer()), pass_.block(0), pass_.constants_);

  const Block minima = pass_.minima({});
  for (std::size_t lane = 0; lane < certificates.size(); ++lane) {
    bounds_[lane] = network().finite ? std::max(bounds_[lane], lane_of(minima.data(), lane)) : -infinity;
  }
  return std::span(bounds_).first(certificates.size());
}

}  // namespace nir::verifier
