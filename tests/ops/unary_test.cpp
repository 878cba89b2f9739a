#include <cmath>
#include <limits>

#include <gtest/gtest.h>
#include <nir/ops/activation.hpp>
#include <nir/ops/unary.hpp>

#include "tests/support/operators.hpp"

namespace nir::test {
namespace {

constexpr float infinity = std::numeric_limits<float>::infinity();
constexpr float nan = std::numeric_limits<float>::quiet_NaN();

TEST(Unary, KeepsTheShapeAndRejectsOtherTypes) {
  EXPECT_EQ(infer(op::Exp{}, {"float16[N,3]"}), "float16[N,3]");
  EXPECT_EQ(infer(op::IsNaN{}, {"float32[...]"}), "bool[...]");
  EXPECT_THAT(infer(op::Exp{}, {"int32[2]"}), testing::StartsWith("type-mismatch"));
  EXPECT_THAT(infer(op::Neg{}, {"uint8[2]"}), testing::StartsWith("type-mismatch"));
  EXPECT_THAT(infer(op::Not{}, {"int8[2]"}), testing::StartsWith("type-mismatch"));
}

TEST(Unary, TheLeastIntegerIsItsOwnNegative) {
  const Tensor least = integers({std::numeric_limits<std::int64_t>::min()});
  EXPECT_EQ(run(op::Neg{}, {least}), least);
  EXPECT_EQ(run(op::Abs{}, {least}), least);
  EXPECT_EQ(run(op::Abs{}, {Tensor::list<std::int8_t>({-128, -3})}), Tensor::list<std::int8_t>({-128, 3}));
}

TEST(Round, TakesHalvesToTheEvenInteger) {
  EXPECT_EQ(run(op::Round{}, {floats({4}, {0.5, 1.5, 2.5, -3.5})}), floats({4}, {0, 2, 2, -4}));
}

TEST(IsInf, TellsTheSignsApartInFloat8Too) {
  const Tensor halves = Tensor::list<std::uint8_t>({0x7C, 0xFC, 0x7F, 0x3C});
  const Tensor values = Tensor::view(ElementType::float8e5m2, {4}, halves.bytes(), nullptr);
  EXPECT_EQ(run(op::IsInf{.detect_negative = false}, {values}), Tensor::list<bool>({true, false, false, false}));
  EXPECT_EQ(run(op::IsNaN{}, {values}), Tensor::list<bool>({false, false, true, false}));
}

TEST(Unary, VectorisedFunctionsStayWithinEightUnitsInTheLastPlace) {
  std::vector<float> arguments{0, infinity, -infinity, nan};
  for (int step = -14'000; step < 700; ++step) {
    arguments.push_back(std::exp2(static_cast<float>(step) / 100));
    arguments.push_back(-arguments.back());
  }
  const Tensor x = Tensor::list(arguments);
  for (const Op& function :
       std::vector<Op>{op::Exp{}, op::Log{}, op::Tanh{}, op::Erf{}, op::Sigmoid{}, op::Softplus{}, op::Elu{}}) {
    const std::vector<double> got = run(function, {x}).to_reals();
    const std::vector<double> exact = run(function, {x.as(ElementType::float64)}).as(ElementType::float32).to_reals();
    for (std::size_t i = 0; i < got.size(); ++i) {
      if (got[i] == exact[i] || (std::isnan(got[i]) && std::isnan(exact[i]))) continue;
      ASSERT_TRUE(std::isfinite(got[i])) << function.name() << " of " << arguments[i];
      const double unit = std::max(std::ldexp(1.0, std::ilogb(std::max(std::abs(got[i]), 1e-50)) - 23), 0x1p-149);
      ASSERT_NEAR(got[i], exact[i], 8 * unit) << function.name() << " of " << arguments[i];
    }
  }
}

TEST(Unary, EqualArgumentsGiveEqualResultsWhereverTheyStand) {
  for (int step = 1; step < 50; ++step) {
    const Tensor x = Tensor::list(std::vector(19, 0.173F * static_cast<float>(step)));
    const std::vector<double> results = run(op::Exp{}, {x}).to_reals();
    EXPECT_THAT(results, testing::Each(results.front()));
  }
}

}  // namespace
}  // namespace nir::test
