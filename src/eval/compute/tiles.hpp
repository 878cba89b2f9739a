#pragma once

#include <algorithm>
#include <array>
#include <concepts>
#include <cstddef>
#include <cstdint>

#include "src/eval/compute/row_combination.hpp"
#include "src/vectors/vector.hpp"

// The inner loops of a `RowCombination`, whose sums stay in registers.
namespace nir::tiles {

// The largest tile, whose sums just leave room in the registers for its operands.
constexpr int most_rows(std::size_t vector_bytes) { return vector_bytes == 64 ? 8 : 4; }
inline constexpr int panel_vectors = 3;

inline constexpr std::int64_t rows_ahead = 16;

// A part of a product that one thread computes at a time. It prefetches the operand that comes from main memory.
template <class T>
struct Block : RowCombination<T> {
  // With many rows, each step along the depth asks for a little more of what the next block needs.
  const T* next = this->weights;
  std::int64_t next_step = 0;
  // With few it is a large source: so many steps ask for the row that is `rows_ahead` further on.
  std::int64_t steps_that_look_ahead = 0;

  const T* weight_row(std::int64_t row) const {
    return this->weights + (this->weight_row_starts ? this->weight_row_starts[row] : row * this->weight_row_stride);
  }
};

template <class T, std::size_t Bytes>
struct OnNumbers {
  using Element = T;
  static constexpr std::size_t bytes = Bytes;
  // Networks hardly multiply wide integers, and each size of tile takes time to compile.
  static constexpr int rows = std::floating_point<T> ? most_rows(Bytes) : 1;

  static void multiply_add(auto& sums, T weight, const auto& values) { sums = sums + (weight * values); }
  static void compiled(const auto& work) { compiled_for<Bytes>(work); }
};

template <class Way, std::size_t Bytes>
struct OnQuads {
  using Element = std::uint32_t;
  static constexpr std::size_t bytes = Bytes;
  static constexpr int rows = most_rows(Bytes);

