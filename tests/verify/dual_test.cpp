#include <cmath>
#include <vector>

#include <gmock/gmock.h>

#include "src/verify/optimizer/dual/solver.hpp"
#include "src/verify/resources/tuning.hpp"
#include "tests/verify/propagated.hpp"

namespace nir::test {
namespace {

using namespace verifier;

template <class From, class To>
constexpr bool mixes = std::constructible_from<To, From> || requires(From from, To to) { from == to; };

static_assert(mixes<Neuron, Neuron> && mixes<std::size_t, NeuronId> && mixes<dual::UnstableId, std::size_t>);
static_assert(!mixes<Neuron, NeuronId> && !mixes<NeuronId, Neuron>);
static_assert(!mixes<Neuron, dual::UnstableId> && !mixes<dual::UnstableId, Neuron>);
static_assert(!mixes<NeuronId, dual::UnstableId> && !mixes<dual::UnstableId, NeuronId>);
static_assert(std::is_trivially_copyable_v<Neuron> && sizeof(Neuron) == sizeof(std::uint32_t));

LayerId random_dense(Random& random, Network& network, LayerId source, std::size_t size) {
  std::vector<std::vector<double>> rows(size + 1, std::vector<double>(std::max(size, network[source].size)));
  for (auto& row : rows) std::ranges::generate(row, [&] { return uniform(random, -1, 1); });
  std::vector<double> bias = rows.back();
  bias.resize(size);
  rows.pop_back();
  for (auto& row : rows) row.resize(network[source].size);
  return dense(network, source, rows, bias);
}

/// ReLUs, then a smooth curve, then products.
Network mixed_network(Random& random) {
  Network network(3);
  const LayerId leaky = leaky_relu(network, random_dense(random, network, Network::input, 4), uniform(random, -2, 2));
  const LayerId smooth = network.add({.source = random_dense(random, network, leaky, 3),
                                      .curve = between(random, 0, 1) == 0 ? Curve("tanh") : Curve("square")});
  const auto factors = static_cast<std::uint32_t>(random_dense(random, network, smooth, 4));
  const auto element = [&](std::uint32_t index) { return LayerElement{.layer = factors, .index = index}; };
  const LayerId products = network.add(layer::Product{.factors = {{element(0), element(1)}, {element(2), element(3)}}});
  random_dense(random, network, products, 2);
  return network;
}

/// A random network, with a branch of it that has random splits and parameters.
struct Trial {
  Trial(Random& random, bool only_relus)
      : network(only_relus ? random_network(random, 3, between(random, 1, 4)) : mixed_network(random)),
        fused(fuse(network)),
        domain(propagated(fused, {.lower = {-1, -1, -1}, .upper = {1, 1, 1}})),
        constraint{.outputs = {{.index = 0, .coefficient = Number(1)}, {.index = 1, .coefficient = Number(-1)}}},
        subnetwork(dual::extract(fused, domain, {{.constraints = {&constraint}}}, SIZE_MAX, {}).value()),
        branch(dual::whole_domain(subnetwork, 0)) {
    for (dual::UnstableId unstable_id = 0; unstable_id < subnetwork.unstable.size(); ++unstable_id) {
      branch.alphas[unstable_id] = static_cast<std::uint8_t>(between(random, 10, 240));
      Interval range = subnetwork.unstable[unstable_id].range;
      const auto split = dual::split_of(subnetwork, unstable_id, range);
      if (!split || between(random, 0, 3) != 0) continue;
      const bool upper_half = between(random, 0, 1) == 0;
      if (upper_half) range.lower = split->start_of_upper;
      if (!upper_half) range.upper = split->end_of_lower;
      branch.set_range(unstable_id, range);
      branch.splits.back().beta = static_cast<float>(uniform(random, 0.1, 1) * (upper_half ? -1 : 1));
    }
  }

