#include "src/verify/lower/fused_groups.hpp"

#include <algorithm>
#include <array>
#include <cmath>
#include <optional>
#include <span>

#include <nir/ops/activation.hpp>
#include <nir/ops/binary.hpp>
#include <nir/ops/convolution.hpp>
#include <nir/ops/linear.hpp>
#include <nir/ops/normalization.hpp>
#include <nir/ops/quantized.hpp>

#include "src/verify/lower/codes.hpp"

namespace nir::lowering {
namespace {

/// A product with a bias, all dequantized, which a runtime may make one integer kernel.
struct BiasedProduct {
  const Node* product = nullptr;
  std::size_t bias = 2;  ///< Among the operands of the node that adds it.
  double alpha = 1;
};

std::optional<BiasedProduct> biased_product(const Graph& graph, const Node& node) {
  const auto* gemm = node.op.as<op::Gemm>();
  BiasedProduct found{.product = &node, .alpha = gemm != nullptr ? gemm->alpha : 1};
  if (node.op.is<op::Add>()) {
    found.bias = graph.producer(node.inputs[0]).op.is<op::MatMul>() ? 1 : 0;
    found.product = &graph.producer(node.inputs[1 - found.bias]);
    if (!found.product->op.is<op::MatMul>()) return {};
  } else if (node.inputs.size() < 3 || !(gemm != nullptr ? gemm->beta == 1 : node.op.is<op::Conv>())) {
    return {};
  }
  const std::array operands{found.product->inputs[0], found.product->inputs[1], node.inputs[found.bias]};
  const auto is_coded = [&](ValueId operand) { return operand && is_dequantized(graph, operand); };
  if (!std::ranges::all_of(operands, is_coded)) return {};
  const ElementType codes = graph.type(graph.producer(operands.back()).inputs.front()).element;
  return codes == ElementType::int32 ? std::optional(found) : std::nullopt;
}

}  // namespace

bool is_dequantized(const Graph& graph, ValueId value) { return graph.producer(value).op.is<op::DequantizeLinear>(); }

double fused_sum_error(double first_scale, double second_scale) {
  constexpr double roundings = 8;
  return roundings * float32_roundoff * 256 * (std::abs(first_scale) + std::abs(second_scale));
}

double fused_sum_noise(const Graph& graph, const Node& node) {
  const auto largest_scale = [&](ValueId operand) {
    double largest = 0;
    for (const double scale : graph[graph.producer(operand).inputs[1]].constant.value_or(Tensor()).to_reals()) {
      largest = std::max(largest, std::abs(scale));
    }
    return largest;
  };
  return fused_sum_error(largest_scale(node.inputs[0]), largest_scale(node.inputs[1]));
}

std::vector<double> fused_bias_noise(const Step& step) {
  const Graph& graph = step.graph();
  const Node& node = step.node();
  const std::optional<BiasedProduct> group = biased_product(graph, node);
  if (!group || step.constant(group->bias) == nullptr) return {};
  const auto stored = [&](ValueId dequantized, std::size_t operand) {
    const std::optional<Tensor>& constant = graph[graph.producer(dequantized).inputs[operand]].constant;
    return constant ? constant->to_reals() : std::vector<double>();
  };
  const std::vector<double> x_scales = stored(group->product->inputs[0], 1);
  const std::vector<double> w_scales = stored(group->product->inputs[1], 1);
  const std::vector<double> codes = stored(node.inputs[group->bias], 0);
  if (x_scales.size() != 1 || w_scales.empty() || codes.empty()) return {};

  const std::vector<double> written = step.constant(group->bias)->tensor.to_reals();
  const Extents result = step.result_extents();
  const std::size_t spatial_rank = node.op.is<op::Conv>() ? result.size() - 2 : 0;
  const std::size_t per_channel = size_of(std::span(result).last(spatial_rank));
  Extents from = step.extents(group->bias);
  from.resize(from.size() + spatial_rank, 1);
  const double paid_for = group->product == &node ? 4 * float32_roundoff : 0;
  std::vector<double> noise;
  for (const std::size_t at : broadcast_positions(from, result)) {
    const double unit = group->alpha * x_scales.front() * w_scales[noise.size() / per_channel % w_scales.size()];
    const double change = std::abs((codes[at] * unit) - written[at]);
    const bool is_paid_for = change < paid_for * std::abs(written[at]);
    noise.push_back(is_paid_for ? 0 : change + (16 * float32_roundoff * std::abs(codes[at] * unit)));
  }
  return noise;
}

double fused_softmax_error(const Step& step) {
  const Node* producer = &step.graph().producer(step.node().inputs[0]);
  if (producer->op.is<op::Relu>() || producer->op.is<op::Clip>()) {
    producer = &step.graph().producer(producer->inputs[0]);
  }
  if (!producer->op.is<op::Softmax>() || !step.node().op.is<op::QuantizeLinear>()) return 0;
  const float scale = scale_at(step, 1);
  return std::abs((1 / double{scale}) - std::floor(1 / scale));
}

}  // namespace nir::lowering
