#include <cstdint>

#include <nir/ops/pooling.hpp>

#include "tests/support/operators.hpp"

namespace nir::test {
namespace {

using testing::HasSubstr;

TEST(PoolRules, DropAWindowThatStartsInThePadding) {
  EXPECT_EQ(infer(op::MaxPool{.ceil_mode = true, .kernel_shape = {2}, .strides = {2}}, {"int8[N,3,5]"}, 2),
            "int8[N,3,3], int64[N,3,3]");
  EXPECT_EQ(
      infer(op::MaxPool{.ceil_mode = true, .kernel_shape = {2}, .pads = {1, 1}, .strides = {2}}, {"float32[1,1,5]"}),
      "float32[1,1,3]");
}

TEST(PoolRules, RejectWhatDoesNotFit) {
  EXPECT_THAT(infer(op::MaxPool{.kernel_shape = {2}}, {"float32[1,1,4,4]"}), HasSubstr("kernel_shape must have 2"));
  EXPECT_THAT(infer(op::AveragePool{.kernel_shape = {5}}, {"float32[1,1,4]"}), HasSubstr("spans 5"));
  EXPECT_THAT(infer(op::LpPool{.kernel_shape = {1}, .p = 0}, {"float32[1,1,4]"}), HasSubstr("p must"));
  EXPECT_THAT(infer(op::GlobalMaxPool(), {"float32[4]"}), HasSubstr("batch and channels"));
  EXPECT_THAT(infer(op::MaxUnpool{.kernel_shape = {2}}, {"float32[1,1,2]", "int64[1,1,3]"}), HasSubstr("the indices"));
}

TEST(MaxPool, NeverPicksThePadding) {
  EXPECT_EQ(run(op::MaxPool{.kernel_shape = {2}, .pads = {1, 1}}, {floats({1, 1, 4}, {-1, -3, -2, -4})}),
            floats({1, 1, 5}, {-1, -1, -2, -2, -4}));
}

TEST(MaxPool, TakesNoTimeOverAHugeKernel) {
  constexpr std::int64_t huge = std::int64_t{1} << 40;
  const op::MaxPool pool{.kernel_shape = {huge, huge}, .pads = {huge - 2, 0, 0, huge - 2}};
  EXPECT_EQ(run(pool, {floats({1, 1, 2, 2}, {1, 4, 3, 2})}), floats({1, 1, 1, 1}, {4}));
}

TEST(AveragePool, CountsPaddingButNotTheOverhang) {
  op::AveragePool pool{.ceil_mode = true, .kernel_shape = {3}, .pads = {1, 0}, .strides = {3}};
  const Tensor x = floats({1, 1, 4}, {2, 4, 6, 8});
  EXPECT_EQ(run(pool, {x}), floats({1, 1, 2}, {3, 7}));
  pool.count_include_pad = true;
  EXPECT_EQ(run(pool, {x}), floats({1, 1, 2}, {2, 7}));
}

TEST(GlobalPools, ReduceEachChannel) {
  const Tensor x = floats({1, 2, 2}, {3, -4, 0, 2});
  EXPECT_EQ(run(op::GlobalMaxPool(), {x}), floats({1, 2, 1}, {3, 2}));
  EXPECT_EQ(run(op::GlobalAveragePool(), {x}), floats({1, 2, 1}, {-0.5, 1}));
  EXPECT_THAT(run(op::GlobalLpPool(), {x}), is_near(floats({1, 2, 1}, {5, 2})));
  EXPECT_THAT(run(op::LpPool{.kernel_shape = {2}, .p = 1}, {x}), is_near(floats({1, 2, 1}, {7, 2})));
}

TEST(MaxUnpool, ChecksItsIndices) {
  const auto with = [](std::int64_t index) {
    return run(op::MaxUnpool{.kernel_shape = {2}},
               {floats({1, 1, 1}, {5}), Tensor::of<std::int64_t>({1, 1, 1}, {index})});
  };
  EXPECT_EQ(with(1), floats({1, 1, 2}, {0, 5}));
  EXPECT_THAT(error_of([&] { with(2); }), HasSubstr("[0, 2)"));
}

}  // namespace
}  // namespace nir::test
