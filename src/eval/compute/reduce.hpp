#pragma once

#include <cstddef>
#include <cstdint>
#include <vector>

#include <nir/tensor.hpp>

#include "src/eval/compute/strided.hpp"

// Reductions of the types that `Operands::wide` leaves. Results keep each reduced axis, with the extent 1, so that
// they broadcast to their operand. Callers deal with empty tensors, whose results can be far larger than they are.
namespace nir {

// Where one of the `outer * inner` lines along the axis starts. Its elements are `inner` apart.
inline std::int64_t line_start(const AroundAxis& split, std::int64_t line) {
  return (line / split.inner * split.size * split.inner) + (line % split.inner);
}

enum class Reduction : std::uint8_t { sum, sum_of_squares, sum_of_magnitudes, product, maximum, minimum };

// A new tensor. `axes` says for each axis whether it is reduced. Floats are added and multiplied in float64.
Tensor reduce(Reduction reduction, const Tensor& data, const std::vector<bool>& axes);

// The int64 position of the first or last greatest or least element along an axis. A NaN beats any number.
Tensor find_extreme(const Tensor& data, std::size_t axis, bool greatest, bool last);

}  // namespace nir
