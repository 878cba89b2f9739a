#include "src/vnnlib/choices.hpp"

#include <algorithm>
#include <cmath>
#include <functional>
#include <map>
#include <optional>
#include <ranges>
#include <set>
#include <utility>

namespace nir::vnnlib {
namespace {

/// With more cases than this, disjunctions of whole numbers become integers.
constexpr double few_cases = 256;
/// With more than this, the others stay choices.
constexpr double many_cases = 65'536;
/// A disjunction with more operands is a list of regions or classes, which the search takes best as cases.
constexpr std::size_t most_alternatives = 256;
constexpr int deepest_nesting = 32;

using Leaves = std::vector<Formula::Node>;

/// The conjunctions of which a node is the disjunction. Nothing if they are too many.
std::optional<std::vector<Leaves>> multiplied_out(const Formula& formula, std::size_t root, Budget& budget,
                                                  int depth = 0) {
  const Formula::Node node = formula.nodes()[root];
  if (node.kind == Formula::Kind::bound || node.kind == Formula::Kind::constraint) return std::vector<Leaves>{{node}};
  std::vector<Leaves> all(node.kind == Formula::Kind::all ? 1 : 0);
  for (std::size_t child = root + 1; child < node.index; child = formula.end_of(child)) {
    const auto own = depth < deepest_nesting ? multiplied_out(formula, child, budget, depth + 1) : std::nullopt;
    if (!own) return std::nullopt;
    if (node.kind == Formula::Kind::any) {
      all.append_range(*own);
    } else if (own->size() == 1) {
      budget.spend(all.size() * own->front().size());
      for (Leaves& leaves : all) leaves.append_range(own->front());
    } else {
      for (const Leaves& first : std::exchange(all, {})) {
        for (const Leaves& second : *own) {
          budget.spend(1 + first.size() + second.size());
          all.emplace_back(first).append_range(second);
        }
      }
    }
    if (all.size() > most_alternatives) return std::nullopt;
  }
  return all;
}

struct Disjunction {
  std::size_t node = 0;
  std::vector<Leaves> operands;
};

/// By input, and whether it is the upper one.
using Ends = std::map<std::pair<std::uint32_t, bool>, Bound>;

bool is_tighter(const Bound& one, const Bound& other) {
  return one.upper ? one.value < other.value : one.value > other.value;
}

Ends ends_of(const Formula& formula, const Leaves& leaves) {
  Ends ends;
  for (const Formula::Node leaf : leaves) {
    if (leaf.kind != Formula::Kind::bound) continue;
    const Bound& bound = formula.bound(leaf.index);
    Bound& held = ends.try_emplace({bound.input, bound.upper}, bound).first->second;
    if (is_tighter(bound, held) || (bound.value == held.value && bound.strict)) held = bound;
  }
  return ends;
}

/// The bounds that all operands imply.
Ends hull_of(const Formula& formula, std::span<const Leaves> operands) {
  Ends hull = ends_of(formula, operands.front());
  for (const Leaves& leaves : operands) {
    const Ends own = ends_of(formula, leaves);
    std::erase_if(hull, [&](const auto& entry) { return !own.contains(entry.first); });
    for (auto& [key, bound] : hull) {
      if (is_tighter(bound, own.at(key))) bound = own.at(key);
      bound.strict = false;
    }
  }
  return hull;
}

bool is_small_integer(const Number& number) {
  const double value = number.rounded_down();
  return number.is_double() && value == std::floor(value) && std::abs(value) <= 0x1p8;  // Exact in every float type.
}

using Point = std::map<std::uint32_t, double>;

/// If an operand says nothing but that some inputs are small integers.
std::optional<Point> as_point(const Formula& formula, const Leaves& leaves) {
  if (std::ranges::contains(leaves, Formula::Kind::constraint, &Formula::Node::kind)) return std::nullopt;
  const Ends ends = ends_of(formula, leaves);
  Point point;
  for (const auto& [key, bound] : ends) {
    const auto other = ends.find({key.first, !key.second});
    if (other == ends.end() || other->second.value != bound.value || bound.strict || !is_small_integer(bound.value)) {
      return std::nullopt;
    }
    point[key.first] = bound.value.rounded_down();
  }
  return point;
}

class Keeper {
 public:
  Keeper(const Formula& formula, Query& query) : formula_(formula), query_(query) {}

