#include "src/verify/runnable.hpp"

#include <algorithm>
#include <cmath>
#include <memory>
#include <optional>
#include <ranges>

#include <fmt/format.h>
#include <nir/diagnostic.hpp>
#include <nir/evaluator.hpp>

namespace nir::verifier {
namespace {

Extents input_extents(const Graph& graph, ValueId input) {
  if (const std::optional<Extents> extents = graph.type(input).extents()) return *extents;
  throw Error(Failure::usage, "symbolic-input",
              fmt::format("a verified input needs a fixed shape, but \"{}\" is {}", graph.name(input),
                          to_string(graph.type(input))));
}

std::vector<double> to_exact_reals(const Tensor& output) {
  constexpr double first_ambiguous_integer = 0x1p53;
  std::vector<double> reals = output.to_reals();
  const auto is_ambiguous = [](double value) { return std::abs(value) >= first_ambiguous_integer; };
  if (is_integer(output.element_type()) && std::ranges::any_of(reals, is_ambiguous)) {
    throw Error(Failure::unsupported, "output-too-large",
                "a counterexample's integer outputs must be below 2^53 in magnitude to be checked exactly");
  }
  return reals;
}

void require_size(std::string_view what, std::size_t in_graph, std::size_t in_network) {
  if (in_graph == in_network) return;
  throw Error(Failure::usage, "network-mismatch",
              fmt::format("the graph has {} {}, but the network has {}", in_graph, what, in_network));
}

}  // namespace

std::vector<ElementType> input_types(const Graph& graph) {
  std::vector<ElementType> types;
  for (const ValueId input : graph.inputs()) {
    types.insert(types.end(), element_count(input_extents(graph, input)), graph.type(input).element);
  }
  return types;
}

std::vector<Data> to_tensors(const Graph& graph, std::span<const double> flat) {
  std::vector<Data> tensors;
  for (const ValueId input : graph.inputs()) {
    const Extents extents = input_extents(graph, input);
    const auto own = flat.first(element_count(extents));
    tensors.emplace_back(Tensor::of<double>(extents, {own.begin(), own.end()}).as(graph.type(input).element));
    flat = flat.subspan(own.size());
  }
  return tensors;
}

std::vector<double> flatten(std::span<const Data> tensors) {
  std::vector<double> flat;
  for (const Data& data : tensors) flat.append_range(to_exact_reals(data.tensor()));
  return flat;
}

Runnable runnable(const Graph& graph, const Network& network) {
  const auto run = [graph, outputs = network.output_size(),
                    evaluator = std::make_shared<std::optional<Evaluator>>()](std::span<const double> inputs) {
    if (!*evaluator) evaluator->emplace(graph, EvaluatorOptions{.threads = 1});  // Most proofs never need one.
    std::vector<double> flat = flatten((*evaluator)->run(to_tensors(graph, inputs)));
    require_size("outputs", flat.size(), outputs);
    return flat;
  };
  Runnable model{
      .input_types = input_types(graph), .run = run, .quantized = network.arithmetic() == Arithmetic::quantized};
  require_size("inputs", model.input_types.size(), network.input_size());
  return model;
}

}  // namespace nir::verifier
