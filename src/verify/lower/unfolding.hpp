#pragma once

#include <nir/graph.hpp>

namespace nir::lowering {

/// The same function in the operators that lowering has rules for, as far as that goes. Functions and certain branches
/// are inlined, loops whose trip counts are known are unrolled, sequences give way to their items, and operators to
/// their expansions. The new nodes are named after the one that the file has.
Graph unfolded(const Graph& graph);

}  // namespace nir::lowering
