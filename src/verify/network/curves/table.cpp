#include <algorithm>
#include <array>
#include <cmath>
#include <limits>
#include <numbers>

#include <fmt/format.h>
#include <nir/diagnostic.hpp>

#include "src/verify/network/curves.hpp"

namespace nir {
namespace {

using verifier::infinity;
constexpr double pi = std::numbers::pi;
constexpr double sqrt2 = std::numbers::sqrt2;
constexpr Interval unit{.lower = 0, .upper = 1};
constexpr Interval signed_unit{.lower = -1, .upper = 1};
constexpr Interval non_negative{.lower = 0};

template <double... breaks>
double breaks_at(double z) {
  return std::min({(breaks > z ? breaks : infinity)...});
}

/// Far from zero, where doubles are too sparse to place them, it gives `z` itself.
template <double period, double phase>
double breaks_every(double z) {
  constexpr double farthest = period == 1 ? 0x1p50 : 0x1p20;
  if (!(std::abs(z) < farthest)) return z;
  double count = std::floor((z - phase) / period) - 1;
  while ((count * period) + phase <= z) ++count;
  return (count * period) + phase;
}

double sigmoid(double z) { return z < 0 ? std::exp(z) / (1 + std::exp(z)) : 1 / (1 + std::exp(-z)); }

double sigmoid_slope(double z) {
  const double small = std::exp(-std::abs(z));
  return small / ((1 + small) * (1 + small));
}

double softplus(double z) { return std::max(z, 0.0) + std::log1p(std::exp(-std::abs(z))); }
double gaussian_share(double z) { return std::erfc(-z / sqrt2) / 2; }

// Gelu's approximation is `z * sigmoid(gelu_scale * (z + gelu_cubic * z^3))`.
constexpr double gelu_scale = 2 * sqrt2 * std::numbers::inv_sqrtpi;
constexpr double gelu_cubic = 0.044715;

double gelu_gate(double z) { return gelu_scale * (z + (gelu_cubic * z * z * z)); }

double gelu_tanh_slope(double z, double /*parameter*/) {
  return sigmoid(gelu_gate(z)) + (z * sigmoid_slope(gelu_gate(z)) * gelu_scale * (1 + (3 * gelu_cubic * z * z)));
}

double mish_slope(double z, double /*parameter*/) {
  return std::tanh(softplus(z)) + (z * 4 * sigmoid_slope(2 * softplus(z)) * sigmoid(z));
}

double hard_swish_slope(double z, double /*parameter*/) {
  if (z <= -3) return 0;
  return z >= 3 ? 1 : (z / 3) + 0.5;
}

bool excludes_zero(Interval z, double /*parameter*/) { return z.lower > 0 || z.upper < 0; }

bool has_powers(Interval z, double exponent) {
  // Arcs take a slope at the next double, and a steeper power changes too much on the way there.
  constexpr double steepest = 0x1p30;
  if (std::abs(exponent) > steepest) return false;
  if (exponent == std::floor(exponent)) return exponent >= 0 || excludes_zero(z, exponent);
  return exponent > 0 ? z.lower >= 0 : z.lower > 0;
}

double leaky(double z, double slope) {
  if (!(z < 0)) return z;
  return slope == 0 ? 0 : slope * z;  // Zero even where `z` is infinite.
}

double sign(double z, double /*parameter*/) { return z == 0 || std::isnan(z) ? z : std::copysign(1, z); }
double straight_through(double /*z*/, double /*parameter*/) { return 1; }
double peak_at_zero(double z, double /*parameter*/) { return 1 / (1 + (z * z)); }

// clang-format off
constexpr auto rules = std::to_array<CurveRule>({
    {.name = "relu", .kind = CurveKind::relu,
     .value = [](double z, double) { return leaky(z, 0); },
     .derivative = [](double z, double) { return z < 0 ? 0.0 : 1.0; },
     .next_break = breaks_at<0.0>, .values = non_negative},
    {.name = "leaky_relu", .kind = CurveKind::relu,
     .value = leaky,
     .derivative = [](double z, double slope) { return z < 0 ? slope : 1.0; },
     .next_break = breaks_at<0.0>, .parameter_count = 1},
    {.name = "sigmoid",
     .value = [](double z, double) { return sigmoid(z); },
     .derivative = [](double z, double) { return sigmoid_slope(z); },
     .next_break = breaks_at<0.0>, .values = unit},
    {.name = "tanh",
     .value = [](double z, double) { return std::tanh(z); },
     .derivative = [](double z, double) { return 4 * sigmoid_slope(2 * z); },
     .next_break = breaks_at<0.0>, .values = signed_unit},
    {.name = "exp",
     .value = [](double z, double) { return std::exp(z); },
     .derivative = [](double z, double) { return std::exp(z); },
     .values = non_negative},
    {.name = "log",
     .value = [](double z, double) { return std::log(z); },
     .derivative = [](double z, double) { return 1 / z; },
     .is_defined = [](Interval z, double) { return z.lower > 0; }},
    {.name = "sqrt",
     .value = [](double z, double) { return std::sqrt(z); },
     .derivative = [](double z, double) { return 0.5 / std::sqrt(z); },
     .values = non_negative, .is_defined = [](Interval z, double) { return z.lower >= 0; }},
    {.name = "reciprocal",
     .value = [](double z, double) { return 1 / z; },
     .derivative = [](double z, double) { return -1 / z / z; },
     .is_defined = excludes_zero},
    {.name = "square",
     .value = [](double z, double) { return z * z; },
     .derivative = [](double z, double) { return 2 * z; },
     .values = non_negative},
    {.name = "power",
     .value = [](double z, double exponent) { return std::pow(z, exponent); },
     .derivative = [](double z, double exponent) { return exponent == 0 ? 0 : exponent * std::pow(z, exponent - 1); },
     .next_break = breaks_at<0.0>, .is_defined = has_powers, .parameter_count = 1},
    {.name = "sin",
     .value = [](double z, double) { return std::sin(z); },
     .derivative = [](double z, double) { return std::cos(z); },
     .next_break = breaks_every<pi, 0.0>, .values = signed_unit},
    {.name = "cos",
     .value = [](double z, double) { return std::cos(z); },
     .derivative = [](double z, double) { return -std::sin(z); },
     .next_break = breaks_every<pi, pi / 2>, .values = signed_unit},
    {.name = "atan",
     .value = [](double z, double) { return std::atan(z); },
     .derivative = peak_at_zero,
     .next_break = breaks_at<0.0>, .values = {.lower = -1.5708, .upper = 1.5708}},
    {.name = "asinh",
     .value = [](double z, double) { return std::asinh(z); },
     .derivative = [](double z, double) { return 1 / std::hypot(1.0, z); },
     .next_break = breaks_at<0.0>},
    {.name = "erf",
     .value = [](double z, double) { return std::erf(z); },
     .derivative = [](double z, double) { return 2 * std::numbers::inv_sqrtpi * std::exp(-z * z); },
     .next_break = breaks_at<0.0>, .values = signed_unit},
    {.name = "gelu",
     .value = [](double z, double) { return z * gaussian_share(z); },
     .derivative = [](double z, double) { return gaussian_share(z) + (z * std::exp(-z * z / 2) / std::sqrt(2 * pi)); },
     .next_break = breaks_at<-sqrt2, sqrt2>, .values = {.lower = -0.171}, .cancels = true},
    {.name = "gelu_tanh",
     .value = [](double z, double) { return z * sigmoid(gelu_gate(z)); },
     .derivative = gelu_tanh_slope,
     .next_break = breaks_at<-1.4185040087908283, 1.4185040087908283>, .values = {.lower = -0.171}, .cancels = true},
    {.name = "swish",
     .value = [](double z, double) { return z * sigmoid(z); },
     .derivative = [](double z, double) { return sigmoid(z) + (z * sigmoid_slope(z)); },
     .next_break = breaks_at<-2.3993572805154675, 2.3993572805154675>, .values = {.lower = -0.279}, .cancels = true},
    {.name = "mish",
     .value = [](double z, double) { return z * std::tanh(softplus(z)); },
     .derivative = mish_slope,
     .next_break = breaks_at<-2.256376396360793, 1.4905711794854284>, .values = {.lower = -0.309}, .cancels = true},
    {.name = "softplus",
     .value = [](double z, double) { return softplus(z); },
     .derivative = [](double z, double) { return sigmoid(z); },
     .values = non_negative},
    {.name = "softsign",
     .value = [](double z, double) { return z / (1 + std::abs(z)); },
     .derivative = [](double z, double) { return 1 / (1 + std::abs(z)) / (1 + std::abs(z)); },
     .next_break = breaks_at<0.0>, .values = signed_unit},
    {.name = "elu",
     .value = [](double z, double scale) { return z < 0 ? scale * std::expm1(z) : z; },
     .derivative = [](double z, double scale) { return z < 0 ? scale * std::exp(z) : 1.0; },
     .next_break = breaks_at<0.0>, .parameter_count = 1},
    {.name = "hard_swish",
     .value = [](double z, double) { return z * (std::clamp(z + 3, 0.0, 6.0) / 6); },
     .derivative = hard_swish_slope,
     .next_break = breaks_at<-3.0, 3.0>, .values = {.lower = -0.375}, .cancels = true},
    {.name = "sign", .kind = CurveKind::step,
     .value = sign,
     .derivative = peak_at_zero, .next_break = breaks_at<0.0>, .values = signed_unit},
    {.name = "positive", .kind = CurveKind::step,
     .value = [](double z, double) { return z > 0 ? 1.0 : 0.0; },
     .derivative = peak_at_zero, .next_break = breaks_at<0.0>, .values = unit},
    {.name = "floor", .kind = CurveKind::step,
     .value = [](double z, double) { return std::floor(z); },
     .derivative = straight_through, .next_break = breaks_every<1.0, 0.0>},
    {.name = "ceil", .kind = CurveKind::step,
     .value = [](double z, double) { return std::ceil(z); },
     .derivative = straight_through, .next_break = breaks_every<1.0, 0.0>},
    {.name = "round", .kind = CurveKind::step,
     .value = [](double z, double) { return std::nearbyint(z); },
     .derivative = straight_through, .next_break = breaks_every<1.0, 0.5>},
    {.name = "trunc", .kind = CurveKind::step,
     .value = [](double z, double) { return std::trunc(z); },
     .derivative = straight_through, .next_break = breaks_every<1.0, 0.0>,
     .is_defined = [](Interval, double) { return true; }, .parameter_count = 2},
    {.name = "quantize", .kind = CurveKind::step,
     .value = [](double z, double) { return std::nearbyint(z); },
     .derivative = straight_through, .next_break = breaks_every<1.0, 0.5>, .parameter_count = 2},
});
// clang-format on

constexpr const CurveRule* rule_named(std::string_view name) {
  const auto* rule = std::ranges::find(rules, name, &CurveRule::name);
  if (rule != rules.end()) return rule;
  throw Error(Failure::usage, "malformed-layer", fmt::format("there is no curve named \"{}\"", name));
}

}  // namespace

constexpr Curve Curve::relu(rule_named("relu"));
constexpr Curve Curve::leaky_relu(rule_named("leaky_relu"));
constexpr Curve Curve::quantize(rule_named("quantize"));

Curve::Curve(std::string_view name) : rule_(rule_named(name)) {}

std::span<const CurveRule> curve_table() { return rules; }

}  // namespace nir
