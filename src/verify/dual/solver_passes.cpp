#include <algorithm>
#include <cmath>
#include <limits>

#include "src/verify/dual/solver.hpp"

namespace nir::verifier::dual {
namespace {

/// How much faster than a tilt a multiplier moves, in units of its stride, and the logarithm of a weight.
constexpr float multiplier_pace = 1.5F;
constexpr float weight_pace = 3;

FloatLanes clamped(FloatLanes value, FloatLanes least, FloatLanes greatest) {
  return smaller(greatest, larger(least, value));
}

}  // namespace

void Solver::apply(std::span<const PackedMap> maps, const Subnetwork::Level& level) {
  if (maps.empty()) std::fill_n(values_.begin() + level.first, level.count, Block{});
  for (const PackedMap& map : maps) {
    map.apply(values_.data());
    multiply_adds_ += map.entries();
  }
}

void Solver::scale(const Subnetwork::Level& level) {
  for (const auto [index, slope] : level.scaled) {
    for (FloatLanes& lanes : values_[index]) lanes *= slope;
  }
}

Factor Solver::factor(Slot slot, std::size_t v) const {
  return with_lines(slot, [v](const auto& lines) {
    const FloatLanes lower = part(lines.lower, v);
    const FloatLanes upper = part(lines.upper, v);
    return Factor{.centre = (lower + upper) / 2, .radius = (upper - lower) / 2};
  });
}

// Both factors go by the tilt of the second, which is the one that moves.
Choice Solver::choose_for_product(Slot slot, Slot first_slot, std::size_t v) const {
  const bool second = (slot - first_slot) % 2 == 1;
  const Slot other = second ? slot - 1 : slot + 1;
  return choose_for_factor(factor(slot, v), factor(other, v), second, states_[slot].coefficient[v],
                           states_[std::max(slot, other)].tilt.value[v]);
}

/// Calls `prepare(slot)`, and then `action(slot, vector, choice)` for each vector, for each open neuron of a level.
[[gnu::always_inline]] inline void Solver::for_each_choice(const Subnetwork::Level& level, auto&& prepare,
                                                           auto&& action) {
  const auto for_each = [&] [[gnu::always_inline]] (auto&& choose) {
    for (Slot slot = level.first_slot; slot < level.end_slot; ++slot) {
      prepare(slot);
#pragma GCC unroll 2
      for (std::size_t v = 0; v < block_width; ++v) {
        action(slot, v, with_lines(slot, [&](const auto& lines) { return choose(slot, v, lines, states_[slot]); }));
      }
    }
  };
  if (level.kind == StageKind::bend) {
    for_each([&](Slot slot, std::size_t v, const auto& lines, const State& state) {
      return choose_at_bend(lines, v, subnetwork_->open[slot].bend, state.coefficient[v], state.tilt.value[v]);
    });
  } else if (level.kind == StageKind::curve) {
    for_each([](Slot, std::size_t v, const auto& lines, const State& state) {
      return choose_on_curve(lines, v, state.coefficient[v], state.tilt.value[v]);
    });
  } else {
    for_each([&](Slot slot, std::size_t v, const auto&, const State&) {
      return choose_for_product(slot, level.first_slot, v);
    });
  }
}

[[gnu::flatten]] void Solver::cross_backward(const Subnetwork::Level& level) {
  Block sums{};
  const auto note_coefficient = [&](Slot slot) { states_[slot].coefficient = values_[subnetwork_->open[slot].index]; };
  for_each_choice(level, note_coefficient, [&](Slot slot, std::size_t v, const Choice& choice) {
    const Subnetwork::OpenNeuron& neuron = subnetwork_->open[slot];
    const FloatLanes a = states_[slot].coefficient[v];
    FloatLanes m = a * choice.slope;
    FloatLanes term = a * (choice.intercept + (choice.slope * neuron.reference));
    if (overlay_of_[slot] != no_overlay) {
      const Overlay& at = overlays_[overlay_of_[slot]];
      const FloatLanes multiplier = at.multiplier.value[v];
      m += multiplier;
      term += multiplier * (neuron.reference - (multiplier > 0 ? at.lines.upper[v] : at.lines.lower[v]));
    }
    values_[neuron.index][v] = m;
    sums[v] += term;
  });
  for (std::size_t v = 0; v < block_width; ++v) bounds_[v] += sums[v];
}

void Solver::backward() {
  bounds_ = mixtures_.reference();
  for (std::size_t stage = subnetwork_->levels.size(); stage-- > 0;) {
    const Subnetwork::Level& level = subnetwork_->levels[stage];
    apply(level.backward, level);
    mixtures_.seed(stage, false, values_.data());
    scale(level);
    cross_backward(level);
    mixtures_.seed(stage, true, values_.data());
  }
  Block sums{};
  for (const Block& weights : std::span(values_).first(points_.size())) {
    for (std::size_t v = 0; v < block_width; ++v) sums[v] += magnitude(weights[v]);
  }
  for (std::size_t v = 0; v < block_width; ++v) bounds_[v] -= sums[v];
}

// The gradient is by how much `z` is beyond the end that the multiplier guards.
void Solver::move_multiplier(Overlay& at, std::size_t v, FloatLanes z, const Step& step) {
  FloatLanes& value = at.multiplier.value[v];
  at.multiplier.best[v] = step.improved[v] > 0 ? value : at.multiplier.best[v];
  const FloatLanes lower = at.least_multiplier[v] < 0 ? at.lines.lower[v] : at.lines.upper[v];
  const FloatLanes upper = at.greatest_multiplier[v] > 0 ? at.lines.upper[v] : lower;
  const FloatLanes end = clamped(z, value > 0 ? upper : lower, value < 0 ? lower : upper);
  const FloatLanes move = multiplier_pace * step.rate * at.stride[v] * at.multiplier.direction(v, z - end);
  value = clamped(value + move, at.least_multiplier[v], at.greatest_multiplier[v]);
}

[[gnu::flatten]] void Solver::cross_forward(const Subnetwork::Level& level, const Step& step) {
  Block first_factor{};
  for_each_choice(
      level, [](Slot) {},
      [&](Slot slot, std::size_t v, const Choice& choice) {
        const Subnetwork::OpenNeuron& neuron = subnetwork_->open[slot];
        State& state = states_[slot];
        const FloatLanes z = values_[neuron.index][v] + neuron.reference;
        values_[neuron.index][v] = (choice.slope * z) + choice.intercept;
        state.mean_z[v] += step.mean_share * (z - state.mean_z[v]);
        if (overlay_of_[slot] != no_overlay) move_multiplier(overlays_[overlay_of_[slot]], v, z, step);

        FloatLanes gradient = state.coefficient[v] * ((choice.slope_rate * z) + choice.intercept_rate);
        if (level.kind == StageKind::product) {
          if ((slot - level.first_slot) % 2 == 0) {
            first_factor[v] = gradient;
            return;
          }
          gradient += first_factor[v];
        }
        FloatLanes& tilt = state.tilt.value[v];
        state.tilt.best[v] = step.improved[v] > 0 ? tilt : state.tilt.best[v];
        tilt = clamped(tilt + (step.rate * state.tilt.direction(v, gradient)), FloatLanes{}, spread(1));
      });
}

void Solver::forward(const Step& step) {
  for (std::size_t i = 0; i < points_.size(); ++i) {
    for (std::size_t v = 0; v < block_width; ++v) {
      const FloatLanes weight = values_[i][v];
      values_[i][v] = (weight < 0 ? spread(1) : FloatLanes{}) - (weight > 0 ? spread(1) : FloatLanes{});
      points_[i][v] += step.mean_share * (values_[i][v] - points_[i][v]);
    }
  }
  for (const Subnetwork::Level& level : std::span(subnetwork_->levels).subspan(1)) {
    apply(level.forward, level);
    scale(level);
    cross_forward(level, step);
  }
  mixtures_.climb(values_.data(), step.improved, weight_pace * step.rate);
}

// A multiplier competes with the coefficient on its neuron or, where that is small, with those on the others.
void Solver::set_strides() {
  Block typical{};
  for (Slot slot = 0; slot < states_.size(); ++slot) {
    const Lines<float>& lines = subnetwork_->open[slot].lines;
    for (std::size_t v = 0; v < block_width; ++v) {
      typical[v] += magnitude(states_[slot].coefficient[v]) * (lines.upper - lines.lower);
    }
  }
  for (Overlay& at : overlays_) {
    const Lines<float>& lines = subnetwork_->open[at.slot].lines;
    const float share = 1 / ((static_cast<float>(states_.size()) * (lines.upper - lines.lower)) + 1e-20F);
    for (std::size_t v = 0; v < block_width; ++v) {
      at.stride[v] = magnitude(states_[at.slot].coefficient[v]) + magnitude(at.multiplier.value[v]) +
                     (share * (typical[v] + magnitude(bounds_[v])));
    }
  }
}

void Solver::keep_best(const Block& improved) {
  const auto keep = [&](Parameter& parameter) {
    for (std::size_t v = 0; v < block_width; ++v) {
      parameter.value[v] = improved[v] > 0 ? parameter.value[v] : parameter.best[v];
    }
  };
  for (State& state : states_) keep(state.tilt);
  for (Overlay& at : overlays_) keep(at.multiplier);
  mixtures_.keep_best(improved);
}

void Solver::climb(const Ascent& ascent) {
  const float decay = std::pow(ascent.last_rate / ascent.first_rate, 1 / static_cast<float>(ascent.steps + 1));
  Step step{.improved = filled(1), .rate = ascent.first_rate};
  backward();
  set_strides();
  Block best = bounds_;
  for (int taken = 0; taken < ascent.steps && !stop_.stop_requested(); ++taken) {
    bool enough = true;
    for (std::size_t lane = 0; lane < lanes_; ++lane) enough = enough && get(best, lane) > ascent.enough;
    if (enough && taken > 0) break;
    step.mean_share = 2 / static_cast<float>(taken + 2);
    forward(step);
    step.rate *= decay;
    backward();
    for (std::size_t v = 0; v < block_width; ++v) {
      step.improved[v] = bounds_[v] - best[v];
      best[v] = larger(best[v], bounds_[v]);
    }
  }
  keep_best(step.improved);
  backward();
}

void Solver::activate(const Subnetwork::Level& level) {
  for (Slot slot = level.first_slot; slot < level.end_slot; ++slot) {
    const Subnetwork::OpenNeuron& neuron = subnetwork_->open[slot];
    Block& block = values_[neuron.index];
    for (FloatLanes& z : block) z += neuron.reference;
    if (level.kind == StageKind::bend) {
      for (FloatLanes& z : block) z = z < 0 ? neuron.bend * z : z;
    } else if (level.kind == StageKind::curve) {
      const ElementCurve curve = subnetwork_->stage_of(slot).curve_of(subnetwork_->neuron_of(slot));
      for (std::size_t lane = 0; lane < lanes_; ++lane) {
        set(block, lane, static_cast<float>(curve.value(get(block, lane))));
      }
    } else if ((slot - level.first_slot) % 2 == 1) {
      Block& other = values_[neuron.index - 1];
      for (std::size_t v = 0; v < block_width; ++v) other[v] = block[v] *= other[v] / 2;
    }
  }
}

Block Solver::try_lowest_points() {
  std::ranges::copy(points_, values_.begin());
  for (const Subnetwork::Level& level : std::span(subnetwork_->levels).subspan(1)) {
    apply(level.forward, level);
    scale(level);
    activate(level);
  }
  Block largest = filled(std::numeric_limits<float>::infinity());
  for (std::size_t lane = 0; lane < lanes_; ++lane) set(largest, lane, mixtures_.largest_row(lane, values_.data()));
  return largest;
}

}  // namespace nir::verifier::dual
