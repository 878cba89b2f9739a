#include <cmath>
#include <limits>

#include <gtest/gtest.h>
#include <nir/ops/activation.hpp>

#include "tests/support/operators.hpp"

namespace nir::test {
namespace {

constexpr float nan = std::numeric_limits<float>::quiet_NaN();

TEST(Activation, PassesNaNOn) {
  const Tensor x = floats({1}, {nan});
  for (const Op& activation :
       std::vector<Op>{op::Relu{}, op::LeakyRelu{}, op::Clip{}, op::Elu{}, op::Selu{}, op::Celu{}, op::Sigmoid{},
                       op::HardSigmoid{}, op::HardSwish{}, op::Gelu{}, op::Softplus{}, op::Mish{}, op::Swish{}}) {
    EXPECT_THAT(run(activation, {x}), is_near(x)) << activation.name();
  }
}

TEST(Activation, LargeArgumentsDoNotOverflow) {
  const Tensor x = floats({2}, {-1000, 1000});
  for (const Op& activation : std::vector<Op>{op::Softplus{}, op::Mish{}, op::Swish{}, op::Gelu{},
                                              op::Gelu{.approximate = op::GeluApproximation::tanh}}) {
    EXPECT_THAT(run(activation, {x}), is_near(floats({2}, {0, 1000}))) << activation.name();
  }
  EXPECT_THAT(run(op::Elu{.alpha = 2}, {x}), is_near(floats({2}, {-2, 1000})));
}

TEST(Gelu, IsTheArgumentTimesTheNormalDistribution) {
  EXPECT_THAT(run(op::Gelu{}, {floats({2}, {1, -1})}), is_near(floats({2}, {0.8413447F, -0.1586553F})));
}

TEST(PRelu, TheSlopeBroadcastsOneWay) {
  EXPECT_THAT(run(op::PRelu{}, {floats({2, 2}, {-1, 1, -1, -2}), floats({2, 1}, {2, 3})}),
              is_near(floats({2, 2}, {-2, 1, -3, -6})));
  EXPECT_EQ(infer(op::PRelu{}, {"float32[N,1]", "float32[3]"}),
            "shape-mismatch: the slope float32[3] does not broadcast to float32[N,1]");
}

TEST(Clip, TheUpperLimitWinsAndEitherMayBeOmitted) {
  const Tensor x = integers({-5, 0, 5});
  EXPECT_EQ(run(op::Clip{}, {x, std::nullopt, Tensor::scalar<std::int64_t>(1)}), integers({-5, 0, 1}));
  EXPECT_EQ(run(op::Clip{}, {x, Tensor::scalar<std::int64_t>(3), Tensor::scalar<std::int64_t>(1)}),
            integers({1, 1, 1}));
  EXPECT_EQ(infer(op::Clip{}, {"float32[3]", "float32[3]"}),
            "shape-mismatch: min must have one element, but is float32[3]");
}

TEST(BiasGelu, TheBiasLiesAlongTheLastAxis) {
  EXPECT_EQ(infer(op::microsoft::BiasGelu{}, {"float32[N,4]", "float32[3]"}),
            "shape-mismatch: the bias must have the shape [4] to fit float32[N,4], but is float32[3]");
  EXPECT_THAT(infer(op::microsoft::FastGelu{}, {"float32[]", "float32[1]"}), testing::HasSubstr("needs an axis"));
}

}  // namespace
}  // namespace nir::test
