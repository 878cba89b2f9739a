#include <algorithm>
#include <cmath>
#include <numeric>
#include <type_traits>

#include "src/verify/network/curves.hpp"
#include "src/verify/network/curves/outlines.hpp"
#include "src/verify/network/rounding.hpp"

namespace nir {
namespace {

using curves::Arcs;
using curves::Contact;
using curves::Point;
using curves::Polygon;
using verifier::infinity;

auto with_outline(const ElementCurve& curve, Interval z, auto&& action) {
  return curve.rule().kind == CurveKind::smooth ? action(Arcs(curve, z)) : action(Polygon(curve, z));
}

/// An empty interval has nothing to bound, and one with a NaN says nothing.
Interval ordered(Interval z) {
  if (z.lower <= z.upper) return z;
  return z.lower > z.upper ? Interval{.lower = z.upper, .upper = z.lower} : Interval{};
}

Interval values_of(const ElementCurve& curve, const auto& outline) {
  const Interval values = outline.values();
  return {.lower = std::max(curve.rule().values.lower, values.lower),
          .upper = std::min(curve.rule().values.upper, values.upper)};
}

/// The linear lower bound of `side * f` that is highest at the midpoint: the tangent there, or else a line that touches
/// on both sides, whose two points of contact are improved in turn.
template <class Outline>
Line line_under(const Outline& outline, double side, double least) {
  Line best{.intercept = least};
  if (!outline.is_usable()) return best;
  Point left = outline.first();
  Point right = outline.last();
  const double middle = std::midpoint(left.z, right.z);
  const auto height = [&](Line line) { return (line.slope * middle) + line.intercept; };
  const auto offer = [&](double slope) {
    const Contact contact = outline.lowest(side, slope);
    const Line line{.slope = slope, .intercept = contact.bound};
    if (std::isfinite(height(line)) && height(line) > height(best)) best = line;
    return contact.point;
  };
  if constexpr (std::is_same_v<Outline, Arcs>) {
    const Arcs::Sample& at = outline.middle();
    const auto is_above_tangent = [&](Point end) {
      return side * (end.value - at.value - (at.slope * (end.z - at.z))) >= 0;
    };
    if (is_above_tangent(left) && is_above_tangent(right) && offer(side * at.slope).z == at.z) return best;
  }
  constexpr int most_rounds = 4;
  for (int round = 0; round < most_rounds && left.z < right.z; ++round) {
    const Point touch = offer(side * (right.value - left.value) / (right.z - left.z));
    Point& replaced = touch.z < middle ? left : right;
    if (touch.z == replaced.z && touch.value == replaced.value) break;
    replaced = touch;
  }
  return best;
}

std::optional<Split> split_step(const ElementCurve& curve, Interval z) {
  if (curve.value(z.lower) == curve.value(z.upper)) return {};
  z = {.lower = curve.limited(z.lower), .upper = curve.limited(z.upper)};
  const double middle = std::midpoint(std::max(z.lower, -0x1p40), std::min(z.upper, 0x1p40));
  for (const double after : {middle - 0.5, middle + 0.5, middle - 1.5, std::nextafter(z.lower, -infinity)}) {
    const double jump = curve.rule().next_break(after);
    for (const Split split : {Split{.end_of_lower = std::nextafter(jump, -infinity), .start_of_upper = jump},
                              Split{.end_of_lower = jump, .start_of_upper = std::nextafter(jump, infinity)}}) {
      const bool inside = jump > after && z.lower <= split.end_of_lower && split.start_of_upper <= z.upper;
      if (inside && curve.value(split.end_of_lower) != curve.value(split.start_of_upper)) return split;
    }
  }
  return {};
}

}  // namespace

Interval ElementCurve::range(Interval z) const {
  z = ordered(z);
  if (!is_defined(z)) return {};
  return with_outline(*this, z, [&](const auto& outline) { return values_of(*this, outline); });
}

Enclosure ElementCurve::enclose(Interval z) const {
  z = ordered(z);
  if (!is_defined(z)) return {.below = {.intercept = -infinity}, .above = {.intercept = infinity}};
  return with_outline(*this, z, [&](const auto& outline) {
    const Interval values = values_of(*this, outline);
    if (values.lower == values.upper) {
      return Enclosure{.below = {.intercept = values.lower}, .above = {.intercept = values.upper}, .values = values};
    }
    const Line flipped = line_under(outline, -1, -values.upper);
    return Enclosure{.below = line_under(outline, 1, values.lower),
                     .above = {.slope = -flipped.slope, .intercept = -flipped.intercept},
                     .values = values};
  });
}

Minimum ElementCurve::minimum(double a, double m, Interval z) const {
  z = ordered(z);
  const double end = m > 0 ? z.upper : z.lower;
  if (!is_defined(z)) return {.bound = -infinity, .at = end};
  return with_outline(*this, z, [&](const auto& outline) {
    if (outline.is_usable()) {
      const Contact contact = outline.lowest(a, m);
      if (std::isfinite(contact.bound)) return Minimum{.bound = contact.bound, .at = contact.point.z};
    }
    const double curved = product_range({.lower = a, .upper = a}, values_of(*this, outline)).lower;
    const double straight = product_range({.lower = -m, .upper = -m}, z).lower;
    const double bound = curved + straight - (verifier::sum_error(0) * (std::abs(curved) + std::abs(straight)));
    return Minimum{.bound = bound < infinity ? bound : -infinity, .at = end};
  });
}

std::optional<Split> ElementCurve::split(Interval z) const {
  if (!(z.lower < z.upper)) return {};
  if (rule_->kind == CurveKind::step) return split_step(*this, z);
  if (rule_->kind == CurveKind::relu) {
    return z.lower < 0 && z.upper > 0 && derivative(-1) != 1 ? std::optional(Split{}) : std::nullopt;
  }
  const double margin = (z.upper - z.lower) / 4;
  double at = std::midpoint(z.lower, z.upper);
  if (rule_->next_break != nullptr) {
    const double inflection = rule_->next_break(z.lower + margin);
    if (inflection < z.upper - margin) at = inflection;
  }
  const bool inside = z.lower < at && at < z.upper;
  if (!inside) return {};
  return Split{.end_of_lower = at, .start_of_upper = at};
}

}  // namespace nir
