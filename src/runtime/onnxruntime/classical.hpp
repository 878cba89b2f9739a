#pragma once

#include "src/runtime/onnxruntime/patch.hpp"

namespace nir::runtime::ort {

// Where a kernel of ai.onnx.ml departs from the specification.
Rules classical_departures();

}  // namespace nir::runtime::ort
