#pragma once

#include <vector>

#include "src/verify/lower/step.hpp"

// Nodes whose operands are all constants. Their results must be what they are over the reals, or know how far off.
namespace nir::lowering {

/// Whether the evaluator's float results for this operator involve no rounding, other than a cast's own.
bool never_rounds(const Op& op);

/// Runs such an operator, or one that only moves data or has no float results.
std::vector<Constant> fold_exactly(const Step& step);

/// Whether `fold_with_error` knows this operator.
bool has_error_bound(const Op& op);

Constant fold_with_error(const Step& step);

/// Collects elements that are all constants.
Constant to_constant(const Elements& elements, Extents extents);

}  // namespace nir::lowering
