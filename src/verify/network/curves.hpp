#pragma once

#include <array>
#include <cstddef>
#include <string_view>
#include <utility>

#include <nir/network.hpp>

namespace nir {

/// What the verifier knows of a curve. Each is the identity above zero and a line through the origin below it, so that
/// its value, derivative and bounding lines all follow from that line's slope.
struct CurveRule {
  std::string_view name;
  bool takes_parameter;
  double (*slope_below_zero)(double parameter);
};

/// In the order of `Curve`.
inline constexpr std::array curve_rules{
    CurveRule{.name = "relu", .takes_parameter = false, .slope_below_zero = [](double) { return 0.0; }},
    CurveRule{.name = "leaky_relu", .takes_parameter = true, .slope_below_zero = [](double slope) { return slope; }},
};

inline const CurveRule& rule_of(Curve curve) { return curve_rules.at(std::to_underlying(curve)); }

inline double slope_below_zero(const layer::Activation& activation, std::size_t element) {
  const CurveRule& rule = rule_of(activation.curve);
  return rule.slope_below_zero(rule.takes_parameter ? activation.parameters[element] : 0);
}

inline double curve_value(double slope_below_zero, double z) { return z < 0 ? slope_below_zero * z : z; }

}  // namespace nir
