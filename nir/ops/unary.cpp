#include <nir/ops/unary.hpp>

#include "nir/rules/elementwise.hpp"
#include "nir/rules/rule_table.hpp"

namespace nir {
namespace {

Dim negative(std::span<const Dim> x) { return -x[0]; }
Dim absolute(std::span<const Dim> x) { return max(x[0], -x[0]); }
Dim opposite(std::span<const Dim> x) { return 1 - x[0]; }

template <auto element>
void infer_followed_unary(Inference& node) {
  infer_same_shape(node);
  follow_contents(node, element);
}

}  // namespace

void add_unary_rules(RuleTable& table) {
  table.add<infer_followed_unary<negative>, op::Neg>();
  table.add<infer_followed_unary<absolute>, op::Abs>();
  table.add<infer_followed_unary<opposite>, op::Not>();
  table.add<infer_same_shape, op::Sign, op::Reciprocal, op::Sqrt, op::Exp, op::Log, op::Erf>();
  table.add<infer_same_shape, op::Ceil, op::Floor, op::Round, op::IsNaN, op::IsInf, op::BitwiseNot>();
  table.add<infer_same_shape, op::Sin, op::Cos, op::Tan, op::Asin, op::Acos, op::Atan>();
  table.add<infer_same_shape, op::Sinh, op::Cosh, op::Tanh, op::Asinh, op::Acosh, op::Atanh>();
}

}  // namespace nir
