#include "src/dialect/write/ir_node.hpp"

#include <algorithm>
#include <cmath>
#include <optional>
#include <ranges>

#include <nir/evaluator.hpp>
#include <nir/ops.hpp>

#include "nir/fault.hpp"
#include "nir/shapes/axes.hpp"
#include "src/dialect/formulas.hpp"

namespace nir::dialect {
namespace {

Extents integers_or(const IrNode& source, std::size_t operand, const Extents& otherwise) {
  return source.has(operand) ? source.integers(operand) : otherwise;
}

Extents spatial_sizes(Value image) {
  Extents sizes;
  for (const Dim& dim : spatial(dims_of(image))) sizes.push_back(known_size(dim));
  return sizes;
}

bool flag_of(const Op& op, std::string_view name) {
  const std::vector<Attribute> attributes = op.all_attributes();
  return std::get<std::int64_t>(std::ranges::find(attributes, name, &Attribute::name)->value) != 0;
}

}  // namespace

Dims IrNode::result_dims(std::size_t result) const {
  require(results[result].shape.has_value(), Fault::unsupported, "the rank of its result is unknown");
  return *results[result].shape;
}

Window window_of(const IrNode& source) {
  const Op& op = source.op;
  const Extents input = spatial_sizes(source[0]);
  const auto of_filters = [&](const auto& with) {
    return resolve_window(window_attributes(with), input, spatial_sizes(source[1]));
  };
  const auto of_pool = [&](const auto& with) {
    return resolve_window(window_attributes(with), input, with.kernel_shape);
  };
  if (const auto* convolution = op.as<op::Conv>()) return of_filters(*convolution);
  if (const auto* convolution = op.as<op::ConvInteger>()) return of_filters(*convolution);
  if (const auto* pool = op.as<op::MaxPool>()) return of_pool(*pool);
  if (const auto* pool = op.as<op::AveragePool>()) return of_pool(*pool);
  return resolve_transposed_window(window_attributes(*op.as<op::ConvTranspose>()), input, spatial_sizes(source[1]));
}

std::int64_t overhang(const WindowAxis& axis) {
  return axis.position(axis.output - 1, axis.kernel - 1) + 1 - axis.input;
}

Extents along(const Window& window, std::int64_t WindowAxis::* member) {
  return {std::from_range, std::views::transform(window, member)};
}

Extents pads_of(const IrNode& source) {
  const std::int64_t rank = rank_of(source[0]);
  const Extents listed = source.integers(1);
  const std::vector<std::size_t> axes = resolve_axes(integers_or(source, 3, all_axes(rank)), rank);
  Extents pads(2 * rank);
  for (std::size_t i = 0; i < axes.size(); ++i) {
    pads[axes[i]] = listed.at(i);
    pads[axes[i] + rank] = listed.at(i + axes.size());
  }
  return pads;
}

std::vector<Stride> strides_of(const IrNode& source) {
  const Dims dims = dims_of(source[0]);
  const Extents starts = source.integers(1);
  const Extents steps = integers_or(source, 4, Extents(starts.size(), 1));
  std::vector<Stride> strides;
  for (const Dim& count : source.results[0].shape.value_or(Dims(dims.size()))) strides.push_back({.count = count});
  const std::vector<std::size_t> axes = resolve_axes(integers_or(source, 3, all_axes(std::ssize(starts))), dims.size());
  for (const auto [axis, start, step] : std::views::zip(axes, starts, steps)) {
    if (start == 0 && step == 1 && certainly_equal(dims[axis], strides[axis].count)) continue;
    const std::int64_t size = known_size(dims[axis]);
    const std::int64_t count = known_size(strides[axis].count);
    require(count > 0, Fault::unsupported, "its result is empty");
    strides[axis] = {std::clamp<std::int64_t>(start < 0 ? start + size : start, 0, size - 1), count > 1 ? step : 1,
                     count};
  }
  return strides;
}

Extents reduced_axes(const IrNode& source) {
  const std::int64_t rank = rank_of(source[0]);
  const Extents listed = integers_or(source, 1, {});
  if (listed.empty()) return flag_of(source.op, "noop_with_empty_axes") ? listed : all_axes(rank);
  Extents axes(std::from_range, resolve_axes(listed, rank));
  std::ranges::sort(axes);
  return axes;
}

bool keeps_dims(const Op& op) { return flag_of(op, "keepdims"); }

// Resizing the positions themselves gives them. The other axes shrink to one element, and are left alone.
std::vector<double> resize_sources(const IrNode& source, std::int64_t axis) {
  op::Resize resize = source.as<op::Resize>();
  require(resize.mode != op::Interpolation::cubic && !resize.antialias && !resize.crops() &&
              resize.keep_aspect_ratio_policy == op::AspectRatioPolicy::stretch,
          Fault::unsupported, "only plain nearest and linear resizing can be written");
  const Dims dims = dims_of(source[0]);
  const Tensor positions = Tensor::list(all_axes(listed_size(dims[axis]))).as(ElementType::float64);
  const std::vector<std::size_t> axes =
      resolve_axes(resize.axes.empty() ? all_axes(std::ssize(dims)) : resize.axes, dims.size());
  const auto place = std::ranges::find(axes, static_cast<std::size_t>(axis));
  if (place == axes.end()) return positions.to_reals();
  std::vector<std::optional<Tensor>> inputs{positions, std::nullopt, std::nullopt,
                                            Tensor::list(Extents{listed_size(source.result_dims()[axis])})};
  if (source.has(2) && source.constant(2).size() > 0) {
    inputs.pop_back();
    inputs.back() = Tensor::list<float>({source.constant(2).values<float>()[place - axes.begin()]});
  }
  resize.axes.clear();
  return evaluate(resize, inputs).front().to_reals();
}

bool is_same_source(double a, double b) { return std::abs(a - b) <= 3e-7 * (1 + b); }

}  // namespace nir::dialect
