#pragma once

#include "src/runtime/onnxruntime/patch.hpp"

// The kernels that interpolate bytes truncate the result. That for images with their channels last, into which
// quantized convolutions are turned, also keeps only 10 bits of each weight.
namespace nir::runtime::ort {

// Before rounding to nearest, in codes: half a code for each of the two.
inline constexpr double resizing_error = 1.01;

// A linear Resize of these codes. It is the kernel to the bit where the weights are exact, as when sizes are doubled.
Value resized_codes(const Editor& editor, const Node& resize, Value codes);

}  // namespace nir::runtime::ort
