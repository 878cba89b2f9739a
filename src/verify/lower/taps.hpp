#pragma once

#include <cstddef>
#include <vector>

#include "nir/shapes/window.hpp"

namespace nir::lowering {

/// Where a kernel meets the input. Both positions are flat, over the spatial axes of one channel.
struct Tap {
  std::size_t input = 0;
  std::size_t kernel = 0;
};

/// The window of one output position.
struct Footprint {
  std::vector<Tap> taps;   ///< Those that fall on no padding.
  double padded_taps = 1;  ///< How many fall on the input or on its declared padding.
};

Footprint footprint_at(const Window& window, std::size_t output);

/// The elements of one channel, such as `plane(window, &WindowAxis::output)`.
inline std::size_t plane(const Window& window, std::int64_t WindowAxis::* member) {
  return static_cast<std::size_t>(volume(window, member));
}

}  // namespace nir::lowering
