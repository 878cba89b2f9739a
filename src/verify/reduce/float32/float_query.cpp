#include "src/verify/reduce/float32/float_query.hpp"

#include <algorithm>
#include <array>
#include <cmath>
#include <ranges>
#include <span>
#include <vector>

#include <nir/bounds.hpp>
#include <nir/lower.hpp>

#include "src/verify/attack/replay.hpp"
#include "src/verify/bounds/domain.hpp"
#include "src/verify/bounds/grid.hpp"
#include "src/verify/reduce/float32/query_steps.hpp"
#include "src/verify/reduce/restate.hpp"

namespace nir::verifier {
namespace {

using FloatType = std::optional<ElementType>;  // Nothing for `real` and the integers, whose arithmetic is exact.

FloatType float_type_of(const QueryTensor& tensor) {
  constexpr std::array types{ElementType::float16, ElementType::bfloat16, ElementType::float32, ElementType::float64};
  const auto* type = std::ranges::find(types, tensor.element_type, [](ElementType own) { return to_string(own); });
  return type == types.end() ? std::nullopt : std::optional(*type);
}

/// The declared types of a query's variables.
struct FloatTypes {
  std::vector<FloatType> inputs;
  std::vector<FloatType> outputs;

  explicit FloatTypes(const Query& query) {
    for (const QueryTensor& tensor : query.inputs) inputs.insert(inputs.end(), tensor.size(), float_type_of(tensor));
    for (const QueryTensor& tensor : query.outputs) outputs.insert(outputs.end(), tensor.size(), float_type_of(tensor));
  }

