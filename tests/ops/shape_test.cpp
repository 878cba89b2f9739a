#include <nir/ops/indexing.hpp>
#include <nir/ops/movement.hpp>
#include <nir/ops/shape.hpp>

#include "tests/support/operators.hpp"

namespace nir::test {
namespace {

using testing::HasSubstr;

TEST(ShapeFamily, ShapeClampsItsRange) {
  const Tensor data = Tensor::zeros(ElementType::float32, {2, 3, 4});
  EXPECT_EQ(run(op::Shape{.start = -2}, {data}), integers({3, 4}));
  EXPECT_EQ(run(op::Shape{.end = 9, .start = -9}, {data}), integers({2, 3, 4}));
  EXPECT_EQ(run(op::Shape{.end = 1, .start = 7}, {data}), integers({}));
  EXPECT_EQ(run(op::Size{}, {data}), Tensor::scalar<std::int64_t>(24));
  EXPECT_EQ(infer(op::Shape{}, {"float32[...]"}), "int64[?]");
}

TEST(ShapeFamily, ReshapeResolvesZeroAndMinusOne) {
  EXPECT_EQ(infer(op::Reshape{}, {"float32[N,3,4]", integers({0, -1})}), "float32[N,12]");
  EXPECT_EQ(infer(op::Reshape{}, {"float32[?,3,4]", integers({0, -1, 2})}), "float32[?,6,2]");
  EXPECT_EQ(infer(op::Reshape{}, {"float32[N,3,4]", integers({-1, 12})}), "float32[N,12]");
  EXPECT_EQ(infer(op::Reshape{}, {"float32[...]", integers({0, -1, 2})}), "float32[?,?,2]");
  EXPECT_EQ(infer(op::Reshape{.allowzero = true}, {"float32[0,3]", integers({3, 0})}), "float32[3,0]");
  EXPECT_EQ(infer(op::Reshape{}, {"float32[6]", "int64[3]"}), "float32[?,?,?]");
}

TEST(ShapeFamily, ReshapeFollowsSymbolicTargets) {
  Builder builder;
  const Value x = builder.input("x", type("float32[B,L,32]"));
  const Value leading = builder.add(op::Gather{}, {builder.add(op::Shape{}, {x}), builder.constant(integers({1, 0}))});
  const Value target = builder.add(op::Concat{}, {leading, builder.constant(integers({4, -1}))});
  EXPECT_EQ(builder.add(op::Reshape{}, {x, target}).type(), type("float32[L,B,4,8]"));
}

TEST(ShapeFamily, ReshapeRejectsWhatCannotFit) {
  EXPECT_THAT(infer(op::Reshape{}, {"float32[2,3]", integers({5})}), HasSubstr("cannot reshape float32[2,3] to [5]"));
  EXPECT_THAT(infer(op::Reshape{}, {"float32[2,3]", integers({4, -1})}), HasSubstr("cannot reshape"));
  EXPECT_THAT(infer(op::Reshape{}, {"float32[2,3]", integers({-1, -1})}), HasSubstr("one -1"));
  EXPECT_THAT(infer(op::Reshape{}, {"float32[6]", integers({6, 0})}), HasSubstr("does not have"));
  EXPECT_THAT(infer(op::Reshape{}, {"float32[0,3]", integers({0, -1})}), HasSubstr("any size"));
}

TEST(ShapeFamily, FlattenSqueezeAndUnsqueeze) {
  EXPECT_EQ(infer(op::Flatten{.axis = -1}, {"float32[2,3,N]"}), "float32[6,N]");
  EXPECT_EQ(infer(op::Flatten{.axis = 2}, {"float32[2,3]"}), "float32[6,1]");
  EXPECT_THAT(infer(op::Flatten{.axis = 3}, {"float32[2,3]"}), HasSubstr("axis 3"));
  EXPECT_EQ(infer(op::Squeeze{}, {"float32[1,3,1]"}), "float32[3]");
  EXPECT_EQ(infer(op::Squeeze{}, {"float32[1,N]"}), "float32[...]");
  EXPECT_EQ(infer(op::Squeeze{}, {"float32[N,3,1]", integers({-1, 0})}), "float32[3]");
  EXPECT_THAT(infer(op::Squeeze{}, {"float32[2,3]", integers({1})}), HasSubstr("must have size 1"));
  EXPECT_EQ(infer(op::Unsqueeze{}, {"float32[?,3]", integers({-1, 1})}), "float32[?,1,3,1]");
  EXPECT_THAT(infer(op::Unsqueeze{}, {"float32[3]", integers({2})}), HasSubstr("axis 2"));
}

TEST(ShapeFamily, NewDimensionsCopyNothing) {
  const Tensor data = floats({2, 2}, {1, 2, 3, 4});
  EXPECT_EQ(run(op::Reshape{}, {data, integers({4})}).bytes().data(), data.bytes().data());
  EXPECT_EQ(run(op::Identity{}, {data}).bytes().data(), data.bytes().data());
  EXPECT_EQ(infer(op::Identity{}, {"sequence<float32[2]>"}), "sequence<float32[2]>");
}

}  // namespace
}  // namespace nir::test
