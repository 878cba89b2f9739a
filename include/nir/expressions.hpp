#pragma once

#include <concepts>
#include <cstddef>
#include <cstdint>
#include <functional>
#include <source_location>
#include <string>
#include <utility>
#include <variant>
#include <vector>

#include <nir/builder.hpp>

/// Graphs written as formulas: `relu(matmul(x, w) + b)`.
///
/// Each function adds a node to its operands' builder or, while a body is being built within that, to the body.
/// It throws `Error` for an ill-typed node, and names the line that called it.
namespace nir {

using Site = std::source_location;

/// An operand: a value, a tensor, or a number, which becomes a scalar of the element type of the last value among the
/// operands. At least one operand of each function is a value.
struct Argument {
  Argument(Value value, Site line = Site::current()) : held(value), line(line) {}
  Argument(Tensor tensor, Site line = Site::current()) : held(std::move(tensor)), line(line) {}
  Argument(std::integral auto number, Site line = Site::current())
      : held(static_cast<std::int64_t>(number)), line(line) {}
  Argument(double number, Site line = Site::current()) : held(number), line(line) {}

  std::variant<Value, Tensor, std::int64_t, double> held;
  Site line;  ///< Kept here because an operator such as `+` cannot have a parameter for it.
};

/// Any operator with one result, such as `node(op::Softmax{.axis = 1}, {x})`.
Value node(const Op& op, const std::vector<Argument>& operands);

Value operator+(const Argument& a, const Argument& b);
Value operator-(const Argument& a, const Argument& b);
Value operator*(const Argument& a, const Argument& b);
Value operator/(const Argument& a, const Argument& b);
/// With the sign of `b`.
Value operator%(const Argument& a, const Argument& b);
Value operator-(const Argument& x);
Value operator<(const Argument& a, const Argument& b);
Value operator>(const Argument& a, const Argument& b);
/// Element by element, whereas `==` on values asks whether they are the same value.
Value equal(const Argument& a, const Argument& b);
Value not_equal(const Argument& a, const Argument& b);
Value where(const Argument& condition, const Argument& then, const Argument& otherwise);

Value matmul(const Argument& a, const Argument& b);
Value relu(const Argument& x);
Value sigmoid(const Argument& x);
Value softmax(const Argument& x, std::int64_t axis = -1);
// These share their names with <cmath>, so they take no numbers.
Value tanh(Value x, Site line = Site::current());
Value abs(Value x, Site line = Site::current());
Value exp(Value x, Site line = Site::current());
Value log(Value x, Site line = Site::current());
Value sqrt(Value x, Site line = Site::current());

Value cast(const Argument& x, ElementType to);
Value reshape(const Argument& x, const Extents& shape);
Value transpose(const Argument& x, std::vector<std::int64_t> permutation = {});
Value concat(const std::vector<Argument>& parts, std::int64_t axis = 0);
Value gather(const Argument& data, const Argument& indices, std::int64_t axis = 0);

/// Gives the value a name that no input has and `named` has not given yet: `base`, or else `base_1`, `base_2`, ...
Value named(Value value, const std::string& base);

/// An If. Each branch returns `results` values, and may use any value from around it.
Values if_else(Value condition, const std::function<Values()>& then, const std::function<Values()>& otherwise,
               std::size_t results = 1, Site line = Site::current());

/// A Loop: while `condition(state)` holds, `state = body(state)`. Returns the last state.
/// Both may be called more than once, as the state's shapes are worked out.
Values while_loop(const Values& state, const std::function<Value(const Values&)>& condition,
                  const std::function<Values(const Values&)>& body, Site line = Site::current());

}  // namespace nir
