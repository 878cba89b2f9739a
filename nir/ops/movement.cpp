#include <algorithm>
#include <utility>

#include <nir/ops/movement.hpp>

#include "nir/rules/elementwise.hpp"
#include "nir/rules/operands.hpp"
#include "nir/rules/rule_table.hpp"
#include "nir/shapes/axes.hpp"
#include "nir/shapes/broadcast.hpp"
#include "nir/shapes/slices.hpp"

namespace nir {
namespace {

void infer_transpose(const op::Transpose& op, Inference& node) {
  if (op.perm.empty()) {
    node.set_shape(0, Dims(node.dims(0).rbegin(), node.dims(0).rend()));
    return;
  }
  const Dims dims = node.shape(0).value_or(Dims(op.perm.size()));
  if (op.perm.size() != dims.size()) {
    reject(Fault::shape, "perm {} must name each axis of {}", to_string(op.perm), node.type(0));
  }
  Dims result;
  for (const std::size_t axis : resolve_axes(op.perm, dims.size())) result.push_back(dims[axis]);
  node.set_shape(0, std::move(result));
}

void infer_concat(const op::Concat& op, Inference& node) {
  Shape result;
  bool has_unranked = false;
  for (std::size_t input = 0; input < node.input_count(); ++input) {
    const Shape& shape = node.shape(input);
    if (!shape) {
      has_unranked = true;
    } else if (result) {
      result = joined_dims(*result, *shape, resolve_axis(op.axis, result->size()));
    } else {
      result = shape;
    }
  }
  if (!result) return;
  const std::size_t axis = resolve_axis(op.axis, result->size());
  if (has_unranked) (*result)[axis] = Dim();
  node.set_shape(0, std::move(result));
}

Dims split_lengths(const op::Split& op, Inference& node, const Dim& whole) {
  const std::size_t count = node.output_count();
  const auto parts = static_cast<std::int64_t>(count);
  if (node.has(1)) {
    require(!op.num_outputs, Fault::attribute, "split and num_outputs must not both be given");
    Dims lengths = list_operand(node, 1, "split").value_or(Dims(count));
    require(lengths.size() == count, Fault::shape, "split has {} lengths for {} results", lengths.size(), count);
    expect_partition(lengths, whole);
    return lengths;
  }
  if (!op.num_outputs) {
    require(whole.number().value_or(0) % parts == 0, Fault::shape,
            "the dimension {} of {} does not split into {} equal parts", whole, node.type(0), parts);
    Dims lengths(count, whole / parts);
    return lengths;
  }
  require(op.num_outputs == parts, Fault::attribute, "num_outputs is {}, but the node has {} results", *op.num_outputs,
          parts);
  Dims lengths(count, ceil_div(whole, parts));
  lengths.back() = whole - (lengths.front() * (parts - 1));
  require(!certainly_less(lengths.back(), 0), Fault::shape, "the dimension {} of {} is too short for {} parts of {}",
          whole, node.type(0), parts, lengths.front());
  return lengths;
}

void infer_split(const op::Split& op, Inference& node) {
  Dims dims = node.dims(0);
  const std::size_t axis = resolve_axis(op.axis, dims.size());
  const Dims lengths = split_lengths(op, node, dims[axis]);
  for (std::size_t output = 0; output < lengths.size(); ++output) {
    dims[axis] = lengths[output];
    node.set_shape(output, dims);
  }
}

// A list with `count` elements, which are unknown unless the operand tells more.
Dims list_of(Inference& node, std::size_t input, std::size_t count, std::string_view name) {
  Dims list = list_operand(node, input, name).value_or(Dims(count));
  require(list.size() == count, Fault::shape, "{} must have {} elements, but has {}", name, count, list.size());
  return list;
}

void infer_slice(Inference& node) {
  Dims dims = node.dims(0);
  node.set_shape(0, Dims(dims.size()));
  const auto listed = list_operand(node, 1, "starts");
  if (!listed && !node.has(3)) return;
  const auto axes = named_axes(node, 3, listed ? listed->size() : 0);
  if (!axes) return;
  const Dims starts = list_of(node, 1, axes->size(), "starts");
  const Dims ends = list_of(node, 2, axes->size(), "ends");
  const Dims steps = node.has(4) ? list_of(node, 4, axes->size(), "steps") : Dims(axes->size(), 1);
  for (std::size_t i = 0; i < axes->size(); ++i) {
    Dim& dim = dims[(*axes)[i]];
    const auto step = steps[i].number();
    dim = step ? slice_span(dim, starts[i], ends[i], *step).length : Dim();
  }
  node.set_shape(0, std::move(dims));
}

void infer_pad(const op::Pad& op, Inference& node) {
  if (op.mode == op::PadMode::constant) expect_one_element(node, 2, "constant_value");
  Dims dims = node.dims(0);
  node.set_shape(0, Dims(dims.size()));
  const auto axes = named_axes(node, 3, dims.size());
  if (!axes) return;
  const Dims pads = list_of(node, 1, 2 * axes->size(), "pads");
  for (std::size_t i = 0; i < axes->size(); ++i) {
    const std::size_t axis = (*axes)[i];
    const Dim& before = pads[i];
    const Dim& after = pads[axes->size() + i];
    const Dim kept = dims[axis] + min(before, 0) + min(after, 0);
    dims[axis] = dims[axis] + before + after;
    require(!certainly_less(dims[axis], 0), Fault::shape, "the pads {} and {} remove more than axis {} of {} has",
            before, after, axis, node.type(0));
    require(op.mode == op::PadMode::constant || !certainly_at_most(kept, 0) || !certainly_less(0, dims[axis]),
            Fault::shape, "the pads {} and {} leave no element of axis {} of {} to repeat", before, after, axis,
            node.type(0));
  }
  node.set_shape(0, std::move(dims));
}

void infer_expand(Inference& node) {
  const auto target = list_operand(node, 1, "shape");
  if (!target) return;
  expect_sizes(*target, "shape");
  Shape result = broadcast(node.dims(0), *target);
  if (!result) reject(Fault::shape, "{} does not broadcast with the shape {}", node.type(0), to_string(*target));
  node.set_shape(0, std::move(result));
}

void infer_tile(Inference& node) {
  Dims dims = node.dims(0);
  const Dims repeats = list_of(node, 1, dims.size(), "repeats");
  expect_sizes(repeats, "repeats");
  for (std::size_t axis = 0; axis < dims.size(); ++axis) dims[axis] = dims[axis] * repeats[axis];
  node.set_shape(0, std::move(dims));
}

void expect_matrices(const Inference& node) {
  require(node.rank(0) >= 2, Fault::shape, "input must have at least 2 dimensions, but is {}", node.type(0));
}

void infer_trilu(Inference& node) {
  expect_one_element(node, 1, "k");
  expect_matrices(node);
  infer_same_shape(node);
}

Dims blocked_image(const Inference& node, std::int64_t blocksize) {
  require(blocksize > 0 && (Dim(blocksize) * blocksize).is_number(), Fault::attribute,
          "blocksize must be positive and its square below 2^63, but is {}", blocksize);
  return dims_of_rank(node, 0, 4, "input");
}

Dim divided(const Inference& node, const Dim& dim, std::int64_t divisor) {
  require(dim.number().value_or(0) % divisor == 0, Fault::shape, "the dimension {} of {} must be a multiple of {}", dim,
          node.type(0), divisor);
  return dim / divisor;
}

void infer_depth_to_space(const op::DepthToSpace& op, Inference& node) {
  const std::int64_t block = op.blocksize;
  const Dims dims = blocked_image(node, block);
  node.set_shape(0, Dims{dims[0], divided(node, dims[1], block * block), dims[2] * block, dims[3] * block});
}

void infer_space_to_depth(const op::SpaceToDepth& op, Inference& node) {
  const std::int64_t block = op.blocksize;
  const Dims dims = blocked_image(node, block);
  node.set_shape(
      0, Dims{dims[0], dims[1] * (block * block), divided(node, dims[2], block), divided(node, dims[3], block)});
}

void infer_reverse_sequence(const op::ReverseSequence& op, Inference& node) {
  require((op.batch_axis == 0 && op.time_axis == 1) || (op.batch_axis == 1 && op.time_axis == 0), Fault::attribute,
          "batch_axis and time_axis must be 0 and 1 in either order, but are {} and {}", op.batch_axis, op.time_axis);
  expect_rank(node, 1, 1, "sequence_lens");
  expect_matrices(node);
  require(!certainly_different(node.type(1).size(), node.dims(0)[op.batch_axis]), Fault::shape,
          "sequence_lens must have a length for each batch: {} for {}", node.type(1), node.type(0));
  infer_same_shape(node);
}

}  // namespace

void add_movement_rules(RuleTable& table) {
  table.add<infer_transpose, op::Transpose>();
  table.add<infer_concat, op::Concat>();
  table.add<infer_split, op::Split>();
  table.add<infer_slice, op::Slice>();
  table.add<infer_pad, op::Pad>();
  table.add<infer_expand, op::Expand>();
  table.add<infer_tile, op::Tile>();
  table.add<infer_trilu, op::Trilu>();
  table.add<infer_depth_to_space, op::DepthToSpace>();
  table.add<infer_space_to_depth, op::SpaceToDepth>();
  table.add<infer_reverse_sequence, op::ReverseSequence>();
}

}  // namespace nir
