#include <limits>

#include <gtest/gtest.h>
#include <nir/ops/cast.hpp>

#include "tests/support/operators.hpp"

namespace nir::test {
namespace {

using enum ElementType;

std::vector<std::uint8_t> codes(const Tensor& tensor) { return {std::from_range, tensor.values<std::uint8_t>()}; }

TEST(Cast, ChangesOnlyTheElementType) {
  EXPECT_EQ(infer(op::Cast{.to = int4}, {"float32[N,2]"}), "int4[N,2]");
  EXPECT_EQ(infer(op::CastLike{}, {"bool[N]", "float16[3,3]"}), "float16[N]");
  EXPECT_EQ(infer(op::Cast{}, {"complex64[1]"}), "type-mismatch: complex numbers cannot be cast: complex64 to float32");
}

TEST(Cast, SaturatesFloat8OnlyIfAsked) {
  const Tensor large = floats({2}, {1e6, -1e6});
  const float infinity = std::numeric_limits<float>::infinity();
  EXPECT_EQ(run(op::Cast{.to = float8e5m2}, {large}).as(float32), floats({2}, {57344, -57344}));
  EXPECT_EQ(run(op::Cast{.to = float8e5m2, .saturate = false}, {large}).as(float32),
            floats({2}, {infinity, -infinity}));
}

TEST(Cast, RoundsToAPowerOfTwoInEachMode) {
  using testing::ElementsAre;
  const Tensor x = floats({5}, {1, 1.25, 1.5, 0, 3e38F});
  EXPECT_THAT(codes(run(op::Cast{.to = float8e8m0}, {x})), ElementsAre(127, 128, 128, 0, 254));
  EXPECT_THAT(codes(run(op::Cast{.to = float8e8m0, .round_mode = op::RoundMode::down}, {x})),
              ElementsAre(127, 127, 127, 0, 254));
  EXPECT_THAT(codes(run(op::Cast{.to = float8e8m0, .saturate = false, .round_mode = op::RoundMode::nearest}, {x})),
              ElementsAre(127, 127, 128, 255, 255));
}

TEST(Cast, ReadsAndWritesStrings) {
  const float infinity = std::numeric_limits<float>::infinity();
  const Tensor numbers = floats({4}, {0.1F, 1e8F, infinity, -infinity});
  EXPECT_EQ(run(op::Cast{}, {Tensor::of_strings({4}, {"0.1", "1E8", "+INF", "-inf"})}), numbers);
  EXPECT_EQ(run(op::Cast{.to = string}, {numbers}), Tensor::of_strings({4}, {"0.1", "100000000", "INF", "-INF"}));
  EXPECT_EQ(run(op::Cast{.to = int64}, {Tensor::of_strings({2}, {"9007199254740993", "100.5"})}),
            integers({9'007'199'254'740'993, 100}));
  EXPECT_THAT(error_of([] { run(op::Cast{}, {Tensor::of_strings({}, {"1 apple"})}); }),
              testing::HasSubstr("\"1 apple\" is no number"));
}

TEST(BitCast, KeepsTheBits) {
  EXPECT_EQ(run(op::BitCast{.to = int32}, {floats({}, {1})}), Tensor::scalar<std::int32_t>(0x3F800000));
  EXPECT_EQ(run(op::BitCast{.to = int4}, {integers({15, 7}).as(uint4)}), integers({-1, 7}).as(int4));
  EXPECT_EQ(run(op::BitCast{.to = float4e2m1}, {integers({-1}).as(int4)}), floats({1}, {-6}).as(float4e2m1));
  EXPECT_EQ(infer(op::BitCast{.to = int64}, {"float32[1]"}),
            "type-mismatch: widths differ: float32 has 32 bits and int64 has 64");
  EXPECT_THAT(infer(op::BitCast{.to = string}, {"string[1]"}), testing::HasSubstr("strings have no fixed bits"));
}

}  // namespace
}  // namespace nir::test
