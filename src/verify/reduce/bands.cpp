#include "src/verify/reduce/bands.hpp"

#include <algorithm>
#include <cmath>
#include <map>
#include <numeric>
#include <ranges>
#include <set>
#include <utility>

#include <nir/builder.hpp>
#include <nir/expressions.hpp>

#include "src/verify/lower/flat_vectors.hpp"
#include "src/verify/reduce/restate.hpp"
#include "src/verify/resources/tuning.hpp"

namespace nir::verifier {
namespace {

using Row = std::vector<Term>;

/// A sum of inputs whose last coefficient is one, with the constraints that bound it.
struct Band {
  Row terms;
  std::optional<Number> lower;
  std::optional<Number> upper;
  std::vector<const Constraint*> sources;
};

std::vector<Band> find_bands(const Query& query) {
  std::map<std::vector<std::pair<std::uint32_t, Number>>, Band> by_sum;
  for (const Constraint* constraint : constraints_of_every_case(query)) {
    if (!constraint->outputs.empty() || constraint->inputs.size() < 2) continue;
    const Number& last = constraint->inputs.back().coefficient;
    Row terms;
    std::vector<std::pair<std::uint32_t, Number>> key;
    for (const auto& [index, coefficient] : constraint->inputs) {
      terms.push_back({.index = index, .coefficient = coefficient / last});
      key.emplace_back(index, terms.back().coefficient);
    }
    Band& band = by_sum.try_emplace(std::move(key), Band{.terms = std::move(terms)}).first->second;
    const Number end = constraint->bound / last;
    if (last.sign() > 0) band.upper = std::min(band.upper.value_or(end), end);
    if (last.sign() < 0) band.lower = std::max(band.lower.value_or(end), end);
    band.sources.push_back(constraint);
  }
  std::vector<Band> bands;
  for (Band& band : by_sum | std::views::values) {
    if (band.lower && band.upper && *band.lower <= *band.upper) bands.push_back(std::move(band));
  }
  // Each is solved for its last input, whose row then needs only those of earlier ones.
  std::ranges::stable_sort(bands, {}, [](const Band& band) { return band.terms.back().index; });
  return bands;
}

Row substituted(std::span<const Term> terms, std::span<const Row> rows) {
  std::map<std::uint32_t, Number> sums;
  for (const auto& [input, coefficient] : terms) {
    for (const Term& term : rows[input]) sums[term.index] = sums[term.index] + (coefficient * term.coefficient);
  }
  Row row;
  for (const auto& [index, coefficient] : sums) {
    if (coefficient.sign() != 0) row.push_back({.index = index, .coefficient = coefficient});
  }
  return row;
}

Row negated(Row row) {
  for (Term& term : row) term.coefficient = -term.coefficient;
  return row;
}

/// Adds a constraint to every case, unless the box implies it.
void require_in_every_case(Query& query, Constraint constraint) {
  Region& region = query.regions.front();
  Number most;
  for (const auto& [index, coefficient] : constraint.inputs) {
    most = most + (coefficient * (coefficient.sign() > 0 ? region.box[index].upper : region.box[index].lower));
  }
  if (most <= constraint.bound) return;
  for (Case& conjunction : region.cases) conjunction.push_back(static_cast<std::uint32_t>(query.constraints.size()));
  query.constraints.push_back(std::move(constraint));
}

Graph fed_by(const Graph& graph, std::span<const Row> rows) {
  Builder builder;
  const Value variables = builder.input("variables", Type::tensor(ElementType::float64, Dims{std::ssize(rows)}));
  Value flat;
  for (std::size_t position = 0; position < std::ranges::max(rows | std::views::transform(std::ranges::size));
       ++position) {
    std::vector<std::int64_t> indices;
    std::vector<double> weights;
    for (const Row& row : rows) {
      indices.push_back(position < row.size() ? row[position].index : 0);
      weights.push_back(position < row.size() ? row[position].coefficient.rounded_down() : 0);
    }
    const Value terms =
        gather(variables, Tensor::list(indices)) * builder.constant(Tensor::of<double>({std::ssize(rows)}, weights));
    flat = flat ? flat + terms : terms;
  }
  Values inputs;
  std::int64_t next = 0;
  for (const ValueId input : graph.inputs()) {
    const Extents extents = graph.type(input).extents().value();
    Extents own(static_cast<std::size_t>(element_count(extents)));
    std::ranges::iota(own, std::exchange(next, next + std::ssize(own)));
    inputs.push_back(cast(reshape(gather(flat, Tensor::list(own)), extents), graph.type(input).element));
  }
  for (const auto& [output, result] : std::views::zip(graph.outputs(), builder.splice(graph, inputs))) {
    builder.output(output.name, result);
  }
  return builder.finish();
}

}  // namespace

std::optional<Straightened> straighten_bands(const Graph& graph, const Query& query) {
  if (query.regions.size() != 1 || query.ball || !query.integers.empty() || !query.products.empty()) return {};
  const std::vector<Band> bands = find_bands(query);
  if (bands.empty() || !std::ranges::all_of(input_types(graph), is_float)) return {};
  const Region& original = query.regions.front();
  const std::size_t size = original.box.size();
  Straightened result{.query = {.inputs = {{.name = "variables", .shape = {std::ssize(original.box)}}},
                                .outputs = query.outputs,
                                .regions = {original}},
                      .is_band = std::vector<bool>(size)};
  for (std::uint32_t input = 0; input < size; ++input) {
    result.rows.push_back({{.index = input, .coefficient = Number(1.0)}});
  }
  Region& region = result.query.regions.front();
  std::set<const Constraint*> spent;
  for (const Band& band : bands) {
    const std::uint32_t input = band.terms.back().index;
    const Number width = original.box[input].upper - original.box[input].lower;
    if (result.is_band[input] || (*band.upper - *band.lower) * Number(tuning::bands::thinness) >= width) continue;
    Row row = negated(substituted(std::span(band.terms).first(band.terms.size() - 1), result.rows));
    row.push_back(band.terms.back());
    const bool is_exact = std::ranges::all_of(row, [](const Term& term) { return term.coefficient.is_double(); });
    if (!is_exact || row.size() > tuning::bands::most_terms) continue;
    result.rows[input] = std::move(row);
    result.is_band[input] = true;
    region.box[input] = {.lower = *band.lower, .upper = *band.upper};
    spent.insert_range(band.sources);
  }
  if (spent.empty()) return {};

  // Strict ends become closed ones, which can only add counterexamples.
  for (const Constraint& constraint : query.constraints) {
    result.query.constraints.push_back({.inputs = substituted(constraint.inputs, result.rows),
                                        .outputs = constraint.outputs,
                                        .bound = constraint.bound,
                                        .strict = constraint.strict});
  }
  for (Case& conjunction : region.cases) {
    std::erase_if(conjunction, [&](std::uint32_t index) { return spent.contains(&query.constraints[index]); });
  }
  for (const auto& [row, range, is_band] : std::views::zip(result.rows, original.box, result.is_band)) {
    if (!is_band) continue;
    require_in_every_case(result.query, {.inputs = row, .bound = range.upper});
    require_in_every_case(result.query, {.inputs = negated(row), .bound = -range.lower});
  }
  result.graph = fed_by(graph, result.rows);
  return result;
}

std::vector<std::vector<double>> Straightened::inputs_near(std::span<const double> variables) const {
  std::vector<std::vector<double>> found;
  // On a coarse grid, sums are exact in float32 too.
  for (const int bits : {53, 16}) {
    for (const double inwards : {0.0, 0.1, 0.5, 1.0}) {
      std::vector<double> own(std::from_range, variables);
      for (auto [value, range, in_band] : std::views::zip(own, query.regions.front().box, is_band)) {
        const double lower = range.lower.rounded_down();
        const double upper = range.upper.rounded_up();
        const double step = std::exp2(std::ceil(std::log2(std::max(-lower, upper) + 1e-30)) - bits);
        value = in_band ? std::lerp(value, std::midpoint(lower, upper), inwards) : std::trunc(value / step) * step;
      }
      std::vector<double>& inputs = found.emplace_back();
      for (const Row& row : rows) {
        inputs.push_back(std::ranges::fold_left(row, 0.0, [&](double sum, const Term& term) {
          return sum + (term.coefficient.rounded_down() * own[term.index]);
        }));
      }
    }
  }
  return found;
}

}  // namespace nir::verifier
