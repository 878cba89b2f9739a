#include "src/vnnlib/formula.hpp"

#include <algorithm>
#include <bit>
#include <ranges>
#include <utility>

#include <boost/container_hash/hash.hpp>
#include <fmt/format.h>
#include <nir/limits.hpp>

namespace nir::vnnlib {
namespace {

[[noreturn]] void fail_too_large() {
  throw Error(Failure::unsupported, "limit-exceeded",
              fmt::format("multiplied out, the query has more than the limit of {} entries", limits::query_entries));
}

std::size_t hash_of(const Constraint& constraint) {
  std::size_t seed = constraint.inputs.size();
  hash_number(seed, constraint.bound);
  for (const auto* terms : {&constraint.inputs, &constraint.outputs}) {
    for (const Term& term : *terms) {
      boost::hash_combine(seed, term.index);
      hash_number(seed, term.coefficient);
    }
  }
  for (const QueryStep& step : constraint.steps) {
    boost::hash_combine(seed, step.kind);
    boost::hash_combine(seed, step.index);
    hash_number(seed, step.literal);
  }
  return seed;
}

Constraint constraint_of(std::span<const Summand> terms, Number limit, bool strict, std::vector<QueryStep> steps) {
  Constraint constraint{.bound = std::move(limit), .strict = strict, .steps = std::move(steps)};
  for (const auto& [variable, coefficient] : terms) {
    (variable.side == Side::input ? constraint.inputs : constraint.outputs)
        .push_back({.index = variable.index, .coefficient = coefficient});
  }
  return constraint;
}

}  // namespace

std::size_t Formula::open(Kind kind) {
  add(kind, 0);
  return nodes_.size() - 1;
}

void Formula::add(Kind kind, std::size_t index) {
  if (nodes_.size() == limits::query_entries) fail_too_large();
  nodes_.push_back({.kind = kind, .index = static_cast<std::uint32_t>(index)});
}

void Formula::add_comparison(std::span<const Summand> sum, bool strict, const std::vector<QueryStep>& steps) {
  const bool has_constant = !sum.empty() && sum.back().is_constant();
  Number limit = has_constant ? -sum.back().coefficient : Number();
  const std::span<const Summand> terms = sum.first(sum.size() - (has_constant ? 1 : 0));
  if (terms.empty()) {
    // An empty `all` is true, and an empty `any` false.
    close(open(limit.sign() > 0 || (limit.sign() == 0 && !strict) ? Kind::all : Kind::any));
    simplified_exactly_ = simplified_exactly_ || !steps.empty();
  } else if (const Summand& first = terms.front(); terms.size() == 1 && first.variable.side == Side::input) {
    add_bound({.value = limit / first.coefficient,
               .input = first.variable.index,
               .upper = first.coefficient.sign() > 0,
               .strict = strict});
    if (!steps.empty()) {
      computed_bounds_.push_back(
          {.inputs = {first.variable.index}, .source = constraint_of(terms, std::move(limit), strict, steps)});
    }
  } else {
    add(Kind::constraint, intern(constraint_of(terms, std::move(limit), strict, steps)));
  }
}

void Formula::add_bound(Bound bound) {
  add(Kind::bound, bounds_.size());
  bounds_.push_back(std::move(bound));
}

void Formula::set_ball(Ball ball, bool may_round) {
  ball_ = std::move(ball);
  simplified_exactly_ = simplified_exactly_ || may_round;
}

void Formula::move_into(Query& query) {
  query.ball = std::move(ball_);
  query.constraints = std::move(constraints_);
  query.computed_bounds = std::move(computed_bounds_);
  query.simplified_exactly = simplified_exactly_;
}

std::size_t Formula::intern(Constraint constraint) {
  const std::size_t hash = hash_of(constraint);
  for (auto [known, end] = constraints_by_hash_.equal_range(hash); known != end; ++known) {
    if (constraints_[known->second] == constraint) return known->second;
  }
  constraints_by_hash_.emplace(hash, constraints_.size());
  constraints_.push_back(std::move(constraint));
  return constraints_.size() - 1;
}

void collect(std::vector<Summand>& summands, std::size_t start) {
  const auto first = summands.begin() + static_cast<std::ptrdiff_t>(start);
  std::ranges::sort(first, summands.end(), {}, &Summand::variable);
  auto kept = first;
  for (auto next = first; next != summands.end();) {
    Summand total = std::move(*next++);
    for (; next != summands.end() && next->variable == total.variable; ++next) {
      total.coefficient = total.coefficient + next->coefficient;
    }
    if (total.coefficient.sign() != 0) *kept++ = std::move(total);
  }
  summands.erase(kept, summands.end());
}

void hash_number(std::size_t& seed, const Number& number) {
  boost::hash_combine(seed, std::bit_cast<std::uint64_t>(number.rounded_down() + 0.0));  // Makes minus zero plain.
}

void Budget::spend(std::size_t entries) {
  spent_ += entries;
  if (spent_ > limits::query_entries) fail_too_large();
}

}  // namespace nir::vnnlib
