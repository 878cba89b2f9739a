#pragma once

#include <cstdint>

#include <nir/tensor.hpp>

namespace nir::test {

// Calls `visit` with the flat indices into x, w and y of each term of a two-dimensional convolution.
template <class Conv, class Visit>
void for_each_term(const Conv& conv, const Extents& x, const Extents& w, const Extents& y, const Visit& visit) {
  for (std::int64_t output = 0; output < element_count(y); ++output) {
    const std::int64_t filter = output / (y[2] * y[3]) % y[1];
    const std::int64_t first_channel = (output / (y[1] * y[2] * y[3]) * x[1]) + (filter / (y[1] / conv.group) * w[1]);
    for (std::int64_t tap = 0; tap < w[1] * w[2] * w[3]; ++tap) {
      const std::int64_t row =
          (output / y[3] % y[2] * conv.strides[0]) - conv.pads[0] + (tap / w[3] % w[2] * conv.dilations[0]);
      const std::int64_t column = (output % y[3] * conv.strides[1]) - conv.pads[1] + (tap % w[3] * conv.dilations[1]);
      if (row < 0 || row >= x[2] || column < 0 || column >= x[3]) continue;
      visit(((((first_channel + (tap / (w[2] * w[3]))) * x[2]) + row) * x[3]) + column,
            (filter * w[1] * w[2] * w[3]) + tap, output);
    }
  }
}

}  // namespace nir::test
