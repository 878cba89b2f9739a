// Drives the hull, the optimised ranges and the linear programs alone, where no attack can hide a wrong proof.

#include <algorithm>
#include <cmath>
#include <stop_token>
#include <utility>
#include <vector>

#include <gmock/gmock.h>

#include "src/verify/bounds/certificate.hpp"
#include "src/verify/optimizer/case_tightener.hpp"
#include "src/verify/optimizer/exact_solver.hpp"
#include "src/verify/resources/tuning.hpp"
#include "src/verify/search/tactics/linear_tactic.hpp"
#include "src/verify/search/tactics/step_tactic.hpp"
#include "src/verify/search/tactics/tightening_tactic.hpp"
#include "tests/verify/networks.hpp"

namespace nir::test {
namespace {

using namespace verifier;

/// A query of one case, and its whole region with bounds from IBP.
struct Posed {
  Posed(Network model, const Box& box, std::vector<Constraint> constraints)
      : network(std::move(model)), query(conjunction_over(box, std::move(constraints))) {
    ledger.take_root(0, 1, whole);
    whole.tighten({});
  }

  TacticContext context(std::stop_token stop = {}, std::size_t memory = default_memory()) {
    return {.problem = ledger.problem(), .prover = prover, .stop = std::move(stop), .memory = memory};
  }

  /// The part in which these neurons of the first layer are on or off.
  Leaf leaf(const std::vector<bool>& is_on = {}) {
    Leaf part = Lemma::start(whole.snapshot(), {.case_index = 0});
    for (std::size_t i = 0; i < is_on.size(); ++i) {
      Leaf upper = part.split(static_cast<NeuronId>(fused.layers[1].offset + i), 0);
      if (is_on[i]) part = std::move(upper);
    }
    return part;
  }

  /// Calls `visit(id, z)` for each neuron of an activation.
  void for_each_relu(const std::vector<std::vector<Number>>& values, const auto& visit) const {
    for (LayerId id = 0; id < values.size(); ++id) {
      const auto* activation = std::get_if<layer::Activation>(&network[id].operation);
      for (std::size_t i = 0; activation != nullptr && i < values[id].size(); ++i) {
        visit(static_cast<NeuronId>(fused.layers[fused.layer_of[id]].offset + i), values[activation->source][i]);
      }
    }
  }

