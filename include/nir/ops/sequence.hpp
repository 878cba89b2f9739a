#pragma once

#include <cstdint>
#include <optional>

#include <nir/op.hpp>

/// Sequences of tensors, and values that may be absent. A negative position counts from the end.
namespace nir::op {

/// A sequence without items, of `dtype` or else float32.
struct SequenceEmpty {
  static constexpr Schema schema{.name = "SequenceEmpty", .signature = "-> output:sequence", .since = 11};
  std::optional<ElementType> dtype;
};
BOOST_DESCRIBE_STRUCT(SequenceEmpty, (), (dtype))

/// The sequence of its operands.
struct SequenceConstruct {
  static constexpr Schema schema{.name = "SequenceConstruct",
                                 .signature = "inputs+:T -> output_sequence:sequence",
                                 .where = "T=tensor",
                                 .since = 11};
};

/// The sequence with a tensor inserted at `position`, or else at the end.
struct SequenceInsert {
  static constexpr Schema schema{
      .name = "SequenceInsert",
      .signature = "input_sequence:sequence tensor:tensor position?:index -> output_sequence:sequence",
      .since = 11};
};

/// The item at `position`.
struct SequenceAt {
  static constexpr Schema schema{
      .name = "SequenceAt", .signature = "input_sequence:sequence position:index -> tensor:tensor", .since = 11};
};

/// The sequence without the item at `position`, or else without its last.
struct SequenceErase {
  static constexpr Schema schema{.name = "SequenceErase",
                                 .signature = "input_sequence:sequence position?:index -> output_sequence:sequence",
                                 .since = 11};
};

/// The number of items.
struct SequenceLength {
  static constexpr Schema schema{
      .name = "SequenceLength", .signature = "input_sequence:sequence -> length:int64", .since = 11};
};

/// Cuts an axis into parts of the length or lengths `split`; or else into single slices, which keep the axis if
/// `keepdims`.
struct SplitToSequence {
  static constexpr Schema schema{
      .name = "SplitToSequence", .signature = "input:tensor split?:index -> output_sequence:sequence", .since = 11};
  std::int64_t axis = 0;
  bool keepdims = true;
};
BOOST_DESCRIBE_STRUCT(SplitToSequence, (), (axis, keepdims))

/// Joins the items along an axis, or stacks them along a new one.
struct ConcatFromSequence {
  static constexpr Schema schema{.name = "ConcatFromSequence",
                                 .signature = "input_sequence:sequence -> concat_result:tensor",
                                 .since = 11,
                                 .required = "axis"};
  std::int64_t axis = 0;
  bool new_axis = false;
};
BOOST_DESCRIBE_STRUCT(ConcatFromSequence, (), (axis, new_axis))

/// An optional that holds the operand, or an empty one of `type`.
struct Optional {
  static constexpr Schema schema{
      .name = "Optional", .signature = "input?:tensor|sequence -> output:optional", .since = 15};
  std::optional<Type> type;
};
BOOST_DESCRIBE_STRUCT(Optional, (), (type))

/// What an optional holds. A tensor or sequence is itself.
struct OptionalGetElement {
  static constexpr Schema schema{.name = "OptionalGetElement",
                                 .signature = "input:optional|tensor|sequence -> output:tensor|sequence",
                                 .since = 15};
};

/// Whether the operand is there, and is no empty optional.
struct OptionalHasElement {
  static constexpr Schema schema{
      .name = "OptionalHasElement", .signature = "input?:optional|tensor|sequence -> output:bool", .since = 15};
};

}  // namespace nir::op
