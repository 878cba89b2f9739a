#include "src/verify/tasks/compare/cell_search.hpp"

#include <algorithm>
#include <cmath>
#include <ranges>

#include "src/verify/proof/verdict.hpp"
#include "src/verify/resources/tuning.hpp"
#include "src/verify/tasks/compare/best_first.hpp"

namespace nir::verifier {
namespace {

using Effort = MaximumLedger::Effort;

constexpr std::string_view only_by_rounding = "a float kernel that rounds differently may give other outputs";

std::size_t longest_side(const Box& block) {
  return std::ranges::max(std::views::iota(0UZ, block.lower.size()), {},
                          [&](std::size_t side) { return block.upper[side] - block.lower[side]; });
}

/// Asks about the target until it is proved, or no counterexample raises it. Returns whether it is proved.
bool search_cell(ComparisonState& state, const Box& constants) {
  while (true) {
    const Number limit = state.target();
    const VerifyResult answer = state.ask(state.difference, limit, {});
    if (!answer.witness) return is_unsat(answer.verdict);
    state.reached = std::max({state.reached, largest_difference(constants.lower, answer.witness->outputs),
                              largest_difference(constants.upper, answer.witness->outputs)});
    if (state.target() <= limit) return false;
  }
}

/// Gives the current part, which is this one cell, its best bound. Returns whether that is within the target.
bool settle(ComparisonState& state, CellObjectives& objectives, std::size_t cell) {
  if (!objectives.both_have_tables()) {
    const std::optional<Box>& constants = objectives.constants_in(cell);
    return constants && search_cell(state, *constants);
  }
  state.difference.tighten(Effort::full);
  const double bound = state.difference.current()->bound.rounded_up;
  state.reached = std::max(state.reached, bound);
  return bound <= state.target().rounded_down();
}

// Where the quantized model changes its class from one float to the next, the other is unlikely to.
void sample_across(Sampler& sampler, const CodeCells& cells, std::size_t cell, std::size_t input) {
  std::vector<double> point = cells.middle_of(cell);
  point[input] = cells.box_of(cells.block_of(cell)).lower[input];
  sampler.run(point);
  point[input] = std::nextafter(static_cast<float>(point[input]), -HUGE_VALF);
  sampler.run(point);
}

}  // namespace

Ending bound_by_cells(ComparisonState& state, CellObjectives& objectives) {
  state.difference = MaximumLedger(objectives.difference(), state.difference);
  state.difference.tighten(Effort::quick);
  std::size_t taken = 0;
  bool all_on_target = true;
  const Ending ending = refine_best_first(state, [&](const MaximumLedger::Part& part) {
    const bool is_one_cell = CodeCells::is_one_cell(part.box);
    if (is_one_cell || taken++ % tuning::compare::blocks_per_run == 0) {
      state.sampler.run(objectives.cells().middle_of(part.hint));
    }
    if (!is_one_cell) return state.difference.split(longest_side(part.box));
    all_on_target = settle(state, objectives, part.hint) && all_on_target;
    state.difference.set_aside();
    return true;
  });
  if (ending != Ending::done || state.limit_is_broken()) return ending;
  const bool rounding_matters = state.reached > state.observed() * (1 + ComparisonState::tolerance);
  if (all_on_target && (state.options.at_most || !rounding_matters)) return Ending::done;
  if (state.deadline.expired()) return Ending::timed_out;
  if (state.reached > state.observed()) state.reason = only_by_rounding;
  return Ending::gave_up;
}

std::optional<Ending> decide_classes_by_cells(ComparisonState& state, CellObjectives& objectives) {
  const CodeCells& cells = objectives.cells();
  bool certain = true;
  for (std::size_t cell = 0; cell < cells.count() && !state.sampler.class_change(); ++cell) {
    const std::optional<std::size_t> top = objectives.classify(cell);
    if (!top) {
      certain = false;
      state.sampler.run(cells.middle_of(cell));
    } else if (!objectives.both_have_tables() && top != objectives.class_of(0)) {
      for (const auto [neighbour, input] : cells.neighbours_below(cell)) {
        if (objectives.class_of(neighbour) != top) sample_across(state.sampler, cells, cell, input);
      }
    }
    if (state.deadline.expired()) return Ending::timed_out;
  }
  if (state.sampler.class_change()) return Ending::done;
  if (!certain) {
    state.reason = only_by_rounding;
    return Ending::gave_up;
  }
  state.class_change = MaximumLedger(objectives.class_change(), state.class_change);
  if (objectives.both_have_tables()) {
    state.class_change.tighten(Effort::quick);
    return Ending::done;
  }
  if (!objectives.common_class()) return {};
  return ending_of(state.ask(state.class_change, Number(), {}).verdict);
}

}  // namespace nir::verifier
