#pragma once

#include <cstddef>
#include <cstdint>
#include <span>
#include <vector>

#include <nir/dim.hpp>
#include <nir/ops/convolution.hpp>

// The geometry of convolutions and pools. Every list of sizes here holds the spatial dimensions alone.
namespace nir {

// A view of an operator's attributes. An empty list stands for its default.
struct WindowAttributes {
  op::AutoPad auto_pad = op::AutoPad::notset;
  bool ceil_mode = false;
  std::span<const std::int64_t> kernel_shape, strides, dilations, pads;
  std::span<const std::int64_t> output_padding, output_shape;  // of a transposed window
};

template <class Struct>
WindowAttributes window_attributes(const Struct& op) {
  WindowAttributes window{.kernel_shape = op.kernel_shape, .strides = op.strides, .pads = op.pads};
  if constexpr (requires { op.auto_pad; }) window.auto_pad = op.auto_pad;
  if constexpr (requires { op.ceil_mode; }) window.ceil_mode = op.ceil_mode;
  if constexpr (requires { op.dilations; }) window.dilations = op.dilations;
  if constexpr (requires { op.output_padding; }) window.output_padding = op.output_padding;
  if constexpr (requires { op.output_shape; }) window.output_shape = op.output_shape;
  return window;
}

// The integers from `begin` up to `end`, which is never less.
struct IndexRange {
  std::int64_t begin = 0;
  std::int64_t end = 0;

  std::int64_t size() const { return end - begin; }
};

// The i in [0, count) for which `first + i * step` lies in [0, extent). `step` is positive.
IndexRange indices_within(std::int64_t first, std::int64_t step, std::int64_t count, std::int64_t extent);

// One axis of a window with every size resolved. No position overflows.
struct WindowAxis {
  std::int64_t input = 1;
  std::int64_t output = 1;
  std::int64_t kernel = 1;
  std::int64_t stride = 1;
  std::int64_t dilation = 1;
  std::int64_t pad_begin = 0;
  std::int64_t pad_end = 0;  // under `ceil_mode` the last window may overhang even this

  // Where in the input a tap of an output's window lies. Outside [0, input) is padding.
  std::int64_t position(std::int64_t output_index, std::int64_t tap) const {
    return (output_index * stride) - pad_begin + (tap * dilation);
  }
  IndexRange taps_in_input(std::int64_t output_index) const {
    return indices_within(position(output_index, 0), dilation, kernel, input);
  }
  // What AveragePool divides by under `count_include_pad`.
  IndexRange taps_in_padded_input(std::int64_t output_index) const {
    return indices_within(output_index * stride, dilation, kernel, pad_begin + input + pad_end);
  }
};

using Window = std::vector<WindowAxis>;

// The result's sizes. Rejects attributes that do not fit, and a kernel that is larger than the padded input.
Dims window_output(const WindowAttributes& attributes, const Dims& input, const Dims& kernel);
Dims transposed_window_output(const WindowAttributes& attributes, const Dims& input, const Dims& kernel);

// `kernel` is a pool's `kernel_shape`, or the spatial sizes of a convolution's weights.
Window resolve_window(const WindowAttributes& attributes, const Extents& input, const Extents& kernel);
// The window of the convolution that is being transposed: its `output` is the operand, and its `input` the result.
// Its pads may be negative.
Window resolve_transposed_window(const WindowAttributes& attributes, const Extents& input, const Extents& kernel);

// The product of one member over the axes, such as `volume(window, &WindowAxis::output)`.
std::int64_t volume(const Window& window, std::int64_t WindowAxis::* member);

// What follows the batch and the channels, in dimensions of rank 2 or more.
template <class Size>
std::vector<Size> spatial(const std::vector<Size>& sizes) {
  return {sizes.begin() + 2, sizes.end()};
}

}  // namespace nir
