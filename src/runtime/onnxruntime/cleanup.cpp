// What the optimizer does before it looks for quantized groups.
#include <algorithm>
#include <array>

#include <nir/evaluator.hpp>
#include <nir/ops.hpp>
#include <nir/traversal.hpp>

#include "nir/splice.hpp"
#include "src/runtime/onnxruntime/rules.hpp"

namespace nir::runtime::ort {
namespace {

Patch remove_idle(const Site& site) {
  const Survey& survey = site.survey;
  const ValueId same = survey.handed_on(site.node);
  if (!same || draws_random_numbers(site.graph, site.node)) return {};
  if (survey.is_output(site.result()) && !(site.node.op.is<op::Identity>() && survey.readers(site.result()).empty())) {
    return {};
  }
  // A cast to 8 bits saturates, and a float64 may only be near 0 or 1.
  const ElementType type = site.graph.type(same).element;
  if (!site.node.op.is<op::Identity>() && (is_float(type) && type != ElementType::float32)) return {};
  const auto is_overridable = [&](ValueId value) { return site.graph.producer(value).provenance.is_overridable; };
  if (std::ranges::any_of(site.node.uses(), is_overridable)) return {};
  return [same](const Editor& editor) { return editor[same]; };
}

constexpr auto idle = std::to_array<Rule>({
    {&op::Identity::schema, remove_idle},
    {&op::Dropout::schema, remove_idle},
    {&op::Cast::schema, remove_idle},
    {&op::Add::schema, remove_idle},
    {&op::Sub::schema, remove_idle},
    {&op::Mul::schema, remove_idle},
    {&op::Div::schema, remove_idle},
});

// The builder also computes small dequantized tensors, which the optimizer leaves alone.
bool is_weight(const Graph& graph, ValueId value) {
  return graph.producer(value).op.is<op::Constant>() || (graph[value].constant && !is_float(graph.type(value).element));
}

bool is_foldable(const Node& node, const std::function<bool(ValueId)>& is_known) {
  return !node.inputs.empty() && node.bodies.empty() && !node.op.schema().is_random &&
         !is_any_of<op::DequantizeLinear, op::Dropout>(node) && std::ranges::all_of(node.uses(), is_known);
}

std::optional<Values> folded(Builder& builder, const Graph& graph, const Node& node, const Values& copies) {
  const auto is_known = [&](ValueId value) {
    return is_weight(copies[value.index].builder->graph(), copies[value.index].id);
  };
  const auto is_tensor = [&](ValueId value) { return graph.type(value).is_tensor(); };
  if (!is_foldable(node, is_known) || !std::ranges::all_of(node.outputs, is_tensor)) return {};
  std::vector<std::optional<Tensor>> operands;
  NodeOptions options;
  for (const Value operand : copies_of(node.inputs, copies)) {
    operands.push_back(operand ? operand.info().constant : std::nullopt);
    if (operand) {
      options.provenance.is_overridable |= operand.builder->graph().producer(operand.id).provenance.is_overridable;
    }
  }
  Values results;
  try {
    for (Tensor& result : evaluate(node.op, operands, node.outputs.size())) {
      results.push_back(builder.add_node(op::Constant{std::move(result)}, {}, options).front());
    }
  } catch (const Error&) {
    return {};  // It fails again when it is run.
  }
  return results;
}

}  // namespace

Graph without_idle_nodes(const Graph& graph) {
  Graph result = graph;
  Findings none;
  patch(result, {{Rules(idle)}}, none);
  return result;
}

Graph with_weights_folded(const Graph& graph) {
  const auto gives_weights = [&](const Node& node) {
    return is_foldable(node, [&](ValueId value) { return is_weight(graph, value); });
  };
  if (std::ranges::none_of(graph.nodes(), gives_weights)) return graph;
  return rewritten(graph, fold_constants, {.drop_unused = true, .rewrite = folded});
}

}  // namespace nir::runtime::ort
