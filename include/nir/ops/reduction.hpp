#pragma once

#include <cstdint>

#include <nir/op.hpp>

/// Operators that combine or compare the elements along axes. Without `axes`, a Reduce operator takes all of them, or
/// none under `noop_with_empty_axes`.
namespace nir::op {

/// The sum.
struct ReduceSum {
  static constexpr Schema schema{.name = "ReduceSum",
                                 .signature = "data:T axes?:int64 -> reduced:T",
                                 .where = "T=float|int32|int64|uint32|uint64"};
  bool keepdims = true;
  bool noop_with_empty_axes = false;
};
BOOST_DESCRIBE_STRUCT(ReduceSum, (), (keepdims, noop_with_empty_axes))

/// The mean.
struct ReduceMean {
  static constexpr Schema schema{.name = "ReduceMean",
                                 .signature = "data:T axes?:int64 -> reduced:T",
                                 .where = "T=float|int32|int64|uint32|uint64"};
  bool keepdims = true;
  bool noop_with_empty_axes = false;
};
BOOST_DESCRIBE_STRUCT(ReduceMean, (), (keepdims, noop_with_empty_axes))

/// The product.
struct ReduceProd {
  static constexpr Schema schema{.name = "ReduceProd",
                                 .signature = "data:T axes?:int64 -> reduced:T",
                                 .where = "T=float|int32|int64|uint32|uint64"};
  bool keepdims = true;
  bool noop_with_empty_axes = false;
};
BOOST_DESCRIBE_STRUCT(ReduceProd, (), (keepdims, noop_with_empty_axes))

/// The sum of the squares.
struct ReduceSumSquare {
  static constexpr Schema schema{.name = "ReduceSumSquare",
                                 .signature = "data:T axes?:int64 -> reduced:T",
                                 .where = "T=float|int32|int64|uint32|uint64"};
  bool keepdims = true;
  bool noop_with_empty_axes = false;
};
BOOST_DESCRIBE_STRUCT(ReduceSumSquare, (), (keepdims, noop_with_empty_axes))

/// The sum of the absolute values.
struct ReduceL1 {
  static constexpr Schema schema{
      .name = "ReduceL1", .signature = "data:T axes?:int64 -> reduced:T", .where = "T=float|int32|int64|uint32|uint64"};
  bool keepdims = true;
  bool noop_with_empty_axes = false;
};
BOOST_DESCRIBE_STRUCT(ReduceL1, (), (keepdims, noop_with_empty_axes))

/// The root of the sum of the squares.
struct ReduceL2 {
  static constexpr Schema schema{
      .name = "ReduceL2", .signature = "data:T axes?:int64 -> reduced:T", .where = "T=float|int32|int64|uint32|uint64"};
  bool keepdims = true;
  bool noop_with_empty_axes = false;
};
BOOST_DESCRIBE_STRUCT(ReduceL2, (), (keepdims, noop_with_empty_axes))

/// The logarithm of the sum.
struct ReduceLogSum {
  static constexpr Schema schema{.name = "ReduceLogSum",
                                 .signature = "data:T axes?:int64 -> reduced:T",
                                 .where = "T=float|int32|int64|uint32|uint64"};
  bool keepdims = true;
  bool noop_with_empty_axes = false;
};
BOOST_DESCRIBE_STRUCT(ReduceLogSum, (), (keepdims, noop_with_empty_axes))

/// The logarithm of the sum of the exponentials.
struct ReduceLogSumExp {
  static constexpr Schema schema{.name = "ReduceLogSumExp",
                                 .signature = "data:T axes?:int64 -> reduced:T",
                                 .where = "T=float|int32|int64|uint32|uint64"};
  bool keepdims = true;
  bool noop_with_empty_axes = false;
};
BOOST_DESCRIBE_STRUCT(ReduceLogSumExp, (), (keepdims, noop_with_empty_axes))

/// The greatest element, or NaN if one is.
struct ReduceMax {
  static constexpr Schema schema{.name = "ReduceMax",
                                 .signature = "data:T axes?:int64 -> reduced:T",
                                 .where = "T=float|int32|int64|uint32|uint64|byte|bool"};
  bool keepdims = true;
  bool noop_with_empty_axes = false;
};
BOOST_DESCRIBE_STRUCT(ReduceMax, (), (keepdims, noop_with_empty_axes))

/// The least element, or NaN if one is.
struct ReduceMin {
  static constexpr Schema schema{.name = "ReduceMin",
                                 .signature = "data:T axes?:int64 -> reduced:T",
                                 .where = "T=float|int32|int64|uint32|uint64|byte|bool"};
  bool keepdims = true;
  bool noop_with_empty_axes = false;
};
BOOST_DESCRIBE_STRUCT(ReduceMin, (), (keepdims, noop_with_empty_axes))

/// The position of the greatest element along an axis.
struct ArgMax {
  static constexpr Schema schema{.name = "ArgMax", .signature = "data:T -> reduced:int64", .where = "T=number"};
  std::int64_t axis = 0;
  bool keepdims = true;
  bool select_last_index = false;
};
BOOST_DESCRIBE_STRUCT(ArgMax, (), (axis, keepdims, select_last_index))

/// The position of the least element along an axis.
struct ArgMin {
  static constexpr Schema schema{.name = "ArgMin", .signature = "data:T -> reduced:int64", .where = "T=number"};
  std::int64_t axis = 0;
  bool keepdims = true;
  bool select_last_index = false;
};
BOOST_DESCRIBE_STRUCT(ArgMin, (), (axis, keepdims, select_last_index))

/// The running sum along an axis.
struct CumSum {
  static constexpr Schema schema{.name = "CumSum",
                                 .signature = "x:T axis:T2 -> y:T",
                                 .where = "T=float|int32|int64|uint32|uint64 T2=index",
                                 .since = 11};
  bool exclusive = false;  ///< Leaves out the element itself.
  bool reverse = false;
};
BOOST_DESCRIBE_STRUCT(CumSum, (), (exclusive, reverse))

/// The running product along an axis.
struct CumProd {
  static constexpr Schema schema{.name = "CumProd",
                                 .signature = "x:T axis:T2 -> y:T",
                                 .where = "T=float|int32|int64|uint32|uint64 T2=index",
                                 .since = 26};
  bool exclusive = false;  ///< Leaves out the element itself.
  bool reverse = false;
};
BOOST_DESCRIBE_STRUCT(CumProd, (), (exclusive, reverse))

/// The K greatest or least elements along an axis, and their positions. Of equal ones, the first comes first.
struct TopK {
  static constexpr Schema schema{
      .name = "TopK", .signature = "X:T K:int64 -> Values:T Indices:int64", .where = "T=number"};
  std::int64_t axis = -1;
  bool largest = true;
  bool sorted = true;
};
BOOST_DESCRIBE_STRUCT(TopK, (), (axis, largest, sorted))

}  // namespace nir::op
