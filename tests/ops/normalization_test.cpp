#include <limits>

#include <gtest/gtest.h>
#include <nir/ops/normalization.hpp>

#include "tests/support/operators.hpp"

namespace nir::test {
namespace {

using testing::HasSubstr;

TEST(Softmax, DoesNotOverflowAndIgnoresMaskedElements) {
  const float masked = -std::numeric_limits<float>::infinity();
  const Tensor x = floats({3}, {1000, masked, 1000});
  EXPECT_EQ(run(op::Softmax{}, {x}), floats({3}, {0.5, 0, 0.5}));
  EXPECT_THAT(run(op::LogSoftmax{}, {x}), is_near(floats({3}, {-0.6931472F, masked, -0.6931472F})));
  EXPECT_EQ(run(op::Hardmax{}, {x}), floats({3}, {1, 0, 0}));
  EXPECT_EQ(infer(op::Softmax{.axis = 2}, {"float32[N,3]"}), "bad-attribute: axis 2 is out of range for rank 2");
}

TEST(BatchNormalization, UsesTheGivenStatisticsOrThoseOfTheBatch) {
  const std::vector<std::optional<Tensor>> operands{floats({2, 1}, {1, 5}), floats({1}, {3}), floats({1}, {10}),
                                                    floats({1}, {1}), floats({1}, {16})};
  EXPECT_EQ(run(op::BatchNormalization{.epsilon = 0}, operands), floats({2, 1}, {10, 13}));
  const op::BatchNormalization training{.epsilon = 0, .momentum = 0.5, .training_mode = true};
  EXPECT_THAT(evaluate(training, operands, 3),
              testing::ElementsAre(floats({2, 1}, {7, 13}), floats({1}, {2}), floats({1}, {10})));
}

TEST(BatchNormalization, NeedsOneNumberForEachChannel) {
  const Operand fits = "float32[3]";
  EXPECT_EQ(infer(op::BatchNormalization{}, {"float32[N,3,8]", fits, fits, "float32[4]", fits}),
            "shape-mismatch: the mean must have the shape [3] to fit float32[N,3,8], but is float32[4]");
  EXPECT_THAT(infer(op::BatchNormalization{}, {"float32[N,3]", fits, fits, fits, fits}, 3),
              HasSubstr("one result outside training mode"));
}

TEST(GroupNormalization, NeedsChannelsThatDivideIntoItsGroups) {
  const Operand fits = "float32[6]";
  EXPECT_EQ(infer(op::GroupNormalization{.num_groups = 4}, {"float32[N,6,2]", fits, fits}),
            "shape-mismatch: the channels of float32[N,6,2] do not divide into 4 groups");
  EXPECT_THAT(infer(op::GroupNormalization{.num_groups = 0}, {"float32[N,6]", fits, fits}), HasSubstr("positive"));
  EXPECT_THAT(infer(op::InstanceNormalization{}, {fits, fits, fits}), HasSubstr("a batch and a channel axis"));
}

TEST(LayerNormalization, IsAccurateFarFromZero) {
  const std::vector<std::optional<Tensor>> operands{floats({1, 2}, {100'000, 100'004}), floats({2}, {1, 3})};
  EXPECT_THAT(evaluate(op::LayerNormalization{.epsilon = 0}, operands, 3),
              testing::ElementsAre(floats({1, 2}, {-1, 3}), floats({1, 1}, {100'002}), floats({1, 1}, {0.5})));
}

TEST(LayerNormalization, KeepsItsStatisticsInTheStashType) {
  EXPECT_EQ(infer(op::LayerNormalization{.axis = 1}, {"float16[N,3,4]", "float16[3,4]"}, 2),
            "float16[N,3,4], float32[N,1,1]");
  EXPECT_THAT(infer(op::LayerNormalization{}, {"float32[N,3]", "float32[4]"}), HasSubstr("does not broadcast"));
  EXPECT_THAT(infer(op::RMSNormalization{}, {"float32[N,3]", "float32[4]"}), HasSubstr("does not broadcast"));
  EXPECT_THAT(infer(op::microsoft::SkipLayerNormalization{}, {"float32[N,3]", "float32[N,3]", "float32[4]"}),
              HasSubstr("gamma must have the shape [3]"));
}

TEST(Normalization, OfNothingIsEmpty) {
  const Tensor nothing = floats({2, 0}, {});
  EXPECT_EQ(run(op::Softmax{}, {nothing}), nothing);
  EXPECT_EQ(run(op::LayerNormalization{}, {nothing, floats({0}, {})}), nothing);
}

TEST(LpNormalization, LeavesZerosAlone) {
  EXPECT_THAT(run(op::LpNormalization{.p = 1}, {floats({2, 2}, {-1, 3, 0, 0})}),
              is_near(floats({2, 2}, {-0.25, 0.75, 0, 0})));
  EXPECT_EQ(infer(op::LpNormalization{.p = 3}, {"float32[2]"}), "bad-attribute: p must be 1 or 2, but is 3");
}

TEST(MeanVarianceNormalization, NeedsItsAxes) {
  EXPECT_EQ(infer(op::MeanVarianceNormalization{}, {"float32[2,2]"}),
            "bad-attribute: axis 2 is out of range for rank 2");
}

TEST(LRN, AnEvenWindowReachesFurtherForwards) {
  const Tensor x = floats({1, 3}, {1, 2, 4});
  EXPECT_THAT(run(op::LRN{.size = 2, .alpha = 2, .beta = 1, .bias = 0}, {x}),
              is_near(floats({1, 3}, {0.2F, 0.1F, 0.25})));
  EXPECT_THAT(run(op::LRN{.size = std::numeric_limits<std::int64_t>::max()}, {x}), is_near(x));
  EXPECT_EQ(infer(op::LRN{.size = 0}, {"float32[1,3]"}), "bad-attribute: size must be positive, but is 0");
}

}  // namespace
}  // namespace nir::test