  Network network;
  Query query;
  FusedNetwork fused = fuse(network);
  VerifyOptions options;
  Ledger ledger{{.query = query, .network = network, .fused = fused}, options};
  Prover prover{ledger, {}};
  Subproblem whole;
  Findings findings;
};

Constraint reaches(const Number& threshold, std::uint32_t output = 0) {
  return {.outputs = {{.index = output, .coefficient = Number(-1)}}, .bound = -threshold};
}

/// `relu(x0 + x1) + relu(x0 - x1)`, whose greatest value on the square is 2. Its chords reach 3.
Network two_ridges() {
  Network network(2);
  dense(network, relu(network, dense(network, Network::input, {{1, 1}, {1, -1}})), {{1, 1}});
  return network;
}

double proved_margin(const Posed& posed, FirstLayer first_layer, Certificate certificate = {}) {
  CertificateChecker checker(posed.fused);
  checker.set_ranges(posed.whole.domain().inputs, posed.whole.domain().pre_activations);
  certificate.constraints.push_back({.constraint = &posed.query.constraints.front(), .weight = 1});
  return checker.prove({&certificate, 1}, first_layer).front();
}

TEST(InputHull, ShrinksTheGapThatChordsLeave) {
  const Posed posed(two_ridges(), cube(2), {reaches(Number(0))});
  EXPECT_NEAR(proved_margin(posed, FirstLayer::chords), -3, 1e-9);
  EXPECT_THAT(proved_margin(posed, FirstLayer::hull), ::testing::AllOf(::testing::Gt(-2.7), ::testing::Le(-2)));
}

// The output is convex, so that it is greatest at a corner, and it has a chord for every unstable neuron.
TEST(InputHull, HoldsAtEveryCornerForAnyMultipliersAndSplits) {
  constexpr std::size_t inputs = 6;
  constexpr std::size_t neurons = 4;
  Random random = seeded(21);
  int gains = 0;
  for (int trial = 0; trial < 300 && !HasFailure(); ++trial) {
    std::vector<std::vector<double>> rows(neurons);
    for (auto& row : rows) row = random_box(random, inputs).lower;
    Network network(inputs);
    const LayerId z = dense(network, Network::input, rows, random_box(random, neurons).lower);
    dense(network, leaky_relu(network, z, trial % 2 == 0 ? 0 : uniform(random, -1, 1)), {{1, 0.5, 2, 0.25}});
    const Box box = random_box(random, inputs);
    const Posed posed(network, box, {reaches(Number(0))});
    const auto first = static_cast<NeuronId>(posed.fused.layers[1].offset);
    Certificate certificate;
    if (trial % 3 == 0) certificate.multipliers.push_back({.id = first + 1, .value = uniform(random, -0.6, 0.1)});
    if (trial % 5 == 0) certificate.ranges.push_back({.id = first, .z = {.lower = 0, .upper = 100}});
    const double bound = proved_margin(posed, FirstLayer::hull, certificate);
    gains += static_cast<int>(bound > proved_margin(posed, FirstLayer::chords, certificate) + 1e-3);
    for (unsigned corner = 0; corner < 1U << inputs; ++corner) {
      std::vector<double> point;
      for (std::size_t i = 0; i < inputs; ++i) point.push_back(((corner >> i) % 2 == 0 ? box.lower : box.upper)[i]);
      const auto values = network.evaluate(point);
      if (!certificate.ranges.empty() && values[z][0] < 0) continue;
      ASSERT_LE(bound, -values.back()[0]) << "trial " << trial;
    }
  }
  EXPECT_GT(gains, 150);
}

bool refutes(LinearTactic& tactic, Leaf leaf, Findings& findings) {
  tactic.decide(leaf, findings);
  return leaf.bound() > 0;
}

TEST(LinearTactic, DecidesBranchesOfOneProgramInTurn) {
  for (const double threshold : {2 - 1e-8, 2 + 1e-8}) {
    Posed posed(two_ridges(), cube(2), {reaches(Number(threshold))});
    LinearTactic tactic(posed.context());
    EXPECT_FALSE(refutes(tactic, posed.leaf(), posed.findings));
    for (const unsigned signs : {3U, 0U, 1U, 2U}) {
      const bool is_refuted = refutes(tactic, posed.leaf({signs % 2 == 1, signs / 2 == 1}), posed.findings);
      EXPECT_EQ(is_refuted, threshold > 2 || signs == 0);
      if (is_refuted) continue;
      EXPECT_NEAR(posed.network.evaluate(posed.findings.candidates.back().inputs).back()[0], 2, 1e-9);
    }
  }
}

/// No input has both of its neurons above zero.
Network opposed() {
  Network network(2);
  dense(network, relu(network, dense(network, Network::input, {{1, 1}, {-1, -1}}, {-0.25, -0.25})), {{1, 1}});
  return network;
}

TEST(LinearTactic, RefutesSplitsThatContradictEachOtherByARay) {
  Posed posed(opposed(), cube(2), {reaches(Number(-10))});
  const std::stop_source stop;
  stop.request_stop();
  LinearTactic stopped(posed.context(stop.get_token()));
  EXPECT_FALSE(refutes(stopped, posed.leaf({true, true}), posed.findings));
  LinearTactic tactic(posed.context());
  EXPECT_TRUE(refutes(tactic, posed.leaf({true, true}), posed.findings));
}

TEST(LinearTactic, PosesNoProgramThatMemoryCannotHold) {
  Posed posed(opposed(), cube(2), {reaches(Number(10))});
  LinearTactic cramped(posed.context({}, 100));
  EXPECT_FALSE(refutes(cramped, posed.leaf(), posed.findings));
  LinearTactic tactic(posed.context());
  EXPECT_TRUE(refutes(tactic, posed.leaf(), posed.findings));
}

TEST(Exact, KnowsTheSignsThatSplitsImpose) {
  Posed posed(opposed(), cube(2), {reaches(Number(-10))});
  Leaf leaf = posed.leaf({true, true});
  WorkBudget budget{.operations = 1000};
  decide_exactly(leaf, budget);
  EXPECT_GT(leaf.bound(), 0);
}

TEST(LinearTactic, TightensRangesToWhereTheCaseCanHold) {
  Posed posed(two_ridges(), cube(2), {reaches(Number(2.25))});
  LinearTactic(posed.context()).tighten(posed.whole, tuning::lp::tightening_effort, posed.findings);
  // The chords add up to x0 + 2.
  EXPECT_NEAR(posed.whole.domain().pre_activations.lower[posed.fused.layers[1].offset], -0.75, 1e-9);
}

/// The counterexample has no margin, and some neurons are split to its side.
template <class Kind>
void expect_counterexamples_kept(Random random, unsigned effort) {
  for (int trial = 0; trial < 100 && !::testing::Test::HasFailure(); ++trial) {
    SCOPED_TRACE(trial);
    const std::size_t inputs = between(random, 1, 6);
    const Network network = random_network(random, inputs, between(random, 1, 3));
    const Box box = random_box(random, inputs);
    const auto values = evaluate_exactly(network, random_point(random, box));
    Posed posed(network, box, {reaches(values.back()[0]), reaches(values.back()[1], 1)});
    Domain domain = posed.whole.domain();
    const std::size_t one_in = between(random, 1, 4);
    posed.for_each_relu(values, [&](NeuronId id, const Number& z) {
      auto& [lower, upper] = domain.pre_activations;
      if (lower[id] >= 0 || upper[id] <= 0 || between(random, 1, one_in) > 1) return;
      (z.sign() > 0 ? lower : upper)[id] = 0;
      domain.splits.push_back(id);
    });

    Subproblem part(posed.ledger.problem(), domain);
    Kind tactic(posed.context());
    tactic.tighten(part, effort, posed.findings);
    ASSERT_FALSE(part.proved());
    Leaf leaf = Lemma::start(part.snapshot(), {.case_index = 0});
    tactic.decide(leaf, posed.findings);
    EXPECT_LE(leaf.bound(), 0);
    posed.for_each_relu(values, [&](NeuronId id, const Number& z) {
      EXPECT_LE(part.domain().pre_activations.lower[id], z.rounded_down());
      EXPECT_GE(part.domain().pre_activations.upper[id], z.rounded_up());
    });
  }
}

TEST(LinearTactic, NeverLosesACounterexample) {
  expect_counterexamples_kept<LinearTactic>(seeded(22), tuning::lp::tightening_effort);
}
TEST(TighteningTactic, NeverLosesACounterexample) {
  for (const unsigned effort : {1U, 2U}) expect_counterexamples_kept<TighteningTactic>(seeded(23), effort);
}

/// Tightens under the case, as a tactic would.
class UnderTheCase final : public Tactic {
 public:
  explicit UnderTheCase(const TacticContext& context) : bounder_({}), tightener_(bounder_, context.memory, {}) {}

