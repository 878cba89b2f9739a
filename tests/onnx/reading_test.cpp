#include <string>

#include <nir/limits.hpp>
#include <nir/ops/structure.hpp>

#include "tests/onnx/text_models.hpp"

namespace nir::test {
namespace {

using testing::ElementsAre;
using testing::HasSubstr;
using testing::IsEmpty;

TEST(Reading, MergesEqualNodesAndKeepsTheirNamesAndCounts) {
  const Model model = read_graph("g (float[2] x) => (float[2] y) { a = Relu(x)  b = Relu(x)  y = Add(a, b) }");
  EXPECT_EQ(model.graph.nodes().size(), 3);
  EXPECT_THAT(model.graph[*model.graph.find("b")].names, ElementsAre("a", "b"));
  EXPECT_EQ(model.counts.operators.at("Relu"), 2);
}

TEST(Reading, TakesAnInputWithAnInitializerForAWeight) {
  const Model model = read_graph("g (float[2] x, float[2] w = {1, 2}) => (float[2] y) { y = Mul(x, w) }");
  EXPECT_EQ(first_output(model, {floats({2}, {3, 4})}), floats({2}, {3, 8}));
  EXPECT_EQ(model.counts.parameters, 2);
}

TEST(Reading, ProvenanceOutlastsFixingTheShapes) {
  const Model model = read_graph(R"(g (float[N] x, float w = {2}) => (float[N] y) <float v = {3}> {
    a = Mul(x, w)  b = Mul(x, w)  y = Sum(a, b, v) })",
                                 17, {.dims = {{"N", 4}}});
  const auto of = [&](const char* name) { return model.graph.producer(*model.graph.find(name)).provenance; };
  EXPECT_EQ(of("y").opset, 17);
  EXPECT_TRUE(of("a").is_repeated);
  EXPECT_FALSE(of("y").is_repeated);
  EXPECT_TRUE(of("w").is_overridable);
  EXPECT_FALSE(of("v").is_overridable);
}

TEST(Reading, PlaceholdersAreUnknownDimensions) {
  const Model model = read_graph(R"(g (float["?", "None", "-1", -1, N, 0] x) => (float[] y) { y = Relu(x) })");
  EXPECT_EQ(output_type(model.graph), "float32[?,?,?,?,N,0]");
}

TEST(Reading, ListsEveryFaultWithoutFollowOnNoise) {
  const Model model = read_graph(R"(g (float[2] x, float[3] z) => (float[2] y) {
    a = Add(x, z)  b = Relu(a)  c = Neg(ghost)  d = Relu<slope = 1>(x)  y = Sum(b, c, d) })");
  EXPECT_THAT(findings(model), ElementsAre("shape-mismatch at a", "undefined-value at c", "bad-attribute at d"));
  EXPECT_EQ(model.failure, Failure::invalid);
}

TEST(Reading, ThrowsEveryDiagnosticUnlessAskedToKeepAFaultyModel) {
  const Scratch scratch;
  const auto path = scratch.write("A.ONNXTXT",
                                  "\xef\xbb\xbf<ir_version: 8, opset_import: [\"\" : 17]>\r\n"
                                  "g () => (float y) {\r\n a = Neg(p)\r\n y = Neg(q) }\r\n");
  EXPECT_THAT(error_of([&] { load(path); }), AllOf(HasSubstr("\"p\""), HasSubstr("\"q\"")));
}

TEST(Reading, SortsNodesByWhatTheyAndTheirBranchesRead) {
  const Model model = read_graph(R"(g (bool c, float[1] x) => (float[1] y) {
    y = If<then_branch = t () => (p) { p = Neg(late) }, else_branch = e () => (q) { q = Abs(x) }>(c)
    late = Add(x, x) })");
  EXPECT_THAT(findings(model), ElementsAre("unsorted-nodes at y"));
  EXPECT_EQ(first_output(model, {Tensor::scalar(true), floats({1}, {2})}), floats({1}, {-4}));
}

TEST(Reading, NamesEachCycleOnce) {
  const Model model =
      read_graph("g (float x) => (float y) { a = Add(x, b)  b = Neg(a)  own = Neg(own)  y = Add(b, own) }");
  EXPECT_THAT(findings(model), ElementsAre("cycle at a", "cycle at own"));
}

