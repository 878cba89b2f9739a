#include <algorithm>
#include <cmath>
#include <limits>

#include "src/verify/dual/solver.hpp"

namespace nir::verifier::dual {

Solver::Overlay& Solver::overlay(Slot slot) {
  if (overlay_of_[slot] == no_overlay) {
    overlay_of_[slot] = static_cast<std::uint32_t>(overlays_.size());
    Overlay& fresh = overlays_.emplace_back();
    const Lines<float>& lines = subnetwork_->open[slot].lines;
    fresh.slot = slot;
    fresh.lines.lower = filled(lines.lower);
    fresh.lines.upper = filled(lines.upper);
    fresh.lines.gap = filled(lines.gap);
    for (std::size_t i = 0; i < line_count(subnetwork_->stage_of(slot).kind); ++i) {
      fresh.lines.slopes[i] = filled(lines.slopes[i]);
      fresh.lines.intercepts[i] = filled(lines.intercepts[i]);
    }
  }
  return overlays_[overlay_of_[slot]];
}

void Solver::set_lines(std::size_t lane, Slot slot, Interval range) {
  const Stage& stage = subnetwork_->stage_of(slot);
  const Lines<float> lines = lines_over(stage, subnetwork_->neuron_of(slot), range);
  Overlay& at = overlay(slot);
  set(at.lines.lower, lane, lines.lower);
  set(at.lines.upper, lane, lines.upper);
  set(at.lines.gap, lane, lines.gap);
  for (std::size_t i = 0; i < line_count(stage.kind); ++i) {
    set(at.lines.slopes[i], lane, lines.slopes[i]);
    set(at.lines.intercepts[i], lane, lines.intercepts[i]);
  }
}

void Solver::set_range(std::size_t lane, Slot slot, Interval range) {
  const Subnetwork::OpenNeuron& neuron = subnetwork_->open[slot];
  set_lines(lane, slot, range);
  for (const Slot follower : neuron.followers) set_lines(lane, follower, subnetwork_->follow(follower, range));
  Overlay& at = overlay(slot);
  const bool bend = subnetwork_->stage_of(slot).kind == StageKind::bend;
  const auto was_moved = [&](double end) { return neuron.was_split && (!bend || end == 0); };
  constexpr float any = std::numeric_limits<float>::max();
  set(at.least_multiplier, lane, range.lower > neuron.range.lower || was_moved(range.lower) ? -any : 0);
  set(at.greatest_multiplier, lane, range.upper < neuron.range.upper || was_moved(range.upper) ? any : 0);
}

void Solver::load(const Subnetwork& subnetwork, std::span<const Branch> branches) {
  subnetwork_ = &subnetwork;
  lanes_ = branches.size();
  values_.resize(subnetwork.size);
  points_.assign(subnetwork.inputs.size(), Block{});
  states_.resize(subnetwork.open.size());
  overlays_.clear();
  overlay_of_.assign(states_.size(), no_overlay);
  mixtures_.load(subnetwork, branches);
  for (Slot slot = 0; slot < states_.size(); ++slot) {
    Parameter& tilt = states_[slot].tilt;
    for (std::size_t lane = 0; lane < lanes_; ++lane) set(tilt.value, lane, branches[lane].tilts[slot]);
    for (FloatLanes& lanes : tilt.value) lanes /= Branch::tilt_steps;
    tilt.restart();
    states_[slot].mean_z = Block{};
  }
  for (std::size_t lane = 0; lane < lanes_; ++lane) {
    for (const Branch::Narrowed& narrowed : branches[lane].narrowed) {
      set_range(lane, narrowed.slot, narrowed.range);
      set(overlay(narrowed.slot).multiplier.value, lane, narrowed.multiplier);
    }
  }
}

void Solver::save(std::size_t lane, Branch& branch) const {
  branch.bound = std::isnan(bound(lane)) ? -std::numeric_limits<float>::infinity() : bound(lane);
  for (Slot slot = 0; slot < states_.size(); ++slot) {
    branch.tilts[slot] =
        static_cast<std::uint8_t>(std::lrint(get(states_[slot].tilt.value, lane) * Branch::tilt_steps));
  }
  for (Branch::Narrowed& narrowed : branch.narrowed) {
    narrowed.multiplier = get(overlays_[overlay_of_[narrowed.slot]].multiplier.value, lane);
  }
  for (std::size_t row = 0; row < branch.weights.size(); ++row) branch.weights[row] = mixtures_.weight(lane, row);
}

void Solver::claim(std::size_t lane, const Branch& branch, Claim& claim) const {
  const Goal& goal = subnetwork_->goals[branch.goal];
  claim.clear();
  if (goal.target) claim.objective.push_back(*goal.target);
  for (std::size_t row = 0; row < goal.constraints.size(); ++row) {
    claim.constraints.push_back({.constraint = goal.constraints[row], .weight = mixtures_.weight(lane, row)});
  }
  for (const Subnetwork::OpenNeuron& neuron : subnetwork_->open) {
    const double objective = goal.target && goal.target->place == neuron.place ? goal.target->value : 0;
    claim.multipliers.push_back({.place = neuron.place, .value = get(values_[neuron.index], lane) - objective});
  }
  for (const Branch::Narrowed& narrowed : branch.narrowed) {
    const auto add = [&](Slot slot, Interval range) {
      claim.ranges.push_back({.place = subnetwork_->open[slot].place, .lower = range.lower, .upper = range.upper});
    };
    add(narrowed.slot, narrowed.range);
    for (const Slot follower : subnetwork_->open[narrowed.slot].followers) {
      add(follower, subnetwork_->follow(follower, narrowed.range));
    }
  }
}

std::vector<double> Solver::lowest_point(std::size_t lane) const {
  const Box& box = subnetwork_->box;
  std::vector<double> shares(box.lower.size(), 0.5);
  for (std::size_t i = 0; i < points_.size(); ++i) {
    shares[subnetwork_->inputs[i]] = std::clamp((get(points_[i], lane) + 1.0) / 2, 0.0, 1.0);
  }
  for (std::size_t i = 0; i < shares.size(); ++i) shares[i] = std::lerp(box.lower[i], box.upper[i], shares[i]);
  return shares;
}

}  // namespace nir::verifier::dual
