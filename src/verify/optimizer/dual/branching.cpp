#include "src/verify/optimizer/dual/branching.hpp"

#include <algorithm>
#include <cmath>
#include <utility>

#include "src/verify/resources/tuning.hpp"

namespace nir::verifier::dual {
namespace {

/// In each lane, the neurons with the highest scores, in order.
class Shortlist {
 public:
  void offer(UnstableId unstable_id, Block score) {
    IdBlock unstable_ids;
    unstable_ids.fill(unstable_id);
    for (std::size_t rank = 0; rank < tuning::optimizer::shortlist_length; ++rank) {
      for_each_lane([&](std::size_t lane) {
        const float held_score = scores_[rank][lane];
        const std::uint32_t held_id = unstable_ids_[rank][lane];
        const bool better = score[lane] > held_score;
        scores_[rank][lane] = pick(better, score[lane], held_score);
        unstable_ids_[rank][lane] = pick(better, unstable_ids[lane], held_id);
        score[lane] = pick(better, held_score, score[lane]);
        unstable_ids[lane] = pick(better, held_id, unstable_ids[lane]);
      });
    }
  }

  /// Nothing if its score is no more than this share of the best.
  std::optional<UnstableId> at(std::size_t rank, std::size_t lane, float least_share) const {
    return scores_[rank][lane] > (rank == 0 ? 0 : least_share * scores_[0][lane])
               ? std::optional<UnstableId>(unstable_ids_[rank][lane])
               : std::nullopt;
  }

 private:
  using IdBlock = std::array<std::uint32_t, block_lanes>;  // Plain integers, so that `offer` is vectorised.

