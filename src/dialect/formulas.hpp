#pragma once

#include <cstddef>
#include <cstdint>
#include <utility>

#include <nir/expressions.hpp>

#include "nir/expansions/expansion.hpp"

// Pieces of IR that both formats need. Images here have their channels last, unless a name says otherwise.
namespace nir::dialect {

inline ElementType element_of(Value x) { return x.info().type.element; }
// These reject what is not known.
Dims dims_of(Value x);
Dims dims_of(Value x, std::size_t rank);
std::int64_t rank_of(Value x);
std::int64_t known_size(const Dim& dim);

// The axes from 0 up to the rank.
Extents all_axes(std::int64_t rank);
// The permutations from NHWC to NCHW and back, at any rank.
Extents to_channels_first(std::int64_t rank);
Extents to_channels_last(std::int64_t rank);
// These formats list pads as a pair for each axis; the IR lists every beginning and then every end.
Extents unpaired(const Extents& pairs);
Extents paired(const Extents& pads);
// `unpaired`, but it rejects a negative one.
Extents checked_pads(const Extents& pairs);
// From 1 on, as int64.
Tensor powers_of_two(std::size_t count);
Tensor scalar_of(ElementType type, double number);
// Of an integer type of 32 bits or fewer.
std::pair<std::int64_t, std::int64_t> range_of(ElementType type);

// A reshape in which 0 is a size. One dimension may be open.
Value reshaped(Value x, const Dims& dims);
// The target of that reshape.
Extents reshape_target(const Dims& dims);
Value unsqueezed(Value x, const Extents& axes);
Value reversed(Value x, const Extents& axes);
// So many elements from each start on. A size of -1 takes the rest of its axis.
Value sliced(Value x, const Extents& starts, const Extents& sizes);
Value channels_first(Value image);
Value channels_last(Value image);
// A list along the channels of an image that has them first.
Value along_channels(Value list, std::int64_t rank);

// `floor(x / divisor)` for integers.
Value floor_divided(Value x, const Argument& divisor);
// An int32 tensor plus a zero point, saturated to the zero point's type.
Value saturated(Value x, const Argument& zero_point);

// The transposed convolution of an image with filters [out, height, width, in], with its channels first and no bias.
// `pads` is what to add around the full result: top, left, bottom, right. Integers are taken less their zero points.
Value transposed_convolution(Value image, Value filters, const Extents& strides, const Extents& pads,
                             Value image_zero_point, Value filter_zero_point);

// The mean of each window of integers that have their channels first, rounded away from zero at a tie.
Value rounded_average(const Op& pool, Value image, const Argument& zero_point);

// Linear interpolation between the slices `below` and `above` of an axis: `x[below] * (unit - weight) + x[above] *
// weight`.
struct Blend {
  Extents below;
  Extents above;
  std::vector<double> weights;
};
Value blended(Value x, std::int64_t axis, const Blend& blend, double unit);
// Rejects a size past the limit for an axis whose positions are listed one by one.
std::int64_t listed_size(const Dim& dim);

}  // namespace nir::dialect
