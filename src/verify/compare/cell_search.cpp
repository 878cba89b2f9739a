#include "src/verify/compare/cell_search.hpp"

#include <algorithm>
#include <cfloat>
#include <cmath>
#include <queue>
#include <ranges>
#include <utility>

#include "src/verify/compare/claims.hpp"
#include "src/verify/lower/flat_vectors.hpp"
#include "src/verify/network/rounding.hpp"
#include "src/verify/resources/threads.hpp"

namespace nir::verifier {
namespace {

constexpr std::size_t most_table_entries = std::size_t{1} << 24;
constexpr std::size_t blocks_per_run = 16;  // Running both models costs more than bounding one.
constexpr std::string_view only_fused = "a runtime that fuses operators into integer kernels gives other outputs";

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

CellSearch::CellSearch(Study& study, const Box& inputs)
    : study_(study), inputs_(inputs), sides_{Side(study.first, inputs), Side(study.second, inputs)} {}

std::unique_ptr<CellSearch> CellSearch::make(Study& study) {
  const auto takes_floats = [](const Graph& graph) {
    return std::ranges::all_of(input_types(graph), [](ElementType type) { return type == ElementType::float32; });
  };
  if (study.arithmetic != Arithmetic::quantized || study.region.regions.size() != 1 || !takes_floats(study.first) ||
      !takes_floats(study.second)) {
    return nullptr;
  }
  auto search = std::make_unique<CellSearch>(study, typed_box(study.region.regions.front(), input_grids(study.pair)));
  std::vector<InputCodes*> codes;
  for (Side& side : search->sides_) {
    if (side.has_table()) codes.push_back(side.codes());
  }
  if (codes.empty()) return nullptr;
  const std::size_t most = most_table_entries / codes.size() / std::max(1UZ, search->sides_[0].output_size());
  search->cells_ = CodeCells::cut(search->inputs_, codes, most, study.deadline.token());
  if (!search->cells_) return nullptr;
  for (Side& side : search->sides_) {
    const std::size_t bytes = 4 * side.prepared().fused().neuron_count * max_block_lanes * sizeof(double);
    if (side.has_table()) {
      side.tabulate(*search->cells_, thread_count(study.options.search.threads, bytes, study.options.search.memory),
                    study.deadline);
    }
  }
  return study.deadline.expired() ? nullptr : std::move(search);
}

Side* CellSearch::searched_side() {
  Side* found = std::ranges::find(sides_, false, &Side::has_table);
  return found == sides_.end() ? nullptr : found;
}

Number CellSearch::target() const {
  if (study_.options.at_most) return *study_.options.at_most;
  const double known = std::max(study_.observed(), reached_);
  return Number(std::min(known + std::max(Study::tolerance * known, study_.resolution()), DBL_MAX));
}

CellSearch::OpenBlock CellSearch::assess(CodeCells::Block block, double known_bound) {
  Side* searched = searched_side();
  const Box ranges = searched ? searched->bound(cells_->box_of(block), study_.deadline.token()) : Box();
  const auto ends = [&](const Side& side, std::size_t cell) {
    return side.has_table() ? std::pair(side.lower(cell), side.upper(cell))
                            : std::pair(std::span(ranges.lower), std::span(ranges.upper));
  };
  OpenBlock open{.block = std::move(block), .bound = -1};
  cells_->for_each_cell(open.block, [&](std::size_t cell) {
    const auto [first_lower, first_upper] = ends(sides_[0], cell);
    const auto [second_lower, second_upper] = ends(sides_[1], cell);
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
  Box constants{.lower = outcomes.front(), .upper = outcomes.front()};
  for (const std::vector<double>& outcome : outcomes) {
    for (auto [lower, upper, value] : std::views::zip(constants.lower, constants.upper, outcome)) {
      if (!std::isfinite(value)) return {.bound = open.bound};
      lower = std::min(lower, value);
      upper = std::max(upper, value);
    }
  }
  while (true) {
    const Number limit = target();
    const VerifyResult answer = searched_side()->prepared().verify(
        straying(cells_->box_of(open.block), constants, limit), study_.deadline.slice({}));
    if (answer.verdict == Verdict::unsat) return {.bound = std::min(open.bound, limit.rounded_up()), .on_target = true};
    if (answer.verdict == Verdict::unknown) study_.reason = answer.reason;
    if (!answer.witness) return {.bound = open.bound};
    study_.observer.run(answer.witness->inputs);
    for (const std::vector<double>& outcome : outcomes) {
      reached_ = std::max(reached_, largest_difference(outcome, answer.witness->outputs));
    }
    if (target() <= limit) return {.bound = open.bound};
  }
}

CellSearch::Settled CellSearch::settle(const OpenBlock& open) {
  const std::vector<double> point = cells_->middle_of(open.worst_cell);
  const std::stop_token stop = study_.deadline.token();
  const Outcomes outcomes = tabled_side().outcomes(point, stop);
  if (searched_side() != nullptr && !stop.stop_requested()) return search_cell(open, outcomes);
  if (stop.stop_requested()) return {.bound = open.bound};
  double bound = 0;
  for (const std::vector<double>& other : sides_[1].outcomes(point, stop)) {
    for (const std::vector<double>& outcome : outcomes) bound = std::max(bound, exact_bound(outcome, other));
  }
  if (stop.stop_requested()) return {.bound = open.bound};
  reached_ = std::max(reached_, bound);
  return {.bound = bound, .on_target = bound <= target().rounded_down()};
}

Verdict CellSearch::bound() {
  const auto by_bound = [](const OpenBlock& one, const OpenBlock& other) { return one.bound < other.bound; };
  std::priority_queue<OpenBlock, std::vector<OpenBlock>, decltype(by_bound)> open;
  open.push(assess(cells_->whole(), study_.proved()));
  std::size_t taken = 0;
  double settled = 0;
  bool all_on_target = true;
  while (!open.empty() && open.top().bound > target().rounded_down()) {
    study_.prove(std::max(settled, open.top().bound));
    if (study_.limit_is_broken()) return Verdict::sat;
    if (study_.deadline.expired()) return Verdict::timed_out;
    const OpenBlock top = open.top();
    open.pop();
    if (top.block.is_one_cell() || taken++ % blocks_per_run == 0) {
      study_.observer.run(cells_->middle_of(top.worst_cell));
    }
    if (top.block.is_one_cell()) {
      const Settled cell = settle(top);
      settled = std::max(settled, cell.bound);
      all_on_target = all_on_target && cell.on_target;
    } else {
      auto [low, high] = top.block.halves();
      open.push(assess(std::move(low), top.bound));
      open.push(assess(std::move(high), top.bound));
    }
  }
  study_.prove(std::max(settled, open.empty() ? 0 : open.top().bound));
  const bool fusing_matters = reached_ > study_.observed() * (1 + Study::tolerance);
  if (all_on_target && (study_.options.at_most || !fusing_matters)) return Verdict::unsat;
  if (study_.deadline.expired()) return Verdict::timed_out;
  if (reached_ > study_.observed()) study_.reason = only_fused;
  return Verdict::unknown;
}

std::optional<std::size_t> CellSearch::class_in(Side& side, std::size_t cell) {
  const std::size_t top = top_class(side.lower(cell));
  const double least = side.lower(cell)[top];
  if (std::ranges::count_if(side.upper(cell), [&](double upper) { return upper >= least; }) == 1) return top;
  const Outcomes outcomes = side.outcomes(cells_->middle_of(cell), study_.deadline.token());
  const std::size_t own = top_class(outcomes.front());
  const bool agree = std::ranges::all_of(outcomes, [&](const auto& outcome) { return top_class(outcome) == own; });
  return agree ? std::optional(own) : std::nullopt;
}

// Where the quantized model changes its class from one float to the next, the other is unlikely to.
void CellSearch::look_across(std::size_t cell, std::size_t input) {
  std::vector<double> point = cells_->middle_of(cell);
  point[input] = cells_->box_of(cells_->block_of(cell)).lower[input];
  study_.observer.run(point);
  point[input] = std::nextafter(static_cast<float>(point[input]), -HUGE_VALF);
  study_.observer.run(point);
}

std::optional<Verdict> CellSearch::decide_classes() {
  std::vector<std::optional<std::size_t>> classes;
  bool certain = true;
  for (std::size_t cell = 0; cell < cells_->count() && !study_.observer.class_change(); ++cell) {
    classes.push_back(class_in(tabled_side(), cell));
    if (!classes.back() || (searched_side() == nullptr && class_in(sides_[1], cell) != classes.back())) {
      certain = false;
      study_.observer.run(cells_->middle_of(cell));
    } else if (searched_side() != nullptr && classes.back() != classes.front()) {
      for (const auto [neighbour, input] : cells_->neighbours_below(cell)) {
        if (classes[neighbour] != classes.back()) look_across(cell, input);
      }
    }
    if (study_.deadline.expired()) return Verdict::timed_out;
  }
  if (study_.observer.class_change()) return Verdict::sat;
  if (!certain) {
    study_.reason = only_fused;
    return Verdict::unknown;
  }
  if (searched_side() == nullptr) return Verdict::unsat;
  if (std::ranges::count(classes, classes.front()) != std::ssize(classes)) return {};
  const VerifyResult answer = searched_side()->prepared().verify(
      leaving_class(inputs_, sides_[0].output_size(), *classes.front()), study_.deadline.slice({}));
  if (answer.witness) study_.observer.run(answer.witness->inputs);
  if (answer.verdict == Verdict::unknown) study_.reason = answer.reason;
  return answer.verdict;
}

}  // namespace nir::verifier
