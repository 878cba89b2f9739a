#include "src/verify/bounds/linear_bound.hpp"

#include <algorithm>
#include <cmath>
#include <ranges>

#include "src/verify/network/rounding.hpp"

namespace nir::verifier {
namespace {

double size_of(const Box& box, std::size_t i) { return std::max(-box.lower[i], box.upper[i]); }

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

void combine(std::span<const LinearBound> conditions, std::span<const double> weights, const Box& box,
             LinearBound& sum) {
  sum.weights.assign(box.lower.size(), 0);
  sum.offset = sum.tolerance = 0;
  double rounding = 0;
  double summands = 0;
  for (const auto& [condition, weight] : std::views::zip(conditions, weights)) {
    if (!(weight > 0)) continue;
    for (std::size_t i = 0; i < sum.weights.size(); ++i) sum.weights[i] += weight * condition.weights[i];
    sum.offset += weight * condition.offset;
    sum.tolerance += weight * condition.tolerance;
    rounding += std::max(weight, 0x1p-30) * condition.rounding(box);  // A tiny weight makes products underflow.
    ++summands;
  }
  sum.offset -= summands * rounding;
}

}  // namespace nir::verifier
