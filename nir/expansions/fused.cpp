// The operators that onnxruntime's optimizer fuses. They have kernels of their own, so these serve the verifier and the
// writers of other formats.
#include <algorithm>
#include <array>
#include <cmath>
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
#include "nir/rules/named_activation.hpp"

namespace nir {
namespace {

namespace microsoft = op::microsoft;

Value optional_operand(const Values& operands, std::size_t index) {
  return index < operands.size() ? operands[index] : Value();
}

Values activated(Value x, const std::optional<NamedActivation>& activation) {
  if (!activation) return {x};
  const auto [function, alpha, beta] = *activation;
  const auto limit = [](float value, float none) {
    return value == none ? Argument(Value()) : Argument(double{value});
  };
  switch (function) {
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
      return {(x * double{alpha}) + double{beta}};
    case scaled_tanh:
      return {nir::tanh(x * double{beta}) * double{alpha}};
    case clip:
      return {node(op::Clip{}, {x, limit(alpha, -HUGE_VALF), limit(beta, HUGE_VALF)})};
    case leaky_relu:
      return {node(op::LeakyRelu{.alpha = alpha}, {x})};
    case thresholded_relu:
      return {node(op::ThresholdedRelu{.alpha = alpha}, {x})};
    case elu:
      return {node(op::Elu{.alpha = alpha}, {x})};
    case hard_sigmoid:
      return {node(op::HardSigmoid{.alpha = alpha, .beta = beta}, {x})};
    case selu:
      return {node(op::Selu{.alpha = alpha, .gamma = beta}, {x})};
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
  return activated(sum, activation_of(fused));
}

Values fused_gemm(const microsoft::FusedGemm& fused, const Values& operands) {
  const op::Gemm gemm{.alpha = fused.alpha, .beta = fused.beta, .trans_a = fused.trans_a, .trans_b = fused.trans_b};
  return activated(node(gemm, {operands[0], operands[1], optional_operand(operands, 2)}), activation_of(fused));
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

constexpr std::array fused_table{
    Expansion::of<microsoft::FusedConv, fused_conv>(),
    Expansion::of<microsoft::FusedGemm, fused_gemm>(),
    Expansion::of<microsoft::FusedMatMul, fused_matmul>(),
    Expansion::of<microsoft::SkipLayerNormalization, skip_layer_normalization>(),
};

}  // namespace

std::span<const Expansion> fused_expansions() { return fused_table; }

}  // namespace nir
