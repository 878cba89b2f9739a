#include <gtest/gtest.h>
#include <nir/expressions.hpp>
#include <nir/ops/control.hpp>
#include <nir/ops/shape.hpp>

#include "tests/support/operators.hpp"

namespace nir::test {
namespace {

using testing::HasSubstr;

class Control : public testing::Test {
 protected:
  Tensor result_of(Value value, const std::vector<Data>& inputs) {
    builder.output("y", value);
    return Evaluator(builder.finish()).run(inputs).front().tensor();
  }

  static std::function<Values()> gives(Value value) {
    return [=] { return Values{value}; };
  }

  Builder builder;
};

TEST_F(Control, IfJoinsItsBranches) {
  const Value flag = builder.input("flag", type("bool[]"));
  const Value a = builder.input("a", type("float32[N,2]"));
  const Value b = builder.input("b", type("float32[N,3]"));
  EXPECT_EQ(if_else(flag, gives(a), gives(b))[0].type(), type("float32[N,?]"));
  EXPECT_THAT(error_of([&] { if_else(flag, gives(a), gives(flag)); }),
              HasSubstr("the branches give output 0 different types: float32[N,2] and bool[]"));
}

TEST_F(Control, IfTypesTheLiveBranchAloneUnderAKnownCondition) {
  const Value flag = builder.input("flag", type("bool[]"));
  const Value x = builder.input("x", type("float32[2,3]"));
  const auto faulty = [&] { return Values{matmul(x, x)}; };
  const auto known = [&](bool truth) { return builder.constant(Tensor::scalar(truth)); };
  EXPECT_EQ(if_else(known(true), gives(x), faulty)[0].type(), type("float32[2,3]"));
  EXPECT_THAT(error_of([&] { if_else(known(false), gives(x), faulty); }), HasSubstr("inner dimensions differ"));
  EXPECT_THAT(error_of([&] { if_else(flag, gives(x), faulty); }), HasSubstr("inner dimensions differ"));
}

TEST(If, MayFailOnlyWhenTaken) {
  Builder builder({.bodies_may_fail = true});
  const Value flag = builder.input("flag", type("bool[]"));
  const Value x = builder.input("x", type("float32[1,2]"));
  builder.output("y", if_else(flag, [&] { return Values{-x}; }, [&] { return Values{matmul(x, x)}; })[0]);
  Evaluator evaluator(builder.finish());
  EXPECT_EQ(evaluator.run({Tensor::scalar(true), floats({1, 2}, {1, 2})})[0].tensor(), floats({1, 2}, {-1, -2}));
  EXPECT_THAT(error_of([&] { evaluator.run({Tensor::scalar(false), floats({1, 2}, {1, 2})}); }),
              HasSubstr("inner dimensions differ"));
}

TEST_F(Control, LoopKeepsTheShapesThatNoIterationChanges) {
  const Value limit = builder.input("limit", type("int64[]"));
  const Values state = while_loop(
      {builder.constant(Tensor::scalar<std::int64_t>(0)), builder.constant(floats({1, 2}, {1, 2}))},
      [&](const Values& now) { return now[0] < limit; },
      [](const Values& now) { return Values{now[0] + 1, concat({now[1], now[1] * 3})}; });
  EXPECT_EQ(state[0].type(), type("int64[]"));
  EXPECT_EQ(state[1].type(), type("float32[?,2]"));
  EXPECT_EQ(result_of(state[1], {Tensor::scalar<std::int64_t>(2)}), floats({4, 2}, {1, 2, 3, 6, 3, 6, 9, 18}));
}

TEST_F(Control, LoopRejectsABodyThatCannotRun) {
  const Value flag = builder.input("flag", type("bool[]"));
  const Value x = builder.input("x", type("float32[3]"));
  const auto loop = [&](const std::function<Value(Value)>& step) {
    return error_of([&] {
      while_loop({x}, [&](const Values&) { return flag; }, [&](const Values& now) { return Values{step(now[0])}; });
    });
  };
  EXPECT_THAT(loop([](Value now) { return now + floats({2}, {1, 2}); }), HasSubstr("float32[3] and float32[2]"));
  EXPECT_THAT(loop([](Value now) { return now > 0; }), HasSubstr("starts as float32[3], but the body returns bool[3]"));
}

TEST_F(Control, LoopAllowsABranchThatFitsOnlyLaterIterations) {
  const Value flag = builder.input("flag", type("bool[]"));
  const Value x = builder.input("x", type("float32[2]"));
  const auto body = [&](const Values& now) {
    return if_else(
        flag, [&] { return Values{concat({now[0], now[0]})}; },
        [&] { return Values{now[0] + floats({4}, {1, 2, 3, 4})}; });
  };
  EXPECT_EQ(while_loop({x}, [&](const Values&) { return flag; }, body)[0].type(), type("float32[?]"));
}

TEST_F(Control, LoopStacksAKnownNumberOfIterations) {
  const Value x = builder.input("x", type("float32[N]"));
  const BodyRecipe squares = [](Builder&, const Values& in) { return Values{in[1], in[0] * in[0]}; };
  const Value stacked = builder.add_node(op::Loop{}, {node(op::Size{}, {x})}, {.bodies = {squares}})[0];
  EXPECT_EQ(stacked.type(), type("int64[N]"));
  builder.output("y", stacked);
  Evaluator evaluator(builder.finish());
  EXPECT_EQ(evaluator.run({floats({4}, {0, 0, 0, 0})})[0].tensor(), integers({0, 1, 4, 9}));
  EXPECT_EQ(evaluator.run({floats({0}, {})})[0].tensor(), integers({}));
}

Values running_sum(Builder&, const Values& in) { return {in[0] + in[1], in[0] + in[1]}; }

TEST_F(Control, ScanFollowsAxesAndDirections) {
  const Value x = builder.input("x", type("float32[2,L]"));
  const op::Scan scan{.scan_input_axes = {1}, .scan_input_directions = {1}, .scan_output_axes = {-1}};
  const Value start = builder.constant(floats({2}, {0, 0}));
  const Value sums = builder.add_node(scan, {start, x}, {.outputs = 2, .bodies = {running_sum}})[1];
  EXPECT_EQ(sums.type(), type("float32[2,L]"));
  EXPECT_EQ(result_of(sums, {floats({2, 3}, {1, 2, 3, 10, 20, 30})}), floats({2, 3}, {3, 5, 6, 30, 50, 60}));
}

TEST_F(Control, ScanRejectsOperandsOfDifferentLengths) {
  const Values operands{builder.input("a", type("float32[2]")), builder.input("b", type("float32[3]"))};
  EXPECT_THAT(error_of([&] {
                builder.add_node(op::Scan{.num_scan_inputs = 2}, operands, {.outputs = 2, .bodies = {running_sum}});
              }),
              HasSubstr("the scanned operands differ in length: 2 and 3"));
}

}  // namespace
}  // namespace nir::test
