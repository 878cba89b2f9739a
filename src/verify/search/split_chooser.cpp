#include "src/verify/search/split_chooser.hpp"

#include <algorithm>
#include <cmath>
#include <numeric>

#include "src/verify/network/entries.hpp"
#include "src/verify/network/rounding.hpp"
#include "src/verify/resources/tuning.hpp"

namespace nir::verifier {
namespace {

constexpr std::size_t no_shares = SIZE_MAX;

}  // namespace

SplitChooser::SplitChooser(const Propagator& propagator)
    : propagator_(&propagator), first_share_(network().only_relus ? 0 : network().neuron_count) {}

void SplitChooser::begin(const Domain& domain) {
  domain_ = &domain;
  free_.clear();
  for (Neuron input = 0; input < network().input_size(); ++input) {
    if (domain.inputs.lower[input] < domain.inputs.upper[input]) free_.push_back(input);
  }
  relaxed_.clear();
  shares_.clear();
  all_noted_ = false;
  std::ranges::fill(first_share_, no_shares);
}

/// Notes each input's share of a neuron's range: `|weight| * radius`, normalised to sum to one.
void SplitChooser::note(std::size_t layer, Neuron neuron, auto&& weight_of) {
  const FusedLayer& at = network().layers[layer];
  const Interval z = range_of(at, neuron, domain_->pre_activations);
  const bool linear = at.kind == LayerKind::relu && (z.lower >= 0 || z.upper <= 0 || at.slope_below_zero[neuron] == 1);
  if (linear && network().only_relus) return;
  if (!linear && layer > 0) relaxed_.push_back({.layer = layer, .neuron = neuron, .first_share = shares_.size()});
  if (!network().only_relus) first_share_[at.offset + neuron] = shares_.size();
  const double* radius = propagator_->relaxation().radius(0);
  double total = underflow_error;
  for (const Neuron input : free_) total += shares_.emplace_back(weight_of(input) * radius[input]);
  for (double& share : std::span(shares_).last(free_.size())) share = std::isfinite(total) ? share * (1 / total) : 0;
}

void SplitChooser::tightened(const Crown& pass, std::size_t layer, std::span<const Neuron> neurons) {
  if (!scores_neurons()) return;
  const bool all_reached = network().input_size() <= tuning::crown::most_inputs_for_dense_pass;
  for (std::size_t i = 0; i < neurons.size(); ++i) {
    note(layer, neurons[i], [&](Neuron input) {
      if (!all_reached && !pass.reached(0, input)) return 0.0;
      const Lanes* weights = pass.coefficients(0, input);
      return std::abs(lane_of(weights, 2 * i)) + std::abs(lane_of(weights, (2 * i) + 1));
    });
  }
}

// With many inputs the first layer gets no CROWN pass, so its weights are read from the network.
void SplitChooser::note_first_layer() {
  const FusedLayer& layer = network().layers[1];
  if (network().input_size() <= tuning::crown::most_inputs_for_first_layer_pass || layer.kind == LayerKind::product) {
    return;
  }
  std::vector<double> weights(network().input_size());
  for (const Neuron neuron : propagator_->relaxation().live(1)) {
    if (network().only_relus && domain_->pre_activations.lower[layer.offset + neuron] >= 0) continue;
    for (const Neuron input : free_) weights[input] = 0;
    for (const FusedTerm& term : layer.terms) {
      for_each_entry(term.map, neuron, [&](std::size_t column, double weight) { weights[column] += weight; });
    }
    note(1, neuron, [&](Neuron input) { return std::abs(weights[input]); });
  }
}

// A factor has the shares of the neuron that it is a copy of.
void SplitChooser::note_factor(std::size_t layer, Neuron neuron, std::size_t source, Neuron original) {
  const std::size_t& first = first_share_[network().layers[source].offset + original];
  if (source == 0 && first == no_shares) note(0, original, [&](Neuron input) { return input == original ? 1.0 : 0.0; });
  if (first != no_shares) relaxed_.push_back({.layer = layer, .neuron = neuron, .first_share = first});
}

void SplitChooser::note_products() {
  for (std::size_t layer = 1; layer < network().layers.size(); ++layer) {
    if (network().layers[layer].kind != LayerKind::product) continue;
    for (const FusedTerm& term : network().layers[layer].terms) {
      for (Neuron neuron = 0; neuron < network().layers[layer].size; ++neuron) {
        for_each_entry(term.map, neuron, [&](std::size_t column, double) {
          note_factor(layer, neuron, term.source, static_cast<Neuron>(column));
        });
      }
    }
  }
}

/// How far a neuron's relaxation can lower a bound that has this coefficient on it: about `|coefficient| * gap`.
Lanes SplitChooser::loss(const RelaxedNeuron& relaxed, Lanes coefficient) const {
  const FusedLayer& at = network().layers[relaxed.layer];
  const Interval z = range_of(at, relaxed.neuron, domain_->pre_activations);
  if (at.kind == LayerKind::relu) {
    const Lanes outward = coefficient * (1 - at.slope_below_zero[relaxed.neuron]);
    const double chord_gap = z.lower * z.upper / (z.lower - z.upper);
    const double piece_gap = std::min(-z.lower, z.upper) / 2;
    return outward < 0 ? -outward * chord_gap : outward * piece_gap;
  }
  const std::size_t id = at.offset + relaxed.neuron;
  const auto height = [&](const Relaxation::Lines& lines) {
    return (lines.slope[id] * (std::midpoint(z.lower, z.upper) - at.bias[relaxed.neuron])) + lines.constant[id];
  };
  double gap = height(propagator_->relaxation().above()) - height(propagator_->relaxation().below());
  if (at.kind == LayerKind::product) {
    const Interval other = range_of(at, relaxed.neuron ^ 1U, domain_->pre_activations);
    gap = (z.upper - z.lower) * (other.upper - other.lower) / 4;
  }
  return std::isfinite(gap) ? magnitude(coefficient) * (gap / 2) : Lanes{};
}

void SplitChooser::score_lanes(const Crown& pass, std::size_t vector) {
  lane_scores_.assign(free_.size(), Lanes{});
  for (const RelaxedNeuron& relaxed : relaxed_) {
    if (!pass.reached(relaxed.layer, relaxed.neuron) ||
        !propagator_->relaxation().is_live(relaxed.layer, relaxed.neuron)) {
      continue;
    }
    const Lanes lost = loss(relaxed, pass.coefficients(relaxed.layer, relaxed.neuron)[vector]);
    for (std::size_t i = 0; i < free_.size(); ++i) lane_scores_[i] += lost * shares_[relaxed.first_share + i];
  }
}

void SplitChooser::implied(const Crown& pass, std::span<const std::size_t> linear_bounds) {
  if (!scores_neurons()) return;
  if (!std::exchange(all_noted_, true)) {
    note_first_layer();
    note_products();
  }
  const std::size_t inputs = free_.size();
  branching_scores_.resize(propagator_->linear_bounds().size() * inputs);
  for (std::size_t lane = 0; lane < linear_bounds.size(); ++lane) {
    if (lane % lane_count == 0) score_lanes(pass, lane / lane_count);
    for (std::size_t i = 0; i < inputs; ++i) {
      branching_scores_[(linear_bounds[lane] * inputs) + i] = lane_scores_[i][lane % lane_count];
    }
  }
}

// Refuting any one constraint closes a case, so those that fall short by least count most. One on the inputs alone is
// exact already: following it would only trace its boundary.
void SplitChooser::score(const Query& query, const Propagator::OpenCase& open) {
  const Box& box = domain_->inputs;
  const double* radius_before_clipping = propagator_->relaxation().radius(0);
  const Case& conjunction = query.regions[domain_->region].cases[open.index];
  const auto linear_bounds = propagator_->linear_bounds(open).first(open.constraint_count);
  const auto shortfall = [&](std::size_t row) {
    if (query.constraints[conjunction[row]].outputs.empty()) return infinity;
    return linear_bounds[row].tolerance - linear_bounds[row].minimum(box);
  };
  double least = infinity;
  for (std::size_t row = 0; row < linear_bounds.size(); ++row) least = std::min(least, shortfall(row));
  for (std::size_t row = 0; row < linear_bounds.size(); ++row) {
    const double nearness = least / shortfall(row);
    if (!(nearness > 0)) continue;
    for (std::size_t i = 0; i < free_.size(); ++i) {
      const Neuron input = free_[i];
      const double scores = scores_neurons() ? branching_scores_[((open.first_bound + row) * free_.size()) + i] : 0;
      const double rate = (scores / radius_before_clipping[input]) +
                          (tuning::input_splitting::slope_weight * std::abs(linear_bounds[row].weights[input]));
      scores_[i] += nearness * nearness * rate * (box.upper[input] - box.lower[input]);
    }
  }
}

std::size_t SplitChooser::choose(const Query& query) {
  if (free_.empty()) return 0;
  scores_.assign(free_.size(), 0);
  for (const Propagator::OpenCase& open : propagator_->open_cases()) score(query, open);
  if (std::ranges::none_of(scores_, [](double score) { return score > 0; })) {
    const Box& box = domain_->inputs;
    std::ranges::transform(free_, scores_.begin(), [&](Neuron input) { return box.upper[input] - box.lower[input]; });
  }
  return free_[static_cast<std::size_t>(std::ranges::max_element(scores_) - scores_.begin())];
}

}  // namespace nir::verifier
