#include <algorithm>
#include <cmath>

#include <nir/ops/resampling.hpp>

#include "nir/shapes/axes.hpp"
#include "nir/shapes/resizing.hpp"
#include "src/eval/compute/interpolation.hpp"
#include "src/eval/compute/parallel.hpp"
#include "src/eval/compute/strided.hpp"
#include "src/eval/kernel_table.hpp"

namespace nir {
namespace {

using op::Interpolation;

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

}  // namespace

void add_resize_kernels(KernelTable& table) { table.add<resize, op::Resize>(Operands::stored); }

}  // namespace nir
