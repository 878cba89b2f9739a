#pragma once

#include <optional>

#include <nir/graph.hpp>

#include "src/verify/network/curves.hpp"

namespace nir::lowering {

/// A range of a value's elements that holds for any input: that of a truth value, a position or a one-hot code, through
/// any movement and any cast that keeps it.
std::optional<Interval> static_range(const Graph& graph, ValueId value);

}  // namespace nir::lowering
