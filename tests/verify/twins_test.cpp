#include "src/verify/reduce/twins.hpp"

#include <array>
#include <ranges>
#include <vector>

#include <gtest/gtest.h>
#include <nir/bounds.hpp>

#include "tests/verify/networks.hpp"

namespace nir::test {
namespace {

/// From so few numbers that rows and columns are often equal or opposite.
double few(Random& random) { return std::array{-1.0, -1.0, 1.0, 1.0, 0.0, 0.5}.at(between(random, 0, 5)); }

Network network_with_twins(Random& random) {
  Network network(2);
  for (std::size_t depth = between(random, 2, 4); depth > 0; --depth) {
    std::vector rows(depth == 1 ? 1 : between(random, 1, 4), std::vector<double>(network.output_size()));
    for (double& weight : rows | std::views::join) weight = few(random);
    std::vector<double> bias(rows.size());
    for (double& each : bias) each = between(random, 0, 2) == 0 ? few(random) : 0;
    if (depth > 1) {
      const double sign = few(random) < 0 ? -1 : 1;
      rows.push_back(rows.front());
      for (double& weight : rows.back()) weight *= sign;
      bias.push_back(between(random, 0, 4) == 0 ? few(random) : sign * bias.front());
    }
    const LayerId sums = dense(network, network.output(), rows, bias);
    if (depth > 1 || between(random, 0, 1) == 0) relu(network, sums);
  }
  return network;
}

TEST(Twins, MergingChangesNoOutput) {
  Random random = seeded(11);
  int merged_count = 0;
  for (int trial = 0; trial < 3000 && !HasFailure(); ++trial) {
    const Network network = network_with_twins(random);
    const std::optional<Network> merged = verifier::with_twins_merged(network);
    if (!merged) continue;
    ++merged_count;
    for (int sample = 0; sample < 8; ++sample) {
      const std::vector<double> point = random_point(random, cube(2));
      ASSERT_EQ(evaluate_exactly(*merged, point)[merged->output()], evaluate_exactly(network, point)[network.output()]);
    }
  }
  EXPECT_GT(merged_count, 300);
}

TEST(Twins, MirrorsThatHideALinearMapAreBoundedExactly) {
  Network network(1);  // relu(x) - relu(-x) - x, with the last term from a neuron that is always active.
  dense(network, relu(network, dense(network, Network::input, {{1}, {-1}, {1}}, {0, 0, 2})), {{1, -1, -1}}, {2});
  EXPECT_GT(compute_bounds(network, cube(1)).output.upper[0], 0.4);
  EXPECT_LT(compute_bounds(verifier::with_twins_merged(network).value(), cube(1)).output.upper[0], 1e-12);
}

}  // namespace
}  // namespace nir::test
