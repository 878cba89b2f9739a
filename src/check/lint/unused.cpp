#include <algorithm>
#include <vector>

#include <fmt/format.h>
#include <nir/ops/structure.hpp>
#include <nir/traversal.hpp>

#include "src/check/lint/rules.hpp"

namespace nir::checking {
namespace {

// A branch that cannot be taken may be empty, although the file's reads values from around it.
bool has_dropped_body(const Graph& graph) {
  bool found = false;
  visit_nodes(graph, [&](const Graph&, const Node& node) {
    for (const Body& body : node.bodies) found = found || body.failure;
  });
  return found;
}

// Reading converts some results of old operators, such as Dropout's mask, in a node of its own.
bool converts_a_side_result(const Graph& graph, const Node& node) {
  return node.inputs.size() == 1 && graph[node.inputs[0]].names.empty() &&
         graph.producer(node.inputs[0]).outputs.size() > 1;
}

// Of a chain of unused nodes, only the end is named.
void lint_dead_ends(const Graph& graph, Remarks& remarks) {
  std::vector<bool> is_read(graph.values().size());
  for (const Output& output : graph.outputs()) is_read[output.value.index] = true;
  for (const Node& node : graph.nodes()) {
    for (const ValueId used : node.uses()) is_read[used.index] = true;
  }
  for (const Node& node : graph.nodes()) {
    // A function's body is not the model's own: the standard's have parts for attributes that are not in use.
    if (!node.op.is<op::Call>()) {
      for (const Body& body : node.bodies) lint_dead_ends(*body.graph, remarks);
    }
    if (node.op.schema().domain == structural_domain && !node.op.is<op::Call>()) continue;
    if (std::ranges::any_of(node.outputs, [&](ValueId output) { return is_read[output.index]; })) continue;
    // What has no name was added in reading.
    const auto named = std::ranges::find_if(node.outputs, [&](ValueId output) { return !graph[output].names.empty(); });
    if (named == node.outputs.end() || converts_a_side_result(graph, node)) continue;
    if (const auto* constant = node.op.as<op::Constant>()) {
      // Before opset 13 an empty tensor stood for an omitted operand, which reading has since dropped.
      if (constant->value.size() == 0) continue;
      remarks.warn("unused-weight", fmt::format("nothing reads the weight \"{}\", {}", graph.name(*named),
                                                to_string(graph.type(*named))));
    } else {
      remarks.warn("unused-node", graph, node, fmt::format("nothing reads its result \"{}\"", graph.name(*named)));
    }
  }
}

}  // namespace

void lint_unused(const Graph& graph, Remarks& remarks) {
  if (has_dropped_body(graph)) return;
  const std::vector<bool> needed = graph.needed_for(graph.output_values());
  for (const ValueId input : graph.inputs()) {
    if (needed[graph[input].node]) continue;
    remarks.warn("unused-input", fmt::format("no output depends on the input \"{}\"", graph.name(input)));
  }
  lint_dead_ends(graph, remarks);
}

}  // namespace nir::checking
