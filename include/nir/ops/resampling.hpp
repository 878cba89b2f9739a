#pragma once

#include <cstdint>
#include <vector>

#include <nir/op.hpp>

/// Operators that read a tensor between its elements.
namespace nir::op {

BOOST_DEFINE_FIXED_ENUM_CLASS(Interpolation, std::uint8_t, nearest, linear, cubic)
/// How a position in Resize's result maps to one in its operand. Only opset 11 has the last.
BOOST_DEFINE_FIXED_ENUM_CLASS(ResizeCoordinates, std::uint8_t, half_pixel, half_pixel_symmetric, pytorch_half_pixel,
                              align_corners, asymmetric, tf_crop_and_resize, tf_half_pixel_for_nn)
BOOST_DEFINE_FIXED_ENUM_CLASS(NearestMode, std::uint8_t, round_prefer_floor, round_prefer_ceil, floor, ceil)
BOOST_DEFINE_FIXED_ENUM_CLASS(AspectRatioPolicy, std::uint8_t, stretch, not_larger, not_smaller)

/// Stretches or shrinks `axes`, by `scales` or to `sizes`.
struct Resize {
  static constexpr Schema schema{.name = "Resize",
                                 .signature = "X:T roi?:float scales?:float32 sizes?:int64 -> Y:T",
                                 .where = "T=tensor",
                                 .since = 10,
                                 .moves = "X"};
  bool antialias = false;
  std::vector<std::int64_t> axes;
  ResizeCoordinates coordinate_transformation_mode = ResizeCoordinates::half_pixel;
  float cubic_coeff_a = -0.75F;
  bool exclude_outside = false;
  float extrapolation_value = 0;
  AspectRatioPolicy keep_aspect_ratio_policy = AspectRatioPolicy::stretch;
  Interpolation mode = Interpolation::nearest;
  NearestMode nearest_mode = NearestMode::round_prefer_floor;

  bool crops() const { return coordinate_transformation_mode == ResizeCoordinates::tf_crop_and_resize; }
  bool only_moves() const { return mode == Interpolation::nearest && (!crops() || extrapolation_value == 0); }
};
BOOST_DESCRIBE_STRUCT(Resize, (),
                      (antialias, axes, coordinate_transformation_mode, cubic_coeff_a, exclude_outside,
                       extrapolation_value, keep_aspect_ratio_policy, mode, nearest_mode))

BOOST_DEFINE_FIXED_ENUM_CLASS(GridPadding, std::uint8_t, zeros, border, reflection)

/// Samples each channel at the points of `grid`, whose coordinates run from -1 to 1, the last axis first.
struct GridSample {
  static constexpr Schema schema{
      .name = "GridSample", .signature = "X:T grid:float -> Y:T", .where = "T=tensor", .since = 16};
  bool align_corners = false;
  Interpolation mode = Interpolation::linear;
  GridPadding padding_mode = GridPadding::zeros;
};
BOOST_DESCRIBE_STRUCT(GridSample, (), (align_corners, mode, padding_mode))

}  // namespace nir::op
