#include "src/verify/reduce/tree_cases.hpp"

#include <algorithm>
#include <cmath>
#include <functional>
#include <ranges>
#include <utility>

#include <nir/ops/binary.hpp>
#include <nir/ops/cast.hpp>

#include "nir/expansions/forest.hpp"
#include "src/passes/survey.hpp"

namespace nir::verifier {
namespace {

/// With numbers below this, and so many roundings, no sum overflows in float32.
constexpr double largest_number = 1e20;
constexpr double most_roundings = 1e6;
/// Of the paths to all leaves, which shared branches can multiply.
constexpr std::size_t most_limits = 1 << 24;

bool is_moderate(double number) { return std::abs(number) < largest_number; }

/// Minus the left side of a constraint, in terms of a forest's sums.
struct Objective {
  const op::Forest* forest = nullptr;
  std::vector<double> factors;  ///< By target.
  double constant = 0;
  double size = 0;       ///< Of the magnitudes of all terms.
  double roundings = 4;  ///< Of each term. These are for the coefficients, the weights, and the sums in this file.
};

/// Takes the objective from a node's result to its first operand, if it can.
bool carry_through(Objective& objective, const Graph& graph, const Node& node) {
  objective.roundings += 2;
  if (passes::only_reshapes(node.op)) return true;
  if (const auto* cast = node.op.as<op::Cast>()) return cast->to == ElementType::float32;
  if ((!node.op.is<op::Add>() && !node.op.is<op::Div>()) || !graph[node.inputs[1]].constant) return false;
  const std::vector<double> numbers = graph[node.inputs[1]].constant->to_reals();
  if (numbers.size() != 1 && numbers.size() != objective.factors.size()) return false;
  for (std::size_t i = 0; i < objective.factors.size(); ++i) {
    const double number = numbers[i % numbers.size()];
    if (!is_moderate(number) || (node.op.is<op::Div>() && number < 1)) return false;
    if (node.op.is<op::Div>()) {
      objective.factors[i] /= number;
    } else {
      objective.constant += objective.factors[i] * number;
      objective.size += std::abs(objective.factors[i] * number);
    }
  }
  return true;
}

std::optional<Objective> objective_of(const Graph& graph, const Constraint& constraint, std::size_t outputs) {
  if (graph.outputs().size() != 1) return {};
  Objective objective{.factors = std::vector<double>(outputs)};
  for (const Term& term : constraint.outputs) {
    const double factor = objective.factors.at(term.index) = -term.coefficient.rounded_up();
    if (!is_moderate(factor) || !is_moderate(1 / factor)) return {};
  }
  const Node* node = &graph.producer(graph.outputs().front().value);
  for (; !node->op.is<op::Forest>(); node = &graph.producer(node->inputs.front())) {
    if (!carry_through(objective, graph, *node)) return {};
  }
  objective.forest = node->op.as<op::Forest>();
  // Any forest that reads the input reads it as it is. One behind another forest does not.
  const auto is_forest = [](const Node& each) { return each.op.is<op::Forest>(); };
  const bool fits = std::ranges::count_if(graph.nodes(), is_forest) == 1 &&
                    objective.forest->aggregate == op::ml::Aggregate::sum &&
                    std::cmp_equal(objective.forest->target_count, outputs) &&
                    std::ranges::all_of(objective.forest->weights.values<double>(), is_moderate);
  return fits ? std::optional(objective) : std::nullopt;
}

/// The cells of one feature from `first` to `last`.
struct Limit {
  std::int32_t feature = 0;
  std::int32_t first = 0;
  std::int32_t last = 0;
};

struct Leaf {
  double value = 0;
  std::vector<Limit> limits;  ///< On its path, at most one for a feature.
};

/// Its leaves part all the cells among them, and fall in value.
using Tree = std::vector<Leaf>;

/// A box, with a limit for each feature in order.
struct Part {
  std::vector<Limit> box;
  std::vector<std::size_t> best;  ///< By tree, the first leaf that it reaches.
  double bound = 0;               ///< The sum of their values.
};

class LeafSearch {
 public:
  LeafSearch(Objective objective, const Cells& cells) : objective_(std::move(objective)) {
    for (const std::vector<double>& cuts : cells.cuts) losses_.emplace_back(cuts.size() + 1);
    for (const std::int64_t root : objective_.forest->roots) add_tree(root);
  }

  bool is_usable() const { return spent_ <= most_limits && objective_.roundings <= most_roundings; }

