// The operators that onnxruntime's optimizer fuses. They have kernels of their own, so these serve the verifier and the
// writers of other formats.
#include <algorithm>
#include <array>
#include <cstddef>
#include <numeric>
#include <optional>
#include <utility>

#include <nir/expressions.hpp>
#include <nir/ops/activation.hpp>
#include <nir/ops/convolution.hpp>
#include <nir/ops/linear.hpp>
#include <nir/ops/normalization.hpp>

#include "nir/expansions/expansion.hpp"

namespace nir {
namespace {

namespace microsoft = op::microsoft;

Value optional_operand(const Values& operands, std::size_t index) {
  return index < operands.size() ? operands[index] : Value();
}

Values activated(Value x, std::optional<op::ActivationFunction> function, std::optional<float> first,
                 std::optional<float> second) {
  if (!function) return {x};
  const auto with_alpha = [&](auto op) {
    op.alpha = first.value_or(op.alpha);
    return Values{node(op, {x})};
  };
  const auto limit = [](std::optional<float> value) { return value ? Argument(double{*value}) : Argument(Value()); };
  switch (*function) {
    using enum op::ActivationFunction;
    case relu:
      return {nir::relu(x)};
    case tanh:
      return {nir::tanh(x)};
    case sigmoid:
      return {nir::sigmoid(x)};
    case softsign:
      return {node(op::Softsign{}, {x})};
    case softplus:
      return {node(op::Softplus{}, {x})};
    case affine:
      return {(x * double{first.value_or(1)}) + double{second.value_or(0)}};
    case scaled_tanh:
      return {nir::tanh(x * double{second.value_or(1)}) * double{first.value_or(1)}};
    case clip:
      return {node(op::Clip{}, {x, limit(first), limit(second)})};
    case leaky_relu:
      return with_alpha(op::LeakyRelu{});
    case thresholded_relu:
      return with_alpha(op::ThresholdedRelu{});
    case elu:
      return with_alpha(op::Elu{});
    case hard_sigmoid:
      return with_alpha(op::HardSigmoid{.beta = second.value_or(op::HardSigmoid{}.beta)});
    case selu:
      return with_alpha(op::Selu{.gamma = second.value_or(op::Selu{}.gamma)});
  }
  return {};
}

Values fused_conv(const microsoft::FusedConv& fused, const Values& operands) {
  const op::Conv conv{.auto_pad = fused.auto_pad,
                      .dilations = fused.dilations,
                      .group = fused.group,
                      .kernel_shape = fused.kernel_shape,
                      .pads = fused.pads,
                      .strides = fused.strides};
  Value sum = node(conv, {operands[0], operands[1], optional_operand(operands, 2)});
  if (const Value z = optional_operand(operands, 3)) sum = sum + z;
  const auto parameter = [&](std::size_t index) {
    return index < fused.activation_params.size() ? std::optional(fused.activation_params[index]) : std::nullopt;
  };
  return activated(sum, fused.activation, parameter(0), parameter(1));
}

Values fused_gemm(const microsoft::FusedGemm& fused, const Values& operands) {
  const op::Gemm gemm{.alpha = fused.alpha, .beta = fused.beta, .trans_a = fused.trans_a, .trans_b = fused.trans_b};
  const bool takes_gamma = fused.activation == op::ActivationFunction::selu;
  return activated(node(gemm, {operands[0], operands[1], optional_operand(operands, 2)}), fused.activation,
                   fused.activation_alpha, takes_gamma ? fused.activation_gamma : fused.activation_beta);
}

Value factor(Value x, bool moves_batch, bool transposes) {
  Extents order(x.type().shape.value_or(Dims()).size());
  if (order.size() < 2 || (!moves_batch && !transposes)) return x;
  std::ranges::iota(order, 0);
  if (moves_batch) std::rotate(order.begin(), order.begin() + 1, order.end() - 1);
  if (transposes) std::swap(order[order.size() - 2], order.back());
  return transpose(x, std::move(order));
}

Values fused_matmul(const microsoft::FusedMatMul& fused, const Values& operands) {
  const Value product = matmul(factor(operands[0], fused.trans_batch_a, fused.trans_a),
                               factor(operands[1], fused.trans_batch_b, fused.trans_b));
  return {fused.alpha == 1 ? product : product * double{fused.alpha}};
}

Values skip_layer_normalization(const microsoft::SkipLayerNormalization& fused, const Values& operands) {
  Value sum = operands[0] + operands[1];
  if (const Value bias = optional_operand(operands, 4)) sum = sum + bias;
  const op::LayerNormalization norm{.epsilon = fused.epsilon};
  // The statistics get a node of their own, which goes if nothing reads them.
  const Values statistics = sum.builder->add_node(norm, {sum, operands[2]}, {.outputs = 3});
  return {node(norm, {sum, operands[2], optional_operand(operands, 3)}), statistics[1], statistics[2], sum};
}

constexpr std::array expansions{
    Expansion::of<microsoft::FusedConv, fused_conv>(),
    Expansion::of<microsoft::FusedGemm, fused_gemm>(),
    Expansion::of<microsoft::FusedMatMul, fused_matmul>(),
    Expansion::of<microsoft::SkipLayerNormalization, skip_layer_normalization>(),
};

}  // namespace

std::span<const Expansion> fused_expansions() { return expansions; }

}  // namespace nir
