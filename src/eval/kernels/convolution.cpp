#include <algorithm>
#include <array>
#include <cmath>
#include <cstddef>
#include <cstdint>
#include <functional>
#include <optional>
#include <span>
#include <vector>

#include <nir/ops/convolution.hpp>
#include <nir/ops/regions.hpp>

#include "nir/shapes/window.hpp"
#include "src/eval/compute/activation_function.hpp"
#include "src/eval/compute/channels_last_convolver.hpp"
#include "src/eval/compute/convolver.hpp"
#include "src/eval/compute/parallel.hpp"
#include "src/eval/compute/row_combination.hpp"
#include "src/eval/compute/scalar.hpp"
#include "src/eval/compute/strided.hpp"
#include "src/eval/kernel_table.hpp"

namespace nir {
namespace {

template <class Struct>
void convolve_to_channels_last(const Struct& op, Invocation& call, std::optional<Clamp> clamp, Tensor& result) {
  const Tensor& x = call.input(0);
  const Tensor& w = call.input(1);
  const bool reads_last = call.is_channels_last(0) || ChannelsLastConvolver::is_depthwise(op.group, w.extents());
  const auto convolve = call.prepared(
      {1}, [&] { return ChannelsLastConvolver(window_attributes(op), op.group, x.extents(), reads_last, w); });
  const Tensor addend = call.has(3) ? call.with_channels_last(3) : Tensor();
  (*convolve)({.input = reads_last ? call.with_channels_last(0) : x,
               .bias = call.optional_input(2),
               .addend = call.has(3) ? &addend : nullptr,
               .clamp = clamp},
              result, call.buffers());
}

template <class Struct>
Tensor convolved(const Struct& op, Invocation& call, std::optional<Clamp> clamp = {}) {
  const Tensor& x = call.input(0);
  const Tensor& w = call.input(1);
  Tensor result = call.allocate();
  // A single pixel is the same in both orders, and its sums have an order of their own.
  const auto is_one_pixel = [](const Tensor& image) {
    return element_count(std::span(image.extents()).subspan(2)) == 1;
  };
  if (call.returns_channels_last() && result.size() > 0 && (!is_one_pixel(x) || !is_one_pixel(result))) {
    convolve_to_channels_last(op, call, clamp, result);
    return result;
  }
  const Convolver& convolve =
      call.cached([&] { return Convolver(window_attributes(op), op.group, x.extents(), w.extents()); });
  convolve({.input = x, .weights = w, .bias = call.optional_input(2), .addend = call.optional_input(3), .clamp = clamp},
           result, call.buffers());
  return result;
}

void conv(const op::Conv& op, Invocation& call) { convolved(op, call); }

void fused_conv(const op::microsoft::FusedConv& op, Invocation& call) {
  const std::optional<NamedActivation> activation = activation_of(op);
  if (activation && activation->function == op::ActivationFunction::clip) {
    convolved(op, call, Clamp{.low = activation->alpha, .high = activation->beta});
    return;
  }
  Tensor result = convolved(op, call);
  if (activation) activate(*activation, result);
}

// The transpose of reading windows (col2im): adds what each tap has for each output to where it lies in the image.
struct Scatter {
  Window window;
  std::vector<Run> runs = runs_of_taps(window);

