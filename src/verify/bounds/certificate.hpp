#pragma once

#include <array>
#include <cstddef>
#include <cstdint>
#include <span>
#include <vector>

#include <nir/query.hpp>

#include "src/verify/bounds/crown.hpp"
#include "src/verify/bounds/domain.hpp"
#include "src/verify/bounds/input_hull.hpp"

namespace nir::verifier {

/// A function to bound from below, and multipliers to do it with. Poor ones give a poor bound, never a wrong one.
/// The function is `sum(weight * (terms - bound)) + sum(objective.value * z)`. Its first sum is at most zero at a
/// counterexample, so that without an objective a bound above zero refutes the constraints.
struct Certificate {
  struct WeightedConstraint {
    const Constraint* constraint = nullptr;
    double weight = 0;  ///< One that is not positive counts as zero.
  };
  struct Coefficient {
    NeuronId id = 0;
    double value = 0;
  };
  struct Range {
    NeuronId id = 0;
    Interval z;
  };

  std::vector<WeightedConstraint> constraints;
  std::vector<Coefficient> objective;
  /// On the equations `z = sum(map * h) + bias`: what the backward pass carries through each `z`, less its part in
  /// the objective. A neuron without one is replaced by its bounding lines, which is exact if it is stable.
  std::vector<Coefficient> multipliers;
  std::vector<Range> ranges;  ///< The certificate is only about points whose `z` are also within these.

  void clear();
};

/// The relaxation of the ReLUs next to the inputs. The hull is tighter, and costs about three more passes.
enum class FirstLayer : bool { chords, hull };

/// Turns Lagrange multipliers from anywhere (alpha-beta-CROWN, or the duals of a linear program) into bounds that hold
/// in real arithmetic, by weak duality. It is CROWN's backward pass, with another rule for the neurons that a
/// certificate mentions. Each thread needs its own.
class CertificateChecker {
 public:
  static constexpr std::size_t max_certificates = max_block_lanes;

  explicit CertificateChecker(const FusedNetwork& network);
  CertificateChecker(const CertificateChecker&) = delete;
  CertificateChecker& operator=(const CertificateChecker&) = delete;

  /// Later certificates are about the points of this box whose `z` are within these ranges.
  void set_ranges(const Box& inputs, const Box& z, const RoundedBall* ball = nullptr);

  /// A lower bound for each of up to `max_certificates`, one to a lane. Minus infinity says nothing.
  std::span<const double> prove(std::span<const Certificate> certificates, FirstLayer first_layer = FirstLayer::chords);

  const FusedNetwork& network() const { return relaxation_.network(); }
  double operations() const { return pass_.operations(); }

 private:
  using Block = std::array<Lanes, max_block_width>;

  /// What the certificates say of one neuron, by lane.
  struct Mention {
    Block multiplier;  // NaN where there is none.
    Block objective;
    Block lower;
    Block upper;
  };

  Mention& mention(NeuronId id);
  void read(const Certificate& certificate, std::size_t lane);
  void substitute_relu(std::size_t layer, Neuron neuron);
  void substitute_curve(std::size_t layer, Neuron neuron);
  std::span<const Neuron> substitute_layer(std::size_t layer, Substitution substitution);
  void start_hull(std::span<const Certificate> certificates);

  Relaxation relaxation_;
  Crown pass_{relaxation_};
  InputHull hull_{relaxation_};
  Box z_;
  std::vector<Mention> mentions_;
  std::vector<std::vector<Neuron>> mentioned_;  // By layer.
  std::vector<std::uint32_t> mention_of_;       // By `NeuronId`: one more than the position in `mentions_`, or zero.
  std::vector<Neuron> neurons_;
  std::array<double, max_certificates> bounds_{};
};

}  // namespace nir::verifier
