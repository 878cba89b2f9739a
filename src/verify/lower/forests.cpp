// A forest has one step for each feature and cut. A leaf is a ReLU that is one if every feature on its path is in
// range. A tree starts from one of its weights, and passes to each next weight if any leaf from there on is reached.
// On that side, its bound is then the farthest leaf that can be reached, and not the sum of all such leaves.
#include <algorithm>
#include <array>
#include <cmath>
#include <compare>
#include <functional>
#include <map>
#include <ranges>
#include <utility>

#include "nir/expansions/forest.hpp"
#include "src/verify/lower/arithmetic.hpp"
#include "src/verify/lower/cuts.hpp"

namespace nir::lowering {
namespace {

/// Rising cuts, in pairs: the numbers above the first of a pair, up to the second.
using Ranges = std::vector<double>;

Ranges intersection(const Ranges& a, const Ranges& b) {
  Ranges both;
  for (std::size_t i = 0, j = 0; i < a.size() && j < b.size(); (a[i + 1] < b[j + 1] ? i : j) += 2) {
    const double lower = std::max(a[i], b[j]);
    const double upper = std::min(a[i + 1], b[j + 1]);
    if (lower < upper) both.insert(both.end(), {lower, upper});
  }
  return both;
}

/// The way from a root to a node.
struct Path {
  std::int64_t end = 0;
  std::map<std::int64_t, Ranges> features;
};

class ForestLowering {
 public:
  explicit ForestLowering(const Step& step) : step_(step), forest_(step.op<op::Forest>()) {
    for (const std::int64_t root : forest_.roots) {
      const std::size_t first = leaves_.size();
      find_leaves(root);
      add_terms(first);
    }
    for (const Path& leaf : leaves_) {
      for (const auto& [feature, ranges] : leaf.features) {
        for (const double cut : ranges) places_.try_emplace({feature, cut});
      }
    }
    std::size_t next = 0;
    for (auto& [key, place] : places_) place = next++;
  }

  Elements lower() const {
    Assembler& assembler = step_.assembler();
    const auto rows = static_cast<std::size_t>(step_.result_extents().front());
    const Elements passed = passed_levels(rows, reached_leaves(rows, steps(rows)));
    Sums choices(assembler, rows * terms_.size());
    for (std::size_t i = 0; i < rows * terms_.size(); ++i) {
      choices.add(i, {.constant = {terms_[i % terms_.size()].start}});
    }
    for (std::size_t i = 0; i < passed.size(); ++i) {
      const Level& level = levels_[i % levels_.size()];
      choices.add((i / levels_.size() * terms_.size()) + level.term, passed[i], level.gain);
    }
    const Elements chosen = std::move(choices).finish();
    Sums sums = step_.sums();
    for (std::size_t i = 0; i < chosen.size(); ++i) {
      sums.add((i / terms_.size() * forest_.target_count) + terms_[i % terms_.size()].target, chosen[i]);
    }
    return rounded_sums(step_, std::move(sums), longest_sum() - 1);
  }

 private:
  /// What one tree adds to one target.
  struct Term {
    std::int64_t target = 0;
    double start = 0;
  };

  /// A term gains this much if one of these leaves is reached.
  struct Level {
    std::size_t term = 0;
    Real gain;
    std::vector<std::size_t> leaves;
  };

  using WeighedLeaf = std::pair<double, std::size_t>;

  std::size_t longest_sum() const {
    std::map<std::int64_t, std::size_t> lengths;
    std::size_t longest = 1;
    for (const Term& term : terms_) longest = std::max(longest, ++lengths[term.target]);
    return longest;
  }

  /// A branch's cuts, between the two infinities.
  Ranges ends_at(std::int64_t branch) const {
    Ranges ends{-HUGE_VAL};
    for (std::int64_t i = forest_.cut_starts[branch]; i < forest_.cut_starts[branch + 1]; ++i) {
      ends.push_back(between_values(forest_.cuts.values<double>()[i], step_.result_type()));
    }
    ends.push_back(HUGE_VAL);
    return ends;
  }

