#include "src/verify/float32/float_query.hpp"

#include <algorithm>
#include <array>
#include <cmath>
#include <limits>
#include <optional>
#include <ranges>
#include <span>
#include <vector>

#include <nir/bounds.hpp>
#include <nir/lower.hpp>

#include "src/verify/certify/grid.hpp"

namespace nir::verifier {
namespace {

constexpr std::array float_types{ElementType::float16, ElementType::bfloat16, ElementType::float32,
                                 ElementType::float64};

std::optional<ElementType> float_type_of(const QueryTensor& tensor) {
  const auto* type =
      std::ranges::find_if(float_types, [&](ElementType type) { return to_string(type) == tensor.element_type; });
  return type == float_types.end() ? std::nullopt : std::optional(*type);
}

std::vector<std::optional<ElementType>> float_types_of(std::span<const QueryTensor> tensors) {
  std::vector<std::optional<ElementType>> types;
  for (const QueryTensor& tensor : tensors) types.insert(types.end(), tensor.size(), float_type_of(tensor));
  return types;
}

/// What is beyond the type's finite values stays.
Number rounded_up(const Number& number, const Grid& grid) {
  return std::max(number, Number(grid.at_or_above(std::min(number.rounded_up(), grid.highest()))));
}

/// The lesser of a number and the value of the type that it rounds to.
Number at_most_rounded(const Number& number, const Grid& grid) {
  return std::min(number, Number(grid.nearest(std::clamp(number.rounded_down(), -grid.highest(), grid.highest()))));
}

/// Whether it compares a variable with a literal or with another variable, which rounds nothing.
bool is_comparison(const Constraint& constraint, std::size_t outputs) {
  std::vector<Term> terms = constraint.inputs;
  terms.append_range(constraint.outputs);
  const auto is_unit = [](const Term& term) { return term.coefficient * term.coefficient == Number(1); };
  const auto is_variable = [&](const Term& term) { return term.index < outputs; };
  return std::ranges::all_of(terms, is_unit) && std::ranges::all_of(constraint.outputs, is_variable) &&
         (terms.size() == 1 || (terms.size() == 2 && constraint.bound.sign() == 0));
}

double magnitude_of(std::span<const Term> terms, const Box& box) {
  double sum = 0;
  for (const Term& term : terms) {
    sum += std::abs(term.coefficient.rounded_up()) * std::max(-box.lower[term.index], box.upper[term.index]);
  }
  return sum;
}

Box hull_of(const Query& query) {
  constexpr double infinity = std::numeric_limits<double>::infinity();
  Box hull{.lower = std::vector(query.input_size(), infinity), .upper = std::vector(query.input_size(), -infinity)};
  for (const Region& region : query.regions) {
    for (std::size_t i = 0; i < region.box.size(); ++i) {
      hull.lower[i] = std::min(hull.lower[i], region.box[i].lower.rounded_down());
      hull.upper[i] = std::max(hull.upper[i], region.box[i].upper.rounded_up());
    }
  }
  return hull;
}

/// Ranges of the outputs, and after them of the products. A factor counts as at least one, which covers every partial
/// product and what underflow takes from it.
Box ranges_of_terms(const Query& query, const Network& network, const Box& inputs, const std::stop_token& stop) {
  Box ranges = compute_bounds(network, inputs, {.stop = stop}).output;
  for (const Monomial& product : query.products) {
    double size = 1;
    for (const std::uint32_t i : product.inputs) size *= std::max({1.0, -inputs.lower[i], inputs.upper[i]});
    for (const std::uint32_t i : product.outputs) size *= std::max({1.0, -ranges.lower[i], ranges.upper[i]});
    ranges.lower.push_back(-size);
    ranges.upper.push_back(size);
  }
  return ranges;
}

void loosen(Constraint& constraint, const Grid& grid, const Box& inputs, const Box& outputs, std::size_t degree) {
  const auto roundings = static_cast<double>(constraint.inputs.size() + constraint.outputs.size() + degree + 1);
  const double spacing_at_one = grid.at_or_above(std::nextafter(1.0, 2.0)) - 1;
  const double size = magnitude_of(constraint.inputs, inputs) + magnitude_of(constraint.outputs, outputs) +
                      std::abs(constraint.bound.rounded_up());
  const double underflow = grid.at_or_above(std::numeric_limits<double>::denorm_min());
  if (size < grid.highest() / 4 && roundings * spacing_at_one < 1) {
    constraint.bound = constraint.bound + Number(roundings * ((spacing_at_one * size) + underflow));
  } else {
    constraint = {};  // It may overflow, and so hold anywhere.
  }
}

}  // namespace

bool declares_floats(const Query& query) {
  const auto is_declared = [](const QueryTensor& tensor) { return float_type_of(tensor).has_value(); };
  return std::ranges::any_of(query.inputs, is_declared) || std::ranges::any_of(query.outputs, is_declared);
}

Query inside_rounded_literals(Query query) {
  const auto input_types = float_types_of(query.inputs);
  const auto output_types = float_types_of(query.outputs);
  for (Region& region : query.regions) {
    for (auto [range, type] : std::views::zip(region.box, input_types)) {
      if (type && range.lower_strict) range.lower = -at_most_rounded(-range.lower, Grid(*type));
      if (type && range.upper_strict) range.upper = at_most_rounded(range.upper, Grid(*type));
    }
  }
  const auto is_empty = [](const InputRange& range, std::optional<ElementType> type) {
    return type && (range.lower_strict || range.upper_strict) && !Grid(*type).inside(range);
  };
  std::erase_if(query.regions, [&](const Region& region) {
    return std::ranges::contains(std::views::zip_transform(is_empty, region.box, input_types), true);
  });
  for (Constraint& constraint : query.constraints) {
    if (!constraint.strict || constraint.outputs.empty() || !is_comparison(constraint, output_types.size())) continue;
    if (const std::optional<ElementType> type = output_types[constraint.outputs.front().index]) {
      constraint.bound = at_most_rounded(constraint.bound, Grid(*type));
    }
  }
  return query;
}

Query with_own_rounding(Query query, const Graph& graph, const std::stop_token& stop) {
  if (!declares_floats(query) || query.regions.empty()) return query;
  const auto input_types = float_types_of(query.inputs);
  auto output_types = float_types_of(query.outputs);
  std::size_t degree = 1;
  for (const Monomial& product : query.products) {
    output_types.push_back(product.inputs.empty() ? output_types.at(product.outputs.front())
                                                  : input_types.at(product.inputs.front()));
    degree = std::max(degree, product.inputs.size() + product.outputs.size());
  }
  for (Region& region : query.regions) {
    for (std::size_t i = 0; i < region.box.size(); ++i) {
      if (!input_types.at(i)) continue;
      const Grid grid(*input_types[i]);
      region.box[i].lower = -rounded_up(-region.box[i].lower, grid);
      region.box[i].upper = rounded_up(region.box[i].upper, grid);
    }
  }
  Box inputs;
  std::optional<Box> outputs;
  for (Constraint& constraint : query.constraints) {
    if (constraint.inputs.empty() && constraint.outputs.empty()) continue;
    const std::optional<ElementType> type = constraint.outputs.empty()
                                                ? input_types.at(constraint.inputs.front().index)
                                                : output_types.at(constraint.outputs.front().index);
    if (!type) continue;
    if (is_comparison(constraint, query.output_size())) {
      constraint.bound = rounded_up(constraint.bound, Grid(*type));
      continue;
    }
    if (!outputs) {
      inputs = hull_of(query);
      outputs = ranges_of_terms(query, lower(graph, {.arithmetic = Arithmetic::float32}), inputs, stop);
    }
    loosen(constraint, Grid(*type), inputs, *outputs, degree);
  }
  return query;
}

}  // namespace nir::verifier