  /// Boxes that hold every cell of this one at which the objective may reach `goal`, the most promising last.
  std::vector<Part> open_parts(std::vector<Limit> box, double goal, const std::stop_token& stop) {
    const double share = objective_.roundings * 0x1p-24;
    const double underflow =
        objective_.roundings * 0x1p-126 * largest_number * static_cast<double>(objective_.factors.size());
    const double allowance = (share / (1 - share) * objective_.size) + underflow;
    std::vector<Part> open;
    const auto keep = [&](Part part) {
      if (part.bound + objective_.constant + allowance >= goal) open.push_back(std::move(part));
    };
    keep(bounded({.box = std::move(box), .best = std::vector<std::size_t>(trees_.size())}));
    while (!open.empty() && !stop.stop_requested()) {
      const std::optional<Limit> cut = best_cut(open.back());
      if (!cut) {
        open.push_back(where_the_best_meet(open.back()));
        break;
      }
      Part lower = std::move(open.back());
      open.pop_back();
      Part upper = lower;
      lower.box[cut->feature].last = cut->last;
      upper.box[cut->feature].first = cut->last + 1;
      lower = bounded(std::move(lower));
      upper = bounded(std::move(upper));
      if (lower.bound > upper.bound) std::swap(lower, upper);
      keep(std::move(lower));
      keep(std::move(upper));
    }
    return open;
  }

 private:
  using Path = std::pair<std::int64_t, std::vector<Limit>>;

  /// What a half of a box loses with the best leaves that begin, or end, at one cell.
  struct Loss {
    double beginning = 0;
    double ending = 0;
  };

  void add_tree(std::int64_t root) {
    const op::Forest& forest = *objective_.forest;
    Tree& tree = trees_.emplace_back();
    double size = 0;
    double terms = 0;
    for (std::vector<Path> open{{root, {}}}; !open.empty() && spent_ <= most_limits;) {
      auto [at, limits] = std::move(open.back());
      open.pop_back();
      if (at >= 0) {
        add_children(at, std::move(limits), open);
        continue;
      }
      Leaf& leaf = tree.emplace_back(Leaf{.limits = std::move(limits)});
      double own_size = 0;
      for (std::int64_t i = forest.weight_starts[~at]; i < forest.weight_starts[~at + 1]; ++i, ++spent_) {
        const double term = objective_.factors[forest.targets[i]] * forest.weights.values<double>()[i];
        leaf.value += term;
        own_size += std::abs(term);
      }
      size = std::max(size, own_size);
      terms = std::max(terms, static_cast<double>(forest.weight_starts[~at + 1] - forest.weight_starts[~at]));
    }
    objective_.size += size;
    objective_.roundings += terms;
    std::ranges::sort(tree, std::greater(), &Leaf::value);
  }

  /// One for each run of cells between the branch's cuts, which are halves or infinite.
  void add_children(std::int64_t branch, std::vector<Limit> limits, std::vector<Path>& open) {
    const op::Forest& forest = *objective_.forest;
    const auto feature = static_cast<std::int32_t>(forest.features[branch]);
    const auto place = std::ranges::find(limits, feature, &Limit::feature) - limits.begin();
    if (place == std::ssize(limits)) {
      limits.push_back({feature, 0, static_cast<std::int32_t>(losses_[feature].size()) - 1});
    }
    const Limit before = limits[place];
    const std::int64_t start = forest.cut_starts[branch];
    const std::int64_t count = forest.cut_starts[branch + 1] - start;
    const std::span<const double> cuts = forest.cuts.values<double>();
    for (std::int64_t i = 0; i <= count && spent_ <= most_limits; ++i) {
      spent_ += limits.size();
      const double first = i == 0 ? before.first : std::max<double>(before.first, std::ceil(cuts[start + i - 1]));
      const double last = i == count ? before.last : std::min<double>(before.last, std::floor(cuts[start + i]));
      if (first > last) continue;
      limits[place] = {feature, static_cast<std::int32_t>(first), static_cast<std::int32_t>(last)};
      open.emplace_back((i % 2 == 0 ? forest.if_even : forest.if_odd)[branch], limits);
    }
  }

  /// The first leaf from this one on that the box reaches, or the end.
  static std::size_t next_reached(const Tree& tree, std::size_t leaf, std::span<const Limit> box) {
    const auto is_apart = [&](const Limit& limit) {
      return limit.first > box[limit.feature].last || limit.last < box[limit.feature].first;
    };
    while (leaf < tree.size() && std::ranges::any_of(tree[leaf].limits, is_apart)) ++leaf;
    return leaf;
  }

