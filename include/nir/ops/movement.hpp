#pragma once

#include <cstdint>
#include <optional>
#include <vector>

#include <nir/op.hpp>

/// Operators that rearrange, cut, join and repeat tensors in a regular pattern.
namespace nir::op {

/// Axis `i` of the result is axis `perm[i]` of the operand. Without `perm`, the axes are reversed.
struct Transpose {
  static constexpr Schema schema{
      .name = "Transpose", .signature = "data:T -> transposed:T", .where = "T=tensor", .moves = "data"};
  std::vector<std::int64_t> perm;
};
BOOST_DESCRIBE_STRUCT(Transpose, (), (perm))

/// Joins tensors along an axis.
struct Concat {
  static constexpr Schema schema{.name = "Concat",
                                 .signature = "inputs+:T -> concat_result:T",
                                 .where = "T=tensor",
                                 .required = "axis",
                                 .moves = "inputs"};
  std::int64_t axis = 0;
};
BOOST_DESCRIBE_STRUCT(Concat, (), (axis))

/// Cuts an axis into the lengths `split`; or into `num_outputs` parts, of which the last may be shorter; or else into
/// equal parts, one for each result.
struct Split {
  static constexpr Schema schema{
      .name = "Split", .signature = "input:T split?:int64 -> outputs+:T", .where = "T=tensor", .moves = "input"};
  std::int64_t axis = 0;
  std::optional<std::int64_t> num_outputs;
};
BOOST_DESCRIBE_STRUCT(Split, (), (axis, num_outputs))

/// NumPy's `start:end:step` along each of `axes`.
struct Slice {
  static constexpr Schema schema{.name = "Slice",
                                 .signature = "data:T starts:I ends:I axes?:I steps?:I -> output:T",
                                 .where = "T=tensor I=index",
                                 .moves = "data"};
};

BOOST_DEFINE_FIXED_ENUM_CLASS(PadMode, std::uint8_t, constant, reflect, edge, wrap)

/// Adds elements before and after each of `axes`. A negative pad removes them first.
struct Pad {
  static constexpr Schema schema{.name = "Pad",
                                 .signature = "data:T pads:int64 constant_value?:T axes?:index -> output:T",
                                 .where = "T=tensor",
                                 .moves = "data constant_value"};
  PadMode mode = PadMode::constant;
};
BOOST_DESCRIBE_STRUCT(Pad, (), (mode))

/// Broadcasts a tensor against `shape`.
struct Expand {
  static constexpr Schema schema{.name = "Expand",
                                 .signature = "input:T shape:int64 -> output:T",
                                 .where = "T=tensor",
                                 .since = 8,
                                 .moves = "input"};
};

/// Repeats the whole tensor along each axis.
struct Tile {
  static constexpr Schema schema{
      .name = "Tile", .signature = "input:T repeats:int64 -> output:T", .where = "T=tensor", .moves = "input"};
};

/// Keeps each matrix's triangle from the `k`th diagonal up, or down, and zeroes the rest.
struct Trilu {
  static constexpr Schema schema{
      .name = "Trilu", .signature = "input:T k?:int64 -> output:T", .where = "T=tensor", .since = 14, .moves = "input"};
  bool upper = true;
};
BOOST_DESCRIBE_STRUCT(Trilu, (), (upper))

/// Whether a channel's number is made of its block's row and column and then its depth, or of its depth first.
BOOST_DEFINE_FIXED_ENUM_CLASS(BlockOrder, std::uint8_t, dcr, crd)

/// Spreads channels over square blocks of pixels.
struct DepthToSpace {
  static constexpr Schema schema{.name = "DepthToSpace",
                                 .signature = "input:T -> output:T",
                                 .where = "T=tensor",
                                 .required = "blocksize",
                                 .spellings = "DCR CRD",
                                 .moves = "input"};
  std::int64_t blocksize = 1;
  BlockOrder mode = BlockOrder::dcr;
};
BOOST_DESCRIBE_STRUCT(DepthToSpace, (), (blocksize, mode))

/// Stacks square blocks of pixels into channels.
struct SpaceToDepth {
  static constexpr Schema schema{.name = "SpaceToDepth",
                                 .signature = "input:T -> output:T",
                                 .where = "T=tensor",
                                 .required = "blocksize",
                                 .moves = "input"};
  std::int64_t blocksize = 1;
};
BOOST_DESCRIBE_STRUCT(SpaceToDepth, (), (blocksize))

/// Reverses the first `sequence_lens[i]` time steps of batch `i`.
struct ReverseSequence {
  static constexpr Schema schema{.name = "ReverseSequence",
                                 .signature = "input:T sequence_lens:int64 -> Y:T",
                                 .where = "T=tensor",
                                 .since = 10,
                                 .moves = "input"};
  std::int64_t batch_axis = 1;
  std::int64_t time_axis = 0;
};
BOOST_DESCRIBE_STRUCT(ReverseSequence, (), (batch_axis, time_axis))

}  // namespace nir::op
