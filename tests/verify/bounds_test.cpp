#include <cmath>
#include <limits>
#include <vector>

#include <gmock/gmock.h>
#include <nir/bounds.hpp>
#include <nir/diagnostic.hpp>

#include "tests/verify/networks.hpp"

namespace nir::test {
namespace {

constexpr double infinity = std::numeric_limits<double>::infinity();

void expect_inside(const std::vector<Number>& values, const Box& box) {
  ASSERT_EQ(values.size(), box.lower.size());
  for (std::size_t i = 0; i < values.size(); ++i) {
    EXPECT_LE(box.lower[i], values[i].rounded_down());
    EXPECT_GE(box.upper[i], values[i].rounded_up());
  }
}

void expect_enclosed(const Network& network, const Box& box, const std::vector<double>& point) {
  const auto values = evaluate_exactly(network, point);
  for (const BoundMethod method : {BoundMethod::interval, BoundMethod::crown, BoundMethod::alpha}) {
    expect_inside(values[network.output()], compute_bounds(network, box, {.method = method}).output);
    const Bounds all = compute_bounds(network, box, {.method = method, .all_layers = true});
    ASSERT_EQ(all.layers.size(), values.size());
    for (LayerId id = 0; id < values.size(); ++id) expect_inside(values[id], all.layers[id]);
  }
}

TEST(Bounds, EncloseExactValuesOfEveryLayer) {
  Random random = seeded(2);
  for (int trial = 0; trial < 150 && !HasFailure(); ++trial) {
    const std::size_t inputs = between(random, 1, 4);
    const Network network = random_network(random, inputs, between(random, 0, 4));
    const Box box = random_box(random, inputs);
    for (int sample = 0; sample < 3; ++sample) expect_enclosed(network, box, random_point(random, box));
  }
}

TEST(Bounds, OfAPointLeaveRoomForRoundingAndLittleMore) {
  Random random = seeded(3);
  for (int trial = 0; trial < 100 && !HasFailure(); ++trial) {
    const Network network = random_network(random, 3, 4);
    const std::vector<double> point = random_point(random, random_box(random, 3));
    const Box box{.lower = point, .upper = point};
    expect_enclosed(network, box, point);
    const Box output = compute_bounds(network, box).output;
    EXPECT_LT(output.upper[0] - output.lower[0], 1e-8);
  }
}

TEST(Bounds, SurviveCancellationUnderflowAndOverflow) {
  for (const double scale : {1e-200, 1e-17, 1e17, 1e200}) {
    Network network(1);
    const LayerId spread = dense(network, Network::input, {{scale}, {1}, {scale}});
    dense(network, relu(network, dense(network, spread, {{1, 1, -1}, {scale, 0, 0}})), {{1, 0}, {0, 1 / scale}});
    expect_enclosed(network, {.lower = {0.25}, .upper = {0.5}}, {0.5});
  }
}

TEST(Bounds, ChargeAHugeWeightOnlyForWhatItMeets) {
  Random random = seeded(12);
  for (int trial = 0; trial < 50 && !HasFailure(); ++trial) {
    const double huge = uniform(random, 1e14, 1e15);
    Network network(2);  // The second neuron is huge, and the third is zero.
    const LayerId first = relu(network, dense(network, Network::input, {{1, 0}, {huge, 0}, {0, -1}}));
    const LayerId second = relu(network, dense(network, first, {{1, 0, huge}, {-huge, 1, 0}}, {0, 1}));
    const std::vector point{uniform(random, 1, 2), 1.0};
    const Box box{.lower = point, .upper = point};
    expect_enclosed(network, box, point);
    const Box found =
        compute_bounds(network, box, {.method = BoundMethod::interval, .all_layers = true}).layers[second];
    EXPECT_LT(found.upper[0] - found.lower[0], 1e-6);
  }
}

TEST(Bounds, ChargeTheErrorRadiusOfALayer) {
  Network network(1);
  const LayerId rough =
      network.add(1, {.terms = {{.source = Network::input, .map = SparseMap::identity(1)}}, .relative_error = 0.01});
  dense(network, rough, {{100}});
  const Box output = compute_bounds(network, {.lower = {1}, .upper = {1}}).output;
  EXPECT_LE(output.lower[0], 99);
  EXPECT_GE(output.upper[0], 101);
}

TEST(Bounds, CrownSeesWhatIntervalsLose) {
  Network network(1);
  dense(network, relu(network, dense(network, Network::input, {{1}, {-1}})), {{1, 1}});
  const Box box{.lower = {-1}, .upper = {1}};
  EXPECT_NEAR(compute_bounds(network, box, {.method = BoundMethod::interval}).output.upper[0], 2, 1e-12);
  EXPECT_NEAR(compute_bounds(network, box, {.method = BoundMethod::crown}).output.upper[0], 1, 1e-12);
}

TEST(Bounds, AlphaFindsTheLineThatCrownMisses) {
  Network network(1);  // relu(x) - x / 2, by a neuron that is always above zero.
  dense(network, relu(network, dense(network, Network::input, {{1}, {1}}, {0, 2})), {{1, -0.5}}, {1});
  const Box box{.lower = {-1}, .upper = {1}};
  EXPECT_NEAR(compute_bounds(network, box, {.method = BoundMethod::crown}).output.lower[0], -0.5, 1e-12);
  EXPECT_NEAR(compute_bounds(network, box, {.method = BoundMethod::alpha}).output.lower[0], 0, 0.02);
}

TEST(Bounds, AreTheSameOnAnyNumberOfThreads) {
  Random random = seeded(4);
  Network network(2);
  std::vector<std::vector<double>> rows(400);
  for (auto& row : rows) row = {uniform(random, -1, 1), uniform(random, -1, 1)};
  dense(network, relu(network, dense(network, Network::input, {{1, 1}, {1, -1}})), rows);
  const Box box{.lower = {-1, -1}, .upper = {1, 1}};
  for (const BoundMethod method : {BoundMethod::crown, BoundMethod::alpha}) {
    EXPECT_EQ(compute_bounds(network, box, {.method = method, .threads = 1}).output.lower,
              compute_bounds(network, box, {.method = method, .threads = 3}).output.lower);
  }
}

TEST(Bounds, SayNothingAfterAWeightThatIsNotFinite) {
  for (const double weight : {infinity, std::nan("")}) {
    Network network(1);
    relu(network, dense(network, Network::input, {{weight}}));
    const Box output = compute_bounds(network, {.lower = {0}, .upper = {1}}).output;
    EXPECT_EQ(output.lower[0], -infinity);
    EXPECT_EQ(output.upper[0], infinity);
  }
}

TEST(Bounds, TakeAnUnboundedBoxAndRejectAnEmptyOne) {
  Network network(1);
  relu(network, Network::input);
  const Box output = compute_bounds(network, {.lower = {-infinity}, .upper = {infinity}}).output;
  EXPECT_EQ(output.lower[0], 0);
  EXPECT_EQ(output.upper[0], infinity);
  EXPECT_THROW(compute_bounds(network, {.lower = {1}, .upper = {0}}), Error);
  EXPECT_THROW(compute_bounds(network, {.lower = {0, 0}, .upper = {1, 1}}), Error);
}

}  // namespace
}  // namespace nir::test
