#pragma once

#include <cstdint>
#include <vector>

#include <nir/builder.hpp>

#include "nir/shapes/window.hpp"

// What an IR node does to each axis, with its attributes and its constant operands resolved.
namespace nir::dialect {

// Of a convolution, a transposed convolution or a pool.
Window window_of(const Op& op, const Values& operands);
// How far past the input the last window reaches. Negative if it leaves some of the input unread.
std::int64_t overhang(const WindowAxis& axis);
// One member of each axis.
Extents along(const Window& window, std::int64_t WindowAxis::* member);

// Of a Pad: what it adds before each axis, and then after each.
Extents pads_of(const Values& operands);

struct Stride {
  std::int64_t start = 0;
  std::int64_t step = 1;
  Dim count;
};
// Of a Slice with this result.
std::vector<Stride> strides_of(const Values& operands, const Type& result);

// Of a Reduce operator: ascending, and not negative.
Extents reduced_axes(const Op& op, const Values& operands);
bool keeps_dims(const Op& op);

// Of a nearest or linear Resize: where along an axis of the operand each position of the result lies.
std::vector<double> resize_sources(const Op& op, const Values& operands, const Type& result, std::int64_t axis);

}  // namespace nir::dialect
