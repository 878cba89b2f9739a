#pragma once

#include <cstddef>
#include <cstdint>
#include <optional>
#include <string>
#include <string_view>
#include <utility>
#include <vector>

#include <nir/model.hpp>

#include "src/dialect/dialect.hpp"
#include "src/dialect/formulas.hpp"

// TFLite's integer arithmetic. Which products are taken in float32 and which in float64 follows its kernels.
namespace nir::tflite {

using dialect::Use;

// Whether its integers stand for real numbers.
bool holds_codes(Value x);
// Whether they have 16 bits.
inline bool holds_shorts(Value x) { return dialect::element_of(x) == ElementType::int16; }
// Rejects an int16 operand or result whose zero point is not 0, as the kernels that compute on them do.
void expect_symmetric_shorts(const Use& use);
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

// What a kernel gives, for which bounds and proofs take the enclosure.
Value enclosed(Value exact, Value enclosure);
// The codes of any real value within `radius` of this one.
Value codes_near(Value real, double radius, const CodeScale& scale, ElementType type);
Value result_near(const Use& use, Value real, double radius);
// The same codes, marked as those of only some builds of a kernel. Within `enclosed`, no proof relies on them.
Value uncertain(Value codes);
// `a * b + c` in float32, rounded once. A compiler may or may not fuse the two steps so.
Value multiply_add(Value a, const Argument& b, const Argument& c);

// A factor as `mantissa / 2^shift`, with a mantissa of 31 bits.
struct Multiplier {
  explicit Multiplier(double factor);

  std::int32_t mantissa = 0;
  std::int32_t shift = 31;
};

// The operands of `op::Rescale`, with no shift below 31. A kernel first shifts `x` to the left, where it may wrap.
struct Rescaling {
  Rescaling(Value x, const std::vector<Multiplier>& factors, std::size_t trailing);

  Value x;
  Tensor mantissas;
  Tensor shifts;
};

// `x` times one factor, or one for each index of the axis that has `trailing` others after it.
Value rescaled(Value x, const std::vector<Multiplier>& factors, const Tensor& zero_point, std::size_t trailing = 0);
// Of int64, by 15 bits of each factor and with one rounding.
Value rescaled_coarsely(Value x, const std::vector<Multiplier>& factors, ElementType to, std::size_t trailing);
// To int32.
Value rescaled(Value x, double factor);

// The real values that an activation lets through. `name` is its own, or that of the operator that does the same.
std::pair<float, float> limits_of(std::string_view name);
// The same in codes of the result.
std::pair<double, double> code_limits_of(const Use& use, std::string_view name);
// "NONE" if the operator has none.
std::string fused_activation(const Use& use);
Value clipped_codes(Value codes, std::pair<double, double> limits);
Value clamped(const Use& use, Value result, std::string_view name);
// Under the operator's fused activation, if it has one.
Value activated(const Use& use, Value result);

// For a float that is within 256. Bounds allow for either neighbour near a tie.
Value nearest_whole(Value x, bool ties_to_even = false);

// The range of `x` and zero along the axes. An empty one has the width 1.
struct Span {
  Value low;
  Value width;
};
Span span_with_zero(Value x, const Extents& axes);

// Dynamic-range quantization: floats as a kernel with int8 weights sees them, rounded to 8 bits, with a scale of their
// own along all but `axes`.
Value rounded_on_the_fly(Value x, const Extents& axes, bool is_asymmetric);

}  // namespace nir::tflite
