#include "src/verify/optimizer/alpha_crown.hpp"

#include <algorithm>
#include <array>
#include <cmath>
#include <functional>
#include <limits>
#include <utility>

#include "src/verify/network/rounding.hpp"

namespace nir::verifier {
namespace {

constexpr dual::OptimizerSettings ascent_after_split{
    .steps = 10, .first_learning_rate = 0.3F, .last_learning_rate = 0.05F};

}  // namespace

AlphaCrown::AlphaCrown(const FusedNetwork& network, std::size_t memory, std::stop_token stop)
    : network_(network),
      subnetwork_bytes_(std::min(memory, max_subnetwork_bytes)),
      stop_(std::move(stop)),
      solver_(stop_),
      checker_(network) {}

void AlphaCrown::set_domain(const Domain& domain) {
  domain_ = &domain;
  checker_.set_ranges(domain.inputs, domain.pre_activations);
}

// Makes a leaf of each branch of the batch.
std::span<const double> AlphaCrown::bound_batch(const dual::OptimizerSettings& settings) {
  const std::size_t lanes = batch_.size();
  solver_.load(*subnetwork_, batch_);
  solver_.optimise(settings);
  for (std::size_t lane = 0; lane < lanes; ++lane) solver_.certificate(lane, batch_[lane], certificates_[lane]);
  const std::span<const double> proved = checker_.prove(std::span(certificates_).first(lanes), FirstLayer::hull);

  std::array<bool, dual::block_lanes> may_split{};
  for (std::size_t lane = 0; lane < lanes; ++lane) {
    may_split[lane] = trees_[batch_[lane].goal].splits_left > 0;
    if (may_split[lane]) solver_.save(lane, batch_[lane]);
  }
  dual::NeuronSplits splits;
  if (std::ranges::contains(may_split, true)) {
    splits = dual::choose_splits(solver_, *subnetwork_, batch_, std::span(may_split).first(lanes), stop_);
  }
  for (std::size_t lane = 0; lane < lanes; ++lane) {
    std::vector<Leaf>& leaves = trees_[batch_[lane].goal].leaves;
    leaves.push_back(
        {.proved = std::max(inherited_[lane], proved[lane]), .branch = std::move(batch_[lane]), .split = splits[lane]});
    std::ranges::push_heap(leaves, std::greater(), &Leaf::proved);
  }
  batch_.clear();
  inherited_.clear();
  return proved;
}

void AlphaCrown::add_scores(std::span<const double> bounds, std::span<float> scores) const {
  for (dual::UnstableId unstable_id = 0; unstable_id < subnetwork_->unstable.size(); ++unstable_id) {
    const dual::Subnetwork::UnstableNeuron& neuron = subnetwork_->unstable[unstable_id];
    float weight = 0;
    for (std::size_t lane = 0; lane < bounds.size(); ++lane) {
      if (bounds[lane] <= 0) weight = std::max(weight, std::abs(solver_.coefficient(unstable_id)[lane]));
    }
    // One that costs nothing itself still shapes the ranges of later neurons.
    scores[neuron.id] = std::max({scores[neuron.id], weight * neuron.lines.gap, std::numeric_limits<float>::min()});
  }
}

// Moves the halves of a leaf to the batch. A bound above zero already makes its neuron stable.
bool AlphaCrown::split_lowest(Tree& tree) {
  if (tree.splits_left == 0 || tree.leaves.empty() || batch_.size() + 2 > dual::block_lanes) return false;
  const Leaf& lowest = tree.leaves.front();
  if (!lowest.split || lowest.proved > 0) return false;
  for (const Interval half : lowest.split->halves) {
    batch_.emplace_back(lowest.branch).narrow(lowest.split->unstable_id, half);
    inherited_.push_back(lowest.proved);
  }
  std::ranges::pop_heap(tree.leaves, std::greater(), &Leaf::proved);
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
    bound_batch(ascent_after_split);
  }
}

std::vector<double> AlphaCrown::bound(std::vector<dual::Goal> goals, const Effort& effort, std::span<float> scores) {
  trees_.assign(goals.size(), {});
  for (std::size_t goal = 0; goal < goals.size() && !effort.splits.empty(); ++goal) {
    if (goals[goal].target) trees_[goal].splits_left = effort.splits[goals[goal].target->id];
  }
  subnetwork_.reset();
  subnetwork_ = dual::extract(network_, *domain_, std::move(goals), subnetwork_bytes_, stop_);
  for (std::size_t goal = 0; subnetwork_ && goal < trees_.size() && !stop_.stop_requested();) {
    for (; goal < trees_.size() && batch_.size() < dual::block_lanes; ++goal) {
      batch_.push_back(dual::whole_domain(*subnetwork_, goal));
      inherited_.push_back(-infinity);
    }
    const std::span<const double> proved = bound_batch(effort.settings);
    if (!scores.empty()) add_scores(proved, scores);
  }
  grow_trees();
  std::vector<double> bounds;
  for (const Tree& tree : trees_) bounds.push_back(tree.leaves.empty() ? -infinity : tree.leaves.front().proved);
  return bounds;
}

void AlphaCrown::narrow(std::size_t layer, std::span<const Neuron> neurons, const Effort& effort, Box& z) {
  const std::size_t offset = network_.layers[layer].offset;
  std::vector<dual::Goal> goals;
  for (const Neuron neuron : neurons) {
    for (const double sign : {1.0, -1.0}) {
      goals.push_back(
          {.target = Certificate::Coefficient{.id = static_cast<NeuronId>(offset + neuron), .value = sign}});
    }
  }
  const std::vector<double> bounds = bound(std::move(goals), effort);
  for (std::size_t i = 0; i < neurons.size(); ++i) {
    const std::size_t id = offset + neurons[i];
    z.lower[id] = std::max(z.lower[id], bounds[2 * i]);
    z.upper[id] = std::min(z.upper[id], -bounds[(2 * i) + 1]);
  }
}

}  // namespace nir::verifier
