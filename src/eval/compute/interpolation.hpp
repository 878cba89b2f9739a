#pragma once

#include <algorithm>
#include <cmath>
#include <cstdint>
#include <vector>

#include <nir/ops/resampling.hpp>
#include <nir/tensor.hpp>

// What Resize and GridSample share.
namespace nir {

// Positions are held within this, where doubles still count in halves.
inline constexpr double farthest = 0x1p50;

// How far from a point the elements that count for it lie, at most.
inline double reach_of(op::Interpolation mode) { return mode == op::Interpolation::cubic ? 2 : 1; }

// The weight of an element at this distance: a tent, or Keys' cubic with the coefficient `a`.
inline double weight_at(double distance, op::Interpolation mode, double a) {
  const double x = std::abs(distance);
  if (x >= reach_of(mode)) return 0;
  if (mode != op::Interpolation::cubic) return 1 - x;
  return x <= 1 ? ((((a + 2) * x) - (a + 3)) * x * x) + 1 : a * (((((x - 5) * x) + 8) * x) - 4);
}

inline std::int64_t clamped(double position, std::int64_t size) {
  return static_cast<std::int64_t>(std::clamp(position, 0.0, static_cast<double>(size - 1)));
}

// In the float type that interpolates the tensor.
inline Tensor as_reals(const Tensor& tensor) {
  const ElementType type = tensor.element_type();
  return tensor.as(is_float(type) && type != ElementType::float64 ? ElementType::float32 : ElementType::float64);
}

// Back from `as_reals`. Integers round to nearest, and saturate where a cubic overshoots.
inline Tensor from_reals(const Tensor& reals, ElementType type) {
  if (is_float(type)) return reals.as(type);
  const bool has_sign = is_integer(type) && !is_unsigned(type);
  const double beyond = std::ldexp(1.0, bit_width(type) - (has_sign ? 1 : 0));
  const double highest = std::floor(std::nextafter(beyond, 0.0));
  std::vector<double> values = reals.to_reals();
  for (double& value : values) value = std::clamp(std::nearbyint(value), has_sign ? -beyond : 0, highest);
  return Tensor::of(reals.extents(), values).as(type);
}

}  // namespace nir
