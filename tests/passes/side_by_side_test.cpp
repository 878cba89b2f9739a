#include <gtest/gtest.h>
#include <nir/evaluator.hpp>
#include <nir/expressions.hpp>
#include <nir/passes.hpp>

#include "tests/support/operators.hpp"

namespace nir::test {
namespace {

// Its weight is too large for the builder to merge by content.
Graph scaled(std::string_view input, float factor) {
  Builder builder;
  const Value x = builder.input("x", type(input));
  builder.output("y", x * builder.constant(Tensor::of<float>({5000, 1, 1}, std::vector(5000, factor))));
  return builder.finish();
}

TEST(SideBySide, EqualModelsAreOne) {
  const Graph graph = side_by_side(scaled("float32[2]", 3), scaled("float32[2]", 3));
  EXPECT_EQ(graph.inputs().size(), 1);
  EXPECT_EQ(graph.outputs()[0].value, graph.outputs()[1].value);
}

TEST(SideBySide, InputsMayDifferInOnesButNotInLayout) {
  const Graph graph = side_by_side(scaled("float32[2]", 3), scaled("float32[1,2]", 4));
  const std::vector<Data> results = Evaluator(graph).run({floats({2}, {1, 2})});
  EXPECT_EQ(results[0].tensor().to_reals()[1], 6);
  EXPECT_EQ(results[1].tensor().to_reals()[1], 8);
  EXPECT_THROW(side_by_side(scaled("float32[2,3]", 3), scaled("float32[3,2]", 3)), Error);
}

}  // namespace
}  // namespace nir::test
