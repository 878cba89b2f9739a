#include <algorithm>
#include <cmath>
#include <limits>

#include <nir/limits.hpp>
#include <nir/ops/regions.hpp>

#include "nir/shapes/window.hpp"
#include "src/eval/kernel_table.hpp"
#include "src/eval/scalar.hpp"
#include "src/eval/strided.hpp"

namespace nir {
namespace {

// The channels of one image of a batch.
template <class T>
struct Planes {
  Planes(const Tensor& images, double batch) : height(images.extents()[2]), width(images.extents()[3]) {
    require(batch >= 0 && batch < static_cast<double>(images.extents()[0]), Fault::value,
            "batch index {} is out of range for {}", batch, images.type());
    first = images.values<T>().data() + (static_cast<std::int64_t>(batch) * images.extents()[1] * height * width);
  }

  const T* row(std::int64_t channel, std::int64_t y) const { return first + (((channel * height) + y) * width); }

  std::int64_t height;
  std::int64_t width;
  const T* first = nullptr;
};

// Fills one region's part of the result with `pool(channel, row, column)`.
template <class T, class Bin, class Pool>
void pool_bins(Tensor& result, std::int64_t region, const std::vector<Bin>& rows, const std::vector<Bin>& columns,
               const Pool& pool) {
  const AroundAxis around(result.extents(), 1);
  T* to = result.writable<T>().data() + (region * around.size * around.inner);
  for (std::int64_t channel = 0; channel < around.size; ++channel) {
    for (const Bin& row : rows) {
      for (const Bin& column : columns) *to++ = pool(channel, row, column);
    }
  }
}

// The weights that the samples of a bin give to one row or column of pixels.
template <class T>
struct Weights {
  std::int64_t position;
  T mean;
  T least;
  T most;
};

// One axis of a bin of RoiAlign. Interpolation is separable, so a pixel's weights are products of two of these.
template <class T>
struct SampledBin {
  std::vector<Weights<T>> pixels;
  bool reaches_outside = false;

