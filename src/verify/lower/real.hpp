#pragma once

namespace nir::lowering {

/// A real number that is within `error * |value|` of a double. Arithmetic adds to the error only where it rounds.
/// A result that cannot be described so, after an underflow or a cancellation, is NaN, on which nothing is proved.
struct Real {
  double value = 0;
  double error = 0;
};

inline Real operator-(Real a) { return {.value = -a.value, .error = a.error}; }
Real operator+(Real a, Real b);
inline Real operator-(Real a, Real b) { return a + -b; }
Real operator*(Real a, Real b);
Real operator/(Real a, Real b);
Real sqrt(Real a);

}  // namespace nir::lowering
