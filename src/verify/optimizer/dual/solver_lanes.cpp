#include <algorithm>
#include <cmath>
#include <limits>
#include <numeric>
#include <utility>

#include "src/verify/optimizer/dual/solver.hpp"

namespace nir::verifier::dual {

Solver::SplitState& Solver::split_state(UnstableId unstable_id) {
  if (split_index_[unstable_id] == not_split) {
    split_index_[unstable_id] = static_cast<std::uint32_t>(splits_.size());
    SplitState& split = splits_.emplace_back();
    const Lines<float>& lines = subnetwork_->unstable[unstable_id].lines;
    split.unstable_id = unstable_id;
    split.lines.lower = filled(lines.lower);
    split.lines.upper = filled(lines.upper);
    split.lines.gap = filled(lines.gap);
    for (std::size_t i = 0; i < line_count(subnetwork_->layer_of(unstable_id).kind); ++i) {
      split.lines.slopes[i] = filled(lines.slopes[i]);
      split.lines.intercepts[i] = filled(lines.intercepts[i]);
    }
  }
  return splits_[split_index_[unstable_id]];
}

void Solver::set_lines(std::size_t lane, UnstableId unstable_id, Interval range) {
  const FusedLayer& layer = subnetwork_->layer_of(unstable_id);
  const Lines<float> lines = lines_over(layer, subnetwork_->neuron_of(unstable_id), range);
  SplitState& split = split_state(unstable_id);
  split.lines.lower[lane] = lines.lower;
  split.lines.upper[lane] = lines.upper;
  split.lines.gap[lane] = lines.gap;
  for (std::size_t i = 0; i < line_count(layer.kind); ++i) {
    split.lines.slopes[i][lane] = lines.slopes[i];
    split.lines.intercepts[i][lane] = lines.intercepts[i];
  }
}

void Solver::set_range(std::size_t lane, UnstableId unstable_id, Interval range) {
  const Subnetwork::UnstableNeuron& neuron = subnetwork_->unstable[unstable_id];
  set_lines(lane, unstable_id, range);
  for (const UnstableId tied : neuron.tied) set_lines(lane, tied, subnetwork_->tied_range(tied, range));
  SplitState& split = split_state(unstable_id);
  const bool is_relu = subnetwork_->layer_of(unstable_id).kind == LayerKind::relu;
  const auto was_moved = [&](double end) { return neuron.was_split && (!is_relu || end == 0); };
  constexpr float any = std::numeric_limits<float>::max();
  split.least_beta[lane] = range.lower > neuron.range.lower || was_moved(range.lower) ? -any : 0;
  split.greatest_beta[lane] = range.upper < neuron.range.upper || was_moved(range.upper) ? any : 0;
}

void Solver::load(const Subnetwork& subnetwork, std::span<const Branch> branches) {
  subnetwork_ = &subnetwork;
  lanes_ = branches.size();
  values_.resize(subnetwork.size);
  points_.assign(subnetwork.inputs.size(), Block{});
  if (subnetwork.ball) in_ball_.set(*subnetwork.ball, subnetwork.box, subnetwork.inputs);
  lowest_in_ball_.assign(subnetwork.ball ? points_.size() : 0, Block{});
  states_.resize(subnetwork.unstable.size());
  splits_.clear();
  split_index_.assign(states_.size(), not_split);
  objective_.load(subnetwork, branches);
  for (UnstableId unstable_id = 0; unstable_id < states_.size(); ++unstable_id) {
    Parameter& alpha = states_[unstable_id].alpha;
    alpha.value = alpha.momentum = alpha.peak = states_[unstable_id].mean_z = Block{};
    for (std::size_t lane = 0; lane < lanes_; ++lane) alpha.value[lane] = branches[lane].alphas[unstable_id];
    for_each_lane([&](std::size_t lane) { alpha.value[lane] /= Branch::alpha_steps; });
  }
  for (std::size_t lane = 0; lane < lanes_; ++lane) {
    for (const Branch::SplitRange& split : branches[lane].splits) {
      set_range(lane, split.unstable_id, split.range);
      split_state(split.unstable_id).beta.value[lane] = split.beta;
    }
  }
}

// The subnetwork's inputs range from -1 to 1, and the ball's have their own values.
void Solver::concretize_in_ball() {
  const Box& box = subnetwork_->box;
  const auto centre = [&](std::size_t i) {
    return std::midpoint(box.lower[subnetwork_->inputs[i]], box.upper[subnetwork_->inputs[i]]);
  };
  const auto radius = [&](std::size_t i) {
    return (box.upper[subnetwork_->inputs[i]] - box.lower[subnetwork_->inputs[i]]) / 2;
  };
  std::vector<double> own(points_.size());
  for (std::size_t lane = 0; lane < lanes_; ++lane) {
    double constant = 0;
    for (std::size_t i = 0; i < own.size(); ++i) {
      own[i] = values_[i][lane] / radius(i);
      constant -= own[i] * centre(i);
    }
    const auto spread = static_cast<float>(-std::min(in_ball_.minimum(own, constant), 1e30));
    bounds_[lane] += std::exchange(spreads_[lane], spread) - spread;
    in_ball_.lowest_point(own);
    for (std::size_t i = 0; i < own.size(); ++i) {
      lowest_in_ball_[i][lane] = static_cast<float>((own[i] - centre(i)) / radius(i));
    }
  }
}

void Solver::save(std::size_t lane, Branch& branch) const {
  branch.bound = std::isnan(bound(lane)) ? -std::numeric_limits<float>::infinity() : bound(lane);
  for (UnstableId unstable_id = 0; unstable_id < states_.size(); ++unstable_id) {
    branch.alphas[unstable_id] =
        static_cast<std::uint8_t>(std::lrint(states_[unstable_id].alpha.value[lane] * Branch::alpha_steps));
  }
  for (Branch::SplitRange& split : branch.splits) {
    split.beta = splits_[split_index_[split.unstable_id]].beta.value[lane];
  }
  for (std::size_t row = 0; row < branch.weights.size(); ++row) branch.weights[row] = objective_.weight(lane, row);
}

void Solver::certificate(std::size_t lane, const Branch& branch, Certificate& certificate) const {
  const Goal& goal = subnetwork_->goals[branch.goal];
  certificate.clear();
  std::size_t row = goal.target ? 1 : 0;
  for (const Constraint* constraint : goal.constraints) {
    certificate.constraints.push_back({.constraint = constraint, .weight = objective_.weight(lane, row++)});
  }
  for (const Subnetwork::UnstableNeuron& neuron : subnetwork_->unstable) {
    const double objective = goal.target && goal.target->id == neuron.id ? goal.target->value : 0;
    certificate.multipliers.push_back({.id = neuron.id, .value = values_[neuron.index][lane] - objective});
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
