#include <algorithm>
#include <array>
#include <random>
#include <vector>

#include <fmt/format.h>
#include <gtest/gtest.h>
#include <nir/bounds.hpp>
#include <nir/lower.hpp>
#include <nir/verify.hpp>
#include <nir/vnnlib.hpp>

#include "tests/verify/enumeration.hpp"
#include "tests/verify/random_graphs.hpp"

namespace nir {
namespace {

class RandomGraph : public ::testing::TestWithParam<std::string> {
 protected:
  std::mt19937 random{std::hash<std::string>()(GetParam()) + 1};
  Graph graph = test::random_graph(GetParam(), random);
};

TEST_P(RandomGraph, SamplesLieInsideEveryBound) {
  constexpr double oracle_rounding = 1e-12;
  const Network network = lower(graph, {.name_every_value = true});
  for (const double radius : {1.0, 0.125, 0.0}) {
    const std::vector<double> point = test::random_point(random);
    const Box box{.lower = {point[0] - radius, point[1]}, .upper = {point[0], point[1] + radius}};
    const std::array all{compute_bounds(network, box, {.method = BoundMethod::interval, .all_layers = true}),
                         compute_bounds(network, box, {.method = BoundMethod::crown, .all_layers = true})};
    const auto expect_inside = [&](LayerId layer, std::size_t offset, const std::vector<double>& elements) {
      for (const Bounds& bounds : all) {
        for (std::size_t i = 0; i < elements.size(); ++i) {
          ASSERT_GE(elements[i], bounds.layers[layer].lower[offset + i] - oracle_rounding) << "layer " << layer;
          ASSERT_LE(elements[i], bounds.layers[layer].upper[offset + i] + oracle_rounding) << "layer " << layer;
        }
      }
    };
    test::for_each_value(graph, network, point, [&](LayerId layer, const Layer::Value& value, const auto& elements) {
      expect_inside(layer, value.offset, elements);
    });
    for (int sample = 0; sample < 20; ++sample) {
      std::uniform_real_distribution<double> uniform;
      const auto layers =
          network.evaluate(std::array{point[0] - (radius * uniform(random)), point[1] + (radius * uniform(random))});
      for (LayerId layer = 0; layer < layers.size(); ++layer) expect_inside(layer, 0, layers[layer]);
    }
    if (radius == 0) {
      EXPECT_LT(all[1].output.upper[0] - all[1].output.lower[0], 1e-6);
    }
  }
}

std::string verdict_on_reaching(const Graph& graph, const Network& network, double threshold) {
  const Query query =
      parse_query(fmt::format("(declare-const X_0 Real) (declare-const X_1 Real) (declare-const Y_0 Real)"
                              "(assert (and (<= -1 X_0) (<= X_0 1) (<= -1 X_1) (<= X_1 1) (>= Y_0 {})))",
                              threshold));
  VerifyOptions options{.timeout = std::chrono::seconds(20)};
  options.runtime = Runtime::reference;  // Others count the overhang of a pool.
  return std::string(to_string(verify(graph, network, query, options).verdict));
}

class PiecewiseLinearGraph : public RandomGraph {};
class CurvedGraph : public RandomGraph {};

TEST_P(CurvedGraph, TheGreatestValueOnAGridIsReachedAndNotFarExceeded) {
  constexpr int steps = 16;
  const Network network = lower(graph);
  std::vector<double> values;
  for (int i = 0; i <= steps; ++i) {
    for (int j = 0; j <= steps; ++j) {
      values.push_back(network.evaluate(std::array{(2.0 * i / steps) - 1, (2.0 * j / steps) - 1})[network.output()][0]);
    }
  }
  const auto [least, greatest] = std::ranges::minmax(values);
  EXPECT_EQ(verdict_on_reaching(graph, network, greatest - 1e-3), "sat");
  EXPECT_EQ(verdict_on_reaching(graph, network, greatest + (greatest - least) + 1), "unsat");
}

TEST_P(PiecewiseLinearGraph, VerdictsAgreeWithEnumeratingActivationPatterns) {
  constexpr double margin = 1e-3;
  const Network network = lower(graph);
  const double peak = test::greatest_minimum(network, {.lower = {-1, -1}, .upper = {1, 1}}, {0, 0});
  EXPECT_EQ(verdict_on_reaching(graph, network, peak - margin), "sat");
  EXPECT_EQ(verdict_on_reaching(graph, network, peak + margin), "unsat");
}

std::string name_of(const testing::TestParamInfo<std::string>& test) { return test.param; }

INSTANTIATE_TEST_SUITE_P(, RandomGraph, testing::ValuesIn(test::recipe_names()), name_of);
INSTANTIATE_TEST_SUITE_P(Curved, RandomGraph, testing::ValuesIn(test::curved_recipe_names()), name_of);
INSTANTIATE_TEST_SUITE_P(, PiecewiseLinearGraph, testing::ValuesIn(test::recipe_names()), name_of);
INSTANTIATE_TEST_SUITE_P(, CurvedGraph, testing::ValuesIn(test::curved_recipe_names()), name_of);

}  // namespace
}  // namespace nir
