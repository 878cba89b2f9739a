#include "src/problem/regions.hpp"

#include <algorithm>
#include <array>
#include <cmath>
#include <utility>

#include <fmt/format.h>
#include <nir/fit.hpp>

#include "src/passes/same_layout.hpp"
#include "src/verify/bounds/grid.hpp"
#include "src/verify/lower/flat_vectors.hpp"
#include "src/verify/tasks/robustness/units.hpp"
#include "src/vnnlib/expansion.hpp"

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

std::vector<Number> radii_of(const Neighbourhood& around) {
  if (!around.radii) return {around.radius};
  const Tensor& given = *around.radii;
  if (given.size() != around.centre.size() ||
      (given.rank() > 1 && around.centre.rank() > 1 && !same_layout(given.extents(), around.centre.extents()))) {
    throw Error(Failure::usage, "bad-region",
                fmt::format("the radii are {}, but {} is {}", to_string(given.extents()), around.name,
                            to_string(around.centre.extents())));
  }
  if (around.norm == Norm::l0) {
    throw Error(Failure::usage, "bad-region", "with norm 0 the radius is one number: how many elements may change");
  }
  std::vector<Number> radii;
  for (const double radius : given.to_reals()) {
    if (!std::isfinite(radius)) {
      throw Error(Failure::usage, "bad-region", fmt::format("radius {} is {}", radii.size(), radius));
    }
    radii.emplace_back(radius);
  }
  return radii;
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
  const std::vector<double> point = centre.to_reals();
  const std::vector<Number> radii = radii_of(around);
  FittedBox fitted{.graph = graph, .box = units.box_around(point, radii, around.clip, around.norm)};
  fitted.ball = units.ball_around(point, radii, around.norm);
  units.check_radius(std::ranges::max(radii));
  return fitted;
}

Query FittedBox::query(std::size_t output_size) && {
  Query query = box_query(std::move(box), output_size);
  query.ball = std::move(ball);
  return query;
}

void close_ranges(Query& query, const Graph& graph) {
  const auto is_endless = [](const Number& end) { return !std::isfinite(end.rounded_up() - end.rounded_down()); };
  const std::vector<ElementType> types = verifier::input_types(graph);
  for (Region& region : query.regions) {
    for (std::size_t input = 0; input < std::min(types.size(), region.box.size()); ++input) {
      InputRange& range = region.box[input];
      const ElementType type = types[input];
      if (type != ElementType::boolean && !is_endless(range.lower) && !is_endless(range.upper)) continue;
      if (is_float(type) || bit_width(type) > 32) {
        vnnlib::fail_unbounded(query, input, !is_endless(range.lower), query.regions.size() == 1);
      }
      const verifier::Grid grid(type);
      if (!verifier::intersect(range, {.lower = Number(grid.lowest()), .upper = Number(grid.highest())})) {
        region.cases.clear();
      }
    }
  }
  std::erase_if(query.regions, [](const Region& region) { return region.cases.empty(); });
}

}  // namespace nir
