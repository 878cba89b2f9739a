#include <algorithm>
#include <cmath>
#include <cstddef>
#include <optional>
#include <vector>

#include <fmt/format.h>
#include <nir/diagnostic.hpp>
#include <nir/evaluator.hpp>
#include <nir/graph.hpp>
#include <nir/lower.hpp>
#include <nir/verify.hpp>

#include "src/verify/restate/restate.hpp"
#include "src/verify/search/search.hpp"

namespace nir {
namespace {

Extents input_extents(const Graph& graph, ValueId input) {
  if (const std::optional<Extents> extents = graph.type(input).extents()) return *extents;
  throw Error(Failure::usage, "symbolic-input",
              fmt::format("a verified input needs a fixed shape, but \"{}\" is {}", graph.name(input),
                          to_string(graph.type(input))));
}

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

VerifyResult verify(const Graph& graph, const Network& network, const Query& query, const VerifyOptions& options) {
  if (const auto restated = verifier::restate(graph, query)) {
    return carry_back(verify(restated->graph, lower(restated->graph), restated->query, options), *restated, query);
  }
  std::optional<Evaluator> evaluator;  // Most proofs never need one.
  const auto run = [&](std::span<const double> inputs) {
    if (!evaluator) evaluator.emplace(graph, EvaluatorOptions{.threads = 1});
    std::vector<double> flat;
    for (const Data& output : evaluator->run(to_tensors(graph, inputs))) {
      flat.append_range(to_exact_reals(output.tensor()));
    }
    require_size("outputs", flat.size(), network.output_size());
    return flat;
  };
  const verifier::Runnable model{.input_types = input_types(graph), .run = run};
  require_size("inputs", model.input_types.size(), network.input_size());
  return verifier::search(network, model, query, options);
}

}  // namespace nir
