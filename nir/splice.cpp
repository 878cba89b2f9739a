#include "nir/splice.hpp"

#include <ranges>
#include <utility>

#include <nir/builder.hpp>
#include <nir/ops/structure.hpp>

#include "nir/fault.hpp"
#include "nir/scope.hpp"

namespace nir {

Graph rewritten(const Graph& graph, const Folder& fold, const SpliceOptions& options) {
  Builder builder({.fold = fold, .bodies_may_fail = true});
  Scope::reserve(builder, graph.nodes().size());
  Values inputs;
  for (const ValueId input : graph.inputs()) {
    const std::vector<std::string>& names = graph[input].names;
    inputs.push_back(builder.input(names.empty() ? "" : names.front(), graph.type(input)));
  }
  for (const auto& [output, result] : std::views::zip(graph.outputs(), builder.splice(graph, inputs, options))) {
    builder.output(output.name, result, output.declared);
  }
  return builder.finish();
}

Values copies_of(const std::vector<ValueId>& values, const Values& copies) {
  Values found;
  found.reserve(values.size());
  for (const ValueId value : values) found.push_back(value ? copies[value.index] : Value{});
  return found;
}

Values copy_node(Builder& builder, const Node& node, const Values& copies, const SpliceOptions& options) {
  NodeOptions copy{
      .name = options.keep_names ? node.name : "", .outputs = node.outputs.size(), .provenance = node.provenance};
  for (const Body& body : node.bodies) {
    copy.bodies.emplace_back([&](Builder& scope, Values arguments) {
      arguments.append_range(copies_of(body.captured, copies));
      return scope.splice(*body.graph, arguments, options);
    });
  }
  return builder.add_node(node.op, copies_of(node.inputs, copies), std::move(copy));
}

Values Builder::splice(const Graph& graph, const Values& arguments, const SpliceOptions& options) {
  std::vector<ValueId> parameters(std::from_range, graph.inputs());
  parameters.append_range(graph.captures());
  require(arguments.size() == parameters.size(), Fault::operands, "the graph takes {} values, but is given {}",
          parameters.size(), arguments.size());

  Values copies(graph.values().size());
  const auto record = [&](const std::vector<ValueId>& originals, const Values& values) {
    for (std::size_t i = 0; i < originals.size(); ++i) {
      copies[originals[i].index] = values.at(i);
      if (!options.keep_names) continue;
      for (const std::string& known_as : graph[originals[i]].names) name(values[i], known_as);
    }
  };
  record(parameters, arguments);

  const std::vector<ValueId> outputs = graph.output_values();
  const std::vector<bool> wanted =
      options.drop_unused ? graph.needed_for(outputs) : std::vector<bool>(graph.nodes().size(), true);
  for (std::size_t index = 0; index < wanted.size(); ++index) {
    const Node& node = graph.nodes()[index];
    if (!wanted[index] || node.op.is<op::Input>() || node.op.is<op::Capture>()) continue;
    const std::optional<Values> replaced = options.rewrite ? options.rewrite(*this, graph, node, copies) : std::nullopt;
    record(node.outputs, replaced ? *replaced : copy_node(*this, node, copies, options));
  }
  return copies_of(outputs, copies);
}

}  // namespace nir
