#pragma once

#include <cstddef>
#include <cstdint>
#include <vector>

#include <nir/ops/resampling.hpp>

namespace nir {

// A scale as a quotient, so that a position which is exactly between two elements can be computed exactly.
struct Scale {
  double numerator = 1;
  double denominator = 1;
};

// The scales that take these axes to `sizes`, as far as the policy lets them.
std::vector<Scale> scales_to_reach(const Extents& sizes, const Extents& originals, op::AspectRatioPolicy policy);

}  // namespace nir