  /// For the consecutive values of one input, or a one-hot group.
  bool keep_as_integers(std::span<const Leaves> operands) {
    std::set<Point> points;
    for (const Leaves& leaves : operands) {
      std::optional<Point> point = as_point(formula_, leaves);
      if (!point || point->empty()) return false;
      points.insert(*std::move(point));
    }
    const Point& first = *points.begin();
    const auto has_same_inputs = [&](const Point& point) {
      return std::ranges::equal(point | std::views::keys, first | std::views::keys);
    };
    if (!std::ranges::all_of(points, has_same_inputs)) return false;
    if (first.size() == 1) {
      if (points.rbegin()->begin()->second - first.begin()->second + 1 != static_cast<double>(points.size())) {
        return false;
      }
    } else {
      const auto is_one_hot = [](const Point& point) {
        return std::ranges::count(point | std::views::values, 1) == 1 &&
               std::ranges::count(point | std::views::values, 0) + 1 == std::ssize(point);
      };
      if (points.size() != first.size() || !std::ranges::all_of(points, is_one_hot)) return false;
      add_sum_of_one(first);
    }
    query_.integers.append_range(first | std::views::keys);
    remainder.bounds.append_range(hull_of(formula_, operands) | std::views::values);
    return true;
  }

  void keep_as_choice(std::span<const Leaves> operands) {
    const bool has_floats = std::ranges::any_of(
        query_.inputs, [](const QueryTensor& tensor) { return tensor.element_type.contains("float"); });
    Choice& choice = query_.choices.emplace_back();
    for (const Leaves& leaves : operands) {
      Alternative& alternative = choice.emplace_back();
      for (const Bound& bound : ends_of(formula_, leaves) | std::views::values) {
        const Number sign(bound.upper ? 1.0 : -1.0);
        alternative.bounds.push_back({.inputs = {{.index = bound.input, .coefficient = sign}},
                                      .bound = sign * bound.value,
                                      .strict = bound.strict});
        // The search compares these exactly.
        if (has_floats && !is_small_integer(bound.value)) query_.simplified_exactly = true;
      }
      for (const Formula::Node leaf : leaves) {
        if (leaf.kind == Formula::Kind::constraint) alternative.constraints.push_back(leaf.index);
      }
    }
    remainder.bounds.append_range(hull_of(formula_, operands) | std::views::values);
  }

  bool has_outputs(const Disjunction& disjunction) const {
    return std::ranges::any_of(disjunction.operands | std::views::join, [&](Formula::Node leaf) {
      return leaf.kind == Formula::Kind::constraint && !query_.constraints[leaf.index].outputs.empty();
    });
  }

  Remainder remainder;

 private:
  void add_sum_of_one(const Point& group) {
    for (const double sign : {1.0, -1.0}) {
      remainder.constraints.push_back(static_cast<std::uint32_t>(query_.constraints.size()));
      Constraint& constraint = query_.constraints.emplace_back(Constraint{.bound = Number(sign)});
      for (const std::uint32_t input : group | std::views::keys) {
        constraint.inputs.push_back({.index = input, .coefficient = Number(sign)});
      }
    }
  }

  const Formula& formula_;
  Query& query_;
};

double count_cases(std::span<const Disjunction> disjunctions) {
  double cases = 1;
  for (const Disjunction& disjunction : disjunctions) cases *= static_cast<double>(disjunction.operands.size());
  return cases;
}

}  // namespace

Remainder keep_choices(const Formula& formula, std::vector<std::size_t>& disjunctions, Query& query) {
  if (disjunctions.size() < 2) return {};
  Budget budget;
  std::vector<Disjunction> small;
  for (const std::size_t node : disjunctions) {
    auto operands = multiplied_out(formula, node, budget);
    if (operands && operands->size() > 1) small.push_back({.node = node, .operands = *std::move(operands)});
  }
  if (count_cases(small) <= few_cases) return {};

  Keeper keeper(formula, query);
  std::set<std::size_t> kept;
  std::erase_if(small, [&](const Disjunction& disjunction) {
    return keeper.keep_as_integers(disjunction.operands) && kept.insert(disjunction.node).second;
  });
  std::ranges::sort(query.integers);
  query.integers.erase(std::ranges::unique(query.integers).begin(), query.integers.end());
  if (count_cases(small) > many_cases) {
    double cases = 1;  // A relaxation without the bad behaviour proves nothing, so the outputs' disjunctions go first.
    for (const Disjunction& disjunction : small) {
      if (keeper.has_outputs(disjunction)) {
        cases *= static_cast<double>(disjunction.operands.size());
        if (cases <= few_cases) continue;
      }
      keeper.keep_as_choice(disjunction.operands);
      kept.insert(disjunction.node);
    }
  }
  std::erase_if(disjunctions, [&](std::size_t node) { return kept.contains(node); });
  return std::move(keeper.remainder);
}

}  // namespace nir::vnnlib
