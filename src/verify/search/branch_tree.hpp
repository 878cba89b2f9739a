#pragma once

#include <atomic>
#include <cstddef>
#include <memory>
#include <vector>

#include "src/verify/optimizer/dual/branch.hpp"
#include "src/verify/search/task.hpp"

namespace nir::verifier {

/// The branch and bound over the neurons of one domain, shared by the workers that hold its branches. Goal `i` is the
/// domain's case `i`.
struct BranchTree {
  Domain domain;
  dual::Subnetwork subnetwork;

  /// By goal. It rises before a branch is replaced by its halves, so that zero always means proved.
  std::vector<std::atomic<std::size_t>> open_branches;
  std::atomic<double> open_share = 0;

  /// Set when a worker has taken over all the open cases, or has given them up. The branches are then dropped.
  std::atomic<bool> replaced = false;

  /// Who swaps this for the latest possible time may tighten the ranges, and alone touches what follows.
  std::atomic<Clock::time_point> next_tightening;
  unsigned effort = 0;
  Clock::duration time_budget{};

  /// The domain with only the cases that still have branches.
  Domain open_part() const;

  Domain domain_of(const dual::Branch& branch) const;

  /// Whether a tightening of the domain is worth starting again for.
  bool is_much_looser_than(const Domain& narrower) const;
};

/// Branches that one worker passes on to another.
struct SharedBranches {
  std::shared_ptr<BranchTree> tree;
  std::vector<dual::Branch> branches;
};

}  // namespace nir::verifier
