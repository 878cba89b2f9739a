#pragma once

#include <cstdint>
#include <vector>

#include <nir/op.hpp>

/// Operators that rescale each element by statistics of those around it. Channels lie along axis 1.
namespace nir::op {

/// exp(x), divided by its sum along an axis.
struct Softmax {
  static constexpr Schema schema{.name = "Softmax", .signature = "input:T -> output:T", .where = "T=float"};
  std::int64_t axis = -1;
};
BOOST_DESCRIBE_STRUCT(Softmax, (), (axis))

/// The logarithm of `Softmax`.
struct LogSoftmax {
  static constexpr Schema schema{.name = "LogSoftmax", .signature = "input:T -> output:T", .where = "T=float"};
  std::int64_t axis = -1;
};
BOOST_DESCRIBE_STRUCT(LogSoftmax, (), (axis))

/// 1 at the first greatest element along an axis, and 0 elsewhere.
struct Hardmax {
  static constexpr Schema schema{.name = "Hardmax", .signature = "input:T -> output:T", .where = "T=float"};
  std::int64_t axis = -1;
};
BOOST_DESCRIBE_STRUCT(Hardmax, (), (axis))

/// (X - mean) / sqrt(var + epsilon) * scale + B for each channel. In training mode the statistics are those of X.
struct BatchNormalization {
  static constexpr Schema schema{
      .name = "BatchNormalization",
      .signature = "X:T scale:T1 B:T1 input_mean:T2 input_var:T2 -> Y:T running_mean?:T2 running_var?:T2",
      .where = "T=float T1=float T2=float"};
  float epsilon = 1e-5F;
  float momentum = 0.9F;
  bool training_mode = false;
};
BOOST_DESCRIBE_STRUCT(BatchNormalization, (), (epsilon, momentum, training_mode))

/// Standardizes each channel of each sample, then scales and shifts it.
struct InstanceNormalization {
  static constexpr Schema schema{
      .name = "InstanceNormalization", .signature = "input:T scale:T B:T -> output:T", .where = "T=float"};
  float epsilon = 1e-5F;
};
BOOST_DESCRIBE_STRUCT(InstanceNormalization, (), (epsilon))

/// Standardizes each group of channels of each sample, then scales and shifts each channel.
struct GroupNormalization {
  static constexpr Schema schema{.name = "GroupNormalization",
                                 .signature = "X:T scale:T bias:T -> Y:T",
                                 .where = "T=float",
                                 .since = 18,
                                 .required = "num_groups"};
  std::int64_t num_groups = 1;
  float epsilon = 1e-5F;
  ElementType stash_type = ElementType::float32;
};
BOOST_DESCRIBE_STRUCT(GroupNormalization, (), (num_groups, epsilon, stash_type))

/// Standardizes over the axes from `axis` on, then scales and shifts.
struct LayerNormalization {
  static constexpr Schema schema{.name = "LayerNormalization",
                                 .signature = "X:T Scale:T B?:T -> Y:T Mean?:U InvStdDev?:U",
                                 .where = "T=float U=float32|bfloat16",
                                 .since = 17};
  std::int64_t axis = -1;
  float epsilon = 1e-5F;
  ElementType stash_type = ElementType::float32;
};
BOOST_DESCRIBE_STRUCT(LayerNormalization, (), (axis, epsilon, stash_type))

/// Divides by the root of the mean square over the axes from `axis` on, then scales.
struct RMSNormalization {
  static constexpr Schema schema{
      .name = "RMSNormalization", .signature = "X:T scale:V -> Y:V", .where = "T=float V=float", .since = 23};
  std::int64_t axis = -1;
  float epsilon = 1e-5F;
  ElementType stash_type = ElementType::float32;
};
BOOST_DESCRIBE_STRUCT(RMSNormalization, (), (axis, epsilon, stash_type))

/// Divides by the 1-norm or 2-norm along an axis. Zeros stay zeros.
struct LpNormalization {
  static constexpr Schema schema{.name = "LpNormalization", .signature = "input:T -> output:T", .where = "T=float"};
  std::int64_t axis = -1;
  std::int64_t p = 2;
};
BOOST_DESCRIBE_STRUCT(LpNormalization, (), (axis, p))

/// Standardizes over `axes`.
struct MeanVarianceNormalization {
  static constexpr Schema schema{
      .name = "MeanVarianceNormalization", .signature = "X:T -> Y:T", .where = "T=float", .since = 9};
  std::vector<std::int64_t> axes{0, 2, 3};
};
BOOST_DESCRIBE_STRUCT(MeanVarianceNormalization, (), (axes))

/// Divides by (bias + alpha * s / size)^beta, where s sums the squares in `size` neighbouring channels.
struct LRN {
  static constexpr Schema schema{.name = "LRN", .signature = "X:T -> Y:T", .where = "T=float", .required = "size"};
  std::int64_t size = 1;
  float alpha = 0.0001F;
  float beta = 0.75F;
  float bias = 1;
};
BOOST_DESCRIBE_STRUCT(LRN, (), (size, alpha, beta, bias))

namespace microsoft {

/// `LayerNormalization` over the last axis of input + skip + bias.
struct SkipLayerNormalization {
  static constexpr Schema schema{.name = "SkipLayerNormalization",
                                 .signature =
                                     "input:T skip:T gamma:T beta?:T bias?:T -> output:T mean?:float32 "
                                     "inv_std_var?:float32 input_skip_bias_sum?:T",
                                 .where = "T=float",
                                 .domain = "com.microsoft"};
  float epsilon = 1e-12F;
};
BOOST_DESCRIBE_STRUCT(SkipLayerNormalization, (), (epsilon))

}  // namespace microsoft
}  // namespace nir::op
