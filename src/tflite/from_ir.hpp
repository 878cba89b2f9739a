#pragma once

#include "src/dialect/dialect.hpp"

// The IR's operators, written in TFLite's.
namespace nir::tflite::from_ir {

using dialect::Match;

Values convolution(const Match& match);
Values depthwise_convolution(const Match& match);
Values transposed_convolution(const Match& match);
Values fully_connected(const Match& match);
Values pool(const Match& match);

Values division(const Match& match);
Values clamp(const Match& match);
Values leaky_relu(const Match& match);
Values elu(const Match& match);
Values gelu(const Match& match);
Values softmax(const Match& match);
Values reduction(const Match& match);
Values position_of_extreme(const Match& match);

Values reshape(const Match& match);
Values transpose(const Match& match);
Values concatenation(const Match& match);
Values pad(const Match& match);
Values slice(const Match& match);
Values gather(const Match& match);
Values resize(const Match& match);

}  // namespace nir::tflite::from_ir
