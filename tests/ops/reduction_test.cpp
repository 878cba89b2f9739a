#include <cmath>
#include <limits>

#include <gtest/gtest.h>
#include <nir/ops/reduction.hpp>

#include "tests/support/operators.hpp"

namespace nir::test {
namespace {

constexpr float infinity = std::numeric_limits<float>::infinity();
constexpr float nan = std::numeric_limits<float>::quiet_NaN();

TEST(Reduce, SaysWhatIsCertainOfTheShape) {
  EXPECT_EQ(infer(op::ReduceSum{}, {"float32[N,3,4]", integers({-1, 0})}), "float32[1,3,1]");
  EXPECT_EQ(infer(op::ReduceSum{.keepdims = false}, {"float32[...]"}), "float32[]");
  EXPECT_EQ(infer(op::ReduceSum{.noop_with_empty_axes = true}, {"float32[N,3]", "int64[0]"}), "float32[N,3]");
  EXPECT_EQ(infer(op::ReduceSum{}, {"float32[N,1,4]", "int64[1]"}), "float32[?,1,?]");
  EXPECT_EQ(infer(op::ReduceSum{.keepdims = false}, {"float32[N,1,4]", "int64[2]"}), "float32[?]");
  EXPECT_EQ(infer(op::ReduceMax{}, {"float32[2]", integers({1})}), "bad-attribute: axis 1 is out of range for rank 1");
}

TEST(Reduce, TakesAxesThatAreApart) {
  const Tensor x = floats({2, 2, 2}, {1, -2, 3, 4, 5, 6, -7, 8});
  const Tensor axes = integers({0, 2});
  EXPECT_EQ(run(op::ReduceSum{.keepdims = false}, {x, axes}), floats({2}, {10, 8}));
  EXPECT_EQ(run(op::ReduceSumSquare{.keepdims = false}, {x, axes}), floats({2}, {66, 138}));
  EXPECT_EQ(run(op::ReduceMin{}, {x, axes}), floats({1, 2, 1}, {-2, -7}));
}

TEST(Reduce, OverNoAxisStillAppliesItsFormula) {
  EXPECT_EQ(run(op::ReduceSumSquare{.noop_with_empty_axes = true}, {floats({2}, {-2, 3})}), floats({2}, {4, 9}));
}

TEST(Reduce, OfNothingIsTheNeutralElement) {
  const Tensor nothing = floats({2, 0}, {});
  const Tensor axes = integers({1});
  EXPECT_EQ(run(op::ReduceProd{}, {nothing, axes}), floats({2, 1}, {1, 1}));
  EXPECT_EQ(run(op::ReduceLogSumExp{}, {nothing, axes}), floats({2, 1}, {-infinity, -infinity}));
  EXPECT_EQ(run(op::ReduceMax{}, {Tensor::list<std::int8_t>({})}), Tensor::list<std::int8_t>({-128}));
  EXPECT_EQ(run(op::ReduceMin{}, {Tensor::list<bool>({})}), Tensor::list<bool>({true}));
  EXPECT_EQ(run(op::ReduceMean{}, {integers({})}), integers({0}));
}

TEST(ReduceSum, LosesNoSmallTermsToALargeOne) {
  std::vector<float> terms(1001, 1);
  terms.front() = 0x1p24F;
  EXPECT_EQ(run(op::ReduceSum{}, {Tensor::list(terms)}), floats({1}, {0x1p24F + 1000}));
}

TEST(ReduceMean, OfIntegersDoesNotOverflow) {
  const Tensor large = Tensor::list<std::int32_t>({2'000'000'000, 2'000'000'003});
  EXPECT_EQ(run(op::ReduceMean{}, {large}), Tensor::list<std::int32_t>({2'000'000'001}));
}

TEST(ReduceLogSumExp, DoesNotOverflow) {
  const Tensor x = floats({2, 2}, {1000, 1000, infinity, 0});
  EXPECT_THAT(run(op::ReduceLogSumExp{}, {x, integers({1})}), is_near(floats({2, 1}, {1000.6931F, infinity}), 1e-4));
}

TEST(ReduceMax, FindsANaNWhereverItIs) {
  for (std::int64_t position = 0; position < 37; ++position) {
    std::vector<float> values(37, 1);
    values[position] = nan;
    EXPECT_THAT(run(op::ReduceMax{}, {Tensor::list(values)}), is_near(floats({1}, {nan})));
    EXPECT_EQ(run(op::ArgMin{}, {Tensor::list(values)}), integers({position}));
  }
}

TEST(ArgMax, TakesTheFirstOrTheLastOfEqualElements) {
  const Tensor x = floats({4}, {1, 3, 3, 2});
  EXPECT_EQ(run(op::ArgMax{}, {x}), integers({1}));
  EXPECT_EQ(run(op::ArgMax{.select_last_index = true}, {x}), integers({2}));
  EXPECT_EQ(infer(op::ArgMax{.axis = 1}, {"float32[N,0]"}),
            "shape-mismatch: there is no element to pick along axis 1 of float32[N,0]");
}

TEST(Cumulative, RunsEitherWay) {
  const Tensor x = integers({2, 3, 4});
  const Tensor axis = Tensor::scalar<std::int32_t>(0);
  EXPECT_EQ(run(op::CumSum{}, {x, axis}), integers({2, 5, 9}));
  EXPECT_EQ(run(op::CumProd{.exclusive = true, .reverse = true}, {x, axis}), integers({12, 4, 1}));
  EXPECT_EQ(infer(op::CumSum{}, {"int64[3]", integers({-2})}), "bad-attribute: axis -2 is out of range for rank 1");
}

TEST(TopK, KeepsEqualElementsInOrderAndRanksNaNHighest) {
  const std::vector<std::optional<Tensor>> operands{floats({5}, {2, 7, nan, 7, 1}), integers({3})};
  EXPECT_EQ(evaluate(op::TopK{}, operands, 2).back(), integers({2, 1, 3}));
  EXPECT_EQ(evaluate(op::TopK{.largest = false}, operands, 2).back(), integers({4, 0, 1}));
}

TEST(TopK, NeedsEnoughElements) {
  EXPECT_EQ(infer(op::TopK{}, {"float32[N,5]", "int64[1]"}, 2), "float32[N,?], int64[N,?]");
  EXPECT_EQ(infer(op::TopK{}, {"float32[5]", integers({6})}, 2),
            "bad-value: K must lie between 0 and 5, the length of axis -1 of float32[5], but is 6");
}

}  // namespace
}  // namespace nir::test
