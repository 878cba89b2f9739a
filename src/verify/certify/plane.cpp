#include "src/verify/certify/plane.hpp"

#include <algorithm>
#include <cmath>

#include "src/verify/network/rounding.hpp"

namespace nir::verifier {
namespace {

double size_of(const Box& box, std::size_t i) { return std::max(-box.lower[i], box.upper[i]); }

/// The plane's value at the corner of the box where `guide` is lowest.
double value_at_corner(const Plane& plane, const Plane& guide, const Box& box) {
  double value = plane.offset;
  for (std::size_t i = 0; i < plane.weights.size(); ++i) {
    const double direction = guide.weights[i] != 0 ? guide.weights[i] : plane.weights[i];
    value += plane.weights[i] * (direction > 0 ? box.lower[i] : box.upper[i]);
  }
  return value;
}

/// Replaces `mixture` by `(1 - share) * mixture + share * other`.
void blend(Plane& mixture, const Plane& other, double share, const Box& box) {
  const double rest = 1 - share;
  const double rounding = (rest * mixture.rounding(box)) + (share * other.rounding(box)) + underflow_error;
  for (std::size_t i = 0; i < mixture.weights.size(); ++i) {
    mixture.weights[i] = (rest * mixture.weights[i]) + (share * other.weights[i]);
  }
  mixture.offset = (rest * mixture.offset) + (share * other.offset) - rounding;
  mixture.tolerance = (rest * mixture.tolerance) + (share * other.tolerance);
}

}  // namespace

double Plane::rounding(const Box& box) const {
  double size = std::abs(offset);
  for (std::size_t i = 0; i < weights.size(); ++i) size += (std::abs(weights[i]) + underflow_error) * size_of(box, i);
  return (sum_error(weights.size()) * size) + underflow_error;
}

double Plane::minimum(const Box& box) const {
  double value = offset;
  for (std::size_t i = 0; i < weights.size(); ++i) {
    value += std::min(weights[i] * box.lower[i], weights[i] * box.upper[i]);
  }
  value -= rounding(box);
  return std::isfinite(value) ? value : -infinity;
}

bool Plane::excludes_part_of(const Box& box) const {
  double value = offset;
  for (std::size_t i = 0; i < weights.size(); ++i) {
    value += std::max(weights[i] * box.lower[i], weights[i] * box.upper[i]);
  }
  return value > 0 && std::isfinite(value);
}

bool clip(Box& box, const Plane& plane) {
  const double slack = -plane.minimum(box);
  if (slack < 0) return false;
  for (std::size_t i = 0; i < plane.weights.size(); ++i) {
    const double steepness = std::abs(plane.weights[i]);
    if (!(steepness * (box.upper[i] - box.lower[i]) > slack)) continue;
    const double reach = slack / steepness;
    const double safe_reach = reach + (sum_error(0) * (reach + size_of(box, i))) + underflow_error;
    if (plane.weights[i] > 0) {
      box.upper[i] = std::min(box.upper[i], box.lower[i] + safe_reach);
    } else {
      box.lower[i] = std::max(box.lower[i], box.upper[i] - safe_reach);
    }
  }
  return true;
}

// The minimum of the blend is concave in the share. It starts with slope `ascent`, and bends where a weight changes
// sign.
double PlaneMixer::best_share(const Plane& mixture, const Plane& other, const Box& box, double ascent) {
  bends_.clear();
  for (std::size_t i = 0; i < mixture.weights.size(); ++i) {
    if (!(mixture.weights[i] * other.weights[i] < 0)) continue;
    const double change = mixture.weights[i] - other.weights[i];
    bends_.emplace_back(mixture.weights[i] / change, std::abs(change) * (box.upper[i] - box.lower[i]));
  }
  std::ranges::sort(bends_, {}, &std::pair<double, double>::first);
  for (const auto& [share, loss] : bends_) {
    ascent -= loss;
    if (ascent <= 0) return std::clamp(share, 0.0, 1.0);
  }
  return 1;
}

void PlaneMixer::mix(std::span<const Plane> planes, const Box& box, Plane& mixture) {
  const Plane& best = *std::ranges::max_element(planes, {}, [&](const Plane& plane) { return plane.minimum(box); });
  mixture = best;
  for (const Plane& other : planes) {
    if (&other == &best) continue;
    const double ascent = value_at_corner(other, mixture, box) - value_at_corner(mixture, mixture, box);
    if (ascent > 0 && std::isfinite(ascent)) blend(mixture, other, best_share(mixture, other, box, ascent), box);
  }
}

}  // namespace nir::verifier
