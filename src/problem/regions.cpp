#include "src/problem/regions.hpp"

#include <array>
#include <utility>

#include <fmt/format.h>
#include <nir/fit.hpp>

#include "src/verify/tasks/robustness/units.hpp"

namespace nir {
namespace {

constexpr std::int64_t most_inputs = 1 << 24;

std::size_t input_size(const Graph& graph, std::string_view owner) {
  Dim size = 0;
  for (const ValueId input : graph.inputs()) size = size + graph.type(input).size();
  if (!size.is_number()) {
    throw Error(Failure::usage, "symbolic-input", fmt::format("{} needs inputs of known shapes", owner));
  }
  if (*size.number() > most_inputs) {
    throw Error(Failure::unsupported, "limit-exceeded",
                fmt::format("{} would bound {} inputs, past the limit of {}", owner, *size.number(), most_inputs));
  }
  return static_cast<std::size_t>(*size.number());
}

Graph fit_to_array(const Graph& graph, const Extents& shape, std::size_t size, std::string_view owner) {
  Graph fitted = fit_to_inputs(graph, std::array{QueryTensor{.name = "its array", .shape = shape}}, owner);
  if (const std::size_t wanted = input_size(fitted, owner); wanted != size) {
    throw Error(Failure::usage, "query-mismatch",
                fmt::format("{} has {} input elements, but the model has {}", owner, size, wanted));
  }
  return fitted;
}

}  // namespace

void check_element_type(const Graph& graph, ValueId input, ElementType given, std::string_view owner) {
  const Type& type = graph.type(input);
  const auto refuse = [&](std::string_view remedy) {
    throw Error(Failure::usage, "input-mismatch",
                fmt::format(R"({} holds {}, but the input "{}" is {}; {})", owner, to_string(given), graph.name(input),
                            to_string(type), remedy));
  };
  if (is_float(type.element) && !is_float(given)) refuse("scale it as the model expects, and give it as floats");
  // Such as the pixels of an image for int8 codes, which are 128 less.
  if (is_integer(type.element) && is_integer(given) && given != type.element &&
      bit_width(given) == bit_width(type.element) && bit_width(given) <= 16) {
    refuse("give the input's own integers");
  }
}

FittedBox fit_box(const Model& model, const InputRange& range) {
  const Graph graph = fit_to_inputs(model.graph, {}, "the range");
  std::vector box(input_size(graph, "the range"), range);
  return {.graph = graph, .box = verifier::Units(graph, input_scales(model), false).own_box(std::move(box))};
}

FittedBox fit_box(const Model& model, const ShapedBox& box) {
  const Graph graph = fit_to_array(model.graph, box.shape, box.ranges.size(), "the box");
  return {.graph = graph, .box = verifier::Units(graph, input_scales(model), false).own_box(box.ranges)};
}

FittedBox fit_box(const Model& model, const Neighbourhood& around) {
  const Tensor& centre = around.centre;
  const Graph graph = fit_to_array(model.graph, centre.extents(), centre.size(), around.name);
  for (const ValueId input : graph.inputs()) check_element_type(graph, input, centre.element_type(), around.name);
  const verifier::Units units(graph, input_scales(model), is_float(centre.element_type()));
  std::vector<InputRange> box = units.box_around(centre.to_reals(), around.radius, around.clip);
  units.check_radius(around.radius);
  return {.graph = graph, .box = std::move(box)};
}

}  // namespace nir
