#pragma once

#include <cstdint>
#include <optional>
#include <vector>

#include <nir/op.hpp>
#include <nir/ops/activation_function.hpp>

/// Recurrent layers over X, [steps, batch, features]. W, R and B stack their gates, for each direction.
namespace nir::op {

BOOST_DEFINE_FIXED_ENUM_CLASS(RecurrentDirection, std::uint8_t, forward, reverse, bidirectional)

/// A layer with one gate.
struct RNN {
  static constexpr Schema schema{.name = "RNN",
                                 .signature = "X:T W:T R:T B?:T sequence_lens?:int32 initial_h?:T -> Y?:T Y_h?:T",
                                 .where = "T=float",
                                 .spellings =
                                     "Relu Tanh Sigmoid Affine LeakyRelu ThresholdedRelu ScaledTanh HardSigmoid Elu "
                                     "Softsign Softplus"};
  std::vector<float> activation_alpha;
  std::vector<float> activation_beta;
  std::vector<ActivationFunction> activations = {ActivationFunction::tanh, ActivationFunction::tanh};
  std::optional<float> clip;
  RecurrentDirection direction = RecurrentDirection::forward;
  std::optional<std::int64_t> hidden_size;
  bool layout = false;  ///< Whether the batch is the first dimension.
};
BOOST_DESCRIBE_STRUCT(RNN, (), (activation_alpha, activation_beta, activations, clip, direction, hidden_size, layout))

/// A gated recurrent unit, with the gates update, reset and hidden.
struct GRU {
  static constexpr Schema schema{.name = "GRU",
                                 .signature = "X:T W:T R:T B?:T sequence_lens?:int32 initial_h?:T -> Y?:T Y_h?:T",
                                 .where = "T=float",
                                 .spellings =
                                     "Relu Tanh Sigmoid Affine LeakyRelu ThresholdedRelu ScaledTanh HardSigmoid Elu "
                                     "Softsign Softplus"};
  std::vector<float> activation_alpha;
  std::vector<float> activation_beta;
  std::vector<ActivationFunction> activations;
  std::optional<float> clip;
  RecurrentDirection direction = RecurrentDirection::forward;
  std::optional<std::int64_t> hidden_size;
  bool layout = false;  ///< Whether the batch is the first dimension.
  bool linear_before_reset = false;
};
BOOST_DESCRIBE_STRUCT(GRU, (),
                      (activation_alpha, activation_beta, activations, clip, direction, hidden_size, layout,
                       linear_before_reset))

/// A long short-term memory, with the gates input, output, forget and cell, and the peepholes P.
struct LSTM {
  static constexpr Schema schema{.name = "LSTM",
                                 .signature =
                                     "X:T W:T R:T B?:T sequence_lens?:int32 initial_h?:T initial_c?:T P?:T -> Y?:T "
                                     "Y_h?:T Y_c?:T",
                                 .where = "T=float",
                                 .spellings =
                                     "Relu Tanh Sigmoid Affine LeakyRelu ThresholdedRelu ScaledTanh HardSigmoid Elu "
                                     "Softsign Softplus"};
  std::vector<float> activation_alpha;
  std::vector<float> activation_beta;
  std::vector<ActivationFunction> activations;
  std::optional<float> clip;
  RecurrentDirection direction = RecurrentDirection::forward;
  std::optional<std::int64_t> hidden_size;
  bool input_forget = false;
  bool layout = false;  ///< Whether the batch is the first dimension.
};
BOOST_DESCRIBE_STRUCT(LSTM, (),
                      (activation_alpha, activation_beta, activations, clip, direction, hidden_size, input_forget,
                       layout))

}  // namespace nir::op
