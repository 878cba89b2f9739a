#include <algorithm>
#include <array>
#include <cmath>
#include <limits>
#include <ranges>

#include <nir/evaluator.hpp>
#include <nir/ops.hpp>

#include "nir/fault.hpp"
#include "nir/shapes/axes.hpp"
#include "src/dialect/formulas.hpp"
#include "src/dialect/write/decompose.hpp"

namespace nir::dialect {
namespace {

constexpr std::int64_t most_split_groups = 256;
// Each pixel of a padded average takes a factor in the written file.
constexpr std::int64_t most_corrected_pixels = 1 << 22;

Value sliced_along(Value x, std::int64_t axis, std::int64_t start, std::int64_t end) {
  return node(op::Slice{}, {x, Tensor::list(Extents{start}), Tensor::list(Extents{end}), Tensor::list(Extents{axis})});
}

// The same operator over another window. A convolution takes its kernel from its filters.
Op with_window(const Op& op, const Window& window) {
  Extents pads = along(window, &WindowAxis::pad_begin);
  pads.append_range(along(window, &WindowAxis::pad_end));
  std::vector<Attribute> attributes{{"pads", pads},
                                    {"strides", along(window, &WindowAxis::stride)},
                                    {"dilations", along(window, &WindowAxis::dilation)},
                                    {"kernel_shape", along(window, &WindowAxis::kernel)}};
  for (const Attribute& kept : op.attributes()) {
    if (kept.name == "group" || kept.name == "count_include_pad" || kept.name == "ceil_mode") {
      attributes.push_back(kept);
    }
  }
  return Op::make(op.schema(), attributes);
}

// A window along one axis is one over an image of height 1.
Values as_image(const IrNode& whole) {
  if (rank_of(whole[0]) != 3 || whole.results.size() != 1) return {};
  Window window = window_of(whole);
  window.emplace(window.begin());
  Values operands = whole.operands;
  for (Value& operand : std::views::take(operands, 2)) operand = unsqueezed(operand, {2});
  return {
      node(op::Squeeze{}, {whole[0].builder->add(with_window(whole.op, window), operands), Tensor::list(Extents{2})})};
}

// What turns the means of whole windows into those of the elements that count.
Tensor pool_corrections(const Window& window, bool counts_padding, ElementType type) {
  std::vector<double> corrections{1};
  for (const WindowAxis& axis : window) {
    std::vector<double> longer;
    for (const double outer : corrections) {
      for (std::int64_t i = 0; i < axis.output; ++i) {
        const std::int64_t taps = (counts_padding ? axis.taps_in_padded_input(i) : axis.taps_in_input(i)).size();
        longer.push_back(outer * static_cast<double>(axis.kernel) /
                         static_cast<double>(std::max<std::int64_t>(taps, 1)));
      }
    }
    corrections = std::move(longer);
  }
  return Tensor::of(along(window, &WindowAxis::output), corrections).as(type);
}

Value filler_for(const IrNode& whole) {
  const ElementType type = element_of(whole[0]);
  if (whole.op.is<op::ConvInteger>() && whole[2]) return reshape(whole[2], {});
  if (!whole.op.is<op::MaxPool>()) return {};
  return whole[0].builder->constant(scalar_of(
      type, is_float(type) ? -std::numeric_limits<double>::infinity() : static_cast<double>(range_of(type).first)));
}

Values padded_first(const IrNode& whole) {
  if (whole.results.size() != 1) return {};
  const Window window = window_of(whole);
  Window plain = window;
  const std::size_t rank = window.size() + 2;
  Extents pads(2 * rank);
  for (std::size_t i = 0; i < window.size(); ++i) {
    pads[i + 2] = window[i].pad_begin;
    pads[rank + i + 2] = overhang(window[i]);
    plain[i].pad_begin = plain[i].pad_end = 0;
  }
  if (std::ranges::max(pads) <= 0) return {};
  Values operands = whole.operands;
  operands[0] = node(op::Pad{}, {whole[0], Tensor::list(pads), filler_for(whole)});
  const Value result = whole[0].builder->add(with_window(whole.op, plain), operands);
  const auto* average = whole.op.as<op::AveragePool>();
  if (average == nullptr) return {result};
  require(volume(window, &WindowAxis::output) <= most_corrected_pixels, Fault::limit, "its padded image is too large");
  return {result * pool_corrections(window, average->count_include_pad, element_of(result))};
}

template <class Struct>
Values group_by_group(const IrNode& whole) {
  Struct single = whole.as<Struct>();
  const std::int64_t groups = std::exchange(single.group, 1);
  if (groups == 1 || groups > most_split_groups) return {};
  const auto part = [&](Value x, std::int64_t axis, std::int64_t group) {
    const std::int64_t size = known_size(dims_of(x)[axis]) / groups;
    return sliced_along(x, axis, group * size, (group + 1) * size);
  };
  std::vector<Argument> parts;
  for (std::int64_t group = 0; group < groups; ++group) {
    Values operands = whole.operands;
    operands[0] = part(whole[0], 1, group);
    for (Value& operand : std::views::drop(operands, 1)) {
      if (operand && !certainly_equal(operand.type().size(), 1)) operand = part(operand, 0, group);
    }
    parts.emplace_back(whole[0].builder->add(single, operands));
  }
  return {concat(parts, 1)};
}

Values global_pool(const IrNode& whole) {
  const Op reduction = whole.op.is<op::GlobalMaxPool>() ? Op(op::ReduceMax{}) : Op(op::ReduceMean{});
  const Extents axes(std::from_range, std::views::iota(std::int64_t{1}, rank_of(whole[0]) - 1));
  return {channels_first(node(reduction, {channels_last(whole[0]), Tensor::list(axes)}))};
}

Values split(const IrNode& whole) {
  const auto axis = static_cast<std::int64_t>(resolve_axis(whole.as<op::Split>().axis, rank_of(whole[0])));
  Values parts;
  for (std::int64_t start = 0; parts.size() < whole.results.size();) {
    const std::int64_t end = start + known_size(whole.result_dims(parts.size())[axis]);
    parts.push_back(sliced_along(whole[0], axis, std::exchange(start, end), end));
  }
  return parts;
}

Values strided_slice(const IrNode& whole) {
  Value x = whole[0];
  for (const auto& [axis, stride] : std::views::enumerate(strides_of(whole))) {
    if (stride.step == 1 && certainly_equal(stride.count, dims_of(x)[axis])) continue;
    Extents positions = all_axes(listed_size(stride.count));
    for (std::int64_t& position : positions) position = stride.start + (position * stride.step);
    x = gather(x, Tensor::list(positions), axis);
  }
  return {x};
}

// Padding the positions along an axis tells which slices a mirrored or repeated border is made of.
Values gathered_pad(const IrNode& whole) {
  const Extents pads = pads_of(whole);
  const std::int64_t rank = rank_of(whole[0]);
  Value x = whole[0];
  for (std::int64_t axis = 0; axis < rank; ++axis) {
    if (pads[axis] == 0 && pads[axis + rank] == 0) continue;
    listed_size(whole.result_dims()[axis]);
    const std::array<std::optional<Tensor>, 2> line{Tensor::list(all_axes(listed_size(dims_of(x)[axis]))),
                                                    Tensor::list(Extents{pads[axis], pads[axis + rank]})};
    x = gather(x, evaluate(whole.op, line).front(), axis);
  }
  return {x};
}

Values pad(const IrNode& whole) {
  if (whole.as<op::Pad>().mode != op::PadMode::constant) return gathered_pad(whole);
  Extents pads = pads_of(whole);
  if (pads.empty() || std::ranges::min(pads) >= 0) return {};
  const std::int64_t rank = rank_of(whole[0]);
  Value x = whole[0];
  for (std::int64_t axis = 0; axis < rank; ++axis) {
    const std::int64_t front = std::max<std::int64_t>(-pads[axis], 0);
    const std::int64_t back = std::max<std::int64_t>(-pads[axis + rank], 0);
    if (front > 0 || back > 0) x = sliced_along(x, axis, front, known_size(dims_of(x)[axis]) - back);
    pads[axis] += front;
    pads[axis + rank] += back;
  }
  return {std::ranges::max(pads) == 0 ? x : node(op::Pad{}, {x, Tensor::list(pads), whole[2]})};
}

Values expand(const IrNode& whole) {
  const Dims to = whole.result_dims();
  Dims from = dims_of(whole[0]);
  from.insert(from.begin(), to.size() - from.size(), 1);
  Extents repeats;
  for (const auto& [before, after] : std::views::zip(from, to)) {
    repeats.push_back(certainly_equal(before, after) ? 1 : known_size(after));
    if (repeats.back() != 1) known_size(before);
  }
  return {node(op::Tile{}, {reshaped(whole[0], from), Tensor::list(repeats)})};
}

Values resize(const IrNode& whole) {
  Value x = whole[0];
  const bool is_linear = whole.as<op::Resize>().mode == op::Interpolation::linear;
  if (is_linear && !is_float(element_of(x))) return {};
  for (const auto& [axis, size] : std::views::enumerate(whole.result_dims())) {
    if (!size.is_number() && certainly_equal(size, dims_of(x)[axis])) continue;
    Blend blend;
    for (const double source : resize_sources(whole, axis)) {
      blend.below.push_back(static_cast<std::int64_t>(std::floor(source)));
      blend.above.push_back(std::min(blend.below.back() + 1, known_size(dims_of(x)[axis]) - 1));
      blend.weights.push_back(source - std::floor(source));
    }
    if (std::ranges::any_of(blend.weights, [](double weight) { return weight != 0; })) {
      x = blended(x, axis, blend, 1);
    } else if (blend.below != all_axes(known_size(dims_of(x)[axis]))) {
      x = gather(x, Tensor::list(blend.below), axis);
    }
  }
  return {x};
}

Values depth_to_space(const IrNode& whole) {
  const auto& op = whole.as<op::DepthToSpace>();
  const Dims to = whole.result_dims();
  const Dims from = dims_of(whole[0]);
  const std::int64_t block = op.blocksize;
  const Value blocks =
      op.mode == op::BlockOrder::dcr
          ? transpose(reshaped(whole[0], {to[0], block, block, to[1], from[2], from[3]}), {0, 3, 4, 1, 5, 2})
          : transpose(reshaped(whole[0], {to[0], to[1], block, block, from[2], from[3]}), {0, 1, 4, 2, 5, 3});
  return {reshaped(blocks, to)};
}

Values space_to_depth(const IrNode& whole) {
  const std::int64_t block = whole.as<op::SpaceToDepth>().blocksize;
  const Dims to = whole.result_dims();
  const Value blocks = reshaped(whole[0], {to[0], dims_of(whole[0])[1], to[2], block, to[3], block});
  return {reshaped(transpose(blocks, {0, 3, 5, 1, 2, 4}), to)};
}

Values triangle(const IrNode& whole) {
  const std::int64_t rank = rank_of(whole[0]);
  const auto positions = [&](std::int64_t axis) {
    const Dim size = dims_of(whole[0])[axis];
    const Value count = size.is_number() ? whole[0].builder->constant(Tensor::scalar(*size.number()))
                                         : gather(node(op::Shape{}, {whole[0]}), axis);
    return node(op::Range{}, {0, count, 1});
  };
  const Value rows = unsqueezed(positions(rank - 2), {1});
  const Value diagonals = positions(rank - 1) - rows;
  const Argument last = whole.has(1) ? Argument(whole[1]) : Argument(0);
  const Value is_outside = whole.as<op::Trilu>().upper ? diagonals < last : diagonals > last;
  return {where(is_outside, scalar_of(element_of(whole[0]), 0), whole[0])};
}

// A vector is a matrix of one row, or of one column.
Values product_of_matrices(const IrNode& whole) {
  Values operands = whole.operands;
  if (rank_of(whole[0]) == 1) operands[0] = unsqueezed(whole[0], {0});
  if (rank_of(whole[1]) == 1) operands[1] = unsqueezed(whole[1], {1});
  if (operands == whole.operands) return {};
  return {reshaped(whole[0].builder->add(whole.op, operands), whole.result_dims())};
}

// One whose sizes are known is a constant, and never comes here.
Values open_shape(const IrNode& whole) {
  std::ranges::for_each(dims_of(whole[0]), known_size);
  return {};
}

constexpr auto layouts = std::to_array<Decomposition>({
    {"Conv ConvInteger ConvTranspose MaxPool AveragePool", as_image},
    {"Conv ConvInteger MaxPool AveragePool", padded_first},
    {"Conv", group_by_group<op::Conv>},
    {"ConvInteger", group_by_group<op::ConvInteger>},
    {"GlobalAveragePool GlobalMaxPool", global_pool},
    {"MatMul MatMulInteger", product_of_matrices},
    {"Shape Size", open_shape},
    {"Split", split},
    {"Slice", strided_slice},
    {"Pad", pad},
    {"Expand", expand},
    {"Trilu", triangle},
    {"Resize", resize},
    {"DepthToSpace", depth_to_space},
    {"SpaceToDepth", space_to_depth},
});

}  // namespace

std::span<const Decomposition> layout_decompositions() { return layouts; }

}  // namespace nir::dialect
