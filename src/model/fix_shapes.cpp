#include <algorithm>
#include <cstddef>
#include <optional>
#include <ranges>
#include <set>
#include <string_view>
#include <utility>
#include <vector>

#include <fmt/ranges.h>
#include <nir/builder.hpp>
#include <nir/declarations.hpp>
#include <nir/evaluator.hpp>
#include <nir/load.hpp>
#include <nir/ops/structure.hpp>

#include "nir/fault.hpp"
#include "nir/scope.hpp"
#include "nir/splice.hpp"

namespace nir {
namespace {

using Sizes = std::map<std::string, std::int64_t>;
using Names = std::set<std::string>;

Error misfit(std::string message) { return {Failure::usage, "bad-shape-choice", std::move(message)}; }

void add_symbols(const Type& type, Names& symbols) {
  if (type.inner) add_symbols(*type.inner, symbols);
  for (const Dim& dim : type.shape.value_or(Dims())) {
    if (const auto name = dim.symbol_name()) symbols.emplace(*name);
  }
}

Type with_sizes(Type type, const Sizes& sizes) {
  if (type.inner) type.inner = std::make_shared<const Type>(with_sizes(*type.inner, sizes));
  if (!type.shape) return type;
  for (Dim& dim : *type.shape) {
    const auto name = dim.symbol_name();
    if (const auto size = name ? sizes.find(std::string(*name)) : sizes.end(); size != sizes.end()) dim = size->second;
  }
  return type;
}

void expect_among(const std::string& name, const Names& names, std::string_view kind) {
  if (names.contains(name)) return;
  throw Error(Failure::usage, "unknown-name",
              names.empty()
                  ? fmt::format("there is no {} \"{}\"; the model has none", kind, name)
                  : fmt::format(R"(there is no {} "{}"; the model has "{}")", kind, name, fmt::join(names, "\", \"")));
}

void check_names(const Graph& graph, const ShapeChoices& shapes) {
  Names inputs;
  Names symbols;
  for (const ValueId input : graph.inputs()) {
    inputs.insert(graph.name(input));
    add_symbols(graph.type(input), symbols);
  }
  for (const auto& [name, extents] : shapes.inputs) expect_among(name, inputs, "input");
  for (const auto& [name, size] : shapes.dims) {
    expect_among(name, symbols, "symbolic dimension");
    if (size < 0) throw misfit(fmt::format("the dimension \"{}\" cannot be {}", name, size));
  }
}

// Adds the sizes that a whole shape gives to the symbols of its input. Only those that were `chosen` bind it.
void bind_symbols(const std::string& input, const Type& type, const Extents& extents, const Sizes& chosen,
                  std::map<std::string, std::set<std::int64_t>>& implied) {
  const Type whole = Type::tensor(type.element, to_dims(extents));
  if (contradicts(type, whole) || std::ranges::any_of(extents, [](std::int64_t size) { return size < 0; })) {
    throw misfit(fmt::format("the input \"{}\" is {}, and cannot be {}", input, type, whole));
  }
  for (std::size_t i = 0; const Dim& dim : type.shape.value_or(Dims())) {
    const std::int64_t size = extents[i++];
    const auto name = dim.symbol_name();
    if (!name) continue;
    if (const auto bound = chosen.find(std::string(*name)); bound != chosen.end() && bound->second != size) {
      throw misfit(fmt::format("the input \"{}\" is {}, and cannot be {} where {} is {}", input, type, whole, dim,
                               bound->second));
    }
    implied[std::string(*name)].insert(size);
  }
}

// Whole shapes may give one name several sizes, as runtimes allow. It then stays open elsewhere.
std::vector<Type> input_types(const Graph& graph, const ShapeChoices& shapes, Sizes& sizes) {
  std::vector<Type> types;
  std::map<std::string, std::set<std::int64_t>> implied;
  for (const ValueId input : graph.inputs()) {
    Type& type = types.emplace_back(graph.type(input));
    const auto chosen = shapes.inputs.find(graph.name(input));
    if (chosen == shapes.inputs.end()) continue;
    bind_symbols(chosen->first, type, chosen->second, shapes.dims, implied);
    type = Type::tensor(type.element, to_dims(chosen->second));
  }
  for (const auto& [name, given] : implied) {
    if (given.size() == 1) sizes.emplace(name, *given.begin());
  }
  return types;
}

// Inference alone would lose the types that the file declares behind an unknown operator.
Values copy_as_declared(Builder& builder, const Graph& graph, Node node, const Values& copies, const Sizes& sizes) {
  if (const auto* unknown = node.op.as<op::Opaque>()) {
    op::Opaque opaque = *unknown;
    for (Type& result : opaque.results) result = with_sizes(result, sizes);
    node.op = opaque;
  }
  Values results = copy_node(builder, node, copies, {});
  for (const auto [value, copy] : std::views::zip(node.outputs, results)) {
    Scope::declare(copy, with_sizes(graph.type(value), sizes));
  }
  return results;
}

}  // namespace

Graph fix_shapes(const Graph& graph, const ShapeChoices& shapes) {
  check_names(graph, shapes);
  Sizes sizes = shapes.dims;
  const std::vector<Type> types = input_types(graph, shapes, sizes);

  std::vector<Diagnostic> faults;
  Failure failure = Failure::unsupported;
  const auto collect = [&](const Error& error) {
    faults.insert(faults.end(), error.diagnostics().begin(), error.diagnostics().end());
    if (error.failure() != Failure::unsupported) failure = Failure::invalid;
  };
  Builder builder({.fold = fold_constants, .on_fault = collect, .bodies_may_fail = true});
  Values inputs;
  for (std::size_t i = 0; i < types.size(); ++i) {
    inputs.push_back(builder.input(graph.name(graph.inputs()[i]), with_sizes(types[i], sizes)));
  }
  const std::vector<bool> is_declared = rests_on_declarations(graph);
  const auto keep_declared = [&](Builder& scope, const Graph& owner, const Node& node, const Values& copies) {
    const bool applies =
        &owner == &graph && std::ranges::any_of(node.outputs, [&](ValueId value) { return is_declared[value.index]; });
    return applies ? std::optional(copy_as_declared(scope, graph, node, copies, sizes)) : std::nullopt;
  };
  const Values results = builder.splice(graph, inputs, {.rewrite = keep_declared});
  for (std::size_t i = 0; const Output& output : graph.outputs()) {
    builder.output(output.name, results[i++], with_sizes(output.declared, sizes));
  }
  if (!faults.empty()) throw Error(failure, std::move(faults));
  return builder.finish();
}

}  // namespace nir
