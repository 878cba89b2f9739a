#include "src/verify/network/curves/outlines.hpp"

#include <algorithm>
#include <cmath>
#include <numeric>

#include "src/verify/network/rounding.hpp"

namespace nir::curves {
namespace {

using verifier::infinity;
using verifier::sum_error;
using verifier::underflow_error;

/// The relative error allowed to `f` and `f'`: 4,096 ulps. C libraries stay within a few, and the rounding of an
/// argument such as `-z * z` adds up to 745 before the result underflows.
constexpr double library_error = 0x1p-40;

/// A lower bound on `a value - m z`. Its margin also covers the gap between the parts of a Split.
double height(double a, double m, double z, double value) {
  const double rounding = sum_error(0) * (std::abs(a * value) + std::abs(m * z));
  const double bound = (a * value) - (m * z) - rounding - (underflow_error * (1 + std::abs(a) + std::abs(m)));
  return bound < infinity ? bound : -infinity;
}

void keep_lower(Contact& lowest, double bound, Point point) {
  if (std::isnan(bound)) bound = -infinity;
  if (bound < lowest.bound) lowest = {.bound = bound, .point = point};
}

}  // namespace

Polygon::Polygon(const ElementCurve& curve, Interval z)
    : corners_{{.z = z.lower, .value = curve.value(z.lower)}, {.z = z.upper, .value = curve.value(z.upper)}},
      is_step_(curve.rule().kind == CurveKind::step),
      usable_(std::isfinite(z.upper - z.lower)) {
  if (!is_step_) {
    if (z.lower < 0 && z.upper > 0) corners_.emplace_back();
    return;
  }
  if (first().value == last().value) return;
  z = {.lower = curve.limited(z.lower), .upper = curve.limited(z.upper)};
  const double before = std::nextafter(z.lower, -infinity);
  const double near_end = z.upper - 2;
  usable_ = usable_ && curve.rule().next_break(before) > before && curve.rule().next_break(z.upper) > z.upper;
  if (!usable_) return;
  // Between the first jumps and the last, the corners lie on straight lines, but for those of `trunc` around zero.
  add_jumps(curve, before, 3);
  if (z.lower < -1 && z.upper > -1) add_jumps(curve, -1.5, 3);
  if (near_end > z.lower) add_jumps(curve, near_end, 2);
}

void Polygon::add_jumps(const ElementCurve& curve, double after, int count) {
  for (double jump = curve.rule().next_break(after); count > 0 && jump <= last().z; --count) {
    if (jump > first().z) corners_.push_back({.z = jump, .value = curve.value(jump - 0.25)});
    if (jump >= first().z && jump < last().z) corners_.push_back({.z = jump, .value = curve.value(jump + 0.25)});
    jump = curve.rule().next_break(jump);
  }
}

Interval Polygon::values() const {
  if (is_step_) return {.lower = first().value, .upper = last().value};
  Interval values{.lower = infinity, .upper = -infinity};
  for (const auto& [z, value] : corners_) {
    const bool is_exact = value == z || z >= 0;
    values.lower = std::min(values.lower, is_exact ? value : std::nextafter(value, -infinity));
    values.upper = std::max(values.upper, is_exact ? value : std::nextafter(value, infinity));
  }
  return values;
}

Contact Polygon::lowest(double a, double m) const {
  Contact lowest{.bound = infinity, .point = first()};
  for (const Point& corner : corners_) keep_lower(lowest, height(a, m, corner.z, corner.value), corner);
  return lowest;
}

Arcs::Arcs(const ElementCurve& curve, Interval z) : curve_(curve) {
  if (!std::isfinite(z.upper - z.lower)) return;
  const auto next_break = curve.rule().next_break;
  double start = z.lower;
  do {
    const double next = next_break == nullptr ? infinity : next_break(start);
    if (arcs_.size() == decltype(arcs_)::static_capacity || (next <= start && start < z.upper)) return;
    const double end = std::min(next, z.upper);
    arcs_.push_back({.start = sample(start, end), .end = sample(end, start)});
    start = end;
  } while (start < z.upper);
  const double middle = std::midpoint(z.lower, z.upper);
  middle_ = sample(middle, middle);
  usable_ = true;
}

// At a break the slope may jump, and at the edge of the domain it may be infinite. Breaks with a jump are whole
// numbers.
Arcs::Sample Arcs::sample(double z, double towards) const {
  return {.z = z,
          .value = curve_.value(z),
          .slope = curve_.derivative(z == std::trunc(z) ? std::nextafter(z, towards) : z)};
}

double Arcs::error_of(double computed) const {
  return (library_error * (std::abs(computed) + (curve_.rule().cancels ? 1 : 0))) + underflow_error;
}

// Where `a f' - m` crosses zero, by false position with a bisection whenever that stalls. It need not be accurate.
Arcs::Sample Arcs::flattest(const Arc& arc, double a, double m) const {
  const auto tilt = [&](const Sample& at) { return (a * at.slope) - m; };
  if (tilt(arc.start) >= 0) return arc.start;
  if (tilt(arc.end) <= 0) return arc.end;
  constexpr int most_steps = 60;
  const double level = 1e-7 * std::min(-tilt(arc.start), tilt(arc.end));
  if (arc.start.z < middle_.z && middle_.z < arc.end.z && std::abs(tilt(middle_)) <= level) return middle_;
  Point falling{.z = arc.start.z, .value = tilt(arc.start)};
  Point rising{.z = arc.end.z, .value = tilt(arc.end)};
  Sample best = arc.start;
  int streak = 0;  // How often in a row the same end has moved, with its side as the sign.
  for (int step = 0; step < most_steps; ++step) {
    const double share = std::abs(streak) > 2 ? 0.5 : falling.value / (falling.value - rising.value);
    best.z = falling.z + ((rising.z - falling.z) * share);
    const bool inside = best.z > falling.z && best.z < rising.z;
    if (!inside) best.z = std::midpoint(falling.z, rising.z);
    best.slope = curve_.derivative(best.z);
    if (std::abs(tilt(best)) <= level || best.z == falling.z || best.z == rising.z) break;
    const bool rises = tilt(best) > 0;
    streak = rises ? std::max(streak, 0) + 1 : std::min(streak, 0) - 1;
    (rises ? rising : falling) = Point{.z = best.z, .value = tilt(best)};
    if (std::abs(streak) > 1) (rises ? falling : rising).value /= 2;
  }
  return sample(best.z, std::midpoint(arc.start.z, arc.end.z));
}

// On an arc the function is lowest at an end, unless it falls and then rises. Then it is convex, and above any tangent.
Contact Arcs::lowest(double a, double m) const {
  const auto floor_at = [&](const Sample& at) {
    return height(a, m, at.z, at.value) - (std::abs(a) * error_of(at.value));
  };
  const auto tilts = [&](const Sample& at) {
    const double error = (std::abs(a) * error_of(at.slope)) + (sum_error(0) * std::abs(m)) + underflow_error;
    return Interval{.lower = (a * at.slope) - m - error, .upper = (a * at.slope) - m + error};
  };
  Contact lowest{.bound = infinity, .point = first()};
  for (const Arc& arc : arcs_) {
    for (const Sample& end : {arc.start, arc.end}) keep_lower(lowest, floor_at(end), {.z = end.z, .value = end.value});
    if (arc.start.z == arc.end.z || tilts(arc.start).lower >= 0 || tilts(arc.end).upper <= 0) continue;
    const Sample touch = flattest(arc, a, m);
    const auto [least, most] = tilts(touch);
    const double fall =
        (std::max(most, 0.0) * (touch.z - arc.start.z)) + (std::max(-least, 0.0) * (arc.end.z - touch.z));
    keep_lower(lowest, floor_at(touch) - (fall * (1 + sum_error(0))), {.z = touch.z, .value = touch.value});
  }
  return lowest;
}

Interval Arcs::values() const {
  if (!usable_) return {};
  return {.lower = lowest(1, 0).bound, .upper = -lowest(-1, 0).bound};
}

}  // namespace nir::curves
