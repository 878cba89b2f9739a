#include "src/verify/certify/replay.hpp"

#include <algorithm>
#include <cmath>
#include <limits>

#include <fmt/format.h>
#include <nir/diagnostic.hpp>

#include "src/verify/certify/rounding.hpp"

namespace nir::verifier {
namespace {

/// The values of an element type.
struct Grid {
  int digits = 0;          ///< Binary, of the significand.
  int least_exponent = 0;  ///< Of the spacing next to zero.
  double lowest = 0;
  double highest = 0;

  /// The value of the type that `round` picks, as it would pick an integer.
  double snap(double value, auto&& round) const {
    int exponent = 0;
    std::frexp(value, &exponent);
    const int spacing = std::max(exponent - digits, least_exponent);
    return std::clamp(std::ldexp(round(std::ldexp(value, -spacing)), spacing) + 0.0, lowest, highest);
  }
};

constexpr int double_digits = std::numeric_limits<double>::digits;

Grid float_grid(int digits, int highest_exponent) {
  const double highest = std::ldexp(2 - std::ldexp(1.0, 1 - digits), highest_exponent);
  return {.digits = digits, .least_exponent = 2 - highest_exponent - digits, .lowest = -highest, .highest = highest};
}

Grid grid_of(ElementType type) {
  if (type == ElementType::float64) return float_grid(double_digits, 1023);
  if (type == ElementType::float32) return float_grid(24, 127);
  if (type == ElementType::float16) return float_grid(11, 15);
  if (type == ElementType::bfloat16) return float_grid(8, 127);
  if (!is_integer(type)) {
    throw Error(
        Failure::unsupported, "unsupported-input-type",
        fmt::format("a verified input must be an integer or a float of 16 bits or more, but is {}", to_string(type)));
  }
  const double count = std::ldexp(1.0, std::min(bit_width(type), double_digits));
  const double lowest = is_unsigned(type) ? 0 : -count / 2;
  return {.digits = double_digits, .lowest = lowest, .highest = lowest + count - 1};
}

double least_inside(const InputRange& range) {
  const double lower = range.lower.rounded_up();
  return range.lower_strict && range.lower.is_double() ? std::nextafter(lower, infinity) : lower;
}

double greatest_inside(const InputRange& range) {
  const double upper = range.upper.rounded_down();
  return range.upper_strict && range.upper.is_double() ? std::nextafter(upper, -infinity) : upper;
}

/// Fills in the inputs. False if a range has no value of its type within a rounding of it.
bool place_inputs(const Runnable& model, const Region& region, const Candidate& candidate, Witness& witness) {
  for (std::size_t i = 0; i < region.box.size(); ++i) {
    const Grid grid = grid_of(model.input_types[i]);
    const double lower = least_inside(region.box[i]);
    const double upper = greatest_inside(region.box[i]);
    const double first = grid.snap(lower, [](double value) { return std::ceil(value); });
    const double last = grid.snap(upper, [](double value) { return std::floor(value); });
    const double nearest = grid.snap(candidate.inputs[i], [](double value) { return std::round(value); });
    const bool has_value = lower <= first && first <= upper;
    if (!has_value) {
      if (is_integer(model.input_types[i]) || std::abs(candidate.inputs[i]) > grid.highest) return false;
      witness.nearest_inputs.push_back(i);
    }
    witness.inputs.push_back(has_value ? std::clamp(nearest, first, last) : nearest);
  }
  return true;
}

bool holds(const Constraint& constraint, std::span<const double> inputs, std::span<const double> outputs) {
  Number sum;
  for (const Term& term : constraint.inputs) sum = sum + term.coefficient * Number(inputs[term.index]);
  for (const Term& term : constraint.outputs) {
    if (!std::isfinite(outputs[term.index])) return false;
    sum = sum + term.coefficient * Number(outputs[term.index]);
  }
  return constraint.strict ? sum < constraint.bound : sum <= constraint.bound;
}

}  // namespace

std::optional<Witness> replay(const Problem& problem, const Runnable& model, const Candidate& candidate,
                              Origin origin) {
  const Region& region = problem.query.regions[candidate.region];
  const auto case_holds = [&](std::span<const double> inputs, std::span<const double> outputs) {
    return std::ranges::all_of(region.cases[candidate.case_index], [&](std::uint32_t index) {
      return holds(problem.query.constraints[index], inputs, outputs);
    });
  };
  const auto holds_in_float64 = [&](std::span<const double> inputs) {
    return case_holds(inputs, problem.network.evaluate(inputs)[problem.network.output()]);
  };

  Witness witness;
  if (!place_inputs(model, region, candidate, witness)) return {};
  witness.outputs = model.run(witness.inputs);
  if (!case_holds(witness.inputs, witness.outputs)) return {};
  witness.holds_in_float64 = holds_in_float64(witness.inputs);
  if (witness.nearest_inputs.empty() || origin == Origin::exact_solution) return witness;

  // Leaving the region must not be what makes it a counterexample, so it has to hold at both ends of those ranges too.
  std::vector<double> low = witness.inputs;
  std::vector<double> high = witness.inputs;
  for (const std::size_t i : witness.nearest_inputs) {
    low[i] = region.box[i].lower.rounded_down();
    high[i] = region.box[i].upper.rounded_up();
  }
  if (!holds_in_float64(low) || !holds_in_float64(high)) return {};
  return witness;
}

}  // namespace nir::verifier
