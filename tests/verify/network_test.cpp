#include <optional>
#include <vector>

#include <gmock/gmock.h>
#include <nir/diagnostic.hpp>
#include <nir/network.hpp>

#include "src/verify/attack/batch.hpp"
#include "tests/verify/networks.hpp"

namespace nir::test {
namespace {

using namespace verifier;

using ::testing::ElementsAre;
using ::testing::HasSubstr;
using ::testing::ThrowsMessage;

TEST(Network, ConvolvesWithStridePaddingDilationAndGroups) {
  Network network(8);
  const ConvolutionMap map{.groups = 2,
                           .input_channels = 2,
                           .output_channels = 2,
                           .width = {.input = 4, .output = 2, .kernel = 2, .stride = 2, .dilation = 2, .padding = 1},
                           .weights = {10, 1, 1000, 100}};
  network.add(4, {.terms = {{.source = Network::input, .map = map}}});
  EXPECT_THAT(network.evaluate(std::vector<double>{1, 2, 3, 4, 5, 6, 7, 8}).back(), ElementsAre(2, 24, 600, 6800));
}

TEST(Network, RejectsLayersThatDoNotFit) {
  Network network(2);
  EXPECT_THAT([&] { network.add(3, {.terms = {{.source = Network::input, .map = SparseMap::identity(3)}}}); },
              ThrowsMessage<Error>(HasSubstr("columns must be 2, but is 3")));
  EXPECT_THROW(network.add({.source = 1}), Error);
  EXPECT_THROW(network.add({.source = Network::input, .curve = Curve::leaky_relu}), Error);
  EXPECT_THROW(network.name(Network::input, {.name = "x", .shape = {3}}), Error);
}

TEST(Network, ChangesLeaveItsCopiesAlone) {
  Network network(1);
  const LayerId doubled = dense(network, Network::input, {{2.0}});
  const Network copy = network;
  network.add_noise(doubled, std::vector{1.0});
  relu(network, doubled);
  ASSERT_EQ(copy.layers().size(), 2);
  EXPECT_TRUE(std::get<layer::Affine>(copy[doubled].operation).is_certain());
}

TEST(Fusion, SharesTheWeightsAndOutlivesTheNetwork) {
  std::optional<Network> network(std::in_place, 2);
  const LayerId sum = dense(*network, Network::input, {{2.0, 3.0}});
  const FusedNetwork fused = fuse(*network);
  const LinearMap& map = fused.output().terms.at(0).map;
  EXPECT_EQ(&map, &std::get<layer::Affine>((*network)[sum].operation).terms.at(0).map);
  network.reset();
  EXPECT_THAT(std::get<DenseMap>(map).weights, ElementsAre(2, 3));
}

TEST(Fusion, MergesAChainButKeepsABottleneck) {
  Network network(64);
  const LayerId scaled = network.add(64, {.terms = {{.source = Network::input, .map = SparseMap::identity(64, 3)}}});
  const LayerId narrow = dense(network, scaled, {std::vector(64, 1.0)});
  relu(network, dense(network, narrow, std::vector(64, std::vector{2.0})));
  const FusedNetwork fused = fuse(network);
  ASSERT_EQ(fused.layers.size(), 3);
  EXPECT_EQ(fused.layers[1].size, 1);
}

TEST(Batch, AgreesWithEvaluationAndFiniteDifferences) {
  Random random = seeded(1);
  for (int trial = 0; trial < 100; ++trial) {
    const Network network = random_network(random, 3, 4);
    const FusedNetwork fused = fuse(network);
    const std::size_t lane = between(random, 0, (max_block_width * float_lane_count) - 1);
    std::vector<double> point = random_point(random, random_box(random, 3));
    const double value = network.evaluate(point)[network.output()][1];

    Batch batch(fused, max_block_width, {});
    for (std::size_t i = 0; i < point.size(); ++i) set_lane(batch.input(i), lane, point[i]);
    batch.forward();
    EXPECT_NEAR(lane_of(batch.output(1), lane), value, 1e-5);  // The batch computes in float32.
    batch.clear();
    set_lane(batch.output(1), lane, 1);
    batch.backward();
    point[2] += 1e-8;
    EXPECT_NEAR(lane_of(batch.input(2), lane), (network.evaluate(point)[network.output()][1] - value) / 1e-8, 1e-5);
  }
}

}  // namespace
}  // namespace nir::test
