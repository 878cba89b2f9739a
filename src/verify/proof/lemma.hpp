#pragma once

#include <cstdint>
#include <memory>
#include <mutex>
#include <optional>
#include <vector>

#include "src/verify/bounds/certificate.hpp"
#include "src/verify/bounds/exact.hpp"
#include "src/verify/network/rounding.hpp"
#include "src/verify/proof/recorder.hpp"

namespace nir::verifier {

/// A subproblem as it was at one time. What holds of its counterexamples holds of those that are left later.
class Snapshot {
 public:
  Snapshot(const Snapshot&) = delete;
  Snapshot& operator=(const Snapshot&) = delete;

  const Problem& problem() const { return *problem_; }
  const Domain& domain() const { return domain_; }

 private:
  friend class Subproblem;
  friend class Lemma;
  friend class LemmaChecker;

  Snapshot() = default;

  const Problem* problem_ = nullptr;
  Domain domain_;
  std::shared_ptr<const void> subproblem_;  // Only its address counts.
  Recorder* recorder_ = nullptr;
  std::size_t mark_ = 0;
};

/// The lower half has a neuron's `z` up to `at`, and the upper half the rest.
struct SplitOfNeuron {
  NeuronId id = 0;
  double at = 0;

  /// Throws if the network has no such neuron.
  double start_of_upper_half(const FusedNetwork& network) const;
};

class Leaf;

/// A lower bound, proved by splitting neurons and by a certificate for each leaf. With an objective it bounds one end
/// of a pre-activation. Without one, a bound above zero refutes its case. Any thread may work on a leaf of its own.
class Lemma {
 public:
  struct Objective {
    NeuronId id = 0;
    bool negated = false;  ///< Then the bound is on `-z`.
  };

  struct Goal {
    std::optional<std::uint32_t> case_index;  ///< If given, the lemma is only about this case's counterexamples.
    std::optional<Objective> objective;
  };

  /// Returns the root. Throws if the snapshot has no such case or neuron.
  static Leaf start(std::shared_ptr<const Snapshot> snapshot, Goal goal);

  const Snapshot& snapshot() const { return *snapshot_; }
  const Goal& goal() const { return goal_; }
  /// Empty without a case.
  const Case& conjunction() const;

  /// The least bound of its leaves, once every one has been handed in. Until then, minus infinity.
  double bound() const;

 private:
  friend class Leaf;
  friend class LemmaChecker;
  friend class Subproblem;

  /// A node of the tree, for a proof file.
  struct Record {
    double bound = -infinity;  // Of its certificate.
    Recorder::Chunk certificate;
    Recorder::Chunk split;
    std::size_t halves = 0;
  };

  Lemma(std::shared_ptr<const Snapshot> snapshot, Goal goal) : snapshot_(std::move(snapshot)), goal_(goal) {}

  /// What a bound must exceed to be of any use.
  double threshold() const;
  Recorder* recorder() const { return snapshot_->recorder_; }
  void record(std::size_t node, double bound, std::string_view certificate);
  /// Its step in a proof file, without the nodes under a certificate that is good enough.
  std::vector<Recorder::Chunk> chunks(double claim) const;

  std::shared_ptr<const Snapshot> snapshot_;
  Goal goal_;
  mutable std::mutex mutex_;  // Guards all below.
  std::size_t open_leaves_ = 1;
  double least_ = infinity;
  std::vector<Record> records_{1};
};

/// An open part of a lemma. If it is lost, the lemma never has a bound.
class Leaf {
 public:
  Leaf(Leaf&&) = default;
  Leaf& operator=(Leaf&&) = default;

  /// Throws once it has been handed in or moved from, as do all below.
  const std::shared_ptr<Lemma>& lemma() const;

  double bound() const { return bound_; }

  /// The snapshot's domain with the lemma's case, and the ranges of its splits.
  Domain domain() const;

  /// Keeps the part where the neuron's `z` is at most `at`, and returns the rest. Both inherit its bound.
  Leaf split(NeuronId id, double at);

  /// Checks a certificate in rational arithmetic. If it holds, the bound is infinite. May throw `Undecided`.
  bool refute(const FarkasCertificate& certificate, WorkBudget& budget);

  /// Hands in its bound as it is. Returns whether it was its lemma's last.
  bool hand_in();

 private:
  friend class Lemma;
  friend class LemmaChecker;

  Leaf() = default;

  std::shared_ptr<Lemma> lemma_;
  std::vector<Certificate::Range> ranges_;  // Each neuron at most once.
  double bound_ = -infinity;
  std::size_t node_ = 0;
};

}  // namespace nir::verifier
