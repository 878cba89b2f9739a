#include <limits>

#include <nir/ops/resampling.hpp>

#include "tests/support/operators.hpp"

namespace nir::test {
namespace {

using testing::HasSubstr;

using enum op::Interpolation;
using enum op::ResizeCoordinates;

Tensor resized(const op::Resize& op, const Tensor& list, std::int64_t size) {
  return run(op, {list, std::nullopt, std::nullopt, integers({size})});
}

TEST(ResamplingFamily, ResizeInfersItsShape) {
  EXPECT_EQ(infer(op::Resize{}, {"float32[N,H,10]", "", floats({3}, {1, 2, 0.7F})}), "float32[N,2*H,7]");
  EXPECT_EQ(infer(op::Resize{.axes = {-1}}, {"float32[N,4]", "", "float32[1]"}), "float32[N,?]");
  EXPECT_EQ(infer(op::Resize{.keep_aspect_ratio_policy = op::AspectRatioPolicy::not_larger},
                  {"float32[2,4]", "", floats({0}, {}), integers({3, 3})}),
            "float32[2,3]");
  EXPECT_THAT(infer(op::Resize{}, {"float32[4]"}), HasSubstr("either scales or sizes"));
  EXPECT_THAT(infer(op::Resize{}, {"float32[4]", "", floats({1}, {0})}), HasSubstr("must be positive"));
  EXPECT_THAT(infer(op::Resize{}, {"float32[0]", "", "", integers({2})}), HasSubstr("cannot grow"));
}

TEST(ResamplingFamily, NearestBreaksTiesAsAsked) {
  const Tensor list = integers({1, 2, 3, 4});
  EXPECT_EQ(resized({}, list, 2), integers({1, 3}));
  EXPECT_EQ(resized({.nearest_mode = op::NearestMode::round_prefer_ceil}, list, 2), integers({2, 4}));
  const op::Resize floors{.coordinate_transformation_mode = asymmetric, .nearest_mode = op::NearestMode::floor};
  EXPECT_EQ(run(floors, {integers({0, 1, 2, 3, 4, 5, 6}), std::nullopt, floats({1}, {0.6F})}), integers({0, 1, 3, 5}));
}

TEST(ResamplingFamily, AnInexactScaleKeepsItsTies) {
  // Around the centre 3, the points lie at 0.5, 2.17, 3.83 and 5.5.
  const op::Resize symmetric{.coordinate_transformation_mode = half_pixel_symmetric,
                             .nearest_mode = op::NearestMode::round_prefer_ceil};
  EXPECT_EQ(run(symmetric, {integers({0, 1, 2, 3, 4, 5, 6}), std::nullopt, floats({1}, {0.6F})}),
            integers({1, 2, 4, 6}));
}

TEST(ResamplingFamily, LinearAndCubicBlend) {
  EXPECT_THAT(resized({.mode = linear}, floats({2}, {0, 4}), 4), is_near(floats({4}, {0, 1, 3, 4})));
  EXPECT_THAT(resized({.coordinate_transformation_mode = align_corners, .mode = linear}, floats({2}, {0, 3}), 4),
              is_near(floats({4}, {0, 1, 2, 3})));
  EXPECT_THAT(resized({.antialias = true, .mode = linear}, floats({4}, {0, 8, 0, 0}), 2), is_near(floats({2}, {3, 1})));
  // Halfway, Keys' weights are -3/32, 19/32, 19/32 and -3/32.
  EXPECT_THAT(resized({.mode = cubic}, floats({4}, {0, 32, 0, 0}), 2), is_near(floats({2}, {19, -3})));
  EXPECT_EQ(resized({.mode = cubic}, Tensor::list<std::uint8_t>({0, 32, 0, 0}), 2),
            Tensor::list<std::uint8_t>({19, 0}));
}

TEST(ResamplingFamily, CropsExtrapolate) {
  const op::Resize crop{.coordinate_transformation_mode = tf_crop_and_resize, .extrapolation_value = 9, .mode = linear};
  EXPECT_THAT(run(crop, {floats({3}, {0, 2, 4}), floats({2}, {0.25, 1.25}), std::nullopt, integers({3})}),
              is_near(floats({3}, {1, 3, 9})));
}

Tensor sampled(const op::GridSample& op, const std::vector<float>& points) {
  return run(op, {floats({1, 1, 3}, {1, 2, 4}), floats({1, std::ssize(points), 1}, points)})
      .reshaped({std::ssize(points)});
}

TEST(ResamplingFamily, GridSamplePads) {
  const float infinity = std::numeric_limits<float>::infinity();
  EXPECT_THAT(sampled({.align_corners = true}, {0.5, 1.5, infinity}), is_near(floats({3}, {3, 2, 0})));
  EXPECT_THAT(sampled({true, linear, op::GridPadding::border}, {1.5, -infinity}), is_near(floats({2}, {4, 1})));
  EXPECT_THAT(sampled({true, linear, op::GridPadding::reflection}, {1.5, -3}), is_near(floats({2}, {3, 4})));
  EXPECT_THAT(sampled({true, nearest}, {-0.5, 0.5}), is_near(floats({2}, {1, 4})));
  EXPECT_THAT(infer(op::GridSample{}, {"float32[1,1,4,4]", "float32[1,2,2,3]"}), HasSubstr("each spatial axis"));
}

}  // namespace
}  // namespace nir::test
