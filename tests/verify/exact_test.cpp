#include <array>
#include <chrono>
#include <cstdint>
#include <vector>

#include <gtest/gtest.h>
#include <nir/verify.hpp>

#include "src/verify/optimizer/exact_solver.hpp"
#include "src/verify/proof/subproblem.hpp"
#include "tests/verify/networks.hpp"
#include "tests/verify/propagated.hpp"

namespace nir::test {
namespace {

using namespace verifier;

LayerElement element(LayerId layer, std::uint32_t index) {
  return {.layer = static_cast<std::uint32_t>(layer), .index = index};
}

/// The outputs are `y`, `x0 y`, `x1^2` and `y^2`, where `y` is a small network of ReLUs.
struct WithProducts {
  Network network{2};
  std::vector<LayerElement> products;

  explicit WithProducts(Random& random) {
    const auto any = [&] { return uniform(random, -1, 1); };
    const LayerId hidden = relu(network, dense(network, Network::input, {{any(), any()}, {any(), any()}}, {0.3, 0.2}));
    const LayerId y = dense(network, hidden, {{1, -1}}, {any() / 8});
    const LayerId product = network.add(layer::Product{.factors = {{element(Network::input, 0), element(y, 0)}}});
    const LayerId of_inputs = network.add({.source = Network::input, .curve = Curve("square")});
    const LayerId of_y = network.add({.source = y, .curve = Curve("square")});
    products = {element(product, 0), element(of_inputs, 1), element(of_y, 0)};
    layer::Affine outputs;
    for (std::size_t place = 0; const LayerElement from : {element(y, 0), products[0], products[1], products[2]}) {
      SparseMap map{.columns = network[from.layer].size};
      for (std::size_t row = 0; row < 4; ++row) {
        if (row == place) map.entries.push_back({.column = from.index, .weight = 1});
        map.end_row();
      }
      outputs.terms.push_back({.source = from.layer, .map = map});
      ++place;
    }
    network.set_output(network.add(4, outputs));
  }
};

Constraint below(const std::vector<double>& weights, const Number& bound, bool strict) {
  Constraint constraint{.bound = bound, .strict = strict};
  for (std::uint32_t i = 0; i < weights.size(); ++i) {
    if (weights[i] != 0) constraint.outputs.push_back({.index = i, .coefficient = Number(weights[i])});
  }
  return constraint;
}

TEST(Exact, EveryPlaneHoldsThroughoutTheBox) {
  Random random = seeded(61);
  for (int round = 0; round < 20; ++round) {
    const WithProducts made(random);
    const FusedNetwork fused = fuse(made.network);
    const Box box = random_box(random, 2);
    const Query query = conjunction_over(box, {});
    const Problem problem{query, made.network, fused};
    const Domain domain = propagated(fused, box);
    WorkBudget budget{.operations = 1'000'000};
    const ExactRelaxation relaxation(problem, domain, budget);
    const auto values = evaluate_exactly(made.network, random_point(random, box));
    for (const LayerElement product : made.products) {
      for (const auto ends : {std::array{false, false}, {false, true}, {true, false}, {true, true}}) {
        const Inequality plane = relaxation.sum({.planes = {{{.product = product, .at_upper_end = ends}, Number(3)}}});
        Number sum;
        for (const auto& [variable, weight] : plane.terms) {
          sum = sum + (weight * values[variable.layer][variable.index]);
        }
        EXPECT_LE(sum, plane.bound.real) << round;
      }
    }
  }
}

TEST(Exact, NeverLosesACounterexampleAmongProducts) {
  Random random = seeded(62);
  for (int round = 0; round < 40; ++round) {
    const WithProducts made(random);
    const FusedNetwork fused = fuse(made.network);
    const Box box = round % 2 == 0 ? cube(2) : random_box(random, 2);
    const std::vector<Number> outputs = evaluate_exactly(made.network, random_point(random, box)).back();
    // Each output is held to its value at that point, and one loose constraint is strict.
    std::vector constraints{below({1}, outputs[0] + Number(1), true)};
    for (std::size_t i = 0; i < outputs.size(); ++i) {
      for (const double sign : {-1.0, 1.0}) {
        std::vector<double> weights(outputs.size());
        weights[i] = sign;
        constraints.push_back(below(weights, Number(sign) * outputs[i], false));
      }
    }
    const Query query = conjunction_over(box, constraints);
    const Problem problem{query, made.network, fused};
    Subproblem subproblem(problem, propagated(fused, box));
    WorkBudget budget{.operations = 100'000};
    close_contradictions(problem, subproblem, budget);
    if (!subproblem.proved()) decide_exactly(subproblem, budget);
    EXPECT_FALSE(subproblem.proved()) << round;
  }
}

// With x0 > 0, `y < 0` makes `x0 y` negative, so that it cannot reach a square. But it comes as close as one likes.
TEST(Exact, DecidesTheSignOfAProduct) {
  Random random = seeded(63);
  const WithProducts made(random);
  const Box box{.lower = {0.01, -1}, .upper = {1, 1}};
  const auto verdict = [&](const Number& limit) {
    const Query query = conjunction_over(box, {below({1}, limit, true), below({0, -1, 1}, Number(), false)});
    return verify(made.network, query, {.timeout = std::chrono::seconds(60)}).verdict;
  };
  EXPECT_EQ(verdict(Number()), Verdict::unsat);
  EXPECT_EQ(verdict(Number(2)), Verdict::sat);
}

TEST(Exact, ClosesAContradictionBehindAnyCurve) {
  Network network(2);
  dense(network, network.add({.source = Network::input, .curve = Curve("tanh")}), {{1, -1}});
  const FusedNetwork fused = fuse(network);
  for (const bool strict : {true, false}) {
    const Query query = conjunction_over(
        cube(2), {below({1}, Number(), strict), below({-1}, Number(), false), below({1}, Number(1), true)});
    const Problem problem{query, network, fused};
    Subproblem subproblem(problem, propagated(fused, cube(2)));
    WorkBudget budget{.operations = 1000};
    close_contradictions(problem, subproblem, budget);
    EXPECT_EQ(subproblem.proved(), strict);
  }
}

}  // namespace
}  // namespace nir::test
