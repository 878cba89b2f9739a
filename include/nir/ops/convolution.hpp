#pragma once

#include <cstdint>
#include <optional>
#include <string_view>
#include <vector>

#include <nir/op.hpp>
#include <nir/ops/activation_function.hpp>

/// Convolutions. Data is [batch, channels, spatial...], and `pads` lists every beginning and then every end.
/// Each struct repeats the window's attributes, since `Conv{.strides = {2, 2}}` could not name those of a base class.
namespace nir::op {

/// How a window is padded: by `pads`, so that the result has `ceil(input / stride)` positions, or not at all.
BOOST_DEFINE_FIXED_ENUM_CLASS(AutoPad, std::uint8_t, notset, same_upper, same_lower, valid)
inline constexpr std::string_view auto_pad_spellings = "NOTSET SAME_UPPER SAME_LOWER VALID";

/// Slides the filters W, [filters, channels / group, kernel...], over X.
struct Conv {
  static constexpr Schema schema{
      .name = "Conv", .signature = "X:T W:T B?:T -> Y:T", .where = "T=float", .spellings = auto_pad_spellings};
  AutoPad auto_pad = AutoPad::notset;
  std::vector<std::int64_t> dilations;
  std::int64_t group = 1;
  std::vector<std::int64_t> kernel_shape;
  std::vector<std::int64_t> pads;
  std::vector<std::int64_t> strides;
};
BOOST_DESCRIBE_STRUCT(Conv, (), (auto_pad, dilations, group, kernel_shape, pads, strides))

/// The transpose of a convolution. W is [channels, filters / group, kernel...].
struct ConvTranspose {
  static constexpr Schema schema{
      .name = "ConvTranspose", .signature = "X:T W:T B?:T -> Y:T", .where = "T=float", .spellings = auto_pad_spellings};
  AutoPad auto_pad = AutoPad::notset;
  std::vector<std::int64_t> dilations;
  std::int64_t group = 1;
  std::vector<std::int64_t> kernel_shape;
  std::vector<std::int64_t> output_padding;
  std::vector<std::int64_t> output_shape;
  std::vector<std::int64_t> pads;
  std::vector<std::int64_t> strides;
};
BOOST_DESCRIBE_STRUCT(ConvTranspose, (),
                      (auto_pad, dilations, group, kernel_shape, output_padding, output_shape, pads, strides))

/// A convolution whose every tap is displaced by `offset`, interpolated linearly, and weighed by `mask`.
struct DeformConv {
  static constexpr Schema schema{
      .name = "DeformConv", .signature = "X:T W:T offset:T B?:T mask?:T -> Y:T", .where = "T=float", .since = 19};
  std::vector<std::int64_t> dilations;
  std::int64_t group = 1;
  std::vector<std::int64_t> kernel_shape;
  std::int64_t offset_group = 1;
  std::vector<std::int64_t> pads;
  std::vector<std::int64_t> strides;
};
BOOST_DESCRIBE_STRUCT(DeformConv, (), (dilations, group, kernel_shape, offset_group, pads, strides))

/// Operators of onnxruntime's own domain.
namespace microsoft {

/// Conv, plus Z, then an activation.
struct FusedConv {
  static constexpr Schema schema{.name = "FusedConv",
                                 .signature = "X:T W:T B?:T Z?:T -> Y:T",
                                 .where = "T=float",
                                 .domain = "com.microsoft",
                                 .spellings =
                                     "NOTSET SAME_UPPER SAME_LOWER VALID Relu Tanh Sigmoid Affine LeakyRelu "
                                     "ThresholdedRelu ScaledTanh HardSigmoid Elu Softsign Softplus Selu Clip"};
  AutoPad auto_pad = AutoPad::notset;
  std::vector<std::int64_t> dilations;
  std::int64_t group = 1;
  std::vector<std::int64_t> kernel_shape;
  std::vector<std::int64_t> pads;
  std::vector<std::int64_t> strides;
  std::optional<ActivationFunction> activation;
  std::vector<float> activation_params;
};
BOOST_DESCRIBE_STRUCT(FusedConv, (),
                      (auto_pad, dilations, group, kernel_shape, pads, strides, activation, activation_params))

}  // namespace microsoft

}  // namespace nir::op
