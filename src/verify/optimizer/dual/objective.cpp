#include "src/verify/optimizer/dual/objective.hpp"

#include <algorithm>
#include <cmath>
#include <limits>

#include "src/verify/resources/tuning.hpp"

namespace nir::verifier::dual {
namespace {

float value_of(const Subnetwork::Row& row, std::size_t lane, const Block* values) {
  float sum = row.reference;
  for (const auto& term : row.terms) sum += term.coefficient * values[term.index][lane];
  return sum;
}

}  // namespace

void Objective::load(const Subnetwork& subnetwork, std::span<const Branch> branches) {
  lanes_ = branches.size();
  shares_.clear();
  peak_.fill(0);
  seeds_.resize(2 * subnetwork.layers.size());
  for (auto& seeds : seeds_) seeds.clear();
  for (std::uint32_t lane = 0; lane < lanes_; ++lane) {
    const Branch& branch = branches[lane];
    const auto& rows = subnetwork.rows[branch.goal];
    const std::size_t on_z = subnetwork.goals[branch.goal].target ? 1 : 0;
    for (std::size_t i = 0; i < rows.size(); ++i) {
      for (const auto& term : rows[i].terms) {
        seeds_[(2UZ * term.layer) + on_z].push_back({.index = term.index,
                                                     .lane = lane,
                                                     .share = static_cast<std::uint32_t>(shares_.size()),
                                                     .coefficient = term.coefficient});
      }
      const float weight = rows.size() > 1 ? branch.weights[i] : 1;
      shares_.push_back({.row = &rows[i], .weight = weight, .best = weight});
    }
    first_share_[lane + 1] = shares_.size();
  }
}

Block Objective::reference() const {
  Block sums{};
  for (std::size_t lane = 0; lane < lanes_; ++lane) {
    float sum = 0;
    for (std::size_t i = first_share_[lane]; i < first_share_[lane + 1]; ++i) {
      sum += shares_[i].weight * shares_[i].row->reference;
    }
    sums[lane] = sum;
  }
  return sums;
}

void Objective::seed(std::size_t layer, bool on_z, Block* values) const {
  for (const Seed& seed : seeds_[(2 * layer) + (on_z ? 1 : 0)]) {
    Block& block = values[seed.index];
    block[seed.lane] = block[seed.lane] + (shares_[seed.share].weight * seed.coefficient);
  }
}

float Objective::largest_row(std::size_t lane, const Block* values) const {
  float largest = -std::numeric_limits<float>::infinity();
  for (std::size_t i = first_share_[lane]; i < first_share_[lane + 1]; ++i) {
    largest = std::max(largest, value_of(*shares_[i].row, lane, values));
  }
  return largest;
}

void Objective::move_weights(const Block* values, const Block& improved, float rate) {
  for (std::size_t lane = 0; lane < lanes_; ++lane) {
    const std::span<Share> shares = shares_of(lane);
    if (shares.size() < 2) continue;
    float mean = 0;
    for (Share& share : shares) {
      if (improved[lane] > 0) share.best = share.weight;
      share.value = value_of(*share.row, lane, values);
      mean += share.weight * share.value;
    }
    // A row far below the others is on its way out, and must not slow them down.
    float& peak = peak_[lane] *= tuning::optimizer::peak_decay;
    for (const Share& share : shares) peak = std::max(peak, share.value - mean);
    if (!(peak > 0) || !std::isfinite(peak + mean)) continue;
    float total = 0;
    for (Share& share : shares) {
      share.momentum = std::lerp(std::max(-tuning::optimizer::steepest_weight_drop, (share.value - mean) / peak),
                                 share.momentum, tuning::optimizer::momentum_decay);
      share.weight = std::max(tuning::optimizer::least_weight, share.weight * std::exp(rate * share.momentum));
      total += share.weight;
    }
    for (Share& share : shares) share.weight /= total;
  }
}

void Objective::keep_best(const Block& improved) {
  for (std::size_t lane = 0; lane < lanes_; ++lane) {
    if (improved[lane] > 0) continue;
    for (Share& share : shares_of(lane)) share.weight = share.best;
  }
}

}  // namespace nir::verifier::dual