  /// The variables of one comparison have one type. A query that is built in code need not declare them.
  FloatType of(const Constraint& constraint) const {
    const auto type_at = [](const std::vector<FloatType>& types, std::size_t index) {
      return index < types.size() ? types[index] : std::nullopt;
    };
    for (const QueryStep& step : constraint.steps) {
      if (step.kind == QueryStep::Kind::input) return type_at(inputs, step.index);
      if (step.kind == QueryStep::Kind::output) return type_at(outputs, step.index);
    }
    if (!constraint.inputs.empty()) return type_at(inputs, constraint.inputs.front().index);
    return constraint.outputs.empty() ? std::nullopt : type_at(outputs, constraint.outputs.front().index);
  }
};

/// What is beyond the type's finite values stays.
Number rounded_up(const Number& number, const Grid& grid) {
  return std::max(number, Number(grid.at_or_above(std::min(number.rounded_up(), grid.highest()))));
}

/// The lesser of a number and the value of the type that it rounds to.
Number at_most_rounded(const Number& number, const Grid& grid) {
  return std::min(number, Number(grid.nearest(std::clamp(number.rounded_down(), -grid.highest(), grid.highest()))));
}

void move_ends_out(InputRange& range, double distance) {
  range.lower = range.lower - Number(distance);
  range.upper = range.upper + Number(distance);
}

/// The query must have a region.
std::vector<double> magnitudes_in(const Box& box) {
  const auto magnitude = [](double lower, double upper) { return std::max(std::abs(lower), std::abs(upper)); };
  return {std::from_range, std::views::zip_transform(magnitude, box.lower, box.upper)};
}

std::vector<double> with_headroom(std::vector<double> values) {
  for (double& value : values) value = (2 * std::abs(value)) + 1;
  return values;
}

/// For each input, how far rounding may move its computed bounds.
///
/// The errors depend on the inputs' magnitudes, and so on these very bounds. They grow at most in proportion, though,
/// so if they use less than half of some headroom, no input beyond that headroom can meet the rounded bounds.
std::optional<std::vector<double>> errors_of_bounds(const Query& query, const FloatTypes& types) {
  std::vector<double> errors(types.inputs.size());
  if (query.computed_bounds.empty()) return errors;
  const std::vector<double> sizes = with_headroom(magnitudes_in(hull_of(query)));
  const auto weight = [](const Term& term) { return std::abs(term.coefficient.rounded_up()); };
  for (const auto& [inputs, source] : query.computed_bounds) {
    const FloatType type = types.of(source);
    if (!type) continue;
    auto [error, is_linear] = source.steps.empty() ? RoundingError() : rounding_error(source.steps, *type, {sizes});
    if (source.inputs.size() > 1) {  // The others' own bounds move too, if only as literals that round.
      const double epsilon = epsilon_of(*type);
      for (const Term& term : source.inputs) {
        error += weight(term) * (errors.at(term.index) + (epsilon * sizes[term.index]));
      }
    }
    for (const Term& term : source.inputs) {
      if (!std::ranges::binary_search(inputs, term.index)) continue;
      const double shift = error / weight(term);
      if (!is_linear || !(shift < sizes.at(term.index) / 4)) return {};
      errors[term.index] = std::max(errors[term.index], shift);
    }
  }
  return errors;
}

/// The query with each strict bound that is a literal moved inwards, if it rounds that way: a witness of `x > 0.1` must
/// not be the very float that the literal stands for.
Query inside_rounded_literals(Query query, const FloatTypes& types) {
  for (Region& region : query.regions) {
    for (auto [range, type] : std::views::zip(region.box, types.inputs)) {
      if (type && range.lower_strict) range.lower = -at_most_rounded(-range.lower, Grid(*type));
      if (type && range.upper_strict) range.upper = at_most_rounded(range.upper, Grid(*type));
    }
  }
  const auto is_empty = [](const InputRange& range, FloatType type) {
    return type && (range.lower_strict || range.upper_strict) && !Grid(*type).inside(range);
  };
  std::erase_if(query.regions, [&](const Region& region) {
    return std::ranges::contains(std::views::zip_transform(is_empty, region.box, types.inputs), true);
  });
  for (Constraint& constraint : query.constraints) {
    const FloatType type = types.of(constraint);
    if (type && constraint.strict && constraint.steps.empty()) {
      constraint.bound = at_most_rounded(constraint.bound, Grid(*type));
    }
  }
  return query;
}

}  // namespace

bool declares_floats(const Query& query) {
  const auto is_declared = [](const QueryTensor& tensor) { return float_type_of(tensor).has_value(); };
  return std::ranges::any_of(query.inputs, is_declared) || std::ranges::any_of(query.outputs, is_declared);
}

std::optional<Query> widened_by_rounding(Query query, const Graph& graph, const std::stop_token& stop) {
  if (query.simplified_exactly) return {};
  if (!declares_floats(query) || query.regions.empty()) return query;
  const FloatTypes types(query);
  const std::optional<std::vector<double>> errors = errors_of_bounds(query, types);
  if (!errors) return {};
  for (Region& region : query.regions) {
    for (auto [range, type, error] : std::views::zip(region.box, types.inputs, *errors)) {
      if (!type) continue;
      if (error > 0) move_ends_out(range, error);
      range.lower = -rounded_up(-range.lower, Grid(*type));
      range.upper = rounded_up(range.upper, Grid(*type));
    }
  }
  std::vector<double> inputs;
  std::vector<double> outputs;
  if (std::ranges::any_of(query.constraints, [](const Constraint& constraint) { return !constraint.steps.empty(); })) {
    const Box hull = hull_of(query);
    inputs = magnitudes_in(hull);
    const Network network = lower(graph, {.arithmetic = Arithmetic::float32});
    outputs = magnitudes_in(compute_bounds(network, hull, {.stop = stop}).output);
  }
  for (Constraint& constraint : query.constraints) {
    const FloatType type = types.of(constraint);
    if (!type) continue;
    if (constraint.steps.empty()) {
      constraint.bound = rounded_up(constraint.bound, Grid(*type));
    } else if (const double error = rounding_error(constraint.steps, *type, {inputs, outputs}).bound;
               std::isfinite(error)) {
      constraint.bound = constraint.bound + Number(error);
    } else {
      constraint = {};  // It may overflow, and so hold anywhere.
    }
  }
  return query;
}

Query read_in_float32(Query query) {
  if (declares_floats(query)) return query;
  for (std::vector<QueryTensor>* tensors : {&query.inputs, &query.outputs}) {
    for (QueryTensor& tensor : *tensors) {
      if (tensor.element_type == "real") tensor.element_type = "float32";
    }
  }
  using Kind = QueryStep::Kind;
  for (Constraint& constraint : query.constraints) {
    if (!constraint.outputs.empty() && constraint.outputs.back().index >= query.output_size()) continue;
    constraint.steps = {{.kind = Kind::literal}};
    for (const auto& [terms, kind] :
         {std::pair(&constraint.inputs, Kind::input), {&constraint.outputs, Kind::output}}) {
      for (const Term& term : *terms) {
        constraint.steps.append_range(std::vector<QueryStep>{{.kind = Kind::literal, .literal = term.coefficient},
                                                             {.kind = kind, .index = term.index},
                                                             {.kind = Kind::multiply},
                                                             {.kind = Kind::add}});
      }
    }
    constraint.steps.push_back({.kind = Kind::literal, .literal = constraint.bound});
    constraint.steps.push_back({.kind = Kind::subtract});
  }
  return query;
}

// The assertions have no negations left, so it is enough that rounding makes no true comparison false.
bool holds_with_rounding(const Query& query, const Witness& witness) {
  const FloatTypes types(query);
  if (query.simplified_exactly || !holds_exactly(inside_rounded_literals(query, types), witness)) return false;
  const auto fails_rounded = [&](const Constraint& constraint) {
    const FloatType type = types.of(constraint);
    if (!type || constraint.steps.empty()) return false;
    const double violation = rounded_value(constraint.steps, *type, {witness.inputs, witness.outputs});
    return !(constraint.strict ? violation < 0 : violation <= 0);
  };
  for (std::uint32_t index = 0; index < query.constraints.size(); ++index) {
    if (fails_rounded(query.constraints[index]) && meets(query, {index}, witness.inputs, witness.outputs)) return false;
  }
  return std::ranges::none_of(query.computed_bounds, [&](const ComputedBounds& bounds) {
    if (!fails_rounded(bounds.source)) return false;
    // An input whose range holds no float is let off its exact bounds, but not the rounded ones.
    return std::ranges::binary_search(witness.nearest_inputs, bounds.inputs.at(0)) ||
           meets({.constraints = {bounds.source}}, {0}, witness.inputs, {});
  });
}

Query narrowed_by_rounding(const Query& query, const Witness& witness) {
  const FloatTypes types(query);
  Query narrowed = inside_rounded_literals(query, types);
  const std::vector<double> errors = errors_of_bounds(query, types).value_or(std::vector<double>());
  for (Region& region : narrowed.regions) {
    for (auto [range, error] : std::views::zip(region.box, errors)) {
      if (error > 0 && range.upper - range.lower > Number(4 * error)) move_ends_out(range, -error);
    }
  }
  const std::vector<double> inputs = with_headroom(witness.inputs);
  const std::vector<double> outputs = with_headroom(witness.outputs);
  for (Constraint& constraint : narrowed.constraints) {
    const FloatType type = types.of(constraint);
    if (!type || constraint.steps.empty()) continue;
    const double error = rounding_error(constraint.steps, *type, {inputs, outputs}).bound;
    if (std::isfinite(error)) constraint.bound = constraint.bound - Number(error);
  }
  return narrowed;
}

}  // namespace nir::verifier
