#include "src/verify/search/split_chooser.hpp"

#include <algorithm>
#include <cmath>
#include <functional>

#include "src/verify/certify/rounding.hpp"

namespace nir::verifier {
namespace {

/// How much a plane's own slope counts. It decides alone where no neuron is unstable, or there are many inputs.
constexpr double slope_weight = 0.1;

/// What the lines around a bend can lose of a function that has `outward` as its coefficient on `max(z, 0)`.
Lanes loss(Lanes outward, double below_zero, double above_zero) {
  const double chord_gap = below_zero * above_zero / (below_zero + above_zero);
  const double piece_gap = std::min(below_zero, above_zero) / 2;
  return outward < 0 ? -outward * chord_gap : outward * piece_gap;
}

}  // namespace

SplitChooser::SplitChooser(const Certifier& certifier)
    : certifier_(&certifier),
      inputs_(certifier.relaxation().network().input_size()),
      lane_blame_(inputs_),
      scores_(inputs_) {}

void SplitChooser::begin(const Domain& domain) {
  domain_ = &domain;
  unstable_.clear();
  shares_.clear();
}

void SplitChooser::narrowed(const BackSubstitution& pass, std::size_t stage, std::span<const Neuron> neurons) {
  if (inputs_ > Certifier::few_inputs) return;
  const std::size_t offset = certifier_->relaxation().network().stages[stage].offset;
  const double* radius = certifier_->relaxation().radius(0);
  for (std::size_t i = 0; i < neurons.size(); ++i) {
    const std::size_t place = offset + neurons[i];
    if (domain_->neurons.lower[place] >= 0 || domain_->neurons.upper[place] <= 0) continue;
    unstable_.push_back({.stage = stage, .neuron = neurons[i]});
    double total = underflow_error;
    for (Neuron input = 0; input < inputs_; ++input) {
      const Lanes* weights = pass.coefficients(0, input);
      shares_.push_back((std::abs(lane_of(weights, 2 * i)) + std::abs(lane_of(weights, (2 * i) + 1))) * radius[input]);
      total += shares_.back();
    }
    for (double& share : std::span(shares_).last(inputs_)) share *= 1 / total;
  }
}

void SplitChooser::blame_lanes(const BackSubstitution& pass, std::size_t vector) {
  std::ranges::fill(lane_blame_, Lanes{});
  for (std::size_t index = 0; index < unstable_.size(); ++index) {
    const auto [stage, neuron] = unstable_[index];
    if (!pass.reached(stage, neuron)) continue;
    const Stage& at = certifier_->relaxation().network().stages[stage];
    const Lanes lost = loss(pass.coefficients(stage, neuron)[vector] * (1 - at.slope_below_zero[neuron]),
                            -domain_->neurons.lower[at.offset + neuron], domain_->neurons.upper[at.offset + neuron]);
    for (std::size_t i = 0; i < inputs_; ++i) lane_blame_[i] += lost * shares_[(index * inputs_) + i];
  }
}

void SplitChooser::implied(const BackSubstitution& pass, std::span<const std::size_t> planes) {
  blame_.resize(certifier_->planes().size() * inputs_);
  for (std::size_t lane = 0; lane < planes.size(); ++lane) {
    if (lane % lane_count == 0) blame_lanes(pass, lane / lane_count);
    for (std::size_t i = 0; i < inputs_; ++i) blame_[(planes[lane] * inputs_) + i] = lane_blame_[i][lane % lane_count];
  }
}

// Refuting any one constraint closes a case, so those that fall short by least count most.
void SplitChooser::score(const Certifier::OpenCase& open) {
  const Box& box = domain_->inputs;
  const double* radius_before_clipping = certifier_->relaxation().radius(0);
  const auto planes = certifier_->planes(open).first(open.constraint_count);
  const auto shortfall = [&](const Plane& plane) { return plane.tolerance - plane.minimum(box); };
  double least = infinity;
  for (const Plane& plane : planes) least = std::min(least, shortfall(plane));
  for (std::size_t row = 0; row < planes.size(); ++row) {
    const double nearness = least / shortfall(planes[row]);
    if (!(nearness > 0)) continue;
    const double* blame = blame_.data() + ((open.first_plane + row) * inputs_);
    for (std::size_t i = 0; i < inputs_; ++i) {
      const double rate = (blame[i] / radius_before_clipping[i]) + (slope_weight * std::abs(planes[row].weights[i]));
      scores_[i] += nearness * nearness * rate * (box.upper[i] - box.lower[i]);
    }
  }
}

std::size_t SplitChooser::choose() {
  std::ranges::fill(scores_, 0);
  for (const Certifier::OpenCase& open : certifier_->open_cases()) score(open);
  if (std::ranges::none_of(scores_, [](double score) { return score > 0; })) {
    std::ranges::transform(domain_->inputs.upper, domain_->inputs.lower, scores_.begin(), std::minus{});
  }
  return static_cast<std::size_t>(std::ranges::max_element(scores_) - scores_.begin());
}

}  // namespace nir::verifier
