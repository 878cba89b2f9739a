#include <algorithm>

#include <fmt/format.h>
#include <fmt/ranges.h>
#include <nir/evaluator.hpp>
#include <nir/ops/structure.hpp>
#include <nir/passes.hpp>

#include "nir/splice.hpp"

namespace nir {
namespace {

[[noreturn]] void refuse(std::string message) { throw Error(Failure::usage, "bad-extraction", std::move(message)); }

ValueId value_named(const Graph& graph, const std::string& name) {
  const std::optional<ValueId> value = graph.find(name);
  if (!value) refuse(fmt::format("the model has no value named \"{}\"; `nir-inspect --nodes` lists them", name));
  return *value;
}

std::vector<Output> outputs_named(const Graph& graph, const std::vector<std::string>& to) {
  std::vector<Output> outputs;
  for (const std::string& name : to) {
    if (std::ranges::contains(outputs, name, &Output::name)) refuse(fmt::format("\"{}\" is given twice", name));
    outputs.push_back({.name = name, .value = value_named(graph, name)});
  }
  if (to.empty()) outputs.assign_range(graph.outputs());
  return outputs;
}

// Weights that happen to be equal are one value, so an input in place of one would stand for all of them.
void expect_one_weight(const Graph& graph, ValueId cut, const std::string& name) {
  const std::vector<std::string>& names = graph[cut].names;
  if (!graph.producer(cut).op.is<op::Constant>() || names.size() < 2) return;
  refuse(fmt::format(R"("{}" cannot be an input on its own, since the equal weights "{}" are one value)", name,
                     fmt::join(names, R"(", ")")));
}

// For each value, whether the outputs depend on it by a path that passes no cut before it.
std::vector<bool> reachable(const Graph& graph, const std::vector<Output>& outputs, const Values& cuts) {
  std::vector<bool> reached(graph.values().size());
  for (const Output& output : outputs) reached[output.value.index] = true;
  for (std::size_t value = reached.size(); value-- > 0;) {
    if (!reached[value] || cuts[value]) continue;
    for (const ValueId used : graph.nodes()[graph.values()[value].node].uses()) reached[used.index] = true;
  }
  return reached;
}

void copy_reached(Builder& builder, const Graph& graph, const std::vector<bool>& reached, Values& copies) {
  const auto is_missing = [&](ValueId value) { return reached[value.index] && !copies[value.index]; };
  for (const Node& node : graph.nodes()) {
    if (std::ranges::none_of(node.outputs, is_missing)) continue;
    const Values results = node.op.is<op::Input>() ? Values{builder.input({}, graph.type(node.outputs.front()))}
                                                   : copy_node(builder, node, copies, {});
    for (std::size_t i = 0; i < results.size(); ++i) {
      if (!is_missing(node.outputs[i])) continue;
      copies[node.outputs[i].index] = results[i];
      for (const std::string& name : graph[node.outputs[i]].names) builder.name(results[i], name);
    }
  }
}

}  // namespace

Graph extract(const Graph& graph, const std::vector<std::string>& from, const std::vector<std::string>& to) {
  const std::vector<Output> outputs = outputs_named(graph, to);

  Builder builder({.fold = fold_constants, .bodies_may_fail = true});
  Values copies(graph.values().size());
  for (const std::string& name : from) {
    const ValueId cut = value_named(graph, name);
    if (copies[cut.index]) refuse(fmt::format("\"{}\" is given twice, perhaps under another name", name));
    if (!graph.type(cut).is_known()) refuse(fmt::format("\"{}\" cannot be an input, since its type is unknown", name));
    expect_one_weight(graph, cut, name);
    copies[cut.index] = builder.input(name, graph.type(cut));
  }
  const std::vector<bool> reached = reachable(graph, outputs, copies);
  for (const std::string& name : from) {
    if (!reached[value_named(graph, name).index]) refuse(fmt::format("the outputs do not depend on \"{}\"", name));
  }

  copy_reached(builder, graph, reached, copies);
  for (const Output& output : outputs) builder.output(output.name, copies[output.value.index], output.declared);
  return builder.finish();
}

}  // namespace nir
