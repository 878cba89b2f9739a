#include <cmath>
#include <cstdint>
#include <optional>
#include <vector>

#include <nir/ops/recurrent.hpp>

#include "tests/support/operators.hpp"

namespace nir::test {
namespace {

using op::ActivationFunction;
using testing::HasSubstr;

TEST(RecurrentRules, GiveEveryResultInBothLayouts) {
  const op::LSTM lstm{.direction = op::RecurrentDirection::bidirectional};
  EXPECT_EQ(infer(lstm, {"float32[T,N,3]", "float32[2,20,3]", "float32[2,20,5]"}, 3),
            "float32[T,2,N,5], float32[2,N,5], float32[2,N,5]");
  EXPECT_EQ(infer(op::GRU{.layout = true}, {"float32[N,T,3]", "float32[1,15,3]", "float32[1,15,5]"}, 2),
            "float32[N,T,1,5], float32[N,1,5]");
}

TEST(RecurrentRules, RejectWhatDoesNotFit) {
  EXPECT_THAT(infer(op::LSTM(), {"float32[1,1,3]", "float32[1,15,3]", "float32[1,15,5]"}),
              HasSubstr("W must have the dimensions [1,20,3]"));
  EXPECT_THAT(
      infer(op::GRU{.activations = {ActivationFunction::relu}}, {"float32[1,1,1]", "float32[1,3,1]", "float32[1,3,1]"}),
      HasSubstr("must name 2"));
  EXPECT_THAT(infer(op::RNN{.hidden_size = 0}, {"float32[1,1,1]", "float32[1,0,1]", "float32[1,0,0]"}),
              HasSubstr("hidden_size"));
}

// With W = R = 1 and no activation, the state is the sum so far.
Tensor running_sums(op::RecurrentDirection direction, std::int32_t length) {
  const op::RNN rnn{.activations = {ActivationFunction::affine}, .direction = direction};
  const Tensor one = floats({1, 1, 1}, {1});
  return run(rnn, {floats({3, 1, 1}, {1, 2, 4}), one, one, std::nullopt, Tensor::list<std::int32_t>({length})});
}

TEST(RNN, ReversesWithinTheSequencesLength) {
  EXPECT_EQ(running_sums(op::RecurrentDirection::forward, 3), floats({3, 1, 1, 1}, {1, 3, 7}));
  EXPECT_EQ(running_sums(op::RecurrentDirection::reverse, 2), floats({3, 1, 1, 1}, {3, 2, 0}));
  EXPECT_THAT(error_of([] { running_sums(op::RecurrentDirection::forward, 4); }), HasSubstr("[0, 3]"));
}

TEST(RNN, HasAnAttributeNamedClip) {
  EXPECT_EQ(Op::make(op::RNN::schema, std::vector<Attribute>{{"clip", 2.0F}}), Op(op::RNN{.clip = 2}));
}

TEST(GRU, ResetsBeforeOrAfterTheBias) {
  const auto with = [](bool linear_before_reset) {
    const op::GRU gru{.activations = {ActivationFunction::affine, ActivationFunction::affine},
                      .linear_before_reset = linear_before_reset};
    return run(gru, {floats({1, 1, 1}, {1}), floats({1, 3, 1}, {0, 0.5, 0}), floats({1, 3, 1}, {0, 0, 3}),
                     floats({1, 6}, {0, 0, 0, 0, 0, 10}), std::nullopt, floats({1, 1, 1}, {2})});
  };
  EXPECT_EQ(with(false), floats({1, 1, 1, 1}, {13}));
  EXPECT_EQ(with(true), floats({1, 1, 1, 1}, {8}));
}

TEST(LSTM, OrdersItsGatesAsInputOutputForgetCell) {
  const auto sigmoid = [](float x) { return 1 / (1 + std::exp(-x)); };
  const float cell = (sigmoid(3) * 0.5F) + (sigmoid(1) * std::tanh(-1.0F));
  EXPECT_THAT(
      run(op::LSTM(), {floats({1, 1, 1}, {1}), floats({1, 4, 1}, {1, 2, 3, -1}), floats({1, 4, 1}, {0, 0, 0, 0}),
                       std::nullopt, std::nullopt, std::nullopt, floats({1, 1, 1}, {0.5})}),
      is_near(floats({1, 1, 1, 1}, {sigmoid(2) * std::tanh(cell)})));
}

}  // namespace
}  // namespace nir::test
