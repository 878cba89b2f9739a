#pragma once

#include <optional>

#include "src/verify/tasks/compare/cell_objectives.hpp"
#include "src/verify/tasks/compare/comparison_state.hpp"

namespace nir::verifier {

/// Lowers the bound on the difference to the target. Bounds clear whole blocks of cells, and the search takes the
/// single cells that are left.
Ending bound_by_cells(ComparisonState& state, CellObjectives& objectives);

/// Decides whether the top classes agree. Nothing if this method cannot tell.
std::optional<Ending> decide_classes_by_cells(ComparisonState& state, CellObjectives& objectives);

}  // namespace nir::verifier
