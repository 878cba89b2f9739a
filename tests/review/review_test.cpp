#include <vector>

#include <gtest/gtest.h>
#include <nir/builder.hpp>
#include <nir/cost.hpp>
#include <nir/diff.hpp>
#include <nir/layer_table.hpp>
#include <nir/ops/activation.hpp>
#include <nir/ops/linear.hpp>
#include <nir/profile.hpp>

namespace nir {
namespace {

// From [N,2] through a product to [N,3], and a Relu.
Graph dense(float last_weight) {
  Builder builder;
  const Value x = builder.input("x", Type::tensor(ElementType::float32, Dims{Dim::symbol("N"), 2}));
  const Value weights = builder.constant(Tensor::of<float>({2, 3}, {1, 2, 3, 4, 5, last_weight}));
  builder.output("y", builder.add(op::Relu{}, {builder.add(op::MatMul{}, {x, weights})}));
  return builder.finish();
}

TEST(Review, CostsFollowFromTheShapes) {
  const Dim batch = Dim::symbol("N");
  const Cost total = layer_table(dense(6)).total.cost;
  EXPECT_EQ(total.parameters, 6);
  EXPECT_EQ(total.multiply_adds, batch * 6);
  EXPECT_EQ(total.activation_bytes, batch * 24);
  EXPECT_EQ(peak_activation_bytes(dense(6)), batch * (8 + 12));
  EXPECT_EQ(profile(dense(6), {Tensor::zeros(ElementType::float32, {5, 2})}).peak_bytes, 5 * (8 + 12));
}

TEST(Review, AnEstimateWorksOutQuotientsAndMaxima) {
  const Dim size = Dim::symbol("H");
  EXPECT_EQ(estimate(max((size + 1) / 3, 7) * size), 43 * 128);
  EXPECT_FALSE(estimate(Dim()));
}

TEST(Review, AnIndexBelongsToTheModuleBeforeIt) {
  EXPECT_EQ(module_of("/layers.0/mlp/up/MatMul", 2), "layers.0/mlp");
  EXPECT_EQ(module_of("layers.0.mlp.up.MatMul", 1), "layers.0");
  EXPECT_EQ(module_of("/1/mlp/MatMul", 1), "1");
  EXPECT_EQ(module_of("net/conv/Relu;net/other/Conv2D", 9), "net/conv");
  EXPECT_EQ(module_of("Conv_3", 1), "");
}

TEST(Review, ADiffMeasuresAWeight) {
  EXPECT_TRUE(diff({.graph = dense(6)}, {.graph = dense(6)}).changes.empty());
  const std::vector<Change> changes = diff({.graph = dense(6)}, {.graph = dense(8)}).changes;
  ASSERT_EQ(changes.size(), 1);
  ASSERT_TRUE(changes.front().delta);
  EXPECT_EQ(changes.front().delta->largest, 2);
}

}  // namespace
}  // namespace nir
