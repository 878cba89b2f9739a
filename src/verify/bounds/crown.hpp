#pragma once

#include <array>
#include <cstddef>
#include <cstdint>
#include <functional>
#include <span>
#include <vector>

#include <nir/query.hpp>

#include "src/verify/bounds/linear_bound.hpp"
#include "src/verify/bounds/relaxation.hpp"
#include "src/verify/bounds/substitution.hpp"
#include "src/verify/network/blocks.hpp"

namespace nir::verifier {

/// Back-substitutes a block of linear functions through a Relaxation (CROWN). Each ends as a linear bound over the
/// inputs that is nowhere above it, in real arithmetic.
class Crown {
 public:
  static constexpr std::size_t max_neurons = max_block_lanes / 2;
  static constexpr std::size_t max_constraints = max_block_lanes;

  explicit Crown(const Relaxation& relaxation);

  /// Tightens the ranges of up to `max_neurons` neurons of a layer, all of whose sources are relaxed. The ranges hold
  /// for the inputs that meet every cut. Lane `2 * i` is neuron `i`, and the next lane its negation.
  /// Returns false if a range becomes empty, which shows that there are no such inputs.
  bool tighten(std::size_t layer, std::span<const Neuron> neurons, std::span<const LinearBound> cuts, Box& z);

  /// Finds what each of up to `max_constraints` constraints, one to a lane, implies about the inputs.
  void imply(std::span<const Constraint* const> constraints, std::span<LinearBound* const> linear_bounds);

  /// How many vectors wide the last pass was.
  std::size_t width() const { return width_; }

  /// Whether the last pass had coefficients on a live neuron's `h`.
  bool reached(std::size_t layer, Neuron neuron) const {
    return reach_[layer] == Reach::all || listed_in_[network_->layers[layer].offset + neuron] == pass_number_;
  }

  /// After `tighten`, only those on the inputs are left.
  const Lanes* coefficients(std::size_t layer, Neuron neuron) const {
    return coefficients_.data() + ((network_->layers[layer].offset + neuron) * width_);
  }

  double operations() const { return 2 * static_cast<double>(multiply_adds_); }

 private:
  friend class CertificateChecker;

  /// Replaces `substitute_lines`.
  using LayerRule = std::function<std::span<const Neuron>(std::size_t layer, const Substitution& substitution)>;

  /// Which of a layer's live neurons have coefficients.
  enum class Reach : std::uint8_t {
    none,
    listed,  ///< Those in `listed_`: the rows' receptive field.
    all,
  };

  Lanes* block(std::size_t layer) { return coefficients_.data() + (network_->layers[layer].offset * width_); }
  void start(std::size_t lanes);
  bool list(std::size_t layer, Neuron neuron);
  void clear(std::size_t layer, Neuron neuron);
  std::span<const Neuron> reach_through(const FusedTerm& term, std::span<const Neuron> rows);
  void reach(std::size_t layer, Neuron neuron);
  void reach_all(std::size_t layer);
  double add_constraint(const Constraint& constraint, double weight, std::size_t summands, std::size_t lane);
  void run_from(std::size_t last_layer, bool keep_coefficients, const LayerRule& rule = {});
  std::array<Lanes, max_block_width> minima(std::span<const LinearBound> cuts);
  void raise_in_ball(std::span<Lanes> minima);
  std::span<const Neuron> support(std::size_t layer) const;
  void substitute_terms(std::size_t layer, const Lanes* multipliers, std::span<const Neuron> neurons);

  const Relaxation* relaxation_;
  const FusedNetwork* network_;
  std::size_t lanes_ = 0;
  std::size_t width_ = 1;
  Blocks<Lanes> coefficients_;  // On the `h` of every layer.
  Blocks<Lanes> multipliers_;   // On the `z` of the layer being substituted.
  std::array<Lanes, max_block_width> constants_{};
  std::vector<Reach> reach_;
  std::vector<std::vector<Neuron>> listed_;
  std::vector<std::uint64_t> listed_in_;  // For each neuron, the number of the last pass that listed it.
  std::uint64_t pass_number_ = 0;
  std::vector<Neuron> nonzero_;
  std::vector<Neuron> columns_;
  BallMinimiser in_ball_;
  std::uint64_t multiply_adds_ = 0;
};

}  // namespace nir::verifier
