#pragma once

#include <cstdint>

#include <nir/op.hpp>

/// Functions of the corresponding elements of several operands, which broadcast as in NumPy. Integers wrap.
namespace nir::op {

/// A + B.
struct Add {
  static constexpr Schema schema{.name = "Add", .signature = "A:T B:T -> C:T", .where = "T=number"};
};

/// A - B.
struct Sub {
  static constexpr Schema schema{.name = "Sub", .signature = "A:T B:T -> C:T", .where = "T=number"};
};

/// A * B.
struct Mul {
  static constexpr Schema schema{.name = "Mul", .signature = "A:T B:T -> C:T", .where = "T=number"};
};

/// A / B. A quotient of integers is rounded towards zero.
struct Div {
  static constexpr Schema schema{.name = "Div", .signature = "A:T B:T -> C:T", .where = "T=number"};
};

/// The remainder of A / B, with the sign of B or, under `fmod`, of A.
struct Mod {
  static constexpr Schema schema{.name = "Mod", .signature = "A:T B:T -> C:T", .where = "T=number", .since = 10};
  bool fmod = false;
};
BOOST_DESCRIBE_STRUCT(Mod, (), (fmod))

/// X to the power of Y.
struct Pow {
  static constexpr Schema schema{
      .name = "Pow", .signature = "X:T Y:T1 -> Z:T", .where = "T=float|int32|int64 T1=number"};
};

/// The least operand, or NaN if one is.
struct Min {
  static constexpr Schema schema{.name = "Min", .signature = "data_0+:T -> min:T", .where = "T=number"};
};

/// The greatest operand, or NaN if one is.
struct Max {
  static constexpr Schema schema{.name = "Max", .signature = "data_0+:T -> max:T", .where = "T=number"};
};

/// The sum of the operands.
struct Sum {
  static constexpr Schema schema{.name = "Sum", .signature = "data_0+:T -> sum:T", .where = "T=float"};
};

/// The mean of the operands.
struct Mean {
  static constexpr Schema schema{.name = "Mean", .signature = "data_0+:T -> mean:T", .where = "T=float"};
};

/// A == B.
struct Equal {
  static constexpr Schema schema{.name = "Equal", .signature = "A:T B:T -> C:bool", .where = "T=number|bool|string"};
};

/// A < B.
struct Less {
  static constexpr Schema schema{.name = "Less", .signature = "A:T B:T -> C:bool", .where = "T=number"};
};

/// A <= B.
struct LessOrEqual {
  static constexpr Schema schema{
      .name = "LessOrEqual", .signature = "A:T B:T -> C:bool", .where = "T=number", .since = 12};
};

/// A > B.
struct Greater {
  static constexpr Schema schema{.name = "Greater", .signature = "A:T B:T -> C:bool", .where = "T=number"};
};

/// A >= B.
struct GreaterOrEqual {
  static constexpr Schema schema{
      .name = "GreaterOrEqual", .signature = "A:T B:T -> C:bool", .where = "T=number", .since = 12};
};

/// Whether both are true.
struct And {
  static constexpr Schema schema{.name = "And", .signature = "A:bool B:bool -> C:bool"};
};

/// Whether either is true.
struct Or {
  static constexpr Schema schema{.name = "Or", .signature = "A:bool B:bool -> C:bool"};
};

/// Whether exactly one is true.
struct Xor {
  static constexpr Schema schema{.name = "Xor", .signature = "A:bool B:bool -> C:bool"};
};

/// A & B.
struct BitwiseAnd {
  static constexpr Schema schema{
      .name = "BitwiseAnd", .signature = "A:T B:T -> C:T", .where = "T=integer", .since = 18};
};

/// A | B.
struct BitwiseOr {
  static constexpr Schema schema{.name = "BitwiseOr", .signature = "A:T B:T -> C:T", .where = "T=integer", .since = 18};
};

/// A ^ B.
struct BitwiseXor {
  static constexpr Schema schema{
      .name = "BitwiseXor", .signature = "A:T B:T -> C:T", .where = "T=integer", .since = 18};
};

BOOST_DEFINE_FIXED_ENUM_CLASS(ShiftDirection, std::uint8_t, left, right)

/// X shifted by Y bits. Shifting by the type's width or more gives 0.
struct BitShift {
  static constexpr Schema schema{.name = "BitShift",
                                 .signature = "X:T Y:T -> Z:T",
                                 .where = "T=unsigned",
                                 .since = 11,
                                 .required = "direction",
                                 .spellings = "LEFT RIGHT"};
  ShiftDirection direction = ShiftDirection::left;
};
BOOST_DESCRIBE_STRUCT(BitShift, (), (direction))

/// X where the condition holds, and Y elsewhere.
struct Where {
  static constexpr Schema schema{.name = "Where",
                                 .signature = "condition:bool X:T Y:T -> output:T",
                                 .where = "T=tensor",
                                 .since = 9,
                                 .moves = "X Y"};
};

}  // namespace nir::op
