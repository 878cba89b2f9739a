#include <algorithm>
#include <cmath>
#include <cstddef>
#include <functional>
#include <ranges>
#include <utility>
#include <variant>

#include <fmt/format.h>
#include <nir/diagnostic.hpp>
#include <nir/linear_bounds.hpp>
#include <nir/verify.hpp>

#include "src/verify/bounds/parallel_crown.hpp"
#include "src/verify/bounds/sweep.hpp"
#include "src/verify/network/rounding.hpp"
#include "src/verify/network/well_formed.hpp"
#include "src/verify/resources/threads.hpp"
#include "src/verify/search/search.hpp"
#include "src/verify/tasks/undefined.hpp"

namespace nir::verifier {
namespace {

[[noreturn]] void reject(std::string message) { throw Error(Failure::usage, "usage", std::move(message)); }

bool is_finite_number(double value) { return std::isfinite(value); }

bool fits_float64(const Number& number) {
  return is_finite_number(number.rounded_down()) && is_finite_number(number.rounded_up());
}

/// The fused layer whose `z` are the arguments of an activation. Zero for any other layer, and for one that is unused.
std::size_t fused_activation(const Network& network, const FusedNetwork& fused, LayerId id) {
  const bool is_activation =
      id < network.layers().size() && std::holds_alternative<layer::Activation>(network[id].operation);
  return is_activation ? fused.layer_of[id] : 0;
}

void check_objectives(std::span<const Constraint> objectives, const Network& network) {
  check_fit({.constraints = {std::from_range, objectives}}, network);
  for (const auto& objective : objectives) {
    if (!fits_float64(objective.bound) || !std::ranges::all_of(objective.inputs, fits_float64, &Term::coefficient) ||
        !std::ranges::all_of(objective.outputs, fits_float64, &Term::coefficient)) {
      reject("the objectives must be finite");
    }
  }
}

void check_split(const NeuronRange& split, const Network& network, const FusedNetwork& fused) {
  const auto [id, index] = split.neuron;
  if (fused_activation(network, fused, id) == 0) {
    reject(fmt::format("a split needs an activation that the output depends on, which layer {} is not", id));
  }
  if (index >= network[id].size) {
    reject(fmt::format("a split names element {} of layer {}, which has {}", index, id, network[id].size));
  }
  if (std::isnan(split.lower) || std::isnan(split.upper)) reject("the ends of a split must not be NaN");
}

/// One call of `LinearBounder::bound`, on arguments that have been checked.
class SplitBounding {
 public:
  SplitBounding(const Network& network, const FusedNetwork& fused, std::span<const NeuronRange> splits,
                const LinearBoundsOptions& options)
      : network_(network),
        fused_(fused),
        threads_(thread_count(options.threads, Sweep::bytes_per_thread(fused), default_memory())),
        splits_(fused.layers.size()),
        relaxation_(fused),
        crown_(relaxation_, options.stop) {
    for (const NeuronRange& split : splits) splits_[fused.layer_of[split.neuron.layer]].push_back(split);
    Relaxation::reset(fused, z_);
  }

  std::optional<LinearBounds> run(const Box& inputs, std::span<const Constraint> objectives) {
    if (fused_.finite && !relaxation_.sweep(inputs, z_, {}, [this](std::size_t layer) { tighten(layer); })) return {};
    LinearBounds bounds = unbounded(objectives.size());
    if (!fused_.finite || !is_defined(fused_, z_)) return bounds;
    for (std::size_t first = 0; first < objectives.size(); first += Crown::max_constraints) {
      bound_block(inputs, objectives.subspan(first, std::min(Crown::max_constraints, objectives.size() - first)), first,
                  bounds);
    }
    return bounds;
  }

 private:
  // CROWN comes before the splits, so that it can still show a side of one to be empty.
  void tighten(std::size_t layer) {
    const FusedLayer& at = fused_.layers[layer];
    std::vector<Neuron> neurons(std::from_range, relaxation_.find_unstable(layer, z_));
    for (const NeuronRange& split : splits_[layer]) neurons.emplace_back(split.neuron.index);
    std::ranges::sort(neurons);
    neurons.erase(std::ranges::unique(neurons).begin(), neurons.end());
    const bool ibp_is_exact = layer == 1 && at.terms.size() <= 1;
    if (!ibp_is_exact && !crown_.tighten({.layer = layer, .neurons = neurons, .threads = threads_}, z_)) return;
    for (const NeuronRange& split : splits_[layer]) {
      const std::size_t id = at.offset + split.neuron.index;
      z_.lower[id] = std::max(z_.lower[id], split.lower);
      z_.upper[id] = std::min(z_.upper[id], split.upper);
      if (split.lower < infinity && split.upper > -infinity) continue;
      z_.lower[id] = infinity;  // No real number is at an infinite end.
      z_.upper[id] = -infinity;
    }
  }

