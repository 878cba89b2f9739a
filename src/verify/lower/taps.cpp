#include "src/verify/lower/taps.hpp"

#include <utility>

namespace nir::lowering {

Footprint footprint_at(const Window& window, std::size_t output) {
  Footprint footprint{.taps = {Tap()}};
  std::int64_t stride = volume(window, &WindowAxis::output);
  for (const WindowAxis& axis : window) {
    stride /= axis.output;
    const std::int64_t index = static_cast<std::int64_t>(output) / stride % axis.output;
    const IndexRange range = axis.taps_in_input(index);
    std::vector<Tap> finer;
    for (const Tap& outer : footprint.taps) {
      for (std::int64_t tap = range.begin; tap < range.end; ++tap) {
        finer.emplace_back((outer.input * axis.input) + axis.position(index, tap), (outer.kernel * axis.kernel) + tap);
      }
    }
    footprint.taps = std::move(finer);
    footprint.padded_taps *= static_cast<double>(axis.taps_in_padded_input(index).size());
  }
  return footprint;
}

}  // namespace nir::lowering
