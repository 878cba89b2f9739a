#include "checker/curves.hpp"

#include <cstdint>
#include <numeric>

#include <boost/math/tools/toms748_solve.hpp>

#include "src/verify/network/curves.hpp"

namespace nir::recheck {

// The library's table of curves gives each one's value, its derivative, its domain, a range that holds all its values,
// and its breaks, between which it is convex or concave.
namespace {

/// The table's formulas call the C library, which errs by a few units in the last place. A rounded argument such as
/// `-z * z` adds at most 745 more before the result underflows. This is 1,024.
constexpr double formula_error = 0x1p-42;

constexpr int most_pieces = 16;

/// `g(z) = a f(z) - m z`
struct Tilted {
  ElementCurve f;
  double a = 0;
  double m = 0;

  /// Of `a * computed`. Where a formula cancels, its error is relative to one.
  double error(double computed) const {
    return std::abs(a) * ((formula_error * (std::abs(computed) + (f.rule().cancels ? 1 : 0))) + tiny);
  }

  double below(double z) const {
    const double value = f.value(z);
    const double rounding = (gamma(2) * (std::abs(a * value) + std::abs(m * z))) + tiny;
    return or_nothing((a * value) - (m * z) - error(value) - rounding);
  }

  /// Encloses `g'`. Corners are at whole numbers, where it takes the side that faces `inside`.
  Range slope(double z, double inside) const {
    const double derivative = f.derivative(z == std::trunc(z) ? std::nextafter(z, inside) : z);
    const double radius = error(derivative) + (gamma(2) * (std::abs(a * derivative) + std::abs(m))) + tiny;
    return {.lower = (a * derivative) - m - radius, .upper = (a * derivative) - m + radius};
  }

  /// About where `g'` is zero. Any point of the piece would be sound.
  double flattest(double start, double end) const {
    const auto estimate = [&](double z) { return slope(z, std::midpoint(start, end)).upper; };
    const double first = estimate(start);
    const double last = estimate(end);
    if (!(first < 0) || !std::isfinite(first)) return start;
    if (!(last > 0) || !std::isfinite(last)) return end;
    std::uintmax_t steps = 100;
    const auto is_close = [&](double low, double high) { return high - low <= 0x1p-48 * (end - start); };
    const double root = boost::math::tools::toms748_solve(estimate, start, end, first, last, is_close, steps).first;
    return root >= start && root <= end ? root : start;
  }

  // If `g` is concave, or convex and monotone, it is least at an end. Otherwise it is convex, and so lies above its
  // tangent at any point `t`: `g(z) >= g(t) + g'(t) (z - t)`.
  double least_on_piece(double start, double end) const {
    const double at_ends = std::min(below(start), below(end));
    if (start == end || slope(start, end).lower >= 0 || slope(end, start).upper <= 0) return at_ends;
    const double t = flattest(start, end);
    const Range at_t = slope(t, std::midpoint(start, end));
    const double drop = (std::max(at_t.upper, 0.0) * (t - start)) + (std::max(-at_t.lower, 0.0) * (end - t));
    return std::min(at_ends, or_nothing(below(t) - drop - (gamma(2) * (drop + std::abs(below(t))))));
  }

  double least_on_pieces(Range z) const {
    if (!std::isfinite(z.upper - z.lower)) return -infinity;
    double least = infinity;
    for (int piece = 0; piece < most_pieces; ++piece) {
      const double end = std::min(f.rule().next_break ? f.rule().next_break(z.lower) : infinity, z.upper);
      least = std::min(least, least_on_piece(z.lower, end));
      if (end == z.upper) return least;
      z.lower = end;
    }
    return -infinity;
  }

  /// From the range of all its values.
  double least_anywhere(Range z) const {
    const double curved = product_below(a, a > 0 ? f.rule().values.lower : f.rule().values.upper);
    const double straight = product_below(-m, m > 0 ? z.upper : z.lower);
    return or_nothing(m == 0 ? curved : std::nextafter(curved + straight, -infinity));
  }
};

}  // namespace

double least_on_curve(const Layer& layer, std::size_t neuron, double a, double m, Range z) {
  const Tilted g{.f = curve_of(*layer.activation, neuron - layer.first), .a = a, .m = m};
  if (!std::isfinite(a) || !std::isfinite(m) || z.is_empty() || !g.f.is_defined({z.lower, z.upper})) return -infinity;
  return std::max(g.least_on_pieces(z), g.least_anywhere(z));
}

Range values_of_curve(const Layer& layer, std::size_t neuron, Range z) {
  return {.lower = least_on_curve(layer, neuron, 1, 0, z), .upper = -least_on_curve(layer, neuron, -1, 0, z)};
}

}  // namespace nir::recheck
