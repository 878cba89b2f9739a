#include <cmath>
#include <limits>
#include <random>
#include <variant>

#include <gmock/gmock.h>
#include <nir/lower.hpp>
#include <nir/number.hpp>
#include <nir/ops.hpp>

#include "tests/support/operators.hpp"
#include "tests/verify/random_graphs.hpp"

namespace nir {
namespace {

using test::floats;
using testing::ElementsAre;
using testing::Field;
using testing::HasSubstr;

std::vector<double> outputs_at(const Network& network, const std::vector<double>& point) {
  return network.evaluate(point)[network.output()];
}

class LoweredOperator : public testing::TestWithParam<std::string> {};

TEST_P(LoweredOperator, EveryValueIsWhatTheEvaluatorComputes) {
  std::mt19937 random(std::hash<std::string>()(GetParam()));
  const Graph graph = test::random_graph(GetParam(), random);
  const Network network = lower(graph, {.name_every_value = true});
  EXPECT_THAT(opaque_nodes(graph), testing::IsEmpty());
  const std::vector<double> point = test::random_point(random);
  const auto layers = network.evaluate(point);
  int compared = 0;
  test::for_each_value(graph, network, point, [&](LayerId layer, const Layer::Value& value, const auto& expected) {
    const std::vector actual(std::from_range, std::span(layers[layer]).subspan(value.offset, value.size()));
    EXPECT_THAT(actual, testing::Pointwise(testing::DoubleNear(1e-12), expected)) << value.name;
    ++compared;
  });
  EXPECT_GT(compared, 10);
}

INSTANTIATE_TEST_SUITE_P(, LoweredOperator, testing::ValuesIn(test::recipe_names()),
                         [](const auto& test) { return test.param; });

INSTANTIATE_TEST_SUITE_P(Curved, LoweredOperator, testing::ValuesIn(test::curved_recipe_names()),
                         [](const auto& test) { return test.param; });

class Lower : public testing::Test {
 protected:
  Value scalar(float value) { return builder.constant(Tensor::scalar(value)); }

  Graph finish(Value result) {
    builder.output("y", result);
    return builder.finish();
  }