TEST(Reading, RejectsRepeatedAndMissingDefinitions) {
  EXPECT_THAT(findings(read_graph("g (float x) => (float y) { x = Constant<value_int = 1>() }")),
              ElementsAre("duplicate-value at x", "undefined-value"));
}

TEST(Reading, ComparesDeclaredTypesAndTrustsNone) {
  const Model stale = read_graph("g (float[2] x) => (float[M] y) <float[5] h> { h = Neg(x)  y = Neg(h) }");
  EXPECT_THAT(findings(stale), ElementsAre("declared-type-mismatch at h"));
  EXPECT_EQ(stale.failure, std::nullopt);
  EXPECT_EQ(output_type(stale.graph), "float32[2]");
  const Model output = read_graph("g (float[2] x) => (float[3] y) { y = Neg(x) }");
  EXPECT_THAT(findings(output), ElementsAre("stale-output-shape at y"));
  EXPECT_EQ(output.failure, std::nullopt);
  EXPECT_EQ(read_graph("g (float[2] x) => (int32[2] y) { y = Neg(x) }").failure, Failure::invalid);
}

TEST(Reading, KeepsUnknownOperatorsAndListsEachOnce) {
  const Model model =
      read_graph("g (float[2] x) => (float[7] y) { a = own.A(x)  b = own.A(a)  c = own.B(b)  y = own.B(c) }");
  EXPECT_THAT(findings(model), ElementsAre("unsupported-operator at a", "unsupported-operator at c"));
  EXPECT_EQ(model.failure, Failure::unsupported);
  EXPECT_EQ(output_type(model.graph), "float32[7]");
}

TEST(Reading, AFileCannotNameTheStructuralOperators) {
  const Model model = read_text(R"(<ir_version: 8, opset_import: ["nir" : 1]> g () => (float y) { y = nir.Input() })");
  EXPECT_TRUE(model.graph.nodes().back().op.is<op::Opaque>());
}

TEST(Reading, ChecksOpsets) {
  const std::string graph = "g (float[2] x) => (float[2] y) { y = Mish(x) }";
  EXPECT_THAT(findings(read_graph(graph, 17)), ElementsAre("operator-too-new at y"));
  EXPECT_THAT(findings(read_text("<ir_version: 8> " + graph)), ElementsAre("missing-opset at y"));
  const Model newer = read_graph("g (float[2] x) => (float[2] y) { y = Relu<novelty = 1>(x) }", 99);
  EXPECT_THAT(findings(newer), ElementsAre("newer-opset", "bad-attribute at y"));
  EXPECT_EQ(newer.failure, Failure::unsupported);
}

TEST(Reading, ReportsAFaultInALoopOnce) {
  const Model model = read_graph(R"(g (int64 n, float[1] x) => (float[] y) {
    y = Loop<body = b (i, c, v) => (c, w) { bad = Neg(ghost)  w = Concat<axis = 0>(v, x) }>(n, "", x) })");
  EXPECT_THAT(findings(model), ElementsAre("undefined-value at bad"));
}

TEST(Reading, AnUnnamedResultOfSplitStillCounts) {
  const Model model = read_graph(R"(g (float[6] x) => (float[] y) { y, "", "" = Split(x) })", 13);
  EXPECT_EQ(output_type(model.graph), "float32[2]");
}

TEST(Reading, RefusesTextThatNestsWithoutEnd) {
  std::string types;
  for (int i = 0; i < 100'000; ++i) types += "seq(";
  EXPECT_THAT(error_of([&] { read_graph("g (" + types); }), HasSubstr("past the limit"));
}

constexpr std::string_view function_header = R"(<domain: "own", opset_import: ["" : 21, "own" : 1]>)";

TEST(Functions, PassAttributesDefaultsAndOmittedOperands) {
  const Model model = read_graph(fmt::format(R"(g (float[2] x) => (float[2] y) {{
      a = own.Leak<slope = 0.5>(x)  b = own.Leak(x)  y = Add(a, b) }}
    {} Leak<slope: float = 0.25>(v, low) => (w) {{ t = LeakyRelu<alpha: float = @slope>(v)  w = Clip(t, low) }})",
                                             function_header));
  EXPECT_THAT(findings(model), IsEmpty());
  EXPECT_EQ(first_output(model, {floats({2}, {-4, 1})}), floats({2}, {-3, 2}));
}

