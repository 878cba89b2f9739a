#pragma once

#include <cstddef>

#include <nir/tensor.hpp>

#include "src/eval/invocation.hpp"

// The processor multiplies uint8 by int8, four pairs at a time. So both operands of a product are packed into quads
// along the axis that is summed, with the other type's sign bit flipped, and their zero points are taken out
// afterwards:
//
//   sum of (a - p) * (b - q)  =  sum of a * b  -  q * sum of a  -  p * sum of (b - q)
namespace nir {

// The positions of an operand and of its zero point, which may be omitted.
struct QuantizedOperand {
  std::size_t values;
  std::size_t zero_point;
};

// Packs each four neighbours along an axis into a quad of `type`. Flipping their sign bits moves them by 128.
Tensor as_quads(const Invocation& call, const Tensor& bytes, std::size_t axis, ElementType type);

// Ones, packed along the second axis. They are the same in either type.
Tensor quads_of_ones(const Invocation& call, Extents extents);

// The zero point of what `as_quads` makes of `values`, as int32.
Tensor moved_zero_point(const Tensor* zero_point, const Tensor& values, ElementType type);

// Sums the elements of quads of a type, in as many equal parts as the result has elements.
Tensor sums_of_parts(const Invocation& call, const Tensor& quads, ElementType type, Extents extents);

}  // namespace nir