  /// Leaves out the paths that contradict themselves.
  void find_leaves(std::int64_t root) {
    for (std::vector<Path> open{{.end = root}}; !open.empty();) {
      Path path = std::move(open.back());
      open.pop_back();
      if (path.end < 0) {
        leaves_.push_back(std::move(path));
        continue;
      }
      const Ranges ends = ends_at(path.end);
      const std::int64_t feature = forest_.features[path.end];
      const Ranges& before = path.features.try_emplace(feature, Ranges{-HUGE_VAL, HUGE_VAL}).first->second;
      constexpr std::size_t entries_of_a_range = 8;
      for (const Ranges& ranges : path.features | std::views::values) {
        step_.assembler().spend((entries_of_a_range * ranges.size()) + ends.size());
      }
      for (const std::size_t parity : {0UZ, 1UZ}) {
        const Ranges taken(std::from_range, std::span(ends).subspan(parity, (ends.size() - parity) / 2 * 2));
        Ranges after = intersection(before, taken);
        if (after.empty()) continue;
        open.push_back({(parity == 0 ? forest_.if_even : forest_.if_odd)[path.end], path.features});
        open.back().features[feature] = std::move(after);
      }
    }
  }

  /// For the tree whose leaves begin there. A leaf with two weights for a target is in two terms, since both round.
  void add_terms(std::size_t first) {
    const std::span<const double> weights = forest_.weights.values<double>();
    const std::size_t count = leaves_.size() - first;
    std::map<std::pair<std::int64_t, int>, std::vector<double>> columns;
    for (std::size_t i = 0; i < count; ++i) {
      const std::int64_t leaf = ~leaves_[first + i].end;
      std::map<std::int64_t, int> repeats;
      for (std::int64_t at = forest_.weight_starts[leaf]; at < forest_.weight_starts[leaf + 1]; ++at) {
        std::vector<double>& column = columns[{forest_.targets[at], repeats[forest_.targets[at]]++}];
        step_.assembler().spend(column.empty() ? count : 1);
        column.resize(count);
        column[i] = step_.result_type() == ElementType::float32 ? static_cast<float>(weights[at]) : weights[at];
      }
    }
    for (const auto& [key, column] : columns) {
      std::vector<WeighedLeaf> sorted;
      for (std::size_t i = 0; i < count; ++i) sorted.emplace_back(column[i], first + i);
      add_term(key.first, std::move(sorted));
    }
  }

  void add_term(std::int64_t target, std::vector<WeighedLeaf> leaves) {
    // The levels of a tree take room for the square of its leaves.
    constexpr std::size_t most_nested_leaves = 128;
    const bool nests = leaves.size() <= most_nested_leaves;
    std::ranges::sort(leaves,
                      [](WeighedLeaf a, WeighedLeaf b) { return std::is_lt(std::strong_order(a.first, b.first)); });
    std::size_t start = leaves.size() / 2;
    if (nests && !forest_.leanings.empty() && forest_.leanings[target] != 0) {
      start = forest_.leanings[target] > 0 ? 0 : leaves.size() - 1;
    }
    terms_.push_back({.target = target, .start = leaves[start].first});
    add_levels(std::span(leaves).subspan(start), nests);
    std::ranges::reverse(leaves);
    add_levels(std::span(leaves).last(start + 1), nests);
  }

  /// For the last term, whose start is the first of these leaves.
  void add_levels(std::span<const WeighedLeaf> leaves, bool nests) {
    for (std::size_t i = 1; i < leaves.size(); ++i) {
      const double before = leaves[nests ? i - 1 : 0].first;
      if (leaves[i].first == before) continue;
      const std::span<const WeighedLeaf> own = leaves.subspan(i, nests ? leaves.size() - i : 1);
      step_.assembler().spend(own.size());
      levels_.push_back({.term = terms_.size() - 1,
                         .gain = Real{leaves[i].first} - Real{before},
                         .leaves = {std::from_range, own | std::views::values}});
    }
  }

