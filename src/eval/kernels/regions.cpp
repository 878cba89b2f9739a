#include <algorithm>
#include <cmath>
#include <limits>

#include <nir/limits.hpp>
#include <nir/ops/regions.hpp>

#include "nir/shapes/window.hpp"
#include "src/eval/compute/strided.hpp"
#include "src/eval/kernel_table.hpp"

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
struct SampleWeights {
  std::int64_t position;
  T mean;
  T least;
  T most;
};

// One axis of a bin of RoiAlign. Interpolation is separable, so a pixel's weights are products of two of these.
template <class T>
struct SampledBin {
  std::vector<SampleWeights<T>> pixels;
  bool reaches_outside = false;

  void add(std::int64_t position, T weight, T samples) {
    // Samples come in order, so a pixel that was met before is among the last few.
    const auto recent = pixels.end() - std::min<std::ptrdiff_t>(std::ssize(pixels), 3);
    const auto same = std::ranges::find(recent, pixels.end(), position, &SampleWeights<T>::position);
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
  for (const SampleWeights<T>& y : rows.pixels) {
    for (const SampleWeights<T>& x : columns.pixels) {
      sum += y.mean * x.mean * planes.row(channel, y.position)[x.position];
    }
  }
  return sum;
}

// As ONNX's own tests have it, this is the largest weighted pixel of any sample, and not the largest sample.
template <class T>
T bin_maximum(const Planes<T>& planes, std::int64_t channel, const SampledBin<T>& rows, const SampledBin<T>& columns) {
  const bool has_zero =
      rows.reaches_outside || columns.reaches_outside || rows.pixels.empty() || columns.pixels.empty();
  T largest = has_zero ? 0 : -std::numeric_limits<T>::infinity();
  for (const SampleWeights<T>& y : rows.pixels) {
    for (const SampleWeights<T>& x : columns.pixels) {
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

}  // namespace

void add_regions_kernels(KernelTable& table) {
  table.add<roi_align, op::RoiAlign>();
  table.add<max_roi_pool, op::MaxRoiPool>();
}

}  // namespace nir