  Network network;
  FusedNetwork fused;
  Domain domain;
  Constraint constraint;
  dual::Subnetwork subnetwork;
  dual::Branch branch;
};

/// Moves one parameter a step down and a step up. Returns false, and compares nothing, at a kink.
bool expect_slope(const Trial& trial, float step, auto&& move, auto&& parameter_of) {
  std::vector<dual::Branch> branches(3, trial.branch);
  move(branches[0], -1);
  move(branches[2], 1);
  dual::Solver solver({});
  solver.load(trial.subnetwork, branches);
  solver.backward();
  const float left = (solver.bound(1) - solver.bound(0)) / step;
  const float right = (solver.bound(2) - solver.bound(1)) / step;
  const float tolerance = 1e-3F * (1 + std::abs(left) + std::abs(solver.bound(1)));
  if (std::abs(left - right) > tolerance) return false;
  solver.optimise({.steps = 1});
  const float gradient = parameter_of(solver).momentum[1] / (1 - tuning::optimizer::momentum_decay);
  EXPECT_NEAR(gradient, (left + right) / 2, tolerance);
  return std::abs(gradient) > tolerance;
}

TEST(Dual, GradientsAgreeWithFiniteDifferences) {
  Random random = seeded(21);
  int alphas = 0;
  int betas = 0;
  for (int index = 0; index < 100 && !HasFailure(); ++index) {
    SCOPED_TRACE(index);
    const Trial trial(random, index % 2 == 0);
    for (dual::UnstableId unstable_id = 0; unstable_id < trial.subnetwork.unstable.size(); ++unstable_id) {
      alphas += static_cast<int>(expect_slope(
          trial, 2 / dual::Branch::alpha_steps,
          [&](dual::Branch& branch, int by) { branch.alphas[unstable_id] += 2 * by; },
          [&](const dual::Solver& solver) { return solver.alpha(unstable_id); }));
    }
    for (std::size_t i = 0; i < trial.branch.splits.size(); ++i) {
      betas += static_cast<int>(expect_slope(
          trial, 0.01F, [&](dual::Branch& branch, int by) { branch.splits[i].beta += 0.01F * by; },
          [&](const dual::Solver& solver) { return solver.beta(trial.branch.splits[i].unstable_id); }));
    }
  }
  EXPECT_GT(alphas, 100);
  EXPECT_GT(betas, 100);
}

TEST(Dual, TheCertificateProvesWhatTheOptimiserReaches) {
  Random random = seeded(22);
  int risen = 0;
  for (int index = 0; index < 100 && !HasFailure(); ++index) {
    SCOPED_TRACE(index);
    const Trial trial(random, index % 2 == 0);
    dual::Solver solver({});
    solver.load(trial.subnetwork, {&trial.branch, 1});
    solver.backward();
    const float before = solver.bound(0);
    solver.optimise({});
    EXPECT_GE(solver.bound(0), before);
    risen += static_cast<int>(solver.bound(0) > before);

    Certificate certificate;
    solver.certificate(0, trial.branch, certificate);
    for (const dual::Branch::SplitRange& split : trial.branch.splits) {
      certificate.ranges.push_back({.id = trial.subnetwork.unstable[split.unstable_id].id, .z = split.range});
    }
    CertificateChecker checker(trial.fused);
    checker.set_ranges(trial.domain.inputs, trial.domain.pre_activations);
    EXPECT_GT(checker.prove({&certificate, 1}).front(), solver.bound(0) - (1e-3 * (1 + std::abs(solver.bound(0)))));
  }
  EXPECT_GT(risen, 50);
}

TEST(Dual, ASubnetworkThatWouldNotFitIsRefused) {
  Random random = seeded(23);
  const Trial trial(random, false);
  EXPECT_FALSE(dual::extract(trial.fused, trial.domain, trial.subnetwork.goals, trial.subnetwork.entries, {}));
}

}  // namespace
}  // namespace nir::test
