#include <algorithm>
#include <bit>
#include <cmath>
#include <limits>

#include <gtest/gtest.h>
#include <nir/ops/generator.hpp>
#include <nir/ops/shape.hpp>

#include "tests/support/operators.hpp"

namespace nir::test {
namespace {

using testing::HasSubstr;

constexpr std::int64_t least = std::numeric_limits<std::int64_t>::min();
constexpr std::int64_t greatest = std::numeric_limits<std::int64_t>::max();

Tensor number(std::int64_t value) { return Tensor::scalar(value); }

double moment(const Tensor& samples, int power) {
  double sum = 0;
  for (const double x : samples.to_reals()) sum += std::pow(x, power);
  return sum / static_cast<double>(samples.size());
}

TEST(ConstantOfShape, RepeatsOneValue) {
  EXPECT_EQ(run(op::ConstantOfShape{integers({7})}, {integers({2})}), integers({7, 7}));
  EXPECT_EQ(run(op::ConstantOfShape{}, {integers({})}), floats({}, {0}));
  EXPECT_EQ(infer(op::ConstantOfShape{}, {"int64[2]"}), "float32[?,?]");
  EXPECT_THAT(infer(op::ConstantOfShape{}, {integers({-1})}), HasSubstr("negative dimension"));
  EXPECT_THAT(infer(op::ConstantOfShape{}, {"int64[1,2]"}), HasSubstr("must be a list"));
  EXPECT_THAT(infer(op::ConstantOfShape{integers({})}, {integers({1})}), HasSubstr("must be one number"));
}

TEST(EyeLike, TakesAnyDiagonal) {
  const Tensor like = Tensor::zeros(ElementType::float32, {2, 3});
  EXPECT_EQ(run(op::EyeLike{.k = 1}, {like}), floats({2, 3}, {0, 1, 0, 0, 0, 1}));
  EXPECT_EQ(run(op::EyeLike{.k = least}, {like}), like);
  EXPECT_EQ(infer(op::EyeLike{}, {"float32[2]"}), "shape-mismatch: the input must be a matrix, but is float32[2]");
}

TEST(Range, SpansAllOfInt64) {
  EXPECT_EQ(run(op::Range{}, {number(least), number(greatest), number(greatest)}), integers({least, -1, greatest - 1}));
  EXPECT_EQ(run(op::Range{}, {number(greatest), number(least), number(least)}), integers({greatest, -1}));
  EXPECT_EQ(run(op::Range{}, {number(3), number(1), number(1)}), integers({}));
}

TEST(Range, MustEnd) {
  EXPECT_EQ(infer(op::Range{}, {number(0), "int64[]", number(0)}), "bad-value: steps of 0 from 0 never reach ?");
  EXPECT_THAT(infer(op::Range{}, {number(least), number(greatest), number(1)}), HasSubstr("no tensor holds"));
  EXPECT_THAT(infer(op::Range{}, {floats({}, {0}), floats({}, {1e30F}), floats({}, {1})}), HasSubstr("never reach"));
}

TEST(Range, HasASymbolicLength) {
  Builder builder;
  const Value size = builder.add(op::Size{}, {builder.input("x", type("float32[N]"))});
  const Value range = builder.add(op::Range{}, {builder.constant(number(0)), size, builder.constant(number(1))});
  EXPECT_EQ(range.type(), type("int64[N]"));
}

TEST(RandomNormal, HasTheMomentsOfTheDistribution) {
  const Tensor samples = run(op::RandomNormal{.shape = {100'000}, .seed = 1}, {});
  EXPECT_NEAR(moment(samples, 1), 0, 0.02);
  EXPECT_NEAR(moment(samples, 2), 1, 0.02);
  EXPECT_NEAR(moment(samples, 4), 3, 0.1);
  EXPECT_NEAR(moment(run(op::RandomNormalLike{.mean = 5, .scale = 2, .seed = 1}, {samples}), 2), 29, 0.3);
}

TEST(RandomUniform, FollowsTheEngineThatTheLanguageSpecifies) {
  // The C++ standard states the 10000th number of an mt19937_64 that is seeded with 5489.
  const op::RandomUniform uniform{.shape = {10'000}, .dtype = ElementType::float64, .seed = std::bit_cast<float>(5489)};
  EXPECT_EQ(run(uniform, {}).to_reals().back(), static_cast<double>(9'981'545'732'273'789'042U >> 11U) * 0x1p-53);
}

TEST(RandomUniform, DependsOnItsSeedAndKeepsItsLimits) {
  const auto draw = [](float seed) {
    return run(op::RandomUniform{.shape = {99}, .low = 2, .high = 3, .seed = seed}, {});
  };
  EXPECT_EQ(draw(1), draw(1));
  EXPECT_NE(draw(1), draw(2));
  EXPECT_THAT(draw(1).to_reals(), testing::Each(testing::DoubleNear(2.5, 0.5)));
  EXPECT_THAT(infer(op::RandomUniform{.shape = {-1}}, {}), HasSubstr("negative dimension"));
  EXPECT_THAT(infer(op::RandomUniformLike{}, {"int32[2]"}), testing::StartsWith("type-mismatch"));
}

TEST(Multinomial, DrawsInProportionToTheExponentials) {
  const Tensor logits = floats({1, 3}, {100, -std::numeric_limits<float>::infinity(), 100 + std::log(3.0F)});
  const std::vector<std::int64_t> classes =
      run(op::Multinomial{.sample_size = 10'000, .seed = 1}, {logits}).to_integers();
  EXPECT_NEAR(std::ranges::count(classes, 2), 7500, 150);
  EXPECT_EQ(std::ranges::count(classes, 1), 0);
  EXPECT_THAT(infer(op::Multinomial{}, {"float32[2,0]"}), HasSubstr("no class to draw"));
}

TEST(Dropout, DropsOnlyInTrainingMode) {
  const Tensor ones = Tensor::list(std::vector(10'000, 1.0F));
  const Tensor ratio = floats({}, {0.75});
  EXPECT_EQ(run(op::Dropout{}, {ones, ratio}), ones);
  const std::vector<std::optional<Tensor>> training{ones, ratio, Tensor::scalar(true)};
  const std::vector<Tensor> results = evaluate(op::Dropout{.seed = 1}, training, 2);
  EXPECT_THAT(results.front().to_reals(), testing::Each(testing::AnyOf(0, 4)));
  EXPECT_NEAR(moment(results.back(), 1), 0.25, 0.02);
  EXPECT_EQ(results.front().as(ElementType::boolean), results.back());
  EXPECT_THAT(error_of([&] { run(op::Dropout{}, {ones, floats({}, {1}), Tensor::scalar(true)}); }),
              HasSubstr("[0, 1)"));
  EXPECT_THAT(infer(op::Dropout{}, {"float32[2]", "float32[2]"}), HasSubstr("the ratio must have one element"));
}

}  // namespace
}  // namespace nir::test
