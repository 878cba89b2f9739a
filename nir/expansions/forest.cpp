#include "nir/expansions/forest.hpp"

#include <algorithm>
#include <array>
#include <cmath>
#include <limits>
#include <map>
#include <ranges>
#include <set>
#include <utility>

#include "nir/fault.hpp"

namespace nir {
namespace {

namespace ml = op::ml;
using Integers = std::vector<std::int64_t>;

std::vector<double> reals_of(const Tensor& tensor, std::string_view name) {
  require(is_float(tensor.element_type()), Fault::attribute, "{} must hold floats, but is {}", name, tensor.type());
  return tensor.to_reals();
}

std::vector<double> reals_of(const std::vector<float>& floats, const std::optional<Tensor>& tensor,
                             std::string_view name) {
  require(floats.empty() || !tensor, Fault::attribute, "{} is given both as floats and as a tensor", name);
  return tensor ? reals_of(*tensor, name) : std::vector<double>(std::from_range, floats);
}

void expect_one_length(std::string_view lists, std::initializer_list<std::size_t> lengths) {
  const auto [shortest, longest] = std::ranges::minmax(lengths);
  require(shortest == longest, Fault::attribute, "the lists {} must have one length, but have from {} to {} entries",
          lists, shortest, longest);
}

// In the order of TreeEnsemble's numbers.
enum class NodeMode : std::uint8_t { branch_leq, branch_lt, branch_gte, branch_gt, branch_eq, branch_neq, leaf };

NodeMode mode_named(std::string_view name) {
  static constexpr auto names = std::to_array<std::string_view>(
      {"BRANCH_LEQ", "BRANCH_LT", "BRANCH_GTE", "BRANCH_GT", "BRANCH_EQ", "BRANCH_NEQ", "LEAF"});
  const auto* found = std::ranges::find(names, name);
  require(found != names.end(), Fault::attribute, R"(nodes_modes has "{}", which is no mode of a node)", name);
  return static_cast<NodeMode>(found - names.begin());
}

struct Test {
  std::int64_t feature = 0;
  NodeMode mode = NodeMode::branch_leq;
  std::span<const double> values;  // One threshold, or a set to be equal to.
  bool holds_for_nan = false;
};

class ForestMaker {
 public:
  ForestMaker(std::int64_t target_count, ml::Aggregate aggregate)
      : forest_{.aggregate = aggregate == ml::Aggregate::average ? ml::Aggregate::sum : aggregate,
                .target_count = target_count} {
    require(target_count > 0, Fault::attribute, "n_targets must be given and positive, not {}", target_count);
  }

  void add_root(std::int64_t root) { forest_.roots.push_back(root); }

  void add_branch(const Test& test, std::int64_t if_true, std::int64_t if_false) {
    require(test.feature >= 0, Fault::attribute, "a node tests feature {}", test.feature);
    const bool holds_if_even = add_cuts(test);
    forest_.features.push_back(test.feature);
    forest_.if_even.push_back(holds_if_even ? if_true : if_false);
    forest_.if_odd.push_back(holds_if_even ? if_false : if_true);
    forest_.if_nan.push_back(test.holds_for_nan || test.mode == NodeMode::branch_neq ? if_true : if_false);
    forest_.cut_starts.push_back(std::ssize(cuts_));
  }

  void add_weight(std::int64_t target, double weight) {
    require(target >= 0 && target < forest_.target_count, Fault::attribute,
            "a leaf has a weight for target {}, but there are {}", target, forest_.target_count);
    forest_.targets.push_back(target);
    weights_.push_back(weight);
  }

  void end_leaf() { forest_.weight_starts.push_back(std::ssize(weights_)); }

  op::Forest finish() && {
    require(!forest_.roots.empty(), Fault::attribute, "there is no tree");
    expect_no_cycle();
    forest_.cuts = Tensor::list(cuts_);
    forest_.weights = Tensor::list(weights_);
    return std::move(forest_);
  }

