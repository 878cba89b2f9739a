#pragma once

#include <cstddef>
#include <optional>
#include <span>
#include <stop_token>
#include <vector>

#include "src/verify/bounds/certificate.hpp"
#include "src/verify/optimizer/dual/branching.hpp"

namespace nir::verifier {

/// Proves lower bounds of goals over a whole domain, with lines that are optimised for each goal (alpha-CROWN), and
/// with a tree of splits for each. Each thread needs its own.
class AlphaCrown {
 public:
  /// How many neurons fill a batch with the two ends of their ranges.
  static constexpr std::size_t max_neurons = dual::block_lanes / 2;
  static constexpr std::size_t max_subnetwork_bytes = std::size_t{256} << 20;

  struct Effort {
    dual::OptimizerSettings settings;
    std::span<const std::size_t> splits;  ///< By `NeuronId`: the most for each end of a neuron's range. Empty for none.
  };

  /// Goals whose subnetwork would take more than `memory` get no bound.
  AlphaCrown(const FusedNetwork& network, std::size_t memory, std::stop_token stop);

  /// The domain must have been bounded, and must not change while it is in use.
  void set_domain(const Domain& domain);

  /// Writes narrower ranges for some neurons of a layer to `z`.
  void narrow(std::size_t layer, std::span<const Neuron> neurons, const Effort& effort, Box& z);

  /// A bound for each goal. If `blame` is given, it is raised, by `NeuronId`, to the most that a neuron's lines may
  /// cost a goal whose bound is not above zero.
  std::vector<double> bound(std::vector<dual::Goal> goals, const Effort& effort, std::span<float> scores = {});

  /// How many weights the last goals depended on.
  std::size_t entries() const { return subnetwork_ ? subnetwork_->entries : 0; }

 private:
  struct Leaf {
    double proved = 0;
    dual::Branch branch;
    std::optional<dual::NeuronSplit> split;
  };

  /// Its leaves cover the domain, and are a heap with the lowest bound on top.
  struct Tree {
    std::vector<Leaf> leaves;
    std::size_t splits_left = 0;
  };

  std::span<const double> bound_batch(const dual::OptimizerSettings& settings);
  void add_scores(std::span<const double> bounds, std::span<float> scores) const;
  bool split_lowest(Tree& tree);
  void grow_trees();

  const FusedNetwork& network_;
  std::size_t subnetwork_bytes_;
  std::stop_token stop_;
  const Domain* domain_ = nullptr;
  std::optional<dual::Subnetwork> subnetwork_;
  dual::Solver solver_;
  CertificateChecker checker_;
  std::vector<Tree> trees_;  // By goal.
  std::vector<dual::Branch> batch_;
  std::vector<double> inherited_;  // What was proved of each branch's parent.
  std::vector<Certificate> certificates_{dual::block_lanes};
};

}  // namespace nir::verifier
