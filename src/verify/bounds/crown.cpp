#include "src/verify/bounds/crown.hpp"

#include <algorithm>
#include <cmath>
#include <ranges>
#include <stdexcept>
#include <utility>
#include <variant>

#include "src/verify/bounds/concretize.hpp"
#include "src/verify/bounds/substitution.hpp"
#include "src/verify/network/products.hpp"
#include "src/verify/network/rounding.hpp"
#include "src/verify/resources/tuning.hpp"

namespace nir::verifier {

Crown::Crown(const Relaxation& relaxation)
    : relaxation_(&relaxation),
      network_(&relaxation.network()),
      coefficients_(network_->neuron_count * max_block_width),
      reach_(network_->layers.size()),
      listed_(network_->layers.size()),
      listed_in_(network_->neuron_count),
      nonzero_(std::ranges::max_element(network_->layers, {}, &FusedLayer::size)->size + 1) {
  multipliers_.resize(nonzero_.size() * max_block_width);
}

void Crown::start(std::size_t lanes) {
  ++pass_number_;
  lanes_ = lanes;
  width_ = vectors_for(lanes);
  constants_.fill(broadcast(-relaxation_->underflow()));
  std::ranges::fill(reach_, Reach::none);
}

// Returns whether the neuron is new to the list.
bool Crown::list(std::size_t layer, Neuron neuron) {
  if (std::exchange(listed_in_[network_->layers[layer].offset + neuron], pass_number_) == pass_number_) return false;
  listed_[layer].push_back(neuron);
  return true;
}

void Crown::clear(std::size_t layer, Neuron neuron) { std::fill_n(block(layer) + (neuron * width_), width_, Lanes{}); }

void Crown::reach(std::size_t layer, Neuron neuron) {
  if (reach_[layer] == Reach::all) return;
  if (std::exchange(reach_[layer], Reach::listed) == Reach::none) listed_[layer].clear();
  if (list(layer, neuron)) clear(layer, neuron);
}

void Crown::reach_all(std::size_t layer) {
  if (reach_[layer] == Reach::all) return;
  for (const Neuron neuron : relaxation_->live(layer)) {
    if (!reached(layer, neuron)) clear(layer, neuron);
  }
  reach_[layer] = Reach::all;
}

// Returns the neurons of the term's source that the rows add to. If it was reached before, new ones are cleared.
std::span<const Neuron> Crown::reach_through(const FusedTerm& term, std::span<const Neuron> rows) {
  const std::size_t layer = term.source;
  const bool first = reach_[layer] == Reach::none;
  if (std::holds_alternative<DenseMap>(term.map) ||
      (std::holds_alternative<ConvolutionMap>(term.map) &&
       rows.size() > row_count(term.map) / tuning::crown::dense_rows_divisor)) {
    if (!first) reach_all(layer);
    reach_[layer] = Reach::all;
    return relaxation_->live(layer);
  }
  if (first) {
    reach_[layer] = Reach::listed;
    listed_[layer].clear();
  }
  reached_columns(term, rows, columns_);
  std::size_t live = 0;
  for (const Neuron neuron : columns_) {
    columns_[live] = neuron;
    live += static_cast<std::size_t>(relaxation_->is_live(layer, neuron));
  }
  columns_.resize(live);
  if (reach_[layer] == Reach::listed) {
    for (const Neuron neuron : columns_) {
      if (list(layer, neuron) && !first) clear(layer, neuron);
    }
  }
  return columns_;
}

std::span<const Neuron> Crown::support(std::size_t layer) const {
  if (reach_[layer] == Reach::none) return {};
  return reach_[layer] == Reach::all ? relaxation_->live(layer) : listed_[layer];
}

void Crown::substitute_terms(std::size_t layer, const Lanes* multipliers, std::span<const Neuron> neurons) {
  if (neurons.empty()) return;
  for (const FusedTerm& term : network_->layers[layer].terms) {
    const bool accumulate = reach_[term.source] != Reach::none;
    multiply_adds_ += lanes_ * multiply_transposed(term, {.width = width_,
                                                          .from = multipliers,
                                                          .sources = neurons,
                                                          .to = block(term.source),
                                                          .targets = reach_through(term, neurons),
                                                          .accumulate = accumulate});
  }
}

// Substituting in place leaves half as much for the caches to hold.
void Crown::run_from(std::size_t last_layer, bool keep_coefficients, const LayerRule& rule) {
  for (std::size_t layer = last_layer; layer > 0; --layer) {
    if (reach_[layer] == Reach::none) continue;
    const Substitution substitution{.width = width_,
                                    .neurons = support(layer),
                                    .coefficients = block(layer),
                                    .multipliers = keep_coefficients ? multipliers_.data() : block(layer),
                                    .constants = constants_.data(),
                                    .kept = nonzero_.data()};
    substitute_terms(layer, substitution.multipliers,
                     rule ? rule(layer, substitution) : substitute_lines(*relaxation_, layer, substitution));
  }
}

// Concretizes the linear bounds that a pass has left. After an overflow a minimum is minus infinity.
std::array<Lanes, max_block_width> Crown::minima(std::span<const LinearBound> cuts) {
  if (!cuts.empty() || network_->input_size() <= tuning::crown::most_inputs_for_dense_pass) reach_all(0);
  auto found = concretize({.width = width_, .inputs = support(0), .weights = block(0), .constants = constants_.data()},
                          *relaxation_, cuts);
  for (Lanes& lanes : found) lanes = lanes < infinity ? lanes : broadcast(-infinity);
  if (relaxation_->ball() != nullptr) raise_in_ball(found);
  return found;
}

void Crown::raise_in_ball(std::span<Lanes> minima) {
  const std::span<const Neuron> inputs = support(0);
  in_ball_.set(*relaxation_->ball(), relaxation_->box(), inputs);
  std::vector<double> weights(inputs.size());
  for (std::size_t lane = 0; lane < lanes_; ++lane) {
    for (auto [weight, input] : std::views::zip(weights, inputs)) weight = lane_of(coefficients(0, input), lane);
    const double in_box = lane_of(minima.data(), lane);
    if (in_box > -infinity) {
      set_lane(minima.data(), lane, std::max(in_box, in_ball_.minimum(weights, lane_of(constants_.data(), lane))));
    }
  }
}

bool Crown::tighten(std::size_t layer, std::span<const Neuron> neurons, std::span<const LinearBound> cuts, Box& z) {
  const FusedLayer& at = network_->layers[layer];
  start(2 * neurons.size());
  for (std::size_t i = 0; i < neurons.size(); ++i) {
    if (neurons[i] >= at.size || std::exchange(listed_in_[at.offset + neurons[i]], pass_number_) == pass_number_) {
      throw std::logic_error("a pass is given a neuron twice, or one that its layer lacks");
    }
    Lanes* multipliers = &multipliers_[neurons[i] * width_];
    std::fill_n(multipliers, width_, Lanes{});
    const double rounding = relaxation_->rounding_of(layer, neurons[i]) + relaxation_->underflow();
    for (const std::size_t side : {0UZ, 1UZ}) {
      const double sign = side == 0 ? 1 : -1;
      set_lane(multipliers, (2 * i) + side, sign);
      set_lane(constants_.data(), (2 * i) + side, (sign * at.bias[neurons[i]]) - rounding);
    }
  }
  substitute_terms(layer, multipliers_.data(), neurons);
  run_from(layer - 1, false);
  const auto least = minima(cuts);
  for (std::size_t i = 0; i < neurons.size(); ++i) {
    double& lower = z.lower[at.offset + neurons[i]];
    double& upper = z.upper[at.offset + neurons[i]];
    lower = std::max(lower, lane_of(least.data(), 2 * i));
    upper = std::min(upper, -lane_of(least.data(), (2 * i) + 1));
    if (lower > upper) return false;
  }
  return true;
}

// Adds `weight * (terms - bound)` to a lane that gets so many such summands. Returns what it charges for rounding,
// which also covers coefficients that are no doubles.
double Crown::add_constraint(const Constraint& constraint, double weight, std::size_t summands, std::size_t lane) {
  const double bound = weight * constraint.bound.rounded_up();
  double size = std::abs(bound);
  const auto add = [&](std::size_t layer, std::span<const Term> terms) {
    reach_all(layer);
    for (const Term& term : terms) {
      const Number& exact = term.coefficient;
      const double coefficient = weight * (exact.rounded_up() < infinity ? exact.rounded_down() : infinity);
      Lanes* lanes = block(layer) + (term.index * width_);
      set_lane(lanes, lane, lane_of(lanes, lane) + coefficient);
      size += (std::abs(coefficient) + ((1 + weight) * underflow_error)) *
              (std::abs(relaxation_->centre(layer)[term.index]) + relaxation_->radius(layer)[term.index]);
    }
  };
  add(0, constraint.inputs);
  add(network_->layers.size() - 1, constraint.outputs);
  const double rounding = (2 * sum_error(network_->longest_sum + summands) * size) + relaxation_->underflow();
  set_lane(constants_.data(), lane, lane_of(constants_.data(), lane) - bound - rounding);
  return rounding;
}

void Crown::imply(std::span<const Constraint* const> constraints, std::span<LinearBound* const> linear_bounds) {
  const std::size_t output = network_->layers.size() - 1;
  start(constraints.size());
  for (std::size_t lane = 0; lane < constraints.size(); ++lane) {
    const Constraint& constraint = *constraints[lane];
    linear_bounds[lane]->tolerance = add_constraint(constraint, 1, 1, lane);
    for (const Term& term : constraint.outputs) {
      linear_bounds[lane]->tolerance +=
          std::abs(term.coefficient.rounded_down()) * relaxation_->rounding_of(output, term.index);
    }
  }
  run_from(output, true);
  for (std::size_t lane = 0; lane < constraints.size(); ++lane) {
    LinearBound& linear_bound = *linear_bounds[lane];
    linear_bound.offset = lane_of(constants_.data(), lane);
    for (Neuron i = 0; i < linear_bound.weights.size(); ++i) {
      linear_bound.weights[i] = lane_of(coefficients(0, i), lane);
    }
  }
}

}  // namespace nir::verifier
