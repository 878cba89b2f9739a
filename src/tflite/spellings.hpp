#pragma once

#include "src/dialect/dialect.hpp"

// How the IR's operators are written in TFLite's.
namespace nir::tflite::spelling {

using dialect::Site;

Values convolution(const Site& site);
Values depthwise_convolution(const Site& site);
Values transposed_convolution(const Site& site);
Values fully_connected(const Site& site);
Values pool(const Site& site);

Values division(const Site& site);
Values clamp(const Site& site);
Values leaky_relu(const Site& site);
Values elu(const Site& site);
Values gelu(const Site& site);
Values softmax(const Site& site);
Values reduction(const Site& site);
Values position_of_extreme(const Site& site);

Values reshape(const Site& site);
Values transpose(const Site& site);
Values concatenation(const Site& site);
Values pad(const Site& site);
Values slice(const Site& site);
Values gather(const Site& site);
Values resize(const Site& site);

}  // namespace nir::tflite::spelling
