#pragma once

#include <vector>

#include <nir/evaluator.hpp>

// What is checked before a graph is planned or run. Both throw `Error`.
namespace nir {

Graph runnable(Graph graph);

// The inputs in the types in which they are kept.
std::vector<Data> admitted_inputs(const Graph& graph, const std::vector<Data>& inputs, Precision precision);

}  // namespace nir
