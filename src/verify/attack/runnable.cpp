#include "src/verify/attack/runnable.hpp"

#include <limits>
#include <memory>
#include <optional>

#include <fmt/format.h>
#include <nir/diagnostic.hpp>
#include <nir/evaluator.hpp>

#include "src/verify/lower/flat_vectors.hpp"
#include "src/verify/lower/output_shapes.hpp"

namespace nir::verifier {
namespace {

void require_size(std::string_view what, std::size_t in_graph, std::size_t in_network) {
  if (in_graph == in_network) return;
  throw Error(Failure::usage, "network-mismatch",
              fmt::format("the graph has {} {}, but the network has {}", in_graph, what, in_network));
}

}  // namespace

Runnable runnable(const Graph& graph, const Network& network) {
  const auto run = [graph, outputs = network.output_size(),
                    evaluator = std::make_shared<std::optional<Evaluator>>()](std::span<const double> inputs) {
    if (!*evaluator) evaluator->emplace(graph, EvaluatorOptions{.threads = 1});  // Most proofs never need one.
    try {
      std::vector<double> flat = flatten((*evaluator)->run(to_tensors(graph, inputs)));
      require_size("outputs", flat.size(), outputs);
      return flat;
    } catch (const Error& error) {
      if (!is_about_output_shape(error)) throw;
      return std::vector(outputs, std::numeric_limits<double>::quiet_NaN());  // They meet no constraint.
    }
  };
  Runnable model{
      .input_types = input_types(graph), .run = run, .quantized = network.arithmetic() == Arithmetic::quantized};
  require_size("inputs", model.input_types.size(), network.input_size());
  return model;
}

}  // namespace nir::verifier
