#pragma once

#include <cstdint>
#include <vector>

#include <nir/data.hpp>
#include <nir/evaluator.hpp>
#include <nir/graph.hpp>

namespace nir {

/// What the evaluator was measured to take.
struct Profile {
  /// For each of `graph.nodes()`, with its bodies: the mean over the runs. Of two nodes that run as one, such as a Conv
  /// and its Relu, the first has the time of both.
  std::vector<double> seconds;
  /// The most bytes of activations that it held after a node of the main graph, that node's operands included.
  std::int64_t peak_bytes = 0;
};

/// Measures so many runs, at least one, after two that warm up. Throws `Error` as an `Evaluator` does.
Profile profile(const Graph& graph, const std::vector<Data>& inputs, std::int64_t runs = 1,
                const EvaluatorOptions& options = {});

}  // namespace nir
