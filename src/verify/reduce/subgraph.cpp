#include "src/verify/reduce/subgraph.hpp"

#include <algorithm>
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
  for (const ValueId input : inputs) copies[input.index] = builder.input(graph.name(input), graph.type(input));
  std::vector<bool> needed(copies.size());
  for (const Output& output : outputs) needed[output.value.index] = true;
  const auto is_missing = [&](ValueId value) { return needed[value.index] && !copies[value.index]; };
  for (const Node& node : graph.nodes() | std::views::reverse) {
    if (std::ranges::none_of(node.outputs, is_missing)) continue;
    for (const ValueId used : node.uses()) needed[used.index] = true;
  }
  for (const Node& node : graph.nodes()) {
    if (std::ranges::none_of(node.outputs, is_missing)) continue;
    const Type& type = graph.type(node.outputs.front());
    const Values results = node.op.is<op::Input>()
                               ? Values{builder.constant(Tensor::zeros(type.element, *type.extents()))}
                               : copy_node(builder, node, copies, {});
    for (const auto& [result, copy] : std::views::zip(node.outputs, results)) {
      if (copies[result.index]) continue;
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
