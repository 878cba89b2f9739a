#include "src/verify/reduce/quantized/input_terms.hpp"

#include <algorithm>
#include <array>
#include <cmath>
#include <ranges>
#include <utility>

#include "src/verify/attack/replay.hpp"
#include "src/verify/network/rounding.hpp"
#include "src/verify/optimizer/simplex.hpp"

namespace nir::verifier {
namespace {

constexpr std::int64_t operations_for_a_cell = 1'000'000;

/// A point of a cell that meets a case, in rationals that are then rounded. Throws `Undecided`.
std::optional<std::vector<double>> solve(const Query& query, const Case& conjunction, const Box& cell,
                                         std::span<const double> outputs) {
  std::map<std::size_t, std::size_t> columns;
  std::vector<ExactRange> ranges;
  for (std::size_t i = 0; i < cell.lower.size(); ++i) {
    if (cell.lower[i] == cell.upper[i]) continue;
    columns[i] = ranges.size();
    ranges.push_back(
        {.lower = DeltaRational{.real = Number(cell.lower[i])}, .upper = DeltaRational{.real = Number(cell.upper[i])}});
  }
  Simplex simplex(std::move(ranges));
  for (const std::uint32_t index : conjunction) {
    const Constraint& constraint = query.constraints[index];
    Number bound = constraint.bound;
    std::vector<Number> coefficients(columns.size());
    for (const Term& term : constraint.outputs) bound = bound - term.coefficient * Number(outputs[term.index]);
    for (const Term& term : constraint.inputs) {
      if (columns.contains(term.index)) {
        coefficients[columns[term.index]] = term.coefficient;
      } else {
        bound = bound - term.coefficient * Number(cell.lower[term.index]);
      }
    }
    simplex.require(std::move(coefficients), DeltaRational::upper_bound(bound, constraint.strict));
  }
  WorkBudget budget{.operations = operations_for_a_cell};
  const std::optional<std::vector<Number>> solution = simplex.solve(budget);
  if (!solution) return {};
  std::vector<double> point = cell.lower;
  for (const auto [input, column] : columns) point[input] = static_cast<float>((*solution)[column].rounded_down());
  return point;
}

/// Moves each of a constraint's inputs by a share of the way to the face that favours it.
std::vector<double> towards(std::vector<double> point, const Constraint& constraint, const Box& cell, double share) {
  for (const Term& term : constraint.inputs) {
    const double face = (term.coefficient.sign() > 0 ? cell.lower : cell.upper)[term.index];
    if (face != point[term.index]) point[term.index] = static_cast<float>(std::lerp(point[term.index], face, share));
  }
  return point;
}

}  // namespace

InputTerms::InputTerms(InputCodes& front, std::span<const std::size_t> inputs, std::span<const Box> boxes) {
  Box hull{.lower = boxes.front().lower, .upper = boxes.front().lower};
  for (const std::size_t input : inputs) {
    if (!front.is_quantized(input)) continue;
    inputs_[input].place = front.code_index_of(input);
    for (const Box& box : boxes) {
      hull.lower[input] = std::min(hull.lower[input], box.lower[input]);
      hull.upper[input] = std::max(hull.upper[input], box.upper[input]);
    }
  }
  auto runs = code_runs(hull, std::array{&front}, {}).value();
  std::size_t longest = 0;
  for (auto& [input, coded] : inputs_) {
    coded.runs = std::move(runs[input]);
    longest = std::max(longest, coded.runs.size());
  }

  std::vector<std::vector<double>> codes;  // Of each input's first run, of its second, and so on.
  for (std::size_t run = 0; run < longest; ++run) {
    for (const auto& [input, coded] : inputs_) {
      hull.lower[input] = coded.runs[std::min(run, coded.runs.size() - 1)].first;
    }
    codes.push_back(front.encode(hull.lower));
  }
  for (Coded& coded : inputs_ | std::views::values) {
    // The first run's start says nothing of the step, as it may be saturated.
    const double steps = coded.runs.size() > 2 ? codes.back()[coded.place] - codes[1][coded.place] : 0;
    coded.slope = steps == 0 ? 0 : (coded.runs.back().first - coded.runs[1].first) / steps;
    coded.least = infinity;
    coded.most = -infinity;
    for (const auto& [run, at_run] : std::views::zip(coded.runs, codes)) {
      const Number line = Number(coded.slope) * Number(at_run[coded.place]);
      coded.least = std::min(coded.least, (Number(run.first) - line).rounded_down());
      coded.most = std::max(coded.most, (Number(run.last) - line).rounded_up());
    }
  }
}

void InputTerms::restate(Constraint& constraint) const {
  for (Term& term : constraint.inputs) {
    if (!inputs_.contains(term.index)) continue;
    const Coded& coded = inputs_.at(term.index);
    constraint.bound =
        constraint.bound - term.coefficient * Number(term.coefficient.sign() > 0 ? coded.least : coded.most);
    term = {.index = static_cast<std::uint32_t>(coded.place), .coefficient = term.coefficient * Number(coded.slope)};
  }
  std::erase_if(constraint.inputs, [](const Term& term) { return term.coefficient.sign() == 0; });
  std::ranges::sort(constraint.inputs, {}, &Term::index);
}

Box InputTerms::cell_of(const std::vector<double>& point, const Box& box) const {
  Box cell{.lower = point, .upper = point};
  for (const auto& [input, coded] : inputs_) {
    const Grid::Run& run = *std::ranges::lower_bound(coded.runs, point[input], {}, &Grid::Run::last);
    cell.lower[input] = std::max(run.first, box.lower[input]);
    cell.upper[input] = std::min(run.last, box.upper[input]);
  }
  return cell;
}

Realisation InputTerms::realise(const Query& query, const Case& conjunction, std::vector<double> point, const Box& box,
                                std::span<const double> outputs) const {
  if (meets(query, conjunction, point, outputs)) return {.inputs = std::move(point)};
  const Box cell = cell_of(point, box);
  try {
    const std::optional<std::vector<double>> vertex = solve(query, conjunction, cell, outputs);
    if (!vertex) return {};
    // Rounding may have put the vertex just outside, so it steps inwards by ever less.
    for (int halvings = 0; halvings <= 24; halvings += 2) {
      point = *vertex;
      for (const std::uint32_t index : conjunction) {
        if (meets(query, {index}, point, outputs)) continue;
        point = towards(std::move(point), query.constraints[index], cell, std::ldexp(1.0, -halvings));
      }
      if (meets(query, conjunction, point, outputs)) return {.inputs = std::move(point)};
    }
  } catch (const Undecided&) {
    return {.is_doubtful = true};
  }
  return {.is_doubtful = true};
}

}  // namespace nir::verifier
