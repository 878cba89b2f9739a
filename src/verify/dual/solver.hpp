#pragma once

#include <cstddef>
#include <cstdint>
#include <span>
#include <stop_token>
#include <vector>

#include "src/verify/dual/branch.hpp"
#include "src/verify/dual/mixtures.hpp"

namespace nir::verifier::dual {

/// How long to climb, and how fast.
struct Ascent {
  int steps = 20;
  float first_rate = 0.5F;
  float last_rate = 0.1F;
  /// It ends early when every bound is above this.
  float enough = std::numeric_limits<float>::infinity();
};

/// Bounds a batch of branches, one to a lane, by climbing in the tilts of the lines (alpha), the multipliers of the
/// splits (beta) and the weights of the constraints. Nothing here is trusted: a Certificate proves its claims.
///
/// A backward pass gives the bound. The gradient is a forward pass from the corner of the box where the bound is met,
/// with each neuron replaced by the line that the backward pass chose.
class Solver {
 public:
  explicit Solver(std::stop_token stop) : stop_(std::move(stop)) {}

  /// Up to `block_lanes` branches. The subnetwork must outlive their use.
  void load(const Subnetwork& subnetwork, std::span<const Branch> branches);

  /// Ends at each lane's best parameters, with a backward pass.
  void climb(const Ascent& ascent);

  /// Bounds every lane with the parameters as they are.
  void backward();

  float bound(std::size_t lane) const { return get(bounds_, lane); }

  /// What the last backward pass claims for the branch in a lane, until the next pass of any kind.
  void claim(std::size_t lane, const Branch& branch, Claim& claim) const;

  /// Writes a lane's bound and parameters to its branch.
  void save(std::size_t lane, Branch& branch) const;

  /// Changes a leader's range and its followers' in one lane, and keeps its multiplier.
  void set_range(std::size_t lane, Slot slot, Interval range);

  /// Runs the real network, in each lane near where the last climb found the relaxed one lowest. Returns the value of
  /// the largest constraint, which is not positive at a counterexample.
  Block try_lowest_points();
  std::vector<double> lowest_point(std::size_t lane) const;

  /// On a neuron's `h`, in the last backward pass.
  const Block& coefficient(Slot slot) const { return states_[slot].coefficient; }
  /// The mean of a neuron's `z` over the late forward passes, which nears the solution of the linear program.
  const Block& mean_z(Slot slot) const { return states_[slot].mean_z; }

  const Parameter& tilt(Slot slot) const { return states_[slot].tilt; }
  /// Of a neuron that some lane has narrowed.
  const Parameter& multiplier(Slot slot) const { return overlays_[overlay_of_[slot]].multiplier; }

  /// Calls `action` with a neuron's `Lines<float>` or, if a lane has narrowed it, its `Lines<Block>`.
  decltype(auto) with_lines(Slot slot, auto&& action) const {
    const std::uint32_t index = overlay_of_[slot];
    return index == no_overlay ? action(subnetwork_->open[slot].lines) : action(overlays_[index].lines);
  }
  Factor factor(Slot slot, std::size_t v) const;

  double operations() const { return 2 * block_lanes * static_cast<double>(multiply_adds_); }

 private:
  struct State {
    Parameter tilt;
    Block coefficient{};
    Block mean_z{};
  };

  /// What a neuron needs once a lane has narrowed it.
  struct Overlay {
    Slot slot = 0;
    Parameter multiplier;
    // The multiplier may be negative only where the lower end was moved, and positive only where the upper one was.
    Block least_multiplier{};
    Block greatest_multiplier{};
    Block stride{};
    Lines<Block> lines;
  };

  /// What one forward pass does to the parameters.
  struct Step {
    Block improved{};  // Positive where they are the best so far.
    float rate = 0;
    float mean_share = 0;
  };

  static constexpr std::uint32_t no_overlay = UINT32_MAX;

  Overlay& overlay(Slot slot);
  void set_lines(std::size_t lane, Slot slot, Interval range);
  void set_strides();
  void keep_best(const Block& improved);
  void apply(std::span<const PackedMap> maps, const Subnetwork::Level& level);
  void scale(const Subnetwork::Level& level);
  Choice choose_for_product(Slot slot, Slot first_slot, std::size_t v) const;
  void for_each_choice(const Subnetwork::Level& level, auto&& prepare, auto&& action);
  void cross_backward(const Subnetwork::Level& level);
  void cross_forward(const Subnetwork::Level& level, const Step& step);
  static void move_multiplier(Overlay& at, std::size_t v, FloatLanes z, const Step& step);
  void forward(const Step& step);
  void activate(const Subnetwork::Level& level);

  std::stop_token stop_;
  const Subnetwork* subnetwork_ = nullptr;
  std::size_t lanes_ = 0;
  Mixtures mixtures_;
  std::vector<Block> values_;  // By neuron: coefficients in a backward pass, and values in a forward one.
  std::vector<Block> points_;  // By input.
  std::vector<State> states_;
  std::vector<Overlay> overlays_;
  std::vector<std::uint32_t> overlay_of_;
  Block bounds_{};
  std::uint64_t multiply_adds_ = 0;
};

}  // namespace nir::verifier::dual
