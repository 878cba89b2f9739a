#include <cmath>
#include <cstdint>
#include <memory>
#include <string_view>
#include <vector>

#include <gmock/gmock.h>
#include <nir/verify.hpp>

#include "src/verify/resources/tuning.hpp"
#include "src/verify/search/frontier.hpp"
#include "src/verify/search/split_chooser.hpp"
#include "src/verify/tasks/solve.hpp"
#include "tests/verify/networks.hpp"

namespace nir::test {
namespace {

using namespace verifier;

TEST(Frontier, AWholeTreePassesThroughLittleMemory) {
  constexpr std::size_t depth = 14;
  const dual::Branch root{.bound = 0, .alphas = std::vector<std::uint8_t>(100)};
  const std::size_t limit = 100 * root.bytes();
  Frontier frontier(limit);
  frontier.push(root);
  std::size_t leaves = 0;
  std::size_t peak = 0;
  std::vector<dual::Branch> batch;
  while (frontier.size() > 0) {
    frontier.pop(dual::block_lanes, batch);
    // The bound counts the depth, so that taking the lowest first would hold every leaf at once.
    for (dual::Branch& branch : batch) {
      if (branch.bound++ == depth) {
        ++leaves;
      } else {
        frontier.push(branch);
        frontier.push(branch);
      }
    }
    peak = std::max(peak, frontier.bytes());
  }
  EXPECT_EQ(leaves, 1UZ << depth);
  EXPECT_LE(peak, limit + ((dual::block_lanes + depth) * root.bytes()));
}

/// `s * sin(s) - floor(s) / 10`, with `s` the sum of more inputs than are ever split.
Network wave(std::size_t inputs) {
  Network network(inputs);
  const LayerId sum = dense(network, Network::input, {std::vector(inputs, 1.0)});
  const LayerId sine = network.add({.source = sum, .curve = Curve("sin")});
  const LayerId steps = network.add({.source = sum, .curve = Curve("floor")});
  const auto first_of = [](LayerId id) { return LayerElement{.layer = static_cast<std::uint32_t>(id)}; };
  const LayerId product = network.add(layer::Product{.factors = {{first_of(sum), first_of(sine)}}});
  network.set_output(network.add(1, layer::Affine{.terms = {{.source = product, .map = SparseMap::identity(1)},
                                                            {.source = steps, .map = SparseMap::identity(1, -0.1)}}}));
  return network;
}

TEST(NeuronSplitting, DecidesCurvesStepsAndProductsNearTheirMaximum) {
  constexpr std::size_t inputs = 2 * tuning::input_splitting::most_scored_inputs;
  const Network network = wave(inputs);
  const Box box{.lower = std::vector(inputs, 0.0), .upper = std::vector(inputs, 4.0 / inputs)};
  // The supremum is approached from below the step at two.
  const double supremum = (2 * std::sin(2.0)) - 0.1;
  for (const std::size_t memory : {VerifyOptions().memory, 1UZ << 16}) {
    for (const double beyond : {-0.01, 0.01}) {
      const Query query = conjunction_over(
          box, {{.outputs = {{.index = 0, .coefficient = Number(-1)}}, .bound = Number(-supremum - beyond)}});
      const VerifyResult result = verify(network, query, {.timeout = std::chrono::seconds(60), .memory = memory});
      EXPECT_EQ(result.verdict, beyond > 0 ? Verdict::unsat : Verdict::sat);
    }
  }
}

TEST(NeuronSplitting, TakesFinerStepsWhereSplitsCannotCloseTheGap) {
  // With `u` and `v` the means of two halves of the inputs, `u tanh(v) - u u` peaks at `v = 1` and `u = tanh(1) / 2`.
  constexpr std::size_t half = 32;
  std::vector rows(2, std::vector(2 * half, 0.0));
  for (std::size_t i = 0; i < 2 * half; ++i) rows[i / half][i] = 1.0 / half;
  Network network(2 * half);
  const auto means = static_cast<std::uint32_t>(dense(network, Network::input, rows));
  const auto bent = static_cast<std::uint32_t>(network.add({.source = means, .curve = Curve("tanh")}));
  const LayerElement u{.layer = means};
  dense(network, network.add(layer::Product{.factors = {{u, {.layer = bent, .index = 1}}, {u, u}}}), {{1, -1}});
  const double beyond = (std::tanh(1.0) * std::tanh(1.0) / 4) + 0.008;
  const Query query = conjunction_over(
      cube(2 * half), {{.outputs = {{.index = 0, .coefficient = Number(-1)}}, .bound = Number(-beyond)}});
  EXPECT_EQ(verify(network, query, {.timeout = std::chrono::seconds(60), .threads = 1, .proof = true}).verdict,
            Verdict::unsat);
}

/// Gives up at the first stall, and from then on everywhere.
class Quitter final : public Tactic {
 public:
  void before_box(Subproblem& /*subproblem*/, Findings& findings) override { findings.give_up = doubt_; }
  void tighten(Subproblem& /*subproblem*/, unsigned /*effort*/, Findings& findings) override {
    findings.give_up = doubt_ = Doubt{"it stalled"};
  }

 private:
  std::optional<Doubt> doubt_;
};

TEST(NeuronSplitting, EndsWhenATacticGivesUpAtAStall) {
  // The neurons cancel in pairs, which no bound sees until nearly all are split.
  constexpr std::size_t inputs = 2 * tuning::input_splitting::most_scored_inputs;
  Random random = seeded(1);
  std::vector<std::vector<double>> rows;
  std::vector<double> signs;
  for (int pair = 0; pair < 50; ++pair) {
    rows.insert(rows.end(), 2, random_box(random, inputs).lower);
    signs.insert(signs.end(), {1, -1});
  }
  Network network(inputs);
  dense(network, relu(network, dense(network, Network::input, rows)), {signs});
  const FusedNetwork fused = fuse(network);
  const Query query =
      conjunction_over(cube(inputs), {{.outputs = {{.index = 0, .coefficient = Number(1)}}, .bound = Number(-1)}});
  const Runnable model{.input_types = std::vector(inputs, ElementType::float64),
                       .run = [&](std::span<const double> point) { return network.evaluate(point).back(); }};
  const VerifyResult result = solve({.query = query, .network = network, .fused = fused}, model,
                                    {.timeout = std::chrono::seconds(60), .threads = 1},
                                    [](const TacticContext&) { return std::make_unique<Quitter>(); });
  EXPECT_EQ(result.verdict, Verdict::unknown);
  EXPECT_EQ(result.reason, "it stalled");
}

TEST(SplitChooser, DoesNotFollowAConstraintOnTheInputs) {
  Network network(2);
  dense(network, relu(network, dense(network, Network::input, {{0, 1}})), {{1}, {1}});
  const FusedNetwork fused = fuse(network);
  const Box box{.lower = {-1, -1}, .upper = {1, 1}};
  const Query query = conjunction_over(
      box, {{.inputs = {{.index = 0, .coefficient = Number(1)}, {.index = 1, .coefficient = Number(0.001)}},
             .bound = Number(-0.99)},
            {.outputs = {{.index = 0, .coefficient = Number(-1)}}, .bound = Number(1000)}});
  Propagator propagator(fused, query, {});
  SplitChooser chooser(propagator);
  Domain domain{.cases = {0}, .inputs = box};
  chooser.begin(domain);
  propagator.propagate(domain, chooser);
  EXPECT_EQ(chooser.choose(query), 1);
}

}  // namespace
}  // namespace nir::test
