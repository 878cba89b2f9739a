#pragma once

#include <nir/query.hpp>

#include "src/vnnlib/formula.hpp"

namespace nir::vnnlib {

/// Multiplies the formula out into the query's constraints and regions. Its first node is the root.
/// Cases whose box is empty are dropped. Throws if an input of any other case lacks a bound.
void expand(Formula& formula, Query& query);

}  // namespace nir::vnnlib
