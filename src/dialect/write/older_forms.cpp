// The same operator, without what a later opset of ONNX added to it.
#include <array>
#include <limits>
#include <utility>

#include <nir/ops.hpp>

#include "nir/shapes/axes.hpp"
#include "src/dialect/formulas.hpp"
#include "src/dialect/write/decompose.hpp"

namespace nir::dialect {
namespace {

template <class Struct>
Values along_last_axis(const IrNode& whole) {
  Extents order = all_axes(rank_of(whole[0]));
  const std::size_t axis = resolve_axis(whole.as<Struct>().axis, order.size());
  if (axis + 1 == order.size()) return {};
  std::swap(order[axis], order.back());
  return {transpose(node(Struct{}, {transpose(whole[0], order)}), order)};
}

// The axes that are not listed get the scale 1, or their own size.
Values resize_of_all_axes(const IrNode& whole) {
  op::Resize resize = whole.as<op::Resize>();
  if (resize.axes.empty() || resize.crops() || resize.keep_aspect_ratio_policy != op::AspectRatioPolicy::stretch) {
    return {};
  }
  const std::int64_t rank = rank_of(whole[0]);
  Extents sources = all_axes(rank);
  for (std::int64_t next = rank; const std::size_t axis : resolve_axes(std::exchange(resize.axes, {}), rank)) {
    sources[axis] = next++;
  }
  const auto completed = [&](const Argument& unchanged, Value listed) {
    return gather(concat({unchanged, listed}), Tensor::list(sources));
  };
  if (whole.has(3)) {
    return {node(resize, {whole[0], Value{}, Value{}, completed(node(op::Shape{}, {whole[0]}), whole[3])})};
  }
  return {node(resize, {whole[0], Value{}, completed(Tensor::list(std::vector(rank, 1.0F)), whole[2])})};
}

// All parts but the last have the size that is rounded up.
Values split_by_listed_sizes(const IrNode& whole) {
  const auto& split = whole.as<op::Split>();
  if (!split.num_outputs) return {};
  const std::int64_t count = std::ssize(whole.results);
  const Value size =
      gather(node(op::Shape{}, {whole[0]}),
             Tensor::list(Extents{static_cast<std::int64_t>(resolve_axis(split.axis, rank_of(whole[0])))}));
  const Value usual = (size + (count - 1)) / count;
  std::vector<Argument> sizes(count - 1, usual);
  sizes.emplace_back(size - (usual * (count - 1)));
  return whole[0].builder->add_node(op::Split{.axis = split.axis}, {whole[0], concat(sizes)},
                                    {.outputs = whole.results.size()});
}

Values shape_then_slice(const IrNode& whole) {
  const auto& shape = whole.as<op::Shape>();
  if (shape.start == 0 && !shape.end) return {};
  const std::int64_t end = shape.end.value_or(std::numeric_limits<std::int64_t>::max());
  return {node(op::Slice{},
               {node(op::Shape{}, {whole[0]}), Tensor::list(Extents{shape.start}), Tensor::list(Extents{end})})};
}

Values pad_of_all_axes(const IrNode& whole) {
  return whole.has(3) ? Values{node(whole.op, {whole[0], Tensor::list(pads_of(whole)), whole[2]})} : Values{};
}

constexpr auto older = std::to_array<Decomposition>({
    {"Softmax", along_last_axis<op::Softmax>},
    {"LogSoftmax", along_last_axis<op::LogSoftmax>},
    {"Hardmax", along_last_axis<op::Hardmax>},
    {"Resize", resize_of_all_axes},
    {"Split", split_by_listed_sizes},
    {"Shape", shape_then_slice},
    {"Pad", pad_of_all_axes},
});

}  // namespace

std::span<const Decomposition> older_forms() { return older; }

}  // namespace nir::dialect
