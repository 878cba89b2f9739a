#pragma once

#include <cstdint>
#include <string_view>

#include <nir/op.hpp>

/// The ways in which TFLite and TOSA round to an integer, and ONNX does not. All are exact to the bit.
namespace nir::op {

inline constexpr std::string_view fixed_point_domain = "nir.fixed_point";

/// `saturate(((x * multiplier + half) >> shift) + zero_point)` in 64 bits, where `half` is `1 << (shift - 1)` and `>>`
/// rounds down. The multipliers, which are not negative, and the shifts, from 1 to 62, broadcast to `x`.
///
/// Bounds on a result of 8 bits allow for an error of 2^-13 or more before the rounding, so they also hold for a kernel
/// that multiplies in float32. Under `double_round`, they hold for either way of breaking the second tie.
struct Rescale {
  static constexpr Schema schema{.name = "Rescale",
                                 .signature = "x:int32 multiplier:int32 shift:int32 zero_point:Q -> y:Q",
                                 .where = "Q=byte|int16|uint16|int32",
                                 .domain = fixed_point_domain,
                                 .quantization = QuantizationStyle::integer};
  /// Where the shift exceeds 31, `half` gains `1 << 30` for an `x` of 0 or more, and loses as much for a negative one.
  /// That equals rounding first at bit 31 and then at the shift, as TFLite does.
  bool double_round = false;
};
BOOST_DESCRIBE_STRUCT(Rescale, (), (double_round))

/// `QuantizeLinear` with one scale, but a quotient halfway between two integers goes away from zero.
struct Quantize {
  static constexpr Schema schema{.name = "Quantize",
                                 .signature = "x:float32 scale:float32 zero_point:Q -> y:Q",
                                 .where = "Q=byte|int16",
                                 .domain = fixed_point_domain,
                                 .quantization = QuantizationStyle::qdq};
  /// If positive, it works as a vector kernel of TFLite does. The elements that fill whole vectors are multiplied by
  /// the reciprocal of the scale, and their ties go to even. The rest are divided in float64.
  std::int64_t lanes = 0;
};
BOOST_DESCRIBE_STRUCT(Quantize, (), (lanes))

/// `saturate((a * b + 2^30) >> 31)` in 64 bits: the product of two fractions of 31 bits, with ties rounded up.
struct DoublingHighMul {
  static constexpr Schema schema{.name = "DoublingHighMul",
                                 .signature = "a:int32 b:int32 -> y:int32",
                                 .domain = fixed_point_domain,
                                 .quantization = QuantizationStyle::integer};
};

}  // namespace nir::op
