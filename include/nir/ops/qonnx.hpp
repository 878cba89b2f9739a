#pragma once

#include <cstdint>
#include <string>
#include <string_view>

#include <nir/op.hpp>

/// QONNX's quantizers, for any number of bits. They take floats and give floats, and their parameters broadcast.
namespace nir::op::qonnx {

/// Files also have it as "finn.custom_op.general" and "onnx.brevitas".
inline constexpr std::string_view domain = "qonnx.custom_op.general";

/// `(round(clip(X / scale + zeropt)) - zeropt) * scale`. With one signed bit, it rounds to -1 or 1.
/// Files also call it IntQuant.
struct Quant {
  static constexpr Schema schema{.name = "Quant",
                                 .signature = "X:float32 scale:number zeropt:number bitwidth:number -> Y:float32",
                                 .domain = domain,
                                 .required = "narrow signed",
                                 .spellings = "signed"};
  bool narrow = false;  ///< Leaves out the lowest signed integer, or the highest unsigned one.
  /// ROUND or HALF_EVEN, CEIL, FLOOR, UP, DOWN, HALF_UP or HALF_DOWN, in either case. Up is away from zero.
  std::string rounding_mode = "ROUND";
  bool signed_ = true;  // NOLINT(readability-identifier-naming): the attribute's name is a keyword.
};
BOOST_DESCRIBE_STRUCT(Quant, (), (narrow, rounding_mode, signed_))

/// `scale` where `X >= 0`, and `-scale` elsewhere.
struct BipolarQuant {
  static constexpr Schema schema{
      .name = "BipolarQuant", .signature = "X:float32 scale:number -> Y:float32", .domain = domain};
};

/// Drops the low bits of `round(X / scale + zeropt)`. In its first version, the last operand is the number of bits that
/// stay. In its second, the last two are the result's scale and its number of bits, to which it is clipped.
struct Trunc {
  static constexpr Schema schema{
      .name = "Trunc",
      .signature = "X:float32 scale:number zeropt:number in_bitwidth:number out+:number -> Y:float32",
      .domain = domain,
      .required = "rounding_mode",
      .spellings = "signed"};
  bool narrow = false;
  std::string rounding_mode = "FLOOR";
  bool signed_ = true;  // NOLINT(readability-identifier-naming)
};
BOOST_DESCRIBE_STRUCT(Trunc, (), (narrow, rounding_mode, signed_))

/// `out_scale * n + out_bias`, where an element reaches `n` of the thresholds in its channel's row, or in the only row.
struct MultiThreshold {
  static constexpr Schema schema{.name = "MultiThreshold",
                                 .signature = "X:float32 thresholds:float32 -> Y:float32",
                                 .domain = domain,
                                 .required = "out_dtype"};
  std::string data_layout;  ///< Such as "NHWC".
  float out_bias = 0;
  std::string out_dtype;  ///< What the results would fit in, which has no effect.
  float out_scale = 1;

  /// Where `data_layout` has the channels, if it is of that rank. Otherwise they are second in "NCHW", as in four
  /// axes without a layout, or else last.
  std::size_t channel_axis(std::size_t rank) const;
};
BOOST_DESCRIBE_STRUCT(MultiThreshold, (), (data_layout, out_bias, out_dtype, out_scale))

}  // namespace nir::op::qonnx
