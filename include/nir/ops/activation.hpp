#pragma once

#include <cstdint>

#include <nir/op.hpp>

/// Activation functions, which act on each element alone.
namespace nir::op {

/// max(x, 0).
struct Relu {
  static constexpr Schema schema{.name = "Relu", .signature = "X:T -> Y:T", .where = "T=float|signed"};
};

/// alpha * x below zero, and x from there on.
struct LeakyRelu {
  static constexpr Schema schema{.name = "LeakyRelu", .signature = "X:T -> Y:T", .where = "T=float"};
  float alpha = 0.01F;
};
BOOST_DESCRIBE_STRUCT(LeakyRelu, (), (alpha))

/// slope * x below zero, and x from there on. The slope broadcasts to X.
struct PRelu {
  static constexpr Schema schema{
      .name = "PRelu", .signature = "X:T slope:T -> Y:T", .where = "T=float|int32|int64|uint32|uint64"};
};

/// x above alpha, and 0 elsewhere.
struct ThresholdedRelu {
  static constexpr Schema schema{.name = "ThresholdedRelu", .signature = "X:T -> Y:T", .where = "T=float", .since = 10};
  float alpha = 1;
};
BOOST_DESCRIBE_STRUCT(ThresholdedRelu, (), (alpha))

/// min(max(x, min), max), for scalar limits.
struct Clip {
  static constexpr Schema schema{.name = "Clip", .signature = "input:T min?:T max?:T -> output:T", .where = "T=number"};
};

/// x + bias below -lambd, x - bias above lambd, and 0 between.
struct Shrink {
  static constexpr Schema schema{.name = "Shrink", .signature = "input:T -> output:T", .where = "T=number", .since = 9};
  float bias = 0;
  float lambd = 0.5F;
};
BOOST_DESCRIBE_STRUCT(Shrink, (), (bias, lambd))

/// alpha * (exp(x) - 1) below zero, and x from there on.
struct Elu {
  static constexpr Schema schema{.name = "Elu", .signature = "X:T -> Y:T", .where = "T=float"};
  float alpha = 1;
};
BOOST_DESCRIBE_STRUCT(Elu, (), (alpha))

/// max(0, x) + min(0, alpha * (exp(x / alpha) - 1)).
struct Celu {
  static constexpr Schema schema{.name = "Celu", .signature = "X:T -> Y:T", .where = "T=float", .since = 12};
  float alpha = 1;
};
BOOST_DESCRIBE_STRUCT(Celu, (), (alpha))

/// gamma times `Elu`.
struct Selu {
  static constexpr Schema schema{.name = "Selu", .signature = "X:T -> Y:T", .where = "T=float"};
  float alpha = 1.67326319217681884765625F;
  float gamma = 1.05070102214813232421875F;
};
BOOST_DESCRIBE_STRUCT(Selu, (), (alpha, gamma))

/// 1 / (1 + exp(-x)).
struct Sigmoid {
  static constexpr Schema schema{.name = "Sigmoid", .signature = "X:T -> Y:T", .where = "T=float"};
};

/// alpha * x + beta, kept within [0, 1].
struct HardSigmoid {
  static constexpr Schema schema{.name = "HardSigmoid", .signature = "X:T -> Y:T", .where = "T=float"};
  float alpha = 0.2F;
  float beta = 0.5F;
};
BOOST_DESCRIBE_STRUCT(HardSigmoid, (), (alpha, beta))

/// x * sigmoid(alpha * x).
struct Swish {
  static constexpr Schema schema{.name = "Swish", .signature = "X:T -> Y:T", .where = "T=float", .since = 24};
  float alpha = 1;
};
BOOST_DESCRIBE_STRUCT(Swish, (), (alpha))

/// x times x / 6 + 1/2, the latter kept within [0, 1].
struct HardSwish {
  static constexpr Schema schema{.name = "HardSwish", .signature = "X:T -> Y:T", .where = "T=float", .since = 14};
};

BOOST_DEFINE_FIXED_ENUM_CLASS(GeluApproximation, std::uint8_t, none, tanh)

/// x * (1 + erf(x / sqrt(2))) / 2, or its approximation by tanh.
struct Gelu {
  static constexpr Schema schema{.name = "Gelu", .signature = "X:T -> Y:T", .where = "T=float", .since = 20};
  GeluApproximation approximate = GeluApproximation::none;
};
BOOST_DESCRIBE_STRUCT(Gelu, (), (approximate))

/// log(1 + exp(x)).
struct Softplus {
  static constexpr Schema schema{.name = "Softplus", .signature = "X:T -> Y:T", .where = "T=float"};
};

/// x / (1 + |x|).
struct Softsign {
  static constexpr Schema schema{.name = "Softsign", .signature = "input:T -> output:T", .where = "T=float"};
};

/// x * tanh(softplus(x)).
struct Mish {
  static constexpr Schema schema{.name = "Mish", .signature = "X:T -> Y:T", .where = "T=float", .since = 18};
};

namespace microsoft {

/// The exact `op::Gelu`.
struct Gelu {
  static constexpr Schema schema{
      .name = "Gelu", .signature = "X:T -> Y:T", .where = "T=float", .domain = "com.microsoft"};
};

/// The exact `op::Gelu` of A + B, where B lies along the last axis.
struct BiasGelu {
  static constexpr Schema schema{
      .name = "BiasGelu", .signature = "A:T B:T -> C:T", .where = "T=float", .domain = "com.microsoft"};
};

/// The approximate `op::Gelu` of X + bias, where the bias lies along the last axis.
struct FastGelu {
  static constexpr Schema schema{
      .name = "FastGelu", .signature = "X:T bias?:T -> Y:T", .where = "T=float", .domain = "com.microsoft"};
};

/// x * sigmoid(alpha * x).
struct QuickGelu {
  static constexpr Schema schema{
      .name = "QuickGelu", .signature = "X:T -> Y:T", .where = "T=float", .domain = "com.microsoft"};
  float alpha = 1.702F;
};
BOOST_DESCRIBE_STRUCT(QuickGelu, (), (alpha))

}  // namespace microsoft
}  // namespace nir::op
