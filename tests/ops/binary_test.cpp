#include <limits>
#include <numeric>

#include <gtest/gtest.h>
#include <nir/ops/binary.hpp>
#include <nir/ops/cast.hpp>
#include <nir/ops/generator.hpp>
#include <nir/ops/reduction.hpp>
#include <nir/ops/shape.hpp>
#include <nir/ops/unary.hpp>

#include "tests/support/operators.hpp"

namespace nir::test {
namespace {

constexpr std::int64_t least = std::numeric_limits<std::int64_t>::min();
constexpr std::int64_t greatest = std::numeric_limits<std::int64_t>::max();
constexpr float nan = std::numeric_limits<float>::quiet_NaN();

TEST(Binary, ShapesBroadcast) {
  EXPECT_EQ(infer(op::Add{}, {"float32[N,1,3]", "float32[4,1]"}), "float32[N,4,3]");
  EXPECT_EQ(infer(op::Less{}, {"int8[N]", "int8[...]"}), "bool[...]");
  EXPECT_EQ(infer(op::Where{}, {"bool[2,1]", "string[3]", "string[]"}), "string[2,3]");
  EXPECT_EQ(infer(op::Add{}, {"float32[2,3]", "float32[4]"}),
            "shape-mismatch: shapes do not broadcast: float32[2,3] and float32[4]");
  EXPECT_EQ(infer(op::Sum{}, {"float32[2]", "float32[...]", "float32[3]"}),
            "shape-mismatch: shapes do not broadcast: float32[2] and float32[3]");
  EXPECT_THAT(infer(op::Mul{}, {"float32[2]", "int64[2]"}), testing::StartsWith("type-mismatch"));
}

Tensor positions(const Extents& extents) {
  std::vector<std::int64_t> values(element_count(extents));
  std::ranges::iota(values, 0);
  return Tensor::of(extents, values);
}

std::int64_t position_in(const Extents& operand, const Extents& result, std::int64_t position) {
  std::int64_t found = 0;
  std::int64_t stride = 1;
  for (std::size_t axis = result.size(); axis-- > 0; position /= result[axis]) {
    found += position % result[axis] % operand[axis] * stride;
    stride *= operand[axis];
  }
  return found;
}

TEST(Binary, EveryPatternOfBroadcastingPairsTheRightElements) {
  for (const Extents& whole : {Extents{3, 5, 7, 31}, Extents{2, 2, 2, 1100}, Extents{9, 16, 8, 64}}) {
    for (unsigned repeated = 0; repeated < 16; ++repeated) {
      Extents part = whole;
      for (unsigned axis = 0; axis < 4; ++axis) part[axis] = (repeated >> axis) % 2 == 1 ? 1 : whole[axis];
      std::vector<std::int64_t> expected(element_count(whole));
      for (std::int64_t i = 0; i < std::ssize(expected); ++i) expected[i] = i - position_in(part, whole, i);
      ASSERT_TRUE(run(op::Sub{}, {positions(whole), positions(part)}) == Tensor::of(whole, expected))
          << to_string(part);
    }
  }
}

TEST(Binary, IntegersWrap) {
  EXPECT_EQ(run(op::Add{}, {integers({greatest}), integers({1})}), integers({least}));
  EXPECT_EQ(run(op::Div{}, {integers({least}), integers({-1})}), integers({least}));
  EXPECT_EQ(run(op::Mod{}, {integers({least}), integers({-1})}), integers({0}));
  EXPECT_EQ(run(op::Mul{}, {Tensor::list<std::uint16_t>({65535}), Tensor::list<std::uint16_t>({65535})}),
            Tensor::list<std::uint16_t>({1}));
}

TEST(Div, RoundsIntegersTowardsZeroAndRejectsAZero) {
  EXPECT_EQ(run(op::Div{}, {integers({7, -7}), integers({2})}), integers({3, -3}));
  EXPECT_THAT(error_of([] { run(op::Div{}, {integers({7}), integers({0})}); }),
              testing::HasSubstr("the integer 7 is divided by zero"));
}

TEST(Mod, TakesTheSignOfTheDivisorOrOfTheDividend) {
  EXPECT_EQ(run(op::Mod{}, {integers({7, -7}), integers({-3, 3})}), integers({-2, 2}));
  EXPECT_EQ(run(op::Mod{.fmod = true}, {integers({7, -7}), integers({-3, 3})}), integers({1, -1}));
  EXPECT_EQ(infer(op::Mod{}, {"float32[1]", "float32[1]"}), "bad-attribute: fmod must be 1 for float32, but is 0");
}

TEST(Pow, IsExactOnIntegers) {
  EXPECT_EQ(run(op::Pow{}, {integers({3, 2, -1, 0}), integers({39, -1, -3, 0})}),
            integers({4'052'555'153'018'976'267, 0, -1, 1}));
  EXPECT_THAT(error_of([] { run(op::Pow{}, {integers({0}), integers({-1})}); }), testing::HasSubstr("negative power"));
}

TEST(Max, PassesNaNOnFromEitherSide) {
  const Tensor a = floats({3}, {nan, 1, 2});
  const Tensor b = floats({3}, {1, nan, 3});
  EXPECT_THAT(run(op::Max{}, {a, b}), is_near(floats({3}, {nan, nan, 3})));
  EXPECT_THAT(run(op::Min{}, {a, b}), is_near(floats({3}, {nan, nan, 2})));
}

TEST(BitShift, ShiftsEverythingOutPastTheWidth) {
  const Tensor bits = Tensor::list<std::uint8_t>({1, 8, 200});
  EXPECT_EQ(run(op::BitShift{}, {Tensor::scalar<std::uint8_t>(129), bits}), Tensor::list<std::uint8_t>({2, 0, 0}));
}

TEST(Where, ChoosesStrings) {
  const Tensor words = Tensor::of_strings({2}, {"yes", "no"});
  const Tensor same = run(op::Equal{}, {words, Tensor::of_strings({}, {"no"})});
  EXPECT_EQ(run(op::Where{}, {same, Tensor::of_strings({}, {"-"}), words}), Tensor::of_strings({2}, {"yes", "-"}));
}

class ShapeArithmetic : public testing::Test {
 protected:
  Value list(const std::vector<std::int64_t>& values) { return builder.constant(integers(values)); }
  Value apply(const Op& op, const std::vector<std::int64_t>& values) { return builder.add(op, {shape, list(values)}); }
  std::string as_shape(Value dims) { return to_string(*builder.add(op::ConstantOfShape{}, {dims}).type().shape); }

