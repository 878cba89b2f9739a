#pragma once

#include "src/verify/tasks/compare/comparison_state.hpp"

namespace nir::verifier {

/// Best-first branch and bound on the largest difference. Unlike a search, which decides one threshold, it lowers the
/// proved bound as it goes, towards a target that may still rise.
///
/// Calls `refine` with the ledger's current part for as long as that is above the target. It must split the part or
/// set it aside, or else return false to give up.
Ending refine_best_first(ComparisonState& state, auto&& refine) {
  while (true) {
    state.publish_new_bound();
    const MaximumLedger::Part* part = state.difference.current();
    if (state.limit_is_broken() || part == nullptr || part->bound.rounded_up <= state.target().rounded_down()) {
      return Ending::done;
    }
    if (state.deadline.expired()) return Ending::timed_out;
    if (!refine(*part)) return Ending::gave_up;
  }
}

}  // namespace nir::verifier
