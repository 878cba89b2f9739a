#pragma once

#include <atomic>
#include <memory>
#include <mutex>
#include <vector>

#include "src/verify/optimizer/branch_bounder.hpp"
#include "src/verify/optimizer/case_tightener.hpp"
#include "src/verify/search/task.hpp"

namespace nir::verifier {

/// The branch and bound over the neurons of one subproblem, shared by the workers that hold its branches. Each of its
/// cases has a lemma.
struct BranchTree {
  std::shared_ptr<const Snapshot> snapshot;
  dual::Subnetwork subnetwork;
  Lemmas lemmas;
  std::shared_ptr<const CaseOptimum> optimum;  ///< As in a `Task`, but of this snapshot.
  std::atomic<double> open_share = 0;
  double first_bound = 0;  ///< That of its task.

  /// Set when a worker has taken over all the open cases, or has given them up. The branches are then dropped.
  std::atomic<bool> replaced = false;

  /// When tightening is due. The worker that exchanges it for `time_point::max()` does it.
  std::atomic<Clock::time_point> next_tightening;

  std::mutex mutex;  ///< Guards all below.
  Subproblem subproblem;
  unsigned effort = 0;
  Clock::duration time_budget{};

  void report(std::span<const dual::Branch> branches, OpenWork& open) const;

  /// Whether a tightening of the snapshot is worth starting again for.
  bool is_much_looser_than(const Domain& tighter) const;
};

/// Branches that one worker passes on to another.
struct SharedBranches {
  std::shared_ptr<BranchTree> tree;
  std::vector<dual::Branch> branches;
};

}  // namespace nir::verifier
