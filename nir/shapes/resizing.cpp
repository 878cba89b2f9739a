#include "nir/shapes/resizing.hpp"

#include <algorithm>

namespace nir {

std::vector<Scale> scales_to_reach(const Extents& sizes, const Extents& originals, op::AspectRatioPolicy policy) {
  std::vector<Scale> scales(sizes.size());
  for (std::size_t i = 0; i < sizes.size(); ++i) {
    if (originals[i] > 0) scales[i] = {static_cast<double>(sizes[i]), static_cast<double>(originals[i])};
  }
  if (policy == op::AspectRatioPolicy::stretch || scales.empty()) return scales;
  const auto [least, most] =
      std::ranges::minmax(scales, {}, [](Scale scale) { return scale.numerator / scale.denominator; });
  std::ranges::fill(scales, policy == op::AspectRatioPolicy::not_larger ? least : most);
  return scales;
}

}  // namespace nir
