#include "src/dialect/formulas.hpp"

#include <algorithm>
#include <limits>
#include <numeric>
#include <ranges>

#include <nir/ops.hpp>

#include "nir/fault.hpp"

namespace nir::dialect {
namespace {

constexpr std::int64_t longest_listed_axis = 1 << 16;
// Up to here float32 holds a sum of bytes exactly, and its quotient falls on the right side of every half.
constexpr std::int64_t largest_integer_window = 65'535;

Value padded(Value image_first, const Extents& pads, Value filler) {
  if (std::ranges::count(pads, 0) == std::ssize(pads)) return image_first;
  const Extents all{0, 0, pads[0], pads[1], 0, 0, pads[2], pads[3]};
  return node(op::Pad{}, {image_first, Tensor::list(all), filler});
}

// ONNX has no transposed convolution of integers. It equals a plain one, with mirrored filters, of the image with its
// pixels spread apart.
Value transposed_integer_convolution(Value image, Value filters, const Extents& strides, const Extents& pads,
                                     Value image_zero_point, Value filter_zero_point) {
  const Dims in = dims_of(image, 4);
  const Dims kernel = dims_of(filters, 4);
  const Value filler = reshape(image_zero_point, {});
  const Extents gaps{0, 0, 0, 0, 0, 0, 0, 0, strides[0] - 1, 0, strides[1] - 1, 0};
  const Value spread = reshaped(node(op::Pad{}, {unsqueezed(image, {2, 4}), Tensor::list(gaps), filler}),
                                {in[0], in[1] * strides[0], in[2] * strides[1], in[3]});
  const std::int64_t height = known_size(kernel[1]);
  const std::int64_t width = known_size(kernel[2]);
  const Extents margins{height - 1 + pads[0], width - 1 + pads[1], height - strides[0] + pads[2],
                        width - strides[1] + pads[3]};
  return node(op::ConvInteger{}, {padded(channels_first(spread), margins, filler),
                                  channels_first(reversed(filters, {1, 2})), filler, filter_zero_point});
}

}  // namespace

Dims dims_of(Value x) {
  require(x.info().type.shape.has_value(), Fault::unsupported, "the rank of an operand is unknown");
  return *x.info().type.shape;
}

Dims dims_of(Value x, std::size_t rank) {
  Dims dims = dims_of(x);
  require(dims.size() == rank, Fault::shape, "an operand must have {} dimensions, but is {}", rank, x.type());
  return dims;
}

std::int64_t rank_of(Value x) { return std::ssize(dims_of(x)); }

std::int64_t known_size(const Dim& dim) {
  require(dim.is_number(), Fault::unsupported, "the size {} must be known; --dim or --shape fixes it", dim);
  return *dim.number();
}

std::int64_t listed_size(const Dim& dim) {
  const std::int64_t size = known_size(dim);
  require(size <= longest_listed_axis, Fault::limit, "an axis of {} is past the limit of {} on one that is resampled",
          size, longest_listed_axis);
  return size;
}

Extents all_axes(std::int64_t rank) {
  Extents axes(rank);
  std::ranges::iota(axes, 0);
  return axes;
}

Extents to_channels_first(std::int64_t rank) {
  Extents order = all_axes(rank);
  if (rank > 2) std::rotate(order.begin() + 1, order.end() - 1, order.end());
  return order;
}

Extents to_channels_last(std::int64_t rank) {
  Extents order = all_axes(rank);
  if (rank > 2) std::rotate(order.begin() + 1, order.begin() + 2, order.end());
  return order;
}

Extents unpaired(const Extents& pairs) {
  Extents pads(pairs.size());
  for (std::size_t i = 0; i < pairs.size(); ++i) pads[(i / 2) + (i % 2 * pairs.size() / 2)] = pairs[i];
  return pads;
}

Extents paired(const Extents& pads) {
  const std::size_t rank = pads.size() / 2;
  Extents pairs;
  for (std::size_t axis = 0; axis < rank; ++axis) pairs.insert(pairs.end(), {pads[axis], pads[axis + rank]});
  return pairs;
}

Extents checked_pads(const Extents& pairs) {
  require(std::ranges::none_of(pairs, [](std::int64_t pad) { return pad < 0; }), Fault::value,
          "paddings must not be negative, but are {}", to_string(pairs));
  return unpaired(pairs);
}

Tensor powers_of_two(std::size_t count) {
  Extents powers{1};
  while (powers.size() < count) powers.push_back(2 * powers.back());
  return Tensor::list(powers);
}

Tensor scalar_of(ElementType type, double number) { return Tensor::scalar(number).as(type); }

std::pair<std::int64_t, std::int64_t> range_of(ElementType type) {
  const std::int64_t count = std::int64_t{1} << bit_width(type);
  const std::int64_t lowest = is_unsigned(type) ? 0 : -count / 2;
  return {lowest, lowest + count - 1};
}

Extents reshape_target(const Dims& dims) {
  require(std::ranges::count(dims, false, &Dim::is_number) <= 1, Fault::unsupported,
          "all but one of the sizes {} must be known; --dim or --shape fixes them", to_string(dims));
  Extents target;
  for (const Dim& dim : dims) target.push_back(dim.number().value_or(-1));
  return target;
}

Value reshaped(Value x, const Dims& dims) {
  const Extents target = reshape_target(dims);
  return node(op::Reshape{.allowzero = std::ranges::contains(target, 0)}, {x, Tensor::list(target)});
}

Value unsqueezed(Value x, const Extents& axes) { return node(op::Unsqueeze{}, {x, Tensor::list(axes)}); }

Value reversed(Value x, const Extents& axes) {
  const Tensor minus_ones = Tensor::list(Extents(axes.size(), -1));
  const Tensor ends = Tensor::list(Extents(axes.size(), std::numeric_limits<std::int64_t>::min()));
  return node(op::Slice{}, {x, minus_ones, ends, Tensor::list(axes), minus_ones});
}

Value sliced(Value x, const Extents& starts, const Extents& sizes) {
  Extents ends;
  const Dims dims = dims_of(x);
  for (const auto& [start, size, dim] : std::views::zip(starts, sizes, dims)) {
    const Dim stop = size == -1 ? Dim(start) : Dim(start) + size;
    require(start >= 0 && size >= -1 && stop.is_number() && !certainly_less(dim, stop), Fault::value,
            "{} elements from {} on do not lie within an axis of {}", size, start, dim);
    ends.push_back(size == -1 ? std::numeric_limits<std::int64_t>::max() : *stop.number());
  }
  return node(op::Slice{}, {x, Tensor::list(starts), Tensor::list(ends)});
}

Value channels_first(Value image) { return transpose(image, to_channels_first(rank_of(image))); }

Value channels_last(Value image) { return transpose(image, to_channels_last(rank_of(image))); }

Value along_channels(Value list, std::int64_t rank) {
  Extents shape(rank - 1, 1);
  shape.front() = -1;
  return reshape(list, shape);
}

Value floor_divided(Value x, const Argument& divisor) { return (x - (x % divisor)) / divisor; }

Value saturated(Value x, const Argument& zero_point) {
  // A rescaling by exactly 1.
  constexpr int shift = 30;
  return node(op::Rescale{}, {x, Tensor::scalar(1 << shift), Tensor::scalar(shift), zero_point});
}

Value transposed_convolution(Value image, Value filters, const Extents& strides, const Extents& pads,
                             Value image_zero_point, Value filter_zero_point) {
  require(std::ranges::min(strides) > 0, Fault::attribute, "strides must be positive, but are {}", to_string(strides));
  if (!is_float(element_of(image))) {
    return transposed_integer_convolution(image, filters, strides, pads, image_zero_point, filter_zero_point);
  }
  op::ConvTranspose convolution{.strides = strides};
  Extents extra;
  for (const std::int64_t pad : pads) {
    convolution.pads.push_back(std::max<std::int64_t>(-pad, 0));
    extra.push_back(std::max<std::int64_t>(pad, 0));
  }
  dims_of(image, 4);
  return padded(node(convolution, {channels_first(image), transpose(filters, {3, 0, 1, 2})}), extra, {});
}

Value rounded_average(const Op& pool, Value image, const Argument& zero_point) {
  const Dim taps = product(to_dims(pool.as<op::AveragePool>()->kernel_shape));
  const std::int64_t most = largest_integer_window >> (element_of(image) == ElementType::int16 ? 8 : 0);
  require(certainly_at_most(taps, most), Fault::limit, "a window of {} integers is past the limit of {}", taps, most);
  return node(op::Quantize{}, {node(pool, {converted(image, ElementType::float32)}), Tensor::scalar(1.0F), zero_point});
}

Value blended(Value x, std::int64_t axis, const Blend& blend, double unit) {
  Extents shape(rank_of(x) - axis, 1);
  shape.front() = std::ssize(blend.weights);
  std::vector<double> rests;
  for (const double weight : blend.weights) rests.push_back(unit - weight);
  const auto part = [&](const Extents& slices, const std::vector<double>& weights) {
    return gather(x, Tensor::list(slices), axis) * Tensor::of(shape, weights).as(element_of(x));
  };
  const Value lower = part(blend.below, rests);
  return lower + part(blend.above, blend.weights);
}

}  // namespace nir::dialect
