#include "src/verify/certify/back_substitution.hpp"

#include <algorithm>
#include <cmath>
#include <utility>
#include <variant>

#include "src/verify/certify/block_minimum.hpp"
#include "src/verify/certify/crossing.hpp"
#include "src/verify/network/products.hpp"
#include "src/verify/network/rounding.hpp"

namespace nir::verifier {

BackSubstitution::BackSubstitution(const Relaxation& relaxation)
    : relaxation_(&relaxation),
      network_(&relaxation.network()),
      coefficients_(network_->neuron_count * max_block_width),
      reach_(network_->stages.size()),
      listed_(network_->stages.size()),
      listed_in_(network_->neuron_count),
      crossed_(std::ranges::max_element(network_->stages, {}, &Stage::size)->size + 1) {
  multipliers_.resize(crossed_.size() * max_block_width);
}

void BackSubstitution::start(std::size_t lanes) {
  ++pass_number_;
  lanes_ = lanes;
  width_ = vectors_for(lanes);
  constants_.fill(broadcast(-relaxation_->underflow()));
  std::ranges::fill(reach_, Reach::none);
}

// Returns whether the neuron is new to the list.
bool BackSubstitution::list(std::size_t stage, Neuron neuron) {
  if (std::exchange(listed_in_[network_->stages[stage].offset + neuron], pass_number_) == pass_number_) return false;
  listed_[stage].push_back(neuron);
  return true;
}

void BackSubstitution::clear(std::size_t stage, Neuron neuron) {
  std::fill_n(block(stage) + (neuron * width_), width_, Lanes{});
}

void BackSubstitution::reach_all(std::size_t stage) {
  if (reach_[stage] == Reach::all) return;
  for (const Neuron neuron : relaxation_->live(stage)) {
    if (!reached(stage, neuron)) clear(stage, neuron);
  }
  reach_[stage] = Reach::all;
}

// Returns the neurons of the term's source that the rows add to. If it was reached before, new ones are cleared.
std::span<const Neuron> BackSubstitution::reach_through(const StageTerm& term, std::span<const Neuron> rows) {
  const std::size_t stage = term.source;
  const bool first = reach_[stage] == Reach::none;
  if (std::holds_alternative<DenseMap>(term.map) ||
      (std::holds_alternative<ConvolutionMap>(term.map) && rows.size() > row_count(term.map) / 4)) {
    if (!first) reach_all(stage);
    reach_[stage] = Reach::all;
    return relaxation_->live(stage);
  }
  if (first) {
    reach_[stage] = Reach::listed;
    listed_[stage].clear();
  }
  reached_columns(term, rows, columns_);
  std::size_t live = 0;
  for (const Neuron neuron : columns_) {
    columns_[live] = neuron;
    live += static_cast<std::size_t>(relaxation_->is_live(stage, neuron));
  }
  columns_.resize(live);
  if (reach_[stage] == Reach::listed) {
    for (const Neuron neuron : columns_) {
      if (list(stage, neuron) && !first) clear(stage, neuron);
    }
  }
  return columns_;
}

std::span<const Neuron> BackSubstitution::support(std::size_t stage) const {
  if (reach_[stage] == Reach::none) return {};
  return reach_[stage] == Reach::all ? relaxation_->live(stage) : listed_[stage];
}

void BackSubstitution::cross_terms(std::size_t stage, const Lanes* multipliers, std::span<const Neuron> neurons) {
  if (neurons.empty()) return;
  for (const StageTerm& term : network_->stages[stage].terms) {
    const bool accumulate = reach_[term.source] != Reach::none;
    multiply_adds_ += lanes_ * multiply_transposed(term, {.width = width_,
                                                          .from = multipliers,
                                                          .sources = neurons,
                                                          .to = block(term.source),
                                                          .targets = reach_through(term, neurons),
                                                          .accumulate = accumulate});
  }
}

// Crossing in place leaves half as much for the caches to hold.
void BackSubstitution::run_from(std::size_t last_stage, bool keep_coefficients) {
  for (std::size_t stage = last_stage; stage > 0; --stage) {
    if (reach_[stage] == Reach::none) continue;
    Lanes* multipliers = keep_coefficients ? multipliers_.data() : block(stage);
    cross_terms(stage, multipliers,
                cross_lines(*relaxation_, stage,
                            {.width = width_,
                             .neurons = support(stage),
                             .coefficients = block(stage),
                             .multipliers = multipliers,
                             .constants = constants_.data(),
                             .kept = crossed_.data()}));
  }
}

bool BackSubstitution::narrow(std::size_t stage, std::span<const Neuron> neurons, std::span<const Plane> cuts, Box& z) {
  const Stage& at = network_->stages[stage];
  start(2 * neurons.size());
  for (std::size_t i = 0; i < neurons.size(); ++i) {
    Lanes* multipliers = &multipliers_[neurons[i] * width_];
    std::fill_n(multipliers, width_, Lanes{});
    const double rounding = relaxation_->rounding_of(stage, neurons[i]) + relaxation_->underflow();
    for (const std::size_t side : {0UZ, 1UZ}) {
      const double sign = side == 0 ? 1 : -1;
      set_lane(multipliers, (2 * i) + side, sign);
      set_lane(constants_.data(), (2 * i) + side, (sign * at.bias[neurons[i]]) - rounding);
    }
  }
  cross_terms(stage, multipliers_.data(), neurons);
  run_from(stage - 1, false);
  if (!cuts.empty() || network_->input_size() <= few_inputs) reach_all(0);

  auto minima = minima_of({.width = width_, .inputs = support(0), .weights = block(0), .constants = constants_.data()},
                          *relaxation_, cuts);
  for (Lanes& found : minima) found = found < infinity ? found : broadcast(-infinity);
  for (std::size_t i = 0; i < neurons.size(); ++i) {
    double& lower = z.lower[at.offset + neurons[i]];
    double& upper = z.upper[at.offset + neurons[i]];
    lower = std::max(lower, lane_of(minima.data(), 2 * i));
    upper = std::min(upper, -lane_of(minima.data(), (2 * i) + 1));
    if (lower > upper) return false;
  }
  return true;
}

// Returns the sum of the terms' magnitudes: a coefficient that is no double is off by a rounding of its own.
double BackSubstitution::seed(std::size_t stage, std::span<const Term> terms, std::size_t lane) {
  double size = 0;
  for (const Term& term : terms) {
    const double coefficient = term.coefficient.rounded_down();
    set_lane(block(stage) + (term.index * width_), lane, coefficient);
    size += (std::abs(coefficient) + underflow_error) *
            (std::abs(relaxation_->centre(stage)[term.index]) + relaxation_->radius(stage)[term.index]);
  }
  return size;
}

void BackSubstitution::imply(std::span<const Constraint* const> constraints, std::span<Plane* const> planes) {
  const std::size_t output = network_->stages.size() - 1;
  start(constraints.size());
  reach_all(0);
  reach_all(output);
  for (std::size_t lane = 0; lane < constraints.size(); ++lane) {
    const Constraint& constraint = *constraints[lane];
    const double bound = constraint.bound.rounded_up();
    const double size = std::abs(bound) + seed(0, constraint.inputs, lane) + seed(output, constraint.outputs, lane);
    const double rounding = (2 * sum_error(network_->longest_sum) * size) + relaxation_->underflow();
    set_lane(constants_.data(), lane, -bound - rounding);
    planes[lane]->tolerance = rounding;
    for (const Term& term : constraint.outputs) {
      planes[lane]->tolerance +=
          std::abs(term.coefficient.rounded_down()) * relaxation_->rounding_of(output, term.index);
    }
  }
  run_from(output, true);
  for (std::size_t lane = 0; lane < constraints.size(); ++lane) {
    Plane& plane = *planes[lane];
    plane.offset = lane_of(constants_.data(), lane);
    for (Neuron i = 0; i < plane.weights.size(); ++i) plane.weights[i] = lane_of(coefficients(0, i), lane);
  }
}

}  // namespace nir::verifier
