#include "src/eval/row_combination.hpp"

#include <algorithm>
#include <array>
#include <cstring>
#include <functional>

#include "src/eval/parallel.hpp"

namespace nir {
namespace {

#ifdef __AVX512F__
constexpr int vector_bytes = 64;
constexpr int tile_rows = 8;
#elifdef __AVX__
constexpr int vector_bytes = 32;
constexpr int tile_rows = 4;
#else
constexpr int vector_bytes = 16;
constexpr int tile_rows = 4;
#endif

// As many as keep a tile's sums in registers and the multipliers busy.
constexpr int tile_vectors(int rows) {
  if (rows == 1) return 8;
  return rows == tile_rows ? 3 : 4;
}

// The source's part that a block reads stays in the cache for all of its rows.
constexpr std::int64_t block_vectors = 24;

template <class T, int lanes>
struct VectorOf {
  using Type [[gnu::vector_size(lanes * sizeof(T))]] = T;
};

// Where the columns end within the tile, its last vector moves back, and computes some of them again.
template <class T, int lanes, int rows, int vectors>
[[gnu::noinline]] void compute_tile(const RowCombination<T>& job, std::int64_t row, std::int64_t column) {
  using Vector = VectorOf<T, lanes>::Type;
  const std::int64_t last = std::min(std::int64_t{vectors - 1} * lanes, job.columns - lanes - column);
  const auto place = [last](std::int64_t vector) { return vector + 1 == vectors ? last : vector * lanes; };

  std::array<std::array<Vector, vectors>, rows> sums;
#pragma GCC unroll 32
  for (int i = 0; i < rows * vectors; ++i) {
    sums[i / vectors][i % vectors] = Vector{} + (job.bias ? job.bias[row + (i / vectors)] : T{});
  }
  const T* weights = job.weights + (row * job.weight_row_stride);
  for (std::int64_t k = 0; k < job.depth; ++k) {
    const T* source = job.source + column + (job.source_starts ? job.source_starts[k] : k * job.source_stride);
    std::array<Vector, vectors> values;
#pragma GCC unroll 8
    for (int i = 0; i < vectors; ++i) std::memcpy(&values[i], source + place(i), sizeof(Vector));
#pragma GCC unroll 32
    for (int i = 0; i < rows * vectors; ++i) {
      const T weight = weights[(i / vectors * job.weight_row_stride) + (k * job.weight_depth_stride)];
      sums[i / vectors][i % vectors] += weight * values[i % vectors];
    }
  }
  T* const result = job.result + (row * job.result_stride) + column;
  const std::int64_t stride = job.result_stride;
#pragma GCC unroll 32
  for (int i = 0; i < rows * vectors; ++i) {
    const Vector sum = sums[i / vectors][i % vectors];
    std::memcpy(result + (i / vectors * stride) + place(i % vectors), &sum, sizeof(Vector));
  }
}

// The widest tiles that fit, and then narrower ones.
template <class T, int lanes, int rows, int vectors>
void compute_strip(const RowCombination<T>& job, std::int64_t row, std::int64_t column) {
  constexpr std::int64_t width = std::int64_t{vectors} * lanes;
  for (; column + width - lanes < job.columns; column += width) compute_tile<T, lanes, rows, vectors>(job, row, column);
  if constexpr (vectors > 1) compute_strip<T, lanes, rows, std::min(vectors - 1, 4)>(job, row, column);
}

template <class T, int lanes, int rows = tile_rows>
void compute_block(const RowCombination<T>& job, std::int64_t row = 0) {
  constexpr bool is_widest = lanes * sizeof(T) == vector_bytes;
  if constexpr (lanes > 1 && rows == tile_rows) {
    if (job.columns < lanes) return compute_block<T, lanes / 2>(job);
  }
  for (; row + rows <= job.rows; row += rows) {
    compute_strip<T, lanes, rows, is_widest ? tile_vectors(rows) : 1>(job, row, 0);
  }
  if constexpr (rows > 1) compute_block<T, lanes, is_widest ? rows / 2 : 1>(job, row);
}

template <class T>
RowCombination<T> part_of(RowCombination<T> job, std::int64_t row, std::int64_t rows, std::int64_t column,
                          std::int64_t columns) {
  job.rows = std::min(rows, job.rows - row);
  job.columns = columns;
  job.weights += row * job.weight_row_stride;
  if (job.bias) job.bias += row;
  job.source += column;
  job.result += (row * job.result_stride) + column;
  return job;
}

}  // namespace

template <class T>
void combine_rows(const RowCombination<T>& job) {
  constexpr int lanes = vector_bytes / sizeof(T);
  constexpr std::int64_t width = block_vectors * lanes;
  if (job.rows == 0 || job.columns == 0) return;
  // The last block also takes what would not fill a vector.
  const std::int64_t column_blocks = std::max<std::int64_t>((job.columns + width - lanes) / width, 1);
  const std::int64_t row_blocks = (job.rows + tile_rows - 1) / tile_rows;
  if (column_blocks * row_blocks == 1) return compute_block<T, lanes>(job);

  const auto work = [&](std::int64_t begin, std::int64_t end) {
    for (std::int64_t block = begin; block < end; ++block) {
      const std::int64_t column = block / row_blocks * width;
      const std::int64_t columns = block / row_blocks + 1 == column_blocks ? job.columns - column : width;
      compute_block<T, lanes>(part_of(job, block % row_blocks * tile_rows, tile_rows, column, columns));
    }
  };
  const std::int64_t block_size =
      std::min<std::int64_t>(job.rows, tile_rows) * std::clamp<std::int64_t>(job.columns, lanes, width);
  parallel_for(column_blocks * row_blocks, cost_of_multiply_adds(block_size * job.depth), std::cref(work));
}

template void combine_rows(const RowCombination<float>&);
template void combine_rows(const RowCombination<double>&);
template void combine_rows(const RowCombination<std::uint32_t>&);
template void combine_rows(const RowCombination<std::uint64_t>&);

}  // namespace nir
