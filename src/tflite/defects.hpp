#pragma once

#include <string>

#include "src/dialect/dialect.hpp"

// Where a reference kernel of TensorFlow 2.19 does not compute its operator. Each says what goes wrong, or nothing.
namespace nir::tflite::defects {

std::string sum(const dialect::Use& use);
std::string softmax(const dialect::Use& use);
// The optimized kernels share these.
std::string depthwise_convolution(const dialect::Use& use);
std::string batch_matmul(const dialect::Use& use);

}  // namespace nir::tflite::defects
