#include <cstddef>
#include <cstdint>

#include <nir/ops/fixed_point.hpp>

#include "nir/rules/elementwise.hpp"
#include "nir/rules/operands.hpp"
#include "nir/rules/rule_table.hpp"
#include "nir/shapes/broadcast.hpp"

namespace nir {
namespace {

void infer_rescale(Inference& node) {
  infer_same_shape(node);
  expect_one_element(node, 3, "the zero point");
  if (const Tensor* multipliers = node.constant(1)) {
    for (const std::int32_t multiplier : multipliers->values<std::int32_t>()) {
      require(multiplier >= 0, Fault::value, "a multiplier must not be negative, but is {}", multiplier);
    }
  }
  if (const Tensor* shifts = node.constant(2)) {
    for (const std::int32_t shift : shifts->values<std::int32_t>()) {
      require(shift >= 1 && shift <= 62, Fault::value, "a shift must be from 1 to 62, but is {}", shift);
    }
  }
  for (const std::size_t input : {1, 2}) {
    require(may_broadcast_to(node.dims(input), node.dims(0)), Fault::shape,
            "the multipliers and the shifts must broadcast to {}, but one is {}", node.type(0), node.type(input));
  }
}

void infer_quantize(Inference& node) {
  infer_same_shape(node);
  expect_one_element(node, 1, "the scale");
  expect_one_element(node, 2, "the zero point");
}

void infer_high_product(Inference& node) {
  const Shape shape = broadcast(node.dims(0), node.dims(1));
  require(shape.has_value(), Fault::shape, "shapes do not broadcast: {} and {}", node.type(0), node.type(1));
  node.set_shape(0, shape);
}

}  // namespace

void add_fixed_point_rules(RuleTable& table) {
  table.add<infer_rescale, op::Rescale>();
  table.add<infer_quantize, op::Quantize>();
  table.add<infer_high_product, op::DoublingHighMul>();
}

}  // namespace nir
