#include "src/verify/bounds/constraints.hpp"

#include <algorithm>
#include <cmath>

#include "src/verify/network/rounding.hpp"

namespace nir::verifier {
namespace {

bool fails_throughout(const Constraint& constraint, BoxView inputs, BoxView outputs) {
  const Interval range = range_of(constraint, inputs, outputs);
  if (range.lower > 0) return true;
  // Exact arithmetic can only tell more within rounding of zero.
  if (!(range.lower > -0x1p-30 * (range.upper - range.lower + std::abs(constraint.bound.rounded_up()) + 1))) {
    return false;
  }
  Number least;
  const auto add = [&](std::span<const Term> terms, BoxView box) {
    for (const auto& [index, coefficient] : terms) {
      least = least + (coefficient * Number((coefficient.sign() > 0 ? box.lower : box.upper)[index]));
    }
  };
  add(constraint.inputs, inputs);
  add(constraint.outputs, outputs);
  return constraint.strict ? least >= constraint.bound : least > constraint.bound;
}

}  // namespace

Interval range_of(const Constraint& constraint, BoxView inputs, BoxView outputs) {
  Interval sum{.lower = -constraint.bound.rounded_up(), .upper = -constraint.bound.rounded_down()};
  double size = magnitude_of(sum);
  const auto add = [&](std::span<const Term> terms, BoxView box) {
    for (const Term& term : terms) {
      const double coefficient = term.coefficient.rounded_down();
      const double lower = box.lower[term.index];
      const double upper = box.upper[term.index];
      sum.lower += coefficient * (coefficient < 0 ? upper : lower);
      sum.upper += coefficient * (coefficient < 0 ? lower : upper);
      size += (std::abs(coefficient) + underflow_error) * (std::abs(lower) + std::abs(upper));
    }
  };
  add(constraint.inputs, inputs);
  add(constraint.outputs, outputs);
  if (!std::isfinite(size)) return {};
  const double rounding = (sum_error(constraint.inputs.size() + constraint.outputs.size()) * size) + underflow_error;
  return {.lower = sum.lower - rounding, .upper = sum.upper + rounding};
}

bool rules_out(const Query& query, const Case& conjunction, BoxView inputs, BoxView outputs) {
  return std::ranges::any_of(
      conjunction, [&](std::uint32_t index) { return fails_throughout(query.constraints[index], inputs, outputs); });
}

}  // namespace nir::verifier
