#pragma once

#include <cstddef>
#include <cstdint>

#include <nir/tensor.hpp>

#include "nir/shapes/window.hpp"
#include "src/eval/invocation.hpp"

// The int32 sums of products of 8-bit operands, each less its zero point. They are exact, or wrap.
namespace nir {

// The positions of an operand and of its zero point, which may be omitted.
struct QuantizedOperand {
  std::size_t values;
  std::size_t zero_point;
};

// Under the result's dimensions, but a vector counts as a matrix, so that scales broadcast.
Tensor matrix_sums(Invocation& call, const Tensor& a, const Tensor* a_zero_point, QuantizedOperand b,
                   bool transposes_b = false);

// The bias may be null.
Tensor convolution_sums(Invocation& call, const WindowAttributes& window, std::int64_t groups, QuantizedOperand x,
                        QuantizedOperand w, const Tensor* bias);

}  // namespace nir
