#pragma once

#include <cstdint>

#include <nir/tensor.hpp>

namespace nir {

// A matrix of unsigned integers of 2, 4 or 8 bits, the first of a byte in its lowest bits. Each row is made of blocks,
// and an element stands for (integer - zero point) * scale, with those of its block.
struct PackedMatrix {
  std::int64_t rows = 0;
  std::int64_t depth = 0;
  std::int64_t bits = 4;
  std::int64_t block_size = 0;  // which fills whole bytes
  std::int64_t blocks = 0;      // in a row
  std::int64_t row_bytes = 0;
  const std::uint8_t* integers = nullptr;

  // These two are [rows, blocks], of the product's type.
  const void* scales = nullptr;
  const void* real_zero_points = nullptr;
  // Or else packed, with each row `zero_point_stride` integers after the last. Without any, it is the middle integer.
  const std::uint8_t* zero_points = nullptr;
  std::int64_t zero_point_stride = 0;

  const std::int32_t* block_of = nullptr;  // for each element of a row, if the blocks are not consecutive
};

// Fills `result`, [..., rows], with `a`, [..., depth], times the transpose. Both are float32, or both float64.
// The matrix stays packed, but for a few rows at a time.
void multiply_packed(const Tensor& a, const PackedMatrix& b, Tensor& result);

}  // namespace nir
