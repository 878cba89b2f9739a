// The step through an affine layer.
#include <algorithm>
#include <cmath>
#include <limits>

#include "src/verify/bounds/forward/form_products.hpp"
#include "src/verify/bounds/forward/steps.hpp"
#include "src/verify/network/vector_products.hpp"
#include "src/verify/resources/tuning.hpp"

namespace nir::verifier::forward {
namespace {

double largest_magnitude(std::span<const double> values) {
  double largest = 0;
  for (const double value : values) largest = std::max(largest, std::abs(value));
  return largest;
}

void find_centres(const Sum& sum, std::span<const Zonotope> layers, Zonotope& result, std::size_t threads) {
  double size = 0;
  for (const Sum::Part& part : sum.parts) size += part.largest_norm * largest_magnitude(layers[part.source].high);
  for (const layer::Affine* affine : sum.biases) size += largest_magnitude(affine->bias);
  const double offset = offset_for(size);
  std::ranges::fill(result.high, offset);
  std::ranges::fill(result.error, compensated_error(sum.length, offset));
  for (const layer::Affine* affine : sum.biases) {
    for (std::size_t i = 0; i < result.size(); ++i) {
      add_compensated(result.high[i], result.low[i], 1, affine->bias[i], 0);
      result.error[i] += affine->relative_error * std::abs(affine->bias[i]);
    }
  }
  for (const Sum::Part& part : sum.parts) {
    const Zonotope& from = layers[part.source];
    add_product(*part.map, {from.high.data(), from.low.data(), result.high.data(), result.low.data()}, threads);
  }
  for (std::size_t i = 0; i < result.size(); ++i) {
    result.set_centre(i, exact_sum(result.high[i] - offset, result.low[i]));
  }
}

// A weight that is off by a share of itself adds that share of the magnitude that it meets.
void add_errors(const Sum::Part& part, const Zonotope& from, Zonotope& result, std::size_t threads) {
  std::vector<double> with_weights;
  for (std::size_t i = 0; part.relative_error > 0 && i < from.size(); ++i) {
    with_weights.push_back(rounded_up(from.error[i] + (part.relative_error * magnitude_of(from.full_range(i)))));
  }
  add_magnitudes(*part.map, part.relative_error > 0 ? with_weights : from.error, result.error, threads);
}

/// By IBP on the forms alone.
std::vector<double> find_radii(const Sum& sum, std::size_t size, std::span<const Zonotope> layers,
                               std::size_t threads) {
  std::vector<double> radii(size);
  std::vector<double> from;
  for (const Sum::Part& part : sum.parts) {
    const std::vector<SharedForm>& forms = layers[part.source].forms;
    if (std::ranges::none_of(forms, [](const SharedForm& form) { return form != nullptr; })) continue;
    from.resize(forms.size());
    std::ranges::transform(forms, from.begin(), radius_of);
    add_magnitudes(*part.map, from, radii, threads);
  }
  return radii;
}

}  // namespace

ShortRange shortened(Interval range) {
  const double slack = (0x1p-22 * magnitude_of(range)) + std::numeric_limits<float>::min();
  constexpr float unbounded = std::numeric_limits<float>::infinity();
  if (!(slack < 0x1p100)) return {.lower = -unbounded, .upper = unbounded};
  return {.lower = static_cast<float>(range.lower - slack), .upper = static_cast<float>(range.upper + slack)};
}

Zonotope add_up(const Stage& stage, std::size_t size, std::span<const Zonotope> layers, Resources& resources,
                std::vector<ShortRange>& ranges) {
  const Sum& sum = std::get<Sum>(stage.operation);
  Zonotope result(size);
  find_centres(sum, layers, result, resources.threads);
  for (const Sum::Part& part : sum.parts) add_errors(part, layers[part.source], result, resources.threads);
  std::vector<double> radii = find_radii(sum, size, layers, resources.threads);
  const double upwards = 1 + sum_error(sum.length + sum.biases.size());
  std::vector<bool> is_inactive(size);
  ranges.resize(size);
  for (std::size_t i = 0; i < size; ++i) {
    result.error[i] = rounded_up(upwards * result.error[i]);
    radii[i] *= upwards;
    const double upper = result.range(i, radii[i]).upper;
    if (!sum.is_rectified || !(upper <= 0)) continue;
    is_inactive[i] = true;
    ranges[i] = shortened(result.range(i, radii[i] + result.error[i]));
    result.set_centre(i, {.high = upper});
    radii[i] = 0;
  }
  const bool varies = std::ranges::any_of(radii, [](double radius) { return radius != 0; });
  for (const Sum::Part& part : sum.parts) {
    const Zonotope& from = layers[part.source];
    result.has_gaps = result.has_gaps || from.has_gaps;
    resources.multiply_adds += 2 * work_of(*part.map);
    if (varies) {
      add_forms({part, from, radii, stage.gain > tuning::forward::least_gain_to_compensate}, result, resources);
    }
  }
  for (std::size_t i = 0; i < size; ++i) {
    if (!is_inactive[i]) ranges[i] = shortened(result.full_range(i));
  }
  return result;
}

}  // namespace nir::verifier::forward
