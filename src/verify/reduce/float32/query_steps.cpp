#include "src/verify/reduce/float32/query_steps.hpp"

#include <algorithm>
#include <cmath>
#include <limits>
#include <vector>

#include <nir/diagnostic.hpp>
#include <nir/tensor.hpp>

#include "src/verify/bounds/grid.hpp"

namespace nir::verifier {
namespace {

using Kind = QueryStep::Kind;

constexpr double unlimited = std::numeric_limits<double>::infinity();

/// Runs the steps on a stack. A negation is zero, the default `T`, less its operand, and a magnitude
/// has that zero beside its own.
template <class T>
T fold(std::span<const QueryStep> steps, auto&& leaf, auto&& combine) {
  std::vector<T> stack;
  const auto pop = [&] {
    if (stack.empty()) throw Error(Failure::usage, "query-mismatch", "a constraint's steps lack an operand");
    const T top = stack.back();
    stack.pop_back();
    return top;
  };
  for (const QueryStep& step : steps) {
    if (step.kind == Kind::literal || step.kind == Kind::input || step.kind == Kind::output) {
      stack.push_back(leaf(step));
      continue;
    }
    const T right = pop();
    const T left = step.kind == Kind::negate || step.kind == Kind::magnitude ? T{} : pop();
    stack.push_back(combine(step.kind == Kind::negate ? Kind::subtract : step.kind, left, right));
  }
  return pop();
}

double variable_in(const Assignment& values, const QueryStep& step) {
  const std::span<const double> side = step.kind == Kind::input ? values.inputs : values.outputs;
  return step.index < side.size() ? side[step.index] : unlimited;
}

double nearest_double(const Number& number) {
  const double down = number.rounded_down();
  const double up = number.rounded_up();
  if (!std::isfinite(down + up)) return number.sign() > 0 ? up : down;
  return number.is_double() || number - Number(down) <= Number(up) - number ? down : up;
}

/// What is known of a part of a term.
struct Estimate {
  double least = 0;  ///< Of the exact value's magnitude.
  double most = 0;
  double error = 0;
  int degree = 0;  ///< In the variables, up to 2.
};

/// Before the result is rounded.
Estimate propagated(Kind kind, const Estimate& a, const Estimate& b) {
  if (kind == Kind::magnitude) return {.least = b.least, .most = b.most, .error = b.error, .degree = 2};
  if (kind == Kind::multiply) {
    return {.least = a.least * b.least,
            .most = a.most * b.most,
            .error = (a.most * b.error) + (a.error * b.most) + (a.error * b.error),
            .degree = std::min(a.degree + b.degree, 2)};
  }
  if (kind == Kind::divide) {
    const double most = a.most / b.least;
    const double error = b.least > 2 * b.error ? (a.error + (most * b.error)) / (b.least - b.error) : unlimited;
    return {.least = a.least / b.most, .most = most, .error = error, .degree = a.degree};
  }
  return {.least = std::max({0.0, a.least - b.most, b.least - a.most}),
          .most = a.most + b.most,
          .error = a.error + b.error,
          .degree = std::max(a.degree, b.degree)};
}

}  // namespace

double epsilon_of(ElementType type) { return Grid(type).at_or_above(std::nextafter(1.0, 2.0)) - 1; }

double rounded_value(std::span<const QueryStep> steps, ElementType type, const Assignment& values) {
  const auto rounded = [&](double value) { return Tensor::scalar(value).as(type).to_reals().front(); };
  const auto leaf = [&](const QueryStep& step) {
    return step.kind == Kind::literal ? rounded(nearest_double(step.literal)) : variable_in(values, step);
  };
  return fold<double>(steps, leaf, [&](Kind kind, double a, double b) {
    if (kind == Kind::magnitude) return std::abs(b);
    if (kind == Kind::multiply) return rounded(a * b);
    if (kind == Kind::divide) return rounded(a / b);
    return rounded(kind == Kind::add ? a + b : a - b);
  });
}

RoundingError rounding_error(std::span<const QueryStep> steps, ElementType type, const Assignment& magnitudes) {
  const Grid grid(type);
  const double epsilon = epsilon_of(type);  // Leaves room for the rounding of this analysis itself.
  const double underflow = grid.at_or_above(std::numeric_limits<double>::denorm_min());
  bool overflows = false;
  const auto rounded = [&](Estimate value) {
    value.error += (epsilon * (value.most + value.error)) + underflow;
    overflows = overflows || !(value.most + value.error < grid.highest());
    return value;
  };
  const auto leaf = [&](const QueryStep& step) -> Estimate {
    if (step.kind != Kind::literal) return {.most = variable_in(magnitudes, step), .degree = 1};
    const Number size = step.literal.sign() < 0 ? -step.literal : step.literal;
    return rounded({.least = size.rounded_down(), .most = size.rounded_up()});
  };
  const auto total = fold<Estimate>(
      steps, leaf, [&](Kind kind, const Estimate& a, const Estimate& b) { return rounded(propagated(kind, a, b)); });
  return {.bound = overflows ? unlimited : total.error, .is_linear = total.degree < 2};
}

}  // namespace nir::verifier
