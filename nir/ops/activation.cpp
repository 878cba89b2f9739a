#include <nir/ops/activation.hpp>

#include "nir/rules/elementwise.hpp"
#include "nir/rules/operands.hpp"
#include "nir/rules/rule_table.hpp"

namespace nir {
namespace {

void infer_prelu(Inference& node) {
  infer_same_shape(node);
  expect_broadcast_to_first(node, 1, "the slope");
}

void infer_clip(Inference& node) {
  infer_same_shape(node);
  expect_one_element(node, 1, "min");
  expect_one_element(node, 2, "max");
}

void infer_biased(Inference& node) {
  infer_same_shape(node);
  if (!node.has(1)) return;
  require(node.rank(0) > 0, Fault::shape, "a bias needs an axis to lie along, but the input is {}", node.type(0));
  expect_list_of(node, 1, node.dims(0).back(), "the bias");
}

}  // namespace

void add_activation_rules(RuleTable& table) {
  table.add<infer_same_shape, op::Relu, op::LeakyRelu, op::ThresholdedRelu, op::Shrink, op::Elu, op::Celu, op::Selu>();
  table.add<infer_same_shape, op::Sigmoid, op::HardSigmoid, op::Swish, op::HardSwish, op::Gelu>();
  table.add<infer_same_shape, op::Softplus, op::Softsign, op::Mish, op::microsoft::Gelu, op::microsoft::QuickGelu>();
  table.add<infer_prelu, op::PRelu>();
  table.add<infer_clip, op::Clip>();
  table.add<infer_biased, op::microsoft::BiasGelu, op::microsoft::FastGelu>();
}

}  // namespace nir
