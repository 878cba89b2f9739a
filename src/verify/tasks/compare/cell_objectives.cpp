#include "src/verify/tasks/compare/cell_objectives.hpp"

#include <algorithm>
#include <cmath>
#include <ranges>
#include <utility>

#include <nir/robustness.hpp>

#include "src/verify/bounds/domain.hpp"
#include "src/verify/lower/flat_vectors.hpp"
#include "src/verify/network/rounding.hpp"
#include "src/verify/resources/threads.hpp"
#include "src/verify/resources/tuning.hpp"
#include "src/verify/tasks/compare/claims.hpp"

namespace nir::verifier {
namespace {

using Effort = MaximumLedger::Effort;
using Estimate = MaximumLedger::Estimate;
using TimeBudget = MaximumLedger::TimeBudget;

/// Rounded up, and infinite for NaN.
double gap(double high, double low) {
  const double difference = high - low;
  return std::isnan(difference) ? infinity : difference + (std::abs(difference) * sum_error(0));
}

/// The least double that is not below any of the differences.
double exact_bound(std::span<const double> one, std::span<const double> other) {
  double bound = largest_difference(one, other);
  for (const auto [a, b] : std::views::zip(one, other)) {
    if (std::isfinite(a - b)) bound = std::max(bound, (Number(std::max(a, b)) - Number(std::min(a, b))).rounded_up());
  }
  return bound;
}

std::optional<Box> finite_hull(std::span<const Box> outcomes) {
  Box hull = outcomes.front();
  for (const Box& outcome : outcomes) {
    if (!std::isfinite(largest_difference(outcome.lower, outcome.upper))) return {};
    widen(hull, outcome);
  }
  if (!std::ranges::all_of(hull.lower, [](double value) { return std::isfinite(value); })) return {};
  return hull;
}

}  // namespace

CellObjectives::CellObjectives(const ComparisonState& state, const Box& inputs)
    : deadline_(state.deadline),
      inputs_(inputs),
      models_{ComparedModel(state.first, inputs, *state.options.search.arithmetic),
              ComparedModel(state.second, inputs, *state.options.search.arithmetic)} {}

std::unique_ptr<CellObjectives> CellObjectives::make(const ComparisonState& state) {
  const auto takes_floats = [](const Graph& graph) {
    return std::ranges::all_of(input_types(graph), [](ElementType type) { return type == ElementType::float32; });
  };
  if (state.arithmetic != Arithmetic::quantized || state.region.regions.size() != 1 || !takes_floats(state.first) ||
      !takes_floats(state.second)) {
    return nullptr;
  }
  auto made = std::make_unique<CellObjectives>(state, typed_box(state.region.regions.front(), input_grids(state.pair)));
  std::vector<InputCodes*> codes;
  for (ComparedModel& model : made->models_) {
    if (model.has_table()) codes.push_back(model.codes());
  }
  if (codes.empty()) return nullptr;
  const std::size_t most =
      tuning::compare::most_table_entries / codes.size() / std::max(1UZ, made->models_[0].output_size());
  made->cells_ = CodeCells::cut(made->inputs_, codes, most, state.deadline.token());
  if (!made->cells_) return nullptr;
  for (ComparedModel& model : made->models_) {
    const std::size_t bytes = 4 * model.prepared().fused().neuron_count * max_block_lanes * sizeof(double);
    if (model.has_table()) {
      model.tabulate(*made->cells_, thread_count(state.options.search.threads, bytes, state.options.search.memory),
                     state.deadline);
    }
  }
  return state.deadline.expired() ? nullptr : std::move(made);
}

Estimate CellObjectives::bound_block(const Box& block) {
  const Box ranges = both_have_tables() ? Box() : other_model().bound(cells_->box_of(block), deadline_.token());
  const auto ends = [&](const ComparedModel& model, std::size_t cell) {
    return model.has_table() ? std::pair(model.lower(cell), model.upper(cell))
                             : std::pair(std::span(ranges.lower), std::span(ranges.upper));
  };
  Estimate largest{.bound = -1};
  cells_->for_each_cell(block, [&](std::size_t cell) {
    const auto [first_lower, first_upper] = ends(models_[0], cell);
    const auto [second_lower, second_upper] = ends(models_[1], cell);
    for (std::size_t i = 0; i < first_lower.size(); ++i) {
      const double bound = std::max(gap(first_upper[i], second_lower[i]), gap(second_upper[i], first_lower[i]));
      if (bound > largest.bound) largest = {.bound = bound, .hint = cell};
    }
  });
  largest.bound = std::max(largest.bound, 0.0);
  return largest;
}

double CellObjectives::bound_cell(std::size_t cell) {
  const std::vector<double> point = cells_->middle_of(cell);
  const std::vector<Box> outcomes = models_[0].outcomes(point);
  double bound = 0;
  for (const Box& other : models_[1].outcomes(point)) {
    for (const Box& outcome : outcomes) {
      bound = std::max({bound, exact_bound(outcome.lower, other.upper), exact_bound(outcome.upper, other.lower)});
    }
  }
  return bound;
}

const std::optional<Box>& CellObjectives::constants_in(std::size_t cell) {
  if (constants_cell_ != cell) constants_ = finite_hull(tabled_model().outcomes(cells_->middle_of(cell)));
  constants_cell_ = cell;
  return constants_;
}

MaximumLedger::Objective CellObjectives::difference() {
  const auto bound = [this](const Box& block, Effort effort) {
    if (effort == Effort::quick || !both_have_tables() || !CodeCells::is_one_cell(block)) return bound_block(block);
    const std::size_t cell = cells_->first_cell(block);
    return Estimate{.bound = bound_cell(cell), .hint = cell};
  };
  const auto search = [this](const Box& block, const Number& limit, TimeBudget time_budget) -> VerifyResult {
    if (!CodeCells::is_one_cell(block)) return {};
    const std::optional<Box>& constants = constants_in(cells_->first_cell(block));
    if (!constants) return {};
    return other_model().prepared().verify(exceeding_constants(cells_->box_of(block), *constants, limit),
                                           deadline_.slice(time_budget));
  };
  return {.cover = {cells_->whole()}, .is_discrete = true, .bound = bound, .search = search};
}

std::optional<std::size_t> CellObjectives::class_in(ComparedModel& model, std::size_t cell) {
  const std::size_t top = top_class(model.lower(cell));
  const double least = model.lower(cell)[top];
  if (std::ranges::count_if(model.upper(cell), [&](double upper) { return upper >= least; }) == 1) return top;
  const std::vector<Box> outcomes = model.outcomes(cells_->middle_of(cell));
  const std::size_t own = top_class(outcomes.front().lower);
  const bool agree = std::ranges::all_of(outcomes, [&](const Box& outcome) {
    std::vector<double> worst = outcome.upper;
    worst[own] = outcome.lower[own];
    return top_class(worst) == own;
  });
  return agree ? std::optional(own) : std::nullopt;
}

std::optional<std::size_t> CellObjectives::classify(std::size_t cell) {
  classes_.resize(cells_->count());
  const std::optional<std::size_t> top = class_in(tabled_model(), cell);
  if (top && (!both_have_tables() || class_in(other_model(), cell) == top)) classes_[cell] = top;
  return classes_[cell];
}

std::optional<std::size_t> CellObjectives::class_of(std::size_t cell) const {
  return cell < classes_.size() ? classes_[cell] : std::nullopt;
}

std::optional<std::size_t> CellObjectives::common_class() const {
  return std::ranges::count(classes_, class_of(0)) == std::ssize(classes_) ? class_of(0) : std::nullopt;
}

MaximumLedger::Objective CellObjectives::class_change() {
  const auto bound = [this](const Box&, Effort) {
    const bool all_classified = !classes_.empty() && !std::ranges::contains(classes_, std::optional<std::size_t>());
    return Estimate{.bound = both_have_tables() && all_classified ? 0.0 : 1.0};
  };
  const auto search = [this](const Box&, const Number&, TimeBudget time_budget) -> VerifyResult {
    const std::optional<std::size_t> top = common_class();
    if (!top) return {};
    return other_model().prepared().verify(leaving_class(inputs_, models_[0].output_size(), *top),
                                           deadline_.slice(time_budget));
  };
  return {.bound = bound, .search = search};
}

}  // namespace nir::verifier
