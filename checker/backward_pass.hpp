#pragma once

#include <cstdint>
#include <span>
#include <vector>

#include <Eigen/Core>

#include "checker/intervals.hpp"

namespace nir::recheck {

/// Bounds up to 16 linear functions of the neurons from below, one to a lane, by substituting layer after layer from
/// the last to the first. Whatever multipliers it is given, the bounds are true. Each thread needs its own.
class BackwardPass {
 public:
  static constexpr std::size_t lanes = 16;
  using Lanes = Eigen::Array<double, lanes, 1>;

  /// CROWN goes through to the inputs. IBP stops at each neuron that is not affine, or has a claimed range.
  enum class Method : bool { ibp, crown };

  explicit BackwardPass(const Model& model);

  /// The intervals must be up to date for all that the functions depend on.
  void start(const Domain& domain, const Intervals& intervals, Method method);

  /// These add `weight * (terms - bound)` and `sign * z` to a lane's function. The weight must not be negative.
  void add_constraint(std::size_t lane, const Constraint& constraint, double weight);
  void add_objective(std::size_t lane, std::size_t neuron, double sign) { mention(neuron).objective[lane] += sign; }

  void set_multiplier(std::size_t lane, std::size_t neuron, double value) { mention(neuron).multiplier[lane] = value; }

  /// From now on a lane is only about the points whose `z` is in this range too. Returns what is left of its range.
  Range narrow(std::size_t lane, std::size_t neuron, Range z);

  void run();

  /// These are for a pass that has run. A lane's function is at least its linear bound's `weights . x + offset`.
  LinearBound linear_bound(std::size_t lane) const;
  /// Over the inputs that meet these cuts. It is finite, or minus infinity.
  Lanes minimum(std::span<const LinearBound> cuts) const;

 private:
  struct Mention {
    Lanes multiplier;  // NaN where there is none.
    Lanes objective;
    Lanes lower;
    Lanes upper;
  };

  enum class Flag : std::uint8_t { zero, reached };

  Mention& mention(std::size_t neuron);
  Mention mention_or_default(std::size_t neuron) const;
  void charge(const Lanes& weights, double size) { error_ += weights.abs() * (gamma_ * size); }

  Lanes through_relu(std::size_t neuron, const Lanes& a);
  Lanes through_curve(const Layer& layer, std::size_t neuron, const Lanes& a);
  void through_product(std::size_t neuron, const Lanes& a);
  void substitute_z(const Layer& layer, std::size_t neuron, const Lanes& m);
  void substitute(const Layer& layer, std::size_t neuron);

  const Model& model_;
  double gamma_;
  const Domain* domain_ = nullptr;
  const Intervals* intervals_ = nullptr;
  Method method_ = Method::crown;

  Lanes constant_;
  Lanes error_;
  std::vector<Lanes> coefficients_;  // On each `h`. Zero unless it is flagged.
  std::vector<Flag> flags_;
  std::vector<Mention> mentions_;
  std::vector<std::uint32_t> mention_of_;  // By neuron: one more than its position in `mentions_`, or zero.
};

}  // namespace nir::recheck
