#include "nir/expansions/misreadings.hpp"

#include <algorithm>
#include <cmath>
#include <map>

#include "nir/expansions/forest.hpp"

namespace nir {
namespace {

namespace ml = op::ml;

constexpr std::string_view merges_subtrees =
    "may merge tests of one feature for equality, although their leaves differ in a target or in a second weight";

// Whether a test for equality leads to another of the same feature. Only those have two cuts or more.
bool chains_equalities(const op::Forest& forest) {
  const auto is_equality = [&](std::int64_t at) {
    return at >= 0 && forest.cut_starts[at + 1] > forest.cut_starts[at] + 1;
  };
  for (std::int64_t at = 0; at < std::ssize(forest.features); ++at) {
    const std::int64_t next = forest.if_even[at];
    if (is_equality(at) && is_equality(next) && forest.features[at] == forest.features[next]) return true;
  }
  return false;
}

bool has_one_target_per_tree(const LeafLists& leaves) {
  std::map<std::int64_t, std::int64_t> targets;
  for (std::size_t i = 0; i < leaves.trees.size(); ++i) {
    if (targets.try_emplace(leaves.trees[i], leaves.targets[i]).first->second != leaves.targets[i]) return false;
  }
  return true;
}

std::string_view misreading_of_leaves(const op::Forest& forest, const LeafLists& leaves) {
  bool has_several = false;
  for (std::size_t end = 1; end < forest.weight_starts.size(); ++end) {
    const std::int64_t count = forest.weight_starts[end] - forest.weight_starts[end - 1];
    if (count == 0) return "may give a leaf without weights a value, or choose no class there";
    has_several = has_several || count > 1;
  }
  if (has_several && forest.target_count == 1) return "takes only the first of a leaf's weights for its one target";
  return chains_equalities(forest) && (has_several || !has_one_target_per_tree(leaves)) ? merges_subtrees : "";
}

// The only form that it gets right for fewer than three classes.
bool has_margin_in_first_class(const ml::TreeEnsembleClassifier& ensemble) {
  const ml::PostTransform transform = ensemble.post_transform;
  return has_one_score(ensemble) && ensemble.class_ids.front() == 0 && base_values_of(ensemble).size() <= 1 &&
         !sums_probabilities(ensemble) &&
         (transform == ml::PostTransform::none || transform == ml::PostTransform::logistic);
}

}  // namespace

std::string_view misreading_of(const ml::TreeEnsembleRegressor& ensemble) {
  const std::string_view found = misreading_of_leaves(forest_of(ensemble), leaves_of(ensemble));
  if (!found.empty() || ensemble.n_targets == 1 || base_values_of(ensemble).size() == 0) return found;
  return scores_every_target(ensemble, leaves_of(ensemble), ensemble.n_targets)
             ? ""
             : "leaves out the base value of a target to which no leaf gives a weight";
}

std::string_view misreading_of(const ml::TreeEnsembleClassifier& ensemble) {
  if (ensemble.labels().size() <= 2 && !has_margin_in_first_class(ensemble)) {
    return "gives wrong labels or scores for two classes, unless the trees sum a margin as boosted trees do";
  }
  return misreading_of_leaves(forest_of(ensemble), leaves_of(ensemble));
}

std::string_view misreading_of(const ml::TreeEnsemble& ensemble) {
  const auto transform = static_cast<ml::PostTransform>(ensemble.post_transform);
  if (ensemble.n_targets > 1 && (transform == ml::PostTransform::softmax || transform == ml::PostTransform::logistic)) {
    return "swaps the numbers of SOFTMAX and LOGISTIC";
  }
  const auto is_unusual = [](double member) { return member < 0 || member > 30 || member > std::floor(member); };
  if (ensemble.membership_values && std::ranges::any_of(ensemble.membership_values->to_reals(), is_unusual)) {
    return "may cast a feature to an integer before it looks for it in a set, unless the set is of 0 to 30";
  }
  return ensemble.n_targets > 1 && chains_equalities(forest_of(ensemble)) ? merges_subtrees : "";
}

}  // namespace nir
