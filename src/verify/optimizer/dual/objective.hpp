#pragma once

#include <array>
#include <cstddef>
#include <span>
#include <vector>

#include "src/verify/optimizer/dual/branch.hpp"

namespace nir::verifier::dual {

/// The function that each lane of a batch bounds: a convex combination of its goal's constraints, or its target plus a
/// conic one.
class Objective {
 public:
  void load(const Subnetwork& subnetwork, std::span<const Branch> branches);

  Block reference() const;

  /// Adds the coefficients on a layer's `h`, or those on its `z`.
  void seed(std::size_t layer, bool on_z, Block* values) const;

  /// From each neuron's `h` after a forward pass, for a goal of constraints: the value of the largest row.
  float largest_row(std::size_t lane, const Block* values) const;

  /// After a forward pass: notes the weights where `improved` is positive, and moves them towards the larger rows.
  void move_weights(const Block* values, const Block& improved, float rate);
  void keep_best(const Block& improved);

  void set_lift(std::size_t lane, float lift);
  float weight(std::size_t lane, std::size_t row) const { return rows_[first_row_[lane] + row].weight; }

 private:
  struct WeightedRow {
    const Subnetwork::Row* function = nullptr;
    float lift = 0;
    float weight = 1;
    float best = 1;
    float momentum = 0;
    float value = 0;
  };

  struct Seed {
    Neuron index = 0;
    std::uint32_t lane = 0;
    std::uint32_t row = 0;
    float coefficient = 0;
  };

  std::span<WeightedRow> weighted_rows(std::size_t lane) {
    return std::span(rows_).subspan(first_row_[lane], first_row_[lane + 1] - first_row_[lane]);
  }

  static void move_multipliers(std::span<WeightedRow> rows, float& peak, float rate);

  std::size_t lanes_ = 0;
  std::array<bool, block_lanes> has_target_{};  // Then that is its first row.
  std::vector<WeightedRow> rows_;
  std::array<std::size_t, block_lanes + 1> first_row_{};
  std::array<float, block_lanes> peak_{};
  std::vector<std::vector<Seed>> seeds_;  // For each layer, those on `h` and then those on `z`.
};

}  // namespace nir::verifier::dual
