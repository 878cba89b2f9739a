#pragma once

#include <limits>
#include <memory>
#include <optional>
#include <span>
#include <stop_token>
#include <vector>

#include <nir/bounds.hpp>
#include <nir/network.hpp>
#include <nir/query.hpp>

/// The bounding step of a branch and bound: CROWN, in real arithmetic, with its own rounding charged to the bounds.
namespace nir {

/// Keeps only the inputs at which one pre-activation is from `lower` to `upper`, such as `{neuron, .lower = 0}` for a
/// ReLU that is on. It narrows that neuron's relaxation, but gets no Lagrange multiplier.
struct NeuronRange {
  LayerElement neuron;  ///< Of an activation layer that the output depends on.
  double lower = -std::numeric_limits<double>::infinity();
  double upper = std::numeric_limits<double>::infinity();
};

/// What holds at every input `x` of the box that meets the splits. Each matrix has a row for each objective.
struct LinearBounds {
  /// `objectives >= weights * x + offsets`. An offset is minus infinity where nothing is proved.
  DenseMap weights;
  std::vector<double> offsets;
  std::vector<double> lower;  ///< The minima of those over the box.
  /// By `LayerId`, the ranges of the arguments of each activation that the output depends on. The others are empty.
  std::vector<Box> pre_activations;
  /// For the same layers, the coefficient of each result when the backward pass reached it, for a branching score.
  /// A positive one took the line below the curve, and a negative one that above. One that is always 0 gets 0.
  std::vector<DenseMap> coefficients;
};

struct LinearBoundsOptions {
  unsigned threads = 0;  ///< Zero for all cores.
  std::stop_token stop;  ///< After a stop the bounds are still true, but looser.
};

/// A network that is prepared for any number of calls, from any number of threads. Copies share that work.
class LinearBounder {
 public:
  explicit LinearBounder(const Network& network);

  /// Bounds `objectives * outputs` from below. Gives nothing if it proves that no input meets the splits.
  /// Throws `Error` if the box is empty, it or an objective is not finite, or anything does not fit the network.
  std::optional<LinearBounds> bound(const Box& inputs, const DenseMap& objectives,
                                    std::span<const NeuronRange> splits = {},
                                    const LinearBoundsOptions& options = {}) const;

  /// The same for each constraint's sum less its bound, so that one whose `lower` is positive holds nowhere.
  std::optional<LinearBounds> bound(const Box& inputs, std::span<const Constraint> objectives,
                                    std::span<const NeuronRange> splits = {},
                                    const LinearBoundsOptions& options = {}) const;

 private:
  struct State;

  std::shared_ptr<const State> state_;
};

}  // namespace nir
