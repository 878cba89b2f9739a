#pragma once

#include <cstdint>
#include <vector>

#include <nir/op.hpp>
#include <nir/ops/convolution.hpp>

/// Quantization, and products of quantized tensors. All are exact to the bit.
namespace nir::op {

/// `saturate(round(x / y_scale) + y_zero_point)`, with one scale, one for each index of `axis`, or one for each block.
struct QuantizeLinear {
  static constexpr Schema schema{.name = "QuantizeLinear",
                                 .signature = "x:X y_scale:S y_zero_point?:Q -> y:Q",
                                 .where =
                                     "X=float32|float16|bfloat16|int32 S=float32|float16|bfloat16|int32|float8e8m0 "
                                     "Q=byte|int16|uint16|int4|uint4|int2|uint2|float8|float4e2m1",
                                 .since = 10,
                                 .quantization = QuantizationStyle::qdq};
  std::int64_t axis = 1;
  std::int64_t block_size = 0;
  ElementType output_dtype = ElementType::unknown;  ///< By default the zero point's type, or uint8.
  ElementType precision = ElementType::unknown;     ///< Of the division; by default the scale's type.
  bool saturate = true;                             ///< Matters to 8-bit floats only.
};
BOOST_DESCRIBE_STRUCT(QuantizeLinear, (), (axis, block_size, output_dtype, precision, saturate))

/// `(x - x_zero_point) * x_scale`, with one scale, one for each index of `axis`, or one for each block.
struct DequantizeLinear {
  static constexpr Schema schema{.name = "DequantizeLinear",
                                 .signature = "x:Q x_scale:S x_zero_point?:Q -> y:Y",
                                 .where =
                                     "Q=byte|int16|uint16|int4|uint4|int2|uint2|float8|float4e2m1|int32 "
                                     "S=float32|float16|bfloat16|float8e8m0 Y=float32|float16|bfloat16",
                                 .since = 10,
                                 .quantization = QuantizationStyle::qdq};
  std::int64_t axis = 1;
  std::int64_t block_size = 0;
  ElementType output_dtype = ElementType::unknown;  ///< By default the scale's type.
};
BOOST_DESCRIBE_STRUCT(DequantizeLinear, (), (axis, block_size, output_dtype))

/// Quantizes with the scale and zero point that just cover zero and every element.
struct DynamicQuantizeLinear {
  static constexpr Schema schema{.name = "DynamicQuantizeLinear",
                                 .signature = "x:float32 -> y:uint8 y_scale:float32 y_zero_point:uint8",
                                 .since = 11,
                                 .quantization = QuantizationStyle::dynamic};
};

/// MatMul of the operands less their zero points, which may be per row of A and per column of B.
struct MatMulInteger {
  static constexpr Schema schema{.name = "MatMulInteger",
                                 .signature = "A:T1 B:T2 a_zero_point?:T1 b_zero_point?:T2 -> Y:int32",
                                 .where = "T1=byte T2=byte",
                                 .since = 10,
                                 .quantization = QuantizationStyle::integer};
};

/// Conv of the operands less their zero points. That of `w` may be per filter.
struct ConvInteger {
  static constexpr Schema schema{.name = "ConvInteger",
                                 .signature = "x:T1 w:T2 x_zero_point?:T1 w_zero_point?:T2 -> y:int32",
                                 .where = "T1=byte T2=byte",
                                 .since = 10,
                                 .spellings = auto_pad_spellings,
                                 .quantization = QuantizationStyle::integer};
  AutoPad auto_pad = AutoPad::notset;
  std::vector<std::int64_t> dilations;
  std::int64_t group = 1;
  std::vector<std::int64_t> kernel_shape;
  std::vector<std::int64_t> pads;
  std::vector<std::int64_t> strides;
};
BOOST_DESCRIBE_STRUCT(ConvInteger, (), (auto_pad, dilations, group, kernel_shape, pads, strides))

/// MatMulInteger, requantized.
struct QLinearMatMul {
  static constexpr Schema schema{.name = "QLinearMatMul",
                                 .signature =
                                     "a:T1 a_scale:S a_zero_point:T1 b:T2 b_scale:S b_zero_point:T2 y_scale:S "
                                     "y_zero_point:T3 -> y:T3",
                                 .where = "T1=byte|float8 T2=byte|float8 T3=byte|float8 S=float32|float16|bfloat16",
                                 .since = 10,
                                 .quantization = QuantizationStyle::integer};
};

/// ConvInteger plus a bias, requantized.
struct QLinearConv {
  static constexpr Schema schema{.name = "QLinearConv",
                                 .signature =
                                     "x:T1 x_scale:float32 x_zero_point:T1 w:T2 w_scale:float32 w_zero_point:T2 "
                                     "y_scale:float32 y_zero_point:T3 B?:int32 -> y:T3",
                                 .where = "T1=byte T2=byte T3=byte",
                                 .since = 10,
                                 .spellings = auto_pad_spellings,
                                 .quantization = QuantizationStyle::integer};
  AutoPad auto_pad = AutoPad::notset;
  std::vector<std::int64_t> dilations;
  std::int64_t group = 1;
  std::vector<std::int64_t> kernel_shape;
  std::vector<std::int64_t> pads;
  std::vector<std::int64_t> strides;
};
BOOST_DESCRIBE_STRUCT(QLinearConv, (), (auto_pad, dilations, group, kernel_shape, pads, strides))

}  // namespace nir::op
