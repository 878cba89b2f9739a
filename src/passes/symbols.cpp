#include "src/passes/symbols.hpp"

#include <algorithm>
#include <functional>
#include <ranges>
#include <span>
#include <string>

#include <fmt/format.h>
#include <nir/builder.hpp>
#include <nir/evaluator.hpp>
#include <nir/ops/structure.hpp>

#include "nir/splice.hpp"

namespace nir::passes {
namespace {

// A new symbol is the old one, this, and a number.
constexpr char separator = '\x1f';

using Rename = std::function<Dim(std::string_view symbol)>;

Type renamed(Type type, const Rename& rename) {
  if (type.inner) type.inner = std::make_shared<const Type>(renamed(*type.inner, rename));
  for (Dim& dim : type.shape ? std::span(*type.shape) : std::span<Dim>()) {
    if (const auto symbol = dim.symbol_name()) dim = rename(*symbol);
  }
  return type;
}

/// Symbols enter a graph through its inputs, and through the declared results of unknown operators.
Graph retyped(const Graph& graph, std::span<const Type> input_types, const Rename& rename) {
  Builder builder({.fold = fold_constants, .bodies_may_fail = true});
  Values inputs;
  for (const auto& [input, type] : std::views::zip(graph.inputs(), input_types)) {
    inputs.push_back(builder.input(graph[input].names.empty() ? "" : graph.name(input), type));
  }
  const auto rewrite = [&](Builder& scope, const Graph&, const Node& node, const Values& copies) {
    const auto* declared = node.op.as<op::Opaque>();
    if (declared == nullptr) return std::optional<Values>();
    op::Opaque opaque = *declared;
    for (Type& result : opaque.results) result = renamed(result, rename);
    Node changed = node;
    changed.op = opaque;
    return std::optional(copy_node(scope, changed, copies, {}));
  };
  const Values results = builder.splice(graph, inputs, {.rewrite = rewrite});
  for (const auto& [output, result] : std::views::zip(graph.outputs(), results)) {
    builder.output(output.name, result, output.declared);
  }
  return builder.finish();
}

bool has_symbols(const Type& type) {
  return (type.inner && has_symbols(*type.inner)) ||
         (type.shape && std::ranges::any_of(*type.shape, [](const Dim& dim) { return dim.symbol_name().has_value(); }));
}

bool has_symbols(const Graph& graph) {
  return std::ranges::any_of(graph.values(), [](const ValueInfo& value) { return has_symbols(value.type); });
}

}  // namespace

Graph with_symbols_apart(const Graph& graph) {
  if (!has_symbols(graph)) return graph;
  std::size_t count = 0;
  const Rename apart = [&](std::string_view symbol) {
    return Dim::symbol(fmt::format("{}{}{}", symbol, separator, count++));
  };
  std::vector<Type> types;
  for (const ValueId input : graph.inputs()) {
    const Type& type = graph.type(input);
    // The items of a sequence need not be alike either.
    types.push_back(type.is_tensor() ? renamed(type, apart) : renamed(type, [](std::string_view) { return Dim(); }));
  }
  return retyped(graph, types, apart);
}

Graph with_symbols_of(const Graph& original, const Graph& apart) {
  if (!has_symbols(original)) return apart;
  std::vector<Type> types;
  for (const ValueId input : original.inputs()) types.push_back(original.type(input));
  return retyped(apart, types,
                 [](std::string_view symbol) { return Dim::symbol(symbol.substr(0, symbol.rfind(separator))); });
}

}  // namespace nir::passes
