#include "src/verify/network/products.hpp"

#include <algorithm>
#include <cmath>
#include <set>
#include <vector>

#include <gtest/gtest.h>

#include "src/verify/network/ball_product.hpp"
#include "src/verify/network/entries.hpp"
#include "src/verify/network/map_algebra.hpp"
#include "tests/verify/networks.hpp"

namespace nir::verifier {
namespace {

using test::between;
using test::Random;

// Small integers add up exactly in either precision and in any order.
double small_integer(Random& random) { return static_cast<double>(between(random, 0, 8)) - 4; }

std::vector<double> small_integers(Random& random, std::size_t count) {
  std::vector<double> values(count);
  std::ranges::generate(values, [&] { return small_integer(random); });
  return values;
}

ConvolutionMap::Axis random_axis(Random& random) {
  return {.input = between(random, 1, 5),
          .output = between(random, 1, 4),
          .kernel = between(random, 1, 3),
          .stride = between(random, 1, 3),
          .dilation = between(random, 1, 2),
          .padding = between(random, 0, 2),
          .spread = between(random, 1, 2)};
}

ConvolutionMap random_convolution(Random& random) {
  ConvolutionMap map{.batch = between(random, 1, 2), .groups = between(random, 1, 3)};
  const std::size_t deepest = map.batch * map.groups == 1 ? 20 : 3;
  const std::size_t depth = between(random, 1, deepest);
  map.input_channels = map.groups * depth;
  map.output_channels = map.groups * between(random, 1, deepest);
  map.height = random_axis(random);
  map.width = random_axis(random);
  map.weights = small_integers(random, map.output_channels * depth * map.height.kernel * map.width.kernel);
  return map;
}

LinearMap random_map(Random& random) {
  const std::size_t kind = between(random, 0, 4);
  if (kind > 1) return random_convolution(random);
  const std::size_t rows = between(random, 1, 20);
  const std::size_t columns = between(random, 0, 20) == 0 ? 1500 : between(random, 1, 20);
  if (kind == 0) return DenseMap{.rows = rows, .columns = columns, .weights = small_integers(random, rows * columns)};
  SparseMap map{.columns = columns};
  for (std::size_t row = 0; row < rows; ++row) {
    for (std::size_t left = between(random, 0, 3); left > 0; --left) {
      map.entries.push_back({.column = between(random, 0, columns - 1), .weight = small_integer(random)});
    }
    map.end_row();
  }
  return map;
}

std::vector<Neuron> random_neurons(Random& random, std::size_t size) {
  const std::size_t quarters = between(random, 0, 5);
  std::vector<Neuron> neurons;
  for (Neuron neuron = 0; neuron < size; ++neuron) {
    if (between(random, 0, 3) < quarters) neurons.push_back(neuron);
  }
  if (between(random, 0, 1) == 0) std::ranges::shuffle(neurons, random);
  return neurons;
}

template <class Vector>
std::vector<Vector> random_block(Random& random, std::size_t size, std::size_t width, std::span<const Neuron> filled) {
  std::vector<Vector> block(size * width);
  for (const Neuron neuron : filled) {
    for (std::size_t lane = 0; lane < width * lanes_in<Vector>; ++lane) {
      set_lane(&block[neuron * width], lane, small_integer(random));
    }
  }
  return block;
}

template <class Vector>
void check_product(Random& random, const FusedTerm& term, bool transposed) {
  const std::size_t from_size = transposed ? row_count(term.map) : column_count(term.map);
  const std::size_t to_size = transposed ? column_count(term.map) : row_count(term.map);
  const std::size_t width = between(random, 1, max_block_width + 2);
  const std::vector<Neuron> sources = random_neurons(random, from_size);
  const std::vector<Neuron> targets = random_neurons(random, to_size);
  const std::vector<Vector> from = random_block<Vector>(random, from_size, width, sources);
  std::vector<Vector> to = random_block<Vector>(random, to_size, width, targets);
  const bool accumulate = between(random, 0, 1) == 0;

  std::vector<Vector> expected = accumulate ? to : std::vector<Vector>(to.size());
  for (std::size_t row = 0; row < row_count(term.map); ++row) {
    for_each_entry(term.map, row, [&](std::size_t column, double weight) {
      const auto [source, target] = transposed ? std::pair(row, column) : std::pair(column, row);
      for (std::size_t v = 0; v < width; ++v) {
        expected[(target * width) + v] += static_cast<RealOf<Vector>>(weight) * from[(source * width) + v];
      }
    });
  }
  const BlockProductOf<Vector> product{.width = width,
                                       .from = from.data(),
                                       .sources = sources,
                                       .to = to.data(),
                                       .targets = targets,
                                       .accumulate = accumulate};
  transposed ? multiply_transposed(term, product) : multiply(term, product);
  for (const Neuron target : targets) {
    for (std::size_t at = target * width; at < (target + 1) * width; ++at) {
      ASSERT_TRUE(all_zero(magnitude(to[at] - expected[at]))) << "neuron " << target;
    }
  }
}

TEST(Products, EqualThePlainSumsOfEntries) {
  for (unsigned seed = 0; seed < 200; ++seed) {
    SCOPED_TRACE(seed);
    Random random = test::seeded(seed);
    const FusedTerm term(0, share(random_map(random)));
    // A dense map is read in another way once it has been used often.
    const int rounds = seed % 4 == 0 && std::holds_alternative<DenseMap>(term.map) ? 30 : 2;
    for (int round = 0; round < rounds; ++round) {
      check_product<Lanes>(random, term, round % 2 == 1);
      check_product<FloatLanes>(random, term, round % 2 == 1);
    }
  }
}

TEST(Products, OfBallsEqualThePlainSumsOfEntries) {
  for (unsigned seed = 0; seed < 200; ++seed) {
    Random random = test::seeded(seed);
    const LinearMap map = random_map(random);
    const std::vector<double> from_centre = small_integers(random, column_count(map));
    const std::vector<double> from_radius = small_integers(random, column_count(map));
    std::vector<double> centre = small_integers(random, row_count(map));
    std::vector<double> radius = small_integers(random, row_count(map));
    std::vector<double> expected_centre = centre;
    std::vector<double> expected_radius = radius;
    const std::vector<Neuron> rows = random_neurons(random, row_count(map));
    for (const Neuron row : rows) {
      for_each_entry(map, row, [&](std::size_t column, double weight) {
        expected_centre[row] += weight * from_centre[column];
        expected_radius[row] += std::abs(weight) * from_radius[column];
      });
    }
    add_ball_product(map, rows, {from_centre.data(), from_radius.data(), centre.data(), radius.data()});
    EXPECT_EQ(centre, expected_centre) << "seed " << seed;
    EXPECT_EQ(radius, expected_radius) << "seed " << seed;
  }
}

TEST(Products, RowNormsCoverTheMagnitudesOfEachRow) {
  for (unsigned seed = 0; seed < 100; ++seed) {
    Random random = test::seeded(seed);
    const LinearMap map = random_map(random);
    std::vector<double> gains(row_count(map));
    add_row_norms(map, gains);
    for (std::size_t row = 0; row < gains.size(); ++row) {
      for_each_entry(map, row, [&](std::size_t, double weight) { gains[row] -= std::abs(weight); });
    }
    EXPECT_GE(std::ranges::min(gains), 0) << "seed " << seed;
  }
}

std::vector<double> image_of(const LinearMap& map, const std::vector<double>& point) {
  std::vector<double> image(row_count(map));
  for (std::size_t row = 0; row < image.size(); ++row) {
    for_each_entry(map, row, [&](std::size_t column, double weight) { image[row] += weight * point[column]; });
  }
  return image;
}

TEST(Products, AConvolutionAbsorbsTheScalingOfItsChannels) {
  for (unsigned seed = 0; seed < 100; ++seed) {
    Random random = test::seeded(seed);
    const ConvolutionMap map = random_convolution(random);
    const auto scaling = [&](std::size_t size, std::size_t channels) {
      const std::vector<double> factors = small_integers(random, channels);
      std::vector<double> weights(size);
      for (std::size_t i = 0; i < size; ++i) weights[i] = factors[i / (size / map.batch / channels) % channels];
      return LinearMap(SparseMap::diagonal(weights));
    };
    const LinearMap before = scaling(column_count(map), map.input_channels);
    const LinearMap after = scaling(row_count(map), map.output_channels);
    ASSERT_TRUE(worth_composing(map, before) && worth_composing(after, map));
    const LinearMap whole = *compose(share(after), compose(share(map), share(before)));
    EXPECT_TRUE(std::holds_alternative<ConvolutionMap>(whole));
    const std::vector<double> point = small_integers(random, column_count(map));
    EXPECT_EQ(image_of(whole, point), image_of(after, image_of(map, image_of(before, point)))) << "seed " << seed;
  }
}

TEST(Products, AConvolutionAbsorbsNoScalingThatVariesWithinAChannel) {
  const ConvolutionMap map{.width = {.input = 2, .output = 2}, .weights = {3}};
  const LinearMap uneven = SparseMap::diagonal(std::vector{1.0, 2.0});
  EXPECT_FALSE(worth_composing(map, uneven));
  EXPECT_FALSE(worth_composing(uneven, map));
}

TEST(Products, ReachExactlyTheColumnsOfTheRows) {
  for (unsigned seed = 0; seed < 200; ++seed) {
    Random random = test::seeded(seed);
    const FusedTerm term(0, share(random_map(random)));
    std::vector<Neuron> rows = random_neurons(random, row_count(term.map));
    rows.resize(std::min<std::size_t>(rows.size(), 5));
    std::set<Neuron> expected;
    for (const Neuron row : rows) {
      for_each_entry(term.map, row, [&](std::size_t column, double) { expected.insert(column); });
    }
    std::vector<Neuron> columns{7};
    reached_columns(term, rows, columns);
    std::ranges::sort(columns);
    EXPECT_TRUE(std::ranges::equal(columns, expected)) << "seed " << seed;
  }
}

}  // namespace
}  // namespace nir::verifier
