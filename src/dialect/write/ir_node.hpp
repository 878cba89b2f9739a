#pragma once

#include <cstdint>
#include <vector>

#include <nir/builder.hpp>

#include "nir/shapes/window.hpp"
#include "src/dialect/dialect.hpp"

namespace nir::dialect {

// A node of the IR that is being written in a dialect.
struct IrNode : Operands {
  const Op& op;
  const std::vector<Type>& results;

  template <class Struct>
  const Struct& as() const {
    return *op.as<Struct>();
  }
  // Rejects an unknown rank.
  Dims result_dims(std::size_t result = 0) const;
};

// The rest say what a node does to each axis, with its attributes and its constant operands resolved.

// Of a convolution, a transposed convolution or a pool.
Window window_of(const IrNode& source);
// How far past the input the last window reaches. Negative if it leaves some of the input unread.
std::int64_t overhang(const WindowAxis& axis);
// One member of each axis.
Extents along(const Window& window, std::int64_t WindowAxis::* member);

// Of a Pad: what it adds before each axis, and then after each.
Extents pads_of(const IrNode& source);

struct Stride {
  std::int64_t start = 0;
  std::int64_t step = 1;
  Dim count;
};
// Of a Slice.
std::vector<Stride> strides_of(const IrNode& source);

// Of a Reduce operator: ascending, and not negative.
Extents reduced_axes(const IrNode& source);
bool keeps_dims(const Op& op);

// Of a nearest or linear Resize: where along an axis of the operand each position of the result lies.
std::vector<double> resize_sources(const IrNode& source, std::int64_t axis);
// Whether two such positions are the same, but for the rounding of float32.
bool is_same_source(double a, double b);

}  // namespace nir::dialect
