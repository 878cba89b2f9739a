#include "src/verify/search/split_chooser.hpp"

#include <algorithm>
#include <cmath>
#include <numeric>

#include "src/verify/network/entries.hpp"
#include "src/verify/network/rounding.hpp"

namespace nir::verifier {
namespace {

/// How much a plane's own slope counts. It decides alone where no neuron is unstable, or there are many inputs.
constexpr double slope_weight = 0.1;

constexpr std::size_t no_shares = SIZE_MAX;

}  // namespace

SplitChooser::SplitChooser(const Certifier& certifier)
    : certifier_(&certifier), first_share_(network().only_bends ? 0 : network().neuron_count) {}

void SplitChooser::begin(const Domain& domain) {
  domain_ = &domain;
  free_.clear();
  for (Neuron input = 0; input < network().input_size(); ++input) {
    if (domain.inputs.lower[input] < domain.inputs.upper[input]) free_.push_back(input);
  }
  lossy_.clear();
  shares_.clear();
  all_noted_ = false;
  std::ranges::fill(first_share_, no_shares);
}

/// Shares out a neuron's range among the inputs, by the magnitudes of their weights in it.
void SplitChooser::note(std::size_t stage, Neuron neuron, auto&& weight_of) {
  const Stage& at = network().stages[stage];
  const Interval z = range_of(at, neuron, domain_->neurons);
  const bool linear = at.kind == StageKind::bend && (z.lower >= 0 || z.upper <= 0 || at.slope_below_zero[neuron] == 1);
  if (linear && network().only_bends) return;
  if (!linear && stage > 0) lossy_.push_back({.stage = stage, .neuron = neuron, .first_share = shares_.size()});
  if (!network().only_bends) first_share_[at.offset + neuron] = shares_.size();
  const double* radius = certifier_->relaxation().radius(0);
  double total = underflow_error;
  for (const Neuron input : free_) total += shares_.emplace_back(weight_of(input) * radius[input]);
  for (double& share : std::span(shares_).last(free_.size())) share = std::isfinite(total) ? share * (1 / total) : 0;
}

void SplitChooser::narrowed(const BackSubstitution& pass, std::size_t stage, std::span<const Neuron> neurons) {
  if (!blames()) return;
  const bool all_reached = network().input_size() <= BackSubstitution::few_inputs;
  for (std::size_t i = 0; i < neurons.size(); ++i) {
    note(stage, neurons[i], [&](Neuron input) {
      if (!all_reached && !pass.reached(0, input)) return 0.0;
      const Lanes* weights = pass.coefficients(0, input);
      return std::abs(lane_of(weights, 2 * i)) + std::abs(lane_of(weights, (2 * i) + 1));
    });
  }
}

// Behind many inputs it is bounded without a pass.
void SplitChooser::note_first_stage() {
  const Stage& stage = network().stages[1];
  if (network().input_size() <= Certifier::few_inputs || stage.kind == StageKind::product) return;
  std::vector<double> weights(network().input_size());
  for (const Neuron neuron : certifier_->relaxation().live(1)) {
    if (network().only_bends && domain_->neurons.lower[stage.offset + neuron] >= 0) continue;
    for (const Neuron input : free_) weights[input] = 0;
    for (const StageTerm& term : stage.terms) {
      for_each_entry(term.map, neuron, [&](std::size_t column, double weight) { weights[column] += weight; });
    }
    note(1, neuron, [&](Neuron input) { return std::abs(weights[input]); });
  }
}

// A factor has the shares of the neuron that it is a copy of.
void SplitChooser::note_factor(std::size_t stage, Neuron neuron, std::size_t source, Neuron original) {
  const std::size_t& first = first_share_[network().stages[source].offset + original];
  if (source == 0 && first == no_shares) note(0, original, [&](Neuron input) { return input == original ? 1.0 : 0.0; });
  if (first != no_shares) lossy_.push_back({.stage = stage, .neuron = neuron, .first_share = first});
}

void SplitChooser::note_products() {
  for (std::size_t stage = 1; stage < network().stages.size(); ++stage) {
    if (network().stages[stage].kind != StageKind::product) continue;
    for (const StageTerm& term : network().stages[stage].terms) {
      for (Neuron neuron = 0; neuron < network().stages[stage].size; ++neuron) {
        for_each_entry(term.map, neuron, [&](std::size_t column, double) {
          note_factor(stage, neuron, term.source, static_cast<Neuron>(column));
        });
      }
    }
  }
}

/// What the lines around a neuron can lose of a function that has this coefficient on it.
Lanes SplitChooser::loss(const Lossy& lossy, Lanes coefficient) const {
  const Stage& at = network().stages[lossy.stage];
  const Interval z = range_of(at, lossy.neuron, domain_->neurons);
  if (at.kind == StageKind::bend) {
    const Lanes outward = coefficient * (1 - at.slope_below_zero[lossy.neuron]);
    const double chord_gap = z.lower * z.upper / (z.lower - z.upper);
    const double piece_gap = std::min(-z.lower, z.upper) / 2;
    return outward < 0 ? -outward * chord_gap : outward * piece_gap;
  }
  const std::size_t place = at.offset + lossy.neuron;
  const auto height = [&](const Relaxation::Lines& lines) {
    return (lines.slope[place] * (std::midpoint(z.lower, z.upper) - at.bias[lossy.neuron])) + lines.constant[place];
  };
  double gap = height(certifier_->relaxation().above()) - height(certifier_->relaxation().below());
  if (at.kind == StageKind::product) {
    const Interval other = range_of(at, lossy.neuron ^ 1U, domain_->neurons);
    gap = (z.upper - z.lower) * (other.upper - other.lower) / 4;
  }
  return std::isfinite(gap) ? magnitude(coefficient) * (gap / 2) : Lanes{};
}

void SplitChooser::blame_lanes(const BackSubstitution& pass, std::size_t vector) {
  lane_blame_.assign(free_.size(), Lanes{});
  for (const Lossy& lossy : lossy_) {
    if (!pass.reached(lossy.stage, lossy.neuron) || !certifier_->relaxation().is_live(lossy.stage, lossy.neuron)) {
      continue;
    }
    const Lanes lost = loss(lossy, pass.coefficients(lossy.stage, lossy.neuron)[vector]);
    for (std::size_t i = 0; i < free_.size(); ++i) lane_blame_[i] += lost * shares_[lossy.first_share + i];
  }
}

void SplitChooser::implied(const BackSubstitution& pass, std::span<const std::size_t> planes) {
  if (!blames()) return;
  if (!std::exchange(all_noted_, true)) {
    note_first_stage();
    note_products();
  }
  const std::size_t inputs = free_.size();
  blame_.resize(certifier_->planes().size() * inputs);
  for (std::size_t lane = 0; lane < planes.size(); ++lane) {
    if (lane % lane_count == 0) blame_lanes(pass, lane / lane_count);
    for (std::size_t i = 0; i < inputs; ++i) blame_[(planes[lane] * inputs) + i] = lane_blame_[i][lane % lane_count];
  }
}

// Refuting any one constraint closes a case, so those that fall short by least count most. One on the inputs alone is
// exact already: following it would only trace its boundary.
void SplitChooser::score(const Query& query, const Certifier::OpenCase& open) {
  const Box& box = domain_->inputs;
  const double* radius_before_clipping = certifier_->relaxation().radius(0);
  const Case& conjunction = query.regions[domain_->region].cases[open.index];
  const auto planes = certifier_->planes(open).first(open.constraint_count);
  const auto shortfall = [&](std::size_t row) {
    if (query.constraints[conjunction[row]].outputs.empty()) return infinity;
    return planes[row].tolerance - planes[row].minimum(box);
  };
  double least = infinity;
  for (std::size_t row = 0; row < planes.size(); ++row) least = std::min(least, shortfall(row));
  for (std::size_t row = 0; row < planes.size(); ++row) {
    const double nearness = least / shortfall(row);
    if (!(nearness > 0)) continue;
    for (std::size_t i = 0; i < free_.size(); ++i) {
      const Neuron input = free_[i];
      const double blame = blames() ? blame_[((open.first_plane + row) * free_.size()) + i] : 0;
      const double rate =
          (blame / radius_before_clipping[input]) + (slope_weight * std::abs(planes[row].weights[input]));
      scores_[i] += nearness * nearness * rate * (box.upper[input] - box.lower[input]);
    }
  }
}

std::size_t SplitChooser::choose(const Query& query) {
  if (free_.empty()) return 0;
  scores_.assign(free_.size(), 0);
  for (const Certifier::OpenCase& open : certifier_->open_cases()) score(query, open);
  if (std::ranges::none_of(scores_, [](double score) { return score > 0; })) {
    const Box& box = domain_->inputs;
    std::ranges::transform(free_, scores_.begin(), [&](Neuron input) { return box.upper[input] - box.lower[input]; });
  }
  return free_[static_cast<std::size_t>(std::ranges::max_element(scores_) - scores_.begin())];
}

}  // namespace nir::verifier
