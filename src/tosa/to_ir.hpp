#pragma once

#include <cstdint>
#include <functional>

#include "src/dialect/dialect.hpp"

// TOSA's operators, built in the IR.
namespace nir::tosa::to_ir {

using dialect::Use;

// to_ir/windows.cpp
Values convolution(const Use& use);
Values depthwise_convolution(const Use& use);
Values transposed_convolution(const Use& use);
Values average_pool(const Use& use);
Values max_pool(const Use& use);
Values matmul(const Use& use);
Values resize(const Use& use);

// Position `i` of a resized axis lies at `(i * denominator + offset) / numerator`.
struct Sampling {
  std::int64_t numerator;
  std::int64_t denominator;
  std::int64_t offset;
};
// Where each of `to` positions lies among `from`, in units of 1 / numerator.
Extents resize_sources(const Sampling& sampling, bool is_nearest, std::int64_t from, std::int64_t to);

// to_ir/elementwise.cpp
// The row's IR operator, on operands of one rank.
Values broadcasting(const Use& use);
Values extreme(const Use& use);
Values product(const Use& use);
Values arithmetic_shift(const Use& use);
Values logical_shift(const Use& use);
Values leading_zeros(const Use& use);
Values negate(const Use& use);
Values reciprocal_root(const Use& use);
Values clamp(const Use& use);
Values table(const Use& use);
Values cast(const Use& use);
Values rescale(const Use& use);
Values reduction(const Use& use);
Values position_of_maximum(const Use& use);

// to_ir/movement.cpp
Values concatenation(const Use& use);
Values pad(const Use& use);
Values reshape(const Use& use);
Values reverse(const Use& use);
Values slice(const Use& use);
Values tile(const Use& use);
Values identity(const Use& use);
Values transpose(const Use& use);
Values gather(const Use& use);
Values scatter(const Use& use);

// The one element of a zero point, as a scalar. Only int8 and unsigned operands may have one other than 0.
Value zero_point(const Use& use, std::size_t operand, bool is_unsigned = false);
// `reduce(x)` under the operator's nan_mode, for a `reduce` that takes the greatest or the least of some elements.
Value under_nan_mode(const Use& use, Value x, bool takes_greatest, const std::function<Value(Value)>& reduce);

}  // namespace nir::tosa::to_ir
