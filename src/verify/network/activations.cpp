#include <algorithm>
#include <cmath>
#include <cstddef>

#include <nir/activations.hpp>
#include <nir/diagnostic.hpp>

#include "src/verify/network/curves.hpp"
#include "src/verify/network/well_formed.hpp"

namespace nir {
namespace {

std::vector<double> for_each_element(const layer::Activation& activation, std::span<const double> z, auto&& function) {
  require_parameters(activation, z.size());
  std::vector<double> results(z.size());
  for (std::size_t i = 0; i < z.size(); ++i) results[i] = function(curve_of(activation, i), z[i]);
  return results;
}

void append(LinearRelaxation::Lines& lines, Line line) {
  lines.slopes.push_back(line.slope);
  lines.intercepts.push_back(line.intercept);
}

}  // namespace

std::vector<double> values_at(const layer::Activation& activation, std::span<const double> z) {
  return for_each_element(activation, z, [](const ElementCurve& curve, double at) { return curve.value(at); });
}

std::vector<double> derivatives_at(const layer::Activation& activation, std::span<const double> z) {
  return for_each_element(activation, z, [](const ElementCurve& curve, double at) {
    return curve.rule().kind == CurveKind::step ? 0 : curve.derivative(at);
  });
}

LinearRelaxation relax(const layer::Activation& activation, const Box& z) {
  require_ranges(z, z.lower.size(), "element");
  require_parameters(activation, z.lower.size());
  if (!std::ranges::all_of(activation.parameters, [](double parameter) { return std::isfinite(parameter); })) {
    throw Error(Failure::usage, "malformed-layer", "only a curve with finite parameters can be relaxed");
  }
  LinearRelaxation relaxation;
  for (std::size_t i = 0; i < z.lower.size(); ++i) {
    const Enclosure enclosure = curve_of(activation, i).enclose({.lower = z.lower[i], .upper = z.upper[i]});
    append(relaxation.below, enclosure.below);
    append(relaxation.above, enclosure.above);
    relaxation.values.lower.push_back(enclosure.values.lower);
    relaxation.values.upper.push_back(enclosure.values.upper);
  }
  return relaxation;
}

}  // namespace nir
