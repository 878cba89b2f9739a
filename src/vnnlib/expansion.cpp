#include "src/vnnlib/expansion.hpp"

#include <algorithm>
#include <array>
#include <deque>
#include <limits>
#include <ranges>
#include <set>
#include <unordered_map>
#include <utility>
#include <vector>

#include <fmt/format.h>
#include <nir/tensor.hpp>

#include "src/vnnlib/choices.hpp"
#include "src/vnnlib/implied_bounds.hpp"

namespace nir::vnnlib {
namespace {

/// The tightest bounds met so far, with a trail by which the latest can be taken back.
class PartialBox {
 public:
  explicit PartialBox(std::size_t inputs) : ends_(2 * inputs) {}

  std::size_t size() const { return ends_.size() / 2; }
  const Bound* end(std::size_t input, bool upper) const { return ends_[slot(input, upper)]; }
  std::size_t mark() const { return trail_.size(); }

  /// Whether the box may differ from what it was at the last call.
  bool take_changed() { return std::exchange(changed_, false); }

  /// False if that leaves the box empty.
  bool tighten(const Bound& bound) {
    const Bound*& held = ends_[slot(bound.input, bound.upper)];
    if (held != nullptr) {
      const auto order = bound.upper ? bound.value <=> held->value : held->value <=> bound.value;
      if (std::is_gt(order) || (std::is_eq(order) && !bound.strict)) return true;
    }
    trail_.emplace_back(&held, std::exchange(held, &bound));
    changed_ = true;
    const Bound* lower = end(bound.input, false);
    const Bound* upper = end(bound.input, true);
    if (lower == nullptr || upper == nullptr) return true;
    const auto order = lower->value <=> upper->value;
    return std::is_lt(order) || (std::is_eq(order) && !lower->strict && !upper->strict);
  }

  void undo_to(std::size_t mark) {
    for (; trail_.size() > mark; trail_.pop_back()) {
      *trail_.back().first = trail_.back().second;
      changed_ = true;
    }
  }

  bool is_bounded() const { return !std::ranges::contains(ends_, nullptr); }

  std::vector<InputRange> ranges() const {
    std::vector<InputRange> box;
    box.reserve(size());
    for (std::size_t input = 0; input < size(); ++input) {
      const Bound& lower = *end(input, false);
      const Bound& upper = *end(input, true);
      box.emplace_back(lower.value, upper.value, lower.strict, upper.strict);
    }
    return box;
  }

 private:
  static std::size_t slot(std::size_t input, bool upper) { return 2 * input + (upper ? 1 : 0); }

  std::vector<const Bound*> ends_;
  std::vector<std::pair<const Bound**, const Bound*>> trail_;
  bool changed_ = true;
};

/// The declared type of each input. Empty if none is a float.
std::vector<ElementType> types_if_floats(const Query& query) {
  std::vector<ElementType> types;
  for (const QueryTensor& tensor : query.inputs) {
    types.insert(types.end(), tensor.size(), element_type_named(tensor.element_type).value_or(ElementType::unknown));
  }
  return std::ranges::any_of(types, is_float) ? types : std::vector<ElementType>();
}

/// Whether `low` is below `high`, and yet the type may round them to one value.
bool differ_only_exactly(const Number& low, const Number& high, ElementType type) {
  const auto rounded = [&](double value) { return Tensor::scalar(value).as(type).to_reals().front(); };
  return is_float(type) && low < high && rounded(low.rounded_up()) >= rounded(high.rounded_down());
}

/// Visits every way to pick one operand of each `any`, by backtracking: what cases have in common is done once.
class Expansion {
 public:
  Expansion(const Formula& formula, Query& query, QueryForm form)
      : formula_(formula), query_(query), form_(form), box_(query.input_size()), types_(types_if_floats(query)) {}

  void run() {
    bool possible = enter(0) && (form_ != QueryForm::compact || assume(keep_choices(formula_, open_, query_)));
    while (true) {
      if (possible && picks_.size() < open_.size()) {
        choose_in(open_[picks_.size()]);
      } else if (possible) {
        emit_case();
      }
      while (!picks_.empty() && picks_.back().next == picks_.back().end) picks_.pop_back();
      if (picks_.empty()) return;
      Pick& pick = picks_.back();
      box_.undo_to(pick.box_mark);
      constraints_.resize(pick.constraint_count);
      open_.resize(pick.open_count);
      possible = enter(std::exchange(pick.next, formula_.end_of(pick.next)));
    }
  }

