#pragma once

#include <algorithm>
#include <cmath>
#include <limits>

namespace nir::recheck {

// Every error term of the checker is made of `gamma` and `tiny`. It needs IEEE 754 doubles that round to nearest.
static_assert(__FINITE_MATH_ONLY__ == 0, "the checker relies on infinity and NaN");

inline constexpr double infinity = std::numeric_limits<double>::infinity();

/// With u = 2^-53, a sum of n products, in any order, errs by at most n u / (1 - n u) times the sum of their magnitudes
/// (Higham, Accuracy and Stability of Numerical Algorithms, section 3.1). This is 2 (n + 8) u. The 8 allows for a few
/// more roundings in each term, and the 2 for the denominator and for the rounding of the error bound itself.
constexpr double gamma(std::size_t n) { return static_cast<double>(n + 8) * 0x1p-52; }

/// That bound leaves out underflow, which loses at most 2^-1075 in each operation. This covers 2^100 of them.
inline constexpr double tiny = 0x1p-975;

struct Range {
  double lower = -infinity;
  double upper = infinity;

  double magnitude() const { return std::max(std::abs(lower), std::abs(upper)); }
  bool is_empty() const { return lower > upper; }
  Range meet(Range other) const { return {std::max(lower, other.lower), std::min(upper, other.upper)}; }
  Range join(Range other) const { return {std::min(lower, other.lower), std::max(upper, other.upper)}; }
};

/// A lower bound that has overflowed, or is NaN, says nothing.
inline double or_nothing(double lower) { return std::isfinite(lower) ? lower : -infinity; }

/// Encloses `a b`. Zero times anything is zero, and a product that underflows keeps its sign.
inline Range product_of(double a, double b) {
  if (a == 0 || b == 0) return {0, 0};
  const Range around{std::nextafter(a * b, -infinity), std::nextafter(a * b, infinity)};
  return around.meet((a > 0) == (b > 0) ? Range{.lower = 0} : Range{.upper = 0});
}

inline Range product_of(double a, Range b) { return product_of(a, b.lower).join(product_of(a, b.upper)); }

}  // namespace nir::recheck
