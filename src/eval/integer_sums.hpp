#pragma once

#include <cstdint>
#include <functional>
#include <span>

#include <nir/tensor.hpp>

#include "nir/shapes/window.hpp"
#include "src/eval/invocation.hpp"
#include "src/eval/quads.hpp"

// The int32 sums of products of 8-bit operands, each less its zero point. They are exact, or wrap.
namespace nir {

// Under the result's dimensions, but a vector counts as a matrix, so that scales broadcast.
Tensor matrix_sums(Invocation& call, const Tensor& a, const Tensor* a_zero_point, QuantizedOperand b,
                   bool transposes_b = false);

// Takes the sums of some whole pixels while they are in the cache, with the place of the first in a result that has its
// channels last. Any thread may call it.
using SumsTaker = std::function<void(std::int64_t, std::span<const std::uint32_t>)>;

// For a result that is not empty. The operand at `bias` may be omitted.
void convolution_sums(Invocation& call, const WindowAttributes& window, std::int64_t groups, QuantizedOperand x,
                      QuantizedOperand w, std::size_t bias, const SumsTaker& take);

}  // namespace nir
