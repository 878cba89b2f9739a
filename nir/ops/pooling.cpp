#include <algorithm>

#include <nir/ops/pooling.hpp>

#include "nir/rules/operands.hpp"
#include "nir/rules/products.hpp"
#include "nir/rules/rule_table.hpp"

namespace nir {
namespace {

template <class Struct>
void check_norm(const Struct& op) {
  if constexpr (requires { op.p; }) require(op.p >= 1, Fault::attribute, "p must be at least 1, but is {}", op.p);
}

// The kernel tells the rank where the input does not.
Dims input_dims(const Inference& node, const Extents& kernel) {
  return node.shape(0) ? image_dims(node) : Dims(kernel.size() + 2);
}

template <class Struct>
void infer_pool(const Struct& op, Inference& node) {
  check_norm(op);
  const Dims result = pooled(input_dims(node, op.kernel_shape), window_attributes(op));
  node.set_shape(0, result);
  node.set_shape(1, result);
}

template <class Struct>
void infer_global_pool(const Struct& op, Inference& node) {
  check_norm(op);
  const Dims& x = node.dims(0);
  require(x.size() >= 2, Fault::shape, "the input must have a batch and channels, but is {}", node.type(0));
  node.set_shape(0, image_of(x[0], x[1], Dims(x.size() - 2, 1)));
}

void infer_max_unpool(const op::MaxUnpool& op, Inference& node) {
  const Dims x = input_dims(node, op.kernel_shape);
  expect_dims(node, 1, x, "the indices");
  const Dims least =
      image_of(x[0], x[1], transposed_window_output(window_attributes(op), spatial(x), to_dims(op.kernel_shape)));
  const Dims result = node.has(2) ? node.contents(2).value_or(Dims(x.size())) : least;
  if (!std::ranges::equal(least, result, [](const Dim& a, const Dim& b) { return !certainly_less(b, a); })) {
    reject(Fault::shape, "output_shape must be at least {}, but is {}", to_string(least), to_string(result));
  }
  node.set_shape(0, result);
}

}  // namespace

void add_pooling_rules(RuleTable& table) {
  table.add<infer_pool<op::MaxPool>, op::MaxPool>();
  table.add<infer_pool<op::AveragePool>, op::AveragePool>();
  table.add<infer_pool<op::LpPool>, op::LpPool>();
  table.add<infer_global_pool<op::GlobalMaxPool>, op::GlobalMaxPool>();
  table.add<infer_global_pool<op::GlobalAveragePool>, op::GlobalAveragePool>();
  table.add<infer_global_pool<op::GlobalLpPool>, op::GlobalLpPool>();
  table.add<infer_max_unpool, op::MaxUnpool>();
}

}  // namespace nir
