#include "src/verify/dual/brancher.hpp"

#include <algorithm>
#include <cmath>
#include <utility>

namespace nir::verifier::dual {
namespace {

constexpr std::size_t shortlist_length = 8;

using SlotLanes = decltype(FloatLanes{} < 0);

/// In each lane, the slots with the highest scores, in order.
class Shortlist {
 public:
  void offer(Slot slot, std::size_t v, FloatLanes score) {
    SlotLanes slots = SlotLanes{} + static_cast<int>(slot);
    for (std::size_t rank = 0; rank < shortlist_length; ++rank) {
      const auto better = score > scores_[rank][v];
      const FloatLanes held_score = scores_[rank][v];
      const SlotLanes held_slots = slots_[rank][v];
      scores_[rank][v] = better ? score : held_score;
      slots_[rank][v] = better ? slots : held_slots;
      score = better ? held_score : score;
      slots = better ? held_slots : slots;
    }
  }

  std::optional<Slot> at(std::size_t rank, std::size_t lane) const {
    if (!(get(scores_[rank], lane) > 0)) return std::nullopt;
    return static_cast<Slot>(slots_[rank][lane / float_lane_count][lane % float_lane_count]);
  }

 private:
  std::array<Block, shortlist_length> scores_{};
  std::array<std::array<SlotLanes, block_width>, shortlist_length> slots_{};
};

/// What a neuron's lines cost the bound. Only the chord of a bend costs anything, as the line on the other side can be
/// tilted to touch it.
FloatLanes cost_of(const Solver& solver, const Subnetwork& subnetwork, Slot slot, std::size_t v) {
  const StageKind kind = subnetwork.levels[subnetwork.open[slot].stage].kind;
  const Slot first_slot = subnetwork.levels[subnetwork.open[slot].stage].first_slot;
  const FloatLanes a = solver.coefficient(slot)[v];
  const Subnetwork::OpenNeuron& neuron = subnetwork.open[slot];
  if (kind == StageKind::product) {
    const FloatLanes radius = solver.factor(slot, v).radius;
    const FloatLanes unsplit = radius / (neuron.lines.upper - neuron.lines.lower + 1e-30F);
    return magnitude(a) * radius * solver.factor(first_slot + ((slot - first_slot) ^ 1U), v).radius * (1 + unsplit);
  }
  return solver.with_lines(slot, [&](const auto& lines) {
    const FloatLanes gap = part(lines.gap, v);
    if (kind == StageKind::curve) return magnitude(a) * gap;
    const FloatLanes outward = larger(FloatLanes{}, neuron.bend < 1 ? -a : a);
    return gap * (outward + (1e-10F * magnitude(a)) + 1e-20F);
  });
}

Shortlist make_shortlist(const Solver& solver, const Subnetwork& subnetwork) {
  Shortlist shortlist;
  for (Slot slot = 0; slot < subnetwork.open.size(); ++slot) {
    if (subnetwork.open[slot].leader != slot) continue;
    for (std::size_t v = 0; v < block_width; ++v) {
      FloatLanes cost = cost_of(solver, subnetwork, slot, v);
      for (const Slot follower : subnetwork.open[slot].followers) cost += cost_of(solver, subnetwork, follower, v);
      shortlist.offer(slot, v, cost);
    }
  }
  return shortlist;
}

std::optional<Fork> fork_at(const Subnetwork& subnetwork, const Branch& branch, Slot slot) {
  const Interval range = branch.range_of(subnetwork, slot);
  const std::optional<Split> split = split_of(subnetwork, slot, range);
  if (!split) return std::nullopt;
  return Fork{.slot = slot,
              .halves = {Interval{.lower = range.lower, .upper = split->end_of_lower},
                         Interval{.lower = split->start_of_upper, .upper = range.upper}}};
}

/// How fast each half's bound starts to rise, as a bend's chord turns into that half's line.
std::array<float, 2> first_order_gains(const Solver& solver, const Subnetwork& subnetwork, Slot slot,
                                       std::size_t lane) {
  if (subnetwork.stage_of(slot).kind != StageKind::bend) return {};
  const Subnetwork::OpenNeuron& neuron = subnetwork.open[slot];
  const float a = std::min(0.0F, get(solver.coefficient(slot), lane) * (1 - neuron.bend));
  const float z = std::min(std::max(get(solver.mean_z(slot), lane), neuron.lines.lower), neuron.lines.upper);
  const float h = neuron.lines.upper * (z - neuron.lines.lower) / (neuron.lines.upper - neuron.lines.lower);
  return {-a * h, -a * (h - z)};
}

/// The peak of the parabola that starts with this slope and ends at the measured gain. A half's own climb does not stay
/// where the bound has fallen.
float expected_gain(float slope, float measured) {
  return 2 * measured >= slope ? measured : slope * slope / (4 * (slope - measured));
}

/// The product of the gains, which favours splits that help both halves. More than closes a half is of little use.
double merit_of(const Fork& fork, float bound) {
  const double shortfall = std::abs(bound);
  const auto useful = [&](double gain) { return std::min(gain, shortfall + (gain / 10)) + (1e-6 * shortfall); };
  return useful(fork.gains[0]) * useful(fork.gains[1]);
}

void try_halves(Solver& solver, const Subnetwork& subnetwork, std::span<const Branch> branches, Forks& forks) {
  for (const std::size_t half : {0UZ, 1UZ}) {
    for (std::size_t lane = 0; lane < branches.size(); ++lane) {
      if (forks[lane]) solver.set_range(lane, forks[lane]->slot, forks[lane]->halves[half]);
    }
    solver.backward();
    for (std::size_t lane = 0; lane < branches.size(); ++lane) {
      if (!forks[lane]) continue;
      float& gain = forks[lane]->gains[half];
      gain = expected_gain(gain, solver.bound(lane) - branches[lane].bound);
      if (!std::isfinite(gain)) gain = 0;
    }
  }
  for (std::size_t lane = 0; lane < branches.size(); ++lane) {
    if (forks[lane]) solver.set_range(lane, forks[lane]->slot, branches[lane].range_of(subnetwork, forks[lane]->slot));
  }
}

}  // namespace

Forks choose_forks(Solver& solver, const Subnetwork& subnetwork, std::span<const Branch> branches,
                   std::span<const bool> wanted, const std::stop_token& stop) {
  const Shortlist shortlist = make_shortlist(solver, subnetwork);
  std::array<Forks, shortlist_length> trials;
  for (std::size_t rank = 0; rank < shortlist_length; ++rank) {
    for (std::size_t lane = 0; lane < branches.size(); ++lane) {
      const std::optional<Slot> slot = shortlist.at(rank, lane);
      if (!wanted[lane] || !slot) continue;
      std::optional<Fork>& fork = trials[rank][lane] = fork_at(subnetwork, branches[lane], *slot);
      if (fork) fork->gains = first_order_gains(solver, subnetwork, *slot, lane);
    }
  }
  Forks best;
  for (Forks& forks : trials) {
    if (!stop.stop_requested()) try_halves(solver, subnetwork, branches, forks);
    for (std::size_t lane = 0; lane < branches.size(); ++lane) {
      const float bound = branches[lane].bound;
      if (forks[lane] && (!best[lane] || merit_of(*forks[lane], bound) > merit_of(*best[lane], bound))) {
        best[lane] = forks[lane];
      }
    }
  }
  for (std::size_t lane = 0; lane < branches.size(); ++lane) {
    for (Slot slot = 0; wanted[lane] && !best[lane] && slot < subnetwork.open.size(); ++slot) {
      best[lane] = fork_at(subnetwork, branches[lane], slot);
    }
  }
  return best;
}

}  // namespace nir::verifier::dual