  Builder builder;
  Value x = builder.input("x", test::type("float32[1]"));
};

TEST_F(Lower, ChargesForTheRoundingOfComputedConstants) {
  const Value third = builder.add(op::Div{}, {scalar(1), scalar(3)});
  const Network network = lower(finish(builder.add(op::Mul{}, {x, builder.add(op::Div{}, {third, scalar(7)})})));
  const auto& affine = std::get<layer::Affine>(network[network.output()].operation);
  const Number weight(outputs_at(network, {1}).at(0));
  const Number radius = weight * Number(affine.relative_error);
  EXPECT_LE(weight - radius, Number(1.0) / Number(21.0));
  EXPECT_GE(weight + radius, Number(1.0) / Number(21.0));
  EXPECT_LT(affine.relative_error, 1e-15);
}

TEST_F(Lower, ChargesNothingWhereNothingIsRounded) {
  const Value halved = builder.add(op::Div{}, {x, scalar(2)});
  const Network network = lower(finish(builder.add(op::Sum{}, {halved, scalar(1e30F), scalar(0.1F)})));
  for (const Layer& layer : network.layers().subspan(1)) {
    EXPECT_EQ(std::get<layer::Affine>(layer.operation).relative_error, 0);
  }
}

TEST_F(Lower, ProvesNothingFromAConstantThatCancels) {
  const Value third = builder.add(op::Div{}, {scalar(1), scalar(3)});
  const Value nothing = builder.add(op::Sub{}, {builder.add(op::Mul{}, {third, scalar(3)}), scalar(1)});
  EXPECT_TRUE(std::isnan(outputs_at(lower(finish(builder.add(op::Add{}, {x, nothing}))), {1}).at(0)));
}

TEST_F(Lower, NeverDividesIntegersAsReals) {
  constexpr std::int64_t too_many_to_fold = 1 << 16;
  const Value sevens = builder.constant(Tensor::list(std::vector<std::int64_t>(too_many_to_fold, 7)));
  const Value scales = builder.add(op::Div{}, {builder.constant(floats({1}, {3})), scalar(3)});
  const Value resized = builder.add(op::Resize{}, {sevens, {}, scales});
  const Value halves = builder.add(op::Div{}, {resized, builder.constant(test::integers({2}))});
  const Network network = lower(finish(builder.add(op::Mul{}, {x, builder.add(op::Cast{}, {halves})})));
  EXPECT_EQ(outputs_at(network, {1}).at(0), 3);
}

TEST_F(Lower, TakesAnInfiniteLimitForNone) {
  constexpr float infinity = std::numeric_limits<float>::infinity();
  const Network network = lower(finish(builder.add(op::Clip{}, {x, scalar(-infinity), scalar(infinity)})));
  EXPECT_EQ(network.output(), Network::input);
}

TEST_F(Lower, JoinsInputsAndOutputsInOrder) {
  const Value codes = builder.input("codes", test::type("uint8[2]"));
  builder.output("sum", builder.add(op::Add{}, {builder.add(op::Cast{}, {codes}), x}));
  builder.output("stored", scalar(7));
  const Network network = lower(finish(x));
  EXPECT_THAT(outputs_at(network, {0.5, 1, 2}), ElementsAre(1.5, 2.5, 7, 0.5));
  EXPECT_EQ(network.output_values()[2].offset, 3);
}

TEST_F(Lower, InlinesFunctionsAndKnownBranches) {
  const BodyRecipe magnitude = [](Builder& scope, const Values& inputs) {
    return Values{scope.add(op::Abs{}, inputs)};
  };
  const BodyRecipe curved = [&](Builder& scope, const Values&) { return Values{scope.add(op::Sigmoid{}, {x})}; };
  const BodyRecipe call = [&](Builder& scope, const Values&) {
    return scope.add_node(op::Call{.name = "Magnitude"}, {x}, {.bodies = {magnitude}});
  };
  const Values chosen =
      builder.add_node(op::If{}, {builder.constant(Tensor::scalar(false))}, {.bodies = {curved, call}});
  EXPECT_THAT(outputs_at(lower(finish(chosen.front())), {-2}), ElementsAre(2));
}

TEST_F(Lower, NamesWhatItCannotBoundInAFunctionAfterTheCall) {
  const BodyRecipe look_up = [](Builder& scope, const Values& inputs) {
    const Value index = scope.add(op::Cast{.to = ElementType::int64}, inputs);
    return Values{
        scope.add(op::Neg{}, {scope.add(op::GatherElements{}, {scope.constant(floats({2}, {1, 2})), index})})};
  };
  const Values called = builder.add_node(op::Call{.name = "LookUp"}, {x}, {.name = "table", .bodies = {look_up}});
  EXPECT_THAT(opaque_nodes(finish(called.front())),
              ElementsAre(testing::AllOf(Field(&Diagnostic::node, "table"),
                                         Field(&Diagnostic::message, testing::StartsWith("a computed operand")))));
}

TEST_F(Lower, ListsEveryObstacleThatAnOutputDependsOn) {
  builder.add(op::RandomUniformLike{}, {x}, "unused");
  const Value noise = builder.add(op::RandomNormalLike{}, {builder.add(op::Asin{}, {x})}, "noise");
  const Graph graph =
      finish(builder.add(op::Dropout{}, {noise, scalar(0.5), builder.constant(Tensor::scalar(true))}, "noisy"));
  EXPECT_THAT(obstacles(graph), ElementsAre(Field(&Diagnostic::node, "noise"), Field(&Diagnostic::node, "noisy")));
  EXPECT_THAT(test::error_of([&] { lower(graph); }), testing::AllOf(HasSubstr("\"noise\""), HasSubstr("\"noisy\"")));
}

TEST_F(Lower, RunsWhatItCannotBound) {
  const Value index = builder.add(op::Cast{.to = ElementType::int64}, {x});
  const Value entry = builder.add(op::GatherElements{}, {builder.constant(floats({2}, {0.5, -0.25})), index}, "entry");
  const Graph graph = finish(builder.add(op::Add{}, {builder.add(op::Asin{}, {entry}), builder.add(op::Neg{}, {x})}));
  EXPECT_THAT(obstacles(graph), testing::IsEmpty());
  EXPECT_THAT(opaque_nodes(graph), ElementsAre(Field(&Diagnostic::node, "entry")));
  const Network network = lower(graph);
  EXPECT_THAT(outputs_at(network, {1.5}), ElementsAre(testing::DoubleNear(std::asin(-0.25) - 1.5, 1e-6)));
  EXPECT_THAT(outputs_at(network, {2.5}), ElementsAre(testing::IsNan()));
}

TEST_F(Lower, NeedsFixedShapesThoughOpenOnesAreNoObstacle) {
  const Value batch = builder.input("batch", test::type("float32[N,2]"));
  const Graph graph = finish(builder.add(op::Reshape{}, {batch, builder.add(op::Shape{}, {batch})}));
  EXPECT_THAT(obstacles(graph), testing::IsEmpty());
  EXPECT_THAT(test::error_of([&] { lower(graph); }), HasSubstr("float32[N,2]"));
}

TEST_F(Lower, RefusesANetworkPastTheLimit) {
  const Graph graph = finish(builder.add(op::Expand{}, {x, builder.constant(test::integers({1 << 15, 1 << 15}))}));
  EXPECT_THAT(test::error_of([&] { lower(graph); }), HasSubstr("lowered_entries"));
}

}  // namespace
}  // namespace nir
