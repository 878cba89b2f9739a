#include "src/verify/bounds/certificate.hpp"

#include <cmath>
#include <vector>

#include <gmock/gmock.h>

#include "tests/verify/networks.hpp"
#include "tests/verify/propagated.hpp"

namespace nir::test {
namespace {

using namespace verifier;

Number value_of(const Constraint& constraint, const std::vector<Number>& inputs, const std::vector<Number>& outputs) {
  Number sum = Number(0) - constraint.bound;
  for (const Term& term : constraint.inputs) sum = sum + term.coefficient * inputs[term.index];
  for (const Term& term : constraint.outputs) sum = sum + term.coefficient * outputs[term.index];
  return sum;
}

// Over a single point every relaxation is exact, so that only the charge for rounding keeps the bound true.
TEST(CertificateChecker, AnyMultipliersGiveABoundBelowTheExactValue) {
  Random random = seeded(11);
  for (int trial = 0; trial < 300 && !HasFailure(); ++trial) {
    SCOPED_TRACE(trial);
    const std::size_t inputs = between(random, 1, 4);
    const Network network = random_network(random, inputs, between(random, 0, 4));
    const FusedNetwork fused = fuse(network);
    Box box = random_box(random, inputs);
    const std::vector<double> point = random_point(random, box);
    const bool single_point = trial % 2 == 0;
    if (single_point) box = {.lower = point, .upper = point};
    const auto values = evaluate_exactly(network, point);
    const auto third = [&] { return Number(uniform(random, -3, 3)) / Number(3); };
    const Constraint constraint{.inputs = {{.index = 0, .coefficient = third()}},
                                .outputs = {{.index = 0, .coefficient = third()}, {.index = 1, .coefficient = third()}},
                                .bound = third()};
    const Number exact = value_of(constraint, values.front(), values[network.output()]);

    std::vector<Certificate> certificates(between(random, 1, CertificateChecker::max_certificates));
    for (Certificate& certificate : certificates) {
      certificate.constraints = {{.constraint = &constraint, .weight = uniform(random, 0, 2)}};
      for (const FusedLayer& layer : std::span(fused.layers).subspan(1)) {
        for (std::size_t id = layer.offset; id < layer.offset + layer.size; ++id) {
          if (between(random, 0, 2) != 0) continue;
          certificate.multipliers.push_back({.id = static_cast<NeuronId>(id), .value = uniform(random, -2, 2)});
        }
      }
    }
    CertificateChecker checker(fused);
    checker.set_ranges(box, propagated(fused, box).pre_activations);
    const auto bounds = checker.prove(certificates);
    for (std::size_t lane = 0; lane < certificates.size(); ++lane) {
      const Number weighted = Number(certificates[lane].constraints.front().weight) * exact;
      EXPECT_TRUE(Number(bounds[lane]) <= weighted);
      if (single_point) {
        EXPECT_NEAR(bounds[lane], weighted.rounded_down(), 1e-6 * (1 + std::abs(bounds[lane])));
      }
    }
  }
}

// A pass visits only what its certificates reach, so whatever an earlier one has left elsewhere must not count.
TEST(CertificateChecker, BoundsSingleNeuronsOfConvolutionsPassAfterPass) {
  Random random = seeded(12);
  for (int trial = 0; trial < 4 && !HasFailure(); ++trial) {
    const Network network = random_convolutions(random, 9, 3);
    const FusedNetwork fused = fuse(network);
    const Box box = random_box(random, network.input_size());
    const Box z = propagated(fused, box).pre_activations;
    const auto values = network.evaluate(random_point(random, box));
    CertificateChecker used(fused);
    used.set_ranges(box, z);
    for (int pass = 0; pass < 40; ++pass) {
      const LayerId activation = 2 * between(random, 1, 3);
      const FusedLayer& layer = fused.layers[fused.layer_of[activation]];
      const std::size_t neuron = between(random, 0, layer.size - 1);
      Certificate certificate{.objective = {{.id = static_cast<NeuronId>(layer.offset + neuron), .value = 1}}};
      const FusedLayer& first = fused.layers[1];
      certificate.multipliers.push_back({.id = static_cast<NeuronId>(first.offset + between(random, 0, first.size - 1)),
                                         .value = uniform(random, -0.1, 0.1)});
      const FirstLayer first_layer = pass % 2 == 0 ? FirstLayer::chords : FirstLayer::hull;
      CertificateChecker fresh(fused);
      fresh.set_ranges(box, z);
      const double bound = used.prove({&certificate, 1}, first_layer).front();
      EXPECT_LE(bound, values[activation - 1][neuron]);
      EXPECT_GT(bound, -1000);
      EXPECT_EQ(bound, fresh.prove({&certificate, 1}, first_layer).front());
    }
  }
}

TEST(CertificateChecker, TheHullOfQuantizersIsTighterAndHoldsAtEveryCorner) {
  Random random = seeded(13);
  constexpr std::size_t inputs = 8;
  int gains = 0;
  for (int trial = 0; trial < 200 && !HasFailure(); ++trial) {
    std::vector<std::vector<double>> rows(between(random, 1, 6), std::vector<double>(inputs));
    std::vector<double> limits;
    std::vector<double> weights;
    for (std::vector<double>& row : rows) {
      for (double& weight : row) weight = uniform(random, -2, 2);
      limits.append_range(std::array{std::round(uniform(random, -3, 3)), std::round(uniform(random, 4, 20))});
      weights.push_back(uniform(random, -1, 0.2));
    }
    Network network(inputs);
    const LayerId steps = dense(network, Network::input, rows);
    dense(network, network.add({.source = steps, .curve = Curve::quantize, .parameters = limits}), {weights});
    const FusedNetwork fused = fuse(network);
    CertificateChecker checker(fused);
    checker.set_ranges(cube(inputs), propagated(fused, cube(inputs)).pre_activations);
    const Certificate lowest{.objective = {{.id = static_cast<NeuronId>(fused.output().offset), .value = 1}}};
    const double by_chords = checker.prove({&lowest, 1}, FirstLayer::chords).front();
    const double by_hull = checker.prove({&lowest, 1}, FirstLayer::hull).front();
    gains += by_hull > by_chords + 0.1 ? 1 : 0;
    for (unsigned corner = 0; corner < 1U << inputs; ++corner) {
      std::vector<double> point(inputs);
      for (std::size_t i = 0; i < inputs; ++i) point[i] = (corner >> i & 1U) == 0 ? -1 : 1;
      ASSERT_LE(by_hull, network.evaluate(point).back().front());
    }
  }
  EXPECT_GT(gains, 50);
}

TEST(CertificateChecker, ARangeCountsThroughItsMultiplier) {
  // With x from -1 to 1: z = (x, x - 0.5) and y = relu(z0) + 0 * relu(z1). Where z1 >= 0, y is at least a half.
  Network network(1);
  dense(network, relu(network, dense(network, Network::input, {{1}, {1}}, {0, -0.5})), {{1, 0}});
  const FusedNetwork fused = fuse(network);
  const Box box{.lower = {-1}, .upper = {1}};
  const auto z = static_cast<NeuronId>(fused.layers[1].offset);
  const Certificate free{.objective = {{.id = static_cast<NeuronId>(fused.output().offset), .value = 1}},
                         .multipliers = {{.id = z, .value = 1}, {.id = z + 1, .value = -1}}};
  Certificate split = free;
  split.ranges = {{.id = z + 1, .z = {.lower = 0, .upper = 1}}};
  CertificateChecker checker(fused);
  checker.set_ranges(box, propagated(fused, box).pre_activations);
  const auto bounds = checker.prove(std::vector{free, split});
  EXPECT_NEAR(bounds[0], -1, 1e-9);
  EXPECT_NEAR(bounds[1], 0.5, 1e-9);
  EXPECT_LE(bounds[1], 0.5);
}

}  // namespace
}  // namespace nir::test