TEST(Functions, AFaultWithinNamesTheCall) {
  const Model model = read_graph(fmt::format(
      "g (float[2] x, float[3] z) => (float[2] y) {{ [call] y = own.F(x, z) }} {} F(a, b) => (c) {{ c = Add(a, b) }}",
      function_header));
  EXPECT_THAT(findings(model), ElementsAre("shape-mismatch at call/c"));
}

TEST(Functions, MayNotRecurse) {
  const Model model =
      read_graph(fmt::format("g (float x) => (float y) {{ y = own.F(x) }} {0} F(a) => (b) {{ b = own.G(a) }} {0} G(a) "
                             "=> (c) {{ c = own.F(a) }}",
                             function_header));
  EXPECT_THAT(findings(model), ElementsAre("recursive-function at y/b/c"));
}

TEST(Functions, MayNotExpandWithoutEnd) {
  std::string text = "g (float x) => (float y) { y = own.F0(x) }";
  for (int i = 0; i < 40; ++i) {
    text += fmt::format("{0} F{1}(a) => (c) {{ b = own.F{2}(a)  c = own.F{2}(b) }}", function_header, i, i + 1);
  }
  const Model model = read_graph(text + fmt::format("{} F40(a) => (b) {{ b = Neg(a) }}", function_header));
  EXPECT_THAT(findings(model), ElementsAre("limit-exceeded"));
  EXPECT_EQ(model.failure, Failure::unsupported);
}

TEST(Functions, OfTheStandardAreCheckedByTheirSchemas) {
  const Model model = read_graph(R"(g (float[1,2,3,4] q) => (float[] y) {
    y = Attention<heads = 2>(q, q, q)  few = Attention(q) })",
                                 23);
  EXPECT_THAT(findings(model), ElementsAre("bad-attribute at y", "bad-attribute at few"));
}

constexpr std::string_view two_inputs = "g (float[N,3] x, float[N,K] z) => (float[N,?] y) { y = Add(x, z) }";

TEST(FixingShapes, AWholeShapeFixesItsSymbolsEverywhere) {
  const Model model = read_graph(two_inputs, 21, {.dims = {{"K", 1}}, .inputs = {{"x", {5, 3}}}});
  EXPECT_EQ(to_string(model.graph.type(model.graph.inputs()[1])), "float32[5,1]");
  EXPECT_EQ(output_type(model.graph), "float32[5,3]");
}

TEST(FixingShapes, ListsTheRealNamesAndRejectsContradictions) {
  const Graph graph = read_graph(two_inputs).graph;
  const auto refusal = [&](const ShapeChoices& shapes) { return error_of([&] { fix_shapes(graph, shapes); }); };
  EXPECT_THAT(refusal({.dims = {{"M", 1}}}), HasSubstr(R"(the model has "K", "N")"));
  EXPECT_THAT(refusal({.inputs = {{"input", {1}}}}), HasSubstr(R"(the model has "x", "z")"));
  EXPECT_THAT(refusal({.inputs = {{"x", {5, 4}}}}), HasSubstr("is float32[N,3], and cannot be float32[5,4]"));
  EXPECT_THAT(refusal({.dims = {{"N", 2}}, .inputs = {{"x", {5, 3}}}}), HasSubstr("where N is 2"));
  EXPECT_THAT(refusal({.dims = {{"K", 2}}}), HasSubstr(R"(node "y" (Add))"));
}

TEST(FixingShapes, ABranchThatRejectsThemFailsOnlyIfTaken) {
  const Model model = read_graph(R"(g (bool c, float[N] x) => (float[] y) <float[3] w = {1, 2, 3}> {
    y = If<then_branch = t () => (p) { p = Add(x, w) }, else_branch = e () => (q) { q = Neg(x) }>(c) })",
                                 21, {.dims = {{"N", 2}}});
  EXPECT_EQ(first_output(model, {Tensor::scalar(false), floats({2}, {1, 2})}), floats({2}, {-1, -2}));
  EXPECT_THAT(error_of([&] { first_output(model, {Tensor::scalar(true), floats({2}, {1, 2})}); }), HasSubstr("Add"));
}

}  // namespace
}  // namespace nir::test
