#include <cmath>
#include <iterator>
#include <vector>

#include <boost/graph/topological_sort.hpp>
#include <gmock/gmock.h>
#include <nir/boost_graph.hpp>
#include <nir/eigen.hpp>
#include <nir/fit.hpp>
#include <nir/gradient.hpp>
#include <nir/load.hpp>
#include <nir/lower.hpp>

namespace nir {
namespace {

using testing::DoubleNear;
using testing::ElementsAre;
using Reals = std::vector<double>;

Network convnet() { return lower(fit_to_inputs(load("models/convnet.onnx").graph, {}, "the test")); }

Reals wavy(std::size_t size) {
  Reals values;
  for (std::size_t index = 0; index < size; ++index) values.push_back(std::sin(static_cast<double>(index * index) + 1));
  return values;
}

TEST(Eigen, AddsEntriesThatShareAPlace) {
  const SparseMap map{.columns = 2, .row_starts = {0, 2, 3}, .entries = {{1, 2}, {1, 3}, {0, -1}}};
  EXPECT_TRUE(to_matrix(map) == (Eigen::MatrixXd{{0, 5}, {-1, 0}}));
}

TEST(Eigen, MatricesReproduceEveryAffineLayer) {
  const Network network = convnet();
  const std::vector<Reals> values = network.evaluate(wavy(network.input_size()));
  int convolutions = 0;
  for (LayerId id = 0; id < values.size(); ++id) {
    const auto* affine = std::get_if<layer::Affine>(&network[id].operation);
    if (affine == nullptr) continue;
    Eigen::VectorXd sum = bias_of(network[id]);
    for (const auto& [source, map] : affine->terms) {
      sum += to_sparse_matrix(map) * to_vector(values[source]);
      convolutions += static_cast<int>(std::holds_alternative<ConvolutionMap>(map));
    }
    EXPECT_LT((sum - to_vector(values[id])).norm(), 1e-12) << id;
  }
  EXPECT_GT(convolutions, 0);
}

TEST(Gradient, FollowsTheChainAndProductRules) {
  // x0 * sin(x1), and floor(x0) * x1.
  Network network(2);
  const auto sine = static_cast<std::uint32_t>(network.add({.source = Network::input, .curve = Curve("sin")}));
  const auto floor = static_cast<std::uint32_t>(network.add({.source = Network::input, .curve = Curve("floor")}));
  network.set_output(network.add(
      layer::Product{{{LayerElement{0, 0}, LayerElement{sine, 1}}, {LayerElement{floor, 0}, LayerElement{0, 1}}}}));
  EXPECT_THAT(gradient(network, Reals{2.5, 1}, Reals{1, 10}),
              ElementsAre(DoubleNear(std::sin(1), 1e-15), DoubleNear((2.5 * std::cos(1)) + 20, 1e-14)));
  EXPECT_THROW(gradient(network, Reals{2.5, 1}, Reals{1}), Error);
  EXPECT_THROW(gradient(network, Reals{2.5}, Reals{1, 1}), Error);
}

TEST(Gradient, MatchesDifferences) {
  const Network network = convnet();
  const Reals point = wavy(network.input_size());
  const Reals weights = wavy(network.output_size());
  const auto value = [&](std::size_t index, double step) {
    Reals moved = point;
    moved[index] += step;
    return to_vector(weights).dot(to_vector(network.evaluate(moved)[network.output()]));
  };
  const Reals slopes = gradient(network, point, weights);
  EXPECT_GT(to_vector(slopes).norm(), 0.01);
  for (std::size_t index = 0; index < point.size(); ++index) {
    EXPECT_NEAR(slopes[index], (value(index, 1e-6) - value(index, -1e-6)) / 2e-6, 1e-7) << index;
  }
}

TEST(Gradient, RefusesAnOpaqueLayer) {
  Network network(1);
  const auto run = [](std::span<const double> lower, std::span<const double>) { return Reals{lower.front()}; };
  network.set_output(network.add(1, layer::Opaque{.arguments = {LayerElement{0, 0}}, .run = run}));
  EXPECT_THROW(gradient(network, Reals{1}, Reals{1}), Error);
}

TEST(BoostGraph, HasAnEdgeForEachOperand) {
  const Graph graph = load("models/classifier.onnx").graph;
  const BoostGraph boost_graph = to_boost_graph(graph);
  // Three Gemms of three operands, and two Relus.
  EXPECT_EQ(num_edges(boost_graph), 11);
  const std::size_t input = graph[graph.inputs().front()].node;
  const auto first = *out_edges(input, boost_graph).first;
  EXPECT_EQ(graph.name(boost_graph[first]), "readings");
  EXPECT_EQ(graph.nodes()[target(first, boost_graph)].op.name(), "Gemm");

  std::vector<std::size_t> last_first;
  boost::topological_sort(boost_graph, std::back_inserter(last_first));
  EXPECT_EQ(last_first.front(), graph[graph.outputs().front().value].node);
}

}  // namespace
}  // namespace nir
