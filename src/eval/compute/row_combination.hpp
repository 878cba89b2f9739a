#pragma once

#include <algorithm>
#include <cstddef>
#include <cstdint>
#include <optional>

namespace nir {

// What a product multiplies.
enum class Factors : std::uint8_t {
  numbers,
  taps,  // numbers of a convolution. See convolution_tiles.cpp.
  // 32-bit words of four bytes each: uint8 in the weights, and int8 in the source. See quad_products.hpp.
  quads,
};

// The bounds of a Clip, or of a Relu.
struct Clamp {
  float low;
  float high;

  // NaN stays.
  float operator()(float value) const { return std::min(std::max(value, low), high); }
};

// A matrix product whose right operand is any choice of rows, which may overlap, read where they lie:
//
//   result[row][column] = bias[row] + sum over k of weights[row][k] * source[start of row k + column]
//
// It is the one register-tiled kernel (GEMM) behind convolutions, matrix products and recurrent layers.
// `T` is float, double, or (so that sums wrap) std::uint32_t or std::uint64_t.
template <class T>
struct RowCombination {
  std::int64_t rows = 0;
  std::int64_t depth = 0;
  std::int64_t columns = 0;
  Factors factors = Factors::numbers;

  const T* weights = nullptr;
  std::int64_t weight_row_stride = depth;
  std::int64_t weight_depth_stride = 1;
  // Each of these, unless it is null, lists where the rows or their elements start in place of a stride.
  const std::int64_t* weight_row_starts = nullptr;
  const std::int64_t* weight_starts = nullptr;
  const T* bias = nullptr;         // none if null
  const T* column_bias = nullptr;  // in its place

  const T* source = nullptr;
  const std::int64_t* source_starts = nullptr;  // in place of the stride; only for weights whose rows are dense
  std::int64_t source_stride = columns;
  // Whether the source is rather a series of dense matrices of `panel_columns` each, and one for the rest.
  bool is_in_panels = false;

  T* result = nullptr;
  std::int64_t result_stride = columns;
  // What happens to sums of float32 while they are still in registers. The addend is laid out as the result.
  const T* addend = nullptr;
  std::optional<Clamp> clamp;
};

// Uses several threads if that pays. Each sum runs in the order of k, so the result does not depend on them.
template <class T>
void combine_rows(const RowCombination<T>& job);

// The width of a tile, for elements of this many bytes.
std::int64_t panel_columns(std::size_t element_bytes);

// What `parallel_for` should count for this many multiply-adds, which vectors do many at a time.
constexpr std::int64_t cost_of_multiply_adds(std::int64_t count) { return (count / 8) + 1; }

}  // namespace nir
