#include <algorithm>

#include <nir/ops/normalization.hpp>

#include "nir/rules/elementwise.hpp"
#include "nir/rules/operands.hpp"
#include "nir/rules/rule_table.hpp"
#include "nir/shapes/axes.hpp"

namespace nir {
namespace {

constexpr auto infer_along_axis = [](const auto& normalization, Inference& node) {
  infer_same_shape(node);
  resolve_axis(normalization.axis, node.rank(0));
};

const Dim& channels_of(const Inference& node) {
  require(node.rank(0) >= 2, Fault::shape, "the input needs a batch and a channel axis, but is {}", node.type(0));
  return node.dims(0)[1];
}

void infer_batch_normalization(const op::BatchNormalization& normalization, Inference& node) {
  infer_same_shape(node);
  require(normalization.training_mode || node.output_count() == 1, Fault::operands,
          "there is one result outside training mode, but the node has {}", node.output_count());
  node.set_shape(1, node.shape(3));
  node.set_shape(2, node.shape(4));
  const Dim channels = node.rank(0) == 1 ? Dim(1) : channels_of(node);
  expect_list_of(node, 1, channels, "the scale");
  expect_list_of(node, 2, channels, "the bias");
  expect_list_of(node, 3, channels, "the mean");
  expect_list_of(node, 4, channels, "the variance");
}

void infer_instance_normalization(Inference& node) {
  infer_same_shape(node);
  expect_list_of(node, 1, channels_of(node), "the scale");
  expect_list_of(node, 2, channels_of(node), "the bias");
}

void infer_group_normalization(const op::GroupNormalization& normalization, Inference& node) {
  const std::int64_t groups = normalization.num_groups;
  require(groups > 0, Fault::attribute, "num_groups must be positive, but is {}", groups);
  infer_instance_normalization(node);
  require(channels_of(node).number().value_or(0) % groups == 0, Fault::shape,
          "the channels of {} do not divide into {} groups", node.type(0), groups);
}

// The mean and the inverse deviation, which are the second and third results.
void infer_statistics(Inference& node, std::int64_t first_axis) {
  Dims dims = node.dims(0);
  std::ranges::fill(std::span(dims).subspan(resolve_axis(first_axis, dims.size())), Dim(1));
  node.set_shape(1, dims);
  node.set_shape(2, dims);
}

void infer_layer_normalization(const op::LayerNormalization& normalization, Inference& node) {
  infer_same_shape(node);
  node.set_element(1, normalization.stash_type);
  node.set_element(2, normalization.stash_type);
  infer_statistics(node, normalization.axis);
  expect_broadcast_to_first(node, 1, "the scale");
  expect_broadcast_to_first(node, 2, "the bias");
}

void infer_skip_layer_normalization(Inference& node) {
  infer_same_shape(node);
  node.set_shape(3, node.shape(0));
  infer_statistics(node, -1);
  expect_broadcast_to_first(node, 1, "skip");
  expect_list_of(node, 2, node.dims(0).back(), "gamma");
  expect_list_of(node, 3, node.dims(0).back(), "beta");
  expect_list_of(node, 4, node.dims(0).back(), "the bias");
}

void infer_rms_normalization(const op::RMSNormalization& normalization, Inference& node) {
  infer_along_axis(normalization, node);
  expect_broadcast_to_first(node, 1, "the scale");
}

void infer_lp_normalization(const op::LpNormalization& normalization, Inference& node) {
  const std::int64_t order = normalization.p;
  require(order == 1 || order == 2, Fault::attribute, "p must be 1 or 2, but is {}", order);
  infer_along_axis(normalization, node);
}

void infer_mean_variance_normalization(const op::MeanVarianceNormalization& normalization, Inference& node) {
  infer_same_shape(node);
  mark_axes(normalization.axes, node.rank(0));
}

void infer_lrn(const op::LRN& lrn, Inference& node) {
  require(lrn.size > 0, Fault::attribute, "size must be positive, but is {}", lrn.size);
  infer_same_shape(node);
  channels_of(node);
}

}  // namespace

void add_normalization_rules(RuleTable& table) {
  table.add<infer_along_axis, op::Softmax, op::LogSoftmax, op::Hardmax>();
  table.add<infer_batch_normalization, op::BatchNormalization>();
  table.add<infer_instance_normalization, op::InstanceNormalization>();
  table.add<infer_group_normalization, op::GroupNormalization>();
  table.add<infer_layer_normalization, op::LayerNormalization>();
  table.add<infer_skip_layer_normalization, op::microsoft::SkipLayerNormalization>();
  table.add<infer_rms_normalization, op::RMSNormalization>();
  table.add<infer_lp_normalization, op::LpNormalization>();
  table.add<infer_mean_variance_normalization, op::MeanVarianceNormalization>();
  table.add<infer_lrn, op::LRN>();
}

}  // namespace nir
