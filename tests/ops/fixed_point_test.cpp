#include <cstdint>
#include <limits>
#include <vector>

#include <nir/ops/fixed_point.hpp>

#include "tests/support/operators.hpp"

namespace nir {
namespace {

using test::infer;
using test::run;
using testing::HasSubstr;

Tensor words(const std::vector<std::int32_t>& values) { return Tensor::list(values); }

TEST(Rescale, RoundsHalvesUp) {
  EXPECT_EQ(run(op::Rescale{}, {words({-3, -1, 1, 3, 4}), words({1 << 30}), words({31}), Tensor::scalar(0)}),
            words({-1, 0, 1, 2, 2}));
}

TEST(Rescale, RoundsTwiceAsTfliteDoes) {
  // A quarter of 1 is halved to 0.5, which becomes 1, and halved again to 0.5, which becomes 1.
  const auto quarters = [](bool twice) {
    return run(op::Rescale{twice}, {words({1, -1, -2, -3, 2}), words({1 << 30}), words({32}), Tensor::scalar(0)});
  };
  EXPECT_EQ(quarters(true), words({1, 0, -1, -1, 1}));
  EXPECT_EQ(quarters(false), words({0, 0, 0, -1, 1}));
}

TEST(Rescale, SaturatesEachChannelAfterTheZeroPoint) {
  constexpr std::int32_t most = std::numeric_limits<std::int32_t>::max();
  EXPECT_EQ(run(op::Rescale{}, {Tensor::of<std::int32_t>({2, 2}, {10, most, -300, -most - 1}), words({1, most}),
                                words({1, 1}), Tensor::scalar<std::int8_t>(3)}),
            Tensor::of<std::int8_t>({2, 2}, {8, 127, -128, -128}));
}

TEST(Rescale, RejectsWhatWouldOverflow) {
  EXPECT_THAT(infer(op::Rescale{}, {"int32[2]", words({1}), words({63}), "int8[]"}), HasSubstr("from 1 to 62"));
  EXPECT_THAT(infer(op::Rescale{}, {"int32[2]", words({-1}), words({2}), "int8[]"}), HasSubstr("not be negative"));
  EXPECT_THAT(infer(op::Rescale{}, {"int32[2]", "int32[3]", "int32[]", "int8[]"}), HasSubstr("must broadcast"));
}

TEST(Quantize, RoundsHalvesAwayFromZero) {
  EXPECT_EQ(run(op::Quantize{}, {test::floats({6}, {1, -1, 5, 0.9F, 1e30F, -1e30F}), Tensor::scalar(2.0F),
                                 Tensor::scalar<std::int8_t>(1)}),
            Tensor::list<std::int8_t>({2, 0, 4, 1, 127, -128}));
  EXPECT_THAT(infer(op::Quantize{}, {"float32[2]", "float32[2]", "int8[]"}), HasSubstr("the scale"));
}

TEST(Quantize, RoundsHalvesToEvenInWholeVectors) {
  EXPECT_EQ(run(op::Quantize{.lanes = 2},
                {test::floats({5}, {1, -1, 5, 3, 5}), Tensor::scalar(2.0F), Tensor::scalar<std::int8_t>(0)}),
            Tensor::list<std::int8_t>({0, 0, 2, 2, 3}));
}

TEST(DoublingHighMul, RoundsHalvesUpAndSaturates) {
  constexpr std::int32_t least = std::numeric_limits<std::int32_t>::min();
  EXPECT_EQ(run(op::DoublingHighMul{}, {words({-3, -1, 1, 3}), words({1 << 30})}), words({-1, 0, 1, 2}));
  EXPECT_EQ(run(op::DoublingHighMul{}, {words({least}), words({least, 5})}), words({-(least + 1), -5}));
  EXPECT_THAT(infer(op::DoublingHighMul{}, {"int32[2]", "int32[3]"}), HasSubstr("do not broadcast"));
}

}  // namespace
}  // namespace nir
