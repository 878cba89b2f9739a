#pragma once

#include <array>
#include <memory>
#include <optional>
#include <span>
#include <stop_token>
#include <vector>

#include "src/verify/optimizer/dual/branching.hpp"
#include "src/verify/proof/lemma_checker.hpp"
#include "src/verify/proof/subproblem.hpp"

namespace nir::verifier {

/// Lemmas about one snapshot, and what the optimiser needs to work on them. Goal `i` is lemma `i`.
struct LemmaSet {
  dual::Subnetwork subnetwork;
  Lemmas lemmas;
  std::vector<dual::Branch> roots;
};

/// One for each open case.
std::vector<Lemma::Goal> cases_of(const Domain& domain);

/// Nothing if `dual::extract` gives nothing.
std::optional<LemmaSet> start_lemmas(const std::shared_ptr<const Snapshot>& snapshot,
                                     std::span<const Lemma::Goal> goals, std::size_t max_bytes,
                                     const std::stop_token& stop);

/// Keeps the lower half of a branch, and returns the upper.
dual::Branch halve(dual::Branch& branch, const dual::Subnetwork& subnetwork, const dual::NeuronSplit& split);

/// One step of alpha-beta-CROWN's branch and bound, for a batch of branches. Each thread needs its own.
class BranchBounder {
 public:
  struct Effort {
    dual::OptimizerSettings settings;
    int rounds = 1;              ///< How often the optimiser may start, each time with finer steps.
    bool only_positive = false;  ///< Check no certificate of a bound that does not seem to be above zero.
    FirstLayer first_layer = FirstLayer::chords;
  };

  explicit BranchBounder(std::stop_token stop) : stop_(std::move(stop)), solver_(stop_) {}

  /// Optimises up to `dual::block_lanes` branches, and raises their leaves' bounds.
  void bound(const dual::Subnetwork& subnetwork, std::span<dual::Branch> batch, const Effort& effort);

  /// For the branches of the last batch that are `wanted`.
  dual::NeuronSplits choose_splits(const dual::Subnetwork& subnetwork, std::span<const dual::Branch> batch,
                                   std::span<const bool> wanted);

  dual::Solver& solver() { return solver_; }
  double operations() const { return solver_.operations() + checker_.operations(); }

 private:
  void optimise(const dual::Subnetwork& subnetwork, std::span<const dual::Branch> batch, const Effort& effort);

  std::stop_token stop_;
  dual::Solver solver_;
  LemmaChecker checker_;
  std::vector<Leaf*> leaves_;
  std::array<Certificate, dual::block_lanes> certificates_;
};

}  // namespace nir::verifier
