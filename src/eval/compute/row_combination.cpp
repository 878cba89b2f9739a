#include "src/eval/compute/row_combination.hpp"

#include <algorithm>
#include <concepts>
#include <functional>

#include "src/eval/compute/parallel.hpp"
#include "src/eval/compute/tiles.hpp"

namespace nir {
namespace {

using tiles::Block;

// The source's part that a block of tiles reads stays in the second cache for all of the rows.
constexpr std::int64_t block_bytes = std::int64_t{1} << 18;
constexpr std::int64_t most_panels_in_block = 8;
// A block of a panel is several tiles high if that takes it to no more steps along the depth.
constexpr std::int64_t most_steps_in_block = 512;
constexpr std::int64_t line_bytes = 64;

std::int64_t tile_rows() { return tiles::most_rows(widest_vector_bytes()); }

template <class T>
tiles::BlockKernel<T> kernel_for(Factors factors) {
  tiles::BlockKernel<T> kernel = nullptr;
  if constexpr (std::floating_point<T>) {
    with_widest_bytes([&]<std::size_t Bytes> { kernel = tiles::compute_block<tiles::OnNumbers<T, Bytes>>; });
  } else {
    kernel = tiles::compute_block<tiles::OnNumbers<T, built_vector_bytes>>;
  }
  if constexpr (std::same_as<T, float>) {
    if (factors == Factors::taps) kernel = tiles::kernel_on_taps();
  } else if constexpr (std::same_as<T, std::uint32_t>) {
    if (factors == Factors::quads) kernel = tiles::kernel_on_quads();
  }
  return kernel;
}

template <class T>
void choose_prefetches(Block<T>& block, const RowCombination<T>& job, std::int64_t row, std::int64_t column) {
  constexpr std::int64_t line = line_bytes / sizeof(T);
  if (job.rows < tile_rows()) {
    const bool is_large = !job.source_starts && job.depth * job.columns > block_bytes / std::int64_t{sizeof(T)};
    if (is_large) block.steps_that_look_ahead = job.depth - tiles::rows_ahead;
  } else if (job.is_in_panels) {
    // The last few blocks of a panel share the next one among them.
    const std::int64_t part = ((job.rows - row) / block.rows) - 1;
    if (part >= block.columns / line || column + (2 * block.columns) > job.columns) return;
    block.next = block.source + (job.depth * (block.columns + (part * line)));
    block.next_step = line;
  } else if (!job.weight_row_starts && job.weight_row_stride == job.depth && job.weight_depth_stride == 1) {
    block.next = block.weights + (block.rows * job.depth);
    block.next_step = std::min(tile_rows(), job.rows - row - block.rows);
  }
}

template <class T>
Block<T> block_of(const RowCombination<T>& job, std::int64_t row, std::int64_t rows, std::int64_t column,
                  std::int64_t columns) {
  Block<T> block{job};
  block.rows = rows;
  block.columns = columns;
  if (job.weight_row_starts) {
    block.weight_row_starts += row;
  } else {
    block.weights += row * job.weight_row_stride;
  }
  if (job.bias) block.bias += row;
  if (job.column_bias) block.column_bias += column;
  block.source += job.is_in_panels ? column * job.depth : column;
  if (job.is_in_panels) block.source_stride = columns;
  block.result += (row * job.result_stride) + column;
  if (job.addend) block.addend += (row * job.result_stride) + column;
  choose_prefetches(block, job, row, column);
  return block;
}

template <class T>
std::int64_t block_columns(const RowCombination<T>& job) {
  const std::int64_t panel = panel_columns(sizeof(T));
  if (job.is_in_panels) return panel;
  // Rows that overlap are few bytes, and one strip reads nothing twice.
  if (job.source_starts || job.rows <= tile_rows()) return most_panels_in_block * panel;
  const std::int64_t panel_bytes = std::max<std::int64_t>(job.depth, 1) * panel * std::int64_t{sizeof(T)};
  return std::clamp<std::int64_t>(block_bytes / panel_bytes, 1, most_panels_in_block) * panel;
}

}  // namespace

std::int64_t panel_columns(std::size_t element_bytes) {
  return tiles::panel_vectors * static_cast<std::int64_t>(widest_vector_bytes() / element_bytes);
}

template <class T>
void combine_rows(const RowCombination<T>& job) {
  if (job.rows == 0 || job.columns == 0) return;
  const tiles::BlockKernel<T> compute = kernel_for<T>(job.factors);
  const std::int64_t width = block_columns(job);
  const std::int64_t height =
      tile_rows() * (job.is_in_panels ? std::max<std::int64_t>(most_steps_in_block / (job.depth + 1), 1) : 1);
  if (job.rows <= height && job.columns <= width) return compute(Block<T>{job}, 0);
  // The last block also takes what would not fill a vector, unless that is a panel of its own.
  const auto lanes = static_cast<std::int64_t>(widest_vector_bytes() / sizeof(T));
  const std::int64_t across = std::max<std::int64_t>((job.columns + width - (job.is_in_panels ? 1 : lanes)) / width, 1);
  const std::int64_t down = (job.rows + height - 1) / height;

  const auto work = [&](std::int64_t begin, std::int64_t end) {
    for (std::int64_t block = begin; block < end; ++block) {
      const std::int64_t row = block % down * height;
      const std::int64_t column = block / down * width;
      const std::int64_t columns = block / down + 1 == across ? job.columns - column : width;
      compute(block_of(job, row, std::min(height, job.rows - row), column, columns), 0);
    }
  };
  const std::int64_t block_size = std::min(job.rows, height) * std::clamp(job.columns, lanes, width);
  parallel_for(across * down, cost_of_multiply_adds(block_size * job.depth), std::cref(work));
}

template void combine_rows(const RowCombination<float>&);
template void combine_rows(const RowCombination<double>&);
template void combine_rows(const RowCombination<std::uint32_t>&);
template void combine_rows(const RowCombination<std::uint64_t>&);

}  // namespace nir
