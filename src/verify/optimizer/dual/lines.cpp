#include "src/verify/optimizer/dual/lines.hpp"

#include <cmath>
#include <numeric>

namespace nir::verifier::dual {
namespace {

void set_line(Lines<float>& lines, std::size_t index, Line line) {
  lines.slopes[index] = static_cast<float>(line.slope);
  lines.intercepts[index] = static_cast<float>(line.intercept);
}

double height(Line line, double z) { return (line.slope * z) + line.intercept; }

void add_chord(Lines<float>& lines, double negative_slope, Interval z) {
  if (z.lower >= 0 || z.upper <= 0) {
    set_line(lines, 0, {.slope = z.lower >= 0 ? 1 : negative_slope});
    return;
  }
  const double share = z.upper / (z.upper - z.lower);
  set_line(
      lines, 0,
      {.slope = negative_slope + ((1 - negative_slope) * share), .intercept = (negative_slope - 1) * share * z.lower});
  lines.gap = std::abs(lines.intercepts[0]);
}

// The outer lines take their slopes from the first and the last quarter of the range.
void add_lines(Lines<float>& lines, const ElementCurve& curve, Interval z) {
  const Enclosure whole = curve.enclose(z);
  const double quarter = (z.upper - z.lower) / 4;
  const std::array ends{curve.enclose({.lower = z.lower, .upper = z.lower + quarter}),
                        curve.enclose({.lower = z.upper - quarter, .upper = z.upper})};
  for (const double side : {1.0, -1.0}) {
    const std::size_t first = side > 0 ? 0 : Lines<float>::first_above;
    const Line middle = side > 0 ? whole.below : whole.above;
    set_line(lines, first + 1, middle);
    for (const std::size_t end : {0UZ, 1UZ}) {
      const double slope = side > 0 ? ends[end].below.slope : ends[end].above.slope;
      const Line outer{.slope = slope, .intercept = side * curve.minimum(side, side * slope, z).bound};
      const auto closer_at = [&](double at) { return side * (height(outer, at) - height(middle, at)) > 0; };
      set_line(lines, first + (2 * end), closer_at(z.lower) || closer_at(z.upper) ? outer : middle);
    }
  }
  const double centre = std::midpoint(z.lower, z.upper);
  lines.gap = static_cast<float>(height(whole.above, centre) - height(whole.below, centre));
}

}  // namespace

Lines<float> lines_over(const FusedLayer& layer, Neuron neuron, Interval z) {
  Lines<float> lines{.lower = static_cast<float>(z.lower), .upper = static_cast<float>(z.upper)};
  if (layer.kind == LayerKind::relu) add_chord(lines, layer.slope_below_zero[neuron], z);
  if (layer.kind == LayerKind::curve) add_lines(lines, layer.curve_of(neuron), z);
  return lines;
}

}  // namespace nir::verifier::dual
