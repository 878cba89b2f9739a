#pragma once

#include <bit>
#include <cstddef>
#include <cstdint>

#include <nir/tensor.hpp>

#include "nir/strict_math.hpp"
#include "src/eval/compute/dispatch.hpp"
#include "src/eval/invocation.hpp"
#include "src/vectors/vector.hpp"

// What the quantized kernels share. Every float operation is in float32 and rounds once, in the order written.
namespace nir {

// The values of an integer type of 16 bits or fewer.
class QuantizedRange {
 public:
  explicit QuantizedRange(ElementType type);

  // Rounds to nearest with ties to even, then adds the zero point, and saturates. NaN gives the lowest value.
  std::int32_t quantize(float value, float zero_point = 0) const {
    const float low = lowest_ - zero_point;
    const float high = highest_ - zero_point;
    value = value > low ? value : low;
    value = value < high ? value : high;
    return std::bit_cast<std::int32_t>(value + rounder<float>) +
           (static_cast<std::int32_t>(zero_point) - std::bit_cast<std::int32_t>(rounder<float>));
  }

 private:
  float lowest_;
  float highest_;
};

// `T` is the unsigned type that stores what `QuantizedRange` gives for this type.
template <class Function>
void dispatch_quantized(ElementType type, const Function& function) {
  dispatch<std::uint8_t, std::uint16_t>(byte_width(type) == 1 ? ElementType::uint8 : ElementType::uint16, function);
}

// One scale and zero point for a whole tensor.
struct Quantization {
  float scale = 1;
  float zero_point = 0;

  float dequantize(float value) const { return scale * (value - zero_point); }
};

// The operand `scale`, and the one after it, which may be omitted.
Quantization quantization_at(const Invocation& call, std::size_t scale);

// A scale or zero point under dimensions that broadcast. A list runs along the axis that `inner_rank` others follow.
Tensor aligned(const Tensor& parameter, std::size_t inner_rank);

// A float32 tensor as uint8, under the quantization that just covers its elements and zero.
struct DynamicallyQuantized {
  DynamicallyQuantized(const Invocation& call, const Tensor& real);

  Quantization quantization;
  Tensor values;
};

// Sets each element of an integer result to `real / scale`, quantized.
void quantize_into(Tensor& result, const Tensor& real, const Quantization& quantization);

}  // namespace nir
