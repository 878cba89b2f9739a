#include "fuzz/running.hpp"

#include <chrono>
#include <stdexcept>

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

}  // namespace

bool is_small(const Type& type) {
  if (type.inner) return is_small(*type.inner);
  Dim size = 1;
  for (const Dim& dim : type.shape.value_or(Dims{})) size = size * dim.number().value_or(1);
  return certainly_less(size, largest_tensor);
}

void run(const Graph& graph) {
  const Timeout timeout(patience);
  Evaluator(graph,
            {.threads = 1, .max_tensor_bytes = 8 * largest_tensor, .stop = timeout.token(), .observe = check_types})
      .run(random_inputs(graph, 0));
}

}  // namespace nir::fuzz
