#pragma once

#include <deque>
#include <optional>
#include <span>
#include <stop_token>
#include <vector>

#include "src/verify/optimizer/branch_bounder.hpp"
#include "src/verify/resources/tuning.hpp"

namespace nir::verifier {

/// Proves lemmas about a whole snapshot, with slopes that are optimised for each (alpha-CROWN), and with a few splits
/// for each. Each thread needs its own.
class AlphaCrown {
 public:
  struct Effort {
    dual::OptimizerSettings settings;
    std::span<const std::size_t> splits;  ///< By `NeuronId`: the most for each end of a neuron's range. Empty for none.
  };

  AlphaCrown(std::size_t memory, std::stop_token stop);

  /// There are none if their subnetwork would take more than the memory. If `scores` are given, each is raised, by
  /// `NeuronId`, to the most that a neuron's relaxation may cost a goal whose bound is not above zero.
  Lemmas prove(const std::shared_ptr<const Snapshot>& snapshot, std::span<const Lemma::Goal> goals,
               const Effort& effort, std::span<float> scores = {});

  /// How many weights the last goals depended on.
  std::size_t entries() const { return set_ ? set_->subnetwork.entries : 0; }

 private:
  struct Bounded {
    dual::Branch branch;
    std::optional<dual::NeuronSplit> split;

    double bound() const { return branch.leaf->bound(); }
  };

  struct Tree {
    std::vector<Bounded> leaves;  // A heap with the lowest bound on top.
    std::size_t splits_left = 0;
  };

  void bound_batch(const dual::OptimizerSettings& settings, std::span<float> scores = {});
  void add_scores(std::span<float> scores);
  bool split_lowest(Tree& tree);
  void grow_trees();

  std::size_t subnetwork_bytes_;
  std::stop_token stop_;
  BranchBounder bounder_;
  std::optional<LemmaSet> set_;
  std::vector<Tree> trees_;  // By goal.
  std::vector<dual::Branch> batch_;
};

/// Lemmas about both ends of many neurons' ranges, on several threads.
class ParallelAlphaCrown {
 public:
  /// Zero threads means all cores. Fewer run if each, with a subnetwork of about so many bytes, would not fit.
  ParallelAlphaCrown(unsigned threads, std::stop_token stop, std::size_t memory,
                     std::size_t subnetwork_bytes = tuning::memory::most_subnetwork_bytes)
      : threads_(threads), stop_(std::move(stop)), memory_(memory), subnetwork_bytes_(subnetwork_bytes) {}

  Lemmas prove(const std::shared_ptr<const Snapshot>& snapshot, std::size_t layer, std::vector<Neuron> neurons,
               const AlphaCrown::Effort& effort);

 private:
  unsigned threads_;
  std::stop_token stop_;
  std::size_t memory_;
  std::size_t subnetwork_bytes_;
  std::deque<AlphaCrown> optimisers_;
};

}  // namespace nir::verifier
