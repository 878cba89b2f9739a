#include "src/verify/optimizer/alpha_crown.hpp"

#include <algorithm>
#include <atomic>
#include <cmath>
#include <functional>
#include <limits>
#include <ranges>
#include <utility>

#include "src/verify/network/fused/receptive_field.hpp"
#include "src/verify/resources/threads.hpp"
#include "src/verify/resources/tuning.hpp"

namespace nir::verifier {
namespace {

/// So many neurons fill a batch with the two ends of their ranges.
constexpr std::size_t neurons_per_batch = dual::block_lanes / 2;

/// So many share the cost of extracting what they depend on.
constexpr std::size_t neurons_per_subnetwork = tuning::optimizer::batches_per_subnetwork * neurons_per_batch;

}  // namespace

AlphaCrown::AlphaCrown(std::size_t memory, std::stop_token stop)
    : subnetwork_bytes_(std::min(memory, tuning::memory::most_subnetwork_bytes)),
      stop_(std::move(stop)),
      bounder_(stop_) {}

void AlphaCrown::bound_batch(const dual::OptimizerSettings& settings, std::span<float> scores) {
  bounder_.bound(set_->subnetwork, batch_, {.settings = settings, .first_layer = FirstLayer::hull});
  if (!scores.empty()) add_scores(scores);
  std::array<bool, dual::block_lanes> may_split{};
  for (std::size_t lane = 0; lane < batch_.size(); ++lane) may_split[lane] = trees_[batch_[lane].goal].splits_left > 0;
  const dual::NeuronSplits splits =
      bounder_.choose_splits(set_->subnetwork, batch_, std::span(may_split).first(batch_.size()));
  for (std::size_t lane = 0; lane < batch_.size(); ++lane) {
    std::vector<Bounded>& leaves = trees_[batch_[lane].goal].leaves;
    leaves.push_back({.branch = std::move(batch_[lane]), .split = splits[lane]});
    std::ranges::push_heap(leaves, std::greater(), &Bounded::bound);
  }
  batch_.clear();
}

void AlphaCrown::add_scores(std::span<float> scores) {
  for (dual::UnstableId unstable_id = 0; unstable_id < set_->subnetwork.unstable.size(); ++unstable_id) {
    const dual::Subnetwork::UnstableNeuron& neuron = set_->subnetwork.unstable[unstable_id];
    const dual::Block& coefficients = bounder_.solver().coefficient(unstable_id);
    float weight = 0;
    for (std::size_t lane = 0; lane < batch_.size(); ++lane) {
      if (batch_[lane].leaf->bound() <= 0) weight = std::max(weight, std::abs(coefficients[lane]));
    }
    // A neuron that costs nothing itself still affects later bounds, so its score stays above zero.
    scores[neuron.id] = std::max({scores[neuron.id], weight * neuron.lines.gap, std::numeric_limits<float>::min()});
  }
}

// Moves the halves of a leaf to the batch. A bound above zero already makes its neuron stable.
bool AlphaCrown::split_lowest(Tree& tree) {
  if (tree.splits_left == 0 || tree.leaves.empty() || batch_.size() + 2 > dual::block_lanes) return false;
  if (!tree.leaves.front().split || tree.leaves.front().bound() > 0) return false;
  std::ranges::pop_heap(tree.leaves, std::greater(), &Bounded::bound);
  Bounded& lowest = tree.leaves.back();
  dual::Branch upper = halve(lowest.branch, set_->subnetwork, *lowest.split);
  batch_.push_back(std::move(lowest.branch));
  batch_.push_back(std::move(upper));
  tree.leaves.pop_back();
  --tree.splits_left;
  return true;
}

void AlphaCrown::grow_trees() {
  while (!stop_.stop_requested()) {
    for (bool grew = true; std::exchange(grew, false);) {
      for (Tree& tree : trees_) grew = split_lowest(tree) || grew;
    }
    if (batch_.empty()) return;
    bound_batch(tuning::optimizer::for_tightening_branch);
  }
}

Lemmas AlphaCrown::prove(const std::shared_ptr<const Snapshot>& snapshot, std::span<const Lemma::Goal> goals,
                         const Effort& effort, std::span<float> scores) {
  set_.reset();
  set_ = start_lemmas(snapshot, goals, subnetwork_bytes_, stop_);
  if (!set_) return {};
  trees_.assign(goals.size(), {});
  for (const auto& [goal, tree] : std::views::zip(goals, trees_)) {
    if (goal.objective && !effort.splits.empty()) tree.splits_left = effort.splits[goal.objective->id];
  }
  for (std::size_t next = 0; next < goals.size() && !stop_.stop_requested();) {
    while (next < goals.size() && batch_.size() < dual::block_lanes) batch_.push_back(std::move(set_->roots[next++]));
    bound_batch(effort.settings, scores);
  }
  grow_trees();
  for (Tree& tree : trees_) {
    for (const Bounded& bounded : tree.leaves) bounded.branch.leaf->hand_in();
  }
  trees_.clear();
  return std::move(set_->lemmas);
}

Lemmas ParallelAlphaCrown::prove(const std::shared_ptr<const Snapshot>& snapshot, std::size_t layer,
                                 std::vector<Neuron> neurons, const AlphaCrown::Effort& effort) {
  if (neurons.empty() || stop_.stop_requested()) return {};
  const FusedNetwork& network = snapshot->problem().fused;
  sort_by_position(network, layer, neurons);
  std::vector<Lemma::Goal> goals;
  for (const Neuron neuron : neurons) {
    const auto id = static_cast<NeuronId>(network.layers[layer].offset + neuron);
    for (const bool negated : {false, true}) goals.push_back({.objective = {{.id = id, .negated = negated}}});
  }
  // Splits fill a batch with fewer neurons.
  const std::size_t least_run = effort.splits.empty() ? neurons_per_batch : 1;
  const std::size_t parts = ((neurons.size() - 1) / least_run) + 1;
  const std::size_t bytes = Sweep::bytes_per_thread(network) + std::min(subnetwork_bytes_, memory_);
  const std::size_t threads = std::min(thread_count(threads_, bytes, memory_), parts);
  const std::size_t run = 2 * std::min(neurons_per_subnetwork, (((parts - 1) / threads) + 1) * least_run);
  while (optimisers_.size() < threads) optimisers_.emplace_back(memory_, stop_);

  std::vector<Lemmas> runs(((goals.size() - 1) / run) + 1);
  std::atomic<std::size_t> next = 0;
  run_on_threads(threads, [&](std::size_t thread) {
    for (std::size_t at = next++; at < runs.size() && !stop_.stop_requested(); at = next++) {
      const auto rest = std::span(goals).subspan(at * run);
      runs[at] = optimisers_[thread].prove(snapshot, rest.first(std::min(run, rest.size())), effort);
    }
  });
  return {std::from_range, runs | std::views::join};
}

}  // namespace nir::verifier
