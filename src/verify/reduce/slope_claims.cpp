#include "src/verify/reduce/slope_claims.hpp"

#include <algorithm>
#include <cmath>
#include <map>
#include <numeric>
#include <ranges>
#include <utility>

#include "src/verify/network/rounding.hpp"

namespace nir::verifier {
namespace {

constexpr Interval zero{.lower = 0, .upper = 0};

Interval enclosure(const Number& number) { return {.lower = number.rounded_down(), .upper = number.rounded_up()}; }

using Products = std::map<std::pair<std::uint32_t, std::uint32_t>, Number>;

/// Takes `weight * (a - b)^2` out of the products, and returns the weight. Nothing if they have another form there.
std::optional<Number> take_square(Products& products, std::uint32_t a, std::uint32_t b) {
  const auto take = [&](std::uint32_t left, std::uint32_t right) {
    auto node = products.extract(std::minmax(left, right));
    return node ? node.mapped() : Number();
  };
  const Number weight = take(a, a);
  return take(b, b) == weight && take(a, b) == Number(-2.0) * weight ? std::optional(weight) : std::nullopt;
}

}  // namespace

std::optional<SlopeClaim> SlopeClaim::against(const Query& query, const Constraint& constraint,
                                              std::span<const InputPair> pairs,
                                              std::span<const std::uint32_t> classes) {
  if (constraint.outputs.empty()) return std::nullopt;
  SlopeClaim claim;
  claim.pairs_.assign_range(pairs);
  claim.bound_ = constraint.bound.rounded_up();
  claim.strict_ = constraint.strict || !constraint.bound.is_double();
  const bool is_linear = constraint.outputs.back().index < classes.size();
  const bool fits = is_linear ? claim.read_linear(constraint, classes) : claim.read_squares(query, constraint, classes);
  return fits ? std::optional(std::move(claim)) : std::nullopt;
}

bool SlopeClaim::read_linear(const Constraint& constraint, std::span<const std::uint32_t> classes) {
  std::map<std::uint32_t, Number> by_class;
  std::vector<Interval>& weights = functions_.emplace_back(classes.size(), zero);
  for (const auto& [output, coefficient] : constraint.outputs) {
    by_class[classes[output]] = by_class[classes[output]] + coefficient;
    weights[output] = enclosure(coefficient);
  }
  std::map<std::uint32_t, Number> by_input;
  for (const auto& [input, coefficient] : constraint.inputs) by_input[input] = coefficient;
  for (const InputPair& pair : pairs_) {
    const Number second = std::exchange(by_input[pair.second], {});
    by_input[pair.first] = by_input[pair.first] + second;
    on_changes_.push_back(enclosure(second));
  }
  const auto cancels = [](const auto& entry) { return entry.second.sign() == 0; };
  return std::ranges::all_of(by_class, cancels) && std::ranges::all_of(by_input, cancels);
}

bool SlopeClaim::read_squares(const Query& query, const Constraint& constraint,
                              std::span<const std::uint32_t> classes) {
  if (!constraint.inputs.empty() || bound_ > 0 || (bound_ == 0 && !strict_)) return false;
  Products of_inputs;
  Products of_outputs;
  for (const auto& [index, coefficient] : constraint.outputs) {
    if (index < classes.size()) return false;
    const auto& [inputs, outputs] = query.products[index - classes.size()];
    const std::vector<std::uint32_t>& factors = inputs.empty() ? outputs : inputs;
    if (factors.size() != 2 || inputs.size() + outputs.size() != 2) return false;
    Number& sum = (inputs.empty() ? of_outputs : of_inputs)[std::minmax(factors[0], factors[1])];
    sum = sum + coefficient;
  }
  for (const InputPair& pair : pairs_) {
    const std::optional<Number> weight = take_square(of_inputs, pair.first, pair.second);
    if (!weight || weight->sign() < 0) return false;
    on_changes_.push_back(enclosure(*weight));
  }
  for (const auto [a, b] : std::vector(std::from_range, of_outputs | std::views::keys)) {
    if (a == b) continue;
    const std::optional<Number> weight = take_square(of_outputs, a, b);
    if (!weight || weight->sign() >= 0 || classes[a] != classes[b]) return false;
    std::vector<Interval>& weights = functions_.emplace_back(classes.size(), zero);
    weights[a] = {.lower = -1, .upper = -1};
    weights[b] = {.lower = 1, .upper = 1};
    on_squares_.push_back(-weight->rounded_down());
  }
  return of_inputs.empty() && of_outputs.empty() && !functions_.empty();
}

bool SlopeClaim::holds(std::span<const std::vector<Interval>> gradients) const {
  Interval sum = zero;
  for (const auto& [pair, coefficient] : std::views::zip(pairs_, on_changes_)) {
    if (!pair.varies()) continue;
    if (on_squares_.empty()) sum = sum + ((coefficient + gradients.front()[pair.second]) * pair.change);
    // By Cauchy and Schwarz, each squared difference is at most its share of the squared changes.
    for (const auto& [gradient, weight] : std::views::zip(gradients, on_squares_)) {
      const Interval slope{.lower = 0, .upper = magnitude_of(gradient[pair.second])};
      sum = sum + (slope * slope *
                   Interval{.lower = 0, .upper = std::nextafter(weight / std::abs(coefficient.lower), infinity)});
    }
  }
  if (!on_squares_.empty()) return sum.upper <= 1;
  return strict_ ? sum.lower >= bound_ : sum.lower > bound_;
}

std::vector<double> SlopeClaim::worst_changes(std::span<const std::vector<Interval>> gradients) const {
  std::vector<double> changes;
  double longest = 0;
  for (const auto& [pair, coefficient] : std::views::zip(pairs_, on_changes_)) {
    const double slope = gradients.front()[pair.second].lower;
    if (on_squares_.empty()) {
      changes.push_back(slope + coefficient.lower > 0 ? pair.change.lower : pair.change.upper);
    } else {
      changes.push_back(pair.varies() ? slope / (coefficient.upper + 1e-30) : 0);
      longest = std::max(longest, std::abs(changes.back()) / (magnitude_of(pair.change) + 1e-30));
    }
  }
  for (double& change : changes) {
    change /= longest > 0 ? longest : 1;
    if (!std::isfinite(change)) change = 0;
  }
  return changes;
}

}  // namespace nir::verifier
