#pragma once

#include <algorithm>
#include <vector>

#include <nir/tensor.hpp>

namespace nir {

/// Whether two shapes differ only in dimensions of 1, or by one being flat. Equal sizes are not enough: [32,32,3] for
/// [3,32,32] would be another picture.
inline bool same_layout(Extents first, Extents second) {
  std::erase(first, 1);
  std::erase(second, 1);
  return first == second ||
         (std::min(first.size(), second.size()) <= 1 && element_count(first) == element_count(second));
}

}  // namespace nir
