#include "src/verify/proof/maximum_ledger.hpp"

#include <algorithm>
#include <array>
#include <cmath>
#include <numeric>
#include <utility>

namespace nir::verifier {
namespace {

bool by_bound(const MaximumLedger::Part& one, const MaximumLedger::Part& other) { return one.bound < other.bound; }

}  // namespace

MaximumLedger::Bound MaximumLedger::Bound::of(const Number& number) {
  if (number.rounded_down() == number.rounded_up()) return {.rounded_up = number.rounded_up()};
  return {.rounded_up = number.rounded_up(), .exact = number};
}

bool MaximumLedger::Bound::operator<(const Bound& other) const {
  if (rounded_up != other.rounded_up) return rounded_up < other.rounded_up;
  return exact && (!other.exact || *exact < *other.exact);
}

MaximumLedger::MaximumLedger(Objective objective, const MaximumLedger& earlier)
    : objective_(std::move(objective)), set_aside_(earlier.largest()) {
  // An empty cover proves nothing new.
  if (objective_.cover.empty()) return;
  for (const Box& box : objective_.cover) {
    open_.push_back({.box = box, .root = open_.size(), .bound = set_aside_});
  }
  std::ranges::pop_heap(open_, by_bound);
  set_aside_ = {.rounded_up = 0};
}

MaximumLedger::Bound MaximumLedger::largest() const {
  return open_.empty() ? set_aside_ : std::max({set_aside_, open_.front().bound, open_.back().bound});
}

Verdict MaximumLedger::within(const Number& limit) const {
  return Bound::of(limit) < largest() ? Verdict::unknown : Verdict::unsat;
}

void MaximumLedger::tighten(Part& part, Effort effort) const {
  if (!objective_.bound) return;
  const Estimate estimate = objective_.bound(part.box, effort);
  if (const Bound found{.rounded_up = estimate.bound}; found < part.bound) part.bound = found;  // False for NaN.
  part.hint = estimate.hint;
}

void MaximumLedger::tighten(Effort effort) {
  if (!open_.empty()) tighten(open_.back(), effort);
}

VerifyResult MaximumLedger::ask(const Number& limit, TimeBudget time_budget) {
  if (open_.empty() || !objective_.search) return {};
  Part& part = open_.back();
  VerifyResult answer = objective_.search(part.box, limit, time_budget);
  if (answer.verdict == Verdict::unsat) part.bound = std::min(part.bound, Bound::of(limit));
  return answer;
}

bool MaximumLedger::split(std::size_t side) {
  if (open_.empty() || side >= open_.back().box.lower.size()) return false;
  std::array halves{open_.back(), open_.back()};
  const double lower = open_.back().box.lower[side];
  const double upper = open_.back().box.upper[side];
  const double middle = objective_.is_discrete ? std::floor(std::midpoint(lower, upper)) : std::midpoint(lower, upper);
  const bool is_inside = lower <= middle && middle < upper;
  if (!is_inside) return false;
  halves[0].box.upper[side] = middle;
  halves[1].box.lower[side] = objective_.is_discrete ? middle + 1 : middle;
  for (Part& half : halves) tighten(half, Effort::quick);
  // All that can throw comes before the parent is removed.
  if (open_.size() == open_.capacity()) open_.reserve(2 * open_.size());
  open_.pop_back();
  for (Part& half : halves) {
    open_.push_back(std::move(half));
    std::ranges::push_heap(open_, by_bound);
  }
  std::ranges::pop_heap(open_, by_bound);
  return true;
}

void MaximumLedger::set_aside() {
  if (open_.empty()) return;
  set_aside_ = std::max(set_aside_, open_.back().bound);
  open_.pop_back();
  if (!open_.empty()) std::ranges::pop_heap(open_, by_bound);
}

}  // namespace nir::verifier
