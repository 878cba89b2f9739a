#include <algorithm>
#include <cmath>
#include <limits>

#include "src/verify/dual/solver.hpp"

namespace nir::verifier::dual {

Solver::SplitState& Solver::split_state(Slot slot) {
  if (split_index_[slot] == not_split) {
    split_index_[slot] = static_cast<std::uint32_t>(splits_.size());
    SplitState& split = splits_.emplace_back();
    const Lines<float>& lines = subnetwork_->open[slot].lines;
    split.slot = slot;
    split.lines.lower = filled(lines.lower);
    split.lines.upper = filled(lines.upper);
    split.lines.gap = filled(lines.gap);
    for (std::size_t i = 0; i < line_count(subnetwork_->stage_of(slot).kind); ++i) {
      split.lines.slopes[i] = filled(lines.slopes[i]);
      split.lines.intercepts[i] = filled(lines.intercepts[i]);
    }
  }
  return splits_[split_index_[slot]];
}

void Solver::set_lines(std::size_t lane, Slot slot, Interval range) {
  const Stage& stage = subnetwork_->stage_of(slot);
  const Lines<float> lines = lines_over(stage, subnetwork_->neuron_of(slot), range);
  SplitState& split = split_state(slot);
  split.lines.lower[lane] = lines.lower;
  split.lines.upper[lane] = lines.upper;
  split.lines.gap[lane] = lines.gap;
  for (std::size_t i = 0; i < line_count(stage.kind); ++i) {
    split.lines.slopes[i][lane] = lines.slopes[i];
    split.lines.intercepts[i][lane] = lines.intercepts[i];
  }
}

void Solver::set_range(std::size_t lane, Slot slot, Interval range) {
  const Subnetwork::OpenNeuron& neuron = subnetwork_->open[slot];
  set_lines(lane, slot, range);
  for (const Slot tied : neuron.tied) set_lines(lane, tied, subnetwork_->tied_range(tied, range));
  SplitState& split = split_state(slot);
  const bool bend = subnetwork_->stage_of(slot).kind == StageKind::bend;
  const auto was_moved = [&](double end) { return neuron.was_split && (!bend || end == 0); };
  constexpr float any = std::numeric_limits<float>::max();
  split.least_beta[lane] = range.lower > neuron.range.lower || was_moved(range.lower) ? -any : 0;
  split.greatest_beta[lane] = range.upper < neuron.range.upper || was_moved(range.upper) ? any : 0;
}

void Solver::load(const Subnetwork& subnetwork, std::span<const Branch> branches) {
  subnetwork_ = &subnetwork;
  lanes_ = branches.size();
  values_.resize(subnetwork.size);
  points_.assign(subnetwork.inputs.size(), Block{});
  states_.resize(subnetwork.open.size());
  splits_.clear();
  split_index_.assign(states_.size(), not_split);
  objective_.load(subnetwork, branches);
  for (Slot slot = 0; slot < states_.size(); ++slot) {
    Parameter& alpha = states_[slot].alpha;
    alpha.value = alpha.momentum = alpha.peak = states_[slot].mean_z = Block{};
    for (std::size_t lane = 0; lane < lanes_; ++lane) alpha.value[lane] = branches[lane].alphas[slot];
    for_each_lane([&](std::size_t lane) { alpha.value[lane] /= Branch::alpha_steps; });
  }
  for (std::size_t lane = 0; lane < lanes_; ++lane) {
    for (const Branch::Narrowed& narrowed : branches[lane].narrowed) {
      set_range(lane, narrowed.slot, narrowed.range);
      split_state(narrowed.slot).beta.value[lane] = narrowed.beta;
    }
  }
}

void Solver::save(std::size_t lane, Branch& branch) const {
  branch.bound = std::isnan(bound(lane)) ? -std::numeric_limits<float>::infinity() : bound(lane);
  for (Slot slot = 0; slot < states_.size(); ++slot) {
    branch.alphas[slot] = static_cast<std::uint8_t>(std::lrint(states_[slot].alpha.value[lane] * Branch::alpha_steps));
  }
  for (Branch::Narrowed& narrowed : branch.narrowed) {
    narrowed.beta = splits_[split_index_[narrowed.slot]].beta.value[lane];
  }
  for (std::size_t row = 0; row < branch.weights.size(); ++row) branch.weights[row] = objective_.weight(lane, row);
}

void Solver::claim(std::size_t lane, const Branch& branch, Claim& claim) const {
  const Goal& goal = subnetwork_->goals[branch.goal];
  claim.clear();
  if (goal.target) claim.objective.push_back(*goal.target);
  for (std::size_t row = 0; row < goal.constraints.size(); ++row) {
    claim.constraints.push_back({.constraint = goal.constraints[row], .weight = objective_.weight(lane, row)});
  }
  for (const Subnetwork::OpenNeuron& neuron : subnetwork_->open) {
    const double objective = goal.target && goal.target->place == neuron.place ? goal.target->value : 0;
    claim.multipliers.push_back({.place = neuron.place, .value = values_[neuron.index][lane] - objective});
  }
  for (const Branch::Narrowed& narrowed : branch.narrowed) {
    const auto add = [&](Slot slot, Interval range) {
      claim.ranges.push_back({.place = subnetwork_->open[slot].place, .lower = range.lower, .upper = range.upper});
    };
    add(narrowed.slot, narrowed.range);
    for (const Slot tied : subnetwork_->open[narrowed.slot].tied) {
      add(tied, subnetwork_->tied_range(tied, narrowed.range));
    }
  }
}

std::vector<double> Solver::lowest_point(std::size_t lane) const {
  const Box& box = subnetwork_->box;
  std::vector<double> shares(box.lower.size(), 0.5);
  for (std::size_t i = 0; i < points_.size(); ++i) {
    shares[subnetwork_->inputs[i]] = std::clamp((points_[i][lane] + 1.0) / 2, 0.0, 1.0);
  }
  for (std::size_t i = 0; i < shares.size(); ++i) shares[i] = std::lerp(box.lower[i], box.upper[i], shares[i]);
  return shares;
}

}  // namespace nir::verifier::dual
