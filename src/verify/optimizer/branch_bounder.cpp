#include "src/verify/optimizer/branch_bounder.hpp"

#include <algorithm>
#include <cmath>
#include <utility>

#include "src/verify/resources/tuning.hpp"

namespace nir::verifier {

std::vector<Lemma::Goal> cases_of(const Domain& domain) {
  std::vector<Lemma::Goal> goals;
  for (const std::uint32_t index : domain.cases) goals.push_back({.case_index = index});
  return goals;
}

std::optional<LemmaSet> start_lemmas(const std::shared_ptr<const Snapshot>& snapshot,
                                     std::span<const Lemma::Goal> goals, std::size_t max_bytes,
                                     const std::stop_token& stop) {
  const Problem& problem = snapshot->problem();
  std::vector<std::shared_ptr<Leaf>> leaves;
  std::vector<dual::Goal> functions;
  for (const Lemma::Goal& goal : goals) {
    const Leaf& root = *leaves.emplace_back(std::make_shared<Leaf>(Lemma::start(snapshot, goal)));
    dual::Goal& function = functions.emplace_back();
    for (const std::uint32_t index : root.lemma()->conjunction()) {
      function.constraints.push_back(&problem.query.constraints[index]);
    }
    if (goal.objective) function.target = {.id = goal.objective->id, .value = goal.objective->negated ? -1.0 : 1.0};
  }
  std::optional subnetwork = dual::extract(problem.fused, snapshot->domain(), std::move(functions), max_bytes, stop);
  if (!subnetwork) return std::nullopt;
  LemmaSet set{.subnetwork = *std::move(subnetwork)};
  for (std::shared_ptr<Leaf>& leaf : leaves) {
    set.lemmas.push_back(leaf->lemma());
    set.roots.push_back(dual::whole_domain(set.subnetwork, set.roots.size()));
    set.roots.back().leaf = std::move(leaf);
  }
  return set;
}

dual::Branch halve(dual::Branch& branch, const dual::Subnetwork& subnetwork, const dual::NeuronSplit& split) {
  branch.share /= 2;
  branch.parent_bound = branch.bound;
  dual::Branch upper = branch;
  upper.leaf =
      std::make_shared<Leaf>(branch.leaf->split(subnetwork.unstable[split.unstable_id].id, split.halves[0].upper));
  branch.set_range(split.unstable_id, split.halves[0]);
  upper.set_range(split.unstable_id, split.halves[1]);
  branch.bound += split.gains[0];
  upper.bound += split.gains[1];
  return upper;
}

// A half cannot have a lower optimum than the whole. Where many seem to, the steps were too coarse. So were they where
// a bound falls short by more than its relaxations cost. No split mends that, and a curve would be split for ever.
void BranchBounder::optimise(const dual::Subnetwork& subnetwork, std::span<const dual::Branch> batch,
                             const Effort& effort) {
  dual::OptimizerSettings settings = effort.settings;
  for (int round = 0; round < effort.rounds; ++round) {
    solver_.optimise(settings);
    if (round + 1 == effort.rounds) return;
    const bool splits_end = subnetwork.network->only_relus;
    const dual::Block cost = splits_end ? dual::Block{} : dual::cost_of_relaxations(solver_, subnetwork);
    std::size_t fallen = 0;
    for (std::size_t lane = 0; lane < batch.size(); ++lane) {
      const float bound = solver_.bound(lane);
      if (bound < std::min(0.0F, batch[lane].parent_bound) || (!splits_end && bound < -cost[lane])) ++fallen;
    }
    if (tuning::optimizer::fallen_divisor * fallen <= batch.size()) return;
    settings.first_learning_rate /= tuning::optimizer::learning_rate_divisor;
    settings.last_learning_rate /= tuning::optimizer::learning_rate_divisor;
  }
}

void BranchBounder::bound(const dual::Subnetwork& subnetwork, std::span<dual::Branch> batch, const Effort& effort) {
  solver_.load(subnetwork, batch);
  optimise(subnetwork, batch, effort);
  leaves_.clear();
  for (std::size_t lane = 0; lane < batch.size(); ++lane) {
    solver_.save(lane, batch[lane]);
    if (effort.only_positive && !(batch[lane].bound > 0)) continue;
    solver_.certificate(lane, batch[lane], certificates_[leaves_.size()]);
    leaves_.push_back(batch[lane].leaf.get());
  }
  checker_.raise(leaves_, certificates_, effort.first_layer);
  for (std::size_t lane = 0; effort.first_layer == FirstLayer::hull && lane < batch.size(); ++lane) {
    dual::Branch& branch = batch[lane];
    const float change = std::max(-branch.lift, static_cast<float>(branch.leaf->bound()) - branch.bound);
    const bool is_negligible = branch.lift == 0 && change < tuning::optimizer::least_lift * std::abs(branch.bound);
    if (subnetwork.goals[branch.goal].target || is_negligible || !std::isfinite(change)) continue;
    branch.bound += change;
    solver_.set_lift(lane, branch.lift += change);
  }
}

dual::NeuronSplits BranchBounder::choose_splits(const dual::Subnetwork& subnetwork, std::span<const dual::Branch> batch,
                                                std::span<const bool> wanted) {
  return std::ranges::contains(wanted, true) ? dual::choose_splits(solver_, subnetwork, batch, wanted, stop_)
                                             : dual::NeuronSplits();
}

}  // namespace nir::verifier
