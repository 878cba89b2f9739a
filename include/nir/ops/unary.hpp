#pragma once

#include <nir/op.hpp>

/// Functions of one element.
namespace nir::op {

/// |x|.
struct Abs {
  static constexpr Schema schema{.name = "Abs", .signature = "X:T -> Y:T", .where = "T=number"};
};

/// -x.
struct Neg {
  static constexpr Schema schema{.name = "Neg", .signature = "X:T -> Y:T", .where = "T=float|signed"};
};

/// -1, 0 or 1.
struct Sign {
  static constexpr Schema schema{.name = "Sign", .signature = "input:T -> output:T", .where = "T=number", .since = 9};
};

/// 1 / x.
struct Reciprocal {
  static constexpr Schema schema{.name = "Reciprocal", .signature = "X:T -> Y:T", .where = "T=float"};
};

/// The square root.
struct Sqrt {
  static constexpr Schema schema{.name = "Sqrt", .signature = "X:T -> Y:T", .where = "T=float"};
};

/// e to the power of x.
struct Exp {
  static constexpr Schema schema{.name = "Exp", .signature = "input:T -> output:T", .where = "T=float"};
};

/// The natural logarithm.
struct Log {
  static constexpr Schema schema{.name = "Log", .signature = "input:T -> output:T", .where = "T=float"};
};

/// The error function.
struct Erf {
  static constexpr Schema schema{.name = "Erf", .signature = "input:T -> output:T", .where = "T=float", .since = 9};
};

/// Rounds up.
struct Ceil {
  static constexpr Schema schema{.name = "Ceil", .signature = "X:T -> Y:T", .where = "T=float"};
};

/// Rounds down.
struct Floor {
  static constexpr Schema schema{.name = "Floor", .signature = "X:T -> Y:T", .where = "T=float"};
};

/// Rounds to the nearest integer, and halves to the even one.
struct Round {
  static constexpr Schema schema{.name = "Round", .signature = "X:T -> Y:T", .where = "T=float", .since = 11};
};

/// The sine.
struct Sin {
  static constexpr Schema schema{.name = "Sin", .signature = "input:T -> output:T", .where = "T=float", .since = 7};
};

/// The cosine.
struct Cos {
  static constexpr Schema schema{.name = "Cos", .signature = "input:T -> output:T", .where = "T=float", .since = 7};
};

/// The tangent.
struct Tan {
  static constexpr Schema schema{.name = "Tan", .signature = "input:T -> output:T", .where = "T=float", .since = 7};
};

/// The inverse sine.
struct Asin {
  static constexpr Schema schema{.name = "Asin", .signature = "input:T -> output:T", .where = "T=float", .since = 7};
};

/// The inverse cosine.
struct Acos {
  static constexpr Schema schema{.name = "Acos", .signature = "input:T -> output:T", .where = "T=float", .since = 7};
};

/// The inverse tangent.
struct Atan {
  static constexpr Schema schema{.name = "Atan", .signature = "input:T -> output:T", .where = "T=float", .since = 7};
};

/// The hyperbolic sine.
struct Sinh {
  static constexpr Schema schema{.name = "Sinh", .signature = "input:T -> output:T", .where = "T=float", .since = 9};
};

/// The hyperbolic cosine.
struct Cosh {
  static constexpr Schema schema{.name = "Cosh", .signature = "input:T -> output:T", .where = "T=float", .since = 9};
};

/// The hyperbolic tangent.
struct Tanh {
  static constexpr Schema schema{.name = "Tanh", .signature = "input:T -> output:T", .where = "T=float"};
};

/// The inverse hyperbolic sine.
struct Asinh {
  static constexpr Schema schema{.name = "Asinh", .signature = "input:T -> output:T", .where = "T=float", .since = 9};
};

/// The inverse hyperbolic cosine.
struct Acosh {
  static constexpr Schema schema{.name = "Acosh", .signature = "input:T -> output:T", .where = "T=float", .since = 9};
};

/// The inverse hyperbolic tangent.
struct Atanh {
  static constexpr Schema schema{.name = "Atanh", .signature = "input:T -> output:T", .where = "T=float", .since = 9};
};

/// Whether x is not a number.
struct IsNaN {
  static constexpr Schema schema{
      .name = "IsNaN", .signature = "X:T1 -> Y:bool", .where = "T1=float|float8", .since = 9};
};

/// Whether x is an infinity of a chosen sign.
struct IsInf {
  static constexpr Schema schema{
      .name = "IsInf", .signature = "X:T1 -> Y:bool", .where = "T1=float|float8", .since = 10};
  bool detect_negative = true;
  bool detect_positive = true;
};
BOOST_DESCRIBE_STRUCT(IsInf, (), (detect_negative, detect_positive))

/// Logical negation.
struct Not {
  static constexpr Schema schema{.name = "Not", .signature = "X:bool -> Y:bool"};
};

/// Flips every bit.
struct BitwiseNot {
  static constexpr Schema schema{.name = "BitwiseNot", .signature = "X:T -> Y:T", .where = "T=integer", .since = 18};
};

}  // namespace nir::op
