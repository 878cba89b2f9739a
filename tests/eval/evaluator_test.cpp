#include <gtest/gtest.h>
#include <nir/expressions.hpp>
#include <nir/ops/generator.hpp>
#include <nir/ops/shape.hpp>

#include "tests/support/operators.hpp"

namespace nir::test {
namespace {

using testing::HasSubstr;

Graph graph_of(std::string_view input, const std::function<Value(Value)>& function) {
  Builder builder;
  builder.output("y", function(builder.input("x", type(input))));
  return builder.finish();
}

TEST(Evaluator, NamesBothShapesOfAMisfitInput) {
  Evaluator evaluator(graph_of("float32[N,2]", [](Value x) { return relu(x); }));
  EXPECT_EQ(error_of([&] { evaluator.run({floats({1, 3}, {1, 2, 3})}); }),
            "input \"x\" must be float32[N,2], but is float32[1,3]");
  EXPECT_EQ(error_of([&] { evaluator.run({}); }), "the model has 1 inputs, but 0 are given");
}

TEST(Evaluator, FollowsShapesAndShapeOperandsThatChangeBetweenRuns) {
  Evaluator evaluator(graph_of("int64[N]", [](Value x) { return node(op::Reshape{}, {integers({1, 2, 3, 4}), x}); }));
  for (const Extents& shape : {Extents{2, 2}, {4, 1}, {4}}) {
    EXPECT_EQ(evaluator.run({integers(shape)})[0].tensor().extents(), shape);
  }
  EXPECT_THAT(error_of([&] { evaluator.run({integers({5})}); }), HasSubstr("(Reshape)"));
  EXPECT_EQ(evaluator.run({integers({4})})[0].tensor(), integers({1, 2, 3, 4}));
}

TEST(Evaluator, ReturnsIntermediateValues) {
  const Graph graph = graph_of("float32[]", [](Value x) { return named(x * 2, "doubled") + 1; });
  const std::vector<Data> results = Evaluator(graph, {.results = {*graph.find("doubled")}}).run({Tensor::scalar(4.0F)});
  EXPECT_EQ(results[0].tensor(), Tensor::scalar(8.0F));
}

TEST(Evaluator, RoundsEachValueToItsTypeUnlessAskedForFloat64) {
  for (const ElementType element : {ElementType::float16, ElementType::float32}) {
    const double large = element == ElementType::float16 ? 0x1p11 : 0x1p24;
    const Graph graph = graph_of(to_string(Type::tensor(element)), [&](Value x) { return x + large - large; });
    const Tensor one = Tensor::scalar(1.0).as(element);
    EXPECT_EQ(Evaluator(graph).run({one})[0].tensor(), Tensor::scalar(0.0).as(element));
    EXPECT_EQ(Evaluator(graph, {.precision = Precision::float64}).run({one})[0].tensor(), Tensor::scalar(1.0));
  }
}

TEST(Evaluator, ComputesWhatNoInputAffectsOnce) {
  const Tensor weights = Tensor::zeros(ElementType::float32, {1000});
  const Graph graph = graph_of("float32[]", [&](Value x) { return x * exp(x.builder->constant(weights)); });
  std::vector<std::string_view> computed;
  Evaluator evaluator(graph,
                      {.observe = [&](const Graph&, const Node& node, auto) { computed.push_back(node.op.name()); }});
  evaluator.run({Tensor::scalar(1.0F)});
  EXPECT_EQ(evaluator.run({Tensor::scalar(3.0F)})[0].tensor().values<float>()[999], 3);
  EXPECT_THAT(computed, testing::ElementsAre("Exp", "Mul", "Mul"));
}

TEST(Evaluator, DrawsTheSameNumbersFromTheSameSeed) {
  const Graph graph = graph_of(
      "float32[2]", [](Value x) { return node(op::RandomNormalLike{}, {x}) - node(op::RandomNormalLike{}, {x}); });
  const Tensor zeros = floats({2}, {0, 0});
  const auto drawn = [&](std::uint64_t seed) { return Evaluator(graph, {.seed = seed}).run({zeros})[0].tensor(); };
  EXPECT_EQ(drawn(1), drawn(1));
  EXPECT_NE(drawn(1), drawn(2));
  EXPECT_NE(drawn(1), zeros);
}

TEST(Evaluator, StopsAnEndlessLoop) {
  const Graph graph = graph_of("float32[]", [](Value x) {
    return while_loop({x}, [](const Values& now) { return now[0] > 0; }, std::identity())[0];
  });
  std::stop_source source;
  int nodes = 0;
  const auto stop_soon = [&](const Graph&, const Node&, auto) {
    static_cast<void>(++nodes > 9 && source.request_stop());
  };
  Evaluator evaluator(graph, {.stop = source.get_token(), .observe = stop_soon});
  EXPECT_THAT(error_of([&] { evaluator.run({Tensor::scalar(1.0F)}); }), HasSubstr("the run was stopped"));
}

TEST(Evaluator, RefusesATensorPastItsLimit) {
  const Graph graph = graph_of("int64[1]", [](Value x) { return node(op::ConstantOfShape{}, {x}); });
  EXPECT_THAT(error_of([&] { Evaluator(graph, {.max_tensor_bytes = 1000}).run({integers({251})}); }),
              HasSubstr("float32[251] is past the limit of 1000 on tensor bytes"));
}

TEST(Evaluator, ReturnsStringsThatOutliveItsInputs) {
  const Graph graph = graph_of("string[1]", [](Value x) { return concat({x, x}); });
  const std::string text(100, 'a');
  const Tensor result = Evaluator(graph).run({Tensor::of_strings({1}, {text})})[0].tensor();
  EXPECT_EQ(result, Tensor::of_strings({2}, {text, text}));
}

}  // namespace
}  // namespace nir::test
