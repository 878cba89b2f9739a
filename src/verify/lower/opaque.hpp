#pragma once

#include <map>
#include <span>

#include "src/verify/lower/plan.hpp"

// The nodes that cannot be bounded, and all that depends on them, become one layer that the evaluator runs.
namespace nir::lowering {

/// Also gives it the nodes that feed it alone, back to the inputs and the steps. Only those ever have a single value
/// over a range of inputs, and arithmetic on them would blur it.
void widen_opaque_part(Plan& plan);

struct OpaqueResult {
  Extents extents;
  Elements elements;
};

/// The outputs of the graph that the opaque part computes, once every other node has its value.
std::map<ValueId, OpaqueResult> lower_opaque_part(const Plan& plan, std::span<const Lowered> values,
                                                  Assembler& assembler);

}  // namespace nir::lowering
