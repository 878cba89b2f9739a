#pragma once

#include <cstdint>

namespace nir {

// A matrix product whose right operand is any choice of rows, which may overlap, read where they lie:
//
//   result[row][column] = bias[row] + sum over k of weights[row][k] * source[start of row k + column]
//
// Nothing is packed or allocated, so it suits convolutions, small matrices and integers.
// `T` is float, double, or (so that sums wrap) std::uint32_t or std::uint64_t.
template <class T>
struct RowCombination {
  std::int64_t rows = 0;
  std::int64_t depth = 0;
  std::int64_t columns = 0;

  const T* weights = nullptr;
  std::int64_t weight_row_stride = depth;
  std::int64_t weight_depth_stride = 1;
  const T* bias = nullptr;  // none if null

  const T* source = nullptr;
  const std::int64_t* source_starts = nullptr;  // if null, row k starts at `k * source_stride`
  std::int64_t source_stride = columns;

  T* result = nullptr;
  std::int64_t result_stride = columns;
};

// Uses several threads if that pays. Each sum runs in the order of k, so the result does not depend on them.
template <class T>
void combine_rows(const RowCombination<T>& job);

// What `parallel_for` should count for this many multiply-adds, which vectors do many at a time.
constexpr std::int64_t cost_of_multiply_adds(std::int64_t count) { return (count / 8) + 1; }

}  // namespace nir
