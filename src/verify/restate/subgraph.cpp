#include "src/verify/restate/subgraph.hpp"

#include <ranges>
#include <vector>

#include <nir/builder.hpp>
#include <nir/evaluator.hpp>
#include <nir/ops/structure.hpp>

#include "nir/splice.hpp"
#include "src/passes/survey.hpp"

namespace nir::verifier {

Graph subgraph(const Graph& graph, std::span<const ValueId> inputs, std::span<const Output> outputs) {
  Builder builder({.fold = fold_constants, .bodies_may_fail = true});
  Values copies(graph.values().size());
  for (const auto& [original, input] : std::views::zip(graph.inputs(), inputs)) {
    const Type& type = graph.type(original);
    if (input != original) copies[original.index] = builder.constant(Tensor::zeros(type.element, *type.extents()));
    copies[input.index] = builder.input(graph.name(original), graph.type(input));
  }
  const std::vector<ValueId> wanted(std::from_range, outputs | std::views::transform(&Output::value));
  for (const auto& [node, needed] : std::views::zip(graph.nodes(), graph.needed_for(wanted))) {
    if (!needed || node.op.is<op::Input>() || copies[node.outputs.front().index]) continue;
    for (const auto& [result, copy] : std::views::zip(node.outputs, copy_node(builder, node, copies, {}))) {
      copies[result.index] = copy;
      builder.name(copy, graph.name(result));
    }
  }
  for (const Output& output : outputs) builder.output(output.name, copies[output.value.index]);
  return builder.finish();
}

const Node& origin_of(const Graph& graph, ValueId value) {
  const Node* node = &graph.producer(value);
  while (passes::only_reshapes(node->op)) node = &graph.producer(node->inputs.front());
  return *node;
}

}  // namespace nir::verifier