  Part bounded(Part part) const {
    part.bound = 0;
    for (std::size_t i = 0; i < trees_.size(); ++i) {
      part.best[i] = next_reached(trees_[i], part.best[i], part.box);
      part.bound += trees_[i].at(part.best[i]).value;
    }
    return part;
  }

  /// Only a choice, on which no verdict depends.
  void note_losses(const Part& part) {
    constexpr double least_loss = 1e-30;
    for (const Limit& range : part.box) {
      std::fill_n(losses_[range.feature].begin() + range.first, range.last - range.first + 1, Loss());
    }
    for (std::size_t i = 0; i < trees_.size(); ++i) {
      const Tree& tree = trees_[i];
      const std::size_t second = next_reached(tree, part.best[i] + 1, part.box);
      if (second == tree.size()) continue;
      const double loss = tree[part.best[i]].value - tree[second].value + least_loss;
      for (const Limit& limit : tree[part.best[i]].limits) {
        losses_[limit.feature][limit.first].beginning += loss;
        losses_[limit.feature][limit.last].ending += loss;
      }
    }
  }

  /// The lower half of the cut at which both halves lose most. Nothing if the best leaves have a cell in common.
  std::optional<Limit> best_cut(const Part& part) {
    note_losses(part);
    std::optional<Limit> best;
    double highest = 0;
    for (const auto [feature, first, last] : part.box) {
      std::vector<Loss>& losses = losses_[feature];
      for (std::int32_t cell = last - 1; cell > first; --cell) losses[cell].beginning += losses[cell + 1].beginning;
      double ended = 0;
      for (std::int32_t cell = first; cell < last; ++cell) {
        ended += losses[cell].ending;
        const double score = ended * losses[cell + 1].beginning;
        if (score <= highest) continue;
        highest = score;
        best = {feature, first, cell};
      }
    }
    return best;
  }

  Part where_the_best_meet(Part part) const {
    for (std::size_t i = 0; i < trees_.size(); ++i) {
      for (const Limit& limit : trees_[i][part.best[i]].limits) {
        Limit& range = part.box[limit.feature];
        range.first = std::clamp(limit.first, range.first, range.last);
      }
    }
    for (Limit& range : part.box) range.last = range.first;
    return part;
  }

  Objective objective_;
  std::vector<Tree> trees_;
  std::vector<std::vector<Loss>> losses_;  // By feature and cell.
  std::size_t spent_ = 0;
};

/// What is left of one case in one box. Nothing if the search does not apply.
std::optional<std::vector<Region>> left_of(const Cells& cells, const Region& region, const Case& conjunction,
                                           const std::stop_token& stop) {
  if (conjunction.size() != 1) return {};
  const Constraint& constraint = cells.query.constraints[conjunction.front()];
  std::optional<Objective> objective = objective_of(cells.graph, constraint, cells.query.output_size());
  if (!objective) return {};
  LeafSearch search(*std::move(objective), cells);
  if (!search.is_usable()) return {};
  std::vector<Limit> box;
  for (const InputRange& range : region.box) {
    box.push_back({static_cast<std::int32_t>(box.size()), static_cast<std::int32_t>(range.lower.rounded_down()),
                   static_cast<std::int32_t>(range.upper.rounded_up())});
  }
  std::vector<Region> left;
  for (const Part& part :
       search.open_parts(std::move(box), -constraint.bound.rounded_up(), stop) | std::views::reverse) {
    Region& own = left.emplace_back(Region{.cases = {conjunction}});
    for (const Limit& range : part.box) {
      own.box.push_back(
          {.lower = Number(static_cast<double>(range.first)), .upper = Number(static_cast<double>(range.last))});
    }
  }
  return left;
}

}  // namespace

void drop_cells_refuted_by_leaves(Cells& cells, const std::stop_token& stop) {
  std::vector<Region> left;
  std::vector<Region> untouched;
  for (const Region& region : cells.query.regions) {
    Region rest{.box = region.box};
    for (const Case& conjunction : region.cases) {
      std::optional<std::vector<Region>> found;
      if (left.empty() && !stop.stop_requested()) found = left_of(cells, region, conjunction, stop);
      if (found) {
        left = *std::move(found);
      } else {
        rest.cases.push_back(conjunction);
      }
    }
    if (!rest.cases.empty()) untouched.push_back(std::move(rest));
  }
  left.append_range(untouched);
  cells.query.regions = std::move(left);
}

}  // namespace nir::verifier
