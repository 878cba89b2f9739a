#pragma once

#include <cstddef>
#include <cstdint>
#include <optional>
#include <string_view>
#include <vector>

#include <nir/model.hpp>

#include "src/dialect/dialect.hpp"
#include "src/dialect/formulas.hpp"

// TFLite's integer arithmetic. Which products are taken in float32 and which in float64 follows its kernels.
namespace nir::tflite {

using dialect::Use;

// Whether its integers stand for real numbers.
bool holds_codes(Value x);
// These reject a tensor that has no scale, or several.
CodeScale scale_of(const Use& use, std::size_t operand);
CodeScale result_scale(const Use& use);
// Scalars of the tensor's own type.
Value zero_point_of(const Use& use, std::size_t operand);
Tensor result_zero_point(const Use& use);

// The codes less their zero point, as int32.
Value centred(const Use& use, std::size_t operand);
// The float32 that the operand stands for. Only weights have a scale for each channel.
Value real_value(const Use& use, std::size_t operand);
// The result from its real value.
Value from_real(const Use& use, Value real);

// A factor as `mantissa / 2^shift`, with a mantissa of 31 bits.
struct Multiplier {
  explicit Multiplier(double factor);

  std::int32_t mantissa = 0;
  std::int32_t shift = 31;
};

// `x` times one factor, or one for each index of the axis that has `trailing` others after it.
Value rescaled(Value x, const std::vector<Multiplier>& factors, const Tensor& zero_point, std::size_t trailing = 0);
// To int32.
Value rescaled(Value x, double factor);

// `name` is that of an activation or of the operator that does the same.
Value clamped(const Use& use, Value result, std::string_view name);
// Under the operator's fused activation, if it has one.
Value activated(const Use& use, Value result);

// Dynamic-range quantization: floats as a kernel with int8 weights sees them, rounded to 8 bits, with a scale of their
// own along all but `axes`.
Value rounded_on_the_fly(Value x, const Extents& axes, bool is_asymmetric);

}  // namespace nir::tflite
