#include "src/verify/lower/output_shapes.hpp"

#include <ranges>

#include <nir/evaluator.hpp>
#include <nir/expressions.hpp>
#include <nir/ops/shape.hpp>

namespace nir::verifier {
namespace {

constexpr const char* guard_name = "the shape of an output";

Value held_to(Builder& builder, Value value, const Extents& extents) {
  constexpr op::Reshape exactly{.allowzero = true};
  const Value wanted = builder.constant(Tensor::list(extents));
  // A Reshape alone would also take as many elements in another shape. No extent is -2.
  const Value target =
      where(equal(builder.add(op::Shape{}, {value}), wanted), wanted, Tensor::scalar<std::int64_t>(-2));
  return builder.add(exactly, {builder.add(exactly, {value, target}, guard_name), wanted});
}

}  // namespace

Graph with_output_shapes(const Graph& graph, std::span<const Extents> shapes) {
  Builder builder({.fold = fold_constants, .bodies_may_fail = true});
  Values inputs;
  for (const ValueId input : graph.inputs()) inputs.push_back(builder.input(graph.name(input), graph.type(input)));
  for (const auto& [output, result, shape] : std::views::zip(graph.outputs(), builder.splice(graph, inputs), shapes)) {
    builder.output(output.name, result.type().extents() ? result : held_to(builder, result, shape));
  }
  return builder.finish();
}

bool is_about_output_shape(const Error& error) { return error.diagnostics().front().node == guard_name; }

}  // namespace nir::verifier
