#include "src/eval/compute/convolver.hpp"

#include <algorithm>
#include <array>
#include <cstddef>
#include <functional>
#include <numeric>
#include <ranges>
#include <span>
#include <type_traits>
#include <utility>

#include "src/eval/compute/activation_function.hpp"
#include "src/eval/compute/broadcast.hpp"
#include "src/eval/compute/dispatch.hpp"
#include "src/eval/compute/matrix_product.hpp"
#include "src/eval/compute/parallel.hpp"
#include "src/eval/compute/vectors.hpp"

namespace nir {
namespace {

// A band's grids and results should stay in the second cache, and its rows should fill several tiles.
constexpr std::int64_t band_elements = std::int64_t{1} << 16;
constexpr std::int64_t least_band_columns = 192;

// How grids sample one axis. Taps that are `phases` apart read the same grid, shifted.
struct GridAxis : WindowAxis {
  std::int64_t phases = kernel;

  std::int64_t shift(std::int64_t tap) const { return tap / phases * phases * dilation / stride; }
  std::int64_t halo() const { return shift(kernel - 1); }
  std::int64_t length() const { return output + halo(); }
};

using Grids = std::vector<GridAxis>;

// Taps share grids unless the halo would outweigh the outputs. That of an inner axis is also computed, in vain.
GridAxis sampling(const WindowAxis& axis, bool is_outermost) {
  const GridAxis shared{axis, std::min(axis.kernel, axis.stride / std::gcd(axis.stride, axis.dilation))};
  const bool pays =
      is_outermost ? shared.halo() / axis.output < axis.kernel / shared.phases : shared.halo() <= axis.output / 2;
  return pays ? shared : GridAxis{axis};
}

bool is_pointwise(const WindowAxis& axis) {
  return axis.kernel == 1 && axis.pad_begin == 0 && axis.input == axis.output && (axis.stride == 1 || axis.input == 1);
}

Extents lengths_of(const Grids& grids) {
  Extents lengths;
  for (const GridAxis& axis : grids) lengths.push_back(axis.length());
  return lengths;
}

// The elements of all of one channel's grids.
std::int64_t size_of(const Grids& grids) {
  Extents extents = lengths_of(grids);
  for (const GridAxis& axis : grids) extents.push_back(axis.phases);
  return element_count(extents);
}

// Builds the runs axis by axis, from the innermost.
std::vector<Run> runs_of(const Grids& grids) {
  std::vector<Run> runs{{.in_grid = 0, .in_image = 0, .length = 1}};
  std::int64_t phase_pitch = element_count(lengths_of(grids));
  std::int64_t grid_pitch = 1;
  std::int64_t image_pitch = 1;
  for (const GridAxis& axis : std::views::reverse(grids)) {
    const std::vector<Run> inner = std::exchange(runs, {});
    for (std::int64_t phase = 0; phase < axis.phases; ++phase) {
      const IndexRange inside = indices_within(axis.position(0, phase), axis.stride, axis.length(), axis.input);
      const std::int64_t length = &axis == &grids.back() ? inside.size() : 1;
      for (std::int64_t i = inside.begin; i < inside.end; i += length) {
        for (const Run& run : inner) {
          runs.push_back({.in_grid = run.in_grid + (phase * phase_pitch) + (i * grid_pitch),
                          .in_image = run.in_image + (axis.position(i, phase) * image_pitch),
                          .length = run.length * length});
        }
      }
    }
    phase_pitch *= axis.phases;
    grid_pitch *= axis.length();
    image_pitch *= axis.input;
  }
  return runs;
}

// Where each tap of each channel starts to read, in the order of the weights.
std::vector<std::int64_t> tap_starts_of(const Grids& grids, std::int64_t channels) {
  std::vector<std::int64_t> starts{0};
  const auto repeat = [&](std::int64_t count, const auto& offset_of) {
    const std::size_t inner = starts.size();
    for (std::int64_t index = 1; index < count; ++index) {
      for (std::size_t i = 0; i < inner; ++i) starts.push_back(starts[i] + offset_of(index));
    }
  };
  std::int64_t phase_pitch = element_count(lengths_of(grids));
  std::int64_t grid_pitch = 1;
  for (const GridAxis& axis : std::views::reverse(grids)) {
    repeat(axis.kernel,
           [&](std::int64_t tap) { return (tap % axis.phases * phase_pitch) + (axis.shift(tap) * grid_pitch); });
    phase_pitch *= axis.phases;
    grid_pitch *= axis.length();
  }
  repeat(channels, [&](std::int64_t channel) { return channel * phase_pitch; });
  return starts;
}

// The outputs as runs of a dense grid, whose image is the columns that are computed.
std::vector<Run> output_runs(const Grids& grids) {
  Grids dense;
  for (const GridAxis& axis : grids) dense.push_back({{.input = axis.length(), .output = axis.output}});
  return runs_of(dense);
}

// The outputs on the outermost axis that one band holds.
std::int64_t band_height(Grids grids, std::int64_t channels, std::int64_t filters) {
  const GridAxis outer = grids.front();
  grids.erase(grids.begin());
  const std::int64_t pitch = element_count(lengths_of(grids));
  const std::int64_t row_elements =
      element_count(std::array{size_of(grids), outer.phases, channels}) + (filters * pitch);
  const std::int64_t most =
      std::max({band_elements / row_elements, (least_band_columns + pitch - 1) / pitch, outer.halo()});
  std::int64_t bands = (outer.output + most - 1) / most;
  if (bands > 1) bands += bands % 2;  // for threads to share evenly
  return (outer.output + bands - 1) / bands;
}

// Rows are often too short for `memcpy`, or for the compiler's own vector loops.
template <int step, class T>
[[gnu::always_inline]] inline void copy_run(const T* from, std::int64_t length, T* to) {
  for_each_vector<most_lanes<T>>(
      length, [=]<int lanes>(std::int64_t i) { store_vector(load_vector<lanes, step>(from + (i * step)), to + i); });
}

template <class T>
void sample(const T* image, std::span<const Run> runs, std::int64_t step, T* grids) {
  for (const Run run : runs) {
    const T* const from = image + run.in_image;
    T* const to = grids + run.in_grid;
    if (step == 1) {
      copy_run<1>(from, run.length, to);
    } else if (step == 2) {
      copy_run<2>(from, run.length, to);
    } else {
      for (std::int64_t i = 0; i < run.length; ++i) to[i] = from[i * step];
    }
  }
}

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

}  // namespace

std::vector<Run> runs_of_taps(const Window& window) {
  Grids grids;
  for (const WindowAxis& axis : window) grids.push_back({axis});
  return runs_of(grids);
}

void fill_with_bias(Tensor& result, const Tensor* bias) {
  broadcast_into(result, bias ? per_channel(*bias, result.rank() - 2) : Tensor::zeros(result.element_type(), {}));
}

Convolver::Convolver(const WindowAttributes& attributes, std::int64_t groups, const Extents& input,
                     const Extents& weights)
    : images_(input[0]), groups_(groups), channels_(weights[1]), filters_(weights[0] / groups) {
  if (images_ == 0 || channels_ == 0 || filters_ == 0) return;
  Window window = resolve_window(attributes, spatial(input), spatial(weights));
  input_size_ = volume(window, &WindowAxis::input);
  output_size_ = volume(window, &WindowAxis::output);
  if (output_size_ == 0 || std::ranges::all_of(window, is_pointwise)) return;
  std::erase_if(window, [](const WindowAxis& axis) { return is_pointwise(axis) && axis.input == 1; });
  plan_bands(window);
}

void Convolver::plan_bands(const Window& window) {
  Grids grids;
  for (const WindowAxis& axis : window) grids.push_back(sampling(axis, grids.empty()));
  const WindowAxis& whole = window.front();
  const std::int64_t height = band_height(grids, channels_, filters_);
  grids.front().output = height;
  step_ = window.back().stride;
  grids_size_ = size_of(grids);
  tap_starts_ = tap_starts_of(grids, channels_);

  const std::int64_t row_size = output_size_ / whole.output;
  const std::int64_t pitch = element_count(lengths_of(grids)) / grids.front().length();
  const std::vector<Run> outputs = output_runs(grids);
  const std::int64_t full_columns = outputs.back().in_image + outputs.back().length;
  if (pitch != row_size) writes_ = outputs;
  for (std::int64_t row = 0; row < whole.output; row += height) {
    grids.front().pad_begin = -whole.position(row, 0);
    const std::int64_t missing_rows = std::max<std::int64_t>(row + height - whole.output, 0);
    bands_.push_back(
        {.first_output = row * row_size, .columns = full_columns - (missing_rows * pitch), .reads = runs_of(grids)});
  }
}

void Convolver::operator()(const Operands& operands, Tensor& result, BufferPool& buffers) const {
  const ElementType type = result.element_type();
  if (result.size() == 0 || channels_ == 0) {
    fill_with_bias(result, operands.bias);
  } else if (bands_.empty() && output_size_ == 1 && groups_ == 1 && is_float(type)) {
    multiply_as_vectors(operands.input.reshaped({images_, channels_}), operands.weights.reshaped({filters_, channels_}),
                        operands.bias, result);
  } else {
    dispatch<float, double, std::uint32_t>(is_float(type) ? type : ElementType::uint32, [&]<class T>() {
      convolve(operands, result.writable<T>().data(), buffers);
    });
    return;
  }
  if (operands.clamp) NamedActivation(op::ActivationFunction::clip, operands.clamp->low, operands.clamp->high)(result);
}

template <class T>
void Convolver::convolve(const Operands& operands, T* result, BufferPool& buffers) const {
  const T* const input = operands.input.values<T>().data();
  const T* const weights = operands.weights.values<T>().data();
  const T* const bias = operands.bias ? operands.bias->values<T>().data() : nullptr;
  const std::int64_t depth = bands_.empty() ? channels_ : std::ssize(tap_starts_);
  const std::int64_t parts = images_ * groups_;
  const auto job_of = [&](std::int64_t part) {
    const std::int64_t filter = part % groups_ * filters_;
    return RowCombination<T>{.rows = filters_,
                             .depth = depth,
                             .columns = output_size_,
                             .factors = std::is_integral_v<T> ? Factors::quads : Factors::numbers,
                             .weights = weights + (filter * depth),
                             .bias = bias ? bias + filter : nullptr,
                             .source = input + (part * channels_ * input_size_),
                             .result = result + (part * filters_ * output_size_),
                             .clamp = operands.clamp};
  };
  if (bands_.empty()) {
    return parallel_for(parts, cost_of_multiply_adds(filters_ * depth * output_size_),
                        [&](std::int64_t begin, std::int64_t end) {
                          for (std::int64_t part = begin; part < end; ++part) combine_rows(job_of(part));
                        });
  }
  const std::int64_t columns = bands_.front().columns;
  const auto work = [&](std::int64_t begin, std::int64_t end) {
    Tensor grid_storage = buffers.take(element_type_of<T>, {channels_, grids_size_});
    Tensor sum_storage = buffers.take(element_type_of<T>, {filters_, writes_.empty() ? 0 : columns});
    const std::span<T> grids = grid_storage.writable<T>();
    for (std::int64_t task = begin; task < end; ++task) {
      // The padding stays as it is for all parts of a band.
      if (task == begin || task % parts == 0) std::ranges::fill(grids, static_cast<T>(operands.padding));
      convolve_band(bands_[task / parts], job_of(task % parts), grids.data(), sum_storage.writable<T>().data());
    }
  };
  const std::int64_t cost =
      cost_of_multiply_adds(filters_ * depth * columns) + (channels_ * grids_size_) + (filters_ * columns);
  parallel_for(std::ssize(bands_) * parts, cost, std::cref(work));
}

template <class T>
void Convolver::convolve_band(const Band& band, RowCombination<T> job, T* grids, T* sums) const {
  for (std::int64_t channel = 0; channel < channels_; ++channel) {
    sample(job.source + (channel * input_size_), band.reads, step_, grids + (channel * grids_size_));
  }
  T* const outputs = job.result + band.first_output;
  job.columns = band.columns;
  job.source = grids;
  job.source_starts = tap_starts_.data();
  job.result = writes_.empty() ? outputs : sums;
  if (!writes_.empty()) job.result_stride = band.columns;
  combine_rows(job);
  for (std::int64_t filter = 0; filter < filters_; ++filter) {
    const T* const from = sums + (filter * job.columns);
    T* const to = outputs + (filter * output_size_);
    for (const Run run : writes_) {
      if (run.in_image >= job.columns) break;
      copy_run<1>(from + run.in_image, run.length, to + run.in_grid);
    }
  }
}

}  // namespace nir
