#include <algorithm>
#include <utility>

#include <nir/alignment.hpp>
#include <nir/builder.hpp>
#include <nir/compare.hpp>
#include <nir/fit.hpp>
#include <nir/problem.hpp>
#include <nir/random_inputs.hpp>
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

/// With the sizes of `fixed`, but in its own layout.
Graph fitted_to(const Graph& graph, const Graph& fixed) {
  const Aligned view = align(graph, fixed);
  return fit_to_inputs_of(graph, view.transposed.empty() ? fixed : view.second, "the first model");
}

/// With the sizes that the second fixes.
Graph narrowed(const Model& first, const Model& second) {
  return align(at_real_values(first), at_real_values(second)).first;
}

bool may_quantize(const Graph& graph) {
  return std::ranges::any_of(graph.nodes(),
                             [](const Node& node) { return node.op.schema().quantization != QuantizationStyle::none; });
}

/// Outside that range, saturation of the inputs would hide all else.
std::optional<Sampling> over_calibrated_range(const Aligned& open) {
  if (!may_quantize(open.first) && !may_quantize(open.second)) return std::nullopt;
  const Graph first = fit_to_inputs(open.first, {}, "the samples");
  const Graph second = fit_to_inputs_of(open.second, first, "the first model");
  std::optional<Query> region = calibrated_region(second);
  if (!region) region = calibrated_region(first);
  if (!region) return std::nullopt;
  return Sampling{.models = {.first = first, .second = second, .transposed = open.transposed},
                  .sampler = sample_region(first, *region),
                  .source = Sampling::Source::calibrated};
}

ModelPair pair_in(FittedBox fitted, const Model& second) {
  Query region = box_query(std::move(fitted.box), 0);
  region.inputs.clear();
  return {
      .first = fitted.graph, .second = fitted_to(at_real_values(second), fitted.graph), .region = std::move(region)};
}

[[noreturn]] void reject_all_but_boxes() {
  throw Error(Failure::usage, "bad-region",
              "two models are compared over boxes, and not over balls, choices or inputs that are declared Int");
}

}  // namespace

ModelPair pose_comparison(const Model& first, const Model& second, Query region) {
  using passes::Side;
  if (region.ball || !region.integers.empty() || !region.choices.empty()) reject_all_but_boxes();
  const Graph one = narrowed(first, second);
  // The two correspond as their files list them, whatever order the query puts the first one's inputs in.
  const Graph other = passes::in_order_of(at_real_values(second), one);
  const auto order = passes::order_by_names(region.inputs, one, Side::inputs, "the region");
  const Graph fitted = fit_to_inputs(one, region.inputs, "the region");
  const bool same_count = one.inputs().size() == other.inputs().size();
  region.outputs.clear();
  return {.first = fitted,
          .second = fitted_to(same_count ? passes::reordered(other, Side::inputs, order) : other, fitted),
          .region = std::move(region)};
}

ModelPair pose_comparison(const Model& first, const Model& second, const InputRange& range) {
  return pair_in(fit_box({.graph = narrowed(first, second)}, range), second);
}

ModelPair pose_comparison(const Model& first, const Model& second, const ShapedBox& box) {
  return pair_in(fit_box({.graph = narrowed(first, second)}, box), second);
}

ModelPair pose_comparison(const Model& first, const Model& second, const Neighbourhood& around) {
  if (around.norm != Norm::infinity) reject_all_but_boxes();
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

Sampling pose_sampling(const Model& first, const Model& second, std::span<const std::optional<Data>> given) {
  const Aligned models = align(at_real_values(first), at_real_values(second));
  const std::size_t count = std::ranges::count_if(given, &std::optional<Data>::has_value);
  if (std::optional<Sampling> calibrated = count == 0 ? over_calibrated_range(models) : std::nullopt) {
    return std::move(*calibrated);
  }
  return {.models = models,
          .sampler = [graph = models.first, kept = std::vector(std::from_range, given)](
                         std::size_t sample) { return random_inputs(graph, sample, kept); },
          .source = count == models.first.inputs().size() ? Sampling::Source::given : Sampling::Source::random};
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
