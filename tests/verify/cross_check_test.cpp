#include "src/verify/tasks/cross_check.hpp"

#include <functional>
#include <random>
#include <string>
#include <vector>

#include <gtest/gtest.h>
#include <nir/bounds.hpp>
#include <nir/expressions.hpp>
#include <nir/lower.hpp>
#include <nir/ops/quantized.hpp>
#include <nir/ops/unary.hpp>
#include <nir/verify.hpp>
#include <nir/vnnlib.hpp>

#include "tests/verify/random_graphs.hpp"

namespace nir {
namespace {

constexpr std::int64_t size = 64;

Graph graph_of(const std::function<Values(Value)>& formula) {
  Builder builder;
  for (const Value result : formula(builder.input("x", Type::tensor(ElementType::float32, Dims{size})))) {
    builder.output("y" + std::to_string(result.id.index), result);
  }
  return builder.finish();
}

Query within(double lower, double upper, std::size_t inputs = size) {
  return box_query(std::vector(inputs, InputRange{Number(lower), Number(upper)}), 0);
}

std::string complaint(const std::function<void()>& work) {
  try {
    work();
  } catch (const Error& error) {
    return error.diagnostics().front().code + ": " + error.what();
  }
  return "";
}

std::string complaint(const Graph& graph, const Graph& lowered, const Query& query) {
  return complaint([&] { verifier::cross_check(graph, lower(lowered), query, {}); });
}

Value requantized(Value x, float scale) {
  const Value codes = node(op::QuantizeLinear{}, {x, Tensor::scalar(scale)});
  return named(node(op::DequantizeLinear{}, {named(codes, "codes"), Tensor::scalar(scale)}), "real");
}

/// Each step doubles an error, so the last value says nothing of the first one's digits.
Value doubled(Value x, double last_factor) {
  for (int step = 0; step < 80; ++step) x = named(1 - (abs(x - 0.5) * (step < 79 ? 1.9 : last_factor)), "tent");
  return x;
}

TEST(CrossCheck, NoVerdictOrRangeComesFromAWrongNetwork) {
  const Graph graph = graph_of([](Value x) { return Values{relu(x)}; });
  const Network wrong = lower(graph_of([](Value x) { return Values{abs(x)}; }));
  EXPECT_TRUE(complaint([&] { verify(graph, wrong, within(-1, 1)); }).starts_with("internal-error"));
  EXPECT_TRUE(complaint([&] { compute_bounds(graph, wrong, within(-1, 1)); }).starts_with("internal-error"));
}

TEST(CrossCheck, FindsOutputsThatHaveShifted) {
  const Graph graph = graph_of([](Value x) { return Values{node(op::Neg{}, {x}), relu(x)}; });
  const Graph shifted = graph_of([](Value x) { return Values{gather(-x, Tensor::list<std::int64_t>({0})), relu(x)}; });
  EXPECT_TRUE(complaint(graph, shifted, within(1, 2)).contains("has 1 elements in the one, and 64"));
}

TEST(CrossCheck, NamesASmallFaultBehindMuchAmplification) {
  const Graph graph = graph_of([](Value x) { return Values{doubled(x, 1.9)}; });
  const Graph wrong = graph_of([](Value x) { return Values{doubled(x, 1.901)}; });
  EXPECT_EQ(complaint(graph, graph, within(0, 1)), "");
  EXPECT_TRUE(complaint(graph, wrong, within(0, 1)).contains("tent_79"));
}

TEST(CrossCheck, FindsAWrongScaleButAllowsEitherCodeAtATie) {
  const Graph graph = graph_of([](Value x) { return Values{requantized(requantized(x, 0.1F), 0.2F)}; });
  const Graph wrong = graph_of([](Value x) { return Values{requantized(requantized(x, 0.1F), 0.21F)}; });
  EXPECT_EQ(complaint(graph, graph, within(0, 20)), "");
  EXPECT_NE(complaint(graph, wrong, within(0, 20)), "");
}

TEST(CrossCheck, RaisesNoAlarmWhereRoundingDecides) {
  const std::vector<std::function<Value(Value)>> formulas{
      [](Value x) { return (x + 1e17) - 1e17; },
      [](Value x) { return node(op::Floor{}, {(x / 49) * 49}); },
      [](Value x) { return node(op::Sign{}, {((x / 3) * 3) - x}); },
      [](Value x) { return node(op::Sin{}, {(x / 3) * 1e30}); },
      [](Value x) { return 1 / (((x / 7) * 7) - x); },
      [](Value x) { return softmax(x * 1e4); },
      [](Value x) { return sigmoid(exp(x * 1e3) - exp(x * 999)); },
      [](Value x) { return cast(log(-x) * 0 > -1, ElementType::float32); },
      [](Value x) {
        const Value third = x.builder->constant(Tensor::scalar(1.0 / 3));
        return (x - x + cast(cast(third, ElementType::float16), ElementType::float32) - 0.3333) * 1e9;
      },
  };
  for (const auto& formula : formulas) {
    const Graph graph = graph_of([&](Value x) { return Values{formula(x)}; });
    for (const Query& query : {within(1, 1), within(0, 0), within(0.5, 100)}) {
      EXPECT_EQ(complaint(graph, graph, query), "") << "formula " << &formula - formulas.data();
    }
  }
}

// The jump makes the outputs differ, so that every layer is looked at.
TEST(CrossCheck, EveryLoweredOperatorPassesLayerByLayer) {
  std::vector<std::string> recipes = test::recipe_names();
  recipes.append_range(test::curved_recipe_names());
  std::mt19937 random(1);  // NOLINT(cert-msc51-cpp, bugprone-random-generator-seed)
  for (const std::string& recipe : recipes) {
    const Graph inner = test::random_graph(recipe, random);
    Builder builder;
    const Value x = builder.input("x", inner.type(inner.inputs().front()));
    builder.output("y", builder.splice(inner, {x}).front());
    builder.output("jump", node(op::Sin{}, {(x / 3) * 1e30}));
    const Graph graph = builder.finish();
    for (const double radius : {1.0, 1e4}) EXPECT_EQ(complaint(graph, graph, within(-radius, radius, 2)), "") << recipe;
  }
}

}  // namespace
}  // namespace nir