 private:
  /// The operands of an `any` that are still to be tried, and the state to try them from.
  struct Pick {
    std::size_t next = 0;
    std::size_t end = 0;
    std::size_t box_mark = 0;
    std::size_t constraint_count = 0;
    std::size_t open_count = 0;
  };

  bool assume(const Remainder& remainder) {
    constraints_.append_range(remainder.constraints);
    return std::ranges::all_of(remainder.bounds,
                               [&](const Bound& bound) { return tighten(derived_.emplace_back(bound)); });
  }

  void choose_in(std::size_t any) {
    picks_.push_back({.next = any + 1,
                      .end = formula_.end_of(any),
                      .box_mark = box_.mark(),
                      .constraint_count = constraints_.size(),
                      .open_count = open_.size()});
  }

  /// Assumes a subtree, and puts its disjunctions off. False if that empties the box.
  bool enter(std::size_t root) {
    const std::size_t end = formula_.end_of(root);
    for (std::size_t position = root; position < end;) {
      budget_.spend(1);
      const Formula::Node node = formula_.nodes()[position];
      if (node.kind == Formula::Kind::bound && !tighten(formula_.bound(node.index))) return drop_case();
      if (node.kind == Formula::Kind::constraint) constraints_.push_back(node.index);
      if (node.kind == Formula::Kind::any) open_.push_back(position);
      position = node.kind == Formula::Kind::any ? node.index : position + 1;
    }
    return true;
  }

  /// False if the box becomes empty.
  bool tighten(const Bound& bound) {
    if (!types_.empty() && rounding_matters(bound)) query_.simplified_exactly = true;
    return box_.tighten(bound);
  }

  /// Two literals can be one float. Then ends that cross still meet, and a strict bound is the tighter of two.
  bool rounding_matters(const Bound& bound) const {
    const auto is_barely_looser = [&](const Bound& one, const Bound& other) {
      const auto [low, high] = bound.upper ? std::pair(&other, &one) : std::pair(&one, &other);
      return differ_only_exactly(low->value, high->value, types_[bound.input]);
    };
    if (const Bound* held = box_.end(bound.input, bound.upper); held != nullptr && held->strict != bound.strict) {
      if (bound.strict ? is_barely_looser(bound, *held) : is_barely_looser(*held, bound)) return true;
    }
    const Bound* opposite = box_.end(bound.input, !bound.upper);
    return opposite != nullptr && !opposite->strict && !bound.strict && is_barely_looser(*opposite, bound);
  }

  /// For a case whose box is empty, which with rounded bounds it might not be. Returns false.
  bool drop_case() {
    if (!query_.computed_bounds.empty()) query_.simplified_exactly = true;
    return false;
  }

  void emit_case() {
    if (box_.take_changed()) {
      budget_.spend(box_.size());
      if (!complete_box()) return;
      region_ = find_region(box_.ranges());
    }
    budget_.spend(constraints_.size());
    Case& added = query_.regions[region_].cases.emplace_back(constraints_);
    std::ranges::sort(added);
    added.erase(std::ranges::unique(added).begin(), added.end());
  }

  std::size_t find_region(std::vector<InputRange> box) {
    std::size_t hash = 0;
    for (const InputRange& range : box) {
      hash_number(hash, range.lower);
      hash_number(hash, range.upper);
    }
    for (auto [known, end] = regions_by_hash_.equal_range(hash); known != end; ++known) {
      if (query_.regions[known->second].box == box) return known->second;
    }
    regions_by_hash_.emplace(hash, query_.regions.size());
    query_.regions.push_back({.box = std::move(box)});
    return query_.regions.size() - 1;
  }

  /// Fills in missing bounds from the constraints between inputs. False if they prove the box empty.
  bool complete_box() {
    while (!box_.is_bounded()) {
      const std::size_t before = box_.mark();
      for (const std::uint32_t index : constraints_) {
        if (!derive_bounds(query_.constraints[index])) return false;
      }
      budget_.spend(box_.size());
      if (box_.mark() == before) return bound_the_rest();
    }
    return true;
  }