  void add(std::int64_t position, T weight, T samples) {
    // Samples come in order, so a pixel that was met before is among the last few.
    const auto recent = pixels.end() - std::min<std::ptrdiff_t>(std::ssize(pixels), 3);
    const auto same = std::ranges::find(recent, pixels.end(), position, &Weights<T>::position);
    if (same == pixels.end()) return pixels.push_back({position, weight / samples, weight, weight});
    *same = {position, same->mean + (weight / samples), std::min(same->least, weight), std::max(same->most, weight)};
  }
};

template <class T>
std::vector<SampledBin<T>> sampled_bins(const op::RoiAlign& op, T from, T to, std::int64_t count, std::int64_t size) {
  const bool is_centred = op.coordinate_transformation_mode == op::RoiCoordinates::half_pixel;
  const T shift = is_centred ? 0.5 : 0;
  const T start = (from * op.spatial_scale) - shift;
  const T length = (to * op.spatial_scale) - shift - start;
  require(std::isfinite(length), Fault::value, "a region must be finite, but runs from {} to {}", from, to);
  const T step = (is_centred ? length : std::max<T>(length, 1)) / static_cast<T>(count);
  const T samples = op.sampling_ratio > 0 ? static_cast<T>(op.sampling_ratio) : std::max<T>(std::ceil(step), 0);
  require(samples <= limits::roi_samples, Fault::limit,
          "a bin has {} samples along an axis, and the limit roi_samples is {}", samples, limits::roi_samples);
  std::vector<SampledBin<T>> bins(count);
  for (std::int64_t bin = 0; bin < count; ++bin) {
    for (std::int64_t sample = 0; sample < static_cast<std::int64_t>(samples); ++sample) {
      const T point = start + (static_cast<T>(bin) * step) + ((static_cast<T>(sample) + T{0.5}) * step / samples);
      if (point < -1 || point > static_cast<T>(size) || size == 0) {
        bins[bin].reaches_outside = true;
        continue;
      }
      const auto low = std::clamp<std::int64_t>(static_cast<std::int64_t>(point), 0, size - 1);
      const T fraction = low == size - 1 ? 0 : std::max<T>(point, 0) - static_cast<T>(low);
      bins[bin].add(low, 1 - fraction, samples);
      bins[bin].add(std::min(low + 1, size - 1), fraction, samples);
    }
  }
  return bins;
}

template <class T>
T bin_mean(const Planes<T>& planes, std::int64_t channel, const SampledBin<T>& rows, const SampledBin<T>& columns) {
  T sum = 0;
  for (const Weights<T>& y : rows.pixels) {
    for (const Weights<T>& x : columns.pixels) sum += y.mean * x.mean * planes.row(channel, y.position)[x.position];
  }
  return sum;
}

// As ONNX's own tests have it, this is the largest weighted pixel of any sample, and not the largest sample.
template <class T>
T bin_maximum(const Planes<T>& planes, std::int64_t channel, const SampledBin<T>& rows, const SampledBin<T>& columns) {
  const bool has_zero =
      rows.reaches_outside || columns.reaches_outside || rows.pixels.empty() || columns.pixels.empty();
  T largest = has_zero ? 0 : -std::numeric_limits<T>::infinity();
  for (const Weights<T>& y : rows.pixels) {
    for (const Weights<T>& x : columns.pixels) {
      const T pixel = planes.row(channel, y.position)[x.position];
      largest = std::max(largest, (pixel < 0 ? y.least * x.least : y.most * x.most) * pixel);
    }
  }
  return largest;
}

void roi_align(const op::RoiAlign& op, Invocation& call) {
  Tensor result = call.allocate();
  if (result.size() == 0) return;
  const std::vector<double> batches = call.input(2).to_reals();
  dispatch_floats(result.element_type(), [&]<class T>() {
    const auto pool = op.mode == op::RoiPooling::avg ? bin_mean<T> : bin_maximum<T>;
    for (std::int64_t region = 0; region < std::ssize(batches); ++region) {
      const Planes<T> planes(call.input(0), batches[region]);
      const auto box = call.input(1).values<T>().subspan(4 * region, 4);
      pool_bins<T>(result, region, sampled_bins(op, box[1], box[3], op.output_height, planes.height),
                   sampled_bins(op, box[0], box[2], op.output_width, planes.width),
                   [&](std::int64_t channel, const auto& rows, const auto& columns) {
                     return pool(planes, channel, rows, columns);
                   });
    }
  });
}

// The pixels of each of MaxRoiPool's bins along one axis. A region includes both of its ends.
template <class T>
std::vector<IndexRange> pixel_bins(T from, T to, std::int64_t count, std::int64_t size) {
  require(std::isfinite(to - from), Fault::value, "a region must be finite, but runs from {} to {}", from, to);
  const T start = std::round(from);
  const T step = std::max<T>(std::round(to) - start + 1, 1) / static_cast<T>(count);
  const auto pixel = [&](double offset) {
    return static_cast<std::int64_t>(std::clamp(start + offset, 0.0, static_cast<double>(size)));
  };
  std::vector<IndexRange> bins(count);
  for (std::int64_t bin = 0; bin < count; ++bin) {
    bins[bin] = {pixel(std::floor(static_cast<T>(bin) * step)), pixel(std::ceil(static_cast<T>(bin + 1) * step))};
  }
  return bins;
}

template <class T>
T largest_pixel(const Planes<T>& planes, std::int64_t channel, IndexRange rows, IndexRange columns) {
  if (rows.size() == 0 || columns.size() == 0) return 0;
  T largest = -std::numeric_limits<T>::infinity();
  for (std::int64_t y = rows.begin; y < rows.end; ++y) {
    for (std::int64_t x = columns.begin; x < columns.end; ++x) largest = std::max(largest, planes.row(channel, y)[x]);
  }
  return largest;
}

void max_roi_pool(const op::MaxRoiPool& op, Invocation& call) {
  Tensor result = call.allocate();
  if (result.size() == 0) return;
  dispatch_floats(result.element_type(), [&]<class T>() {
    const T scale = op.spatial_scale;
    for (std::int64_t region = 0; region < result.extents()[0]; ++region) {
      const auto box = call.input(1).values<T>().subspan(5 * region, 5);
      const Planes<T> planes(call.input(0), box[0]);
      pool_bins<T>(result, region, pixel_bins(box[2] * scale, box[4] * scale, op.pooled_shape[0], planes.height),
                   pixel_bins(box[1] * scale, box[3] * scale, op.pooled_shape[1], planes.width),
                   [&](std::int64_t channel, IndexRange rows, IndexRange columns) {
                     return largest_pixel(planes, channel, rows, columns);
                   });
    }
  });
}

// For each place of the block, the pixel under one of its elements, or -1 for padding.
std::vector<std::int64_t> pixels_under(const Window& window, std::int64_t element) {
  std::vector<std::int64_t> pixels{0};
  std::int64_t later_elements = volume(window, &WindowAxis::kernel);
  for (const WindowAxis& axis : window) {
    later_elements /= axis.kernel;
    const std::int64_t tap = element / later_elements % axis.kernel;
    std::vector<std::int64_t> longer;
    for (const std::int64_t pixel : pixels) {
      for (std::int64_t place = 0; place < axis.output; ++place) {
        const std::int64_t position = axis.position(place, tap);
        longer.push_back(pixel < 0 || position < 0 || position >= axis.input ? -1 : (pixel * axis.input) + position);
      }
    }
    pixels = std::move(longer);
  }
  return pixels;
}

void col2im(const op::Col2Im& op, Invocation& call) {
  Tensor result = call.allocate();
  fill_with_zeros(result);
  if (result.size() == 0 || call.input(0).size() == 0) return;
  const Window window = resolve_window({.strides = op.strides, .dilations = op.dilations, .pads = op.pads},
                                       call.input(1).to_integers(), call.input(2).to_integers());
  const std::int64_t block_size = volume(window, &WindowAxis::kernel);
  const std::int64_t image_size = volume(window, &WindowAxis::input);
  for (std::int64_t element = 0; element < block_size; ++element) {
    const std::vector<std::int64_t> pixels = pixels_under(window, element);
    dispatch_numbers(result.element_type(), [&]<class T>() {
      for (std::int64_t plane = 0; plane < result.size() / image_size; ++plane) {
        const T* from = call.input(0).values<T>().data() + (((plane * block_size) + element) * std::ssize(pixels));
        T* to = result.writable<T>().data() + (plane * image_size);
        for (std::size_t place = 0; place < pixels.size(); ++place) {
          if (pixels[place] >= 0) to[pixels[place]] = scalar::add(to[pixels[place]], from[place]);
        }
      }
    });
  }
}

struct Interval {
  float low;
  float high;

