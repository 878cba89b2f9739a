#pragma once

#include "src/runtime/onnxruntime/patch.hpp"

namespace nir::runtime::ort {

// A linear Resize of these bytes. It is the kernel to the bit where the weights are exact, as when sizes are doubled.
Value resized_codes(const Editor& editor, const Node& resize, Value codes);

}  // namespace nir::runtime::ort
