#pragma once

#include <cstddef>

#include "src/verify/optimizer/dual/lane_loops.hpp"
#include "src/verify/optimizer/dual/lines.hpp"

// In all of these, `a` is the coefficient on the neuron in a function that is bounded from below.
namespace nir::verifier::dual {

/// The line that stands in for a neuron in one lane, and its derivative by alpha.
struct LineChoice {
  float slope = 0;
  float intercept = 0;
  float slope_rate = 0;
  float intercept_rate = 0;
};

template <class Real>
LineChoice choose_at_relu(const Lines<Real>& lines, std::size_t lane, float negative_slope, float a, float alpha) {
  const float turn = 1 - negative_slope;
  const bool on_chord = pick(in_lane(lines.gap, lane) > 0, a * turn, -1.0F) < 0;
  return {.slope = pick(on_chord, in_lane(lines.slopes[0], lane), negative_slope + (turn * alpha)),
          .intercept = pick(on_chord, in_lane(lines.intercepts[0], lane), 0.0F),
          .slope_rate = pick(on_chord, 0.0F, turn)};
}

/// Blends the middle one of three lines with an outer one.
template <class Real>
LineChoice choose_on_curve(const Lines<Real>& lines, std::size_t lane, float a, float alpha) {
  const auto on_side = [&](const auto& numbers, std::size_t line) {
    return pick(a < 0, in_lane(numbers[Lines<Real>::first_above + line], lane), in_lane(numbers[line], lane));
  };
  const float turn = alpha - 0.5F;
  const auto rate = [&](const auto& numbers) {
    const float left = 2 * (on_side(numbers, 1) - on_side(numbers, 0));
    const float right = 2 * (on_side(numbers, 2) - on_side(numbers, 1));
    return pick(turn < 0, left, pick(turn > 0, right, (left + right) / 2));
  };
  const float slope_rate = rate(lines.slopes);
  const float intercept_rate = rate(lines.intercepts);
  return {.slope = on_side(lines.slopes, 1) + (turn * slope_rate),
          .intercept = on_side(lines.intercepts, 1) + (turn * intercept_rate),
          .slope_rate = slope_rate,
          .intercept_rate = intercept_rate};
}

/// One factor's half of a blend of McCormick's two planes. The other factor's half must have the same alpha.
inline LineChoice choose_for_factor(const FactorRange& own, const FactorRange& other, bool second, std::size_t lane,
                                    float a, float alpha) {
  const float side = pick(a < 0, -1.0F, 1.0F);
  const float reach = pick(second, side, 1.0F) * other.radius[lane];
  const float slope = other.centre[lane] + (((2 * alpha) - 1) * reach);
  const float at_centre =
      ((own.centre[lane] * other.centre[lane]) - (side * own.radius[lane] * other.radius[lane])) / 2;
  return {.slope = slope,
          .intercept = at_centre - (slope * own.centre[lane]),
          .slope_rate = 2 * reach,
          .intercept_rate = -2 * reach * own.centre[lane]};
}

}  // namespace nir::verifier::dual
