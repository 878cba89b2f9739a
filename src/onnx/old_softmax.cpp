#include "src/onnx/old_softmax.hpp"

#include <algorithm>
#include <array>
#include <ranges>

#include <nir/ops/normalization.hpp>
#include <nir/ops/shape.hpp>

namespace nir::onnx {

std::optional<Node> old_softmax(const Graph& graph, const Node& node, std::int64_t version) {
  if (version >= 13 || !node.op.is<op::Reshape>()) return {};
  const Node& softmax = graph.producer(node.inputs.at(0));
  const Node& shape = graph.producer(node.inputs.at(1));
  const bool is_kin = softmax.op.is<op::Softmax>() || softmax.op.is<op::LogSoftmax>() || softmax.op.is<op::Hardmax>();
  if (!is_kin || !softmax.op.attributes().empty() || !shape.op.is<op::Shape>() || !shape.op.attributes().empty()) {
    return {};
  }
  const Node& flatten = graph.producer(softmax.inputs.front());
  if (!flatten.op.is<op::Flatten>() || flatten.inputs != shape.inputs) return {};

  const Type& type = graph.type(flatten.inputs.front());
  std::int64_t axis = flatten.op.as<op::Flatten>()->axis;
  if (axis < 0 && type.shape) axis += std::ssize(*type.shape);
  if (axis < 0 || (type.shape && axis >= std::ssize(*type.shape)) || type.element == ElementType::bfloat16) return {};
  const std::array<Attribute, 1> attributes{{{"axis", axis}}};
  return Node{.op = Op::make(softmax.op.schema(), attributes),
              .inputs = flatten.inputs,
              .outputs = node.outputs,
              .name = softmax.name};
}

std::vector<bool> softmax_wrappings(const Graph& graph, std::int64_t version) {
  std::vector<bool> is_wrapping(graph.nodes().size());
  if (version >= 13) return is_wrapping;
  std::vector<bool> is_used(graph.values().size());
  for (const Output& output : graph.outputs()) is_used[output.value.index] = true;
  for (const std::size_t index : std::views::iota(0UZ, graph.nodes().size()) | std::views::reverse) {
    const Node& node = graph.nodes()[index];
    is_wrapping[index] = is_wrapping[index] && !is_used[node.outputs.front().index];
    if (is_wrapping[index]) continue;
    const std::optional<Node> old = old_softmax(graph, node, version);
    for (const ValueId used : old ? old->inputs : node.uses()) is_used[used.index] = true;
    if (!old) continue;
    for (const ValueId part : {node.inputs[0], node.inputs[1], graph.producer(node.inputs[0]).inputs.front()}) {
      is_wrapping[graph[part].node] = true;
    }
  }
  return is_wrapping;
}

}  // namespace nir::onnx
