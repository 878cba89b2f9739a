#include <algorithm>
#include <cmath>

#include <nir/ops/resampling.hpp>

#include "nir/shapes/axes.hpp"
#include "nir/shapes/resizing.hpp"
#include "src/eval/kernel_table.hpp"
#include "src/eval/parallel.hpp"
#include "src/eval/strided.hpp"

namespace nir {
namespace {

using op::Interpolation;

// Positions are held within this, where doubles still count in halves.
constexpr double farthest = 0x1p50;

// How far from a point the elements that count for it lie, at most.
double reach_of(Interpolation mode) { return mode == Interpolation::cubic ? 2 : 1; }

// The weight of an element at this distance: a tent, or Keys' cubic with the coefficient `a`.
double weight_at(double distance, Interpolation mode, double a) {
  const double x = std::abs(distance);
  if (x >= reach_of(mode)) return 0;
  if (mode != Interpolation::cubic) return 1 - x;
  return x <= 1 ? ((((a + 2) * x) - (a + 3)) * x * x) + 1 : a * (((((x - 5) * x) + 8) * x) - 4);
}

std::int64_t clamped(double position, std::int64_t size) {
  return static_cast<std::int64_t>(std::clamp(position, 0.0, static_cast<double>(size - 1)));
}

Tensor as_reals(const Tensor& tensor) {
  const ElementType type = tensor.element_type();
  return tensor.as(is_float(type) && type != ElementType::float64 ? ElementType::float32 : ElementType::float64);
}

// Back from `as_reals`. Integers round to nearest, and saturate where a cubic overshoots.
Tensor from_reals(const Tensor& reals, ElementType type) {
  if (is_float(type)) return reals.as(type);
  const bool has_sign = is_integer(type) && !is_unsigned(type);
  const double beyond = std::ldexp(1.0, bit_width(type) - (has_sign ? 1 : 0));
  const double highest = std::floor(std::nextafter(beyond, 0.0));
  std::vector<double> values = reals.to_reals();
  for (double& value : values) value = std::clamp(std::nearbyint(value), has_sign ? -beyond : 0, highest);
  return Tensor::of(reals.extents(), values).as(type);
}

// One axis of a Resize.
struct Stretch {
  std::size_t axis;
  std::int64_t from;
  std::int64_t to;
  Scale scale;
  double roi_start = 0;
  double roi_end = 1;

