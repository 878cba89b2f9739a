#pragma once

#include <map>
#include <memory>
#include <optional>
#include <span>

#include "src/verify/lower/plan.hpp"

// The nodes that cannot be bounded, and all that depends on them, become one layer that the evaluator runs.
namespace nir::lowering {

/// Also gives it the nodes that feed it alone, back to the inputs and the steps. Only those ever have a single value
/// over a range of inputs, and arithmetic on them would blur it.
void widen_opaque_part(Plan& plan);

/// The node for which the part's runs prove nothing, if there is one.
std::optional<Diagnostic> distrusted_node(const Plan& plan);

class RunWatch;

struct Watched {
  std::shared_ptr<RunWatch> watch;                   ///< Null if every runtime gives the part's results to the bit.
  std::map<std::size_t, std::size_t> first_results;  ///< By the graph's output: where it is among the part's results.
};

struct OpaqueResult {
  Extents extents;
  Elements elements;
};

/// The outputs of the graph that the opaque part computes, once every other node has its value.
std::map<ValueId, OpaqueResult> lower_opaque_part(const Plan& plan, std::span<const Lowered> values,
                                                  Assembler& assembler);

}  // namespace nir::lowering
