#pragma once

#include "src/verify/tasks/compare/comparison_state.hpp"
#include "src/verify/tasks/compare/pair_objectives.hpp"

namespace nir::verifier {

/// For where the search has given up. Halves the box with the largest bound, and relaxes the pair anew in each half,
/// until the target is reached.
Ending halve_boxes(ComparisonState& state, const PairObjectives& objectives);

}  // namespace nir::verifier
