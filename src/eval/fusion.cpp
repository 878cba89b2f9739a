#include "src/eval/fusion.hpp"

#include <cstddef>
#include <limits>
#include <vector>

#include <nir/ops/activation.hpp>
#include <nir/ops/binary.hpp>
#include <nir/ops/convolution.hpp>
#include <nir/ops/structure.hpp>

namespace nir {
namespace {

// What a Relu, or a Clip between constants, clamps to. Empty for any other node.
std::vector<float> bounds_of(const Node& node, const Graph& graph) {
  constexpr float infinity = std::numeric_limits<float>::infinity();
  if (node.op.is<op::Relu>()) return {0, infinity};
  if (!node.op.is<op::Clip>()) return {};
  std::vector<float> bounds{-infinity, infinity};
  for (std::size_t i = 1; i < node.inputs.size(); ++i) {
    if (!node.inputs[i]) continue;
    const auto* const bound = graph.producer(node.inputs[i]).op.as<op::Constant>();
    if (!bound) return {};
    bounds[i - 1] = bound->value.values<float>().front();
  }
  return bounds;
}

std::optional<Fusion> clamped_convolution(const Node& node, const Graph& graph) {
  const std::vector<float> bounds = bounds_of(node, graph);
  if (bounds.empty()) return std::nullopt;
  const Node& first = graph.producer(node.inputs.front());
  const auto* const conv = first.op.as<op::Conv>();
  if (!conv) return std::nullopt;
  const op::microsoft::FusedConv both{.auto_pad = conv->auto_pad,
                                      .dilations = conv->dilations,
                                      .group = conv->group,
                                      .kernel_shape = conv->kernel_shape,
                                      .pads = conv->pads,
                                      .strides = conv->strides,
                                      .activation = op::ActivationFunction::clip,
                                      .activation_params = bounds};
  return Fusion{&first, {.op = both, .inputs = first.inputs, .outputs = node.outputs}};
}

std::optional<Fusion> swish(const Node& product, const Graph& graph) {
  for (const std::size_t side : {0, 1}) {
    const Node& gate = graph.producer(product.inputs[side]);
    if (gate.op.is<op::Sigmoid>() && gate.inputs.front() == product.inputs[1 - side]) {
      return Fusion{&gate, {.op = op::Swish(), .inputs = gate.inputs, .outputs = product.outputs}};
    }
  }
  return std::nullopt;
}

}  // namespace

std::optional<Fusion> fusion_ending_in(const Node& node, const Graph& graph) {
  // A narrower float would be rounded between the two.
  if (graph.type(node.outputs.front()).element != ElementType::float32) return std::nullopt;
  return node.op.is<op::Mul>() ? swish(node, graph) : clamped_convolution(node, graph);
}

}  // namespace nir
