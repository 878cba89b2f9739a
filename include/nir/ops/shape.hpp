#pragma once

#include <cstdint>
#include <optional>

#include <nir/op.hpp>

/// Operators that read or change a tensor's dimensions, and leave its elements where they are.
namespace nir::op {

/// Its operand, of any kind.
struct Identity {
  static constexpr Schema schema{
      .name = "Identity", .signature = "input:V -> output:V", .where = "V=any", .moves = "input"};
};

/// The dimensions from `start` up to `end`, which are clamped to the rank.
struct Shape {
  static constexpr Schema schema{.name = "Shape", .signature = "data:tensor -> shape:int64"};
  std::optional<std::int64_t> end;
  std::int64_t start = 0;
};
BOOST_DESCRIBE_STRUCT(Shape, (), (end, start))

/// The number of elements.
struct Size {
  static constexpr Schema schema{.name = "Size", .signature = "data:tensor -> size:int64"};
};

/// The same elements under `shape`, where -1 is what remains and 0, unless `allowzero`, keeps the operand's dimension.
struct Reshape {
  static constexpr Schema schema{
      .name = "Reshape", .signature = "data:T shape:int64 -> reshaped:T", .where = "T=tensor", .moves = "data"};
  bool allowzero = false;
};
BOOST_DESCRIBE_STRUCT(Reshape, (), (allowzero))

/// A matrix with the dimensions before `axis` as its rows, and the others as its columns.
struct Flatten {
  static constexpr Schema schema{
      .name = "Flatten", .signature = "input:T -> output:T", .where = "T=tensor", .moves = "input"};
  std::int64_t axis = 1;
};
BOOST_DESCRIBE_STRUCT(Flatten, (), (axis))

/// Removes the dimensions of size 1 at `axes`, or all of them.
struct Squeeze {
  static constexpr Schema schema{
      .name = "Squeeze", .signature = "data:T axes?:int64 -> squeezed:T", .where = "T=tensor", .moves = "data"};
};

/// Inserts dimensions of size 1, which are at `axes` in the result.
struct Unsqueeze {
  static constexpr Schema schema{
      .name = "Unsqueeze", .signature = "data:T axes:int64 -> expanded:T", .where = "T=tensor", .moves = "data"};
};

}  // namespace nir::op
