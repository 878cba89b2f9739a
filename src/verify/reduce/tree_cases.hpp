#pragma once

#include <stop_token>

#include "src/verify/reduce/cells.hpp"

namespace nir::verifier {

/// For a model that only scales and shifts a sum of trees, drops the cells in which the best leaf of each tree does not
/// add up to a case's one constraint, however the sum rounds. That takes microseconds for a box, where the bounds of
/// the Network take milliseconds. It ends at the first box that it cannot refute, and lists that first.
void drop_cells_refuted_by_leaves(Cells& cells, const std::stop_token& stop);

}  // namespace nir::verifier