 private:
  // Returns whether the test holds below the first cut.
  bool add_cuts(const Test& test) {
    using enum NodeMode;
    constexpr double lowest = -std::numeric_limits<double>::infinity();
    if (test.values.empty() || std::isnan(test.values.front())) return test.mode == branch_neq;
    bool holds = test.mode == branch_leq || test.mode == branch_lt || test.mode == branch_neq;
    for (const double value : test.values) {
      if (test.mode != branch_leq && test.mode != branch_gt) {
        // No cut lies below minus infinity, which every number has passed.
        if (value == lowest) holds = !holds;
        if (value != lowest) cuts_.push_back(std::nextafter(value, lowest));
      }
      if (test.mode != branch_lt && test.mode != branch_gte) cuts_.push_back(value);
    }
    return holds;
  }

  // Takes away the branches without a parent until none is left.
  void expect_no_cycle() const {
    Integers parents(forest_.features.size());
    for (const Integers* children : {&forest_.if_even, &forest_.if_odd}) {
      for (const std::int64_t child : *children) {
        if (child >= 0) ++parents[child];
      }
    }
    Integers order;
    for (const auto [branch, count] : std::views::enumerate(parents)) {
      if (count == 0) order.push_back(branch);
    }
    for (std::size_t i = 0; i < order.size(); ++i) {
      for (const std::int64_t child : {forest_.if_even[order[i]], forest_.if_odd[order[i]]}) {
        if (child >= 0 && --parents[child] == 0) order.push_back(child);
      }
    }
    require(order.size() == parents.size(), Fault::attribute, "the nodes of a tree form a cycle");
  }

  op::Forest forest_;
  std::vector<double> cuts_;
  std::vector<double> weights_;
};

// Finds the nodes of the older ensembles by their two numbers, as children of a Forest.
class NodeIndex {
 public:
  explicit NodeIndex(const ml::TreeNodes& nodes) {
    std::int64_t branches = 0;
    for (const auto [tree, node, mode] : std::views::zip(nodes.nodes_treeids, nodes.nodes_nodeids, nodes.nodes_modes)) {
      entries_.push_back({{tree, node}, mode_named(mode) == NodeMode::leaf ? ~leaves_++ : branches++});
    }
    if (!std::ranges::is_sorted(entries_, {}, &Entry::key)) std::ranges::sort(entries_, {}, &Entry::key);
    const auto twice = std::ranges::adjacent_find(entries_, {}, &Entry::key);
    if (twice != entries_.end()) {
      reject(Fault::attribute, "tree {} has two nodes {}", twice->key.first, twice->key.second);
    }
  }

  std::int64_t leaf_count() const { return leaves_; }

  std::int64_t find(std::int64_t tree, std::int64_t node) const {
    const auto found = std::ranges::lower_bound(entries_, std::pair(tree, node), {}, &Entry::key);
    require(found != entries_.end() && found->key == std::pair(tree, node), Fault::attribute, "tree {} has no node {}",
            tree, node);
    return found->child;
  }

 private:
  struct Entry {
    std::pair<std::int64_t, std::int64_t> key;
    std::int64_t child;
  };

