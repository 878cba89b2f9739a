#include "src/eval/compute/row_combination.hpp"

#include <algorithm>
#include <array>
#include <concepts>
#include <functional>

#include "src/eval/compute/parallel.hpp"
#include "src/eval/compute/quad_products.hpp"
#include "src/eval/compute/vectors.hpp"

namespace nir {
namespace {

// The largest tile, whose sums just leave room in the registers for its operands.
constexpr int most_rows = vector_bytes == 64 ? 8 : 4;
constexpr int panel_vectors = 3;

// A lower tile is wider, to keep the multipliers busy.
constexpr int tile_vectors(int rows) {
  if (rows == 1) return 8;
  return rows == most_rows ? panel_vectors : 4;
}

// The source's part that a block of tiles reads stays in the second cache for all of the rows.
constexpr std::int64_t block_bytes = std::int64_t{1} << 18;
constexpr std::int64_t most_panels_in_block = 8;
constexpr std::int64_t rows_ahead = 16;

// A part of a product that one thread computes at a time. It prefetches the operand that comes from main memory.
template <class T>
struct Block : RowCombination<T> {
  // With many rows those are the weights: each step along the depth asks for a little more of the next block's.
  const T* next_weights = this->weights;
  std::int64_t next_rows = 0;
  // With few it is a large source: so many steps ask for the row that is `rows_ahead` further on.
  std::int64_t steps_that_look_ahead = 0;

  const T* source_row(std::int64_t k) const {
    return this->source + (this->source_starts ? this->source_starts[k] : k * this->source_stride);
  }

  template <int rows, int vectors>
  [[gnu::always_inline]] void prefetch(std::int64_t k, const T* source) const {
    if constexpr (rows == most_rows) {
      __builtin_prefetch(next_weights + (k * next_rows), 0, 2);
    } else if (k < steps_that_look_ahead) {
#pragma GCC unroll 8
      for (int i = 0; i < vectors; ++i) {
        __builtin_prefetch(source + (rows_ahead * this->source_stride) + (i * most_lanes<T>));
      }
    }
  }
};

template <class T>
struct OnNumbers {
  using Job = Block<T>;
  using Element = T;
  // Networks hardly multiply wide integers, and each size of tile takes time to compile.
  static constexpr int rows = std::floating_point<T> ? most_rows : 1;

  static auto multiply_add(auto sums, T weight, auto values) { return sums + (weight * values); }
};

struct OnQuads {
  using Job = Block<std::uint32_t>;
  using Element = std::uint32_t;
  static constexpr int rows = most_rows;

