#include <algorithm>
#include <array>
#include <ranges>
#include <vector>

#include <gtest/gtest.h>
#include <nir/lower.hpp>

#include "src/verify/bounds/forward/pass.hpp"
#include "src/verify/proof/forward_proof.hpp"
#include "tests/verify/enumeration.hpp"
#include "tests/verify/networks.hpp"
#include "tests/verify/random_graphs.hpp"

namespace nir::test {
namespace {

using verifier::forward::Pass;

bool run(Pass& pass, const Box& box, std::size_t threads = 1) {
  return pass.run(conjunction_over(box, {}).regions.front().box, {.threads = threads, .is_patient = true});
}

/// With terms in the inputs too, so that it tests each coefficient of the forms, and not only their sizes.
Constraint random_constraint(Random& random, std::size_t inputs, std::size_t outputs) {
  Constraint constraint{.bound = Number(uniform(random, -1, 1))};
  for (std::uint32_t i = 0; i < inputs; ++i) constraint.inputs.push_back({i, Number(uniform(random, -1, 1))});
  for (std::uint32_t i = 0; i < outputs; ++i) constraint.outputs.push_back({i, Number(uniform(random, -1, 1))});
  return constraint;
}

Number value_at(const Constraint& constraint, std::span<const double> inputs, std::span<const Number> outputs) {
  Number value = Number() - constraint.bound;
  for (const Term& term : constraint.inputs) value = value + term.coefficient * Number(inputs[term.index]);
  for (const Term& term : constraint.outputs) value = value + term.coefficient * outputs[term.index];
  return value;
}

/// At the corner that the pass takes to be worst, and at a random point.
void expect_enclosed(Random& random, const Network& network, const Box& box, const Pass& pass) {
  const Constraint constraint = random_constraint(random, network.input_size(), network.output_size());
  std::vector<double> corner = pass.corner_for(constraint);
  for (std::size_t i = 0; i < corner.size(); ++i) corner[i] = std::clamp(corner[i], box.lower[i], box.upper[i]);
  for (const std::vector<double>& point : {corner, random_point(random, box)}) {
    const auto values = evaluate_exactly(network, point);
    const std::vector<Number>& outputs = values[network.output()];
    ASSERT_LE(pass.value_of(constraint).lower, value_at(constraint, point, outputs).rounded_down());
    for (std::size_t i = 0; i < outputs.size(); ++i) {
      ASSERT_LE(pass.outputs().full_range(i).lower, outputs[i].rounded_down());
      ASSERT_GE(pass.outputs().full_range(i).upper, outputs[i].rounded_up());
    }
  }
}

Box shrunk(Box box, double factor) {
  for (auto [lower, upper] : std::views::zip(box.lower, box.upper)) upper = lower + (factor * (upper - lower));
  return box;
}

TEST(Forward, EnclosesExactValues) {
  Random random = seeded(5);
  for (std::size_t trial = 0; trial < 400 && !HasFailure(); ++trial) {
    const std::size_t inputs = between(random, 1, 4);
    const Network network = random_network(random, inputs, between(random, 0, 4));
    const Box box = shrunk(random_box(random, inputs), std::array{1.0, 0.1, 1e-3, 0.0}.at(trial % 4));
    Pass pass(network);
    ASSERT_TRUE(run(pass, box));
    expect_enclosed(random, network, box, pass);
  }
}

TEST(Forward, EnclosesConvolutionsOfWhichFewInputsVary) {
  Random random = seeded(6);
  for (std::size_t trial = 0; trial < 6 && !HasFailure(); ++trial) {
    const Network network = random_convolutions(random, 5, 2);
    Box box = shrunk(random_box(random, network.input_size()), 0);
    for (int count = 0; count < 4; ++count) box.upper[between(random, 0, box.upper.size() - 1)] += 0.05;
    Pass pass(network);
    ASSERT_TRUE(run(pass, box, 1 + (trial % 2)));
    expect_enclosed(random, network, box, pass);
  }
}

// Each layer multiplies values by about 1, and a bound on their errors by about 5.
TEST(Forward, RoundingStaysSmallInADeepNetwork) {
  constexpr std::size_t width = 32;
  Random random = seeded(7);
  Network network(width);
  for (int depth = 0; depth < 26; ++depth) {
    std::vector rows(width, std::vector<double>(width));
    for (double& weight : rows | std::views::join) weight = uniform(random, -0.31, 0.31);
    dense(network, network.output(), rows);
  }
  Box box = shrunk(random_box(random, width), 0);
  for (const double radius : {0.0, 1e-12}) {
    box.upper[0] += radius;
    Pass pass(network);
    ASSERT_TRUE(run(pass, box));
    expect_enclosed(random, network, box, pass);
    EXPECT_LT(pass.outputs().full_range(0).upper - pass.outputs().full_range(0).lower, 1e-6);
  }
}

// The outputs are nothing but what float64 loses in the first layer.
TEST(Forward, SurvivesCancellationUnderflowAndOverflow) {
  Random random = seeded(8);
  for (const double scale : {1e-200, 1e-17, 0.1, 3e17, 3e40, 1e200}) {
    Network network(1);
    const LayerId sums = dense(network, Network::input, {{scale}, {scale}, {3 * scale}}, {0.3, 0, 0});
    dense(network, sums, {{1, -1, 0}, {0, 3, -1}});
    for (const double upper : {0.7, 0.9}) {
      const Box box{.lower = {0.7}, .upper = {upper}};
      Pass pass(network);
      ASSERT_TRUE(run(pass, box));
      expect_enclosed(random, network, box, pass);
    }
  }
}

TEST(Forward, ChargesTheErrorRadiusOfALayer) {
  Network network(1);
  const LayerId rough = network.add(1, {.terms = {{Network::input, SparseMap::identity(1)}}, .relative_error = 0.01});
  dense(network, relu(network, rough), {{100}});
  Pass pass(network);
  ASSERT_TRUE(run(pass, {.lower = {1}, .upper = {1}}));
  EXPECT_LE(pass.outputs().full_range(0).lower, 99);
  EXPECT_GE(pass.outputs().full_range(0).upper, 101);
}

TEST(Forward, HandsOnTruePreActivationBoundsEvenIfItGivesUp) {
  Random random = seeded(13);
  int bounded = 0;
  for (std::size_t trial = 0; trial < 200 && !HasFailure(); ++trial) {
    const Network network = random_network(random, 3, 4);
    const Box box = shrunk(random_box(random, 3), 0.2);
    Pass pass(network);
    pass.run(conjunction_over(box, {}).regions.front().box, {.bytes = between(random, 0, 1000)});
    const verifier::FusedNetwork fused = verifier::fuse(network);
    const Box z = pre_activations_from(pass.ranges(), network, fused);
    const Box again = pre_activations_from(verifier::forward::ranges_from(z, network, fused), network, fused);
    const auto values = evaluate_exactly(network, random_point(random, box));
    for (LayerId id = 1; id < values.size(); ++id) {
      const auto* activation = std::get_if<layer::Activation>(&network[id].operation);
      if (activation == nullptr) continue;
      for (std::size_t n = fused.layers[fused.layer_of[id]].offset; const Number& value : values[activation->source]) {
        EXPECT_LE(z.lower[n], value.rounded_down());
        EXPECT_GE(z.upper[n], value.rounded_up());
        EXPECT_LE(again.lower[n], z.lower[n]);
        EXPECT_GE(again.upper[n], z.upper[n]);
        bounded += static_cast<int>(again.upper[n] - again.lower[n] < 100);
        ++n;
      }
    }
    Network noisy = network;
    noisy.add_noise(1, std::vector(network[1].size, 1.0));
    const Box none = pre_activations_from(pass.ranges(), noisy, verifier::fuse(noisy));
    EXPECT_TRUE(std::ranges::all_of(none.upper, [](double upper) { return upper == 0 || upper > 1e300; }));
  }
  EXPECT_GT(bounded, 500);
}

TEST(Forward, ProvesNothingThatEnumerationRefutes) {
  Random random = seeded(9);
  int proved = 0;
  for (int trial = 0; trial < 60; ++trial) {
    const Network network = random_network(random, 2, 2);
    const Box box = shrunk(random_box(random, 2), 0.05);
    const double peak = greatest_minimum(network, box, {0, 0});
    const auto is_proved = [&](double threshold) {
      const Query query = conjunction_over(box, {{.outputs = {{0, Number(-1.0)}}, .bound = Number(-threshold)}});
      return verifier::prove_forwards(network, query, {}).verdict == Verdict::unsat;
    };
    EXPECT_FALSE(is_proved(peak - 1e-9));
    proved += static_cast<int>(is_proved(peak + 1e-6));
  }
  EXPECT_GT(proved, 30);
}

class ForwardThroughGraph : public ::testing::TestWithParam<std::string> {};

TEST_P(ForwardThroughGraph, EnclosesSamples) {
  constexpr double oracle_rounding = 1e-12;
  std::mt19937 of_graph(std::hash<std::string>()(GetParam()));
  const Network network = lower(random_graph(GetParam(), of_graph));
  Random random = seeded(10);
  Pass pass(network);
  for (const double factor : {0.3, 0.01, 1e-4, 0.0}) {
    const Box box = shrunk(random_box(random, 2), factor);
    const bool has_bounds = run(pass, box);
    // Only a wide range leaves the domain of a curve.
    ASSERT_TRUE(has_bounds || factor >= 0.01);
    for (int sample = 0; has_bounds && sample < 20; ++sample) {
      const Constraint constraint = random_constraint(random, 2, 1);
      const std::vector<double> point = sample % 2 == 0 ? pass.corner_for(constraint) : random_point(random, box);
      const std::array output{Number(network.evaluate(point)[network.output()][0])};
      ASSERT_LE(pass.value_of(constraint).lower, value_at(constraint, point, output).rounded_down() + oracle_rounding);
    }
  }
}

std::string name_of(const testing::TestParamInfo<std::string>& test) { return test.param; }

INSTANTIATE_TEST_SUITE_P(, ForwardThroughGraph, testing::ValuesIn(recipe_names()), name_of);
INSTANTIATE_TEST_SUITE_P(Curved, ForwardThroughGraph, testing::ValuesIn(curved_recipe_names()), name_of);

}  // namespace
}  // namespace nir::test
