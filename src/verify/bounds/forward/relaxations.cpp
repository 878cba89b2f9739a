// The steps through layers that are not linear, as in DeepZ (Singh et al., 2018).
#include <algorithm>
#include <array>
#include <cmath>
#include <utility>

#include "src/verify/bounds/forward/steps.hpp"

namespace nir::verifier::forward {
namespace {

/// `slope * z + middle`, give or take `gap`.
struct Band {
  double slope = 0;
  double middle = 0;
  double gap = 0;
};

/// For a function that, less `slope * z`, stays within `rest`, up to a few roundings of `size`.
Band band_of(double slope, Interval rest, double size) {
  return {.slope = slope,
          .middle = (rest.lower / 2) + (rest.upper / 2),
          .gap = rounded_up((rest.upper / 2) - (rest.lower / 2) + (sum_error(0) * (size + magnitude_of(rest))))};
}

/// Along the chord of an unstable ReLU. It is farthest from any line at an end or at zero.
Band band_of_relu(double negative_slope, Interval z) {
  const double slope = (z.upper - (negative_slope * z.lower)) / (z.upper - z.lower);
  const auto [least, most] = std::minmax({(negative_slope - slope) * z.lower, (1 - slope) * z.upper, 0.0});
  return band_of(slope, {.lower = least, .upper = most}, (1 + std::abs(negative_slope)) * magnitude_of(z));
}

Generator take_generator(Resources& resources) {
  resources.is_spent = resources.is_spent || resources.next_generator >= resources.end_of_generators;
  return resources.next_generator++;
}

/// Gives a neuron a form, and a new generator for all that this and its centre may be off by.
void set_relaxed(Zonotope& layer, std::size_t i, double centre, const Approximation& form, double gap,
                 Resources& resources) {
  layer.set_centre(i, {.high = centre});
  layer.forms[i] = with_generator(form.form, take_generator(resources), rounded_up(gap + form.error));
}

// A ReLU is Lipschitz, so it acts on the centre and the form alone, and the error passes beside it. Then an error that
// has grown makes no neuron unstable.
void rectify(Zonotope& layer, std::size_t i, double negative_slope, Resources& resources) {
  const Interval z = layer.range(i);
  if (negative_slope == 0 && z.upper <= 0) {
    layer.error[i] = std::max(0.0, z.upper + layer.error[i]) * (1 + sum_error(0));
    layer.set_centre(i, {});
    layer.forms[i].reset();
    return;
  }
  if (std::abs(negative_slope) > 1) layer.error[i] = rounded_up(std::abs(negative_slope) * layer.error[i]);
  if (z.lower >= 0) return;
  if (z.upper <= 0) {
    const double high = negative_slope * layer.high[i];
    layer.set_centre(
        i, exact_sum(high, std::fma(negative_slope, layer.low[i], std::fma(negative_slope, layer.high[i], -high))));
    Approximation scaled = sum_of(std::array{Multiple{&layer.forms[i], negative_slope}});
    layer.forms[i] = std::move(scaled.form);
    layer.error[i] = rounded_up(layer.error[i] + scaled.error + compensated_error(0, std::abs(high)));
    return;
  }
  const Band band = band_of_relu(negative_slope, z);
  set_relaxed(layer, i, (band.slope * layer.high[i]) + band.middle,
              sum_of(std::array{Multiple{&layer.forms[i], band.slope}}), band.gap, resources);
}

/// For a neuron whose relaxation adds `gap` to an error of `inherited`. What is smaller than the gap need not be
/// carried on, which keeps the forms of a long recurrence short.
void set_loosely(Zonotope& layer, std::size_t i, double centre, const Approximation& form, double gap,
                 double inherited) {
  Approximation shorter = trimmed(form.form, gap);
  layer.set_centre(i, {.high = centre});
  layer.forms[i] = std::move(shorter.form);
  layer.error[i] = rounded_up(inherited + gap + form.error + shorter.error);
}

void bend(Zonotope& layer, std::size_t i, const ElementCurve& curve) {
  const Interval z = layer.full_range(i);
  double slope = curve.rule().kind == CurveKind::smooth ? curve.derivative(layer.high[i]) : 0;
  if (!std::isfinite(slope)) slope = 0;
  // Outside its domain, these are infinite.
  const Interval rest{.lower = curve.minimum(1, slope, z).bound, .upper = -curve.minimum(-1, -slope, z).bound};
  const Band band = band_of(slope, rest, std::abs(slope) * magnitude_of(z));
  set_loosely(layer, i, (slope * layer.high[i]) + band.middle, sum_of(std::array{Multiple{&layer.forms[i], slope}}),
              band.gap, std::abs(slope) * layer.error[i]);
}

void copy(const Zonotope& from, std::size_t source, Zonotope& to, std::size_t target) {
  to.set_centre(target, {.high = from.high[source], .low = from.low[source]});
  to.forms[target] = from.forms[source];
}

std::size_t least_coefficients(const layer::Product& product, std::span<const Zonotope> layers) {
  const auto length = [&](LayerElement factor) {
    const SharedForm& form = layers[factor.layer].forms[factor.index];
    return form ? form->coefficients.size() : 0;
  };
  std::size_t count = 0;
  for (const auto& [x, y] : product.factors) count += std::max(length(x), length(y));
  return count;
}

}  // namespace

Zonotope activate(const layer::Activation& activation, Zonotope arguments, Resources& resources) {
  const bool rectifies = is_relu(activation);
  const bool is_plain = activation.curve == Curve::relu;
  for (std::size_t i = 0; i < arguments.size() && !resources.is_spent; ++i) {
    if (rectifies) {
      rectify(arguments, i, is_plain ? 0 : slope_below_zero(activation, i), resources);
    } else {
      bend(arguments, i, curve_of(activation, i));
    }
  }
  arguments.has_gaps = arguments.has_gaps || !rectifies;
  return arguments;
}

// A maximum moves by no more than either operand, so here too the error passes beside it.
Zonotope choose(const Extreme& extreme, std::size_t size, std::span<const Zonotope> layers, Resources& resources) {
  Zonotope result(size);
  for (std::size_t i = 0; i < size && !resources.is_spent; ++i) {
    const auto [p, q, sign] = *extreme.operands(i);
    const Zonotope& first = layers[p.layer];
    const Zonotope& second = layers[q.layer];
    result.has_gaps = result.has_gaps || first.has_gaps || second.has_gaps;
    const double highs = first.high[p.index] - second.high[q.index];
    const double lows = first.low[p.index] - second.low[q.index];
    const double lead = sign * (highs + lows);
    const double blur = sum_error(0) * (std::abs(highs) + std::abs(lows));
    const auto reach_of = [&](double radius) { return (radius + blur) * (1 + sum_error(0)); };
    double reach = reach_of(radius_of(first.forms[p.index]) + radius_of(second.forms[q.index]));
    const std::array difference{Multiple{&first.forms[p.index], 1}, Multiple{&second.forms[q.index], -1}};
    if (std::abs(lead) < reach) {
      const Approximation apart = sum_of(difference);
      reach = std::min(reach, reach_of(radius_of(apart.form) + apart.error));
    }
    result.error[i] = std::max(first.error[p.index], second.error[q.index]);
    if (std::abs(lead) >= reach) {
      const auto& [winner, index] = lead >= 0 ? std::tie(first, p.index) : std::tie(second, q.index);
      copy(winner, index, result, i);
      if (std::abs(lead) > 2 * (reach + (2 * result.error[i]))) result.error[i] = winner.error[index];
      continue;
    }
    const double outer = rounded_up(reach + (sum_error(0) * std::abs(lead)));
    const Band band = band_of_relu(0, {.lower = lead - outer, .upper = lead + outer});
    const Approximation form = sum_of(
        std::array{Multiple{&first.forms[p.index], band.slope}, Multiple{&second.forms[q.index], 1 - band.slope}});
    const double rounding = blur + (sum_error(0) * (magnitude_of(second.range(q.index)) + outer));
    set_relaxed(result, i, second.high[q.index] + (sign * ((band.slope * lead) + band.middle)), form,
                band.gap + rounding, resources);
  }
  return result;
}

// With `x = a + dx` and `y = b + dy`: `x y = a b + b dx + a dy + dx dy`.
Zonotope multiply(const layer::Product& product, std::span<const Zonotope> layers, Resources& resources) {
  Zonotope result(product.factors.size());
  result.has_gaps = true;
  if (least_coefficients(product, layers) > resources.coefficients) {
    resources.is_spent = true;
    return result;
  }
  for (std::size_t i = 0; const auto& [x, y] : product.factors) {
    const Zonotope& left = layers[x.layer];
    const Zonotope& right = layers[y.layer];
    const double a = left.high[x.index];
    const double b = right.high[y.index];
    const double of_a = left.error[x.index] + std::abs(left.low[x.index]);
    const double of_b = right.error[y.index] + std::abs(right.low[y.index]);
    const double gap = ((radius_of(left.forms[x.index]) + of_a) * (radius_of(right.forms[y.index]) + of_b)) +
                       (sum_error(0) * std::abs(a * b));
    set_loosely(result, i++, a * b,
                sum_of(std::array{Multiple{&left.forms[x.index], b}, Multiple{&right.forms[y.index], a}}),
                rounded_up(gap), (std::abs(b) * of_a) + (std::abs(a) * of_b));
  }
  return result;
}

void name_errors(Zonotope& layer, Resources& resources) {
  for (std::size_t i = 0; i < layer.size(); ++i) {
    if (layer.error[i] == 0) continue;
    ++resources.end_of_generators;
    layer.forms[i] = with_generator(layer.forms[i], take_generator(resources), std::exchange(layer.error[i], 0));
  }
  layer.has_gaps = false;
}

}  // namespace nir::verifier::forward
