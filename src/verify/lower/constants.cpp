#include "src/verify/lower/constants.hpp"

#include <algorithm>
#include <array>
#include <optional>
#include <utility>

#include <nir/evaluator.hpp>
#include <nir/ops/activation.hpp>
#include <nir/ops/binary.hpp>
#include <nir/ops/cast.hpp>
#include <nir/ops/generator.hpp>
#include <nir/ops/quantized.hpp>
#include <nir/ops/structure.hpp>
#include <nir/ops/unary.hpp>

namespace nir::lowering {
namespace {

constexpr std::array exact_operators{
    &op::Constant::schema, &op::ConstantOfShape::schema,
    &op::EyeLike::schema,  &op::Cast::schema,
    &op::CastLike::schema, &op::Neg::schema,
    &op::Abs::schema,      &op::Sign::schema,
    &op::Floor::schema,    &op::Ceil::schema,
    &op::Round::schema,    &op::Relu::schema,
    &op::Clip::schema,     &op::Min::schema,
    &op::Max::schema,      &op::DequantizeLinear::schema,
};

struct ArithmeticOp {
  const Schema* schema;
  Real (*apply)(Real first, Real last);
};

constexpr auto arithmetic = std::to_array<ArithmeticOp>({
    {&op::Add::schema, [](Real a, Real b) { return a + b; }},
    {&op::Sub::schema, [](Real a, Real b) { return a - b; }},
    {&op::Mul::schema, [](Real a, Real b) { return a * b; }},
    {&op::Div::schema, [](Real a, Real b) { return a / b; }},
    {&op::Neg::schema, [](Real a, Real) { return -a; }},
    {&op::Sqrt::schema, [](Real a, Real) { return sqrt(a); }},
    {&op::Reciprocal::schema, [](Real a, Real) { return Real{.value = 1} / a; }},
});

}  // namespace

bool never_rounds(const Op& op) { return std::ranges::contains(exact_operators, &op.schema()); }

std::vector<Constant> fold_exactly(const Step& step) {
  std::vector<std::optional<Tensor>> operands(step.operand_count());
  for (std::size_t operand = 0; operand < operands.size(); ++operand) {
    if (step.has(operand)) operands[operand] = step.constant(operand)->tensor;
  }
  std::vector<Constant> results;
  for (Tensor& result : evaluate(step.node().op, operands, step.node().outputs.size())) {
    results.push_back({.tensor = std::move(result)});
  }
  return results;
}

bool has_error_bound(const Op& op) { return std::ranges::contains(arithmetic, &op.schema(), &ArithmeticOp::schema); }

Constant fold_with_error(const Step& step) {
  const auto apply = std::ranges::find(arithmetic, &step.node().op.schema(), &ArithmeticOp::schema)->apply;
  Elements result = step.spread(0);
  const Elements last = step.spread(step.operand_count() - 1);
  for (std::size_t i = 0; i < result.size(); ++i) result[i].constant = apply(result[i].constant, last[i].constant);
  return to_constant(result, step.result_extents());
}

Constant to_constant(const Elements& elements, Extents extents) {
  std::vector<double> values;
  double error = 0;
  for (const Element& element : elements) {
    values.push_back(element.constant.value);
    error = std::max(error, element.constant.error);
  }
  return {.tensor = Tensor::of(std::move(extents), values), .error = error};
}

}  // namespace nir::lowering
