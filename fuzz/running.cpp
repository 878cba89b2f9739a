#include "fuzz/running.hpp"

#include <chrono>
#include <cmath>
#include <stdexcept>
#include <vector>

#include <nir/evaluator.hpp>
#include <nir/random_inputs.hpp>

#include "src/eval/timeout.hpp"

namespace nir::fuzz {
namespace {

constexpr std::chrono::milliseconds patience{200};

void check_types(const Graph& graph, const Node& node, std::span<const Data> results) {
  for (std::size_t i = 0; i < results.size(); ++i) {
    const Type& inferred = graph.type(node.outputs[i]);
    // A loop that never runs has no slice whose shape it could stack.
    if (!node.bodies.empty() || !contradicts(inferred, results[i].type())) continue;
    throw std::logic_error(to_string(node.op) + " gave " + to_string(results[i].type()) + " for " +
                           to_string(inferred));
  }
}

EvaluatorOptions limited_by(const Timeout& timeout) {
  return {.threads = 1, .max_tensor_bytes = 8 * largest_tensor, .stop = timeout.token(), .observe = check_types};
}

}  // namespace

bool is_small(const Type& type) {
  if (type.inner) return is_small(*type.inner);
  Dim size = 1;
  for (const Dim& dim : type.shape.value_or(Dims{})) size = size * dim.number().value_or(1);
  return certainly_less(size, largest_tensor);
}

void run(const Graph& graph) {
  const Timeout timeout(patience);
  Evaluator(graph, limited_by(timeout)).run(random_inputs(graph, 0));
}

std::optional<double> output_at_ones(const Graph& graph) {
  std::vector<Data> inputs;
  for (const ValueId input : graph.inputs()) {
    const Extents extents = graph.type(input).extents().value();
    inputs.emplace_back(Tensor::of(extents, std::vector(element_count(extents), 1.0)).as(graph.type(input).element));
  }
  const Timeout timeout(patience);
  const std::vector<Data> outputs = Evaluator(graph, limited_by(timeout)).run(inputs);
  if (outputs.empty() || !outputs.front().is_tensor() || outputs.front().tensor().size() == 0) return std::nullopt;
  const double value = outputs.front().tensor().to_reals().front();
  return std::isfinite(value) ? std::optional(value) : std::nullopt;
}

}  // namespace nir::fuzz