  template <class Words>
  static Words multiply_add(Words sums, std::uint32_t weight, Words values) {
    return add_quad_products(sums, Words{} + weight, values);
  }
};

template <class T, class Values, std::size_t count>
[[gnu::always_inline]] inline void clamp_all(std::array<Values, count>& sums, Clamp clamp) {
  // Unlike a sum with zero, this keeps the sign of a bound of -0.
  const Values low = T{clamp.low} - Values{};
  const Values high = T{clamp.high} - Values{};
#pragma GCC unroll 32
  for (Values& sum : sums) {
    sum = sum < low ? low : sum;
    sum = high < sum ? high : sum;
  }
}

// Where the columns end within the tile, its last vector moves back, and computes some of them again.
template <class On, int lanes, int rows, int vectors>
[[gnu::noinline]] void compute_tile(const typename On::Job& job, std::int64_t row, std::int64_t column) {
  using T = On::Element;
  using Values = Vector<T, lanes>;
  const std::int64_t last = std::min(std::int64_t{vectors - 1} * lanes, job.columns - lanes - column);
  const auto place = [last](std::int64_t vector) { return vector + 1 == vectors ? last : vector * lanes; };

  std::array<Values, std::size_t{rows} * vectors> sums;
#pragma GCC unroll 32
  for (int i = 0; i < rows * vectors; ++i) sums[i] = Values{} + (job.bias ? job.bias[row + (i / vectors)] : T{});
  const T* weights = job.weights + (row * job.weight_row_stride);
  for (std::int64_t k = 0; k < job.depth; ++k) {
    const T* source = job.source_row(k) + column;
    job.template prefetch<rows, vectors>(k, source);
    std::array<Values, vectors> values;
#pragma GCC unroll 8
    for (int i = 0; i < vectors; ++i) values[i] = load_vector<lanes>(source + place(i));
#pragma GCC unroll 32
    for (int i = 0; i < rows * vectors; ++i) {
      const T weight = weights[(i / vectors * job.weight_row_stride) + (k * job.weight_depth_stride)];
      sums[i] = On::multiply_add(sums[i], weight, values[i % vectors]);
    }
  }
  if constexpr (std::floating_point<T>) {
    if (job.clamp) clamp_all<T>(sums, *job.clamp);
  }
  T* const result = job.result + (row * job.result_stride) + column;
  const std::int64_t stride = job.result_stride;
#pragma GCC unroll 32
  for (int i = 0; i < rows * vectors; ++i) store_vector(sums[i], result + (i / vectors * stride) + place(i % vectors));
}

// The widest tiles that fit, and then narrower ones.
template <class On, int lanes, int rows, int vectors>
void compute_strip(const typename On::Job& job, std::int64_t row, std::int64_t column) {
  constexpr std::int64_t width = std::int64_t{vectors} * lanes;
  for (; column + width - lanes < job.columns; column += width) {
    compute_tile<On, lanes, rows, vectors>(job, row, column);
  }
  if constexpr (vectors > 1) compute_strip<On, lanes, rows, std::min(vectors - 1, 4)>(job, row, column);
}

// The highest strips that fit, and then lower ones.
template <class On, int lanes = most_lanes<typename On::Element>, int rows = On::rows>
void compute_block(const typename On::Job& job, std::int64_t row = 0) {
  constexpr bool is_widest = lanes == most_lanes<typename On::Element>;
  if constexpr (lanes > 1 && rows == On::rows) {
    if (job.columns < lanes) return compute_block<On, lanes / 2>(job);
  }
  for (; row + rows <= job.rows; row += rows) {
    compute_strip<On, lanes, rows, is_widest ? tile_vectors(rows) : 1>(job, row, 0);
  }
  if constexpr (rows > 1) compute_block<On, lanes, is_widest ? rows / 2 : 1>(job, row);
}

template <class T>
void compute_block(const Block<T>& job) {
  if constexpr (std::same_as<T, OnQuads::Element>) {
    if (job.factors == Factors::quads) return compute_block<OnQuads>(job, 0);
  }
  compute_block<OnNumbers<T>>(job, 0);
}

template <class T>
Block<T> block_of(const RowCombination<T>& job, std::int64_t row, std::int64_t column, std::int64_t columns) {
  Block<T> block{job};
  block.rows = std::min<std::int64_t>(most_rows, job.rows - row);
  block.columns = columns;
  block.weights += row * job.weight_row_stride;
  if (job.bias) block.bias += row;
  block.source += job.is_in_panels ? column * job.depth : column;
  block.result += (row * job.result_stride) + column;
  if (job.rows < most_rows && !job.source_starts && job.depth * job.columns > block_bytes / std::int64_t{sizeof(T)}) {
    block.steps_that_look_ahead = job.depth - rows_ahead;
  }
  if (job.is_in_panels) {
    block.source_stride = columns;
  } else if (job.weight_row_stride == job.depth && job.weight_depth_stride == 1) {
    block.next_weights = block.weights + (block.rows * job.depth);
    block.next_rows = std::min<std::int64_t>(most_rows, job.rows - row - block.rows);
  }
  return block;
}

template <class T>
std::int64_t block_columns(const RowCombination<T>& job) {
  const std::int64_t panel = panel_columns(sizeof(T));
  if (job.is_in_panels) return panel;
  // Rows that overlap are few bytes, and one strip reads nothing twice.
  if (job.source_starts || job.rows <= most_rows) return most_panels_in_block * panel;
  const std::int64_t panel_bytes = std::max<std::int64_t>(job.depth, 1) * panel_vectors * vector_bytes;
  return std::clamp<std::int64_t>(block_bytes / panel_bytes, 1, most_panels_in_block) * panel;
}

}  // namespace

std::int64_t panel_columns(std::size_t element_bytes) {
  return panel_vectors * (vector_bytes / static_cast<std::int64_t>(element_bytes));
}

template <class T>
void combine_rows(const RowCombination<T>& job) {
  if (job.rows == 0 || job.columns == 0) return;
  const std::int64_t width = block_columns(job);
  if (job.rows <= most_rows && job.columns <= width) return compute_block(Block<T>{job});
  // The last block also takes what would not fill a vector, unless that is a panel of its own.
  const std::int64_t least_columns = job.is_in_panels ? 1 : most_lanes<T>;
  const std::int64_t across = std::max<std::int64_t>((job.columns + width - least_columns) / width, 1);
  const std::int64_t down = (job.rows + most_rows - 1) / most_rows;

  const auto work = [&](std::int64_t begin, std::int64_t end) {
    for (std::int64_t block = begin; block < end; ++block) {
      const std::int64_t column = block / down * width;
      const std::int64_t columns = block / down + 1 == across ? job.columns - column : width;
      compute_block(block_of(job, block % down * most_rows, column, columns));
    }
  };
  const std::int64_t block_size =
      std::min<std::int64_t>(job.rows, most_rows) * std::clamp<std::int64_t>(job.columns, most_lanes<T>, width);
  parallel_for(across * down, cost_of_multiply_adds(block_size * job.depth), std::cref(work));
}

template void combine_rows(const RowCombination<float>&);
template void combine_rows(const RowCombination<double>&);
template void combine_rows(const RowCombination<std::uint32_t>&);
template void combine_rows(const RowCombination<std::uint64_t>&);

}  // namespace nir