  Builder builder;
  Value shape = builder.add(op::Shape{}, {builder.input("x", type("float32[N,6]"))});
};

TEST_F(ShapeArithmetic, FollowsSymbols) {
  EXPECT_EQ(as_shape(builder.add(op::Add{}, {apply(op::Mul{}, {2}), list({1, 0})})), "[2*N + 1,12]");
  EXPECT_EQ(as_shape(apply(op::Div{}, {4})), "[N/4,1]");
  EXPECT_EQ(as_shape(apply(op::Max{}, {0, 9})), "[N,9]");
  EXPECT_EQ(as_shape(builder.add(op::Neg{}, {apply(op::Mul{}, {-1})})), "[N,6]");
  EXPECT_EQ(as_shape(builder.add(op::ReduceProd{}, {shape})), "[6*N]");
}

TEST_F(ShapeArithmetic, ResolvesTheTestForMinusOneThatExportersWrite) {
  const Value narrow = builder.add(op::Cast{.to = ElementType::int32}, {apply(op::Sub{}, {0, 7})});
  const Value wanted = builder.add(op::Cast{.to = ElementType::int64}, {narrow});
  const Value is_open = builder.add(op::Equal{}, {wanted, list({-1})});
  EXPECT_EQ(as_shape(builder.add(op::Where{}, {is_open, list({1}), wanted})), "[N,1]");
}

TEST_F(ShapeArithmetic, ClaimsNothingThatDependsOnTheSymbol) {
  EXPECT_EQ(as_shape(builder.add(op::Where{}, {apply(op::Equal{}, {6}), list({1}), list({2})})), "[?,1]");
  // For N = 0 rounding down gives -1, where Div gives 0.
  EXPECT_EQ(as_shape(builder.add(op::Div{}, {apply(op::Sub{}, {1}), list({2})})), "[?,2]");
}

}  // namespace
}  // namespace nir::test