  /// With the ranges, but nothing proved of the objectives.
  LinearBounds unbounded(std::size_t rows) const {
    const auto zeros = [rows](std::size_t columns) {
      return DenseMap{.rows = rows, .columns = columns, .weights = std::vector(rows * columns, 0.0)};
    };
    LinearBounds bounds{.weights = zeros(network_.input_size()),
                        .offsets = std::vector(rows, -infinity),
                        .lower = std::vector(rows, -infinity)};
    for (LayerId id = 0; id < network_.layers().size(); ++id) {
      const std::size_t layer = fused_activation(network_, fused_, id);
      const auto part = [&](std::span<const double> ends) {
        return std::ranges::to<std::vector>(
            ends.subspan(fused_.layers[layer].offset, layer == 0 ? 0 : network_[id].size));
      };
      bounds.pre_activations.push_back({.lower = part(z_.lower), .upper = part(z_.upper)});
      bounds.coefficients.push_back(zeros(bounds.pre_activations.back().lower.size()));
    }
    return bounds;
  }

  /// Fills the rows from `first` on.
  void bound_block(const Box& inputs, std::span<const Constraint> objectives, std::size_t first, LinearBounds& bounds) {
    std::vector found(objectives.size(), LinearBound{.weights = std::vector(network_.input_size(), 0.0)});
    const auto addresses = std::views::transform([](auto& item) { return &item; }) | std::ranges::to<std::vector>();
    crown_.pass().imply(objectives | addresses, found | addresses);
    for (std::size_t lane = 0; lane < found.size(); ++lane) {
      const LinearBound& line = found[lane];
      if (!is_finite_number(line.offset) || !std::ranges::all_of(line.weights, is_finite_number)) continue;
      const std::size_t row = first + lane;
      std::ranges::copy(line.weights, bounds.weights.weights.data() + (row * line.weights.size()));
      bounds.offsets[row] = line.offset;
      bounds.lower[row] = line.minimum(inputs);
      for (LayerId id = 0; id < network_.layers().size(); ++id) {
        DenseMap& coefficients = bounds.coefficients[id];
        copy_coefficients(fused_.layer_of[id], lane,
                          std::span(coefficients.weights).subspan(row * coefficients.columns, coefficients.columns));
      }
    }
  }

  void copy_coefficients(std::size_t layer, std::size_t lane, std::span<double> row) {
    const Crown& pass = crown_.pass();
    for (Neuron neuron = 0; neuron < row.size(); ++neuron) {
      if (relaxation_.is_live(layer, neuron) && pass.reached(layer, neuron)) {
        row[neuron] = lane_of(pass.coefficients(layer, neuron), lane);
      }
    }
  }

  const Network& network_;
  const FusedNetwork& fused_;
  std::size_t threads_;
  std::vector<std::vector<NeuronRange>> splits_;  // By fused layer.
  Relaxation relaxation_;
  ParallelCrown crown_;
  Box z_;
};

}  // namespace
}  // namespace nir::verifier

namespace nir {

struct LinearBounder::State {
  Network network;
  verifier::FusedNetwork fused;
};

LinearBounder::LinearBounder(const Network& network) {
  verifier::FusedNetwork fused = verifier::fuse(network);
  if (!verifier::keeps_all_that_may_fail(network, fused)) fused = fuse(network, verifier::Fusion::keep_every_layer);
  state_ = std::make_shared<const State>(network, std::move(fused));
}

std::optional<LinearBounds> LinearBounder::bound(const Box& inputs, const DenseMap& objectives,
                                                 std::span<const NeuronRange> splits,
                                                 const LinearBoundsOptions& options) const {
  require_well_formed(objectives);
  if (objectives.columns != state_->network.output_size()) {
    verifier::reject(fmt::format("the objectives have {} columns, but the network has {} outputs", objectives.columns,
                                 state_->network.output_size()));
  }
  if (!std::ranges::all_of(objectives.weights, verifier::is_finite_number)) {
    verifier::reject("the objectives must be finite");
  }
  std::vector<Constraint> rows(objectives.rows);
  for (std::size_t at = 0; at < objectives.weights.size(); ++at) {
    if (objectives.weights[at] == 0) continue;
    rows[at / objectives.columns].outputs.push_back(
        {.index = static_cast<std::uint32_t>(at % objectives.columns), .coefficient = Number(objectives.weights[at])});
  }
  return bound(inputs, rows, splits, options);
}

std::optional<LinearBounds> LinearBounder::bound(const Box& inputs, std::span<const Constraint> objectives,
                                                 std::span<const NeuronRange> splits,
                                                 const LinearBoundsOptions& options) const {
  const auto& [network, fused] = *state_;
  require_ranges(inputs, network.input_size(), "input");
  if (!std::ranges::all_of(inputs.lower, verifier::is_finite_number) ||
      !std::ranges::all_of(inputs.upper, verifier::is_finite_number)) {
    verifier::reject("linear bounds need a finite box");
  }
  verifier::check_objectives(objectives, network);
  for (const NeuronRange& split : splits) verifier::check_split(split, network, fused);
  return verifier::SplitBounding(network, fused, splits, options).run(inputs, objectives);
}

}  // namespace nir
