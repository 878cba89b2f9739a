#include "nir/shapes/window.hpp"

#include <algorithm>
#include <string_view>

#include "nir/fault.hpp"

namespace nir {
namespace {

using op::AutoPad;
using List = std::span<const std::int64_t>;

// Sums of a few sizes below this cannot overflow.
constexpr std::int64_t largest_size = std::int64_t{1} << 60;

std::int64_t entry(List list, std::size_t index, std::int64_t otherwise) {
  return list.empty() ? otherwise : list[index];
}

void check_list(std::string_view name, List list, std::size_t length, std::int64_t least) {
  require(list.empty() || list.size() == length, Fault::attribute, "{} must have {} entries for this input, but has {}",
          name, length, list.size());
  for (const std::int64_t value : list) {
    require(value >= least, Fault::attribute, "{} must be at least {}, but holds {}", name, least, value);
    require(value <= largest_size, Fault::attribute, "{} holds {}, which is too large", name, value);
  }
}

void check(const WindowAttributes& attributes, std::size_t rank, const Dims& kernel) {
  check_list("kernel_shape", attributes.kernel_shape, rank, 1);
  check_list("strides", attributes.strides, rank, 1);
  check_list("dilations", attributes.dilations, rank, 1);
  check_list("pads", attributes.pads, 2 * rank, 0);
  check_list("output_padding", attributes.output_padding, rank, 0);
  require(kernel.size() == rank, Fault::shape, "the kernel {} must have the input's {} spatial dimensions",
          to_string(kernel), rank);
  for (std::size_t axis = 0; axis < rank; ++axis) {
    require(!certainly_less(kernel[axis], 1), Fault::shape, "the kernel {} is empty", to_string(kernel));
    require(attributes.kernel_shape.empty() || !certainly_different(kernel[axis], attributes.kernel_shape[axis]),
            Fault::shape, "kernel_shape is {}, but the weights' kernel is {}",
            to_string(Extents(attributes.kernel_shape.begin(), attributes.kernel_shape.end())), to_string(kernel));
  }
}

// The sizes of one axis, which may be symbolic. `input` is the larger side, even of a transposed window.
struct Axis {
  std::int64_t stride;
  std::int64_t dilation;
  Dim reach;  // from the first tap to the last
  Dim pad_begin = 0, pad_end = 0;
  Dim input, output;

  Axis(const WindowAttributes& attributes, std::size_t axis, const Dim& kernel)
      : stride(entry(attributes.strides, axis, 1)), dilation(entry(attributes.dilations, axis, 1)) {
    const Dim taps = attributes.kernel_shape.empty() ? kernel : attributes.kernel_shape[axis];
    reach = (taps - 1) * dilation + 1;
    if (attributes.auto_pad != AutoPad::notset) return;
    pad_begin = entry(attributes.pads, axis, 0);
    pad_end = entry(attributes.pads, axis + (attributes.pads.size() / 2), 0);
  }

  // From the first tap of the first window to the last tap of the last.
  Dim covered() const { return (output - 1) * stride + reach; }

  void share_padding(const Dim& total, AutoPad auto_pad) {
    pad_begin = auto_pad == AutoPad::same_upper ? total / 2 : total - total / 2;
    pad_end = total - pad_begin;
  }

  void check_size(std::size_t axis) const {
    for (const Dim& size : {covered(), input, pad_begin, pad_end}) {
      require(certainly_at_most(size, largest_size), Fault::attribute,
              "the window on spatial axis {} is too large to address", axis);
    }
  }

