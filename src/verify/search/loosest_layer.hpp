#pragma once

#include <nir/verify.hpp>

#include "src/verify/bounds/domain.hpp"
#include "src/verify/bounds/problem.hpp"

namespace nir::verifier {

/// Compares the widths of a root's ranges with how far each layer moves between two opposite corners of its box, and
/// notes the layer at which that ratio grows most. It does nothing for a network that takes long to run.
void find_loosest_layer(const Problem& problem, const Domain& root, Standing& standing);

}  // namespace nir::verifier
