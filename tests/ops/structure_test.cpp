#include <gtest/gtest.h>
#include <nir/ops/structure.hpp>

#include "tests/support/operators.hpp"

namespace nir::test {
namespace {

using testing::HasSubstr;

TEST(Constant, HasItsTensorsTypeAndValue) {
  const Tensor value = floats({2, 1}, {1, 2});
  EXPECT_EQ(infer(op::Constant{value}, {}), "float32[2,1]");
  EXPECT_EQ(run(op::Constant{value}, {}), value);
}

TEST(Constant, TakesNoOperand) {
  EXPECT_EQ(infer(op::Constant{}, {"float32[1]"}), "operand-count: it takes at most 0 operands, but has 1");
}

TEST(Opaque, HasTheDeclaredResultsAndIsNotRun) {
  Builder builder;
  const Value x = builder.input("x", type("float32[2]"));
  const Value y = builder.add(op::Opaque{.domain = "acme", .name = "Warp", .results = {type("int8[N]")}}, {x}, "warp");
  EXPECT_EQ(y.type(), type("int8[N]"));
  builder.output("y", y);
  EXPECT_EQ(error_of([&] { Evaluator(builder.finish()); }), "node \"warp\" (Warp): nir cannot run acme.Warp");
}

TEST(Call, IsTypedAndRunThroughItsBody) {
  Builder builder;
  const BodyRecipe swap = [](Builder&, const Values& inputs) { return Values{inputs[1], inputs[0]}; };
  const Values operands{builder.input("a", type("float32[N]")), Value{}, builder.constant(integers({7}))};
  const Values results = builder.add_node(op::Call{.name = "Swap"}, operands, {.outputs = 2, .bodies = {swap}});
  EXPECT_EQ(results[0].info().constant, integers({7}));
  EXPECT_EQ(results[1].type(), type("float32[N]"));
  EXPECT_THAT(error_of([&] { builder.add_node(op::Call{.name = "Swap"}, operands, {.outputs = 3, .bodies = {swap}}); }),
              HasSubstr("the node has 3 results, but its function has 2"));

  builder.output("y", results[1]);
  EXPECT_EQ(Evaluator(builder.finish()).run({floats({1}, {3})})[0].tensor(), floats({1}, {3}));
}

}  // namespace
}  // namespace nir::test