  void tighten(Subproblem& subproblem, unsigned /*effort*/, Findings& /*findings*/) override {
    for (CaseOptimum& optimum : tightener_.optimise(subproblem)) tightener_.tighten(subproblem, optimum);
  }

 private:
  BranchBounder bounder_;
  CaseTightener tightener_;
};

TEST(CaseTightener, NeverLosesACounterexample) { expect_counterexamples_kept<UnderTheCase>(seeded(29), 1); }

// Of `relu(s) - s / 2` with `s = relu(x0) + relu(x1) - 1.5`, only `s <= -1.4` reaches 0.7. There the last ReLU is off.
TEST(CaseTightener, NarrowsRangesToWhereTheCaseCanHold) {
  Network network(2);
  const LayerId sum =
      dense(network, relu(network, dense(network, Network::input, {{1, 0}, {0, 1}})), {{1, 1}, {1, 1}}, {-1.5, 1});
  const LayerId bent = relu(network, sum);
  dense(network, bent, {{1, -0.5}}, {1.25});
  Posed posed(network, cube(2), {reaches(Number(0.7))});
  const std::size_t id = posed.fused.layers[posed.fused.layer_of[bent]].offset;
  ASSERT_GE(posed.whole.domain().pre_activations.upper[id], 0.5);
  UnderTheCase(posed.context()).tighten(posed.whole, 1, posed.findings);
  ASSERT_FALSE(posed.whole.proved());
  EXPECT_LT(posed.whole.domain().pre_activations.upper[id], 0);
  EXPECT_GE(posed.whole.domain().pre_activations.upper[id], -1.4);
}

TEST(Prover, GivesNoVerdictWhileAHalfOfANeuronIsOpen) {
  for (const bool closes_both : {false, true}) {
    const Network network = two_ridges();
    const Query query = conjunction_over(cube(2), {reaches(Number(5.0))});
    const FusedNetwork fused = fuse(network);
    const VerifyOptions options{.arithmetic = Arithmetic::real};
    Ledger ledger({.query = query, .network = network, .fused = fused}, options);
    {
      Prover prover(ledger, {});
      std::array<Subproblem, 2> halves;
      ledger.take_root(0, 1, halves[0]);
      halves[0].tighten({});
      const auto id = static_cast<NeuronId>(fused.layers[1].offset);
      EXPECT_THROW(prover.split(halves[0], SplitOfNeuron{.id = id, .at = 3}, halves[1]), std::logic_error);
      prover.split(halves[0], SplitOfNeuron{.id = id, .at = 0}, halves[1]);
      EXPECT_EQ(halves[0].domain().pre_activations.upper[id], 0);
      EXPECT_EQ(halves[1].domain().pre_activations.lower[id], 0);
      for (Subproblem& half : std::span(halves).first(closes_both ? 2 : 1)) {
        PassObserver nobody;
        prover.propagate(half, nobody);
        EXPECT_TRUE(prover.settle(half));
      }
    }
    EXPECT_EQ(ledger.conclude({}).verdict == Verdict::unsat, closes_both);
  }
}

TEST(TighteningTactic, RefutesWhatOnlyTighterBoundsCan) {
  Network network = two_ridges();
  relu(network, dense(network, network.output(), {{1}}, {-2.75}));
  Posed posed(network, cube(2), {reaches(Number(0.01))});
  TighteningTactic(posed.context()).tighten(posed.whole, 1, posed.findings);
  EXPECT_TRUE(posed.whole.proved());
}

/// Counts the outputs of the network so far that are above zero.
void count_positive(Network& network) {
  const LayerId steps = network.add({.source = network.output(), .curve = Curve("positive")});
  dense(network, steps, {std::vector(network[steps].size, 1.0)});
}

TEST(StepTactic, NeverLosesACounterexample) {
  Random random = seeded(24);
  for (int trial = 0; trial < 200 && !HasFailure(); ++trial) {
    SCOPED_TRACE(trial);
    const std::size_t inputs = between(random, 1, 6);
    Network network = random_network(random, inputs, between(random, 1, 3));
    const Box box = random_box(random, inputs);
    const auto values = evaluate_exactly(network, random_point(random, box));
    const auto count = std::ranges::count_if(values.back(), [](const Number& value) { return value.sign() > 0; });
    count_positive(network);
    const Constraint at_most{.outputs = {{.index = 0, .coefficient = Number(1)}},
                             .bound = Number(static_cast<double>(count))};
    Posed posed(network, box, {reaches(at_most.bound), at_most});
    make_step_tactic(posed.context())->after_root(posed.whole, posed.findings);
    EXPECT_FALSE(posed.whole.proved());
  }
}

TEST(StepTactic, DecidesACountThatOnlyTighterBoundsCan) {
  Network network(2);
  const LayerId ridges = relu(network, dense(network, Network::input, {{1, 1}, {1, -1}}));
  dense(network, ridges, {{1, 1}, {1, 1}, {1, 1}}, {-2.75, -2.8, -1});
  count_positive(network);
  Posed posed(network, cube(2), {reaches(Number(1.5))});
  ASSERT_FALSE(posed.whole.proved());
  make_step_tactic(posed.context())->after_root(posed.whole, posed.findings);
  EXPECT_TRUE(posed.whole.proved());
}

}  // namespace
}  // namespace nir::test
