#include "src/verify/bounds/conic_combiner.hpp"

#include <algorithm>
#include <cmath>

namespace nir::verifier {
namespace {

/// At the corner of the box where `guide` is lowest.
double value_at_corner(const LinearBound& condition, const LinearBound& guide, const Box& box) {
  double value = condition.offset;
  for (std::size_t i = 0; i < condition.weights.size(); ++i) {
    const double direction = guide.weights[i] != 0 ? guide.weights[i] : condition.weights[i];
    value += condition.weights[i] * (direction > 0 ? box.lower[i] : box.upper[i]);
  }
  return value;
}

}  // namespace

// The minimum of `(1 - t) sum + t other` over the box is concave in `t`. Its derivative starts at `slope`, and drops
// wherever a weight changes sign.
double ConicCombiner::line_search(const LinearBound& other, const Box& box, double slope) {
  breakpoints_.clear();
  for (std::size_t i = 0; i < sum_.weights.size(); ++i) {
    if (!(sum_.weights[i] * other.weights[i] < 0)) continue;
    const double change = sum_.weights[i] - other.weights[i];
    breakpoints_.emplace_back(sum_.weights[i] / change, std::abs(change) * (box.upper[i] - box.lower[i]));
  }
  std::ranges::sort(breakpoints_, {}, &std::pair<double, double>::first);
  for (const auto& [t, drop] : breakpoints_) {
    slope -= drop;
    if (slope <= 0) return std::clamp(t, 0.0, 1.0);
  }
  return 1;
}

std::span<const double> ConicCombiner::weights_for(std::span<const LinearBound> conditions, const Box& box) {
  const auto minimum = [&](const LinearBound& condition) { return condition.minimum(box); };
  const auto best = static_cast<std::size_t>(std::ranges::max_element(conditions, {}, minimum) - conditions.begin());
  sum_ = conditions[best];
  weights_.assign(conditions.size(), 0);
  weights_[best] = 1;
  for (std::size_t next = 0; next < conditions.size(); ++next) {
    if (next == best) continue;
    const LinearBound& other = conditions[next];
    const double slope = value_at_corner(other, sum_, box) - value_at_corner(sum_, sum_, box);
    if (!(slope > 0) || !std::isfinite(slope)) continue;
    const double t = line_search(other, box, slope);
    const auto blend = [t](double own, double added) { return ((1 - t) * own) + (t * added); };
    std::ranges::transform(sum_.weights, other.weights, sum_.weights.begin(), blend);
    sum_.offset = blend(sum_.offset, other.offset);
    for (double& weight : weights_) weight *= 1 - t;
    weights_[next] = t;
  }
  return weights_;
}

}  // namespace nir::verifier
