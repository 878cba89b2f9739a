#pragma once

#include <numeric>

#include <boost/math/tools/toms748_solve.hpp>

#include "checker/model.hpp"
#include "checker/rounding.hpp"

namespace nir::recheck {

/// `g(z) = a f(z) - m z`, for a smooth curve `f`. The library's table gives the curve's value, derivative and domain, a
/// range that holds all its values, and its breaks, between which it is convex or concave.
class TiltedCurve {
 public:
  TiltedCurve(const Layer& layer, std::size_t neuron, double a, double m)
      : f_(curve_of(*layer.activation, neuron - layer.first)), a_(a), m_(m) {}

  /// A lower bound over a range. It is minus infinity if the range leaves the curve's domain.
  double least(Range z) const {
    if (!std::isfinite(a_ + m_) || z.is_empty() || !f_.is_defined({z.lower, z.upper})) return -infinity;
    const double curved = product_of(a_, Range{f_.rule().values.lower, f_.rule().values.upper}).lower;
    const double anywhere = m_ == 0 ? curved : std::nextafter(curved + product_of(-m_, z).lower, -infinity);
    double on_pieces = infinity;
    for (int piece = 0; piece < 16 && std::isfinite(z.upper - z.lower); ++piece) {
      const double end = std::min(f_.rule().next_break ? f_.rule().next_break(z.lower) : infinity, z.upper);
      on_pieces = std::min(on_pieces, least_on_piece(std::exchange(z.lower, end), end));
      if (end == z.upper) return std::max(or_nothing(anywhere), on_pieces);
    }
    return or_nothing(anywhere);
  }

 private:
  // Encloses `a computed - straight`. The table calls the C library, which errs by a few units in the last place, and
  // a rounded argument such as `-z * z` adds at most 745 before the result underflows: 2^-42 is 1,024 of them. Where a
  // formula cancels, that error is relative to one. The rest is a sum of two products.
  Range tilted(double computed, double straight) const {
    const double of_table = (0x1p-42 * (std::abs(computed) + (f_.rule().cancels ? 1 : 0))) + tiny;
    const double error = (std::abs(a_) * of_table) + (gamma(2) * (std::abs(a_ * computed) + std::abs(straight))) + tiny;
    return {or_nothing((a_ * computed) - straight - error), -or_nothing(straight - (a_ * computed) - error)};
  }

  // If `g` is concave, or convex and monotone, it is least at an end. Otherwise it is convex, and lies above its
  // tangent at any point `t`: `g(z) >= g(t) + g'(t) (z - t)`. Corners are at whole numbers, where `g'` is taken from
  // inside.
  double least_on_piece(double start, double end) const {
    const auto inside = [&](double z) { return z == std::trunc(z) ? std::nextafter(z, std::midpoint(start, end)) : z; };
    const auto slope = [&](double z) { return tilted(f_.derivative(inside(z)), m_); };
    const auto value = [&](double z) {  // Less twice what `g` can move on the way inside, as a root does at zero.
      const double moved = std::abs(a_ * (f_.value(inside(z)) - f_.value(z))) + std::abs(m_ * (inside(z) - z));
      return or_nothing(tilted(f_.value(z), m_ * z).lower - (2 * moved));
    };
    const double at_ends = std::min(value(start), value(end));
    if (start == end || slope(start).lower >= 0 || slope(end).upper <= 0) return at_ends;
    const auto estimate = [&](double z) { return std::clamp(slope(z).upper, -1e300, 1e300); };
    const auto is_close = [&](double low, double high) { return high - low <= 0x1p-48 * (end - start); };
    double t = start;
    if (std::uintmax_t steps = 100; estimate(start) < 0) {
      t = std::min(end, std::max(t, boost::math::tools::toms748_solve(estimate, start, end, is_close, steps).first));
    }
    const double drop = (std::max(slope(t).upper, 0.0) * (t - start)) + (std::max(-slope(t).lower, 0.0) * (end - t));
    return std::min(at_ends, or_nothing(value(t) - drop - (gamma(2) * (drop + std::abs(value(t))))));
  }

  ElementCurve f_;
  double a_;
  double m_;
};

inline Range values_of_curve(const Layer& layer, std::size_t neuron, Range z) {
  return {TiltedCurve(layer, neuron, 1, 0).least(z), -TiltedCurve(layer, neuron, -1, 0).least(z)};
}

}  // namespace nir::recheck
