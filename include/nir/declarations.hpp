#pragma once

#include <vector>

#include <nir/graph.hpp>
#include <nir/model.hpp>

namespace nir {

/// For each value, whether it comes behind an unknown operator and has a type. That type is then as the file declares
/// it, or follows from one that is.
std::vector<bool> rests_on_declarations(const Graph& graph);

/// `load` only warns of an output with another shape than its file declares. This makes that an error, as `check` does.
Model with_stale_shapes_as_faults(Model model);

}  // namespace nir
