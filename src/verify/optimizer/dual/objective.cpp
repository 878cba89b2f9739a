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
  rows_.clear();
  peak_.fill(0);
  seeds_.resize(2 * subnetwork.layers.size());
  for (auto& seeds : seeds_) seeds.clear();
  for (std::uint32_t lane = 0; lane < lanes_; ++lane) {
    const Branch& branch = branches[lane];
    const auto& rows = subnetwork.rows[branch.goal];
    has_target_[lane] = subnetwork.goals[branch.goal].target.has_value();
    for (std::size_t i = 0; i < rows.size(); ++i) {
      const std::size_t on_z = has_target_[lane] && i == 0 ? 1 : 0;
      for (const auto& term : rows[i].terms) {
        seeds_[(2UZ * term.layer) + on_z].push_back({.index = term.index,
                                                     .lane = lane,
                                                     .row = static_cast<std::uint32_t>(rows_.size()),
                                                     .coefficient = term.coefficient});
      }
      const float weight = rows.size() > 1 ? branch.weights[i] : 1;
      rows_.push_back({.function = &rows[i], .weight = weight, .best = weight});
    }
    first_row_[lane + 1] = rows_.size();
    set_lift(lane, branch.lift);
  }
}

void Objective::set_lift(std::size_t lane, float lift) {
  for (WeightedRow& row : weighted_rows(lane).subspan(has_target_[lane] ? 1 : 0)) row.lift = lift;
}

Block Objective::reference() const {
  Block sums{};
  for (std::size_t lane = 0; lane < lanes_; ++lane) {
    float sum = 0;
    for (std::size_t i = first_row_[lane]; i < first_row_[lane + 1]; ++i) {
      sum += rows_[i].weight * (rows_[i].function->reference + rows_[i].lift);
    }
    sums[lane] = sum;
  }
  return sums;
}

void Objective::seed(std::size_t layer, bool on_z, Block* values) const {
  for (const Seed& seed : seeds_[(2 * layer) + (on_z ? 1 : 0)]) {
    Block& block = values[seed.index];
    block[seed.lane] = block[seed.lane] + (rows_[seed.row].weight * seed.coefficient);
  }
}

float Objective::largest_row(std::size_t lane, const Block* values) const {
  float largest = -std::numeric_limits<float>::infinity();
  for (std::size_t i = first_row_[lane]; i < first_row_[lane + 1]; ++i) {
    largest = std::max(largest, value_of(*rows_[i].function, lane, values));
  }
  return largest;
}

// Beside a target, the weights are Lagrange multipliers, whose gradients are the values of their rows.
void Objective::move_multipliers(std::span<WeightedRow> rows, float& peak, float rate) {
  peak *= tuning::optimizer::peak_decay;
  for (const WeightedRow& row : rows) peak = std::max(peak, std::abs(row.value));
  if (!(peak > 0) || !std::isfinite(peak)) return;
  for (WeightedRow& row : rows) {
    row.momentum = std::lerp(row.value / peak, row.momentum, tuning::optimizer::momentum_decay);
    row.weight *= std::exp(rate * row.momentum);
  }
}

void Objective::move_weights(const Block* values, const Block& improved, float rate) {
  for (std::size_t lane = 0; lane < lanes_; ++lane) {
    const std::span<WeightedRow> rows = weighted_rows(lane);
    if (rows.size() < 2) continue;
    float mean = 0;
    for (WeightedRow& row : rows) {
      if (improved[lane] > 0) row.best = row.weight;
      row.value = value_of(*row.function, lane, values) + row.lift;
      mean += row.weight * row.value;
    }
    if (has_target_[lane]) {
      move_multipliers(rows.subspan(1), peak_[lane], rate);
      continue;
    }
    // Only rows above the mean set the scale, so that one far below it does not shrink the steps of the others.
    float& peak = peak_[lane] *= tuning::optimizer::peak_decay;
    for (const WeightedRow& row : rows) peak = std::max(peak, row.value - mean);
    if (!(peak > 0) || !std::isfinite(peak + mean)) continue;
    float total = 0;
    for (WeightedRow& row : rows) {
      row.momentum = std::lerp(std::max(-tuning::optimizer::steepest_weight_drop, (row.value - mean) / peak),
                               row.momentum, tuning::optimizer::momentum_decay);
      row.weight = std::max(tuning::optimizer::least_weight, row.weight * std::exp(rate * row.momentum));
      total += row.weight;
    }
    for (WeightedRow& row : rows) row.weight /= total;
  }
}

void Objective::keep_best(const Block& improved) {
  for (std::size_t lane = 0; lane < lanes_; ++lane) {
    if (improved[lane] > 0) continue;
    for (WeightedRow& row : weighted_rows(lane)) row.weight = row.best;
  }
}

}  // namespace nir::verifier::dual
