#pragma once

#include <cstdint>
#include <vector>

#include <nir/op.hpp>
#include <nir/ops/convolution.hpp>

/// The quantized operators of onnxruntime's own domain, rounded as its x86-64 kernels round.
namespace nir::op::microsoft {

/// Gemm of quantized matrices, with C in units of `alpha * a_scale * b_scale`. Without `y_scale` it gives float32.
struct QGemm {
  static constexpr Schema schema{
      .name = "QGemm",
      .signature =
          "A:TA a_scale:float32 a_zero_point:TA B:TB b_scale:float32 b_zero_point:TB C?:int32"
          " y_scale?:float32 y_zero_point?:byte -> Y:byte|float32",
      .where = "TA=byte TB=byte",
      .domain = "com.microsoft",
      .spellings = "transA transB",
      .quantization = QuantizationStyle::integer};
  float alpha = 1;
  bool trans_a = false;
  bool trans_b = false;
};
BOOST_DESCRIBE_STRUCT(QGemm, (), (alpha, trans_a, trans_b))

/// MatMulInteger, scaled to floats, plus a bias.
struct MatMulIntegerToFloat {
  static constexpr Schema schema{
      .name = "MatMulIntegerToFloat",
      .signature = "A:T1 B:T2 a_scale:F b_scale:F a_zero_point?:T1 b_zero_point?:T2 bias?:F -> Y:F",
      .where = "T1=byte T2=byte F=float32|float16",
      .domain = "com.microsoft",
      .quantization = QuantizationStyle::integer};
};

/// DynamicQuantizeLinear of A, then MatMulIntegerToFloat.
struct DynamicQuantizeMatMul {
  static constexpr Schema schema{
      .name = "DynamicQuantizeMatMul",
      .signature = "A:float32 B:T b_scale:float32 b_zero_point?:T bias?:float32 -> Y:float32",
      .where = "T=byte",
      .domain = "com.microsoft",
      .quantization = QuantizationStyle::dynamic};
};

/// The sum of quantized tensors, which broadcast.
struct QLinearAdd {
  static constexpr Schema schema{.name = "QLinearAdd",
                                 .signature =
                                     "A:T A_scale:float32 A_zero_point?:T B:T B_scale:float32 B_zero_point?:T "
                                     "C_scale:float32 C_zero_point?:T -> C:T",
                                 .where = "T=byte",
                                 .domain = "com.microsoft",
                                 .quantization = QuantizationStyle::integer};
};

/// The product of quantized tensors, which broadcast.
struct QLinearMul {
  static constexpr Schema schema{.name = "QLinearMul",
                                 .signature =
                                     "A:T A_scale:float32 A_zero_point?:T B:T B_scale:float32 B_zero_point?:T "
                                     "C_scale:float32 C_zero_point?:T -> C:T",
                                 .where = "T=byte",
                                 .domain = "com.microsoft",
                                 .quantization = QuantizationStyle::integer};
};

/// Sigmoid of a quantized tensor.
struct QLinearSigmoid {
  static constexpr Schema schema{
      .name = "QLinearSigmoid",
      .signature = "X:T X_scale:float32 X_zero_point?:T Y_scale:float32 Y_zero_point?:T -> Y:T",
      .where = "T=byte",
      .domain = "com.microsoft",
      .quantization = QuantizationStyle::integer};
};

/// LeakyRelu of a quantized tensor.
struct QLinearLeakyRelu {
  static constexpr Schema schema{
      .name = "QLinearLeakyRelu",
      .signature = "X:T X_scale:float32 X_zero_point?:T Y_scale:float32 Y_zero_point?:T -> Y:T",
      .where = "T=byte",
      .domain = "com.microsoft",
      .quantization = QuantizationStyle::integer};
  float alpha = 0.01F;
};
BOOST_DESCRIBE_STRUCT(QLinearLeakyRelu, (), (alpha))

/// Softmax of a quantized tensor, as Softmax was defined in `opset`.
struct QLinearSoftmax {
  static constexpr Schema schema{
      .name = "QLinearSoftmax",
      .signature = "X:T X_scale:float32 x_zero_point?:T y_scale:float32 y_zero_point:T -> Y:T",
      .where = "T=byte",
      .domain = "com.microsoft",
      .required = "opset",
      .quantization = QuantizationStyle::integer};
  std::int64_t axis = -1;
  std::int64_t opset = 13;
};
BOOST_DESCRIBE_STRUCT(QLinearSoftmax, (), (axis, opset))

/// QLinearSoftmax as onnxruntime 1.26 computes it: an int8 result above 127 wraps around. No file has this operator.
struct WrappingSoftmax {
  static constexpr Schema schema{.name = "WrappingSoftmax",
                                 .signature = QLinearSoftmax::schema.signature,
                                 .where = QLinearSoftmax::schema.where,
                                 .domain = structural_domain,
                                 .quantization = QuantizationStyle::integer};
  std::int64_t axis = -1;
  std::int64_t opset = 13;
};
BOOST_DESCRIBE_STRUCT(WrappingSoftmax, (), (axis, opset))

/// Concat of quantized tensors. `inputs` holds a tensor, its scale and its zero point for each.
struct QLinearConcat {
  static constexpr Schema schema{.name = "QLinearConcat",
                                 .signature = "Y_scale:float32 Y_zero_point:T inputs+:byte|float32 -> Y:T",
                                 .where = "T=byte",
                                 .domain = "com.microsoft",
                                 .required = "axis",
                                 .quantization = QuantizationStyle::integer};
  std::int64_t axis = 0;
};
BOOST_DESCRIBE_STRUCT(QLinearConcat, (), (axis))

/// AveragePool of a quantized tensor.
struct QLinearAveragePool {
  static constexpr Schema schema{
      .name = "QLinearAveragePool",
      .signature = "X:T x_scale:float32 x_zero_point?:T y_scale:float32 y_zero_point?:T -> Y:T",
      .where = "T=byte",
      .domain = "com.microsoft",
      .required = "kernel_shape",
      .spellings = auto_pad_spellings,
      .quantization = QuantizationStyle::integer};
  AutoPad auto_pad = AutoPad::notset;
  bool ceil_mode = false;
  bool channels_last = false;
  bool count_include_pad = false;
  std::vector<std::int64_t> kernel_shape;
  std::vector<std::int64_t> pads;
  std::vector<std::int64_t> strides;
};
BOOST_DESCRIBE_STRUCT(QLinearAveragePool, (),
                      (auto_pad, ceil_mode, channels_last, count_include_pad, kernel_shape, pads, strides))

/// GlobalAveragePool of a quantized tensor.
struct QLinearGlobalAveragePool {
  static constexpr Schema schema{
      .name = "QLinearGlobalAveragePool",
      .signature = "X:T x_scale:float32 x_zero_point:T y_scale:float32 y_zero_point:T -> Y:T",
      .where = "T=byte",
      .domain = "com.microsoft",
      .quantization = QuantizationStyle::integer};
  bool channels_last = false;
};
BOOST_DESCRIBE_STRUCT(QLinearGlobalAveragePool, (), (channels_last))

}  // namespace nir::op::microsoft
