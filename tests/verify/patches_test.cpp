#include <numeric>
#include <vector>

#include <gtest/gtest.h>
#include <nir/bounds.hpp>

#include "src/verify/bounds/parallel_crown.hpp"
#include "src/verify/network/entries.hpp"
#include "src/verify/network/fused/receptive_field.hpp"
#include "tests/verify/networks.hpp"

namespace nir::verifier {
namespace {

using test::Random;

constexpr std::size_t side = 12;
constexpr std::size_t plane = side * side;

ConvolutionMap convolution(Random& random, std::size_t inputs, std::size_t outputs, std::size_t stride = 1) {
  const ConvolutionMap::Axis axis{.input = side, .output = side / stride, .kernel = 3, .stride = stride, .padding = 1};
  ConvolutionMap map{.input_channels = inputs, .output_channels = outputs, .height = axis, .width = axis};
  while (map.weights.size() < inputs * outputs * 9) map.weights.push_back(test::uniform(random, -1, 1));
  return map;
}

/// The same map, of which no pass can know the windows.
LinearMap written_out(const LinearMap& map) {
  DenseMap dense{.rows = row_count(map), .columns = column_count(map)};
  dense.weights.assign(dense.rows * dense.columns, 1e-200);
  for (std::size_t row = 0; row < dense.rows; ++row) {
    for_each_entry(map, row,
                   [&](std::size_t column, double weight) { dense.weights[(row * dense.columns) + column] += weight; });
  }
  return dense;
}

/// Its outputs have three convolutions and a residual connection behind them.
Network residual_network(LinearMap (*form)(const LinearMap&)) {
  Random random = test::seeded(3);
  Network network(plane);
  const auto layer = [&](std::size_t size, std::vector<layer::Affine::Term> terms) {
    for (auto& term : terms) term.map = form(term.map);
    return test::relu(network, network.add(size, {.terms = std::move(terms)}));
  };
  const LayerId first = layer(3 * plane, {{Network::input, convolution(random, 1, 3)}});
  const LayerId second = layer(3 * plane, {{first, convolution(random, 3, 3)}});
  const LayerId sum = layer(3 * plane, {{second, convolution(random, 3, 3)}, {first, SparseMap::identity(3 * plane)}});
  network.set_output(network.add(plane / 4, {.terms = {{sum, form(convolution(random, 3, 1, 2))}}}));
  return network;
}

LinearMap as_it_is(const LinearMap& map) { return map; }

std::vector<Neuron> all_of(const FusedLayer& fused_layer) {
  std::vector<Neuron> neurons(fused_layer.size);
  std::ranges::iota(neurons, 0);
  return neurons;
}

TEST(Patches, GiveTheBoundsOfWholeRowsOnAnyNumberOfThreads) {
  Random random = test::seeded(4);
  const Box box = test::random_box(random, plane);
  const Box expected = compute_bounds(residual_network(written_out), box, {.threads = 1}).output;
  for (const unsigned threads : {1U, 3U}) {
    const Box found = compute_bounds(residual_network(as_it_is), box, {.threads = threads}).output;
    for (std::size_t i = 0; i < expected.lower.size(); ++i) {
      EXPECT_NEAR(found.lower[i], expected.lower[i], 1e-5);
      EXPECT_NEAR(found.upper[i], expected.upper[i], 1e-5);
    }
  }
}

TEST(Patches, TheChannelsOfAPositionAreSortedTogether) {
  const FusedNetwork fused = fuse(residual_network(as_it_is));
  std::vector<Neuron> neurons = all_of(fused.layers[2]);
  sort_by_position(fused, 2, neurons);
  neurons.resize(7);
  EXPECT_EQ(neurons, (std::vector<Neuron>{0, plane, 2 * plane, 1, plane + 1, (2 * plane) + 1, side}));
}

TEST(Relevance, KeepsTheWindowOfTheQueriedOutputAndWhatHasGrownTooLarge) {
  const FusedNetwork fused = fuse(residual_network(as_it_is));
  Relevance relevance(fused, {.constraints = {{.outputs = {{.index = 0, .coefficient = Number(1)}}}}});
  // The first output is in a corner, so each convolution adds one row and one column to its window.
  EXPECT_EQ(relevance.needed(3, all_of(fused.layers[3])).size(), 3 * 2 * 2);
  EXPECT_EQ(relevance.needed(2, all_of(fused.layers[2])).size(), 3 * 3 * 3);

  Box z{.lower = std::vector(fused.neuron_count, -1.0), .upper = std::vector(fused.neuron_count, 1.0)};
  z.upper[fused.layers[3].offset + 100] = 100;
  z.upper[fused.layers[3].offset + 101] = 1e12;
  EXPECT_TRUE(std::ranges::equal(relevance.overgrown(3, all_of(fused.layers[3]), z), std::vector<Neuron>{101U}));
}

}  // namespace
}  // namespace nir::verifier
