#include <algorithm>
#include <ranges>

#include <fmt/format.h>
#include <nir/builder.hpp>
#include <nir/evaluator.hpp>
#include <nir/ops/cast.hpp>
#include <nir/ops/shape.hpp>
#include <nir/passes.hpp>

#include "src/passes/equal_weights.hpp"
#include "src/passes/names.hpp"
#include "src/passes/same_layout.hpp"

namespace nir {
namespace {

[[noreturn]] void refuse_pair(std::string message) {
  throw Error(Failure::usage, "models-mismatch", std::move(message));
}

Value adapted(Builder& builder, Value shared, const Graph& graph, ValueId input) {
  const Type given = shared.type();
  const Type& wanted = graph.type(input);
  if (given == wanted) return shared;
  const bool converts = given.element == wanted.element || (is_float(given.element) && is_float(wanted.element));
  if (!converts || !given.extents() || !wanted.extents() || !same_layout(*given.extents(), *wanted.extents())) {
    refuse_pair(
        fmt::format(R"(the models must take the same inputs, but the first has "{}" as {} and the second "{}" as {})",
                    builder.graph().name(shared.id), to_string(given), graph.name(input), to_string(wanted)));
  }
  if (given.shape != wanted.shape) {
    shared = builder.add(op::Reshape{.allowzero = true}, {shared, builder.constant(Tensor::list(*wanted.extents()))});
  }
  return given.element == wanted.element ? shared : builder.add(op::Cast{.to = wanted.element}, {shared});
}

void check_outputs(const Graph& first, const Graph& second) {
  if (first.outputs().size() != second.outputs().size()) {
    refuse_pair(fmt::format("the models must give the same outputs, but the first has {} and the second {}",
                            first.outputs().size(), second.outputs().size()));
  }
  for (const auto& [left, right] : std::views::zip(first.outputs(), second.outputs())) {
    const Type& one = first.type(left.value);
    const Type& other = second.type(right.value);
    if (!one.extents() || !other.extents() || same_layout(*one.extents(), *other.extents())) continue;
    refuse_pair(
        fmt::format(R"(the models must give the same outputs, but the first has "{}" as {} and the second "{}" as {})",
                    left.name, to_string(one), right.name, to_string(other)));
  }
}

}  // namespace

Graph side_by_side(const Graph& first, const Graph& second) {
  if (first.inputs().size() != second.inputs().size()) {
    refuse_pair(fmt::format("the models must take the same inputs, but the first has {} and the second {}",
                            first.inputs().size(), second.inputs().size()));
  }
  const Graph matched = passes::in_order_of(second, first);
  check_outputs(first, matched);
  Builder builder({.fold = fold_constants, .bodies_may_fail = true});
  Values shared;
  for (const ValueId input : first.inputs()) shared.push_back(builder.input(first.name(input), first.type(input)));
  const Rewrite pool_weights = share_equal_weights();
  for (const Graph& graph : {first, matched}) {
    Values arguments;
    for (const auto& [value, input] : std::views::zip(shared, graph.inputs())) {
      arguments.push_back(adapted(builder, value, graph, input));
    }
    const Values results = builder.splice(graph, arguments, {.rewrite = pool_weights});
    for (const auto& [output, result] : std::views::zip(graph.outputs(), results)) builder.output(output.name, result);
  }
  return builder.finish();
}

}  // namespace nir
