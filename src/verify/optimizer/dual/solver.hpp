#pragma once

#include <cstddef>
#include <cstdint>
#include <limits>
#include <span>
#include <stop_token>
#include <vector>

#include "src/verify/optimizer/dual/branch.hpp"
#include "src/verify/optimizer/dual/lane_loops.hpp"
#include "src/verify/optimizer/dual/objective.hpp"
#include "src/verify/resources/tuning.hpp"

namespace nir::verifier::dual {

using tuning::OptimizerSettings;

/// Alpha-beta-CROWN for a batch of branches, one to a lane: gradient ascent in the slopes of the lines (alpha), the
/// Lagrange multipliers of the splits (beta) and the weights of the constraints. Nothing here is trusted: a
/// `LemmaChecker` checks its certificates.
///
/// A backward pass gives the bound. The gradient is a forward pass from the corner of the box where the bound is met,
/// with each neuron replaced by the line that the backward pass chose.
class Solver {
 public:
  explicit Solver(std::stop_token stop) : stop_(std::move(stop)) {}

  /// Up to `block_lanes` branches. The subnetwork must outlive their use.
  void load(const Subnetwork& subnetwork, std::span<const Branch> branches);

  /// Ends at each lane's best parameters, with a backward pass.
  void optimise(const OptimizerSettings& settings);

  /// Bounds every lane with the parameters as they are.
  void backward();

  float bound(std::size_t lane) const { return bounds_[lane]; }
  /// How far the inputs can move the linear function that gave that bound.
  float spread(std::size_t lane) const { return spreads_[lane]; }

  /// The weights and multipliers of the last backward pass in a lane, until the next pass of any kind.
  void certificate(std::size_t lane, const Branch& branch, Certificate& certificate) const;

  void set_lift(std::size_t lane, float lift) { objective_.set_lift(lane, lift); }
  /// Writes a lane's bound and parameters to its branch.
  void save(std::size_t lane, Branch& branch) const;

  /// In one lane, changes the range of a neuron and of those that are tied to it. Its beta stays.
  void set_range(std::size_t lane, UnstableId unstable_id, Interval range);

  /// Runs the real network, in each lane near where the last optimisation found the relaxed one lowest. Returns the
  /// value of the largest constraint, which is not positive at a counterexample.
  Block try_lowest_points();
  std::vector<double> lowest_point(std::size_t lane) const;

  /// On a neuron's `h`, in the last backward pass.
  const Block& coefficient(UnstableId unstable_id) const { return states_[unstable_id].coefficient; }
  /// A running mean of a neuron's `z` over the forward passes, which nears the primal solution of the relaxation.
  const Block& mean_z(UnstableId unstable_id) const { return states_[unstable_id].mean_z; }

  const Parameter& alpha(UnstableId unstable_id) const { return states_[unstable_id].alpha; }
  /// Of a neuron that some lane has split.
  const Parameter& beta(UnstableId unstable_id) const { return splits_[split_index_[unstable_id]].beta; }

  /// Calls `action` with a neuron's `Lines<float>` or, if a lane has split it, its `Lines<Block>`.
  decltype(auto) with_lines(UnstableId unstable_id, auto&& action) const {
    const std::uint32_t index = split_index_[unstable_id];
    return index == not_split ? action(subnetwork_->unstable[unstable_id].lines) : action(splits_[index].lines);
  }

  FactorRange factor_range(UnstableId unstable_id) const {
    return with_lines(unstable_id, [](const auto& lines) {
      FactorRange range;
      for_each_lane([&](std::size_t lane) {
        range.centre[lane] = (in_lane(lines.lower, lane) + in_lane(lines.upper, lane)) / 2;
        range.radius[lane] = (in_lane(lines.upper, lane) - in_lane(lines.lower, lane)) / 2;
      });
      return range;
    });
  }

  double operations() const { return 2 * block_lanes * static_cast<double>(multiply_adds_); }

 private:
  struct State {
    Parameter alpha;
    Block coefficient{};
    Block mean_z{};
  };

  /// What a neuron needs once a lane has split it.
  struct SplitState {
    UnstableId unstable_id = 0;
    Parameter beta;
    // Beta may be negative only where the lower end was moved, and positive only where the upper one was.
    Block least_beta{};
    Block greatest_beta{};
    Block step_size{};  // The scale of beta's steps.
    Lines<Block> lines;
  };

  /// What one forward pass does to the parameters.
  struct Step {
    Block improved{};  // Positive where they are the best so far.
    float rate = 0;
    float mean_weight = 0;  // Of this pass in the running means.
  };

  static constexpr std::uint32_t not_split = UINT32_MAX;

  SplitState& split_state(UnstableId unstable_id);
  void set_lines(std::size_t lane, UnstableId unstable_id, Interval range);
  void set_step_sizes();
  void keep_best(const Block& improved);
  void apply(std::span<const PackedMap> maps, const Subnetwork::PackedLayer& packed);
  void scale(const Subnetwork::PackedLayer& packed);
  void for_each_unstable(const Subnetwork::PackedLayer& packed, const auto& action);
  void relax_backward(const Subnetwork::PackedLayer& packed);
  void relax_forward(const Subnetwork::PackedLayer& packed, const Step& step);
  static void move_alpha(Parameter& alpha, const Block& gradient, const Step& step);
  static void move_beta(SplitState& split, const Block& z, const Step& step);
  void concretize_in_ball();
  void forward(const Step& step);
  void activate(const Subnetwork::PackedLayer& packed);

  std::stop_token stop_;
  const Subnetwork* subnetwork_ = nullptr;
  std::size_t lanes_ = 0;
  Objective objective_;
  std::vector<Block> values_;  // By neuron: coefficients in a backward pass, and values in a forward one.
  std::vector<Block> points_;  // By input.
  BallMinimiser in_ball_;
  std::vector<Block> lowest_in_ball_;  // By input: where the last backward pass was lowest.
  std::vector<State> states_;
  std::vector<SplitState> splits_;
  std::vector<std::uint32_t> split_index_;
  Block bounds_{};
  Block spreads_{};
  std::uint64_t multiply_adds_ = 0;
};

}  // namespace nir::verifier::dual