  WindowAxis resolved(std::int64_t kernel) const {
    const auto number = [](const Dim& dim) { return dim.number().value_or(0); };
    return {number(input), number(output), kernel, stride, dilation, number(pad_begin), number(pad_end)};
  }
};

bool keeps_size(AutoPad auto_pad) { return auto_pad == AutoPad::same_upper || auto_pad == AutoPad::same_lower; }

Axis forward_axis(const WindowAttributes& attributes, std::size_t index, const Dims& input, const Dims& kernel) {
  Axis axis(attributes, index, kernel[index]);
  axis.input = input[index];
  if (keeps_size(attributes.auto_pad)) {
    axis.output = ceil_div(axis.input, axis.stride);
    axis.share_padding(max(axis.covered() - axis.input, 0), attributes.auto_pad);
    return axis;
  }
  const Dim padded = axis.input + axis.pad_begin + axis.pad_end;
  if (attributes.ceil_mode) {
    // A window that would start in the end's padding is left out.
    axis.output = ceil_div(padded - axis.reach, axis.stride) + 1;
    if (!certainly_at_most(axis.pad_end + axis.stride, axis.reach)) {
      const Dim starts = ceil_div(axis.input + axis.pad_begin, axis.stride);
      axis.output = max(min(axis.output, starts), axis.output - 1);
    }
  } else {
    axis.output = (padded - axis.reach) / axis.stride + 1;
  }
  require(!certainly_less(axis.output, 1), Fault::shape,
          "the window spans {} on spatial axis {}, but the padded input only {}", axis.reach, index, padded);
  return axis;
}

Axis transposed_axis(const WindowAttributes& attributes, std::size_t index, const Dims& input, const Dims& kernel) {
  Axis axis(attributes, index, kernel[index]);
  axis.output = input[index];
  const Dim full = axis.covered() + entry(attributes.output_padding, index, 0);
  if (attributes.output_shape.empty() && !keeps_size(attributes.auto_pad)) {
    axis.input = full - axis.pad_begin - axis.pad_end;
    require(!certainly_less(axis.input, 1), Fault::shape, "the pads leave {} of the {} positions on spatial axis {}",
            axis.input, full, index);
    return axis;
  }
  // Some exporters list the batch and the channels too.
  const List wanted = attributes.output_shape.last(std::min(input.size(), attributes.output_shape.size()));
  axis.input = wanted.empty() ? axis.output * axis.stride : wanted[index];
  axis.share_padding(max(full - axis.input, 0), attributes.auto_pad);
  axis.pad_end = full - axis.input - axis.pad_begin;
  return axis;
}

std::vector<Axis> axes_of(decltype(forward_axis) make, const WindowAttributes& attributes, const Dims& input,
                          const Dims& kernel) {
  check(attributes, input.size(), kernel);
  if (attributes.output_shape.size() != input.size() + 2) {
    check_list("output_shape", attributes.output_shape, input.size(), 1);
  } else {
    check_list("output_shape", attributes.output_shape.subspan(2), input.size(), 1);
  }
  std::vector<Axis> axes;
  for (std::size_t index = 0; index < input.size(); ++index) {
    axes.push_back(make(attributes, index, input, kernel));
    if (input[index].is_number() && kernel[index].is_number()) axes.back().check_size(index);
  }
  return axes;
}

Window resolved(const std::vector<Axis>& axes, const Extents& kernel) {
  Window window;
  for (const Axis& axis : axes) window.push_back(axis.resolved(kernel[window.size()]));
  return window;
}

}  // namespace

IndexRange indices_within(std::int64_t first, std::int64_t step, std::int64_t count, std::int64_t extent) {
  const auto steps_to = [&](std::int64_t position) {
    return position <= first ? 0 : std::min(count, ((position - first - 1) / step) + 1);
  };
  return {steps_to(0), steps_to(extent)};
}

Dims window_output(const WindowAttributes& attributes, const Dims& input, const Dims& kernel) {
  Dims output;
  for (const Axis& axis : axes_of(forward_axis, attributes, input, kernel)) output.push_back(axis.output);
  return output;
}

Dims transposed_window_output(const WindowAttributes& attributes, const Dims& input, const Dims& kernel) {
  Dims output;
  for (const Axis& axis : axes_of(transposed_axis, attributes, input, kernel)) output.push_back(axis.input);
  return output;
}

Window resolve_window(const WindowAttributes& attributes, const Extents& input, const Extents& kernel) {
  return resolved(axes_of(forward_axis, attributes, to_dims(input), to_dims(kernel)), kernel);
}

Window resolve_transposed_window(const WindowAttributes& attributes, const Extents& input, const Extents& kernel) {
  return resolved(axes_of(transposed_axis, attributes, to_dims(input), to_dims(kernel)), kernel);
}

std::int64_t volume(const Window& window, std::int64_t WindowAxis::* member) {
  std::int64_t product = 1;
  for (const WindowAxis& axis : window) product *= axis.*member;
  return product;
}

}  // namespace nir