  template <class Words>
  static void multiply_add(Words& sums, std::uint32_t weight, const Words& values) {
    Way::add(sums, weight, values);
  }
  static void compiled(const auto& work) { Way::template compiled<Bytes>(work); }
};

template <class On, int rows, int vectors, class T>
void prefetch(const Block<T>& job, std::int64_t k, const T* source) {
  if constexpr (rows == most_rows(On::bytes)) {
    __builtin_prefetch(job.next + (k * job.next_step), 0, 2);
  } else if (k < job.steps_that_look_ahead) {
#pragma GCC unroll 8
    for (int i = 0; i < vectors; ++i) {
      __builtin_prefetch(source + (rows_ahead * job.source_stride) + (i * lanes_of<T, On::bytes>));
    }
  }
}

// The rows of the result are too short for the processor to see them coming.
template <class T>
[[gnu::always_inline]] inline void prefetch_ends(const Block<T>& job, std::int64_t at) {
  __builtin_prefetch(job.result + at, 1);
  if (job.addend) __builtin_prefetch(job.addend + at);
}

template <class T>
T bias_of(const Block<T>& job, std::int64_t row) {
  return job.bias ? job.bias[row] : T{};
}

// Where the columns end within the tile, its last vector moves back, and computes some of them again.
template <class On, int lanes, int rows, int vectors, class T>
void multiply(const Block<T>& job, std::int64_t row, std::int64_t column) {
  using Values = Vector<T, lanes>;
  const std::int64_t last = std::min(std::int64_t{vectors - 1} * lanes, job.columns - lanes - column);
  const auto place = [last](std::int64_t vector) { return vector + 1 == vectors ? last : vector * lanes; };
  const auto for_each_sum = [](const auto& visit) {
#pragma GCC unroll 32
    for (int i = 0; i < rows * vectors; ++i) visit(i, i / vectors, i % vectors);
  };

  const std::int64_t stride = job.result_stride;
  const std::int64_t corner = (row * stride) + column;
  if constexpr (rows == most_rows(On::bytes)) {
    for_each_sum([&](int, int r, int v) { prefetch_ends(job, corner + (r * stride) + place(v)); });
  }
  std::array<Values, std::size_t{rows} * vectors> sums;
  if (job.column_bias) {
    for_each_sum(
        [&](int i, int, int v) { sums[i] = Values{} + load_vector<lanes>(job.column_bias + column + place(v)); });
  } else {
    for_each_sum([&](int i, int r, int) { sums[i] = Values{} + bias_of(job, row + r); });
  }
  std::array<const T*, rows> weights;
#pragma GCC unroll 8
  for (int r = 0; r < rows; ++r) weights[r] = job.weight_row(row + r);
  const auto step = [&](std::int64_t k, const T* source, std::int64_t start) {
    prefetch<On, rows, vectors>(job, k, source);
    std::array<Values, vectors> values;
#pragma GCC unroll 8
    for (int v = 0; v < vectors; ++v) values[v] = load_vector<lanes>(source + place(v));
    for_each_sum([&](int i, int r, int v) { On::multiply_add(sums[i], weights[r][start], values[v]); });
  };
  // One loop for all would run out of registers.
  const T* source = job.source + column;
  if (job.weight_starts) {
    for (std::int64_t k = 0; k < job.depth; ++k) step(k, source + (k * job.source_stride), job.weight_starts[k]);
  } else if (job.source_starts) {
    for (std::int64_t k = 0; k < job.depth; ++k) step(k, source + job.source_starts[k], k);
  } else {
    for (std::int64_t k = 0; k < job.depth; ++k) step(k, source + (k * job.source_stride), k * job.weight_depth_stride);
  }
  if constexpr (std::same_as<T, float>) {
    if (job.addend) {
      for_each_sum(
          [&](int i, int r, int v) { sums[i] += load_vector<lanes>(job.addend + corner + (r * stride) + place(v)); });
    }
    if (const std::optional<Clamp> clamp = job.clamp) {
      for_each_sum([&](int i, int, int) { sums[i] = map_lanes<lanes>(*clamp, sums[i]); });
    }
  }
  T* const result = job.result + corner;
  for_each_sum([&](int i, int r, int v) { store_vector(sums[i], result + (r * stride) + place(v)); });
}

template <class On, int lanes, int rows, int vectors, class T>
[[gnu::noinline, gnu::flatten]] void compute_tile(const Block<T>& job, std::int64_t row, std::int64_t column) {
  On::compiled([&] { multiply<On, lanes, rows, vectors>(job, row, column); });
}

// The widest tiles that fit, and then narrower ones.
template <class On, int lanes, int rows, int vectors, class T>
void compute_strip(const Block<T>& job, std::int64_t row, std::int64_t column) {
  constexpr std::int64_t width = std::int64_t{vectors} * lanes;
  for (; column + width - lanes < job.columns; column += width) {
    compute_tile<On, lanes, rows, vectors>(job, row, column);
  }
  if constexpr (vectors > 1) compute_strip<On, lanes, rows, std::min(vectors - 1, 4)>(job, row, column);
}

// A lower tile is wider, to keep the multipliers busy.
constexpr int tile_vectors(int rows, std::size_t vector_bytes) {
  if (rows == 1) return 8;
  return rows == most_rows(vector_bytes) ? panel_vectors : 4;
}

// The highest strips that fit, and then lower ones.
template <class On, int lanes = lanes_of<typename On::Element, On::bytes>, int rows = On::rows>
void compute_block(const Block<typename On::Element>& job, std::int64_t row) {
  constexpr bool is_widest = lanes == lanes_of<typename On::Element, On::bytes>;
  if constexpr (lanes > 1 && rows == On::rows) {
    if (job.columns < lanes) return compute_block<On, lanes / 2>(job, 0);
  }
  for (; row + rows <= job.rows; row += rows) {
    compute_strip<On, lanes, rows, is_widest ? tile_vectors(rows, On::bytes) : 1>(job, row, 0);
  }
  if constexpr (rows > 1) compute_block<On, lanes, is_widest ? rows / 2 : 1>(job, row);
}

// What computes a block from a row on, with the widest vectors of the machine.
template <class T>
using BlockKernel = void (*)(const Block<T>&, std::int64_t);

BlockKernel<float> kernel_on_taps();
BlockKernel<std::uint32_t> kernel_on_quads();

}  // namespace nir::tiles
