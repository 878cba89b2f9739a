#include "src/verify/reduce/subgraph.hpp"

#include <algorithm>
#include <vector>

#include "src/passes/extract.hpp"
#include "src/passes/survey.hpp"

namespace nir::verifier {

Graph subgraph(const Graph& graph, std::span<const ValueId> inputs, std::span<const Output> outputs) {
  std::vector<passes::Cut> cuts = passes::inputs_at(graph, inputs);
  const auto is_cut = [&](ValueId value) { return std::ranges::contains(inputs, value); };
  const std::vector<bool> reached = passes::reachable(graph, outputs, is_cut);
  for (const ValueId input : graph.inputs()) {
    if (!reached[input.index] || is_cut(input)) continue;
    const Type& type = graph.type(input);
    cuts.push_back(
        {.value = input, .name = graph.name(input), .constant = Tensor::zeros(type.element, *type.extents())});
  }
  return passes::extract(graph, cuts, outputs, passes::KeptNames::shown);
}

const Node& origin_of(const Graph& graph, ValueId value) {
  const Node* node = &graph.producer(value);
  while (passes::only_reshapes(node->op)) node = &graph.producer(node->inputs.front());
  return *node;
}

}  // namespace nir::verifier
