#pragma once

#include <cstdint>
#include <optional>

#include <nir/op.hpp>

/// Operators that read, write or find elements by their indices. A negative index counts from the end.
namespace nir::op {

/// The slices along `axis` that `indices` names.
struct Gather {
  static constexpr Schema schema{
      .name = "Gather", .signature = "data:T indices:index -> output:T", .where = "T=tensor", .moves = "data"};
  std::int64_t axis = 0;
};
BOOST_DESCRIBE_STRUCT(Gather, (), (axis))

/// For each index, the element at the index's own position, but at that index along `axis`.
struct GatherElements {
  static constexpr Schema schema{.name = "GatherElements",
                                 .signature = "data:T indices:index -> output:T",
                                 .where = "T=tensor",
                                 .since = 11,
                                 .moves = "data"};
  std::int64_t axis = 0;
};
BOOST_DESCRIBE_STRUCT(GatherElements, (), (axis))

/// The slices whose leading coordinates, after `batch_dims` shared ones, are the rows of `indices`.
struct GatherND {
  static constexpr Schema schema{.name = "GatherND",
                                 .signature = "data:T indices:int64 -> output:T",
                                 .where = "T=tensor",
                                 .since = 11,
                                 .moves = "data"};
  std::int64_t batch_dims = 0;
};
BOOST_DESCRIBE_STRUCT(GatherND, (), (batch_dims))

/// How an update joins the element that it lands on. With `none` it replaces it.
BOOST_DEFINE_FIXED_ENUM_CLASS(ScatterReduction, std::uint8_t, none, add, mul, max, min)

/// Writes `updates` where GatherElements would read.
struct ScatterElements {
  static constexpr Schema schema{.name = "ScatterElements",
                                 .signature = "data:T indices:index updates:T -> output:T",
                                 .where = "T=tensor",
                                 .since = 11,
                                 .moves = "data updates"};
  std::int64_t axis = 0;
  ScatterReduction reduction = ScatterReduction::none;

  bool only_moves() const { return reduction == ScatterReduction::none; }
};
BOOST_DESCRIBE_STRUCT(ScatterElements, (), (axis, reduction))

/// Writes `updates` where GatherND would read.
struct ScatterND {
  static constexpr Schema schema{.name = "ScatterND",
                                 .signature = "data:T indices:int64 updates:T -> output:T",
                                 .where = "T=tensor",
                                 .since = 11,
                                 .moves = "data updates"};
  ScatterReduction reduction = ScatterReduction::none;

  bool only_moves() const { return reduction == ScatterReduction::none; }
};
BOOST_DESCRIBE_STRUCT(ScatterND, (), (reduction))

BOOST_DEFINE_FIXED_ENUM_CLASS(CacheMode, std::uint8_t, linear, circular)

/// Writes `update` into a cache along `axis`, starting for each batch at its `write_indices`.
struct TensorScatter {
  static constexpr Schema schema{.name = "TensorScatter",
                                 .signature = "past_cache:T update:T write_indices?:int64 -> present_cache:T",
                                 .where = "T=tensor",
                                 .since = 24,
                                 .moves = "past_cache update"};
  std::int64_t axis = -2;
  CacheMode mode = CacheMode::linear;
};
BOOST_DESCRIBE_STRUCT(TensorScatter, (), (axis, mode))

/// A new axis of size `depth`, with `values[1]` at each index and `values[0]` elsewhere.
struct OneHot {
  static constexpr Schema schema{.name = "OneHot",
                                 .signature = "indices:number depth:number values:T -> output:T",
                                 .where = "T=tensor",
                                 .since = 9,
                                 .moves = "values"};
  std::int64_t axis = -1;
};
BOOST_DESCRIBE_STRUCT(OneHot, (), (axis))

/// The slices along `axis`, or else the elements, for which `condition` holds.
struct Compress {
  static constexpr Schema schema{.name = "Compress",
                                 .signature = "input:T condition:bool -> output:T",
                                 .where = "T=tensor",
                                 .since = 9,
                                 .moves = "input"};
  std::optional<std::int64_t> axis;
};
BOOST_DESCRIBE_STRUCT(Compress, (), (axis))

/// The coordinates of the elements that are not zero, a row for each axis.
struct NonZero {
  static constexpr Schema schema{.name = "NonZero", .signature = "X:tensor -> Y:int64", .since = 9};
};

/// The distinct slices along `axis`, or else elements; where each first occurs; which one each slice is; and their
/// counts.
struct Unique {
  static constexpr Schema schema{.name = "Unique",
                                 .signature = "X:T -> Y:T indices?:int64 inverse_indices?:int64 counts?:int64",
                                 .where = "T=tensor",
                                 .since = 11};
  std::optional<std::int64_t> axis;
  bool sorted = true;
};
BOOST_DESCRIBE_STRUCT(Unique, (), (axis, sorted))

}  // namespace nir::op