  std::vector<Entry> entries_;
  std::int64_t leaves_ = 0;
};

void add_leaves(ForestMaker& maker, const NodeIndex& index, const LeafLists& listed, std::span<const double> weights) {
  expect_one_length("of the leaves' weights",
                    {listed.trees.size(), listed.nodes.size(), listed.targets.size(), weights.size()});
  std::vector<std::pair<std::int64_t, std::size_t>> by_leaf;
  for (std::size_t i = 0; i < weights.size(); ++i) {
    // Old exporters also gave weights to branches, which no row ends in.
    if (const std::int64_t child = index.find(listed.trees[i], listed.nodes[i]); child < 0) {
      by_leaf.emplace_back(~child, i);
    }
  }
  std::ranges::sort(by_leaf);
  auto next = by_leaf.begin();
  for (std::int64_t leaf = 0; leaf < index.leaf_count(); ++leaf) {
    for (; next != by_leaf.end() && next->first == leaf; ++next) {
      maker.add_weight(listed.targets[next->second], weights[next->second]);
    }
    maker.end_leaf();
  }
}

bool tracks_true(const Integers& flags, std::size_t node) { return node < flags.size() && flags[node] != 0; }

op::Forest forest_from(const ml::TreeNodes& nodes, const LeafLists& leaves, std::span<const double> weights,
                       ForestMaker maker) {
  const std::vector<double> values = reals_of(nodes.nodes_values, nodes.nodes_values_as_tensor, "nodes_values");
  expect_one_length("nodes_*",
                    {values.size(), nodes.nodes_treeids.size(), nodes.nodes_nodeids.size(), nodes.nodes_modes.size(),
                     nodes.nodes_featureids.size(), nodes.nodes_truenodeids.size(), nodes.nodes_falsenodeids.size()});
  const NodeIndex index(nodes);
  Integers trees;
  for (std::size_t i = 0; i < values.size(); ++i) {
    const std::int64_t tree = nodes.nodes_treeids[i];
    if (trees.empty() || trees.back() != tree) {
      trees.push_back(tree);
      maker.add_root(index.find(tree, nodes.nodes_nodeids[i]));
    }
    const NodeMode mode = mode_named(nodes.nodes_modes[i]);
    if (mode == NodeMode::leaf) continue;
    maker.add_branch({nodes.nodes_featureids[i], mode, std::span(&values[i], 1),
                      tracks_true(nodes.nodes_missing_value_tracks_true, i)},
                     index.find(tree, nodes.nodes_truenodeids[i]), index.find(tree, nodes.nodes_falsenodeids[i]));
  }
  std::ranges::sort(trees);
  require(std::ranges::adjacent_find(trees) == trees.end(), Fault::unsupported,
          "the nodes of each tree must be listed together");
  add_leaves(maker, index, leaves, weights);
  return std::move(maker).finish();
}

// Takes the next set off the list.
std::vector<double> take_set(std::span<const double>& members) {
  require(!members.empty(), Fault::attribute, "membership_values has fewer sets than there are nodes that test one");
  std::vector<double> set(members.begin(), std::ranges::find_if(members, [](double x) { return std::isnan(x); }));
  members = members.subspan(std::min(set.size() + 1, members.size()));
  std::ranges::sort(set);
  set.erase(std::ranges::unique(set).begin(), set.end());
  return set;
}

}  // namespace

LeafLists leaves_of(const ml::TreeEnsembleRegressor& ensemble) {
  return {ensemble.target_treeids, ensemble.target_nodeids, ensemble.target_ids};
}

LeafLists leaves_of(const ml::TreeEnsembleClassifier& ensemble) {
  return {ensemble.class_treeids, ensemble.class_nodeids, ensemble.class_ids};
}

op::Forest forest_of(const ml::TreeEnsembleRegressor& ensemble) {
  return forest_from(ensemble, leaves_of(ensemble),
                     reals_of(ensemble.target_weights, ensemble.target_weights_as_tensor, "target_weights"),
                     ForestMaker(ensemble.n_targets, ensemble.aggregate_function));
}

op::Forest forest_of(const ml::TreeEnsembleClassifier& ensemble) {
  return forest_from(ensemble, leaves_of(ensemble),
                     reals_of(ensemble.class_weights, ensemble.class_weights_as_tensor, "class_weights"),
                     ForestMaker(ensemble.labels().size(), ml::Aggregate::sum));
}

op::Forest forest_of(const ml::TreeEnsemble& ensemble) {
  constexpr std::int64_t branch_member = 6;
  require(ensemble.aggregate_function >= 0 &&
              std::cmp_less_equal(ensemble.aggregate_function, std::to_underlying(ml::Aggregate::max)),
          Fault::attribute, "aggregate_function must be from 0 to 3, but is {}", ensemble.aggregate_function);
  require(is_integer(ensemble.nodes_modes.element_type()), Fault::attribute, "nodes_modes must be uint8, but is {}",
          ensemble.nodes_modes.type());
  const Integers modes = ensemble.nodes_modes.to_integers();
  const std::vector<double> splits = reals_of(ensemble.nodes_splits, "nodes_splits");
  const std::vector<double> weights = reals_of(ensemble.leaf_weights, "leaf_weights");
  const std::vector<double> all_members = reals_of({}, ensemble.membership_values, "membership_values");
  expect_one_length("nodes_*", {modes.size(), splits.size(), ensemble.nodes_featureids.size(),
                                ensemble.nodes_truenodeids.size(), ensemble.nodes_trueleafs.size(),
                                ensemble.nodes_falsenodeids.size(), ensemble.nodes_falseleafs.size()});
  expect_one_length("leaf_*", {weights.size(), ensemble.leaf_targetids.size()});
  const auto child = [&](std::int64_t position, std::int64_t is_leaf) {
    const std::int64_t count = is_leaf != 0 ? std::ssize(weights) : std::ssize(modes);
    require(position >= 0 && position < count, Fault::attribute, "a tree refers to {} {}, but there are {}",
            is_leaf != 0 ? "leaf" : "node", position, count);
    return is_leaf != 0 ? ~position : position;
  };

  ForestMaker maker(ensemble.n_targets, static_cast<ml::Aggregate>(ensemble.aggregate_function));
  for (const std::int64_t root : ensemble.tree_roots) maker.add_root(child(root, 0));
  std::span<const double> members(all_members);
  for (std::size_t i = 0; i < modes.size(); ++i) {
    require(modes[i] >= 0 && modes[i] <= branch_member, Fault::attribute, "a mode must be from 0 to 6, but is {}",
            modes[i]);
    const bool tests_set = modes[i] == branch_member;
    const std::vector<double> values = tests_set ? take_set(members) : std::vector{splits[i]};
    maker.add_branch({ensemble.nodes_featureids[i], tests_set ? NodeMode::branch_eq : static_cast<NodeMode>(modes[i]),
                      values, tracks_true(ensemble.nodes_missing_value_tracks_true, i)},
                     child(ensemble.nodes_truenodeids[i], ensemble.nodes_trueleafs[i]),
                     child(ensemble.nodes_falsenodeids[i], ensemble.nodes_falseleafs[i]));
  }
  for (const auto [target, weight] : std::views::zip(ensemble.leaf_targetids, weights)) {
    maker.add_weight(target, weight);
    maker.end_leaf();
  }
  return std::move(maker).finish();
}

bool has_one_score(const ml::TreeEnsembleClassifier& ensemble) {
  const Integers& ids = ensemble.class_ids;
  return ensemble.labels().size() == 2 && !ids.empty() && std::ranges::min(ids) == std::ranges::max(ids);
}

bool sums_probabilities(const ml::TreeEnsembleClassifier& ensemble) {
  const ml::PostTransform transform = ensemble.post_transform;
  return (transform == ml::PostTransform::none || transform == ml::PostTransform::probit) &&
         std::ranges::all_of(reals_of(ensemble.class_weights, ensemble.class_weights_as_tensor, "class_weights"),
                             [](double weight) { return weight >= 0; });
}

bool scores_every_target(const ml::TreeNodes& nodes, const LeafLists& leaves, std::int64_t target_count) {
  std::map<std::int64_t, std::set<std::int64_t>> by_tree;
  for (const auto [tree, id, mode] : std::views::zip(nodes.nodes_treeids, nodes.nodes_nodeids, nodes.nodes_modes)) {
    if (mode_named(mode) == NodeMode::leaf) by_tree[tree].insert(id);
  }
  std::map<std::pair<std::int64_t, std::int64_t>, std::set<std::int64_t>> scored;
  std::set<std::int64_t> covered;
  for (const auto [tree, id, target] : std::views::zip(leaves.trees, leaves.nodes, leaves.targets)) {
    if (covered.contains(target) || !by_tree[tree].contains(id)) continue;
    std::set<std::int64_t>& own = scored[{tree, target}];
    own.insert(id);
    if (own.size() == by_tree[tree].size()) covered.insert(target);
  }
  return std::ssize(covered) == target_count;
}

Tensor base_values_of(const ml::TreeNodes& ensemble) {
  return Tensor::list(reals_of(ensemble.base_values, ensemble.base_values_as_tensor, "base_values"));
}

}  // namespace nir
