#include "src/verify/dual/branching.hpp"

#include <algorithm>
#include <cmath>
#include <utility>

namespace nir::verifier::dual {
namespace {

constexpr std::size_t shortlist_length = 8;

/// In each lane, the slots with the highest scores, in order.
class Shortlist {
 public:
  void offer(Slot slot, Block score) {
    SlotBlock slots;
    slots.fill(slot);
    for (std::size_t rank = 0; rank < shortlist_length; ++rank) {
      for_each_lane([&](std::size_t lane) {
        const float held_score = scores_[rank][lane];
        const Slot held_slot = slots_[rank][lane];
        const bool better = score[lane] > held_score;
        scores_[rank][lane] = pick(better, score[lane], held_score);
        slots_[rank][lane] = pick(better, slots[lane], held_slot);
        score[lane] = pick(better, held_score, score[lane]);
        slots[lane] = pick(better, held_slot, slots[lane]);
      });
    }
  }

  std::optional<Slot> at(std::size_t rank, std::size_t lane) const {
    return scores_[rank][lane] > 0 ? std::optional(slots_[rank][lane]) : std::nullopt;
  }

 private:
  using SlotBlock = std::array<Slot, block_lanes>;

  std::array<Block, shortlist_length> scores_{};
  std::array<SlotBlock, shortlist_length> slots_{};
};

/// Adds what a neuron's lines cost the bound. Only the chord of a bend costs anything, as the line on the other side
/// can be tilted to touch it. The tiny terms break ties, and keep every unstable bend above zero.
void add_cost(const Solver& solver, const Subnetwork& subnetwork, Slot slot, Block& cost) {
  const Subnetwork::OpenNeuron& neuron = subnetwork.open[slot];
  const Subnetwork::Level& level = subnetwork.levels[neuron.stage];
  const Block& a = solver.coefficient(slot);
  if (level.kind == StageKind::product) {
    const Block own = solver.factor_range(slot).radius;
    const Block other = solver.factor_range(level.other_factor(slot)).radius;
    const float whole = neuron.lines.upper - neuron.lines.lower + 1e-30F;
    for_each_lane([&](std::size_t lane) {
      cost[lane] += std::abs(a[lane]) * own[lane] * other[lane] * (1 + (own[lane] / whole));
    });
    return;
  }
  solver.with_lines(slot, [&](const auto& lines) {
    if (level.kind == StageKind::curve) {
      for_each_lane([&](std::size_t lane) { cost[lane] += std::abs(a[lane]) * in_lane(lines.gap, lane); });
      return;
    }
    const float outward = neuron.bend < 1 ? -1 : 1;
    for_each_lane([&](std::size_t lane) {
      cost[lane] += in_lane(lines.gap, lane) * (larger(0, outward * a[lane]) + (1e-10F * std::abs(a[lane])) + 1e-20F);
    });
  });
}

Shortlist make_shortlist(const Solver& solver, const Subnetwork& subnetwork) {
  Shortlist shortlist;
  vectorised([&] {
    for (Slot slot = 0; slot < subnetwork.open.size(); ++slot) {
      if (subnetwork.open[slot].representative != slot) continue;
      Block cost{};
      add_cost(solver, subnetwork, slot, cost);
      for (const Slot tied : subnetwork.open[slot].tied) add_cost(solver, subnetwork, tied, cost);
      shortlist.offer(slot, cost);
    }
  });
  return shortlist;
}

std::optional<NeuronSplit> split_at(const Subnetwork& subnetwork, const Branch& branch, Slot slot) {
  const Interval range = branch.range_of(subnetwork, slot);
  const std::optional<Split> where = split_of(subnetwork, slot, range);
  if (!where) return std::nullopt;
  return NeuronSplit{.slot = slot,
                     .halves = {Interval{.lower = range.lower, .upper = where->end_of_lower},
                                Interval{.lower = where->start_of_upper, .upper = range.upper}}};
}

/// How fast each half's bound starts to rise, as a bend's chord turns into that half's line.
std::array<float, 2> first_order_gains(const Solver& solver, const Subnetwork& subnetwork, Slot slot,
                                       std::size_t lane) {
  if (subnetwork.stage_of(slot).kind != StageKind::bend) return {};
  const Subnetwork::OpenNeuron& neuron = subnetwork.open[slot];
  const float a = std::min(0.0F, solver.coefficient(slot)[lane] * (1 - neuron.bend));
  const float z = std::min(std::max(solver.mean_z(slot)[lane], neuron.lines.lower), neuron.lines.upper);
  const float h = neuron.lines.upper * (z - neuron.lines.lower) / (neuron.lines.upper - neuron.lines.lower);
  return {-a * h, -a * (h - z)};
}

/// The peak of the parabola that starts with this slope and ends at the measured gain. A half's own ascent does not
/// stay where the bound has fallen.
float expected_gain(float slope, float measured) {
  return 2 * measured >= slope ? measured : slope * slope / (4 * (slope - measured));
}

/// The product of the gains, which favours splits that help both halves. More than closes a half is of little use.
double merit_of(const NeuronSplit& split, float bound) {
  const double shortfall = std::abs(bound);
  const auto useful = [&](double gain) { return std::min(gain, shortfall + (gain / 10)) + (1e-6 * shortfall); };
  return useful(split.gains[0]) * useful(split.gains[1]);
}

void try_halves(Solver& solver, const Subnetwork& subnetwork, std::span<const Branch> branches, NeuronSplits& splits) {
  for (const std::size_t half : {0UZ, 1UZ}) {
    for (std::size_t lane = 0; lane < branches.size(); ++lane) {
      if (splits[lane]) solver.set_range(lane, splits[lane]->slot, splits[lane]->halves[half]);
    }
    solver.backward();
    for (std::size_t lane = 0; lane < branches.size(); ++lane) {
      if (!splits[lane]) continue;
      float& gain = splits[lane]->gains[half];
      gain = expected_gain(gain, solver.bound(lane) - branches[lane].bound);
      if (!std::isfinite(gain)) gain = 0;
    }
  }
  for (std::size_t lane = 0; lane < branches.size(); ++lane) {
    if (!splits[lane]) continue;
    solver.set_range(lane, splits[lane]->slot, branches[lane].range_of(subnetwork, splits[lane]->slot));
  }
}

}  // namespace

NeuronSplits choose_splits(Solver& solver, const Subnetwork& subnetwork, std::span<const Branch> branches,
                           std::span<const bool> wanted, const std::stop_token& stop) {
  const Shortlist shortlist = make_shortlist(solver, subnetwork);
  std::array<NeuronSplits, shortlist_length> trials;
  for (std::size_t rank = 0; rank < shortlist_length; ++rank) {
    for (std::size_t lane = 0; lane < branches.size(); ++lane) {
      const std::optional<Slot> slot = shortlist.at(rank, lane);
      if (!wanted[lane] || !slot) continue;
      std::optional<NeuronSplit>& split = trials[rank][lane] = split_at(subnetwork, branches[lane], *slot);
      if (split) split->gains = first_order_gains(solver, subnetwork, *slot, lane);
    }
  }
  NeuronSplits best;
  for (NeuronSplits& splits : trials) {
    if (!stop.stop_requested()) try_halves(solver, subnetwork, branches, splits);
    for (std::size_t lane = 0; lane < branches.size(); ++lane) {
      const float bound = branches[lane].bound;
      if (splits[lane] && (!best[lane] || merit_of(*splits[lane], bound) > merit_of(*best[lane], bound))) {
        best[lane] = splits[lane];
      }
    }
  }
  for (std::size_t lane = 0; lane < branches.size(); ++lane) {
    for (Slot slot = 0; wanted[lane] && !best[lane] && slot < subnetwork.open.size(); ++slot) {
      best[lane] = split_at(subnetwork, branches[lane], slot);
    }
  }
  return best;
}

}  // namespace nir::verifier::dual
