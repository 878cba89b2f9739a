#pragma once

#include <random>
#include <string>
#include <string_view>
#include <vector>

#include <nir/builder.hpp>
#include <nir/evaluator.hpp>
#include <nir/network.hpp>

namespace nir::test {

/// One name for each way in which random graphs use a piecewise-linear operator.
std::vector<std::string> recipe_names();

/// The same for the other operators that can be lowered.
std::vector<std::string> curved_recipe_names();

/// A graph from two inputs to one output, through the named recipe and then through another. Every value has a name.
Graph random_graph(std::string_view recipe, std::mt19937& random);

/// A point of the square from -1 to 1.
std::vector<double> random_point(std::mt19937& random);

/// Calls `visit(layer, value, elements)` for each named value of a network, with what the evaluator makes of it in
/// float64.
void for_each_value(const Graph& graph, const Network& network, const std::vector<double>& point, const auto& visit) {
  for (LayerId layer = 0; layer < network.layers().size(); ++layer) {
    for (const Layer::Value& value : network[layer].values) {
      Evaluator evaluator(graph,
                          {.results = {graph.find(value.name).value()}, .precision = Precision::float64, .threads = 1});
      const Tensor input = Tensor::of({1, 2}, point).as(ElementType::float32);
      visit(layer, value, evaluator.run({input}).front().tensor().to_reals());
    }
  }
}

}  // namespace nir::test
