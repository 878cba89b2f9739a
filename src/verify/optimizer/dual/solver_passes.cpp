#include <algorithm>
#include <cmath>
#include <limits>

#include "src/verify/optimizer/dual/line_choice.hpp"
#include "src/verify/optimizer/dual/solver.hpp"
#include "src/verify/resources/tuning.hpp"

namespace nir::verifier::dual {
namespace {

/// One step of Adamax in a lane. Returns the direction to move in, from -1 to 1.
float adamax(Parameter& parameter, std::size_t lane, float gradient) {
  float& momentum = parameter.momentum[lane];
  float& peak = parameter.peak[lane];
  momentum = (tuning::optimizer::momentum_decay * momentum) + ((1 - tuning::optimizer::momentum_decay) * gradient);
  peak = larger(tuning::optimizer::peak_decay * peak, std::abs(gradient));
  return momentum / (peak + 1e-30F);
}

}  // namespace

inline void Solver::apply(std::span<const PackedMap> maps, const Subnetwork::PackedLayer& packed) {
  if (maps.empty()) std::fill_n(values_.begin() + packed.first, packed.count, Block{});
  for (const PackedMap& map : maps) {
    map.apply(values_.data());
    multiply_adds_ += map.entries();
  }
}

inline void Solver::scale(const Subnetwork::PackedLayer& packed) {
  for (const auto [index, slope] : packed.scaled) {
    Block& block = values_[index];
    for_each_lane([&](std::size_t lane) { block[lane] *= slope; });
  }
}

/// Calls `action(id, choose)` for each unstable neuron of a layer, where `choose(lane, coefficient)` gives its line.
void Solver::for_each_unstable(const Subnetwork::PackedLayer& packed, const auto& action) {
  for (UnstableId unstable_id = packed.first_unstable; unstable_id < packed.end_unstable; ++unstable_id) {
    const Block& alpha = states_[unstable_id].alpha.value;
    if (packed.kind == LayerKind::relu) {
      const float negative_slope = subnetwork_->unstable[unstable_id].negative_slope;
      with_lines(unstable_id, [&](const auto& lines) {
        action(unstable_id,
               [&](std::size_t lane, float a) { return choose_at_relu(lines, lane, negative_slope, a, alpha[lane]); });
      });
    } else if (packed.kind == LayerKind::curve) {
      with_lines(unstable_id, [&](const auto& lines) {
        action(unstable_id, [&](std::size_t lane, float a) { return choose_on_curve(lines, lane, a, alpha[lane]); });
      });
    } else {
      // Both factors go by the alpha of the second, which is the one that moves.
      const UnstableId partner = packed.other_factor(unstable_id);
      const Block& shared = states_[std::max(unstable_id, partner)].alpha.value;
      const FactorRange own = factor_range(unstable_id);
      const FactorRange other = factor_range(partner);
      action(unstable_id, [&](std::size_t lane, float a) {
        return choose_for_factor(own, other, unstable_id > partner, lane, a, shared[lane]);
      });
    }
  }
}

// Turns the coefficients on a layer's `h` into those on its `z`.
inline void Solver::relax_backward(const Subnetwork::PackedLayer& packed) {
  Block sums{};
  for_each_unstable(packed, [&](UnstableId unstable_id, const auto& choose) {
    const float reference = subnetwork_->unstable[unstable_id].reference;
    Block& values = values_[subnetwork_->unstable[unstable_id].index];
    Block& coefficient = states_[unstable_id].coefficient;
    for_each_lane([&](std::size_t lane) {
      const float a = coefficient[lane] = values[lane];
      const LineChoice line = choose(lane, a);
      values[lane] = a * line.slope;
      sums[lane] += a * (line.intercept + (line.slope * reference));
    });
    if (split_index_[unstable_id] == not_split) return;
    const SplitState& split = splits_[split_index_[unstable_id]];
    for_each_lane([&](std::size_t lane) {
      const float beta = split.beta.value[lane];
      values[lane] += beta;
      sums[lane] += beta * (reference - pick(beta > 0, split.lines.upper[lane], split.lines.lower[lane]));
    });
  });
  for_each_lane([&](std::size_t lane) { bounds_[lane] += sums[lane]; });
}

void Solver::backward() {
  const Block reference = objective_.reference();  // GCC would not align a temporary in a portable build.
  bounds_ = reference;
  vectorised([&] {
    for (std::size_t layer = subnetwork_->layers.size(); layer-- > 0;) {
      const Subnetwork::PackedLayer& packed = subnetwork_->layers[layer];
      apply(packed.backward, packed);
      objective_.seed(layer, false, values_.data());
      scale(packed);
      relax_backward(packed);
      objective_.seed(layer, true, values_.data());
    }
    Block sums{};
    for (const Block& weights : std::span(values_).first(points_.size())) {
      for_each_lane([&](std::size_t lane) { sums[lane] += std::abs(weights[lane]); });
    }
    for_each_lane([&](std::size_t lane) { bounds_[lane] -= spreads_[lane] = sums[lane]; });
  });
  if (subnetwork_->ball) concretize_in_ball();
}

inline void Solver::move_alpha(Parameter& alpha, const Block& gradient, const Step& step) {
  for_each_lane([&, rate = step.rate](std::size_t lane) {
    const float value = alpha.value[lane];
    alpha.best[lane] = pick(step.improved[lane] > 0, value, alpha.best[lane]);
    alpha.value[lane] = clamped(value + (rate * adamax(alpha, lane, gradient[lane])), 0, 1);
  });
}

// Beta's gradient is `z - end`, for the end of the split range that it is the multiplier of.
inline void Solver::move_beta(SplitState& split, const Block& z, const Step& step) {
  for_each_lane([&, rate = tuning::optimizer::beta_rate * step.rate](std::size_t lane) {
    const float value = split.beta.value[lane];
    split.beta.best[lane] = pick(step.improved[lane] > 0, value, split.beta.best[lane]);
    const float lower = pick(split.least_beta[lane] < 0, split.lines.lower[lane], split.lines.upper[lane]);
    const float upper = pick(split.greatest_beta[lane] > 0, split.lines.upper[lane], lower);
    const float end = clamped(z[lane], pick(value > 0, upper, lower), pick(value < 0, lower, upper));
    const float move = rate * split.step_size[lane] * adamax(split.beta, lane, z[lane] - end);
    split.beta.value[lane] = clamped(value + move, split.least_beta[lane], split.greatest_beta[lane]);
  });
}

// Turns a layer's `z` into its `h`, and moves its parameters.
inline void Solver::relax_forward(const Subnetwork::PackedLayer& packed, const Step& step) {
  Block z;
  Block gradient;
  Block of_first_factor{};
  for_each_unstable(packed, [&](UnstableId unstable_id, const auto& choose) {
    const float reference = subnetwork_->unstable[unstable_id].reference;
    Block& values = values_[subnetwork_->unstable[unstable_id].index];
    State& state = states_[unstable_id];
    for_each_lane([&, mean_weight = step.mean_weight](std::size_t lane) {
      const LineChoice line = choose(lane, state.coefficient[lane]);
      z[lane] = values[lane] + reference;
      values[lane] = (line.slope * z[lane]) + line.intercept;
      state.mean_z[lane] += mean_weight * (z[lane] - state.mean_z[lane]);
      gradient[lane] = state.coefficient[lane] * ((line.slope_rate * z[lane]) + line.intercept_rate);
    });
    if (split_index_[unstable_id] != not_split) move_beta(splits_[split_index_[unstable_id]], z, step);
    if (packed.kind == LayerKind::product) {
      if (unstable_id < packed.other_factor(unstable_id)) {
        of_first_factor = gradient;
        return;
      }
      for_each_lane([&](std::size_t lane) { gradient[lane] += of_first_factor[lane]; });
    }
    move_alpha(state.alpha, gradient, step);
  });
}

void Solver::forward(const Step& step) {
  vectorised([&] {
    for (std::size_t input = 0; input < points_.size(); ++input) {
      Block& values = values_[input];
      Block& mean = points_[input];
      for_each_lane([&](std::size_t lane) {
        values[lane] = pick(values[lane] < 0, 1.0F, 0.0F) - pick(values[lane] > 0, 1.0F, 0.0F);
      });
      if (!lowest_in_ball_.empty()) values = lowest_in_ball_[input];
      for_each_lane([&, mean_weight = step.mean_weight](std::size_t lane) {
        mean[lane] += mean_weight * (values[lane] - mean[lane]);
      });
    }
    for (const Subnetwork::PackedLayer& packed : std::span(subnetwork_->layers).subspan(1)) {
      apply(packed.forward, packed);
      scale(packed);
      relax_forward(packed, step);
    }
  });
  objective_.move_weights(values_.data(), step.improved, tuning::optimizer::weight_rate * step.rate);
}

// Beta is added to its neuron's coefficient `a`, so its steps are scaled by `|a| + |beta|`. In case those are zero,
// it also gets `(sum(|a| * width) + |bound|) / (count * width)`, with the sum over all unstable neurons.
inline void Solver::set_step_sizes() {
  Block typical{};
  for (UnstableId unstable_id = 0; unstable_id < states_.size(); ++unstable_id) {
    const float width = subnetwork_->unstable[unstable_id].lines.upper - subnetwork_->unstable[unstable_id].lines.lower;
    for_each_lane([&](std::size_t lane) { typical[lane] += std::abs(states_[unstable_id].coefficient[lane]) * width; });
  }
  for (SplitState& split : splits_) {
    const Lines<float>& lines = subnetwork_->unstable[split.unstable_id].lines;
    const float share = 1 / ((static_cast<float>(states_.size()) * (lines.upper - lines.lower)) + 1e-20F);
    for_each_lane([&](std::size_t lane) {
      split.step_size[lane] = std::abs(states_[split.unstable_id].coefficient[lane]) +
                              std::abs(split.beta.value[lane]) + (share * (typical[lane] + std::abs(bounds_[lane])));
    });
  }
}

inline void Solver::keep_best(const Block& improved) {
  const auto keep = [&](Parameter& parameter) {
    for_each_lane([&](std::size_t lane) {
      parameter.value[lane] = pick(improved[lane] > 0, parameter.value[lane], parameter.best[lane]);
    });
  };
  for (State& state : states_) keep(state.alpha);
  for (SplitState& split : splits_) keep(split.beta);
  objective_.keep_best(improved);
}

void Solver::optimise(const OptimizerSettings& settings) {
  const float decay =
      std::pow(settings.last_learning_rate / settings.first_learning_rate, 1 / static_cast<float>(settings.steps + 1));
  Step step{.improved = filled(1), .rate = settings.first_learning_rate};
  backward();
  vectorised([&] { set_step_sizes(); });
  Block best = bounds_;
  for (int taken = 0; taken < settings.steps && !stop_.stop_requested(); ++taken) {
    const auto is_enough = [&](float bound) { return bound > settings.enough; };
    if (taken > 0 && std::ranges::all_of(std::span(best).first(lanes_), is_enough)) break;
    step.mean_weight = 2 / static_cast<float>(taken + 2);
    forward(step);
    step.rate *= decay;
    backward();
    for_each_lane([&](std::size_t lane) {
      step.improved[lane] = bounds_[lane] - best[lane];
      best[lane] = larger(best[lane], bounds_[lane]);
    });
  }
  vectorised([&] { keep_best(step.improved); });
  backward();
}

inline void Solver::activate(const Subnetwork::PackedLayer& packed) {
  for (UnstableId unstable_id = packed.first_unstable; unstable_id < packed.end_unstable; ++unstable_id) {
    const Subnetwork::UnstableNeuron& neuron = subnetwork_->unstable[unstable_id];
    Block& block = values_[neuron.index];
    for_each_lane([&](std::size_t lane) { block[lane] += neuron.reference; });
    if (packed.kind == LayerKind::relu) {
      for_each_lane([&](std::size_t lane) { block[lane] *= pick(block[lane] < 0, neuron.negative_slope, 1.0F); });
    } else if (packed.kind == LayerKind::curve) {
      const ElementCurve curve = subnetwork_->layer_of(unstable_id).curve_of(subnetwork_->neuron_of(unstable_id));
      for (float& z : std::span(block).first(lanes_)) z = static_cast<float>(curve.value(z));
    } else if (unstable_id > packed.other_factor(unstable_id)) {
      Block& other = values_[neuron.index - 1];
      for_each_lane([&](std::size_t lane) { other[lane] = block[lane] *= other[lane] / 2; });
    }
  }
}

Block Solver::try_lowest_points() {
  std::ranges::copy(points_, values_.begin());
  vectorised([&] {
    for (const Subnetwork::PackedLayer& packed : std::span(subnetwork_->layers).subspan(1)) {
      apply(packed.forward, packed);
      scale(packed);
      activate(packed);
    }
  });
  Block largest = filled(std::numeric_limits<float>::infinity());
  for (std::size_t lane = 0; lane < lanes_; ++lane) largest[lane] = objective_.largest_row(lane, values_.data());
  return largest;
}

}  // namespace nir::verifier::dual
