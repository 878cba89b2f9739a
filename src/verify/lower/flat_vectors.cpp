#include "src/verify/lower/flat_vectors.hpp"

#include <algorithm>
#include <cmath>
#include <optional>

#include <fmt/format.h>
#include <nir/diagnostic.hpp>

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

}  // namespace

std::vector<ElementType> input_types(const Graph& graph) {
  std::vector<ElementType> types;
  for (const ValueId input : graph.inputs()) {
    types.insert(types.end(), element_count(input_extents(graph, input)), graph.type(input).element);
  }
  return types;
}

std::vector<Data> to_tensors(const Graph& graph, std::span<const double> flat, Fractions fractions) {
  std::vector<Data> tensors;
  for (const ValueId input : graph.inputs()) {
    const Extents extents = input_extents(graph, input);
    const auto own = flat.first(element_count(extents));
    const ElementType type = graph.type(input).element;
    Tensor reals = Tensor::uninitialized(ElementType::float64, extents);
    std::ranges::copy(own, reals.writable<double>().begin());
    if (fractions == Fractions::round && !is_float(type)) {
      for (double& value : reals.writable<double>()) value = std::nearbyint(value);
    }
    tensors.emplace_back(reals.as(type));
    flat = flat.subspan(own.size());
  }
  return tensors;
}

std::vector<double> flatten(std::span<const Data> tensors) {
  std::vector<double> flat;
  for (const Data& data : tensors) flat.append_range(to_exact_reals(data.tensor()));
  return flat;
}

}  // namespace nir::verifier
