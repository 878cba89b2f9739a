#include <nir/ops/convolution.hpp>

#include "nir/rules/operands.hpp"
#include "nir/rules/products.hpp"
#include "nir/rules/rule_table.hpp"

namespace nir {
namespace {

// The dimensions of the result, once `set_convolution_result` has set them.
Dims result_dims(Inference& node) { return node.results().front().type.shape.value_or(Dims()); }

template <class Struct>
void infer_conv(const Struct& op, Inference& node) {
  set_convolution_result(node, window_attributes(op), op.group, 1);
  expect_dims(node, 2, {result_dims(node)[1]}, "the bias");
}

void infer_fused_conv(const op::microsoft::FusedConv& op, Inference& node) {
  infer_conv(op, node);
  expect_dims(node, 3, result_dims(node), "Z");
}

void infer_conv_transpose(const op::ConvTranspose& op, Inference& node) {
  node.set_multiply_adds(Dim());
  require(op.group >= 1, Fault::attribute, "group must be at least 1, but is {}", op.group);
  const Dims& x = image_dims(node);
  const Dims w = dims_of_rank(node, 1, x.size(), "the weights");
  require(!certainly_different(x[1], w[0]), Fault::shape,
          "channels differ: the input {} has {}, but the weights {} take {}", node.type(0), x[1], node.type(1), w[0]);
  require(w[0].number().value_or(0) % op.group == 0, Fault::shape, "the {} channels do not divide into {} groups", w[0],
          op.group);
  const Dim filters = w[1] * op.group;
  expect_dims(node, 2, {filters}, "the bias");
  node.set_shape(0, image_of(x[0], filters, transposed_window_output(window_attributes(op), spatial(x), spatial(w))));
  node.set_multiply_adds(product(x) * w[1] * product(spatial(w)));
}

void infer_deform_conv(const op::DeformConv& op, Inference& node) {
  set_convolution_result(node, window_attributes(op), op.group, 1);
  const Dims result = result_dims(node);
  expect_dims(node, 3, {result[1]}, "the bias");
  require(op.offset_group >= 1 && node.dims(0)[1].number().value_or(0) % op.offset_group == 0, Fault::attribute,
          "offset_group must divide the channels of {}, but is {}", node.type(0), op.offset_group);
  const Dim taps = product(spatial(node.dims(1))) * op.offset_group;
  const auto axes = static_cast<std::int64_t>(result.size() - 2);
  expect_dims(node, 2, image_of(result[0], taps * axes, spatial(result)), "offset");
  expect_dims(node, 4, image_of(result[0], taps, spatial(result)), "mask");
}

}  // namespace

void add_convolution_rules(RuleTable& table) {
  table.add<infer_conv<op::Conv>, op::Conv>();
  table.add<infer_conv_transpose, op::ConvTranspose>();
  table.add<infer_deform_conv, op::DeformConv>();
  table.add<infer_fused_conv, op::microsoft::FusedConv>();
}

}  // namespace nir
