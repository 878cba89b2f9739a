#include "src/verify/lower/real.hpp"

#include <cmath>
#include <limits>

namespace nir::lowering {
namespace {

constexpr Real undescribable{.value = std::numeric_limits<double>::quiet_NaN()};

// Errors stay so small that `slack` covers their products, and the rounding of their own sums.
constexpr double greatest_error = 0x1p-20;
constexpr double slack = 1 + 0x1p-10;

/// Whether the remainder of an operation on this number could underflow.
bool is_tiny(double value) { return std::abs(value) < 0x1p-900; }

Real charged(double value, double inherited_error, bool exact) {
  constexpr double unit_roundoff = 0x1p-53;
  const double error = (inherited_error + (exact ? 0 : unit_roundoff)) * slack;
  return error <= greatest_error ? Real{.value = value, .error = error} : undescribable;
}

}  // namespace

Real operator+(Real a, Real b) {
  const double sum = a.value + b.value;
  const auto share = [&](Real part) {
    return part.error == 0 || part.value == 0 ? 0 : std::abs(part.value / sum) * part.error;
  };
  return charged(sum, share(a) + share(b), sum - a.value == b.value && sum - b.value == a.value);
}

Real operator*(Real a, Real b) {
  const double product = a.value * b.value;
  if (a.value == 0 || b.value == 0) return {.value = product};
  if (std::abs(a.value) == 1 || std::abs(b.value) == 1) return charged(product, a.error + b.error, true);
  if (is_tiny(product)) return undescribable;
  return charged(product, a.error + b.error, std::fma(a.value, b.value, -product) == 0);
}

Real operator/(Real a, Real b) {
  const double quotient = a.value / b.value;
  if (a.value == 0) return {.value = quotient};
  if (is_tiny(a.value) || is_tiny(quotient)) return undescribable;
  return charged(quotient, a.error + b.error, std::fma(quotient, b.value, -a.value) == 0);
}

Real sqrt(Real a) {
  const double root = std::sqrt(a.value);
  return charged(root, a.error, a.value == 0 || (!is_tiny(a.value) && std::fma(root, root, -a.value) == 0));
}

}  // namespace nir::lowering
