#include <algorithm>

#include <nir/ops.hpp>

#include "nir/fault.hpp"
#include "src/dialect/formulas.hpp"
#include "src/tosa/to_ir.hpp"

namespace nir::tosa::to_ir {
namespace {

using dialect::channels_first;
using dialect::channels_last;
using dialect::dims_of;
using dialect::element_of;
using dialect::unpaired;

const Extents& list_of(const Use& use, std::string_view name, std::size_t length) {
  const Extents& list = use.options.list(name);
  require(list.size() == length, Fault::attribute, "{} must have {} entries, but is {}", name, length, to_string(list));
  return list;
}

// The windows must reach the end of the padded input exactly.
template <class Struct>
Struct with_window(Struct op, const Use& use, const Dims& kernel) {
  const std::size_t axes = kernel.size();
  const Dims image = dims_of(use[0], axes + 2);
  op.strides = list_of(use, "stride", axes);
  op.pads = unpaired(list_of(use, "pad", 2 * axes));
  const Extents dilations = use.options.has("dilation") ? list_of(use, "dilation", axes) : Extents(axes, 1);
  if (use.options.has("dilation")) op.dilations = dilations;
  for (std::size_t i = 0; i < axes; ++i) {
    const Dim travel = image[i + 1] + op.pads[i] + op.pads[i + axes] - 1 - ((kernel[i] - 1) * dilations[i]);
    require(op.strides[i] <= 0 || travel.number().value_or(0) % op.strides[i] == 0, Fault::shape,
            "the stride {} must divide the {} positions that the window travels along axis {} of {}", op.strides[i],
            travel, i + 1, use[0].type());
  }
  return op;
}

template <class Struct>
Struct pool_of(const Use& use) {
  const Extents& kernel = list_of(use, "kernel", 2);
  Struct pool = with_window(Struct{.kernel_shape = kernel}, use, to_dims(kernel));
  for (std::size_t i = 0; i < 4; ++i) {
    require(pool.pads[i] < kernel[i % 2], Fault::attribute, "each pad must be less than the kernel, {}, but one is {}",
            to_string(kernel), pool.pads[i]);
  }
  return pool;
}

Values with_bias(const Use& use, Value sums) {
  const Dims dims = dims_of(sums);
  const Dim length = dims_of(use[2], 1).front();
  require(!certainly_different(length, 1) || !certainly_different(length, dims[1]), Fault::shape,
          "the bias must have 1 or {} elements, but has {}", dims[1], length);
  return {channels_last(sums + dialect::along_channels(use[2], std::ssize(dims)))};
}

// The filters are [out, in, spatial...].
Values convolve(const Use& use, Value filters, std::int64_t groups) {
  const Dims all = dims_of(filters);
  const Dims kernel(all.begin() + 2, all.end());
  const Value input_zero_point = zero_point(use, 3);
  const Value weight_zero_point = zero_point(use, 4);
  if (is_float(element_of(use[0]))) {
    const Op convolution = with_window(op::Conv{.group = groups}, use, kernel);
    return with_bias(use, node(convolution, {channels_first(use[0]), filters}));
  }
  const Op convolution = with_window(op::ConvInteger{.group = groups}, use, kernel);
  return with_bias(use, node(convolution, {channels_first(use[0]), filters, input_zero_point, weight_zero_point}));
}

Value resized_along(const Use& use, Value image, std::size_t axis, bool is_nearest) {
  const Extents scale = use.integers(1, 4);
  const Sampling sampling{scale[2 * axis], scale[(2 * axis) + 1], use.integers(2, 2)[axis]};
  const std::int64_t border = use.integers(3, 2)[axis];
  const std::int64_t unit = sampling.numerator;
  require(unit > 0 && unit <= 1 << 11 && sampling.denominator > 0 && sampling.denominator < 16 * unit &&
              sampling.offset >= -unit && sampling.offset < 16 * unit && border >= -16 * unit && border < unit,
          Fault::value, "the scale {}/{}, the offset {} or the border {} is out of range", unit, sampling.denominator,
          sampling.offset, border);
  const std::int64_t from = dialect::listed_size(dims_of(image, 4)[axis + 1]);
  const std::int64_t travel = ((from - 1) * unit) - sampling.offset + border;
  require(from > 0 && travel >= 0 && travel % sampling.denominator == 0, Fault::shape,
          "the scale, offset and border give no whole size for an axis of {}", from);
  dialect::Blend blend;
  const bool is_real = is_float(element_of(image));
  const std::int64_t to = dialect::listed_size((travel / sampling.denominator) + 1);
  for (const std::int64_t source : resize_sources(sampling, is_nearest, from, to)) {
    blend.below.push_back(source / unit);
    blend.above.push_back(std::min((source / unit) + 1, from - 1));
    blend.weights.push_back(static_cast<double>(source % unit) / static_cast<double>(is_real ? unit : 1));
  }
  const auto place = static_cast<std::int64_t>(axis) + 1;
  if (is_nearest) return nir::gather(image, Tensor::list(blend.below), place);
  return dialect::blended(image, place, blend, static_cast<double>(is_real ? 1 : unit));
}

}  // namespace

Values convolution(const Use& use) {
  dims_of(use[1], use.row.name == "CONV3D" ? 5 : 4);
  return convolve(use, channels_first(use[1]), 1);
}

Values depthwise_convolution(const Use& use) {
  const Dims filters = dims_of(use[1], 4);
  const Value merged = dialect::reshaped(use[1], {1, filters[0], filters[1], filters[2] * filters[3]});
  return convolve(use, nir::transpose(merged, {3, 0, 1, 2}), dialect::known_size(filters[2]));
}

Values transposed_convolution(const Use& use) {
  const Value input_zero_point = zero_point(use, 3);
  return with_bias(
      use, dialect::transposed_convolution(use[0], use[1], list_of(use, "stride", 2),
                                           unpaired(list_of(use, "out_pad", 4)), input_zero_point, zero_point(use, 4)));
}

Values average_pool(const Use& use) {
  const auto pool = pool_of<op::AveragePool>(use);
  const Value input_zero_point = zero_point(use, 1);
  const Value output_zero_point = zero_point(use, 2);
  const Value image = channels_first(use[0]);
  if (is_float(element_of(image))) return {channels_last(node(pool, {image}))};
  // The specification multiplies by a reciprocal that is a little too large, which rounds ties away from zero.
  const Value centred = node(op::DequantizeLinear{}, {image, Tensor::scalar(1.0F), input_zero_point});
  return {channels_last(dialect::rounded_average(pool, centred, output_zero_point))};
}

Values max_pool(const Use& use) {
  const auto pool = pool_of<op::MaxPool>(use);
  const ElementType type = element_of(use[0]);
  const Value image = converted(channels_first(use[0]), type == ElementType::int16 ? ElementType::float32 : type);
  return {channels_last(converted(under_nan_mode(use, image, true, [&](Value x) { return node(pool, {x}); }), type))};
}

Values matmul(const Use& use) {
  require(!certainly_different(dims_of(use[0], 3)[0], dims_of(use[1], 3)[0]), Fault::shape,
          "the batches differ: {} and {}", use[0].type(), use[1].type());
  const Value left_zero_point = zero_point(use, 2);
  const Value right_zero_point = zero_point(use, 3);
  if (!is_float(element_of(use[0]))) {
    return {node(op::MatMulInteger{}, {use[0], use[1], left_zero_point, right_zero_point})};
  }
  const ElementType type = use.result_type() == ElementType::float32 ? ElementType::float32 : element_of(use[0]);
  const Value left = converted(use[0], type);
  return {nir::matmul(left, converted(use[1], type))};
}

Extents resize_sources(const Sampling& sampling, bool is_nearest, std::int64_t from, std::int64_t to) {
  const std::int64_t unit = sampling.numerator;
  Extents sources;
  for (std::int64_t i = 0; i < to; ++i) {
    const std::int64_t source =
        std::clamp<std::int64_t>((i * sampling.denominator) + sampling.offset, 0, (from - 1) * unit);
    sources.push_back(is_nearest ? ((2 * source) + unit) / (2 * unit) * unit : source);
  }
  return sources;
}

Values resize(const Use& use) {
  const std::string& mode = use.options.text("mode");
  require(mode != "UNKNOWN", Fault::attribute, "it has no mode");
  const bool is_nearest = mode == "NEAREST";
  const bool widens = !is_nearest && element_of(use[0]) == ElementType::int8;
  require(is_nearest || element_of(use[0]) != ElementType::int16, Fault::unsupported, "nir has no 48-bit integers");
  const Value image = widens ? nir::cast(use[0], ElementType::int32) : use[0];
  return {resized_along(use, resized_along(use, image, 1, is_nearest), 0, is_nearest)};
}

}  // namespace nir::tosa::to_ir
