#include "src/dialect/geometry.hpp"

#include <algorithm>
#include <optional>
#include <ranges>

#include <nir/evaluator.hpp>
#include <nir/ops.hpp>

#include "nir/fault.hpp"
#include "nir/shapes/axes.hpp"
#include "src/dialect/formulas.hpp"

namespace nir::dialect {
namespace {

std::optional<Tensor> given(const Values& operands, std::size_t position) {
  if (position >= operands.size() || !operands[position]) return std::nullopt;
  std::optional<Tensor> tensor = operands[position].info().constant;
  require(tensor.has_value(), Fault::unsupported, "operand {} must be a constant", position);
  return tensor;
}

Extents given_or(const Values& operands, std::size_t position, const Extents& otherwise) {
  const std::optional<Tensor> tensor = given(operands, position);
  return tensor ? tensor->to_integers() : otherwise;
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

Window window_of(const Op& op, const Values& operands) {
  const Extents input = spatial_sizes(operands[0]);
  const auto of_filters = [&](const auto& with) {
    return resolve_window(window_attributes(with), input, spatial_sizes(operands[1]));
  };
  const auto of_pool = [&](const auto& with) {
    return resolve_window(window_attributes(with), input, with.kernel_shape);
  };
  if (const auto* convolution = op.as<op::Conv>()) return of_filters(*convolution);
  if (const auto* convolution = op.as<op::ConvInteger>()) return of_filters(*convolution);
  if (const auto* pool = op.as<op::MaxPool>()) return of_pool(*pool);
  if (const auto* pool = op.as<op::AveragePool>()) return of_pool(*pool);
  return resolve_transposed_window(window_attributes(*op.as<op::ConvTranspose>()), input, spatial_sizes(operands[1]));
}

std::int64_t overhang(const WindowAxis& axis) {
  return axis.position(axis.output - 1, axis.kernel - 1) + 1 - axis.input;
}

Extents along(const Window& window, std::int64_t WindowAxis::* member) {
  return {std::from_range, std::views::transform(window, member)};
}

Extents pads_of(const Values& operands) {
  const std::int64_t rank = rank_of(operands[0]);
  const Extents listed = given(operands, 1)->to_integers();
  const std::vector<std::size_t> axes = resolve_axes(given_or(operands, 3, all_axes(rank)), rank);
  Extents pads(2 * rank);
  for (std::size_t i = 0; i < axes.size(); ++i) {
    pads[axes[i]] = listed.at(i);
    pads[axes[i] + rank] = listed.at(i + axes.size());
  }
  return pads;
}

std::vector<Stride> strides_of(const Values& operands, const Type& result) {
  const Dims dims = dims_of(operands[0]);
  const Extents starts = given(operands, 1)->to_integers();
  const Extents steps = given_or(operands, 4, Extents(starts.size(), 1));
  std::vector<Stride> strides;
  for (const Dim& count : result.shape.value_or(Dims(dims.size()))) strides.push_back({.count = count});
  const std::vector<std::size_t> axes = resolve_axes(given_or(operands, 3, all_axes(std::ssize(starts))), dims.size());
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

Extents reduced_axes(const Op& op, const Values& operands) {
  const std::int64_t rank = rank_of(operands[0]);
  const Extents listed = given_or(operands, 1, {});
  if (listed.empty()) return flag_of(op, "noop_with_empty_axes") ? listed : all_axes(rank);
  Extents axes(std::from_range, resolve_axes(listed, rank));
  std::ranges::sort(axes);
  return axes;
}

bool keeps_dims(const Op& op) { return flag_of(op, "keepdims"); }

// Resizing the positions themselves gives them. The other axes shrink to one element, and are left alone.
std::vector<double> resize_sources(const Op& op, const Values& operands, const Type& result, std::int64_t axis) {
  op::Resize resize = *op.as<op::Resize>();
  require(resize.mode != op::Interpolation::cubic && !resize.antialias && !resize.crops() &&
              resize.keep_aspect_ratio_policy == op::AspectRatioPolicy::stretch && result.shape,
          Fault::unsupported, "only plain nearest and linear resizing can be written");
  const Dims dims = dims_of(operands[0]);
  const Tensor positions = Tensor::list(all_axes(listed_size(dims[axis]))).as(ElementType::float64);
  const std::vector<std::size_t> axes =
      resolve_axes(resize.axes.empty() ? all_axes(std::ssize(dims)) : resize.axes, dims.size());
  const auto place = std::ranges::find(axes, static_cast<std::size_t>(axis));
  if (place == axes.end()) return positions.to_reals();
  std::vector<std::optional<Tensor>> inputs{positions, std::nullopt, std::nullopt,
                                            Tensor::list(Extents{listed_size((*result.shape)[axis])})};
  if (const std::optional<Tensor> scales = given(operands, 2); scales && scales->size() > 0) {
    inputs.pop_back();
    inputs.back() = Tensor::list<float>({scales->values<float>()[place - axes.begin()]});
  }
  resize.axes.clear();
  return evaluate(resize, inputs).front().to_reals();
}

}  // namespace nir::dialect
