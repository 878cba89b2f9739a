#include "src/verify/lower/imprecise_constants.hpp"

#include <algorithm>
#include <cmath>
#include <limits>
#include <ranges>
#include <vector>

#include <nir/evaluator.hpp>
#include <nir/ops/shape.hpp>
#include <nir/ops/structure.hpp>

#include "src/verify/lower/constants.hpp"
#include "src/verify/lower/flat_vectors.hpp"

namespace nir::lowering {
namespace {

/// Of the largest element: 64 roundings of a float32.
constexpr double ordinary_error = 0x1p-18;

/// The results of float arithmetic on constants alone.
std::vector<ValueId> rounded_constants(const Graph& graph) {
  std::vector<bool> varies(graph.values().size());
  std::vector<ValueId> rounded;
  for (const auto& [node, needed] : std::views::zip(graph.nodes(), graph.needed_for(graph.output_values()))) {
    const bool reads_input = std::ranges::any_of(node.uses(), [&](ValueId used) { return varies[used.index]; });
    const bool result_varies = node.op.is<op::Input>() || (reads_input && !node.op.is<op::Shape>());
    for (const ValueId result : node.outputs) {
      varies[result.index] = result_varies;
      const Type& type = graph.type(result);
      if (needed && !result_varies && !never_rounds(node.op) && !node.op.moves(0) && type.is_tensor() &&
          is_float(type.element)) {
        rounded.push_back(result);
      }
    }
  }
  return rounded;
}

bool differ(const Tensor& rounded, const Tensor& precise) {
  const std::vector<double> values = precise.to_reals();
  double largest = 0;
  for (const double value : values) largest = std::max(largest, std::isfinite(value) ? std::abs(value) : 0);
  return !std::ranges::equal(rounded.to_reals(), values, [&](double one, double other) {
    return one == other || std::abs(one - other) <= ordinary_error * largest;
  });
}

}  // namespace

void note_imprecise_constants(const Graph& graph, Network& network) {
  const std::vector<ValueId> rounded = rounded_constants(graph);
  if (rounded.empty() || !unrunnable_nodes(graph).empty()) return;
  const std::vector<Data> zeros = verifier::to_tensors(graph, std::vector(network.input_size(), 0.0));
  const auto run = [&](Precision precision) {
    return Evaluator(graph, {.results = rounded, .precision = precision, .threads = 1}).run(zeros);
  };
  for (const auto& [value, as_run, precise] :
       std::views::zip(rounded, run(Precision::declared), run(Precision::float64))) {
    if (!differ(as_run.tensor(), precise.tensor())) continue;
    const Node& node = graph.producer(value);
    network.set_origin(network.output(), {.node = graph.label(node),
                                          .op = std::string(node.op.name()),
                                          .absolute = std::numeric_limits<double>::infinity()});
    return;
  }
}

}  // namespace nir::lowering
