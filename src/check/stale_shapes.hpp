#pragma once

#include <nir/model.hpp>

namespace nir::checking {

// Runtimes go on when an output has another shape than its file declares, and so does the reader. The file is still
// wrong.
Model with_stale_shapes_as_faults(Model model);

}  // namespace nir::checking
