#include <algorithm>
#include <cmath>

#include <nir/ops/resampling.hpp>

#include "src/eval/compute/interpolation.hpp"
#include "src/eval/compute/parallel.hpp"
#include "src/eval/compute/strided.hpp"
#include "src/eval/kernel_table.hpp"

namespace nir {
namespace {

struct Tap {
  std::int64_t position;
  double weight;
};

// The element that stands at a whole position, or nothing for a zero.
std::optional<std::int64_t> padded_position(const op::GridSample& op, double position, std::int64_t size) {
  const auto last = static_cast<double>(size - 1);
  if (position >= 0 && position <= last) return static_cast<std::int64_t>(position);
  if (op.padding_mode == op::GridPadding::zeros) return std::nullopt;
  if (op.padding_mode == op::GridPadding::border || size == 1) return clamped(position, size);
  const double margin = op.align_corners ? 0 : 0.5;
  const double width = last + (2 * margin);
  const double phase = std::fmod(std::abs(position + margin), 2 * width);
  return clamped((phase <= width ? phase : (2 * width) - phase) - margin, size);
}

// What a coordinate reads along one axis. Each position is there once, so a point has no more taps than X has elements.
template <class T>
void find_taps(const op::GridSample& op, double coordinate, std::int64_t size, std::vector<Tap>& taps) {
  taps.clear();
  const auto extent = static_cast<double>(size);
  const double exact = op.align_corners ? (coordinate + 1) / 2 * (extent - 1) : (((coordinate + 1) * extent) - 1) / 2;
  if (std::isnan(exact)) {
    taps.push_back({0, exact});
    return;
  }
  const double rounded = static_cast<T>(std::clamp(exact, -farthest, farthest));
  const double centre = op.mode == op::Interpolation::nearest ? std::nearbyint(rounded) : rounded;
  const auto reach = static_cast<int>(reach_of(op.mode));
  for (int step = 1 - reach; step <= reach; ++step) {
    const double weight = weight_at(std::floor(centre) + step - centre, op.mode, -0.75);
    const auto position = padded_position(op, std::floor(centre) + step, size);
    if (!position || weight == 0) continue;
    const auto same = std::ranges::find(taps, *position, &Tap::position);
    if (same == taps.end()) {
      taps.push_back({*position, weight});
    } else {
      same->weight += weight;
    }
  }
}

// Samples every channel at the points from `begin` to `end`, which are numbered through all batches.
template <class T>
void sample_points(const op::GridSample& op, const Tensor& image, std::span<const double> grid, std::int64_t begin,
                   std::int64_t end, Tensor& result) {
  const auto sizes = std::span(image.extents()).subspan(2);
  const AroundAxis source(image.extents(), 1);
  const std::int64_t points = AroundAxis(result.extents(), 1).inner;
  std::vector<Tap> taps;
  std::vector<Tap> along_axis;
  std::vector<Tap> combined;
  for (std::int64_t point = begin; point < end; ++point) {
    taps.assign(1, {0, 1});
    for (std::size_t axis = 0; axis < sizes.size(); ++axis) {
      find_taps<T>(op, grid[((point + 1) * sizes.size()) - 1 - axis], sizes[axis], along_axis);
      combined.clear();
      for (const Tap& outer : taps) {
        for (const Tap& tap : along_axis) {
          combined.push_back({(outer.position * sizes[axis]) + tap.position, outer.weight * tap.weight});
        }
      }
      taps.swap(combined);
    }
    const std::int64_t first_plane = point / points * source.size;
    const T* from = image.values<T>().data() + (first_plane * source.inner);
    T* to = result.writable<T>().data() + (first_plane * points) + (point % points);
    for (std::int64_t channel = 0; channel < source.size; ++channel) {
      double sum = 0;
      for (const Tap& tap : taps) sum += tap.weight * from[(channel * source.inner) + tap.position];
      to[channel * points] = static_cast<T>(sum);
    }
  }
}

void grid_sample(const op::GridSample& op, Invocation& call) {
  const Tensor image = as_reals(call.input(0));
  Tensor result = call.scratch(image.element_type(), call.output_extents());
  if (result.size() > 0) {
    require(image.size() > 0, Fault::shape, "there is nothing to sample in {}", call.input(0).type());
    const std::vector<double> grid = call.input(1).to_reals();
    const std::int64_t channels = image.extents()[1];
    dispatch_floats(image.element_type(), [&]<class T>() {
      parallel_for(result.size() / channels, 100 + (8 * channels), [&](std::int64_t begin, std::int64_t end) {
        sample_points<T>(op, image, grid, begin, end, result);
      });
    });
  }
  call.set(0, from_reals(result, call.output_type()));
}

}  // namespace

void add_grid_sample_kernels(KernelTable& table) { table.add<grid_sample, op::GridSample>(Operands::stored); }

}  // namespace nir
