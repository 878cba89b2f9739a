#include <algorithm>
#include <array>
#include <numeric>

#include <nir/ops/movement.hpp>

#include "nir/shapes/axes.hpp"
#include "nir/shapes/slices.hpp"
#include "src/eval/compute/broadcast.hpp"
#include "src/eval/compute/strided.hpp"
#include "src/eval/kernel_table.hpp"

namespace nir {
namespace {

// Makes the result by one copy, which is planned once. A copy that changes nothing shares the operand's storage.
// The plan may assume that the result has elements.
template <class Plan>
void copy_as_planned(Invocation& call, const Plan& plan) {
  if (std::ranges::contains(call.output_extents(), 0)) {
    call.allocate();
    return;
  }
  const Tensor& source = call.input(0);
  const StridedCopy& copy = call.cached(plan);
  if (copy.is_contiguous(source.size())) {
    call.set(0, source.reshaped(call.output_extents()));
    return;
  }
  Tensor result = call.allocate();
  copy(source, result);
}

std::vector<std::int64_t> integers_or_none(const Invocation& call, std::size_t input) {
  return call.has(input) ? call.input(input).to_integers() : std::vector<std::int64_t>();
}

void transpose(const op::Transpose& op, Invocation& call) {
  copy_as_planned(call, [&] {
    const Tensor& data = call.input(0);
    auto permutation = axes_or_first(op.perm, data.rank(), data.rank());
    if (op.perm.empty()) std::ranges::reverse(permutation);
    return StridedCopy::transposing(data.extents(), permutation);
  });
}

void concat(const op::Concat& op, Invocation& call) {
  if (call.input_count() == 1) {
    call.set(0, call.data(0));
    return;
  }
  Tensor result = call.arranged(call.allocate());
  std::size_t axis = resolve_axis(op.axis, result.rank());
  if (call.returns_channels_last() && axis > 0) axis = (axis == 1 ? result.rank() : axis) - 1;
  std::int64_t position = 0;
  for (std::size_t input = 0; input < call.input_count(); ++input) {
    position = append_slices(call.arranged(input), axis, result, position);
  }
}

void split(const op::Split& op, Invocation& call) {
  const Tensor& whole = call.input(0);
  const std::size_t axis = resolve_axis(op.axis, whole.rank());
  std::int64_t position = 0;
  for (std::size_t output = 0; output < call.output_count(); ++output) {
    Tensor part = call.allocate(output);
    position = extract_slices(whole, axis, position, part);
  }
}

void slice(Invocation& call) {
  copy_as_planned(call, [&] {
    const Extents& extents = call.input(0).extents();
    const auto starts = call.input(1).to_integers();
    const auto ends = call.input(2).to_integers();
    const auto axes = axes_or_first(integers_or_none(call, 3), starts.size(), extents.size());
    const auto steps = integers_or_none(call, 4);
    Layout from = row_major(extents);
    for (std::size_t i = 0; i < axes.size(); ++i) {
      const std::int64_t step = steps.empty() ? 1 : steps[i];
      const Span span = slice_span(extents[axes[i]], starts[i], ends[i], step);
      from.offset += span.start.number().value_or(0) * from.strides[axes[i]];
      // A step that is never taken may be too long to multiply.
      if (span.length != 1) from.strides[axes[i]] *= step;
    }
    return StridedCopy(call.output_extents(), from);
  });
}

// Padding as a crop to the box `kept`, which then lies `before` elements into the result along each axis.
struct Padding {
  Extents kept;
  Extents before;
  Layout from;
};

Padding padding_of(const Invocation& call) {
  const Extents& extents = call.input(0).extents();
  const auto pads = call.input(1).to_integers();
  const auto axes = axes_or_first(integers_or_none(call, 3), pads.size() / 2, extents.size());
  Padding padding{extents, Extents(extents.size()), row_major(extents)};
  for (std::size_t i = 0; i < axes.size(); ++i) {
    const std::size_t axis = axes[i];
    const std::int64_t dropped = -std::clamp<std::int64_t>(pads[i], -extents[axis], 0);
    const std::int64_t left = extents[axis] - dropped;
    padding.kept[axis] = left + std::clamp<std::int64_t>(pads[axes.size() + i], -left, 0);
    if (padding.kept[axis] == 0) continue;
    padding.before[axis] = std::max<std::int64_t>(pads[i], 0);
    padding.from.offset += dropped * padding.from.strides[axis];
  }
  return padding;
}

void pad_with_constant(Invocation& call, Tensor& result) {
  const StridedCopy& copy = call.cached([&] {
    const Padding padding = padding_of(call);
    Layout to = row_major(result.extents());
    to.offset = std::inner_product(to.strides.begin(), to.strides.end(), padding.before.begin(), std::int64_t{0});
    return StridedCopy(padding.kept, padding.from, to);
  });
  if (call.has(2)) {
    fill_with(result, call.input(2));
  } else {
    fill_with_zeros(result);
  }
  copy(call.input(0), result);
}

// The element that stands at a position which may be outside [0, size).
std::int64_t repeated_position(op::PadMode mode, std::int64_t position, std::int64_t size) {
  if (position >= 0 && position < size) return position;
  if (mode == op::PadMode::edge || size == 1) return position < 0 ? 0 : size - 1;
  const std::int64_t period = mode == op::PadMode::wrap ? size : 2 * (size - 1);
  const std::int64_t phase = ((position % period) + period) % period;
  return phase < size ? phase : period - phase;
}

// Grows one axis at a time, so that the corners repeat what the earlier axes added.
Tensor pad_by_repeating(op::PadMode mode, const Invocation& call) {
  const Padding padding = padding_of(call);
  Tensor padded = call.input(0);
  if (padding.kept != padded.extents()) {
    padded = call.scratch(padded.element_type(), padding.kept);
    StridedCopy(padding.kept, padding.from)(call.input(0), padded);
  }
  Extents extents = padding.kept;
  for (std::size_t axis = extents.size(); axis-- > 0;) {
    extents[axis] = call.output_extents()[axis];
    if (extents[axis] == padding.kept[axis]) continue;
    Tensor positions = call.scratch(ElementType::int64, {extents[axis]});
    std::int64_t next = -padding.before[axis];
    for (auto& position : positions.writable<std::int64_t>()) {
      position = repeated_position(mode, next++, padding.kept[axis]);
    }
    Tensor grown = call.scratch(padded.element_type(), extents);
    take_slices(padded, axis, positions.values<std::int64_t>(), grown);
    padded = grown;
  }
  return padded;
}

void pad(const op::Pad& op, Invocation& call) {
  const bool is_empty = std::ranges::contains(call.output_extents(), 0);
  if (op.mode != op::PadMode::constant && !is_empty) {
    call.set(0, pad_by_repeating(op.mode, call));
    return;
  }
  Tensor result = call.allocate();
  if (!is_empty) pad_with_constant(call, result);
}

void expand(Invocation& call) {
  const Tensor& input = call.input(0);
  if (element_count(call.output_extents()) == input.size()) {
    call.set(0, input.reshaped(call.output_extents()));
  } else {
    Tensor result = call.allocate();
    broadcast_into(result, input);
  }
}

void tile(Invocation& call) {
  copy_as_planned(call, [&] {
    const Extents& extents = call.input(0).extents();
    const Layout source = row_major(extents);
    Extents box;
    Layout from;
    for (std::size_t axis = 0; axis < extents.size(); ++axis) {
      box.insert(box.end(), {call.output_extents()[axis] / extents[axis], extents[axis]});
      from.strides.insert(from.strides.end(), {0, source.strides[axis]});
    }
    return StridedCopy(box, from);
  });
}

void trilu(const op::Trilu& op, Invocation& call) {
  Tensor result = call.allocate();
  if (result.size() == 0) return;
  const std::int64_t rows = result.extents()[result.rank() - 2];
  const std::int64_t columns = result.extents().back();
  const std::int64_t diagonal = call.has(1) ? std::clamp(call.input(1).to_integers()[0], -rows, columns) : 0;
  const auto width = static_cast<std::int64_t>(byte_width(result.element_type()));
  const std::byte* from = call.input(0).bytes().data();
  std::byte* to = result.writable_bytes().data();
  fill_with_zeros(result);
  for (std::int64_t row = 0; row < result.size() / columns; ++row) {
    const std::int64_t edge = std::clamp<std::int64_t>((row % rows) + diagonal + (op.upper ? 0 : 1), 0, columns);
    const std::int64_t start = ((row * columns) + (op.upper ? edge : 0)) * width;
    std::copy_n(from + start, (op.upper ? columns - edge : edge) * width, to + start);
  }
}

using BlockAxes = std::array<std::size_t, 6>;

void depth_to_space(const op::DepthToSpace& op, Invocation& call) {
  copy_as_planned(call, [&] {
    const Extents& image = call.input(0).extents();
    const std::int64_t block = op.blocksize;
    const std::int64_t depth = call.output_extents()[1];
    if (op.mode == op::BlockOrder::dcr) {
      return StridedCopy::transposing({image[0], block, block, depth, image[2], image[3]}, BlockAxes{0, 3, 4, 1, 5, 2});
    }
    return StridedCopy::transposing({image[0], depth, block, block, image[2], image[3]}, BlockAxes{0, 1, 4, 2, 5, 3});
  });
}

void space_to_depth(const op::SpaceToDepth& op, Invocation& call) {
  copy_as_planned(call, [&] {
    const Extents& image = call.input(0).extents();
    const std::int64_t block = op.blocksize;
    return StridedCopy::transposing({image[0], image[1], image[2] / block, block, image[3] / block, block},
                                    BlockAxes{0, 3, 5, 1, 2, 4});
  });
}

void reverse_sequence(const op::ReverseSequence& op, Invocation& call) {
  const Tensor& data = call.input(0);
  const auto lengths = call.input(1).values<std::int64_t>();
  const std::int64_t steps = data.extents()[op.time_axis];
  const Layout whole = row_major(data.extents());
  const std::int64_t time_stride = whole.strides[op.time_axis];
  Tensor result = call.allocate();
  std::ranges::copy(data.bytes(), result.writable_bytes().begin());
  for (std::int64_t batch = 0; batch < std::ssize(lengths); ++batch) {
    const std::int64_t length = lengths[batch];
    require(length >= 0 && length <= steps, Fault::value, "a sequence's length must be from 0 to {}, but is {}", steps,
            length);
    const std::int64_t start = batch * whole.strides[op.batch_axis];
    const Layout backwards{{-time_stride, 1}, start + ((length - 1) * time_stride)};
    StridedCopy({length, whole.strides[1]}, backwards, {{time_stride, 1}, start})(data, result);
  }
}

}  // namespace

void add_movement_kernels(KernelTable& table) {
  table.add<transpose, op::Transpose>(Operands::stored);
  table.add<concat, op::Concat>(Operands::stored);
  table.add<split, op::Split>(Operands::stored);
  table.add<slice, op::Slice>(Operands::stored);
  table.add<pad, op::Pad>(Operands::stored);
  table.add<expand, op::Expand>(Operands::stored);
  table.add<tile, op::Tile>(Operands::stored);
  table.add<trilu, op::Trilu>(Operands::stored);
  table.add<depth_to_space, op::DepthToSpace>(Operands::stored);
  table.add<space_to_depth, op::SpaceToDepth>(Operands::stored);
  table.add<reverse_sequence, op::ReverseSequence>(Operands::stored);
}

}  // namespace nir
