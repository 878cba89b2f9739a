#include <utility>

#include <nir/ops/regions.hpp>

#include "nir/rules/operands.hpp"
#include "nir/rules/rule_table.hpp"
#include "nir/shapes/broadcast.hpp"
#include "nir/shapes/slices.hpp"
#include "nir/shapes/window.hpp"

namespace nir {
namespace {

// A grid of bins for each row of `rois`, which has this many columns.
Dims pooled_dims(const Inference& node, std::int64_t columns, std::int64_t height, std::int64_t width) {
  require(height > 0 && width > 0, Fault::attribute, "a region must have bins, but has {} by {}", height, width);
  const Dims image = dims_of_rank(node, 0, 4, "X");
  const Dims rois = dims_of_rank(node, 1, 2, "rois");
  require(!certainly_different(rois[1], columns), Fault::shape, "rois must have {} columns, but is {}", columns,
          node.type(1));
  return {rois[0], image[1], height, width};
}

void infer_roi_align(const op::RoiAlign& op, Inference& node) {
  require(op.sampling_ratio >= 0, Fault::attribute, "sampling_ratio must not be negative, but is {}",
          op.sampling_ratio);
  Dims dims = pooled_dims(node, 4, op.output_height, op.output_width);
  const auto count = agree(dims[0], dims_of_rank(node, 2, 1, "batch_indices")[0]);
  if (!count) reject(Fault::shape, "each region needs one batch index: {} and {}", node.type(1), node.type(2));
  dims[0] = *count;
  node.set_shape(0, std::move(dims));
}

void infer_max_roi_pool(const op::MaxRoiPool& op, Inference& node) {
  require(op.pooled_shape.size() == 2, Fault::attribute, "pooled_shape must have 2 elements, but has {}",
          op.pooled_shape.size());
  node.set_shape(0, pooled_dims(node, 5, op.pooled_shape[0], op.pooled_shape[1]));
}

void infer_col2im(const op::Col2Im& op, Inference& node) {
  const Dims columns = dims_of_rank(node, 0, 3, "input");
  const auto image = list_operand(node, 1, "image_shape");
  const auto block = list_operand(node, 2, "block_shape");
  if (!image || !block) return;
  require(image->size() == block->size() && !image->empty(), Fault::shape,
          "image_shape and block_shape must name the same axes, but have {} and {} elements", image->size(),
          block->size());
  expect_sizes(*image, "image_shape");
  const Dim places =
      product(window_output({.strides = op.strides, .dilations = op.dilations, .pads = op.pads}, *image, *block));
  const bool overflows = !places.is_number() && to_extents(*image) && to_extents(*block);
  require(!overflows && !certainly_different(places, columns[2]), Fault::shape,
          "the blocks have {} places, but input is {}", places, node.type(0));
  const Dim block_size = product(*block);
  const Dim channels = columns[1] / block_size;
  require(!certainly_different(channels * block_size, columns[1]), Fault::shape,
          "the rows of {} are no whole number of blocks of {} elements", node.type(0), block_size);
  Dims dims{columns[0], channels};
  dims.insert(dims.end(), image->begin(), image->end());
  node.set_shape(0, std::move(dims));
}

void infer_non_max_suppression(Inference& node) {
  const Dims boxes = dims_of_rank(node, 0, 3, "boxes");
  const Dims scores = dims_of_rank(node, 1, 3, "scores");
  require(agree(boxes[0], scores[0]) && agree(boxes[1], scores[2]) && agree(boxes[2], 4), Fault::shape,
          "boxes must be [batches,boxes,4] and scores [batches,classes,boxes]: {} and {}", node.type(0), node.type(1));
  expect_one_element(node, 2, "max_output_boxes_per_class");
  expect_one_element(node, 3, "iou_threshold");
  expect_one_element(node, 4, "score_threshold");
  node.set_shape(0, Dims{Dim(), 3});
}

}  // namespace

void add_regions_rules(RuleTable& table) {
  table.add<infer_roi_align, op::RoiAlign>();
  table.add<infer_max_roi_pool, op::MaxRoiPool>();
  table.add<infer_col2im, op::Col2Im>();
  table.add<infer_non_max_suppression, op::NonMaxSuppression>();
}

}  // namespace nir
