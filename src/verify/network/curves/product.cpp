#include <algorithm>
#include <cmath>

#include "src/verify/network/curves.hpp"
#include "src/verify/network/rounding.hpp"

// `a x y - p x - q y` is linear in `x` and in `y`, so its minimum over a box is at a corner.
namespace nir {
namespace {

using verifier::infinity;
using verifier::sum_error;
using verifier::underflow_error;

double point_in(Interval range, double tilt) { return ((1 - tilt) / 2 * range.lower) + ((1 + tilt) / 2 * range.upper); }

/// A linear lower bound of `side * x * y`.
ProductPlane plane_under(double side, Interval x, Interval y, double tilt) {
  const double x_slope = side * point_in(y, tilt);
  const double y_slope = side * point_in(x, side * tilt);
  const double intercept = product_minimum(side, x_slope, y_slope, x, y);
  if (std::isfinite(intercept)) return {.x_slope = x_slope, .y_slope = y_slope, .intercept = intercept};
  return {.intercept = side > 0 ? product_range(x, y).lower : -product_range(x, y).upper};
}

}  // namespace

Interval product_range(Interval x, Interval y) {
  Interval range{.lower = infinity, .upper = -infinity};
  for (const double left : {x.lower, x.upper}) {
    for (const double right : {y.lower, y.upper}) {
      const bool is_zero = left == 0 || right == 0;
      const double product = is_zero ? 0 : left * right;
      const double error = is_zero ? 0 : (sum_error(0) * std::abs(product)) + underflow_error;
      if (std::isnan(product)) return {};
      const bool is_positive = (left > 0) == (right > 0);
      range.lower = std::min(range.lower, is_positive ? std::max(0.0, product - error) : product - error);
      range.upper = std::max(range.upper, is_positive ? product + error : std::min(0.0, product + error));
    }
  }
  return range;
}

double product_minimum(double a, double x_slope, double y_slope, Interval x, Interval y) {
  const double x_size = magnitude_of(x);
  const double y_size = magnitude_of(y);
  const double size = (std::abs(a) * x_size * y_size) + (std::abs(x_slope) * x_size) + (std::abs(y_slope) * y_size);
  if (!std::isfinite(size + x.lower + x.upper + y.lower + y.upper)) return -infinity;
  double least = infinity;
  for (const double left : {x.lower, x.upper}) {
    for (const double right : {y.lower, y.upper}) {
      least = std::min(least, (a * left * right) - (x_slope * left) - (y_slope * right));
    }
  }
  return least - (sum_error(0) * size) - (underflow_error * (1 + y_size));
}

ProductPlane plane_below_product(Interval x, Interval y, double tilt) { return plane_under(1, x, y, tilt); }

ProductPlane plane_above_product(Interval x, Interval y, double tilt) {
  const ProductPlane flipped = plane_under(-1, x, y, tilt);
  return {.x_slope = -flipped.x_slope, .y_slope = -flipped.y_slope, .intercept = -flipped.intercept};
}

}  // namespace nir
