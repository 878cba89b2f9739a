#pragma once

#include <cstdint>

#include <nir/op.hpp>

// How far the kernel of each float operator may be from the real function. docs/reference/verification.md states these.
namespace nir::lowering {

enum class Rounds : std::uint8_t {
  never,
  result,    ///< It is the real one, rounded.
  products,  ///< Each of the products in its sums, by the additions in any order.
  function,  ///< Only as its `FunctionError` says.
};

/// What is allowed to a library's float32 function `y = f(x)`: `relative |y| + absolute + of_operand |x|`.
struct FunctionError {
  double relative = 0;
  double absolute = 0;
  double of_operand = 0;
};

/// Far enough below the largest float32 that no partial sum, in any order, comes near it.
inline constexpr double usual_ceiling = 0x1p100;

/// How an operator rounds in its own float type, and whether its rule also holds for integers.
struct ErrorRule {
  const Schema* schema = nullptr;
  Rounds rounds = Rounds::never;
  bool takes_integers = false;
  int further_roundings = 0;
  double ceiling = usual_ceiling;
  FunctionError function;
};

/// Null if nir has no bound.
const ErrorRule* error_rule_of(const Op& op);

/// The rule's error for one node, in which each result comes from `length` elements of the operand.
FunctionError function_error(const ErrorRule& rule, const Op& op, double length);

}  // namespace nir::lowering
