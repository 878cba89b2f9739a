#include <cmath>
#include <future>
#include <string>
#include <vector>

#include <gmock/gmock.h>
#include <nir/builder.hpp>
#include <nir/expressions.hpp>
#include <nir/robustness.hpp>
#include <nir/verifier.hpp>
#include <nir/vnnlib.hpp>

namespace nir {
namespace {

using testing::ElementsAre;
using testing::HasSubstr;
using testing::ThrowsMessage;
using Reals = std::vector<double>;

Query query_of(const std::string& name) { return read_query("models/" + name + ".vnnlib"); }

Problem classifier(const std::string& query = "stops_when_hot") {
  return pose(load("models/classifier.onnx").graph, query_of(query));
}

Query of_one_input(const std::string& assertion) {
  return parse_query("(declare-const X_0 Real) (declare-const Y_0 Real) (assert (and " + assertion + "))");
}

Graph scaling(double factor) {
  Builder builder;
  builder.output("y", builder.input("x", Type::tensor(ElementType::float32, Dims{1})) * factor);
  return builder.finish();
}

TEST(Verifier, AnswersQueriesFromSeveralThreads) {
  const Verifier verifier(classifier());
  const auto ask = [&](const std::string& name) {
    return std::async(std::launch::async,
                      [&, name] { return verifier.verify(query_of(name), {.threads = 1}).verdict; });
  };
  auto hot = ask("stops_when_hot");
  auto at_the_limit = ask("stops_at_the_limit");
  EXPECT_EQ(hot.get(), Verdict::unsat);
  EXPECT_EQ(at_the_limit.get(), Verdict::sat);
}

TEST(Verifier, ChecksTheLoweringOnlyOnce) {
  // The two agree at zero and nowhere else, so whatever compares them again notices.
  const Problem problem{
      .graph = scaling(2), .network = lower(scaling(3)), .query = of_one_input("(>= X_0 1) (<= X_0 2) (>= Y_0 9)")};
  EXPECT_THROW(verify(problem), Error);
  const Verifier verifier(problem);
  EXPECT_EQ(verifier.verify(of_one_input("(>= X_0 0) (<= X_0 0) (>= Y_0 9)")).verdict, Verdict::unsat);
  EXPECT_EQ(verifier.verify(problem.query).verdict, Verdict::unsat);
}

TEST(Verifier, DoesNotSpendThatCheckOnAVacuousQuery) {
  const Verifier verifier(Problem{.graph = scaling(2), .network = lower(scaling(3))});
  EXPECT_EQ(verifier.verify(of_one_input("(>= X_0 1) (<= X_0 0) (>= Y_0 9)")).verdict, Verdict::unsat);
  EXPECT_THROW(verifier.verify(of_one_input("(>= X_0 1) (<= X_0 2) (>= Y_0 9)")), Error);
}

TEST(Verifier, RefusesAQueryAboutOtherTensors) {
  const Verifier plain(classifier());
  EXPECT_THAT([&] { plain.verify(query_of("hotter_still_stops")); },
              ThrowsMessage<Error>(HasSubstr("several networks")));
  EXPECT_THAT([&] { plain.verify(box_query(classifier().query.regions[0].box, 2)); },
              ThrowsMessage<Error>(HasSubstr("2 output elements")));
  const Verifier twice(classifier("hotter_still_stops"));
  EXPECT_THAT([&] { twice.attack(query_of("stops_when_hot")); }, ThrowsMessage<Error>(HasSubstr("the same networks")));
}

TEST(Verifier, AttacksWhatHasACounterexample) {
  const Verifier verifier(classifier());
  const Witness witness = verifier.attack(query_of("stops_at_the_limit")).value_or(Witness{});
  ASSERT_EQ(witness.inputs.size(), 4);
  EXPECT_GE(witness.inputs[0], 0.8);
  EXPECT_NE(top_class(verifier.network().evaluate(witness.inputs)[verifier.network().output()]), 2);
  EXPECT_FALSE(verifier.attack(query_of("stops_when_hot")));
  EXPECT_FALSE(verifier.attack(query_of("stops_at_the_limit"), {.search = {.timeout = std::chrono::seconds(0)}}));
}

TEST(Verifier, ReplaysAtTheNearestValueInTheRegion) {
  const Problem problem = pose(scaling(2), of_one_input("(>= X_0 0) (<= X_0 0.1) (>= Y_0 0.15)"));
  const Verifier verifier(problem);
  EXPECT_THAT(verifier.replay(problem.query, Reals{5}).value_or(Witness{}).inputs,
              ElementsAre(std::nextafter(0.1F, 0.0F)));
  EXPECT_FALSE(verifier.replay(problem.query, Reals{0.07}));
  EXPECT_THROW(verifier.replay(problem.query, Reals{0, 0}), Error);
  EXPECT_THROW(verifier.replay(problem.query, Reals{NAN}), Error);
}

TEST(Verifier, TakesANetworkAlone) {
  const Verifier verifier(lower(scaling(2)));
  EXPECT_EQ(verifier.verify(of_one_input("(>= X_0 0) (<= X_0 1) (> Y_0 2)")).verdict, Verdict::unsat);
  EXPECT_THAT(verifier.attack(of_one_input("(>= X_0 0) (<= X_0 1) (>= Y_0 2)")).value_or(Witness{}).inputs,
              ElementsAre(1));
  EXPECT_THROW(verifier.verify(query_of("stops_when_hot")), Error);
}

TEST(Verifier, TakesNeighbourhoodsOfAPosedModel) {
  const Model model = load("models/classifier.onnx");
  const Problem posed = pose(model.graph, {});
  const Verifier verifier(posed);
  const auto verdict_within = [&](double radius) {
    const Neighbourhood around{.centre = Tensor::of<float>({4}, {0.9F, 0.2F, 0.3F, 0.4F}), .radius = Number(radius)};
    return verifier.verify(robustness_query(model, posed, around)).verdict;
  };
  EXPECT_EQ(verdict_within(0.02), Verdict::unsat);
  EXPECT_EQ(verdict_within(0.2), Verdict::sat);
}

TEST(Options, RealArithmeticRejectsACounterexampleThatNeedsRounding) {
  // In float32, 3 * (1 + 2^-23) / 4 is a tie that rounds up, to 0.75 + 2^-23; only that reaches the threshold.
  const Problem problem = pose(scaling(3), of_one_input("(>= X_0 0.25) (<= X_0 0.25000004) (>= Y_0 0.7500001)"));
  const Verifier verifier(problem);
  const VerifyOptions real{.arithmetic = Arithmetic::real};
  EXPECT_EQ(verify(problem).verdict, Verdict::sat);
  EXPECT_EQ(verify(problem, real).verdict, Verdict::unknown);
  EXPECT_EQ(verifier.verify(problem.query, real).verdict, Verdict::unknown);
  EXPECT_TRUE(verifier.replay(problem.query, Reals{1}));
  EXPECT_FALSE(verifier.replay(problem.query, Reals{1}, real));
  EXPECT_FALSE(verifier.attack(problem.query, {.search = real}));
}

TEST(Options, NameTheArithmeticsOfTheCommandLine) {
  EXPECT_EQ(arithmetic_named(""), std::nullopt);
  EXPECT_EQ(arithmetic_named("float32"), Arithmetic::float32);
  EXPECT_THROW(arithmetic_named("quantized"), Error);
}

}  // namespace
}  // namespace nir
