#pragma once

#include <optional>
#include <vector>

#include "src/verify/proof/subproblem.hpp"

namespace nir::verifier {

struct ExactOutcome {
  bool decided = true;                ///< False if the budget ran out, or a weight is not known exactly.
  std::vector<Candidate> candidates;  ///< For each case that holds somewhere, such a point, rounded.
};

/// Looks for Farkas certificates in rational arithmetic, splitting the unstable ReLUs and the factors on which the
/// leaf's case depends. If the leaf's bound is not above zero afterwards, its lemma cannot be finished.
ExactOutcome decide_exactly(Leaf& leaf, WorkBudget& budget);

/// The same for each case of a subproblem that has been bounded. It closes those that it refutes.
ExactOutcome decide_exactly(Subproblem& subproblem, WorkBudget& budget);

/// Closes the cases that fail whatever the network computes, such as `y < 0 and y >= 0`. Bounds would follow such a
/// boundary through the whole region.
void close_contradictions(const Problem& problem, Subproblem& subproblem, WorkBudget& budget);

/// Whether a point of its region is proved to be no counterexample in real arithmetic, whatever floats make of it.
bool fails_in_reals(const Problem& problem, const Candidate& candidate, WorkBudget& budget);

/// Whether a witness of the candidate's case is one only through the model's rounding.
bool rests_on_rounding(const Problem& problem, Candidate candidate, const Witness& witness, std::stop_token stop);

}  // namespace nir::verifier
