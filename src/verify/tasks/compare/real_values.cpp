#include <ranges>

#include <nir/builder.hpp>
#include <nir/compare.hpp>
#include <nir/ops/fixed_point.hpp>
#include <nir/ops/quantized.hpp>

namespace nir {

Graph at_real_values(const Model& model) {
  const Graph& graph = model.graph;
  const auto& scales = model.metadata.code_scales;
  if (scales.empty()) return graph;
  Builder builder;
  const auto converted = [&](const Op& op, Value value, const CodeScale& code, ElementType type) {
    return builder.add(op, {value, builder.constant(Tensor::scalar(code.scale)),
                            builder.constant(Tensor::scalar(code.zero_point).as(type))});
  };
  Values inputs;
  for (const ValueId input : graph.inputs()) {
    const Type& type = graph.type(input);
    const auto code = scales.find(graph.name(input));
    const bool coded = code != scales.end() && is_integer(type.element);
    const Value given = builder.input(graph.name(input), coded ? Type::tensor(ElementType::float32, type.shape) : type);
    inputs.push_back(coded ? converted(op::Quantize{}, given, code->second, type.element) : given);
  }
  const Values results = builder.splice(graph, inputs);
  for (const auto& [output, result] : std::views::zip(graph.outputs(), results)) {
    const auto code = scales.find(output.name);
    const ElementType type = result.type().element;
    const bool coded = code != scales.end() && is_integer(type);
    builder.output(output.name, coded ? converted(op::DequantizeLinear{}, result, code->second, type) : result);
  }
  return builder.finish();
}

}  // namespace nir
