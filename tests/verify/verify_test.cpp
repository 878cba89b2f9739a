#include <chrono>
#include <cmath>
#include <limits>
#include <stop_token>
#include <string>
#include <string_view>

#include <fmt/format.h>
#include <gmock/gmock.h>
#include <nir/builder.hpp>
#include <nir/diagnostic.hpp>
#include <nir/expressions.hpp>
#include <nir/lower.hpp>
#include <nir/verify.hpp>

#include "tests/verify/enumeration.hpp"
#include "tests/verify/networks.hpp"

namespace nir::test {
namespace {

using ::testing::ElementsAre;
using ::testing::HasSubstr;

VerifyOptions patient() { return {.timeout = std::chrono::seconds(60), .threads = 2}; }

std::string_view answer(const Network& network, std::string_view assertions) {
  return to_string(verify(network, on_the_square(assertions), patient()).verdict);
}

Network rectifier() {
  Network network(2);
  relu(network, Network::input);
  return network;
}

/// Both outputs are `factor * |x0 + x1|`, but by neurons of their own.
Network equal_outputs(double factor) {
  Network network(2);
  const LayerId halves =
      relu(network, dense(network, Network::input, {{1, 1}, {-1, -1}, {factor, factor}, {-factor, -factor}}));
  dense(network, halves, {{factor, factor, 0, 0}, {0, 0, 1, 1}});
  return network;
}

/// Too many inputs for splitting to finish: the first output is zero, but by neurons that bounds cannot pair up.
std::pair<Network, Query> endless() {
  constexpr std::size_t size = 40;
  Random random = seeded(7);
  std::vector<std::vector<double>> rows(size);
  for (auto& row : rows) row = random_box(random, size).lower;
  rows.append_range(std::vector(rows));
  std::vector signs(size, 1.0);
  signs.resize(2 * size, -1);
  Network network(size);
  dense(network, relu(network, dense(network, Network::input, rows)), {signs});
  const Box box{.lower = std::vector(size, -1.0), .upper = std::vector(size, 1.0)};
  return {network, conjunction_over(box, {{.outputs = {{.coefficient = Number(1)}}, .bound = Number(-1e-3)}})};
}

TEST(Verify, AgreesWithEnumerationOfActivationPatterns) {
  Random random = seeded(8);
  for (int trial = 0; trial < 80 && !HasFailure(); ++trial) {
    SCOPED_TRACE(trial);
    const Network network = random_network(random, 2, between(random, 1, 3));
    const std::size_t other = between(random, 0, 1);
    const double greatest = greatest_minimum(network, {.lower = {-1, -1}, .upper = {1, 1}}, {0, other});
    for (const double beyond : {-1e-7, 1e-7}) {
      const std::string both = fmt::format("(assert (>= Y_0 {0})) (assert (>= Y_{1} {0}))", greatest + beyond, other);
      EXPECT_EQ(answer(network, both), beyond > 0 ? "unsat" : "sat");
    }
  }
}

TEST(Verify, TellsTouchingFromCrossing) {
  EXPECT_EQ(answer(rectifier(), "(assert (>= Y_0 1))"), "sat");
  EXPECT_EQ(answer(rectifier(), "(assert (> Y_0 1))"), "unsat");
  EXPECT_EQ(answer(rectifier(), "(assert (<= Y_0 0))"), "sat");
  EXPECT_EQ(answer(rectifier(), "(assert (< Y_0 0))"), "unsat");
  EXPECT_EQ(answer(rectifier(), "(assert (<= Y_0 -5e-324))"), "unsat");
  EXPECT_EQ(answer(rectifier(), "(assert (>= Y_0 1.00000000000000000000000001))"), "unsat");
  EXPECT_EQ(answer(rectifier(), "(assert (< X_0 1)) (assert (>= Y_0 1))"), "unsat");
  EXPECT_EQ(answer(Network(2), "(assert (<= X_0 0.1)) (assert (> Y_0 0.1))"), "unsat");
}

TEST(Verify, ProvesAnIdentityAcrossASlantedReluBoundary) {
  EXPECT_EQ(answer(equal_outputs(2), "(assert (or (> Y_0 Y_1) (< Y_0 Y_1)))"), "unsat");
  EXPECT_EQ(answer(equal_outputs(2), "(assert (>= Y_0 Y_1))"), "sat");
}

TEST(Verify, AcceptsNoRoundingAtAllWhereRealArithmeticIsAskedFor) {
  VerifyOptions options = patient();
  options.require_float64 = true;
  EXPECT_EQ(verify(equal_outputs(3), on_the_square("(assert (> Y_0 Y_1))"), options).verdict, Verdict::unsat);
  EXPECT_EQ(verify(equal_outputs(3), on_the_square("(assert (> Y_0 1))"), options).verdict, Verdict::sat);
}

TEST(Verify, CombinesTheConstraintsOfACase) {
  EXPECT_EQ(answer(Network(2), "(assert (> Y_0 Y_1)) (assert (> Y_1 Y_0))"), "unsat");
  EXPECT_EQ(answer(Network(2), "(assert (>= Y_0 Y_1)) (assert (>= Y_1 Y_0)) (assert (>= Y_0 0.5))"), "sat");
  EXPECT_EQ(answer(Network(2), "(assert (or (>= Y_0 0.5) (>= Y_1 0.5))) (assert (<= (+ Y_0 Y_1) -0.6))"), "unsat");
  EXPECT_EQ(answer(rectifier(), "(assert (<= X_0 X_1)) (assert (>= (- Y_0 Y_1) 0.01))"), "unsat");
  EXPECT_EQ(answer(rectifier(), "(assert (<= X_0 X_1)) (assert (> Y_0 Y_1))"), "unsat");
  EXPECT_EQ(answer(rectifier(), "(assert (< Y_0 X_0))"), "unsat");
}

TEST(Verify, KeepsRegionsAndCasesApart) {
  EXPECT_EQ(answer(Network(2), "(assert (or (and (<= X_0 -0.5) (>= Y_0 0)) (and (>= X_0 0.5) (<= Y_0 0))))"), "unsat");
  EXPECT_EQ(answer(Network(2), "(assert (>= X_0 2))"), "unsat");
  EXPECT_EQ(answer(Network(2), ""), "sat");
  std::string many;
  for (int step = 2500; step > 0; --step) many += fmt::format("(>= Y_0 {})", step + 1);
  EXPECT_EQ(answer(Network(2), "(assert (or " + many + "))"), "unsat");
  EXPECT_EQ(answer(Network(2), "(assert (or " + many + "(>= Y_0 1)))"), "sat");
}

TEST(Verify, FindsANeedleThatNoGradientPointsTo) {
  Network network(2);
  const LayerId distance = leaky_relu(network, dense(network, Network::input, {{1, 0}, {0, 1}}, {-0.3125, 0.625}), -1);
  relu(network, dense(network, distance, {{-8192, -8192}, {0, 0}}, {1, 0}));
  EXPECT_EQ(answer(network, "(assert (>= Y_0 0.5))"), "sat");
  EXPECT_EQ(answer(network, "(assert (> Y_0 1))"), "unsat");
  const VerifyResult top = verify(network, on_the_square("(assert (>= Y_0 1))"), patient());
  EXPECT_THAT(top.witness.value_or(Witness{}).inputs, ElementsAre(0.3125, -0.625));
}

TEST(Verify, DropsNoSmallWeight) {
  Network network(2);
  dense(network, relu(network, dense(network, Network::input, {{1e-30, 0}, {0, 1}})), {{1e30, 0}, {0, 1}});
  EXPECT_EQ(answer(network, "(assert (>= Y_0 0.5))"), "sat");
  EXPECT_EQ(answer(network, "(assert (>= Y_0 1.5))"), "unsat");
}

TEST(Verify, PrefersAWitnessWithAMargin) {
  const VerifyResult result =
      verify(rectifier(), on_the_square("(assert (>= Y_0 0.2)) (assert (<= Y_0 0.4))"), patient());
  EXPECT_THAT(result.witness.value_or(Witness{}).outputs, ElementsAre(::testing::DoubleNear(0.3, 0.05), ::testing::_));
}

TEST(Verify, IsUnknownWhereOnlyARealNumberBreaksTheProperty) {
  Network network(2);
  dense(network, Network::input, {{1, 0}, {0, 1}});
  const VerifyResult result = verify(network, on_the_square("(assert (>= Y_0 0.1)) (assert (<= Y_0 0.1))"), patient());
  EXPECT_EQ(result.verdict, Verdict::unknown);
  EXPECT_THAT(result.reason, HasSubstr("counterexample in real arithmetic"));
}

TEST(Verify, ProvesNothingAboutWeightsThatAreNotFinite) {
  for (const double weight : {std::numeric_limits<double>::infinity(), std::nan("")}) {
    Network network(2);
    relu(network, dense(network, Network::input, {{weight, 0}, {0, 1}}));
    const VerifyResult result = verify(network, on_the_square("(assert (<= Y_0 -1))"), patient());
    EXPECT_EQ(result.verdict, Verdict::unknown);
    EXPECT_THAT(result.reason, HasSubstr("not finite"));
  }
}

TEST(Verify, EndsAtItsTimeout) {
  const auto [network, query] = endless();
  EXPECT_EQ(verify(network, query, {.timeout = std::chrono::milliseconds(20)}).verdict, Verdict::timed_out);
}

TEST(Verify, ReportsProgressAndObeysAStop) {
  const auto [network, query] = endless();
  std::stop_source stop;
  const auto stop_once_working = [&](const Progress& progress) {
    if (progress.domains > 0) stop.request_stop();
  };
  const VerifyResult result = verify(network, query, {.stop = stop.get_token(), .on_progress = stop_once_working});
  EXPECT_EQ(result.verdict, Verdict::unknown);
  EXPECT_LT(result.progress.proved_share, 1);
  EXPECT_EQ(verify(network, query, {.stop = stop.get_token()}).reason, "the search was stopped");
}

TEST(Verify, NamesBothSizesOfAQueryThatDoesNotFit) {
  EXPECT_THAT([] { answer(Network(3), "(assert (<= Y_0 0))"); },
              ::testing::ThrowsMessage<Error>(HasSubstr("the query has 2 inputs, but the model has 3")));
}

TEST(Verify, ChecksAQueryBeforeItMergesEqualInputs) {
  Builder builder;
  builder.output("y", builder.input("x", Type::tensor(ElementType::float32, Dims{1})));
  const Graph graph = builder.finish();
  const Query query = on_the_square("(assert (== X_0 X_1)) (assert (<= Y_0 0))");
  EXPECT_THAT([&] { verify(graph, lower(graph), query); },
              ::testing::ThrowsMessage<Error>(HasSubstr("the query has 2 inputs, but the model has 1")));
}

TEST(Verify, AQueryInFloat32NeedNotDeclareItsTensors) {
  Builder builder;
  const Value large = builder.constant(Tensor::scalar(1e8F));
  builder.output("y", builder.input("x", Type::tensor(ElementType::float32, Dims{1})) + large - large);
  const Graph graph = builder.finish();
  const Constraint loses_a_half{
      .inputs = {{.coefficient = Number(-1)}}, .outputs = {{.coefficient = Number(1)}}, .bound = Number(-0.5)};
  VerifyOptions options = patient();
  options.arithmetic = Arithmetic::float32;
  const Query query = conjunction_over({.lower = {0.75}, .upper = {1}}, {loses_a_half});
  EXPECT_EQ(verify(graph, lower(graph), query, options).verdict, Verdict::sat);
}

}  // namespace
}  // namespace nir::test
