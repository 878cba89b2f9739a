#pragma once

#include <cstdint>
#include <optional>
#include <span>

#include "src/eval/compute/row_combination.hpp"

namespace nir {

// A convolution of each channel on its own. A row is the channels of a pixel:
//
//   result[row][i] = bias[i] + sum over taps of weights[tap][i] * source[start of row + start of tap + i]
//
// `Sum` is float, or std::uint32_t for sums of whole numbers that are exact in float, to which the bias adds and wraps.
template <class Sum>
struct Depthwise {
  std::int64_t length = 0;      // of a row
  bool is_one_channel = false;  // Then a row is one of the image, and has one bias, and one weight for each tap.
  std::span<const std::int64_t> row_starts;
  std::span<const std::int64_t> tap_starts;
  const float* source = nullptr;
  const float* weights = nullptr;
  const Sum* bias = nullptr;  // none if null
  Sum* result = nullptr;
  const Sum* addend = nullptr;  // as in a `RowCombination`
  std::optional<Clamp> clamp;
};

// Floats round as in `combine_rows`.
template <class Sum>
void convolve_depthwise(const Depthwise<Sum>& job);

}  // namespace nir
