#include "src/eval/compute/convolver.hpp"

#include <algorithm>
#include <concepts>
#include <cstddef>
#include <functional>
#include <limits>
#include <ranges>
#include <span>

#include "src/eval/compute/broadcast.hpp"
#include "src/eval/compute/depthwise.hpp"
#include "src/eval/compute/dispatch.hpp"
#include "src/eval/compute/matrix_product.hpp"
#include "src/eval/compute/parallel.hpp"
#include "src/vectors/vector.hpp"

namespace nir {
namespace {

// With one position there are no columns to fill a vector, but each output is the dot product of two rows.
void multiply_as_vectors(const Tensor& input, const Tensor& weights, const Tensor* bias, Tensor& result) {
  MatrixProduct(input.extents(), weights, true)(input, result);
  if (!bias) return;
  dispatch_floats(result.element_type(), [&]<class T>() {
    const std::span<const T> addends = bias->values<T>();
    for (std::span<T> sums = result.writable<T>(); !sums.empty(); sums = sums.subspan(addends.size())) {
      std::ranges::transform(sums, addends, sums.begin(), std::plus());
    }
  });
}

// For what has not happened in the registers.
void add_and_clamp(Tensor& result, const Tensor* addend, std::optional<Clamp> clamp) {
  if (!addend && !clamp) return;
  constexpr float infinity = std::numeric_limits<float>::infinity();
  const Clamp bounds = clamp.value_or(Clamp{.low = -infinity, .high = infinity});
  dispatch_floats(result.element_type(), [&]<class T>() {
    const auto finish = [bounds](T sum, T term) {
      return std::min<T>(std::max<T>(sum + term, bounds.low), bounds.high);
    };
    map_elements<T, T, T>(result, finish, result, addend ? *addend : Tensor::scalar(-T{0}));
  });
}

}  // namespace

void fill_with_bias(Tensor& result, const Tensor* bias) {
  broadcast_into(result, bias ? per_channel(*bias, result.rank() - 2) : Tensor::zeros(result.element_type(), {}));
}

Convolver::Convolver(const WindowAttributes& attributes, std::int64_t groups, const Extents& input,
                     const Extents& weights)
    : images_(input[0]), groups_(groups), channels_(weights[1]), filters_(weights[0] / groups) {
  if (images_ == 0 || channels_ == 0 || filters_ == 0) return;
  const Window window = resolve_window(attributes, spatial(input), spatial(weights));
  if (volume(window, &WindowAxis::output) == 0) return;
  bands_ = Bands(window, {.channels = channels_, .filters = filters_});
  if (filters_ == 1) row_starts_.assign_range(bands_.writes | std::views::transform(&Run::in_image));
  if (!bands_.is_pointwise) term_starts_ = bands_.term_starts(channels_, bands_.grids_size, 1);
}

void Convolver::operator()(const Operands& operands, Tensor& result, BufferPool& buffers) const {
  if (result.size() == 0 || channels_ == 0) {
    fill_with_bias(result, operands.bias);
  } else if (bands_.is_pointwise && bands_.output_size == 1 && groups_ == 1) {
    multiply_as_vectors(operands.input.reshaped({images_, channels_}), operands.weights.reshaped({filters_, channels_}),
                        operands.bias, result);
  } else {
    const bool ends_in_registers = operands.addend == nullptr && result.element_type() == ElementType::float32;
    Operands own = operands;
    if (!ends_in_registers) own.clamp.reset();
    dispatch_floats(result.element_type(), [&]<class T>() { convolve(own, result.writable<T>().data(), buffers); });
    if (ends_in_registers) return;
  }
  add_and_clamp(result, operands.addend, operands.clamp);
}

template <class T>
void Convolver::convolve(const Operands& operands, T* result, BufferPool& buffers) const {
  const T* const input = operands.input.values<T>().data();
  const T* const weights = operands.weights.values<T>().data();
  const T* const bias = operands.bias ? operands.bias->values<T>().data() : nullptr;
  const std::int64_t depth = channels_ * std::ssize(bands_.tap_starts);
  const std::int64_t parts = images_ * groups_;
  const auto job_of = [&](std::int64_t part) {
    const std::int64_t filter = part % groups_ * filters_;
    return RowCombination<T>{.rows = filters_,
                             .depth = depth,
                             .columns = bands_.output_size,
                             .factors = Factors::taps,
                             .weights = weights + (filter * depth),
                             .bias = bias ? bias + filter : nullptr,
                             .source = input + (part * channels_ * bands_.input_size),
                             .result = result + (part * filters_ * bands_.output_size),
                             .clamp = operands.clamp};
  };
  if (bands_.is_pointwise) {
    return parallel_for(parts, cost_of_multiply_adds(filters_ * depth * bands_.output_size),
                        [&](std::int64_t begin, std::int64_t end) {
                          for (std::int64_t part = begin; part < end; ++part) combine_rows(job_of(part));
                        });
  }
  const std::int64_t columns = bands_.bands.front().columns;
  const auto work = [&](std::int64_t begin, std::int64_t end) {
    Tensor grid_storage = buffers.take(element_type_of<T>, {channels_, bands_.grids_size});
    Tensor sum_storage = buffers.take(element_type_of<T>, {filters_, columns});
    const std::span<T> grids = grid_storage.writable<T>();
    for (std::int64_t task = begin; task < end; ++task) {
      // The padding stays as it is for all parts of a band.
      if (task == begin || task % parts == 0) std::ranges::fill(grids, 0);
      convolve_band(bands_.bands[task / parts], job_of(task % parts), grids.data(), sum_storage.writable<T>().data());
    }
  };
  const std::int64_t cost =
      cost_of_multiply_adds(filters_ * depth * columns) + (channels_ * bands_.grids_size) + (filters_ * columns);
  parallel_for(std::ssize(bands_.bands) * parts, cost, std::cref(work));
}

template <class T>
void Convolver::convolve_band(const Bands::Band& band, RowCombination<T> job, T* grids, T* sums) const {
  bands_.sample_planes(band, job.source, channels_, grids);
  T* const outputs = job.result + band.first_output;
  const bool has_gaps = band.columns > band.outputs;
  if constexpr (std::same_as<T, float>) {
    if (has_gaps && filters_ == 1) {
      const std::int64_t length = bands_.writes.front().length;
      return convolve_depthwise<float>({.length = length,
                                        .is_one_channel = true,
                                        .row_starts = std::span(row_starts_).first(band.outputs / length),
                                        .tap_starts = term_starts_,
                                        .source = grids,
                                        .weights = job.weights,
                                        .bias = job.bias,
                                        .result = outputs,
                                        .clamp = job.clamp});
    }
  }
  job.columns = band.columns;
  job.source = grids;
  job.source_starts = term_starts_.data();
  job.result = has_gaps ? sums : outputs;
  if (has_gaps) job.result_stride = band.columns;
  combine_rows(job);
  if (!has_gaps) return;
  with_widest_vectors([&]<std::size_t Bytes> {
    for (std::int64_t filter = 0; filter < filters_; ++filter) {
      const T* const from = sums + (filter * band.columns);
      T* const to = outputs + (filter * bands_.output_size);
      for (const Run run : bands_.writes) {
        if (run.in_image >= band.columns) break;
        copy_in_vectors<Bytes>(from + run.in_image, run.length, to + run.in_grid);
      }
    }
  });
}

}  // namespace nir
