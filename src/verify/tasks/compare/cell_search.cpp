#include "src/verify/tasks/compare/cell_search.hpp"

#include <algorithm>
#include <cmath>
#include <ranges>
#include <utility>

#include <nir/robustness.hpp>

#include "src/verify/bounds/domain.hpp"
#include "src/verify/lower/flat_vectors.hpp"
#include "src/verify/network/rounding.hpp"
#include "src/verify/resources/threads.hpp"
#include "src/verify/tasks/compare/best_first.hpp"
#include "src/verify/tasks/compare/claims.hpp"

namespace nir::verifier {
namespace {

constexpr std::size_t most_table_entries = std::size_t{1} << 24;
constexpr std::size_t blocks_per_run = 16;  // Running both models costs more than bounding one.
constexpr std::string_view only_by_rounding = "a float kernel that rounds differently may give other outputs";

/// Rounded up, and infinite for NaN.
double gap(double high, double low) {
  const double difference = high - low;
  return std::isnan(difference) ? infinity : difference + (std::abs(difference) * sum_error(0));
}

double largest_difference(std::span<const double> one, std::span<const double> other) {
  double largest = 0;
  for (const auto [a, b] : std::views::zip(one, other)) largest = std::max(largest, difference_of(a, b));
  return largest;
}

/// The least double that is not below any of the differences.
double exact_bound(std::span<const double> one, std::span<const double> other) {
  double bound = largest_difference(one, other);
  for (const auto [a, b] : std::views::zip(one, other)) {
    if (std::isfinite(a - b)) bound = std::max(bound, (Number(std::max(a, b)) - Number(std::min(a, b))).rounded_up());
  }
  return bound;
}

}  // namespace

CellSearch::CellSearch(ComparisonState& state, const Box& inputs)
    : state_(state),
      inputs_(inputs),
      models_{ComparedModel(state.first, inputs, *state.options.search.arithmetic),
              ComparedModel(state.second, inputs, *state.options.search.arithmetic)} {}

std::unique_ptr<CellSearch> CellSearch::make(ComparisonState& state) {
  const auto takes_floats = [](const Graph& graph) {
    return std::ranges::all_of(input_types(graph), [](ElementType type) { return type == ElementType::float32; });
  };
  if (state.arithmetic != Arithmetic::quantized || state.region.regions.size() != 1 || !takes_floats(state.first) ||
      !takes_floats(state.second)) {
    return nullptr;
  }
  auto search = std::make_unique<CellSearch>(state, typed_box(state.region.regions.front(), input_grids(state.pair)));
  std::vector<InputCodes*> codes;
  for (ComparedModel& model : search->models_) {
    if (model.has_table()) codes.push_back(model.codes());
  }
  if (codes.empty()) return nullptr;
  const std::size_t most = most_table_entries / codes.size() / std::max(1UZ, search->models_[0].output_size());
  search->cells_ = CodeCells::cut(search->inputs_, codes, most, state.deadline.token());
  if (!search->cells_) return nullptr;
  for (ComparedModel& model : search->models_) {
    const std::size_t bytes = 4 * model.prepared().fused().neuron_count * max_block_lanes * sizeof(double);
    if (model.has_table()) {
      model.tabulate(*search->cells_, thread_count(state.options.search.threads, bytes, state.options.search.memory),
                     state.deadline);
    }
  }
  return state.deadline.expired() ? nullptr : std::move(search);
}

ComparedModel* CellSearch::searched_model() {
  ComparedModel* found = std::ranges::find(models_, false, &ComparedModel::has_table);
  return found == models_.end() ? nullptr : found;
}

CellSearch::OpenBlock CellSearch::assess(CodeCells::Block block, double known_bound) {
  ComparedModel* searched = searched_model();
  const Box ranges = searched ? searched->bound(cells_->box_of(block), state_.deadline.token()) : Box();
  const auto ends = [&](const ComparedModel& model, std::size_t cell) {
    return model.has_table() ? std::pair(model.lower(cell), model.upper(cell))
                             : std::pair(std::span(ranges.lower), std::span(ranges.upper));
  };
  OpenBlock open{.block = std::move(block), .bound = -1};
  cells_->for_each_cell(open.block, [&](std::size_t cell) {
    const auto [first_lower, first_upper] = ends(models_[0], cell);
    const auto [second_lower, second_upper] = ends(models_[1], cell);
    for (std::size_t i = 0; i < first_lower.size(); ++i) {
      const double bound = std::max(gap(first_upper[i], second_lower[i]), gap(second_upper[i], first_lower[i]));
      if (bound <= open.bound) continue;
      open.bound = bound;
      open.worst_cell = cell;
    }
  });
  open.bound = std::clamp(open.bound, 0.0, known_bound);
  return open;
}

CellSearch::Settled CellSearch::search_cell(const OpenBlock& open, const Outcomes& outcomes) {
  Box constants = outcomes.front();
  for (const Box& outcome : outcomes) {
    if (!std::isfinite(largest_difference(outcome.lower, outcome.upper))) return {.bound = open.bound};
    widen(constants, outcome);
  }
  const auto is_finite = [](double value) { return std::isfinite(value); };
  if (!std::ranges::all_of(constants.lower, is_finite)) return {.bound = open.bound};
  while (true) {
    const Number limit = state_.target();
    const VerifyResult answer = searched_model()->prepared().verify(
        exceeding_constants(cells_->box_of(open.block), constants, limit), state_.deadline.slice({}));
    if (answer.verdict == Verdict::unsat) return {.bound = std::min(open.bound, limit.rounded_up()), .on_target = true};
    if (answer.verdict == Verdict::unknown) state_.reason = answer.reason;
    if (!answer.witness) return {.bound = open.bound};
    state_.sampler.run(answer.witness->inputs);
    state_.reached = std::max({state_.reached, largest_difference(constants.lower, answer.witness->outputs),
                               largest_difference(constants.upper, answer.witness->outputs)});
    if (state_.target() <= limit) return {.bound = open.bound};
  }
}

CellSearch::Settled CellSearch::settle(const OpenBlock& open) {
  const std::vector<double> point = cells_->middle_of(open.worst_cell);
  const Outcomes outcomes = tabled_model().outcomes(point);
  if (searched_model() != nullptr) return search_cell(open, outcomes);
  double bound = 0;
  for (const Box& other : models_[1].outcomes(point)) {
    for (const Box& outcome : outcomes) {
      bound = std::max({bound, exact_bound(outcome.lower, other.upper), exact_bound(outcome.upper, other.lower)});
    }
  }
  bound = std::min(bound, open.bound);
  state_.reached = std::max(state_.reached, bound);
  return {.bound = bound, .on_target = bound <= state_.target().rounded_down()};
}

Verdict CellSearch::bound() {
  BestFirst<OpenBlock> blocks(state_);
  blocks.add(assess(cells_->whole(), state_.proved()));
  std::size_t taken = 0;
  bool all_on_target = true;
  const Verdict verdict = blocks.run([&](const OpenBlock& top) {
    if (top.block.is_one_cell() || taken++ % blocks_per_run == 0) {
      state_.sampler.run(cells_->middle_of(top.worst_cell));
    }
    if (top.block.is_one_cell()) {
      const Settled cell = settle(top);
      blocks.close(cell.bound);
      all_on_target = all_on_target && cell.on_target;
    } else {
      auto [low, high] = top.block.halves();
      blocks.add(assess(std::move(low), top.bound));
      blocks.add(assess(std::move(high), top.bound));
    }
    return true;
  });
  if (verdict != Verdict::unsat) return verdict;
  const bool rounding_matters = state_.reached > state_.observed() * (1 + ComparisonState::tolerance);
  if (all_on_target && (state_.options.at_most || !rounding_matters)) return Verdict::unsat;
  if (state_.deadline.expired()) return Verdict::timed_out;
  if (state_.reached > state_.observed()) state_.reason = only_by_rounding;
  return Verdict::unknown;
}

std::optional<std::size_t> CellSearch::class_in(ComparedModel& model, std::size_t cell) {
  const std::size_t top = top_class(model.lower(cell));
  const double least = model.lower(cell)[top];
  if (std::ranges::count_if(model.upper(cell), [&](double upper) { return upper >= least; }) == 1) return top;
  const Outcomes outcomes = model.outcomes(cells_->middle_of(cell));
  const std::size_t own = top_class(outcomes.front().lower);
  const bool agree = std::ranges::all_of(outcomes, [&](const Box& outcome) {
    std::vector<double> worst = outcome.upper;
    worst[own] = outcome.lower[own];
    return top_class(worst) == own;
  });
  return agree ? std::optional(own) : std::nullopt;
}

// Where the quantized model changes its class from one float to the next, the other is unlikely to.
void CellSearch::look_across(std::size_t cell, std::size_t input) {
  std::vector<double> point = cells_->middle_of(cell);
  point[input] = cells_->box_of(cells_->block_of(cell)).lower[input];
  state_.sampler.run(point);
  point[input] = std::nextafter(static_cast<float>(point[input]), -HUGE_VALF);
  state_.sampler.run(point);
}

std::optional<Verdict> CellSearch::decide_classes() {
  std::vector<std::optional<std::size_t>> classes;
  bool certain = true;
  for (std::size_t cell = 0; cell < cells_->count() && !state_.sampler.class_change(); ++cell) {
    classes.push_back(class_in(tabled_model(), cell));
    if (!classes.back() || (searched_model() == nullptr && class_in(models_[1], cell) != classes.back())) {
      certain = false;
      state_.sampler.run(cells_->middle_of(cell));
    } else if (searched_model() != nullptr && classes.back() != classes.front()) {
      for (const auto [neighbour, input] : cells_->neighbours_below(cell)) {
        if (classes[neighbour] != classes.back()) look_across(cell, input);
      }
    }
    if (state_.deadline.expired()) return Verdict::timed_out;
  }
  if (state_.sampler.class_change()) return Verdict::sat;
  if (!certain) {
    state_.reason = only_by_rounding;
    return Verdict::unknown;
  }
  if (searched_model() == nullptr) return Verdict::unsat;
  if (std::ranges::count(classes, classes.front()) != std::ssize(classes)) return {};
  const VerifyResult answer = searched_model()->prepared().verify(
      leaving_class(inputs_, models_[0].output_size(), *classes.front()), state_.deadline.slice({}));
  if (answer.witness) state_.sampler.run(answer.witness->inputs);
  if (answer.verdict == Verdict::unknown) state_.reason = answer.reason;
  return answer.verdict;
}

}  // namespace nir::verifier
