#pragma once

#include "src/verify/tasks/compare/comparison_state.hpp"
#include "src/verify/tasks/compare/pair_objectives.hpp"

namespace nir::verifier {

/// Decides the claims or, without any, brings the observed and the proved difference together. It only chooses the
/// steps: what they prove is in the state's ledgers.
Ending run_comparison(ComparisonState& state, PairObjectives& objectives);

}  // namespace nir::verifier
