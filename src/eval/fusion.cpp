#include "src/eval/fusion.hpp"

#include <algorithm>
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

class Fuser {
 public:
  Fuser(const Graph& graph, const std::function<bool(ValueId)>& is_read_once)
      : graph_(graph), is_read_once_(is_read_once) {}

  std::optional<Fusion> clamped_convolution(const Node& node) const {
    const std::vector<float> bounds = bounds_of(node, graph_);
    if (bounds.empty() || !is_read_once_(node.inputs.front())) return std::nullopt;
    const Node& before = graph_.producer(node.inputs.front());
    std::optional<Fusion> fusion = before.op.is<op::Conv>() ? as_fused(before) : convolution_with_addend(before);
    if (!fusion) return std::nullopt;
    auto conv = *fusion->whole.op.as<op::microsoft::FusedConv>();
    conv.activation = op::ActivationFunction::clip;
    conv.activation_params = bounds;
    fusion->earlier.push_back(&before);
    fusion->whole.op = conv;
    fusion->whole.outputs = node.outputs;
    return fusion;
  }

  // The addend does not broadcast. The convolution is the later operand, so that its input lives no longer than before.
  std::optional<Fusion> convolution_with_addend(const Node& sum) const {
    if ((!sum.op.is<op::Add>() && !sum.op.is<op::Sum>()) || sum.inputs.size() != 2 || sum.inputs[0] == sum.inputs[1]) {
      return std::nullopt;
    }
    const auto [addend, convolved] = std::minmax(sum.inputs[0], sum.inputs[1]);
    const Node& conv = graph_.producer(convolved);
    const std::optional<Extents> extents = graph_.type(convolved).extents();
    if (!conv.op.is<op::Conv>() || !is_read_once_(convolved) || !extents || extents != graph_.type(addend).extents()) {
      return std::nullopt;
    }
    Fusion fusion = as_fused(conv);
    fusion.earlier.push_back(&conv);
    fusion.whole.inputs.resize(3);
    fusion.whole.inputs.push_back(addend);
    fusion.whole.outputs = sum.outputs;
    return fusion;
  }

  std::optional<Fusion> swish(const Node& product) const {
    for (const std::size_t side : {0, 1}) {
      const Node& gate = graph_.producer(product.inputs[side]);
      if (gate.op.is<op::Sigmoid>() && gate.inputs.front() == product.inputs[1 - side] &&
          is_read_once_(product.inputs[side])) {
        return Fusion{{&gate}, {.op = op::Swish(), .inputs = gate.inputs, .outputs = product.outputs}};
      }
    }
    return std::nullopt;
  }

 private:
  static Fusion as_fused(const Node& node) {
    const auto& conv = *node.op.as<op::Conv>();
    const op::microsoft::FusedConv fused{.auto_pad = conv.auto_pad,
                                         .dilations = conv.dilations,
                                         .group = conv.group,
                                         .kernel_shape = conv.kernel_shape,
                                         .pads = conv.pads,
                                         .strides = conv.strides};
    return {.whole = {.op = fused, .inputs = node.inputs, .outputs = node.outputs}};
  }

  const Graph& graph_;
  const std::function<bool(ValueId)>& is_read_once_;
};

}  // namespace

std::optional<Fusion> fusion_ending_in(const Node& node, const Graph& graph,
                                       const std::function<bool(ValueId)>& is_read_once) {
  // A narrower float would be rounded in between.
  if (graph.type(node.outputs.front()).element != ElementType::float32) return std::nullopt;
  const Fuser fuser(graph, is_read_once);
  if (node.op.is<op::Mul>()) return fuser.swish(node);
  return fuser.convolution_with_addend(node).or_else([&] { return fuser.clamped_convolution(node); });
}

}  // namespace nir
