#pragma once

#include <vector>

#include "src/verify/bounds/problem.hpp"
#include "src/verify/bounds/propagator.hpp"
#include "src/verify/bounds/simplex.hpp"

namespace nir::verifier {

struct ExactOutcome {
  bool decided = true;                ///< False if the budget ran out, or a weight is not known exactly.
  std::vector<Candidate> candidates;  ///< For each case that holds somewhere, such a point, rounded.
};

/// Removes the cases of an examined domain that exact arithmetic refutes, with the network's own weights and the
/// query's literals as they were written. It enumerates the signs of the unstable neurons on which a case depends.
ExactOutcome decide_exactly(const Problem& problem, Domain& domain, WorkBudget& budget);

/// Whether a point of its region is shown to be no counterexample in real arithmetic, whatever floats make of it.
bool fails_in_reals(const Problem& problem, const Candidate& candidate, WorkBudget& budget);

}  // namespace nir::verifier
