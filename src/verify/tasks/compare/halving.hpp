#pragma once

#include <nir/bounds.hpp>

#include "src/verify/tasks/compare/comparison_state.hpp"

namespace nir::verifier {

/// Proved ranges of the first half of a network's outputs less the second.
Box bound_difference(Network pair, const Box& inputs, const BoundsOptions& options);

double largest_magnitude(const Box& box);

/// For where the search has given up. Halves whichever box has the largest bound and finds the twins anew in each half,
/// until the study's target is reached: then the answer is `unsat`.
Verdict halve_boxes(ComparisonState& state, const Network& pair);

}  // namespace nir::verifier
