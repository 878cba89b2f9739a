#include <cstdint>
#include <limits>
#include <random>
#include <vector>

#include <nir/ops/convolution.hpp>

#include "tests/support/convolution_terms.hpp"
#include "tests/support/operators.hpp"
#include "tests/support/whole_numbers.hpp"

namespace nir::test {
namespace {

using testing::HasSubstr;

constexpr std::int64_t huge = std::int64_t{1} << 40;

TEST(ConvRule, WorksOnSymbols) {
  EXPECT_EQ(infer(op::Conv{.pads = {1, 1, 1, 1}}, {"float32[N,3,H,W]", "float32[8,3,3,3]"}), "float32[N,8,H,W]");
  EXPECT_EQ(infer(op::Conv(), {"float32[...]", "float32[8,3,3]"}), "float32[?,8,?]");
  EXPECT_EQ(infer(op::ConvTranspose{.strides = {2}}, {"float32[N,3,L]", "float32[3,8,2]"}), "float32[N,8,2*L]");
}

TEST(ConvRule, RejectsWhatDoesNotFit) {
  const auto with = [](const op::Conv& conv) { return infer(conv, {"float32[1,4,5]", "float32[6,4,3]"}); };
  EXPECT_THAT(with({.group = 2}), HasSubstr("channels differ"));
  EXPECT_THAT(with({.group = 0}), HasSubstr("group must be at least 1"));
  EXPECT_THAT(with({.strides = {0}}), HasSubstr("strides must be at least 1"));
  EXPECT_THAT(with({.pads = {1}}), HasSubstr("pads must have 2 entries"));
  EXPECT_THAT(with({.kernel_shape = {2}}), HasSubstr("kernel_shape is [2]"));
  EXPECT_THAT(with({.dilations = {3}}), HasSubstr("spans 7"));
  EXPECT_THAT(with({.pads = {std::numeric_limits<std::int64_t>::max(), 1}}), HasSubstr("too large"));
  EXPECT_THAT(infer(op::Conv(), {"float32[1,4,5]", "float32[6,4,3]", "float32[4]"}), HasSubstr("the bias"));
  EXPECT_THAT(infer(op::ConvTranspose(), {"float32[1,4,5]", "float32[6,4,3]"}), HasSubstr("channels differ"));
  EXPECT_THAT(infer(op::DeformConv(), {"float32[1,1,3,3]", "float32[1,1,2,2]", "float32[1,4,2,2]"}),
              HasSubstr("[1,8,2,2]"));
  EXPECT_THAT(infer(op::microsoft::FusedConv(), {"float32[1,1,3]", "float32[1,1,2]", "", "float32[1,1,3]"}),
              HasSubstr("Z must"));
}

void expect_definition_holds(const op::Conv& conv, const Tensor& x, const Tensor& w) {
  const Tensor y = run(conv, {x, w});
  const std::vector<double> inputs = x.to_reals();
  const std::vector<double> weights = w.to_reals();
  const std::vector<double> outputs = y.to_reals();
  std::vector<double> forward(outputs.size());
  std::vector<double> backward(inputs.size());
  for_each_term(conv, x.extents(), w.extents(), y.extents(),
                [&](std::int64_t input, std::int64_t weight, std::int64_t output) {
                  forward[output] += weights[weight] * inputs[input];
                  backward[input] += weights[weight] * outputs[output];
                });
  ASSERT_EQ(outputs, forward) << to_string(conv);

  op::ConvTranspose transpose{
      .dilations = conv.dilations, .group = conv.group, .pads = conv.pads, .strides = conv.strides};
  for (const std::size_t axis : {0, 1}) {
    const std::int64_t reach = ((w.extents()[axis + 2] - 1) * conv.dilations[axis]) + 1;
    transpose.output_padding.push_back((x.extents()[axis + 2] + conv.pads[axis] + conv.pads[axis + 2] - reach) %
                                       conv.strides[axis]);
  }
  ASSERT_EQ(run(transpose, {y, w}).to_reals(), backward) << to_string(conv);
}

TEST(Conv, AndItsTransposeFollowTheDefinition) {
  std::mt19937 random = seeded(2);
  const auto up_to = [&](std::int64_t most) { return 1 + (static_cast<std::int64_t>(random()) % most); };
  for (int trial = 0; trial < 150; ++trial) {
    const op::Conv conv{.dilations = {up_to(3), up_to(3)},
                        .group = up_to(2),
                        .pads = {up_to(3) - 1, up_to(3) - 1, up_to(3) - 1, up_to(3) - 1},
                        .strides = {up_to(3), up_to(4)}};
    const Extents w{conv.group * up_to(5), up_to(3), up_to(3), up_to(4)};
    const Extents x{up_to(2), conv.group * w[1], ((w[2] - 1) * conv.dilations[0]) + up_to(6),
                    ((w[3] - 1) * conv.dilations[1]) + up_to(20)};
    expect_definition_holds(conv, whole_numbers(x, random), whole_numbers(w, random));
  }
}

TEST(Conv, JoinsItsBands) {
  std::mt19937 random = seeded(3);
  const op::Conv conv{.dilations = {1, 1}, .pads = {1, 1, 1, 1}, .strides = {2, 1}};
  expect_definition_holds(conv, whole_numbers({2, 1, 333, 190}, random), whole_numbers({1, 1, 3, 3}, random));
}

TEST(Conv, TakesNoTimeOverHugePadding) {
  const op::Conv conv{.dilations = {huge}, .pads = {huge, huge}};
  EXPECT_EQ(run(conv, {floats({1, 1, 2}, {1, 2}), floats({1, 1, 3}, {5, 7, 9})}), floats({1, 1, 2}, {7, 14}));
}

TEST(Conv, OfOnePositionIsADenseLayer) {
  EXPECT_EQ(
      run(op::Conv(), {floats({2, 2, 1}, {1, 2, 3, 4}), floats({2, 2, 1}, {1, 10, 0, 1}), floats({2}, {100, 200})}),
      floats({2, 2, 1}, {121, 202, 143, 204}));
}

TEST(Conv, OfNoChannelsIsItsBias) {
  EXPECT_EQ(run(op::Conv(), {floats({1, 0, 2}, {}), floats({2, 0, 1}, {}), floats({2}, {3, 4})}),
            floats({1, 2, 2}, {3, 3, 4, 4}));
}

TEST(Conv, PadsTheOddElementOnTheNamedSide) {
  const auto with = [](op::AutoPad side) {
    return run(op::Conv{.auto_pad = side}, {floats({1, 1, 2}, {1, 2}), floats({1, 1, 2}, {1, 10})});
  };
  EXPECT_EQ(with(op::AutoPad::same_upper), floats({1, 1, 2}, {21, 2}));
  EXPECT_EQ(with(op::AutoPad::same_lower), floats({1, 1, 2}, {10, 21}));
}

TEST(DeformConv, InterpolatesWithZerosOutside) {
  const Tensor offsets = floats({1, 2, 1, 2}, {0, 0, 0.5, 0.25});
  EXPECT_EQ(run(op::DeformConv(), {floats({1, 1, 1, 2}, {2, 4}), floats({1, 1, 1, 1}, {10}), offsets}),
            floats({1, 1, 1, 2}, {30, 30}));
}

TEST(FusedConv, AddsBeforeItActivates) {
  const op::microsoft::FusedConv conv{.activation = op::ActivationFunction::clip, .activation_params = {0, 6}};
  EXPECT_EQ(
      run(conv, {floats({1, 1, 3}, {-2, 1, 3}), floats({1, 1, 1}, {2}), std::nullopt, floats({1, 1, 3}, {1, 1, 1})}),
      floats({1, 1, 3}, {0, 3, 6}));
}

}  // namespace
}  // namespace nir::test