  template <class T>
  void operator()(const T* terms, T* image) const {
    const std::int64_t step = window.back().stride;
    for (const Run& run : runs) {
      T* const sums = image + run.in_image;
      for (std::int64_t i = 0; i < run.length; ++i) {
        sums[i * step] = scalar::add(sums[i * step], terms[run.in_grid + i]);
      }
    }
  }
};

void col2im(const op::Col2Im& op, Invocation& call) {
  Tensor result = call.allocate();
  fill_with_zeros(result);
  const Tensor& columns = call.input(0);
  if (result.size() == 0 || columns.size() == 0) return;
  const Scatter scatter{resolve_window({.strides = op.strides, .dilations = op.dilations, .pads = op.pads},
                                       call.input(1).to_integers(), call.input(2).to_integers())};
  const std::int64_t image_size = volume(scatter.window, &WindowAxis::input);
  const std::int64_t images = result.size() / image_size;
  dispatch_numbers(result.element_type(), [&]<class T>() {
    for (std::int64_t i = 0; i < images; ++i) {
      scatter(&columns.values<T>()[i * (columns.size() / images)], &result.writable<T>()[i * image_size]);
    }
  });
}

// For each filter, one product gives what every tap adds for every input position.
template <class T>
void conv_transpose_as(const op::ConvTranspose& op, Invocation& call) {
  const Tensor& x = call.input(0);
  const Tensor& w = call.input(1);
  Tensor y = call.allocate();
  fill_with_bias(y, call.optional_input(2));
  const std::span<T> result = y.writable<T>();
  if (result.empty() || x.size() == 0) return;
  const Scatter& scatter = call.cached([&] {
    return Scatter{resolve_transposed_window(window_attributes(op), spatial(x.extents()), spatial(w.extents()))};
  });
  const std::int64_t channels = w.extents()[0] / op.group;
  const std::int64_t filters = w.extents()[1];
  const std::int64_t taps = volume(scatter.window, &WindowAxis::kernel);
  const std::int64_t positions = volume(scatter.window, &WindowAxis::output);
  const std::int64_t plane_size = volume(scatter.window, &WindowAxis::input);
  const std::int64_t cost = element_count(std::array{taps, positions, cost_of_multiply_adds(channels)});
  parallel_for(std::ssize(result) / plane_size, cost, [&](std::int64_t begin, std::int64_t end) {
    Tensor storage = call.scratch(element_type_of<T>, {taps, positions});
    T* const terms = storage.writable<T>().data();
    for (std::int64_t plane = begin; plane < end; ++plane) {
      const std::int64_t part = plane / filters;
      combine_rows<T>(
          {.rows = taps,
           .depth = channels,
           .columns = positions,
           .weights = w.values<T>().data() + (((part % op.group * channels * filters) + (plane % filters)) * taps),
           .weight_row_stride = 1,
           .weight_depth_stride = filters * taps,
           .source = x.values<T>().data() + (part * channels * positions),
           .result = terms});
      scatter(terms, &result[plane * plane_size]);
    }
  });
}

void conv_transpose(const op::ConvTranspose& op, Invocation& call) {
  dispatch_floats(call.output_type(), [&]<class T>() { conv_transpose_as<T>(op, call); });
}

// Linear interpolation on every axis, with zeros outside the plane.
double interpolate(const double* plane, const Window& window, std::span<const double> point) {
  double sum = 0;
  for (std::size_t corner = 0; corner < std::size_t{1} << window.size(); ++corner) {
    double weight = 1;
    std::int64_t index = 0;
    for (std::size_t axis = 0; axis < window.size() && weight != 0; ++axis) {
      const double position = std::floor(point[axis]) + static_cast<double>((corner >> axis) & 1);
      const bool is_inside = position >= 0 && position < static_cast<double>(window[axis].input);
      weight = is_inside ? weight * (1 - std::abs(point[axis] - position)) : 0;
      if (is_inside) index = (index * window[axis].input) + static_cast<std::int64_t>(position);
    }
    if (weight != 0) sum += weight * plane[index];
  }
  return sum;
}

// What each tap reads of one channel for each output, as [taps, outputs]. `offsets` is [taps, axes, outputs].
void sample_displaced(const double* plane, const Window& window, const double* offsets, std::span<double> samples) {
  const std::int64_t outputs = volume(window, &WindowAxis::output);
  std::vector<double> point(window.size());
  for (std::int64_t i = 0; i < std::ssize(samples); ++i) {
    const double* offset = offsets + (i / outputs * std::ssize(window) * outputs) + (i % outputs);
    std::int64_t tap = i / outputs;
    std::int64_t output = i % outputs;
    for (std::int64_t index = std::ssize(window) - 1; index >= 0; --index) {
      const WindowAxis& axis = window[index];
      point[index] =
          static_cast<double>(axis.position(output % axis.output, tap % axis.kernel)) + offset[index * outputs];
      tap /= axis.kernel;
      output /= axis.output;
    }
    samples[i] = interpolate(plane, window, point);
  }
}

// The samples of DeformConv, as [batch, channels * taps, outputs].
Tensor deformed_patches(const op::DeformConv& op, const Invocation& call) {
  const Extents& x = call.input(0).extents();
  const Window window = resolve_window(window_attributes(op), spatial(x), spatial(call.input(1).extents()));
  require(window.size() <= 3, Fault::unsupported, "nir deforms at most 3 spatial dimensions, but there are {}",
          window.size());
  const std::int64_t taps = volume(window, &WindowAxis::kernel);
  const std::int64_t outputs = volume(window, &WindowAxis::output);
  Tensor patches = call.scratch(ElementType::float64, {x[0], x[1], taps, outputs});
  const std::vector<double> planes = call.input(0).to_reals();
  const std::vector<double> offsets = call.input(2).to_reals();
  const std::vector<double> mask = call.has(4) ? call.input(4).to_reals() : std::vector<double>();
  const std::int64_t size = taps * outputs;
  for (std::int64_t plane = 0; plane < x[0] * x[1]; ++plane) {
    const std::int64_t first = plane / (x[1] / op.offset_group) * size;
    const std::span<double> samples = patches.writable<double>().subspan(plane * size, size);
    sample_displaced(planes.data() + (plane * volume(window, &WindowAxis::input)), window,
                     &offsets[first * window.size()], samples);
    if (!mask.empty()) {
      std::ranges::transform(samples, std::span(mask).subspan(first), samples.begin(), std::multiplies());
    }
  }
  return patches.as(call.output_type()).reshaped({x[0], x[1] * taps, outputs});
}

void deform_conv(const op::DeformConv& op, Invocation& call) {
  Tensor result = call.allocate();
  if (result.size() == 0) return;
  const Tensor patches = deformed_patches(op, call);
  const Extents filters{result.extents()[1], patches.extents()[1] / op.group, 1};
  Convolver({}, op.group, patches.extents(), filters)(
      {.input = patches, .weights = call.input(1), .bias = call.optional_input(3)}, result, call.buffers());
}

}  // namespace

void add_convolution_kernels(KernelTable& table) {
  table.add<conv, op::Conv>();
  table.add<conv_transpose, op::ConvTranspose>();
  table.add<col2im, op::Col2Im>(Operands::wide);
  table.add<deform_conv, op::DeformConv>();
  table.add<fused_conv, op::microsoft::FusedConv>();
}

}  // namespace nir