  Elements steps(std::size_t rows) const {
    const Elements features = step_.elements(0);
    step_.assembler().spend(rows * places_.size());
    Elements compared;
    std::vector<double> cuts;
    for (std::size_t row = 0; row < rows; ++row) {
      for (const auto& [feature, cut] : places_ | std::views::keys) {
        compared.push_back(features[(row * (features.size() / rows)) + feature]);
        cuts.push_back(cut);
      }
    }
    return above(step_.assembler(), compared, cuts);
  }

  /// One, less the number of features that are out of the leaf's ranges.
  void add_conditions(Sums& sums, std::size_t row, std::span<const Element> steps) const {
    const Path& leaf = leaves_[row % leaves_.size()];
    double constant = 1 - static_cast<double>(leaf.features.size());
    for (const auto& [feature, ranges] : leaf.features) {
      for (std::size_t end = 0; end < ranges.size(); ++end) {
        const Element& step = steps[places_.at({feature, ranges[end]})];
        const double sign = end % 2 == 0 ? 1 : -1;
        if (step.is_constant()) {
          constant += sign * step.constant.value;
        } else {
          sums.add(row, step, {sign});
        }
      }
    }
    sums.add(row, {.constant = {constant}});
  }

  /// Whether a feature is in its ranges is linear in the steps, so a leaf that tests one feature needs no ReLU.
  Elements reached_leaves(std::size_t rows, std::span<const Element> steps) const {
    Sums sums(step_.assembler(), rows * leaves_.size());
    for (std::size_t i = 0; i < rows * leaves_.size(); ++i) {
      add_conditions(sums, i, steps.subspan(i / leaves_.size() * places_.size()));
    }
    return with_relus(std::move(sums).finish(),
                      [&](std::size_t i) { return leaves_[i % leaves_.size()].features.size() > 1; });
  }

  /// As `1 - relu(1 - sum)` of a level's leaves.
  Elements passed_levels(std::size_t rows, const Elements& reached) const {
    Sums sums(step_.assembler(), rows * levels_.size());
    for (std::size_t i = 0; i < rows * levels_.size(); ++i) {
      sums.add(i, {.constant = {1}});
      for (const std::size_t leaf : levels_[i % levels_.size()].leaves) {
        sums.add(i, reached[(i / levels_.size() * leaves_.size()) + leaf], {-1});
      }
    }
    const Elements missed = with_relus(std::move(sums).finish(),
                                       [&](std::size_t i) { return levels_[i % levels_.size()].leaves.size() > 1; });
    return combine(step_.assembler(), {{missed, -1}}, 1);
  }

  Elements with_relus(Elements elements, const std::function<bool(std::size_t)>& is_chosen) const {
    Elements chosen;
    for (std::size_t i = 0; i < elements.size(); ++i) {
      if (is_chosen(i)) chosen.push_back(elements[i]);
    }
    chosen = step_.assembler().activate(chosen, Curve::relu);
    for (std::size_t i = 0, next = 0; i < elements.size(); ++i) {
      if (is_chosen(i)) elements[i] = chosen[next++];
    }
    return elements;
  }

  const Step& step_;
  const op::Forest& forest_;
  std::vector<Path> leaves_;
  std::vector<Term> terms_;
  std::vector<Level> levels_;
  std::map<std::pair<std::int64_t, double>, std::size_t> places_;  ///< Of the steps, by feature and cut.
};

std::string objection_to_forest(const Graph& /*graph*/, const Node& node) {
  const bool sums = node.op.as<op::Forest>()->aggregate == op::ml::Aggregate::sum;
  return sums ? "" : "the verifier takes only sums and averages of trees";
}

constexpr auto forest_table = std::to_array<Rule>({
    {.schema = &op::Forest::schema,
     .lower = [](const Step& step) { return ForestLowering(step).lower(); },
     .objection = objection_to_forest},
});

}  // namespace

std::span<const Rule> forest_rules() { return forest_table; }

}  // namespace nir::lowering
