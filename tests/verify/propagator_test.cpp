// The attack finds most counterexamples before a proof could go wrong, so these tests drive the propagator alone.

#include "src/verify/bounds/propagator.hpp"

#include <utility>
#include <vector>

#include <gmock/gmock.h>

#include "src/verify/optimizer/exact_solver.hpp"
#include "src/verify/optimizer/simplex.hpp"
#include "src/verify/proof/prover.hpp"
#include "src/verify/resources/tuning.hpp"
#include "src/verify/search/split_chooser.hpp"
#include "tests/verify/enumeration.hpp"
#include "tests/verify/networks.hpp"

namespace nir::test {
namespace {

using namespace verifier;

/// A constraint, with coefficients that are no doubles, that the point meets with equality.
Constraint through(Random& random, const std::vector<Number>& inputs, const std::vector<Number>& outputs) {
  Constraint constraint;
  const auto add = [&](std::vector<Term>& terms, const std::vector<Number>& values, std::uint32_t index) {
    terms.push_back({.index = index, .coefficient = Number(uniform(random, -3, 3)) / Number(3)});
    constraint.bound = constraint.bound + terms.back().coefficient * values[index];
  };
  add(constraint.outputs, outputs, 0);
  add(constraint.outputs, outputs, 1);
  if (between(random, 0, 2) == 0) add(constraint.inputs, inputs, 0);
  return constraint;
}

bool contains(const Box& box, const std::vector<double>& point) {
  for (std::size_t i = 0; i < point.size(); ++i) {
    if (point[i] < box.lower[i] || point[i] > box.upper[i]) return false;
  }
  return true;
}

/// Splits again and again, each time keeping the half that has the counterexample.
void expect_never_lost(const Network& network, const Query& query, const std::vector<double>& point, bool exactly_too) {
  const FusedNetwork fused = fuse(network);
  const VerifyOptions options;
  Ledger ledger({.query = query, .network = network, .fused = fused}, options);
  Prover prover(ledger, {});
  SplitChooser chooser(prover.propagator());
  Subproblem part;
  ledger.take_root(0, 1, part);
  const auto has_point = [&] { return !part.proved() && contains(part.domain().inputs, point); };
  for (int depth = 0; depth < 120; ++depth) {
    chooser.begin(part.domain());
    prover.propagate(part, chooser);
    if (exactly_too && depth == 8 && !part.proved()) {
      WorkBudget budget{.operations = 5'000};
      decide_exactly(part, budget);
    }
    ASSERT_TRUE(has_point()) << "lost at depth " << depth;
    const std::size_t input = chooser.choose(query);
    Subproblem upper;
    prover.split(part, {.input = input, .at = centre_of(part.domain().inputs)[input]}, upper);
    if (!has_point()) std::swap(part, upper);
    ASSERT_TRUE(has_point()) << "lost by the split at depth " << depth;
  }
}

TEST(Propagator, NeverLosesACounterexampleThatHasNoMargin) {
  Random random = seeded(5);
  for (int trial = 0; trial < 400 && !HasFailure(); ++trial) {
    SCOPED_TRACE(trial);
    const std::size_t inputs = trial % 20 == 0 ? tuning::crown::most_inputs_for_dense_pass + 1 : between(random, 1, 4);
    const Network network = random_network(random, inputs, between(random, 0, 4));
    const Box box = random_box(random, inputs);
    const std::vector<double> point = random_point(random, box);
    const auto values = evaluate_exactly(network, point);
    std::vector<Constraint> constraints(trial % 50 == 1 ? max_block_lanes + 3 : between(random, 1, 4));
    for (Constraint& constraint : constraints) constraint = through(random, values.front(), values[network.output()]);
    expect_never_lost(network, conjunction_over(box, constraints), point, trial % 8 == 0);
  }
}

TEST(Propagator, ExactArithmeticAgreesWithEnumeration) {
  Random random = seeded(6);
  for (int trial = 0; trial < 30; ++trial) {
    SCOPED_TRACE(trial);
    Network network(2);
    const auto row = [&] { return std::vector{uniform(random, -1, 1), uniform(random, -1, 1)}; };
    const LayerId hidden = relu(network, dense(network, Network::input, {row(), row()}, row()));
    dense(network, leaky_relu(network, dense(network, hidden, {row(), row()}), uniform(random, -2, 2)), {row(), row()});
    const FusedNetwork fused = fuse(network);
    const Box box{.lower = {-1, -1}, .upper = {1, 1}};
    const double greatest = greatest_minimum(network, box, {0, 1});
    for (const double beyond : {-1e-11, 1e-11}) {
      const Number bound(-greatest - beyond);
      const Query query =
          conjunction_over(box, {{.outputs = {{.index = 0, .coefficient = Number(-1)}}, .bound = bound},
                                 {.outputs = {{.index = 1, .coefficient = Number(-1)}}, .bound = bound}});
      const Problem problem{.query = query, .network = network, .fused = fused};
      Subproblem whole(problem, {.cases = {0}, .inputs = box});
      whole.tighten({});
      WorkBudget budget{.operations = 100'000};
      EXPECT_TRUE(decide_exactly(whole, budget).decided);
      EXPECT_EQ(whole.proved(), beyond > 0);
    }
  }
}

TEST(LinearBound, ClipsToTheTightestBoxAndNoFurther) {
  Box box{.lower = {0, 0}, .upper = {4, 4}};
  ASSERT_TRUE(clip(box, {.weights = {3, -1}, .offset = 3}));
  EXPECT_GT(box.upper[0], 1.0 / 3);
  EXPECT_NEAR(box.upper[0], 1.0 / 3, 1e-12);
  EXPECT_LE(box.lower[1], 3);
  EXPECT_NEAR(box.lower[1], 3, 1e-12);
  EXPECT_FALSE(clip(box, {.weights = {1, 1}, .offset = -2.9}));
}

TEST(LinearBound, AConicCombinationRefutesWhatNoneDoesAlone) {
  const Box box{.lower = {-1, -1}, .upper = {1, 1}};
  const std::vector<LinearBound> linear_bounds{{.weights = {1, -1}, .offset = 0.01},
                                               {.weights = {-3, 3}, .offset = 0.01}};
  LinearBound combination;
  combine(linear_bounds, ConicCombiner().weights_for(linear_bounds, box), box, combination);
  EXPECT_LT(std::max(linear_bounds[0].minimum(box), linear_bounds[1].minimum(box)), 0);
  EXPECT_NEAR(combination.minimum(box), 0.01, 1e-12);
}

TEST(Simplex, KeepsStrictnessAndStopsAtItsBudget) {
  const auto solve = [](bool strict, std::int64_t operations) {
    const ExactRange unit{.lower = DeltaRational{}, .upper = DeltaRational{.real = Number(1)}};
    Simplex simplex({unit, unit});
    simplex.require({Number(-1), Number(-2)}, DeltaRational::upper_bound(Number(-3), strict));
    WorkBudget budget{.operations = operations};
    return simplex.solve(budget);
  };
  EXPECT_EQ(solve(false, 100), (std::vector{Number(1), Number(1)}));
  EXPECT_EQ(solve(true, 100), std::nullopt);
  EXPECT_THROW(solve(false, 1), Undecided);
}

}  // namespace
}  // namespace nir::test