  bool changes() const { return from != to || scale.numerator != scale.denominator || roi_start != 0 || roi_end != 1; }
};

bool is_given(const Invocation& call, std::size_t input) { return call.has(input) && call.input(input).size() > 0; }

// Shrinking comes first, so that nothing between is larger than both ends. Either way, the last axis, whose loops do
// not vectorise, has its turn while the tensor is smallest.
std::vector<Stretch> stretches_of(const op::Resize& op, const Invocation& call) {
  const Extents& extents = call.input(0).extents();
  const auto axes = axes_or_first(op.axes, extents.size(), extents.size());
  std::vector<Scale> scales;
  if (is_given(call, 3)) {
    Extents originals;
    for (const std::size_t axis : axes) originals.push_back(extents[axis]);
    scales = scales_to_reach(call.input(3).to_integers(), originals, op.keep_aspect_ratio_policy);
  } else {
    for (const double scale : call.input(2).to_reals()) scales.push_back({scale, 1});
  }
  const auto roi = op.crops() && is_given(call, 1) ? call.input(1).to_reals() : std::vector<double>();
  std::vector<Stretch> stretches;
  for (std::size_t i = 0; i < axes.size(); ++i) {
    Stretch stretch{axes[i], extents[axes[i]], call.output_extents()[axes[i]], scales[i]};
    if (!roi.empty()) {
      stretch.roi_start = roi[i];
      stretch.roi_end = roi[axes.size() + i];
      require(std::isfinite(stretch.roi_end - stretch.roi_start), Fault::value,
              "roi must be finite, but runs from {} to {}", stretch.roi_start, stretch.roi_end);
    }
    if (stretch.changes()) stretches.push_back(stretch);
  }
  std::ranges::sort(stretches, {}, [&](const Stretch& stretch) {
    return stretch.to < stretch.from ? stretch.axis : (2 * extents.size()) - stretch.axis;
  });
  return stretches;
}

// A distance in the result as one in the operand. A float32 scale such as 0.6 stands for a number that it cannot hold,
// so a quotient that float32 cannot tell from a whole or half position is that position.
double unscaled(double distance, Scale scale) {
  const double quotient = distance * scale.denominator / scale.numerator;
  const double half = std::nearbyint(2 * quotient) / 2;
  const bool is_inexact = scale.numerator * 256 != std::floor(scale.numerator * 256);
  return is_inexact && static_cast<float>(quotient) == static_cast<float>(half) ? half : quotient;
}

// Where in the operand an element of the result lies.
double source_position(const op::Resize& op, const Stretch& stretch, std::int64_t index) {
  using enum op::ResizeCoordinates;
  const auto x = static_cast<double>(index);
  const auto size = static_cast<double>(stretch.from);
  const double exact_size = size * stretch.scale.numerator / stretch.scale.denominator;
  const double centred = unscaled(x + 0.5, stretch.scale) - 0.5;
  switch (op.coordinate_transformation_mode) {
    case half_pixel_symmetric:
      return unscaled(x + 0.5 - (static_cast<double>(stretch.to) / 2), stretch.scale) + ((size - 1) / 2);
    case pytorch_half_pixel:
      return stretch.to > 1 ? centred : 0;
    case align_corners:
      return stretch.to > 1 ? x * (size - 1) / (exact_size - 1) : 0;
    case asymmetric:
      return unscaled(x, stretch.scale);
    case tf_crop_and_resize: {
      const double span = (stretch.roi_end - stretch.roi_start) * (size - 1);
      const double offset = stretch.to > 1 ? x * span / (exact_size - 1) : span / 2;
      return std::fmin(std::fmax((stretch.roi_start * (size - 1)) + offset, -farthest), farthest);
    }
    case tf_half_pixel_for_nn:
      return centred + 0.5;
    default:
      return centred;
  }
}

double nearest(op::NearestMode mode, double position) {
  switch (mode) {
    case op::NearestMode::round_prefer_floor:
      return std::ceil(position - 0.5);
    case op::NearestMode::round_prefer_ceil:
      return std::floor(position + 0.5);
    case op::NearestMode::floor:
      return std::floor(position);
    default:
      return std::ceil(position);
  }
}

// For each element along an axis of the result, a row of the positions that it reads, and a row of their weights.
struct Filter {
  Stretch stretch;
  Tensor positions;
  Tensor weights;  // empty if it only copies
};

Filter nearest_filter(const op::Resize& op, const Stretch& stretch, const Invocation& call) {
  Filter filter{stretch, call.scratch(ElementType::int64, {stretch.to})};
  std::int64_t index = 0;
  for (std::int64_t& position : filter.positions.writable<std::int64_t>()) {
    position = clamped(nearest(op.nearest_mode, source_position(op, stretch, index++)), stretch.from);
  }
  return filter;
}

Filter blending_filter(const op::Resize& op, const Stretch& stretch, const Invocation& call) {
  const double squeeze = op.antialias ? std::min(1.0, stretch.scale.numerator / stretch.scale.denominator) : 1;
  const double reach = std::ceil(reach_of(op.mode) / squeeze);
  const auto taps = static_cast<std::int64_t>(2 * reach);
  Filter filter{stretch, call.scratch(ElementType::int64, {stretch.to, taps}),
                call.scratch(ElementType::float64, {stretch.to, taps})};
  for (std::int64_t index = 0; index < stretch.to; ++index) {
    const auto positions = filter.positions.writable<std::int64_t>().subspan(index * taps, taps);
    const auto weights = filter.weights.writable<double>().subspan(index * taps, taps);
    const double centre = source_position(op, stretch, index);
    double total = 0;
    for (std::int64_t tap = 0; tap < taps; ++tap) {
      const double position = std::floor(centre) - reach + 1 + static_cast<double>(tap);
      positions[tap] = clamped(position, stretch.from);
      const bool is_excluded = op.exclude_outside && static_cast<double>(positions[tap]) != position;
      weights[tap] = is_excluded ? 0 : weight_at((position - centre) * squeeze, op.mode, op.cubic_coeff_a);
      total += weights[tap];
    }
    if ((op.antialias || op.exclude_outside) && total != 0) {
      for (double& weight : weights) weight /= total;
    }
  }
  return filter;
}

// Filters one block, whose slices have `inner` elements each.
template <class T>
void blend(const Filter& filter, const T* from, T* to, std::int64_t inner) {
  const std::int64_t taps = filter.positions.extents()[1];
  const auto positions = filter.positions.values<std::int64_t>();
  const auto weights = filter.weights.values<double>();
  for (std::int64_t first = 0; first < std::ssize(positions); first += taps, to += inner) {
    if (inner == 1) {
      T sum = 0;
      for (std::int64_t tap = first; tap < first + taps; ++tap) {
        sum += static_cast<T>(weights[tap]) * from[positions[tap]];
      }
      *to = sum;
      continue;
    }
    std::fill_n(to, inner, 0);
    for (std::int64_t tap = first; tap < first + taps; ++tap) {
      const T* slice = from + (positions[tap] * inner);
      const auto weight = static_cast<T>(weights[tap]);
      for (std::int64_t i = 0; i < inner; ++i) to[i] += weight * slice[i];
    }
  }
}

Tensor filtered(const Tensor& source, const Filter& filter, const Invocation& call) {
  const Stretch& stretch = filter.stretch;
  Extents extents = source.extents();
  extents[stretch.axis] = stretch.to;
  Tensor target = call.scratch(source.element_type(), std::move(extents));
  if (filter.weights.size() == 0) {
    take_slices(source, stretch.axis, filter.positions.values<std::int64_t>(), target);
    return target;
  }
  const AroundAxis around(source.extents(), stretch.axis);
  dispatch_floats(source.element_type(), [&]<class T>() {
    const T* from = source.values<T>().data();
    T* to = target.writable<T>().data();
    parallel_for(around.outer, filter.weights.size() * around.inner, [&](std::int64_t begin, std::int64_t end) {
      for (std::int64_t block = begin; block < end; ++block) {
        blend(filter, from + (block * stretch.from * around.inner), to + (block * stretch.to * around.inner),
              around.inner);
      }
    });
  });
  return target;
}

// Overwrites the slices that a crop takes from outside the operand.
void extrapolate(const op::Resize& op, const Stretch& stretch, Tensor& result) {
  const AroundAxis around(result.extents(), stretch.axis);
  for (std::int64_t index = 0; index < stretch.to; ++index) {
    const double position = source_position(op, stretch, index);
    if (position >= 0 && position <= static_cast<double>(stretch.from - 1)) continue;
    const Tensor value = from_reals(Tensor::scalar(op.extrapolation_value), result.element_type());
    const Layout slice{{around.size * around.inner, 1}, index * around.inner};
    StridedCopy({around.outer, around.inner}, {.strides = {0, 0}}, slice)(value, result);
  }
}

std::vector<Filter> filters_of(const op::Resize& op, const Invocation& call) {
  const auto filter_of = op.mode == Interpolation::nearest ? nearest_filter : blending_filter;
  std::vector<Filter> filters;
  for (const Stretch& stretch : stretches_of(op, call)) filters.push_back(filter_of(op, stretch, call));
  return filters;
}

void resize(const op::Resize& op, Invocation& call) {
  if (element_count(call.output_extents()) == 0) {
    call.set(0, call.scratch(call.output_type(), call.output_extents()));
    return;
  }
  // The rule does not look at `roi`, so a crop's filters may change unnoticed.
  const auto make_filters = [&] { return filters_of(op, call); };
  const std::vector<Filter> filters = op.crops() ? make_filters() : call.cached(make_filters);
  const bool blends = op.mode != Interpolation::nearest && !filters.empty();
  Tensor result = blends ? as_reals(call.input(0)) : call.input(0);
  for (const Filter& filter : filters) result = filtered(result, filter, call);
  if (op.crops()) {
    for (const Filter& filter : filters) extrapolate(op, filter.stretch, result);
  }
  call.set(0, blends ? from_reals(result, call.output_type()) : result);
}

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
  const double centre = op.mode == Interpolation::nearest ? std::nearbyint(rounded) : rounded;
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

void add_resampling_kernels(KernelTable& table) {
  table.add<resize, op::Resize>(Operands::stored);
  table.add<grid_sample, op::GridSample>(Operands::stored);
}

}  // namespace nir
