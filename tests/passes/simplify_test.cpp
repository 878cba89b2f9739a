#include <cmath>

#include <gtest/gtest.h>
#include <nir/expressions.hpp>
#include <nir/ops.hpp>
#include <nir/passes.hpp>

#include "tests/support/operators.hpp"

namespace nir::test {
namespace {

using Counts = std::map<std::string, std::int64_t>;
using testing::HasSubstr;

// Distinct values between 0.5 and 1.5.
Tensor weights(const Extents& extents, float phase = 0) {
  std::vector<float> values(static_cast<std::size_t>(element_count(extents)));
  for (float& value : values) value = 1 + std::sin(++phase) / 2;
  return floats(extents, values);
}

Graph graph_of(std::string_view input, const std::function<Value(Value)>& function) {
  Builder builder;
  builder.output("y", function(builder.input("x", type(input))));
  return builder.finish();
}

// What remains of a function, once it is known to compute the same.
Counts simplified(std::string_view input, const std::function<Value(Value)>& function) {
  const Graph graph = graph_of(input, function);
  const Graph smaller = simplify(graph);
  const Agreement agreement = check_agreement(graph, smaller);
  EXPECT_EQ(agreement.samples, 3) << agreement.obstacle;
  EXPECT_LT(agreement.largest_difference, 1e-5);
  EXPECT_EQ(smaller.name(smaller.inputs()[0]), "x");
  EXPECT_EQ(smaller.outputs()[0].name, "y");
  return count_operators(smaller);
}

Value normalized(Value x, std::int64_t channels) {
  const auto parameter = [&](float phase) { return weights({channels}, phase); };
  return node(op::BatchNormalization{}, {x, parameter(10), parameter(20), parameter(30), parameter(40)});
}

TEST(Simplify, FoldsConstantsAndDropsDeadNodes) {
  const auto function = [](Value x) {
    relu(x);
    return x * transpose(exp(x.builder->constant(weights({300, 2}))));
  };
  EXPECT_EQ(simplified("float32[2,300]", function), (Counts{{"Mul", 1}}));
}

TEST(Simplify, DoesNotBlowUpASmallModel) {
  const auto function = [](Value x) {
    return x + node(op::Expand{}, {x.builder->constant(weights({1})), integers({100'000})});
  };
  EXPECT_EQ(simplified("float32[1]", function), (Counts{{"Add", 1}, {"Expand", 1}}));
}

TEST(Simplify, RemovesIdentitiesAndMergesWhatBecomesEqual) {
  const auto function = [](Value x) {
    const Value same = node(op::Dropout{}, {node(op::Identity{}, {cast(1 * x / 1 - 0, ElementType::float32)})});
    return relu(x) + relu(node(op::Pad{}, {concat({same}), integers({0, 0})}));
  };
  EXPECT_EQ(simplified("float32[N]", function), (Counts{{"Add", 1}, {"Relu", 1}}));
}

TEST(Simplify, KeepsWhatOnlyLooksLikeAnIdentity) {
  EXPECT_EQ(simplified("float32[2]", [](Value x) { return x + 0; }), (Counts{{"Add", 1}}));  // -0 + 0 is 0
  EXPECT_EQ(simplified("float32[1]", [](Value x) { return x * floats({2}, {1, 1}); }), (Counts{{"Mul", 1}}));
  const auto reverse = [](Value x) {
    return node(op::Slice{}, {x, integers({-1}), integers({-9}), integers({0}), integers({-1})});
  };
  EXPECT_EQ(simplified("float32[3]", reverse), (Counts{{"Slice", 1}}));
}

TEST(Simplify, JoinsReshapesAndFoldsTheirTargets) {
  const auto split_heads = [](Value x) {
    return node(op::Reshape{}, {x, concat({node(op::Shape{.end = 2}, {x}), integers({2, 4})})});
  };
  EXPECT_EQ(simplified("float32[N,L,8]", split_heads), (Counts{{"Reshape", 1}}));
  const auto chain = [](Value x) { return reshape(node(op::Flatten{}, {reshape(x, {-1, 2, 3})}), {-1, 3}); };
  EXPECT_EQ(simplified("float32[N,6]", chain), (Counts{{"Reshape", 1}}));
  EXPECT_EQ(simplified("float32[4,6]", [](Value x) { return reshape(reshape(x, {24}), {4, 6}); }), Counts{});
}

TEST(Simplify, JoinsTransposes) {
  EXPECT_EQ(simplified("float32[2,3,4]", [](Value x) { return transpose(transpose(x, {1, 0, 2}), {0, 2, 1}); }),
            (Counts{{"Transpose", 1}}));
  EXPECT_EQ(simplified("float32[2,3,4]", [](Value x) { return transpose(transpose(x, {1, 2, 0}), {2, 0, 1}); }),
            Counts{});
}

TEST(Simplify, TakesAConstantBranch) {
  const auto function = [](Value x) {
    const Value is_wide = gather(node(op::Shape{}, {x}), 1) > 2;
    return if_else(is_wide, [&] { return Values{relu(x)}; }, [&] { return Values{sigmoid(x)}; })[0];
  };
  EXPECT_EQ(simplified("float32[N,3]", function), (Counts{{"Relu", 1}}));
  EXPECT_EQ(simplified("float32[N,2]", function), (Counts{{"Sigmoid", 1}}));
}

TEST(Simplify, FoldsBatchNormalizationIntoEachKindOfLayer) {
  const auto layer = [](const Op& op, const Extents& extents) {
    return [=](Value x) { return normalized(node(op, {x, weights(extents), weights({6}, 5)}), 6); };
  };
  EXPECT_EQ(simplified("float32[N,4,5]", layer(op::Conv{.group = 2}, {6, 2, 3})), (Counts{{"Conv", 1}}));
  EXPECT_EQ(simplified("float32[N,4,5]", layer(op::ConvTranspose{.group = 2}, {4, 3, 2})),
            (Counts{{"ConvTranspose", 1}}));
  EXPECT_EQ(simplified("float32[N,4]", layer(op::Gemm{.alpha = 2, .beta = 3}, {4, 6})), (Counts{{"Gemm", 1}}));
  EXPECT_EQ(simplified("float32[N,4]", layer(op::Gemm{.trans_b = true}, {6, 4})), (Counts{{"Gemm", 1}}));
}

TEST(Simplify, FusesMatMulAndAddOnlyWhereGemmFits) {
  const auto dense = [](Value x) { return normalized(weights({3}) + matmul(x, weights({4, 3})), 3); };
  EXPECT_EQ(simplified("float32[N,4]", dense), (Counts{{"Gemm", 1}}));
  const Counts unfused{{"Add", 1}, {"MatMul", 1}};
  EXPECT_EQ(simplified("float32[1,4]", [](Value x) { return matmul(x, weights({4, 3})) + weights({2, 3}); }), unfused);
  EXPECT_EQ(simplified("float32[N,2,4]", [](Value x) { return matmul(x, weights({4, 3})) + weights({3}); }), unfused);
}

TEST(Simplify, LeavesQuantizationAndItsRoundingAlone) {
  const auto function = [](Value x) {
    const Tensor scale = Tensor::scalar(0.1F);
    const Value codes = x.builder->constant(Tensor::of<std::int8_t>({2, 2}, {1, 2, 3, 4}));
    const Value w = transpose(node(op::DequantizeLinear{}, {codes, scale}));
    return node(op::QuantizeLinear{}, {matmul(x, w) + weights({2}), scale});
  };
  EXPECT_EQ(simplified("float32[N,2]", function),
            (Counts{{"Add", 1}, {"DequantizeLinear", 1}, {"MatMul", 1}, {"QuantizeLinear", 1}, {"Transpose", 1}}));
}

TEST(Agreement, CatchesAChangedResult) {
  const Graph original = graph_of("float32[4]", [](Value x) { return x * 2; });
  const Graph changed = graph_of("float32[4]", [](Value x) { return x * 2.02; });
  EXPECT_THAT(error_of([&] { check_agreement(original, changed); }), HasSubstr("output \"y\" differs by 0.01"));
}

TEST(Agreement, TriesOtherSizesForDimensionsOfOneName) {
  const Graph original = graph_of("float32[n,n]", [](Value x) { return node(op::Shape{}, {x}); });
  const Graph changed = graph_of("float32[n,n]", [](Value x) { return node(op::Shape{}, {transpose(x)}); });
  EXPECT_THAT(error_of([&] { check_agreement(original, changed); }), HasSubstr("differs"));
}

TEST(Agreement, SaysWhenNothingCouldBeCompared) {
  const Graph graph = graph_of("float32[4]", [](Value x) { return node(op::RandomNormalLike{}, {x}); });
  EXPECT_EQ(check_agreement(graph, graph).obstacle, "the model draws random numbers");
}

TEST(Extract, CutsOutThePartBetweenNamedValues) {
  const Graph graph = graph_of("float32[N]", [](Value x) {
    const Value a = named(x + 1, "a");
    return named(named(a * 2, "b") - x, "c") / 4;
  });
  const Graph middle = extract(graph, {"a"}, {"b"});
  EXPECT_EQ(count_operators(middle), (Counts{{"Mul", 1}}));
  EXPECT_EQ(Evaluator(middle).run({floats({1}, {3})})[0].tensor(), floats({1}, {6}));
  // The end also needs the graph's own input.
  EXPECT_EQ(Evaluator(extract(graph, {"b"}, {})).run({floats({1}, {9}), floats({1}, {1})})[0].tensor(),
            floats({1}, {2}));
  EXPECT_THAT(error_of([&] { extract(graph, {"c"}, {"a"}); }), HasSubstr("the outputs do not depend on \"c\""));
  EXPECT_THAT(error_of([&] { extract(graph, {}, {"d"}); }), HasSubstr("no value named \"d\""));
}

}  // namespace
}  // namespace nir::test
