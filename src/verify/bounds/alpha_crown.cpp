#include "src/verify/bounds/alpha_crown.hpp"

#include <algorithm>
#include <array>
#include <cmath>
#include <functional>
#include <limits>
#include <utility>

#include "src/verify/network/rounding.hpp"

namespace nir::verifier {
namespace {

constexpr dual::Ascent ascent_after_split{.steps = 10, .first_rate = 0.3F, .last_rate = 0.05F};

}  // namespace

AlphaCrown::AlphaCrown(const FusedNetwork& network, std::size_t memory, std::stop_token stop)
    : network_(network),
      subnetwork_bytes_(std::min(memory, max_subnetwork_bytes)),
      stop_(std::move(stop)),
      solver_(stop_),
      certificate_(network) {}

void AlphaCrown::set_domain(const Domain& domain) {
  domain_ = &domain;
  certificate_.set_ranges(domain.inputs, domain.neurons);
}

// Makes a leaf of each branch of the batch.
std::span<const double> AlphaCrown::bound_batch(const dual::Ascent& ascent) {
  const std::size_t lanes = batch_.size();
  solver_.load(*subnetwork_, batch_);
  solver_.optimise(ascent);
  for (std::size_t lane = 0; lane < lanes; ++lane) solver_.claim(lane, batch_[lane], claims_[lane]);
  const std::span<const double> proved = certificate_.prove(std::span(claims_).first(lanes), Planes::hull);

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

void AlphaCrown::add_blame(std::span<const double> bounds, std::span<float> blame) const {
  for (dual::Slot slot = 0; slot < subnetwork_->open.size(); ++slot) {
    const dual::Subnetwork::OpenNeuron& neuron = subnetwork_->open[slot];
    float weight = 0;
    for (std::size_t lane = 0; lane < bounds.size(); ++lane) {
      if (bounds[lane] <= 0) weight = std::max(weight, std::abs(solver_.coefficient(slot)[lane]));
    }
    // One that costs nothing itself still shapes the ranges of later neurons.
    blame[neuron.place] = std::max({blame[neuron.place], weight * neuron.lines.gap, std::numeric_limits<float>::min()});
  }
}

// Moves the halves of a leaf to the batch. A bound above zero already makes its neuron stable.
bool AlphaCrown::split_lowest(Tree& tree) {
  if (tree.splits_left == 0 || tree.leaves.empty() || batch_.size() + 2 > dual::block_lanes) return false;
  const Leaf& lowest = tree.leaves.front();
  if (!lowest.split || lowest.proved > 0) return false;
  for (const Interval half : lowest.split->halves) {
    batch_.emplace_back(lowest.branch).narrow(lowest.split->slot, half);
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

std::vector<double> AlphaCrown::bound(std::vector<dual::Goal> goals, const Effort& effort, std::span<float> blame) {
  trees_.assign(goals.size(), {});
  for (std::size_t goal = 0; goal < goals.size() && !effort.splits.empty(); ++goal) {
    if (goals[goal].target) trees_[goal].splits_left = effort.splits[goals[goal].target->place];
  }
  subnetwork_.reset();
  subnetwork_ = dual::extract(network_, *domain_, std::move(goals), subnetwork_bytes_, stop_);
  for (std::size_t goal = 0; subnetwork_ && goal < trees_.size() && !stop_.stop_requested();) {
    for (; goal < trees_.size() && batch_.size() < dual::block_lanes; ++goal) {
      batch_.push_back(dual::whole_domain(*subnetwork_, goal));
      inherited_.push_back(-infinity);
    }
    const std::span<const double> proved = bound_batch(effort.ascent);
    if (!blame.empty()) add_blame(proved, blame);
  }
  grow_trees();
  std::vector<double> bounds;
  for (const Tree& tree : trees_) bounds.push_back(tree.leaves.empty() ? -infinity : tree.leaves.front().proved);
  return bounds;
}

void AlphaCrown::narrow(std::size_t stage, std::span<const Neuron> neurons, const Effort& effort, Box& z) {
  const std::size_t offset = network_.stages[stage].offset;
  std::vector<dual::Goal> goals;
  for (const Neuron neuron : neurons) {
    for (const double sign : {1.0, -1.0}) {
      goals.push_back({.target = Claim::Coefficient{.place = static_cast<Place>(offset + neuron), .value = sign}});
    }
  }
  const std::vector<double> bounds = bound(std::move(goals), effort);
  for (std::size_t i = 0; i < neurons.size(); ++i) {
    const std::size_t place = offset + neurons[i];
    z.lower[place] = std::max(z.lower[place], bounds[2 * i]);
    z.upper[place] = std::min(z.upper[place], -bounds[(2 * i) + 1]);
  }
}

}  // namespace nir::verifier
