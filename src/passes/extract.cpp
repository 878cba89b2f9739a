#include "src/passes/extract.hpp"

#include <algorithm>
#include <ranges>

#include <fmt/format.h>
#include <fmt/ranges.h>
#include <nir/evaluator.hpp>
#include <nir/ops/structure.hpp>
#include <nir/passes.hpp>

#include "nir/splice.hpp"

namespace nir {
namespace {

[[noreturn]] void refuse_extraction(std::string message) {
  throw Error(Failure::usage, "bad-extraction", std::move(message));
}

ValueId value_named(const Graph& graph, const std::string& name) {
  const std::optional<ValueId> value = graph.find(name);
  if (!value) {
    refuse_extraction(fmt::format("the model has no value named \"{}\"; `nir-inspect --nodes` lists them", name));
  }
  return *value;
}

std::vector<Output> outputs_named(const Graph& graph, const std::vector<std::string>& to) {
  std::vector<Output> outputs;
  for (const std::string& name : to) {
    if (std::ranges::contains(outputs, name, &Output::name)) {
      refuse_extraction(fmt::format("\"{}\" is given twice", name));
    }
    outputs.push_back({.name = name, .value = value_named(graph, name)});
  }
  if (to.empty()) outputs.assign_range(graph.outputs());
  return outputs;
}

// Weights that happen to be equal are one value, so an input in place of one would stand for all of them.
void expect_one_weight(const Graph& graph, ValueId cut, const std::string& name) {
  const std::vector<std::string>& names = graph[cut].names;
  if (!graph.producer(cut).op.is<op::Constant>() || names.size() < 2) return;
  refuse_extraction(fmt::format(R"("{}" cannot be an input on its own, since the equal weights "{}" are one value)",
                                name, fmt::join(names, R"(", ")")));
}

}  // namespace

namespace passes {

std::vector<Cut> inputs_at(const Graph& graph, std::span<const ValueId> values) {
  const auto cut_at = [&](ValueId value) { return Cut{.value = value, .name = graph.name(value)}; };
  return {std::from_range, values | std::views::transform(cut_at)};
}

std::vector<bool> reachable(const Graph& graph, std::span<const Output> outputs,
                            const std::function<bool(ValueId)>& is_cut) {
  std::vector<bool> reached(graph.values().size());
  for (const Output& output : outputs) reached[output.value.index] = true;
  const auto is_computed = [&](ValueId value) { return reached[value.index] && !is_cut(value); };
  for (const Node& node : graph.nodes() | std::views::reverse) {
    if (std::ranges::none_of(node.outputs, is_computed)) continue;
    for (const ValueId used : node.uses()) reached[used.index] = true;
  }
  return reached;
}

Graph extract(const Graph& graph, std::span<const Cut> cuts, std::span<const Output> outputs, KeptNames kept) {
  Builder builder({.fold = fold_constants, .bodies_may_fail = true});
  Values copies(graph.values().size());
  for (const auto& [value, name, constant] : cuts) {
    copies[value.index] = constant ? builder.constant(*constant, name) : builder.input(name, graph.type(value));
  }
  const auto is_copied = [&](ValueId value) { return static_cast<bool>(copies[value.index]); };
  const std::vector<bool> reached = reachable(graph, outputs, is_copied);
  const auto is_missing = [&](ValueId value) { return reached[value.index] && !is_copied(value); };
  for (const Node& node : graph.nodes()) {
    if (std::ranges::none_of(node.outputs, is_missing)) continue;
    const Values results = node.op.is<op::Input>() ? Values{builder.input({}, graph.type(node.outputs.front()))}
                                                   : copy_node(builder, node, copies, {});
    for (const auto& [value, copy] : std::views::zip(node.outputs, results)) {
      if (is_copied(value)) continue;
      copies[value.index] = copy;
      if (kept == KeptNames::shown) {
        builder.name(copy, graph.name(value));
      } else if (reached[value.index]) {
        for (const std::string& name : graph[value].names) builder.name(copy, name);
      }
    }
  }
  for (const Output& output : outputs) builder.output(output.name, copies[output.value.index], output.declared);
  return builder.finish();
}

}  // namespace passes

Graph extract(const Graph& graph, const std::vector<std::string>& from, const std::vector<std::string>& to) {
  const std::vector<Output> outputs = outputs_named(graph, to);
  std::vector<passes::Cut> cuts;
  std::vector<bool> is_cut(graph.values().size());
  for (const std::string& name : from) {
    const ValueId cut = value_named(graph, name);
    if (is_cut[cut.index]) refuse_extraction(fmt::format("\"{}\" is given twice, perhaps under another name", name));
    if (!graph.type(cut).is_known()) {
      refuse_extraction(fmt::format("\"{}\" cannot be an input, since its type is unknown", name));
    }
    expect_one_weight(graph, cut, name);
    is_cut[cut.index] = true;
    cuts.push_back({.value = cut, .name = name});
  }
  const std::vector<bool> reached =
      passes::reachable(graph, outputs, [&](ValueId value) -> bool { return is_cut[value.index]; });
  for (const passes::Cut& cut : cuts) {
    if (!reached[cut.value.index]) refuse_extraction(fmt::format("the outputs do not depend on \"{}\"", cut.name));
  }
  return passes::extract(graph, cuts, outputs, passes::KeptNames::all);
}

}  // namespace nir
