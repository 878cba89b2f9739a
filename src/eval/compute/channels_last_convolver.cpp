#include "src/eval/compute/channels_last_convolver.hpp"

#include <algorithm>
#include <concepts>
#include <cstddef>

#include "src/eval/compute/depthwise.hpp"
#include "src/eval/compute/matrix_product.hpp"
#include "src/eval/compute/parallel.hpp"
#include "src/vectors/vector.hpp"

namespace nir {
namespace {

// Pixels that are a multiple of this many elements apart would compete for a few sets of the first cache.
constexpr std::int64_t conflicting_pitch = 128;
constexpr std::int64_t line_elements = 16;
// While the weights stay in the second cache, small bands cost little, and let threads share a small image.
constexpr std::int64_t most_cached_weights = std::int64_t{1} << 16;
constexpr std::int64_t least_columns_with_cached_weights = 32;

// Bytes become floats less their zero point.
template <std::size_t Bytes, class From, class T>
void copy_elements(const From* from, std::int64_t count, T zero_point, T* to) {
  if constexpr (std::same_as<From, T>) {
    copy_in_vectors<Bytes>(from, count, to);
  } else {
    for_each_vector<lanes_of<T, Bytes>>(count, [=]<int lanes>(std::int64_t i) {
      const auto whole = convert_vector<std::int32_t, lanes>(load_vector<lanes>(from + i));
      store_vector(convert_vector<T, lanes>(whole) - zero_point, to + i);
    });
  }
}

struct Pixels {
  std::int64_t channels;
  std::int64_t pitch;  // in the grids
};

template <class From, class T>
[[gnu::flatten]] void sample_pixels(const Bands& bands, const Bands::Band& band, const From* image, Pixels pixels,
                                    T padding, T* grids) {
  with_widest_vectors([&]<std::size_t Bytes> {
    const auto [channels, pitch] = pixels;
    const T filling = std::same_as<From, T> ? padding : 0;
    const std::int64_t step = bands.step * channels;
    for (const auto [begin, end] : band.padding) std::fill(grids + (begin * pitch), grids + (end * pitch), filling);
    for (const Run run : band.reads) {
      const std::int64_t joined = step == channels && pitch == channels ? run.length : 1;
      for (std::int64_t i = 0; i < run.length; i += joined) {
        copy_elements<Bytes>(image + (run.in_image * channels) + (i * step), joined * channels, padding,
                             grids + ((run.in_grid + i) * pitch));
      }
    }
  });
}

Bands::Load load_of(std::int64_t channels, const Tensor& weights) {
  Bands::Load load{.channels = channels, .filters = weights.extents()[0]};
  if (weights.size() <= most_cached_weights) load.least_columns = least_columns_with_cached_weights;
  return load;
}

template <class T>
const T* elements_of(const Tensor* tensor) {
  return tensor ? tensor->values<T>().data() : nullptr;
}

}  // namespace

ChannelsLastConvolver::ChannelsLastConvolver(const WindowAttributes& attributes, std::int64_t groups,
                                             const Extents& input, bool reads_channels_last, const Tensor& weights)
    : images_(input[0]),
      groups_(groups),
      channels_(groups * weights.extents()[1]),
      filters_(weights.extents()[0]),
      reads_channels_last_(reads_channels_last),
      is_depthwise_(weights.element_type() == ElementType::float32 && is_depthwise(groups, weights.extents())),
      bands_(resolve_window(attributes, spatial(input), spatial(weights.extents())), load_of(channels_, weights)) {
  const std::int64_t depth = weights.size() / filters_;
  weights_ = is_depthwise_ ? transposed_matrices(weights.reshaped({filters_, depth}))
                           : in_panels(weights, depth, filters_ / groups, true);
  if (!reads_channels_last) {
    channel_pitch_ = bands_.is_pointwise ? bands_.input_size : bands_.grids_size;
  } else {
    pixel_pitch_ = channels_ + (!bands_.is_pointwise && channels_ % conflicting_pitch == 0 ? line_elements : 0);
  }
  for (const Run run : bands_.writes) {
    for (std::int64_t i = 0; i < run.length; ++i) pixel_starts_.push_back((run.in_image + i) * pixel_pitch_);
  }
  term_starts_ = bands_.term_starts(channels_ / groups, channel_pitch_, pixel_pitch_);
}

template <class From, class T>
const T* ChannelsLastConvolver::source_for(const Bands::Band& band, const From* image, T padding, T* grids) const {
  if constexpr (std::same_as<From, T>) {
    if (bands_.is_pointwise) return image + (band.first_output * pixel_pitch_);
    if (!reads_channels_last_) {
      std::fill_n(grids, channels_ * bands_.grids_size, padding);
      bands_.sample_planes(band, image, channels_, grids);
      return grids;
    }
  }
  sample_pixels(bands_, band, image, {.channels = channels_, .pitch = pixel_pitch_}, padding, grids);
  return grids;
}

// `ends` has what the sums start from and end in.
template <class T, class Sum>
void ChannelsLastConvolver::convolve_band(const Bands::Band& band, const T* source,
                                          const RowCombination<Sum>& ends) const {
  if constexpr (std::same_as<T, float>) {
    if (is_depthwise_) {
      return convolve_depthwise<Sum>({.length = channels_,
                                      .row_starts = std::span(pixel_starts_).first(band.outputs),
                                      .tap_starts = term_starts_,
                                      .source = source,
                                      .weights = weights_.values<float>().data(),
                                      .bias = ends.column_bias,
                                      .result = ends.result,
                                      .addend = ends.addend,
                                      .clamp = ends.clamp});
    }
  }
  if constexpr (std::same_as<T, Sum>) {
    const std::int64_t filters = filters_ / groups_;
    for (std::int64_t group = 0; group < groups_; ++group) {
      const auto of_group = [first = group * filters](auto* row) { return row ? row + first : row; };
      combine_rows<T>({.rows = band.outputs,
                       .depth = std::ssize(term_starts_),
                       .columns = filters,
                       .factors = std::integral<T> ? Factors::quads : Factors::taps,
                       .weights = source + (group * (channels_ / groups_) * channel_pitch_),
                       .weight_row_starts = pixel_starts_.data(),
                       .weight_starts = term_starts_.data(),
                       .column_bias = of_group(ends.column_bias),
                       .source = weights_.values<T>().data() + (group * filters * std::ssize(term_starts_)),
                       .is_in_panels = true,
                       .result = of_group(ends.result),
                       .result_stride = filters_,
                       .addend = of_group(ends.addend),
                       .clamp = ends.clamp});
    }
  }
}

// Calls `convolve(band, source, first pixel)`.
template <class From, class T>
void ChannelsLastConvolver::for_each_band(const Tensor& input, T padding, BufferPool& buffers,
                                          const auto& convolve) const {
  const From* const images = input.values<From>().data();
  const std::int64_t count = std::ssize(bands_.bands);
  const bool reads_in_place = bands_.is_pointwise && std::same_as<From, T>;
  const auto work = [&](std::int64_t begin, std::int64_t end) {
    Tensor grids = buffers.take(element_type_of<T>, reads_in_place ? Extents{0} : grid_extents());
    for (std::int64_t task = begin; task < end; ++task) {
      const Bands::Band& band = bands_.bands[task % count];
      const From* const image = images + (task / count * channels_ * bands_.input_size);
      convolve(band, source_for(band, image, padding, grids.writable<T>().data()),
               (task / count * bands_.output_size) + band.first_output);
    }
  };
  const std::int64_t sums = std::ssize(pixel_starts_) * filters_;
  parallel_for(images_ * count, cost_of_multiply_adds(sums * std::ssize(term_starts_)) + sums, std::cref(work));
}

void ChannelsLastConvolver::operator()(const Floats& operands, Tensor& result, BufferPool& buffers) const {
  float* const results = result.writable<float>().data();
  const auto* const bias = elements_of<float>(operands.bias);
  const auto* const addends = elements_of<float>(operands.addend);
  const auto convolve = [&](const Bands::Band& band, const float* source, std::int64_t pixel) {
    convolve_band<float, float>(band, source,
                                {.column_bias = bias,
                                 .result = results + (pixel * filters_),
                                 .addend = addends ? addends + (pixel * filters_) : nullptr,
                                 .clamp = operands.clamp});
  };
  for_each_band<float>(operands.input, 0.0F, buffers, convolve);
}

void ChannelsLastConvolver::operator()(const Integers& operands, BufferPool& buffers) const {
  using Word = std::uint32_t;
  const auto* const bias = elements_of<Word>(operands.bias);
  const auto convolve = [&]<class T>(const Bands::Band& band, const T* source, std::int64_t pixel) {
    Tensor sums = buffers.take(ElementType::uint32, {band.outputs, filters_});
    convolve_band<T, Word>(band, source, {.column_bias = bias, .result = sums.writable<Word>().data()});
    operands.finish(pixel, sums.writable<Word>());
  };
  const auto zero_point = static_cast<float>(operands.zero_point);
  if (!is_depthwise_) {
    constexpr Word in_each_byte = 0x01010101;
    for_each_band<Word>(operands.input, static_cast<Word>(operands.zero_point) * in_each_byte, buffers, convolve);
  } else if (operands.input.element_type() == ElementType::int8) {
    for_each_band<std::int8_t>(operands.input, zero_point, buffers, convolve);
  } else {
    for_each_band<std::uint8_t>(operands.input, zero_point, buffers, convolve);
  }
}

}  // namespace nir