  /// Bounds each term by what is left when all the others are least.
  bool derive_bounds(const Constraint& constraint) {
    budget_.spend(1 + constraint.inputs.size());
    if (!constraint.outputs.empty()) return true;
    const auto least_end = [&](const Term& term) { return box_.end(term.index, term.coefficient.sign() < 0); };
    const auto least = [&](const Term& term) {
      return least_end(term) ? term.coefficient * least_end(term)->value : Number();
    };
    const auto endless = std::ranges::count(constraint.inputs, nullptr, least_end);
    Number slack = constraint.bound;
    for (const Term& term : constraint.inputs) slack = slack - least(term);
    std::vector<std::uint32_t> bounded;
    const bool is_possible = std::ranges::all_of(constraint.inputs, [&](const Term& term) {
      const bool upper = term.coefficient.sign() > 0;
      if (box_.end(term.index, upper) != nullptr || endless > (least_end(term) == nullptr ? 1 : 0)) return true;
      bounded.push_back(term.index);
      derived_.push_back({.value = (slack + least(term)) / term.coefficient, .input = term.index, .upper = upper});
      return tighten(derived_.back());
    });
    if (!bounded.empty() && !(constraint.steps.empty() && query_.computed_bounds.empty())) {
      budget_.spend(constraint.steps.size());
      query_.computed_bounds.push_back({.inputs = std::move(bounded), .source = constraint});
    }
    return is_possible || drop_case();
  }

  /// The constraints between inputs, and the bounds that those inputs have.
  std::vector<Constraint> linear_program() {
    std::vector<Constraint> rows;
    std::set<std::uint32_t> inputs;
    for (const std::uint32_t index : constraints_) {
      const Constraint& constraint = query_.constraints[index];
      if (!constraint.outputs.empty()) continue;
      budget_.spend(constraint.inputs.size());
      rows.push_back(constraint);
      inputs.insert_range(constraint.inputs | std::views::transform(&Term::index));
    }
    for (const auto [input, upper] : std::views::cartesian_product(inputs, std::array{false, true})) {
      const Number sign(upper ? 1.0 : -1.0);
      if (const Bound* end = box_.end(input, upper)) {
        rows.push_back({.inputs = {{.index = input, .coefficient = sign}}, .bound = sign * end->value});
      }
    }
    return rows;
  }

  Bound implied_end(const std::vector<Constraint>& rows, std::uint32_t input, bool upper) {
    const std::optional<Number> bound = work_ > 0 ? implied_bound(rows, input, upper ? 1 : -1, work_) : std::nullopt;
    if (!bound && form_ != QueryForm::compact) fail_unbounded(query_, input, upper, picks_.empty());
    if (bound && !types_.empty()) query_.simplified_exactly = true;
    const Number endless = Number(std::numeric_limits<double>::max()) * Number(2.0);
    const Number reach = bound.value_or(endless);
    return {.value = upper ? reach : -reach, .input = input, .upper = upper};
  }

  /// For the ends that follow from no single constraint. False if the box becomes empty.
  bool bound_the_rest() {
    const std::vector<Constraint> rows = linear_program();
    for (std::uint32_t input = 0; input < box_.size(); ++input) {
      for (const bool upper : {false, true}) {
        if (box_.end(input, upper) != nullptr) continue;
        derived_.push_back(implied_end(rows, input, upper));
        if (!box_.tighten(derived_.back())) return drop_case();
      }
    }
    return true;
  }

  const Formula& formula_;
  Query& query_;
  QueryForm form_;
  PartialBox box_;
  std::vector<ElementType> types_;
  std::deque<Bound> derived_;
  Case constraints_;
  std::vector<std::size_t> open_;  // The disjunctions assumed; `picks_[i]` decides `open_[i]`.
  std::vector<Pick> picks_;
  std::size_t region_ = 0;
  std::unordered_multimap<std::size_t, std::size_t> regions_by_hash_;
  Budget budget_;
  std::int64_t work_ = 2'000'000;  // For linear programs, in operations on rationals.
};

}  // namespace

void fail_unbounded(const Query& query, std::size_t input, bool upper, bool in_every_case) {
  throw Error(Failure::unsupported, "unbounded-input",
              fmt::format("input {} has no {} bound{}; every input needs both", input_name(query, input),
                          upper ? "upper" : "lower", in_every_case ? "" : " in some case of the query"));
}

void expand(Formula& formula, Query& query, QueryForm form) {
  formula.move_into(query);
  Expansion(formula, query, form).run();
}

}  // namespace nir::vnnlib
