#include <chrono>
#include <cmath>
#include <cstdint>
#include <string_view>

#include <gmock/gmock.h>
#include <nir/builder.hpp>
#include <nir/lower.hpp>
#include <nir/ops.hpp>
#include <nir/verify.hpp>

#include "tests/verify/networks.hpp"

namespace nir::test {
namespace {

using ::testing::Contains;
using ::testing::ElementsAre;

class Replay : public ::testing::Test {
 protected:
  Value input(ElementType type) { return builder.input("x", Type::tensor(type, Dims{2})); }
  Value constant(float value) { return builder.constant(Tensor::scalar(value)); }

  void finish(Value output) {
    builder.output("y", output);
    graph = builder.finish();
  }

  VerifyResult ask(std::string_view assertions, bool require_float64 = false) const {
    return verify(graph, lower(graph), on_the_square(assertions),
                  {.timeout = std::chrono::seconds(60), .threads = 2, .require_float64 = require_float64});
  }

  Witness witness(std::string_view assertions) const { return ask(assertions).witness.value_or(Witness{}); }

  Builder builder;
  Graph graph;
};

TEST_F(Replay, RoundsAWitnessIntoItsRange) {
  finish(builder.add(op::Relu{}, {input(ElementType::float32)}));
  const Witness found = witness("(assert (<= X_0 0.1)) (assert (>= Y_0 0.09999999))");
  EXPECT_THAT(found.inputs, Contains(std::nextafter(0.1F, 0.0F)));
  EXPECT_TRUE(found.nearest_inputs.empty());
}

TEST_F(Replay, KeepsAWitnessOffAStrictEnd) {
  finish(builder.add(op::Relu{}, {input(ElementType::float16)}));
  EXPECT_THAT(witness("(assert (< X_0 1)) (assert (>= Y_0 0.9995))").inputs, Contains(1 - 0x1p-11));
}

TEST_F(Replay, TakesTheNearestFloatWhereARangeHoldsNone) {
  finish(builder.add(op::Relu{}, {input(ElementType::float32)}));
  const Witness found = witness("(assert (and (>= X_1 0.1) (<= X_1 0.1) (>= Y_0 0.5)))");
  EXPECT_THAT(found.inputs, Contains(0.1F));
  EXPECT_THAT(found.nearest_inputs, ElementsAre(1));
}

TEST_F(Replay, MakesNoCounterexampleOfTheStepToTheNearestFloat) {
  finish(builder.add(op::Relu{}, {input(ElementType::float32)}));
  EXPECT_EQ(ask("(assert (and (>= X_1 0.1) (<= X_1 0.1) (> Y_1 0.1)))").verdict, Verdict::unsat);
}

TEST_F(Replay, GivesAnIntegerInputWholeNumbersOnly) {
  finish(builder.add(op::Cast{.to = ElementType::float32}, {input(ElementType::int8)}));
  EXPECT_THAT(witness("(assert (>= Y_0 0.6)) (assert (<= Y_1 -0.6))").inputs, ElementsAre(1, -1));
  EXPECT_NE(ask("(assert (and (>= X_0 0.2) (<= X_0 0.4)))").verdict, Verdict::sat);
}

TEST_F(Replay, LabelsACounterexampleThatNeedsRounding) {
  // In float32, 3 * (1 + 2^-23) / 4 is a tie that rounds up, to 0.75 + 2^-23; only that reaches the threshold.
  finish(builder.add(op::Mul{}, {input(ElementType::float32), constant(3)}));
  constexpr std::string_view reaches = R"(
    (assert (and (>= X_0 0.25) (<= X_0 0.25000004) (>= Y_0 0.7500001)))
  )";
  const VerifyResult as_it_runs = ask(reaches);
  EXPECT_EQ(as_it_runs.verdict, Verdict::sat);
  EXPECT_FALSE(as_it_runs.witness.value_or(Witness{}).holds_in_float64);
  EXPECT_EQ(ask(reaches, true).verdict, Verdict::unknown);
}

TEST_F(Replay, RefusesAnIntegerOutputThatNoDoubleHolds) {
  input(ElementType::float32);
  finish(builder.constant(Tensor::list<std::int64_t>({(std::int64_t{1} << 53) + 1, 0})));
  EXPECT_THAT([&] { ask("(assert (<= Y_0 9007199254740992))"); },
              ::testing::ThrowsMessage<Error>(::testing::HasSubstr("below 2^53")));
}

TEST_F(Replay, ReportsNothingThatTheModelDoesNotDo) {
  const Value large = constant(0x1p30F);
  finish(builder.add(op::Sub{}, {builder.add(op::Add{}, {input(ElementType::float32), large}), large}));
  EXPECT_EQ(ask("(assert (>= Y_0 0.5))").verdict, Verdict::unknown);
}

}  // namespace
}  // namespace nir::test
