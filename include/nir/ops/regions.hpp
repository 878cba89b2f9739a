#pragma once

#include <cstdint>
#include <vector>

#include <nir/op.hpp>

/// Operators on boxes and blocks of an image.
namespace nir::op {

BOOST_DEFINE_FIXED_ENUM_CLASS(RoiCoordinates, std::uint8_t, half_pixel, output_half_pixel)
BOOST_DEFINE_FIXED_ENUM_CLASS(RoiPooling, std::uint8_t, avg, max)

/// Pools interpolated samples over a grid of bins in each region `[x1, y1, x2, y2]`.
struct RoiAlign {
  static constexpr Schema schema{
      .name = "RoiAlign", .signature = "X:T rois:T batch_indices:int64 -> Y:T", .where = "T=float", .since = 10};
  RoiCoordinates coordinate_transformation_mode = RoiCoordinates::half_pixel;
  RoiPooling mode = RoiPooling::avg;
  std::int64_t output_height = 1;
  std::int64_t output_width = 1;
  std::int64_t sampling_ratio = 0;
  float spatial_scale = 1;
};
BOOST_DESCRIBE_STRUCT(RoiAlign, (),
                      (coordinate_transformation_mode, mode, output_height, output_width, sampling_ratio,
                       spatial_scale))

/// The largest pixel in each of a grid of bins in each region `[batch, x1, y1, x2, y2]`.
struct MaxRoiPool {
  static constexpr Schema schema{
      .name = "MaxRoiPool", .signature = "X:T rois:T -> Y:T", .where = "T=float", .required = "pooled_shape"};
  std::vector<std::int64_t> pooled_shape;
  float spatial_scale = 1;
};
BOOST_DESCRIBE_STRUCT(MaxRoiPool, (), (pooled_shape, spatial_scale))

/// Adds up sliding blocks, given as columns, into an image.
struct Col2Im {
  static constexpr Schema schema{.name = "Col2Im",
                                 .signature = "input:T image_shape:int64 block_shape:int64 -> output:T",
                                 .where = "T=tensor",
                                 .since = 18};
  std::vector<std::int64_t> dilations;
  std::vector<std::int64_t> pads;
  std::vector<std::int64_t> strides;
};
BOOST_DESCRIBE_STRUCT(Col2Im, (), (dilations, pads, strides))

/// Rows `[batch, class, box]` of the best boxes, leaving out each that overlaps a better one too much.
struct NonMaxSuppression {
  static constexpr Schema schema{
      .name = "NonMaxSuppression",
      .signature =
          "boxes:float32 scores:float32 max_output_boxes_per_class?:int64 iou_threshold?:float32 "
          "score_threshold?:float32 -> selected_indices:int64",
      .since = 10};
  bool center_point_box = false;
};
BOOST_DESCRIBE_STRUCT(NonMaxSuppression, (), (center_point_box))

}  // namespace nir::op
