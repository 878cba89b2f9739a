#pragma once

#include <cstddef>
#include <limits>

#include "nir/strict_math.hpp"

// The facts about float64 on which every proof rests. docs/internals/soundness.md shows how they are used.
namespace nir::verifier {

inline constexpr double infinity = std::numeric_limits<double>::infinity();

/// A sum of `terms` products, in any order and with or without fused multiply-adds, errs by at most `terms * 2^-53 /
/// (1 - terms * 2^-53)` times the sum of their magnitudes. This is about twice that, with room for a few operations
/// more, so that it also covers the rounding of the error bound itself.
constexpr double sum_error(std::size_t terms) {
  return static_cast<double>(terms + 8) * std::numeric_limits<double>::epsilon();
}

/// More than underflow can take from all the operations of any computation that ends.
inline constexpr double underflow_error = 1e-280;

}  // namespace nir::verifier
