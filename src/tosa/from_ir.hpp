#pragma once

#include "src/dialect/dialect.hpp"

// The IR's operators, written in TOSA's.
namespace nir::tosa::from_ir {

using dialect::Match;

// from_ir/windows.cpp
Values convolution(const Match& match);
Values depthwise_convolution(const Match& match);
Values transposed_convolution(const Match& match);
Values pool(const Match& match);
Values matmul(const Match& match);
Values resize(const Match& match);

// from_ir/elementwise.cpp
Values broadcasting(const Match& match);
Values product(const Match& match);
Values power(const Match& match);
Values square_root(const Match& match);
Values negate(const Match& match);
Values clamp(const Match& match);
Values cast(const Match& match);
Values rescale(const Match& match);
Values reduction(const Match& match);
Values position_of_maximum(const Match& match);

// from_ir/movement.cpp
Values concatenation(const Match& match);
Values pad(const Match& match);
Values reshape(const Match& match);
Values slice(const Match& match);
Values transpose(const Match& match);
Values gather(const Match& match);

// A list of one zero.
Value no_zero_point(const Match& match, ElementType type);

}  // namespace nir::tosa::from_ir
