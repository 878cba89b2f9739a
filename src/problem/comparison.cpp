#include <utility>

#include <nir/builder.hpp>
#include <nir/compare.hpp>
#include <nir/fit.hpp>
#include <nir/problem.hpp>
#include <nir/vnnlib.hpp>

#include "src/passes/names.hpp"
#include "src/problem/regions.hpp"
#include "src/verify/tasks/robustness/units.hpp"

namespace nir {
namespace {

/// Null unless `at_real_values` makes a float of the input.
const CodeScale* stated_scale(const Model& model, const Graph& graph, ValueId input) {
  const auto found = model.metadata.code_scales.find(graph.name(input));
  return found != model.metadata.code_scales.end() && is_integer(graph.type(input).element) ? &found->second : nullptr;
}

double dequantized(double code, const CodeScale& scale) {
  return scale.scale * static_cast<float>(code - static_cast<double>(scale.zero_point));
}

ModelPair pair_in(FittedBox fitted, const Model& second) {
  Query region = box_query(std::move(fitted.box), 0);
  region.inputs.clear();
  return {.first = fitted.graph,
          .second = fit_to_inputs_of(at_real_values(second), fitted.graph, "the first model"),
          .region = std::move(region)};
}

}  // namespace

ModelPair pose_comparison(const Model& first, const Model& second, Query region) {
  using passes::Side;
  const Graph one = at_real_values(first);
  // The two correspond as their files list them, whatever order the query puts the first one's inputs in.
  const Graph other = passes::in_order_of(at_real_values(second), one);
  const auto order = passes::order_by_names(region.inputs, one, Side::inputs, "the region");
  const Graph fitted = fit_to_inputs(one, region.inputs, "the region");
  const bool same_count = one.inputs().size() == other.inputs().size();
  region.outputs.clear();
  return {.first = fitted,
          .second = fit_to_inputs_of(same_count ? passes::reordered(other, Side::inputs, order) : other, fitted,
                                     "the first model"),
          .region = std::move(region)};
}

ModelPair pose_comparison(const Model& first, const Model& second, const InputRange& range) {
  return pair_in(fit_box({.graph = at_real_values(first)}, range), second);
}

ModelPair pose_comparison(const Model& first, const Model& second, const ShapedBox& box) {
  return pair_in(fit_box({.graph = at_real_values(first)}, box), second);
}

ModelPair pose_comparison(const Model& first, const Model& second, const Neighbourhood& around) {
  FittedBox own = fit_box(first, around);
  const Graph real = at_real_values({.graph = own.graph, .metadata = first.metadata});
  // A float model sees the reals between the codes too.
  if (is_float(around.centre.element_type())) return pair_in(fit_box({.graph = real}, around), second);
  std::span<InputRange> rest(own.box);
  for (const ValueId input : own.graph.inputs()) {
    const auto size = static_cast<std::size_t>(own.graph.type(input).size().number().value());
    if (const CodeScale* scale = stated_scale(first, own.graph, input)) {
      for (InputRange& range : rest.first(size)) {
        range = {.lower = Number(dequantized(range.lower.rounded_down(), *scale)),
                 .upper = Number(dequantized(range.upper.rounded_up(), *scale))};
      }
    }
    rest = rest.subspan(size);
  }
  return pair_in({.graph = real, .box = std::move(own.box)}, second);
}

Tensor at_real_values(const Model& model, std::size_t position, const Tensor& data, std::string_view name) {
  const ValueId input = model.graph.inputs()[position];
  const ElementType type = model.graph.type(input).element;
  check_element_type(model.graph, input, data.element_type(), name);
  if (!is_integer(type)) return data;

  Builder alone;
  alone.input(model.graph.name(input), Type::tensor(type, to_dims(data.extents())));
  const bool is_real = is_float(data.element_type());
  std::vector<double> elements = verifier::Units(alone.finish(), input_scales(model), is_real).encode(data.to_reals());
  const CodeScale* scale = stated_scale(model, model.graph, input);
  if (scale == nullptr) return data.element_type() == type ? data : Tensor::of(data.extents(), elements).as(type);
  if (is_real) return data;
  for (double& element : elements) element = dequantized(element, *scale);
  return Tensor::of(data.extents(), elements).as(ElementType::float32);
}

}  // namespace nir
