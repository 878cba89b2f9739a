#pragma once

#include <cstdint>
#include <span>
#include <string>
#include <vector>

#include <nir/ops/ml_models.hpp>

namespace nir {
namespace op {

// The trees of any of the three ensembles, in one form. For each row and target, it gives the sum, the least or the
// greatest of the weights in the leaves that the row reaches, or zero if there are none.
//
// A branch has rising cuts, and goes by whether its feature exceeds an even or an odd number of them. That expresses
// every comparison, and membership in a set. Branches may share children, but form no cycle.
//
// Only `forest_of` makes one, so its rule and its kernel trust the indices.
struct Forest {
  static constexpr Schema schema{
      .name = "Forest", .signature = "X:T -> Y:T", .where = "T=float32|float64", .domain = structural_domain};

  ml::Aggregate aggregate = ml::Aggregate::sum;  // An average is left as a sum.
  std::int64_t target_count = 1;
  std::string misreading;  // Of the classifier that it came from, if any. See misreadings.hpp.
  // By target, if not empty: positive if its upper bound matters most, and negative if its lower. No result depends on
  // it.
  std::vector<std::int64_t> leanings;

  // A child or a root is a branch's position or, if negative, the complement (~) of a leaf's.
  std::vector<std::int64_t> roots;

  // By branch.
  std::vector<std::int64_t> features;
  std::vector<std::int64_t> if_even;
  std::vector<std::int64_t> if_odd;
  std::vector<std::int64_t> if_nan;
  std::vector<std::int64_t> cut_starts{0};  // with one more, for the end
  Tensor cuts;                              // float64

  // By leaf, with one more for the end.
  std::vector<std::int64_t> weight_starts{0};
  std::vector<std::int64_t> targets;
  Tensor weights;  // float64
};
BOOST_DESCRIBE_STRUCT(Forest, (),
                      (aggregate, target_count, misreading, leanings, roots, features, if_even, if_odd, if_nan,
                       cut_starts, cuts, weight_starts, targets, weights))

}  // namespace op

// The lists of an older ensemble that say whose each weight is.
struct LeafLists {
  std::span<const std::int64_t> trees;
  std::span<const std::int64_t> nodes;
  std::span<const std::int64_t> targets;
};

LeafLists leaves_of(const op::ml::TreeEnsembleRegressor& ensemble);
LeafLists leaves_of(const op::ml::TreeEnsembleClassifier& ensemble);

// These throw `Error` if the attributes describe no trees.
op::Forest forest_of(const op::ml::TreeEnsembleRegressor& ensemble);
op::Forest forest_of(const op::ml::TreeEnsembleClassifier& ensemble);
op::Forest forest_of(const op::ml::TreeEnsemble& ensemble);

// Whether it has two classes, and all its weights are for one of them.
bool has_one_score(const op::ml::TreeEnsembleClassifier& ensemble);
// Whether that score is a probability, as in a random forest, and no margin, as in boosted trees.
bool sums_probabilities(const op::ml::TreeEnsembleClassifier& ensemble);

// Whether each target has a weight in every leaf of some tree.
bool scores_every_target(const op::ml::TreeNodes& nodes, const LeafLists& leaves, std::int64_t target_count);

// As a list of float64, which may be empty.
Tensor base_values_of(const op::ml::TreeNodes& ensemble);

}  // namespace nir
