#include <algorithm>
#include <array>
#include <ranges>
#include <utility>

#include <nir/ops/convolution.hpp>

#include "src/verify/lower/rules.hpp"
#include "src/verify/lower/taps.hpp"

namespace nir::lowering {
namespace {

/// The sizes of a convolution, with its spatial axes apart. A transposed one goes from its outputs to its inputs.
struct Convolution {
  Window window;
  ConvolutionMap map;
};

Convolution describe(const Step& step, Window window, std::int64_t groups) {
  const Extents weights = step.extents(1);
  return {.window = std::move(window),
          .map = {.batch = static_cast<std::size_t>(step.extents(0)[0]),
                  .groups = static_cast<std::size_t>(groups),
                  .input_channels = static_cast<std::size_t>(weights[1] * groups),
                  .output_channels = static_cast<std::size_t>(weights[0])}};
}

/// Calls `visit(output, input, weight)` with the flat positions of every product in a convolution.
void for_each_product(const Convolution& convolution, const auto& visit) {
  const auto& [window, map] = convolution;
  const std::size_t depth = map.input_channels / map.groups;
  const std::size_t outputs = plane(window, &WindowAxis::output);
  const std::size_t inputs = plane(window, &WindowAxis::input);
  const std::size_t kernel = plane(window, &WindowAxis::kernel);
  for (std::size_t position = 0; position < outputs; ++position) {
    const std::vector<Tap> taps = footprint_at(window, position).taps;
    for (std::size_t output = 0; output < map.batch * map.output_channels && !taps.empty(); ++output) {
      const std::size_t filter = output % map.output_channels;
      const std::size_t first_input = output / (map.output_channels / map.groups) * depth;
      for (std::size_t channel = 0; channel < depth; ++channel) {
        for (const Tap& tap : taps) {
          visit((output * outputs) + position, ((first_input + channel) * inputs) + tap.input,
                (((filter * depth) + channel) * kernel) + tap.kernel);
        }
      }
    }
  }
}

Elements add_bias(const Step& step, Sums sums) {
  if (step.has(2)) sums.add_each(step.spread_channels(2));
  return std::move(sums).finish();
}

/// For what a ConvolutionMap cannot express: computed weights, over two spatial axes, or a cropped transposition.
Elements lower_product_by_product(const Step& step, const Convolution& convolution, bool transposed) {
  const Elements data = step.elements(0);
  const Elements weights = step.elements(1);
  Sums sums = step.sums();
  if (!data.empty()) {
    for_each_product(convolution, [&](std::size_t output, std::size_t input, std::size_t weight) {
      sums.add_product(transposed ? input : output, data[transposed ? output : input], weights[weight]);
    });
  }
  return add_bias(step, std::move(sums));
}

ConvolutionMap::Axis axis_of(const WindowAxis& axis) {
  const auto size = [](std::int64_t extent) { return static_cast<std::size_t>(extent); };
  return {.input = size(axis.input),
          .output = size(axis.output),
          .kernel = size(axis.kernel),
          .stride = size(axis.stride),
          .dilation = size(axis.dilation),
          .padding = size(axis.pad_begin)};
}

Elements lower_conv(const Step& step) {
  const auto& op = step.op<op::Conv>();
  Convolution convolution = describe(
      step, resolve_window(window_attributes(op), spatial(step.extents(0)), spatial(step.extents(1))), op.group);
  auto& [window, map] = convolution;
  const Constant* weights = step.constant(1);
  if (weights == nullptr || window.size() > 2 || size_of(step.extents(0)) == 0) {
    return lower_product_by_product(step, convolution, false);
  }
  if (window.size() == 2) map.height = axis_of(window.front());
  map.width = axis_of(window.back());
  map.weights = weights->tensor.to_reals();
  Sums sums = step.sums();
  sums.add_map(step.elements(0), std::move(map), weights->error);
  return add_bias(step, std::move(sums));
}

/// How far the reversed kernel of a transposed convolution starts before the first input.
std::int64_t overhang(const WindowAxis& axis) { return ((axis.kernel - 1) * axis.dilation) - axis.pad_begin; }

ConvolutionMap::Axis transposed_axis_of(const WindowAxis& axis) {
  ConvolutionMap::Axis transposed = axis_of(axis);
  std::swap(transposed.input, transposed.output);
  std::swap(transposed.stride, transposed.spread);
  transposed.padding = static_cast<std::size_t>(overhang(axis));
  return transposed;
}

/// Exchanges the channels' roles within each group, and reverses each kernel.
void transpose_weights(ConvolutionMap& map, const std::vector<double>& weights) {
  std::swap(map.input_channels, map.output_channels);
  const std::size_t inputs = map.input_channels / map.groups;
  const std::size_t outputs = map.output_channels / map.groups;
  const std::size_t taps = map.height.kernel * map.width.kernel;
  map.weights.reserve(weights.size());
  for (std::size_t output = 0; output < map.output_channels; ++output) {
    for (std::size_t input = 0; input < inputs; ++input) {
      const std::size_t kernel = ((((output / outputs) * inputs) + input) * outputs) + (output % outputs);
      map.weights.append_range(std::span(weights).subspan(kernel * taps, taps) | std::views::reverse);
    }
  }
}

Elements lower_conv_transpose(const Step& step) {
  const auto& op = step.op<op::ConvTranspose>();
  Convolution convolution = describe(
      step, resolve_transposed_window(window_attributes(op), spatial(step.extents(0)), spatial(step.extents(1))),
      op.group);
  auto& [window, map] = convolution;
  const Constant* weights = step.constant(1);
  if (weights == nullptr || window.size() > 2 || size_of(step.extents(0)) == 0 ||
      std::ranges::any_of(window, [](const WindowAxis& axis) { return overhang(axis) < 0; })) {
    return lower_product_by_product(step, convolution, true);
  }
  if (window.size() == 2) map.height = transposed_axis_of(window.front());
  map.width = transposed_axis_of(window.back());
  transpose_weights(map, weights->tensor.to_reals());
  Sums sums = step.sums();
  sums.add_map(step.elements(0), std::move(map), weights->error);
  return add_bias(step, std::move(sums));
}

constexpr auto convolution_table = std::to_array<Rule>({
    {&op::Conv::schema, lower_conv},
    {&op::ConvTranspose::schema, lower_conv_transpose},
});

}  // namespace

std::span<const Rule> convolution_rules() { return convolution_table; }

}  // namespace nir::lowering
