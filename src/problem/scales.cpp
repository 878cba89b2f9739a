#include <algorithm>
#include <optional>
#include <ranges>
#include <vector>

#include <nir/ops/quantized.hpp>
#include <nir/ops/shape.hpp>
#include <nir/problem.hpp>

namespace nir {
namespace {

/// These operators list each operand's scale and zero point right after it.
std::optional<CodeScale> scale_after(const Graph& graph, const Node& node, std::size_t operand) {
  const std::string_view name = node.op.name();
  if (!node.op.is<op::DequantizeLinear>() && !name.starts_with("QLinear") && name != "QGemm") return {};
  const auto number = [&](std::size_t place) -> std::optional<double> {
    if (place >= node.inputs.size() || !node.inputs[place]) return 0;
    const std::optional<Tensor>& constant = graph[node.inputs[place]].constant;
    return constant && constant->size() == 1 ? std::optional(constant->to_reals().front()) : std::nullopt;
  };
  const std::optional<double> scale = number(operand + 1);
  const std::optional<double> zero_point = number(operand + 2);
  if (!scale || !zero_point || !(*scale > 0) || !(std::abs(*zero_point) <= INT32_MAX)) return {};
  return CodeScale{.scale = static_cast<float>(*scale), .zero_point = static_cast<std::int64_t>(*zero_point)};
}

/// The scale on which all that read an input's codes agree, wherever those have been moved.
std::optional<CodeScale> scale_in_graph(const Graph& graph, ValueId input) {
  std::vector<bool> holds_codes(graph.values().size());
  holds_codes[input.index] = true;
  std::optional<CodeScale> agreed;
  for (const Node& node : graph.nodes()) {
    if (node.op.is<op::Shape>() || node.op.is<op::Size>()) continue;
    for (std::size_t operand = 0; operand < node.inputs.size(); ++operand) {
      if (!node.inputs[operand] || !holds_codes[node.inputs[operand].index]) continue;
      if (node.op.moves(operand)) {
        for (const ValueId result : node.outputs) holds_codes[result.index] = true;
        continue;
      }
      const std::optional<CodeScale> scale = scale_after(graph, node, operand);
      if (!scale || (agreed && agreed != scale)) return {};
      agreed = scale;
    }
  }
  return agreed;
}

}  // namespace

CodeScales input_scales(const Model& model) {
  CodeScales scales;
  for (const ValueId input : model.graph.inputs()) {
    if (!is_integer(model.graph.type(input).element)) continue;
    const std::string name = model.graph.name(input);
    if (const auto stated = model.metadata.code_scales.find(name); stated != model.metadata.code_scales.end()) {
      scales.insert(*stated);
    } else if (const std::optional<CodeScale> scale = scale_in_graph(model.graph, input)) {
      scales.emplace(name, *scale);
    }
  }
  return scales;
}

}  // namespace nir
