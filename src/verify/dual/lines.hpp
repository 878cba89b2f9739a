#pragma once

#include <array>
#include <cstddef>

#include "src/verify/dual/block.hpp"
#include "src/verify/network/fused/fused_network.hpp"

namespace nir::verifier::dual {

/// The lines among which a neuron's tilt, from 0 to 1, chooses. `Real` is a float, or a Block with one for each lane.
/// A bend has only its chord. A curve has three lines below it and three above, for the tilts 0, 1/2 and 1.
/// A factor of a product needs only its range.
template <class Real>
struct Lines {
  static constexpr std::size_t first_above = 3;

  Real lower{};
  Real upper{};
  Real gap{};  ///< How far the lines can be from a bend or a curve. Zero if they are exact.
  std::array<Real, 2 * first_above> slopes{};
  std::array<Real, 2 * first_above> intercepts{};
};

constexpr std::size_t line_count(StageKind kind) {
  return kind == StageKind::curve ? 2 * Lines<float>::first_above : 1;
}

Lines<float> lines_over(const Stage& stage, Neuron neuron, Interval z);

/// The line that stands in for a neuron, and its derivative by the tilt.
struct Choice {
  FloatLanes slope;
  FloatLanes intercept;
  FloatLanes slope_rate;
  FloatLanes intercept_rate;
};

/// `a` is the coefficient on the neuron in a function that is bounded from below.
template <class Real>
Choice choose_at_bend(const Lines<Real>& lines, std::size_t v, float bend, FloatLanes a, FloatLanes tilt) {
  const float turn = 1 - bend;
  const FloatLanes zero{};
  const auto on_chord = (part(lines.gap, v) > 0 ? a * turn : spread(-1)) < 0;
  return {.slope = on_chord ? part(lines.slopes[0], v) : bend + (turn * tilt),
          .intercept = on_chord ? part(lines.intercepts[0], v) : zero,
          .slope_rate = on_chord ? zero : spread(turn),
          .intercept_rate = zero};
}

template <class Real>
Choice choose_on_curve(const Lines<Real>& lines, std::size_t v, FloatLanes a, FloatLanes tilt) {
  const auto on_side = [&](const auto& numbers, std::size_t line) {
    return a < 0 ? part(numbers[Lines<Real>::first_above + line], v) : part(numbers[line], v);
  };
  const FloatLanes turn = tilt - 0.5F;
  const auto rate = [&](const auto& numbers) {
    const FloatLanes left = 2 * (on_side(numbers, 1) - on_side(numbers, 0));
    const FloatLanes right = 2 * (on_side(numbers, 2) - on_side(numbers, 1));
    return turn < 0 ? left
                    : (turn > 0 ? right : (left + right) / 2);  // NOLINT(readability-avoid-nested-conditional-operator)
  };
  const FloatLanes slope_rate = rate(lines.slopes);
  const FloatLanes intercept_rate = rate(lines.intercepts);
  return {.slope = on_side(lines.slopes, 1) + (turn * slope_rate),
          .intercept = on_side(lines.intercepts, 1) + (turn * intercept_rate),
          .slope_rate = slope_rate,
          .intercept_rate = intercept_rate};
}

/// A factor's range, by lane.
struct Factor {
  FloatLanes centre;
  FloatLanes radius;
};

/// One factor's half of a plane between McCormick's two. The other factor's half must have the same tilt.
inline Choice choose_for_factor(const Factor& own, const Factor& other, bool second, FloatLanes a, FloatLanes tilt) {
  const FloatLanes side = a < 0 ? spread(-1) : spread(1);
  const FloatLanes reach = second ? side * other.radius : other.radius;
  const FloatLanes slope = other.centre + (((2 * tilt) - 1) * reach);
  const FloatLanes at_centre = ((own.centre * other.centre) - (side * own.radius * other.radius)) / 2;
  return {.slope = slope,
          .intercept = at_centre - (slope * own.centre),
          .slope_rate = 2 * reach,
          .intercept_rate = -2 * reach * own.centre};
}

}  // namespace nir::verifier::dual
