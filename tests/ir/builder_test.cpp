#include <gtest/gtest.h>
#include <nir/expressions.hpp>
#include <nir/ops.hpp>

#include "tests/support/operators.hpp"

namespace nir::test {
namespace {

using testing::ElementsAre;
using testing::HasSubstr;

TEST(Builder, MergesEqualSubexpressionsAndKeepsTheirNames) {
  Builder builder;
  const Value x = builder.input("x", type("float32[N]"));
  const Value first = named(relu(x + 1), "first");
  const Value second = named(relu(x + 1), "second");
  EXPECT_EQ(first, second);
  EXPECT_THAT(first.info().names, ElementsAre("first", "second"));
  EXPECT_EQ(builder.graph().nodes().size(), 4);
  EXPECT_NE(relu(x + 2), first);
}

TEST(Builder, MergesLargeConstantsWithoutReadingThem) {
  Builder builder;
  const auto weights = [] { return Tensor::deferred(ElementType::float32, {1000}, [](auto) { ADD_FAILURE(); }); };
  const Tensor shared = weights();
  EXPECT_EQ(builder.constant(shared), builder.constant(shared));
  EXPECT_NE(builder.constant(shared), builder.constant(weights()));
  EXPECT_EQ(relu(builder.constant(shared)).type(), type("float32[1000]"));
}

TEST(Builder, NeverMergesRandomNodesOrBodiesThatHoldOne) {
  Builder builder;
  const Value x = builder.input("x", type("float32[2]"));
  const Value flag = builder.input("flag", type("bool[]"));
  const auto noise = [&] { return Values{node(op::RandomNormalLike{}, {x})}; };
  const auto plain = [&] { return Values{relu(x)}; };
  EXPECT_NE(noise(), noise());
  EXPECT_NE(if_else(flag, plain, noise), if_else(flag, plain, noise));
  EXPECT_EQ(if_else(flag, plain, plain), if_else(flag, plain, plain));
}

TEST(Builder, NamesTheLineOfAnIllTypedNode) {
  Builder builder;
  const Value x = builder.input("x", type("float32[1,50]"));
  const Value w = builder.input("w", type("float32[64,10]"));
  const std::string line = "builder_test.cpp:" + std::to_string(__LINE__ + 1);
  const std::string error = error_of([&] { return relu(matmul(x, w) + 1); });
  EXPECT_EQ(error, "node \"" + line + "\" (MatMul): inner dimensions differ: float32[1,50] and float32[64,10]");
}

TEST(Builder, RejectsANumberThatTheOtherOperandCannotHold) {
  Builder builder;
  const Value codes = builder.input("codes", type("uint8[2]"));
  EXPECT_EQ((codes + 255).type(), type("uint8[2]"));
  EXPECT_THAT(error_of([&] { return codes + 256; }), HasSubstr("must have one element type"));
  EXPECT_THAT(error_of([&] { return codes * 0.5; }), HasSubstr("must have one element type"));
}

TEST(Builder, ReportsEachFaultOnceAndGoesOn) {
  std::vector<std::string> faults;
  Builder builder({.on_fault = [&](const Error& error) { faults.push_back(error.diagnostics().front().node); }});
  const Value x = builder.input("x", type("float32[2,3]"));
  const Value broken = builder.add(op::MatMul{}, {x, x}, "first");
  const Value after = builder.add(op::MatMul{}, {broken, x}, "follows");
  builder.add(op::Not{}, {x}, "second");
  EXPECT_THAT(faults, ElementsAre("first", "second"));
  EXPECT_FALSE(after.type().is_known());
  EXPECT_THAT(error_of([&] { Evaluator(builder.finish()); }), HasSubstr("node \"second\" (Not)"));
}

TEST(Builder, FollowsSymbolsThroughShapeArithmetic) {
  Builder builder;
  const Value x = builder.input("x", type("float32[N,L,32]"));
  const Value shape = node(op::Shape{}, {x});
  const Value rows = node(op::Unsqueeze{}, {gather(shape, 0) * gather(shape, 1), integers({0})});
  const Value y = node(op::Reshape{}, {x, concat({rows, integers({4, -1})})});
  EXPECT_EQ(to_string(y.type()), "float32[L*N,4,8]");
}

TEST(Builder, GivesUniqueNames) {
  Builder builder;
  const Value x = builder.input("h", type("float32[]"));
  EXPECT_THAT(named(x + 1, "h").info().names, ElementsAre("h_1"));
  EXPECT_THAT(named(x + 2, "h").info().names, ElementsAre("h_2"));
}

TEST(Builder, RefusesAValueOfAnotherBuilder) {
  Builder one;
  Builder other;
  const Value x = one.input("x", type("float32[]"));
  EXPECT_THAT(error_of([&] { other.add(op::Relu{}, {x}); }), HasSubstr("belongs to another builder"));
}

Values nest(Value flag, std::size_t depth) {
  if (depth == 0) return {flag};
  return if_else(flag, [&] { return nest(flag, depth - 1); }, [&] { return Values{flag}; });
}

TEST(Builder, LimitsNesting) {
  Builder builder;
  const Value flag = builder.input("flag", type("bool[]"));
  EXPECT_EQ(nest(flag, limits::nesting).front().type(), type("bool[]"));
  EXPECT_THAT(error_of([&] { nest(flag, limits::nesting + 1); }), HasSubstr("limit of 64 on nesting"));
}

}  // namespace
}  // namespace nir::test
