#include <nir/ops/regions.hpp>

#include "tests/support/operators.hpp"

namespace nir::test {
namespace {

using testing::HasSubstr;

Tensor image() { return floats({1, 1, 2, 2}, {1, 2, 3, 4}); }

TEST(RegionsFamily, RoiAlign) {
  const Tensor whole = floats({1, 4}, {0, 0, 2, 2});
  EXPECT_THAT(run(op::RoiAlign{}, {image(), whole, integers({0})}), is_near(floats({1, 1, 1, 1}, {2.5})));
  EXPECT_THAT(run(op::RoiAlign{.mode = op::RoiPooling::max}, {image(), whole, integers({0})}),
              is_near(floats({1, 1, 1, 1}, {4})));
  EXPECT_THAT(error_of([&] { run(op::RoiAlign{}, {image(), whole, integers({1})}); }), HasSubstr("batch index 1"));
  EXPECT_THAT(error_of([&] { run(op::RoiAlign{}, {image(), floats({1, 4}, {0, 0, 1e30F, 1}), integers({0})}); }),
              HasSubstr("roi_samples"));
  EXPECT_THAT(infer(op::RoiAlign{}, {"float32[1,1,2,2]", "float32[3,5]", "int64[3]"}), HasSubstr("4 columns"));
}

TEST(RegionsFamily, MaxRoiPool) {
  EXPECT_EQ(run(op::MaxRoiPool{{1, 3}}, {image(), floats({1, 5}, {0, 0, 0, 2, 1})}), floats({1, 1, 1, 3}, {3, 4, 0}));
  EXPECT_THAT(infer(op::MaxRoiPool{{0, 1}}, {"float32[1,1,2,2]", "float32[3,5]"}), HasSubstr("must have bins"));
}

TEST(RegionsFamily, Col2ImAddsOverlappingBlocks) {
  EXPECT_EQ(run(op::Col2Im{}, {floats({1, 2, 2}, {1, 2, 10, 20}), integers({3}), integers({2})}),
            floats({1, 1, 3}, {1, 12, 20}));
  EXPECT_THAT(infer(op::Col2Im{}, {"float32[1,2,3]", integers({3}), integers({2})}), HasSubstr("2 places"));
}

TEST(RegionsFamily, NonMaxSuppression) {
  const Tensor boxes = floats({1, 3, 4}, {0, 0, 1, 1, 1, 1.1F, 0, 0.1F, 5, 5, 6, 6});
  const Tensor scores = floats({1, 1, 3}, {0.5, 0.9F, 0.2F});
  EXPECT_EQ(run(op::NonMaxSuppression{}, {boxes, scores, integers({9}), floats({1}, {0.5})}),
            Tensor::of<std::int64_t>({2, 3}, {0, 0, 1, 0, 0, 2}));
  EXPECT_EQ(run(op::NonMaxSuppression{}, {boxes, scores}).extents(), (Extents{0, 3}));
  EXPECT_THAT(infer(op::NonMaxSuppression{}, {"float32[1,3,4]", "float32[1,1,2]"}), HasSubstr("boxes must be"));
}

}  // namespace
}  // namespace nir::test
