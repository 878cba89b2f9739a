#pragma once

#include <algorithm>
#include <cmath>
#include <cstddef>
#include <limits>

namespace nir::recheck {

// Every error term of the checker is made of `gamma` and `tiny`. It needs IEEE 754 doubles that round to nearest.
#if defined(__FAST_MATH__) || __FINITE_MATH_ONLY__
#error "the checker relies on infinity and NaN"
#endif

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

  /// An end of `other` that is NaN is ignored.
  Range meet(Range other) const {
    return {.lower = std::max(lower, other.lower), .upper = std::min(upper, other.upper)};
  }
};

/// A lower bound that has overflowed, or is NaN, says nothing.
inline double or_nothing(double lower) { return std::isfinite(lower) ? lower : -infinity; }

/// At most `a b`. Zero times anything is zero, and a product that underflows keeps its sign.
inline double product_below(double a, double b) {
  if (a == 0 || b == 0) return 0;
  const double below = std::nextafter(a * b, -infinity);
  return (a > 0) == (b > 0) ? std::max(below, 0.0) : below;
}

}  // namespace nir::recheck