  std::array<Block, tuning::optimizer::shortlist_length> scores_{};
  std::array<IdBlock, tuning::optimizer::shortlist_length> unstable_ids_{};
};

/// Adds a neuron's branching score: what its relaxation costs the bound. Only the chord of a ReLU costs anything, as
/// the line on the other side can be tilted to touch it. The tiny terms break ties, and keep every unstable ReLU above
/// zero.
void add_cost(const Solver& solver, const Subnetwork& subnetwork, UnstableId unstable_id, Block& cost) {
  const Subnetwork::UnstableNeuron& neuron = subnetwork.unstable[unstable_id];
  const Subnetwork::PackedLayer& packed = subnetwork.layers[neuron.layer];
  const Block& a = solver.coefficient(unstable_id);
  if (packed.kind == LayerKind::product) {
    const Block own = solver.factor_range(unstable_id).radius;
    const Block other = solver.factor_range(packed.other_factor(unstable_id)).radius;
    const float whole = neuron.lines.upper - neuron.lines.lower + 1e-30F;
    for_each_lane([&](std::size_t lane) {
      cost[lane] += std::abs(a[lane]) * own[lane] * other[lane] * (1 + (own[lane] / whole));
    });
    return;
  }
  solver.with_lines(unstable_id, [&](const auto& lines) {
    if (packed.kind == LayerKind::curve) {
      for_each_lane([&](std::size_t lane) { cost[lane] += std::abs(a[lane]) * in_lane(lines.gap, lane); });
      return;
    }
    const float outward = neuron.negative_slope < 1 ? -1 : 1;
    for_each_lane([&](std::size_t lane) {
      cost[lane] += in_lane(lines.gap, lane) * (larger(0, outward * a[lane]) + (1e-10F * std::abs(a[lane])) + 1e-20F);
    });
  });
}

Shortlist make_shortlist(const Solver& solver, const Subnetwork& subnetwork) {
  Shortlist shortlist;
  vectorised([&] {
    for (UnstableId unstable_id = 0; unstable_id < subnetwork.unstable.size(); ++unstable_id) {
      if (subnetwork.unstable[unstable_id].representative != unstable_id) continue;
      Block cost{};
      add_cost(solver, subnetwork, unstable_id, cost);
      for (const UnstableId tied : subnetwork.unstable[unstable_id].tied) add_cost(solver, subnetwork, tied, cost);
      shortlist.offer(unstable_id, cost);
    }
  });
  return shortlist;
}

std::optional<NeuronSplit> split_at(const Subnetwork& subnetwork, const Branch& branch, UnstableId unstable_id) {
  const Interval range = branch.range_of(subnetwork, unstable_id);
  const std::optional<Split> where = split_of(subnetwork, unstable_id, range);
  if (!where) return std::nullopt;
  return NeuronSplit{.unstable_id = unstable_id,
                     .halves = {Interval{.lower = range.lower, .upper = where->end_of_lower},
                                Interval{.lower = where->start_of_upper, .upper = range.upper}}};
}

/// How fast each half's bound starts to rise, as a ReLU's chord turns into that half's line.
std::array<float, 2> first_order_gains(const Solver& solver, const Subnetwork& subnetwork, UnstableId unstable_id,
                                       std::size_t lane) {
  if (subnetwork.layer_of(unstable_id).kind != LayerKind::relu) return {};
  const Subnetwork::UnstableNeuron& neuron = subnetwork.unstable[unstable_id];
  const float a = std::min(0.0F, solver.coefficient(unstable_id)[lane] * (1 - neuron.negative_slope));
  const float z = std::min(std::max(solver.mean_z(unstable_id)[lane], neuron.lines.lower), neuron.lines.upper);
  const float h = neuron.lines.upper * (z - neuron.lines.lower) / (neuron.lines.upper - neuron.lines.lower);
  return {-a * h, -a * (h - z)};
}

/// The peak of the parabola that starts with this slope and ends at the measured gain. It estimates what optimising the
/// half would gain, where one pass shows less.
float expected_gain(float slope, float measured) {
  return 2 * measured >= slope ? measured : slope * slope / (4 * (slope - measured));
}

/// The product of the gains, which favours splits that help both halves. Gain beyond closing a half counts little.
double merit_of(const NeuronSplit& split, float bound) {
  const double shortfall = std::abs(bound);
  const auto useful = [&](double gain) {
    return std::min(gain, shortfall + (gain / tuning::optimizer::surplus_gain_divisor)) + (1e-6 * shortfall);
  };
  return useful(split.gains[0]) * useful(split.gains[1]);
}

void try_halves(Solver& solver, const Subnetwork& subnetwork, std::span<const Branch> branches, NeuronSplits& splits) {
  for (const std::size_t half : {0UZ, 1UZ}) {
    for (std::size_t lane = 0; lane < branches.size(); ++lane) {
      if (splits[lane]) solver.set_range(lane, splits[lane]->unstable_id, splits[lane]->halves[half]);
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
    solver.set_range(lane, splits[lane]->unstable_id, branches[lane].range_of(subnetwork, splits[lane]->unstable_id));
  }
}

}  // namespace

Block cost_of_relaxations(const Solver& solver, const Subnetwork& subnetwork) {
  Block cost{};
  vectorised([&] {
    for (UnstableId unstable_id = 0; unstable_id < subnetwork.unstable.size(); ++unstable_id) {
      add_cost(solver, subnetwork, unstable_id, cost);
    }
  });
  return cost;
}

NeuronSplits choose_splits(Solver& solver, const Subnetwork& subnetwork, std::span<const Branch> branches,
                           std::span<const bool> wanted, const std::stop_token& stop) {
  const Shortlist shortlist = make_shortlist(solver, subnetwork);
  // A curve can be split for ever, each time with a tiny gain for both halves, which would win every trial.
  const float least_share = subnetwork.network->only_relus ? 0 : tuning::optimizer::least_share_of_best_score;
  std::array<NeuronSplits, tuning::optimizer::shortlist_length> trials;
  for (std::size_t rank = 0; rank < tuning::optimizer::shortlist_length; ++rank) {
    for (std::size_t lane = 0; lane < branches.size(); ++lane) {
      const std::optional<UnstableId> unstable_id = shortlist.at(rank, lane, least_share);
      if (!wanted[lane] || !unstable_id) continue;
      std::optional<NeuronSplit>& split = trials[rank][lane] = split_at(subnetwork, branches[lane], *unstable_id);
      if (split) split->gains = first_order_gains(solver, subnetwork, *unstable_id, lane);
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
    for (UnstableId unstable_id = 0; wanted[lane] && !best[lane] && unstable_id < subnetwork.unstable.size();
         ++unstable_id) {
      best[lane] = split_at(subnetwork, branches[lane], unstable_id);
    }
  }
  return best;
}

}  // namespace nir::verifier::dual
