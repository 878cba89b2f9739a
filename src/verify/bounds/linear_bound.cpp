#include "src/verify/bounds/linear_bound.hpp"

#include <algorithm>
#include <cmath>

#include "src/verify/network/rounding.hpp"

namespace nir::verifier {
namespace {

double size_of(const Box& box, std::size_t i) { return std::max(-box.lower[i], box.upper[i]); }

/// The linear bound's value at the corner of the box where `guide` is lowest.
double value_at_corner(const LinearBound& linear_bound, const LinearBound& guide, const Box& box) {
  double value = linear_bound.offset;
  for (std::size_t i = 0; i < linear_bound.weights.size(); ++i) {
    const double direction = guide.weights[i] != 0 ? guide.weights[i] : linear_bound.weights[i];
    value += linear_bound.weights[i] * (direction > 0 ? box.lower[i] : box.upper[i]);
  }
  return value;
}

/// Replaces `conic combination` by `(1 - share) * conic combination + share * other`.
void blend(LinearBound& combination, const LinearBound& other, double share, const Box& box) {
  const double rest = 1 - share;
  const double rounding = (rest * combination.rounding(box)) + (share * other.rounding(box)) + underflow_error;
  for (std::size_t i = 0; i < combination.weights.size(); ++i) {
    combination.weights[i] = (rest * combination.weights[i]) + (share * other.weights[i]);
  }
  combination.offset = (rest * combination.offset) + (share * other.offset) - rounding;
  combination.tolerance = (rest * combination.tolerance) + (share * other.tolerance);
}

}  // namespace

double LinearBound::rounding(const Box& box) const {
  double size = std::abs(offset);
  for (std::size_t i = 0; i < weights.size(); ++i) size += (std::abs(weights[i]) + underflow_error) * size_of(box, i);
  return (sum_error(weights.size()) * size) + underflow_error;
}

double LinearBound::minimum(const Box& box) const {
  double value = offset;
  for (std::size_t i = 0; i < weights.size(); ++i) {
    value += std::min(weights[i] * box.lower[i], weights[i] * box.upper[i]);
  }
  value -= rounding(box);
  return std::isfinite(value) ? value : -infinity;
}

bool LinearBound::excludes_part_of(const Box& box) const {
  double value = offset;
  for (std::size_t i = 0; i < weights.size(); ++i) {
    value += std::max(weights[i] * box.lower[i], weights[i] * box.upper[i]);
  }
  return value > 0 && std::isfinite(value);
}

bool clip(Box& box, const LinearBound& linear_bound) {
  const double slack = -linear_bound.minimum(box);
  if (slack < 0) return false;
  for (std::size_t i = 0; i < linear_bound.weights.size(); ++i) {
    const double steepness = std::abs(linear_bound.weights[i]);
    if (!(steepness * (box.upper[i] - box.lower[i]) > slack)) continue;
    const double reach = slack / steepness;
    const double safe_reach = reach + (sum_error(0) * (reach + size_of(box, i))) + underflow_error;
    if (linear_bound.weights[i] > 0) {
      box.upper[i] = std::min(box.upper[i], box.lower[i] + safe_reach);
    } else {
      box.lower[i] = std::max(box.lower[i], box.upper[i] - safe_reach);
    }
  }
  return true;
}

// The minimum of the blend is concave in the share. It starts with slope `ascent`, and ReLUs where a weight changes
// sign.
double ConicCombiner::best_share(const LinearBound& combination, const LinearBound& other, const Box& box,
                                 double ascent) {
  breakpoints_.clear();
  for (std::size_t i = 0; i < combination.weights.size(); ++i) {
    if (!(combination.weights[i] * other.weights[i] < 0)) continue;
    const double change = combination.weights[i] - other.weights[i];
    breakpoints_.emplace_back(combination.weights[i] / change, std::abs(change) * (box.upper[i] - box.lower[i]));
  }
  std::ranges::sort(breakpoints_, {}, &std::pair<double, double>::first);
  for (const auto& [share, loss] : breakpoints_) {
    ascent -= loss;
    if (ascent <= 0) return std::clamp(share, 0.0, 1.0);
  }
  return 1;
}

void ConicCombiner::mix(std::span<const LinearBound> linear_bounds, const Box& box, LinearBound& combination) {
  const LinearBound& best = *std::ranges::max_element(
      linear_bounds, {}, [&](const LinearBound& linear_bound) { return linear_bound.minimum(box); });
  combination = best;
  for (const LinearBound& other : linear_bounds) {
    if (&other == &best) continue;
    const double ascent = value_at_corner(other, combination, box) - value_at_corner(combination, combination, box);
    if (ascent > 0 && std::isfinite(ascent))
      blend(combination, other, best_share(combination, other, box, ascent), box);
  }
}

}  // namespace nir::verifier