  float length() const { return high - low; }
  float overlap(Interval other) const { return std::min(high, other.high) - std::max(low, other.low); }
};

struct Box {
  Interval first;
  Interval second;

  float area() const { return first.length() * second.length(); }
};

Box box_of(std::span<const float> numbers, bool is_centred) {
  const auto interval = [&](float a, float b) {
    return is_centred ? Interval{a - (b / 2), a + (b / 2)} : Interval{std::min(a, b), std::max(a, b)};
  };
  return {interval(numbers[0], numbers[2]), interval(numbers[1], numbers[3])};
}

float intersection_over_union(const Box& a, const Box& b) {
  const float height = a.first.overlap(b.first);
  const float width = a.second.overlap(b.second);
  if (height <= 0 || width <= 0) return 0;
  return height * width / (a.area() + b.area() - (height * width));
}

// The boxes that score above the threshold, the best first. A NaN is no score.
std::vector<std::int64_t> ranked_boxes(std::span<const float> scores, const Invocation& call) {
  const float* threshold = call.has(4) ? call.input(4).values<float>().data() : nullptr;
  std::vector<std::int64_t> order;
  for (std::int64_t box = 0; box < std::ssize(scores); ++box) {
    if (threshold != nullptr ? scores[box] > *threshold : !std::isnan(scores[box])) order.push_back(box);
  }
  std::ranges::sort(
      order, [&](std::int64_t a, std::int64_t b) { return scores[a] != scores[b] ? scores[a] > scores[b] : a < b; });
  return order;
}

void non_max_suppression(const op::NonMaxSuppression& op, Invocation& call) {
  const auto corners = call.input(0).values<float>();
  const auto scores = call.input(1).values<float>();
  const std::int64_t classes = call.input(1).extents()[1];
  const std::int64_t count = call.input(1).extents()[2];
  const std::int64_t most = call.has(2) ? call.input(2).values<std::int64_t>()[0] : 0;
  const float threshold = call.has(3) ? call.input(3).values<float>()[0] : 0;
  std::vector<std::int64_t> selected;
  for (std::int64_t row = 0; row * count < std::ssize(scores); ++row) {
    const std::int64_t batch = row / classes;
    std::vector<Box> kept;
    for (const std::int64_t index : ranked_boxes(scores.subspan(row * count, count), call)) {
      if (std::ssize(kept) >= most) break;
      const Box box = box_of(corners.subspan(4 * ((batch * count) + index), 4), op.center_point_box);
      if (std::ranges::any_of(kept,
                              [&](const Box& better) { return intersection_over_union(box, better) > threshold; })) {
        continue;
      }
      kept.push_back(box);
      selected.insert(selected.end(), {batch, row % classes, index});
    }
  }
  call.set(0, Tensor::of({std::ssize(selected) / 3, 3}, selected));
}

}  // namespace

void add_regions_kernels(KernelTable& table) {
  table.add<roi_align, op::RoiAlign>();
  table.add<max_roi_pool, op::MaxRoiPool>();
  table.add<col2im, op::Col2Im>(Operands::wide);
  table.add<non_max_suppression, op::NonMaxSuppression>(Operands::declared);
}

}  // namespace nir
