#include "src/verify/certify/certificate.hpp"

#include <algorithm>
#include <cmath>
#include <limits>

#include "src/verify/network/products.hpp"
#include "src/verify/network/rounding.hpp"

// For any multipliers `m`, let `a` be the coefficients that they leave on each `h`. The function then equals
// `sum(m * bias) + a[0] . x + sum(a * curve(z) - m * z)`, and each term of the last sum is bounded on its own.
namespace nir::verifier {

void Claim::clear() {
  constraints.clear();
  objective.clear();
  multipliers.clear();
  ranges.clear();
}

Certificate::Certificate(const FusedNetwork& network)
    : network_(&network),
      relaxation_(network),
      coefficients_(network.neuron_count * max_block_width),
      reached_(network.stages.size()),
      mention_of_(network.neuron_count) {}

void Certificate::set_ranges(const Box& inputs, const Box& neurons) {
  neurons_ = neurons;
  hull_.forget_ranges();
  relaxation_.set_inputs(inputs);
  for (std::size_t stage = 1; stage < network_->stages.size(); ++stage) relaxation_.relax(stage, neurons_);
}

void Certificate::reach(std::size_t stage) {
  if (reached_[stage]) return;
  reached_[stage] = true;
  std::fill_n(block(stage), network_->stages[stage].size * width_, Lanes{});
}

Certificate::Mention& Certificate::mention(Place place) {
  if (mention_of_[place] == 0) {
    Mention& fresh = mentions_.emplace_back();
    fresh.multiplier.fill(broadcast(std::numeric_limits<double>::quiet_NaN()));
    fresh.lower.fill(broadcast(neurons_.lower[place]));
    fresh.upper.fill(broadcast(neurons_.upper[place]));
    mentioned_.push_back(place);
    mention_of_[place] = static_cast<std::uint32_t>(mentions_.size());
    const std::size_t stage = stage_at(*network_, place);
    reach(stage);
    if (network_->stages[stage].kind == StageKind::product) mention(place ^ 1U);
  }
  return mentions_[mention_of_[place] - 1];
}

// Returns the sum of the terms' magnitudes.
double Certificate::seed(std::size_t stage, std::span<const Term> terms, double weight, std::size_t lane) {
  double size = 0;
  for (const Term& term : terms) {
    reach(stage);
    const double coefficient = weight * term.coefficient.rounded_down();
    Lanes* lanes = block(stage) + (term.index * width_);
    set_lane(lanes, lane, lane_of(lanes, lane) + coefficient);
    size += (std::abs(coefficient) + ((1 + weight) * underflow_error)) *
            (std::abs(relaxation_.centre(stage)[term.index]) + relaxation_.radius(stage)[term.index]);
  }
  return size;
}

void Certificate::read(const Claim& claim, std::size_t lane) {
  double constant = 0;
  double size = 0;
  for (const auto& [constraint, weight] : claim.constraints) {
    if (!(weight > 0)) continue;
    const double bound = weight * constraint->bound.rounded_up();
    constant -= bound;
    size += std::abs(bound) + seed(0, constraint->inputs, weight, lane) +
            seed(network_->stages.size() - 1, constraint->outputs, weight, lane);
  }
  const double rounding = 2 * sum_error(network_->longest_sum + claim.constraints.size()) * size;
  set_lane(constants_.data(), lane, constant - rounding - relaxation_.underflow());
  for (const auto& [place, value] : claim.objective) set_lane(mention(place).objective.data(), lane, value);
  for (const auto& [place, value] : claim.multipliers) set_lane(mention(place).multiplier.data(), lane, value);
  for (const Claim::Range& range : claim.ranges) {
    Mention& at = mention(range.place);
    set_lane(at.lower.data(), lane, std::max(lane_of(at.lower.data(), lane), range.lower));
    set_lane(at.upper.data(), lane, std::min(lane_of(at.upper.data(), lane), range.upper));
  }
}

void Certificate::cross_along_lines(std::size_t stage, Neuron neuron) {
  const std::size_t place = network_->stages[stage].offset + neuron;
  const Relaxation::Lines& below = relaxation_.below();
  const Relaxation::Lines& above = relaxation_.above();
  for (std::size_t v = 0; v < width_; ++v) {
    Lanes& a = coefficients_[(place * width_) + v];
    constants_[v] += a * (a < 0 ? broadcast(above.constant[place]) : broadcast(below.constant[place]));
    a *= a < 0 ? broadcast(above.slope[place]) : broadcast(below.slope[place]);
  }
}

void Certificate::cross_mentioned_bend(std::size_t stage, Neuron neuron, const Mention& mention) {
  const Stage& at = network_->stages[stage];
  const std::size_t place = at.offset + neuron;
  const double bend = at.slope_below_zero[neuron];
  const double rate = 2 * sum_error(network_->longest_sum);
  const double size = std::max(std::abs(neurons_.lower[place]), std::abs(neurons_.upper[place]));
  const double per_multiplier = relaxation_.rounding_of(stage, neuron) + (rate * size) + relaxation_.underflow();
  const double per_coefficient = rate * size * std::max(1.0, std::abs(bend));
  for (std::size_t v = 0; v < width_; ++v) {
    Lanes& coefficient = coefficients_[(place * width_) + v];
    const Lanes a = relaxation_.is_live(stage, neuron) ? coefficient : Lanes{};
    const Lanes slope =
        a < 0 ? broadcast(relaxation_.above().slope[place]) : broadcast(relaxation_.below().slope[place]);
    const Lanes m = magnitude(mention.multiplier[v]) < infinity ? mention.multiplier[v] : a * slope;
    const auto term = [&](Lanes z) { return ((z < 0 ? a * bend : a) - m) * z; };
    const Lanes lower = mention.lower[v];
    const Lanes upper = mention.upper[v];
    const Lanes least = smaller(smaller(term(lower), term(upper)), term(smaller(larger(Lanes{}, lower), upper)));
    coefficient = m + mention.objective[v];
    // Unlike `least`, this overflows or is NaN whenever one of the terms is.
    const Lanes scale = (magnitude(m) + (magnitude(a) * std::max(1.0, std::abs(bend)))) * size;
    const Lanes rounding = ((magnitude(m) + magnitude(mention.objective[v])) * per_multiplier) +
                           (magnitude(a) * per_coefficient) + (scale * 0.0);
    constants_[v] += (coefficient * at.bias[neuron]) + least - rounding;
  }
}

// A product's two neurons are crossed together, with the first of them.
void Certificate::cross_mentioned_curve(std::size_t stage, Neuron neuron) {
  const Stage& at = network_->stages[stage];
  const bool is_product = at.kind == StageKind::product;
  const Neuron count = is_product ? 2 : 1;
  if (neuron % count != 0) return;
  const double rate = 2 * sum_error(network_->longest_sum);
  for (std::size_t lane = 0; lane < width_ * lane_count; ++lane) {
    const double a = relaxation_.is_live(stage, neuron) ? lane_of(block(stage) + (neuron * width_), lane) : 0;
    std::array<double, 2> m{};
    std::array<Interval, 2> z{};
    double constant = 0;
    for (Neuron i = 0; i < count; ++i) {
      const std::size_t place = at.offset + neuron + i;
      const Mention& mention = mentions_[mention_of_[place] - 1];
      const double objective = lane_of(mention.objective.data(), lane);
      const double size = std::max(std::abs(neurons_.lower[place]), std::abs(neurons_.upper[place]));
      m[i] = lane_of(mention.multiplier.data(), lane);
      if (!std::isfinite(m[i])) m[i] = a * (a < 0 ? relaxation_.above() : relaxation_.below()).slope[place];
      z[i] = {.lower = lane_of(mention.lower.data(), lane), .upper = lane_of(mention.upper.data(), lane)};
      set_lane(&coefficients_[place * width_], lane, m[i] + objective);
      if (m[i] == 0 && objective == 0) continue;
      const double per_multiplier =
          relaxation_.rounding_of(stage, neuron + i) + (rate * size) + relaxation_.underflow();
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

void Certificate::cross_stage(std::size_t stage) {
  const Stage& at = network_->stages[stage];
  sources_.clear();
  for (Neuron neuron = 0; neuron < at.size; ++neuron) {
    if (const std::uint32_t index = mention_of_[at.offset + neuron]; index != 0) {
      if (at.kind == StageKind::bend) {
        cross_mentioned_bend(stage, neuron, mentions_[index - 1]);
      } else {
        cross_mentioned_curve(stage, neuron);
      }
    } else {
      if (!relaxation_.is_live(stage, neuron)) continue;
      Lanes total{};
      for (const Lanes lanes : std::span(block(stage) + (neuron * width_), width_)) total += magnitude(lanes);
      if (all_zero(total)) continue;
      cross_along_lines(stage, neuron);
    }
    sources_.push_back(neuron);
  }
  for (const auto& term : at.terms) {
    reach(term.source);
    multiply_adds_ += width_ * lane_count *
                      multiply_transposed(term, {.width = width_,
                                                 .from = block(stage),
                                                 .sources = sources_,
                                                 .to = block(term.source),
                                                 .targets = relaxation_.live(term.source),
                                                 .accumulate = true});
  }
}

void Certificate::start_hull(std::span<const Claim> claims) {
  const Stage& at = network_->stages[hull_.stage()];
  hull_.start(width_, block(hull_.stage()));
  for (std::size_t lane = 0; lane < claims.size(); ++lane) {
    const auto exempt = [&](Place place) {
      if (place >= at.offset && place < at.offset + at.size) hull_.exempt(static_cast<Neuron>(place - at.offset), lane);
    };
    for (const Claim::Coefficient& coefficient : claims[lane].objective) exempt(coefficient.place);
    for (const Claim::Range& range : claims[lane].ranges) exempt(range.place);
  }
}

std::span<const double> Certificate::prove(std::span<const Claim> claims, Planes planes) {
  if (claims.empty()) return {};
  width_ = vectors_for(claims.size());
  reached_.assign(reached_.size(), false);
  reach(0);
  constants_.fill(Lanes{});
  for (const Place place : mentioned_) mention_of_[place] = 0;
  mentioned_.clear();
  mentions_.clear();
  for (std::size_t lane = 0; lane < claims.size(); ++lane) read(claims[lane], lane);
  for (std::size_t stage = network_->stages.size() - 1; stage > 0; --stage) {
    if (!reached_[stage]) continue;
    if (planes == Planes::hull && stage == hull_.stage()) start_hull(claims);
    cross_stage(stage);
  }
  if (planes == Planes::hull && hull_.stage() > 0 && reached_[hull_.stage()]) {
    hull_.raise(neurons_, block(hull_.stage()), block(0), constants_);
  }

  Block minima = constants_;
  for (std::size_t i = 0; i < network_->input_size(); ++i) {
    for (std::size_t v = 0; v < width_; ++v) {
      const Lanes weight = coefficients_[(i * width_) + v];
      minima[v] += (weight * relaxation_.centre(0)[i]) - (magnitude(weight) * relaxation_.radius(0)[i]);
    }
  }
  for (std::size_t lane = 0; lane < claims.size(); ++lane) {
    const double bound = lane_of(minima.data(), lane);
    bounds_[lane] = network_->finite && std::isfinite(bound) ? bound : -infinity;
  }
  return std::span(bounds_).first(claims.size());
}

}  // namespace nir::verifier
