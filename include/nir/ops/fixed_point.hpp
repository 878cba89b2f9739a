#pragma once

#include <string_view>

#include <nir/op.hpp>

/// The two ways in which TFLite and TOSA round to an integer, and ONNX does not. Both are exact to the bit.
namespace nir::op {

inline constexpr std::string_view fixed_point_domain = "nir.fixed_point";

/// `saturate(((x * multiplier + half) >> shift) + zero_point)` in 64 bits, where `half` is `1 << (shift - 1)` and `>>`
/// rounds down. The multipliers, which are not negative, and the shifts, from 1 to 62, broadcast to `x`.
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
};

}  // namespace nir::op
