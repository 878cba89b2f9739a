#include <algorithm>
#include <utility>

#include <nir/ops/indexing.hpp>

#include "nir/rules/elementwise.hpp"
#include "nir/rules/operands.hpp"
#include "nir/rules/rule_table.hpp"
#include "nir/shapes/axes.hpp"
#include "nir/shapes/broadcast.hpp"
#include "nir/shapes/slices.hpp"

namespace nir {
namespace {

Dims followed_by(Dims dims, std::span<const Dim> more) {
  dims.insert(dims.end(), more.begin(), more.end());
  return dims;
}

// Rejects a known index that is out of range. The indices run along each of `sizes` in turn.
void check_indices(const Inference& node, std::span<const Dim> sizes) {
  const auto indices = node.tracked(1);
  if (!indices || sizes.empty()) return;
  for (std::size_t i = 0; i < indices->size(); ++i) {
    const auto index = (*indices)[i].number();
    const auto size = sizes[i % sizes.size()].number();
    if (index && size) resolve_index(*index, *size);
  }
}

void expect_updates(const Inference& node, const Dims& expected) {
  if (contradicts(node.type(2), Type::tensor(node.element(2), expected))) {
    reject(Fault::shape, "updates must have the shape {}, but is {}", to_string(expected), node.type(2));
  }
}

void infer_gather(const op::Gather& op, Inference& node) {
  const std::span data(node.dims(0));
  const std::size_t axis = resolve_axis(op.axis, data.size());
  check_indices(node, data.subspan(axis, 1));
  node.set_shape(0, followed_by(followed_by(followed_by({}, data.first(axis)), node.dims(1)), data.subspan(axis + 1)));
}

void check_element_indices(const Inference& node, std::int64_t given_axis) {
  const Dims& data = node.dims(0);
  const std::size_t axis = resolve_axis(given_axis, data.size());
  expect_rank(node, 1, data.size(), "indices");
  check_indices(node, std::span(data).subspan(axis, 1));
  for (std::size_t i = 0; i < data.size(); ++i) {
    require(i == axis || !certainly_less(data[i], node.dims(1)[i]), Fault::shape,
            "indices must be no larger than data along axis {}: {} and {}", i, node.type(1), node.type(0));
  }
}

void infer_gather_elements(const op::GatherElements& op, Inference& node) {
  node.set_shape(0, node.shape(1) ? node.shape(1) : Dims(node.rank(0)));
  check_element_indices(node, op.axis);
}

void infer_scatter_elements(const op::ScatterElements& op, Inference& node) {
  infer_same_shape(node);
  if (node.shape(1)) expect_updates(node, node.dims(1));
  check_element_indices(node, op.axis);
}

// The shape of all the slices that rows of coordinates name.
Shape indexed_slices(const Inference& node, std::int64_t batch_dims) {
  const Dims& data = node.dims(0);
  Dims rows = node.dims(1);
  require(batch_dims >= 0 && batch_dims < std::min(std::ssize(data), std::ssize(rows)), Fault::shape,
          "data and indices must have more than {} dimensions: {} and {}", batch_dims, node.type(0), node.type(1));
  for (std::int64_t axis = 0; axis < batch_dims; ++axis) {
    const auto batch = agree(data[axis], rows[axis]);
    if (!batch) reject(Fault::shape, "batch dimensions differ: {} and {}", node.type(0), node.type(1));
    rows[axis] = *batch;
  }
  const auto depth = rows.back().number();
  if (!depth) return std::nullopt;
  const auto indexed = std::span(data).subspan(batch_dims);
  require(*depth <= std::ssize(indexed), Fault::shape,
          "the rows of {} have more coordinates than the {} axes of {} that they index", node.type(1), indexed.size(),
          node.type(0));
  check_indices(node, indexed.first(*depth));
  rows.pop_back();
  return followed_by(std::move(rows), indexed.subspan(*depth));
}

void infer_gather_nd(const op::GatherND& op, Inference& node) {
  node.set_shape(0, indexed_slices(node, op.batch_dims));
}

void infer_scatter_nd(Inference& node) {
  infer_same_shape(node);
  if (const Shape slices = indexed_slices(node, 0)) expect_updates(node, *slices);
}

void infer_tensor_scatter(const op::TensorScatter& op, Inference& node) {
  infer_same_shape(node);
  const Dims& cache = node.dims(0);
  const std::size_t axis = resolve_axis(op.axis, cache.size());
  require(axis > 0, Fault::attribute, "axis must not be the batch's, but is {} for {}", op.axis, node.type(0));
  expect_rank(node, 1, cache.size(), "update");
  expect_rank(node, 2, 1, "write_indices");
  if (node.has(2)) {
    require(!certainly_different(node.type(2).size(), cache[0]), Fault::shape,
            "write_indices must have an index for each batch: {} for {}", node.type(2), node.type(0));
  }
  for (std::size_t i = 0; i < cache.size(); ++i) {
    const Dim& update = node.dims(1)[i];
    require(i == axis ? !certainly_less(cache[i], update) : !certainly_different(cache[i], update), Fault::shape,
            "update must have the cache's shape, or be shorter along axis {}: {} and {}", axis, node.type(1),
            node.type(0));
  }
}

Dim one_hot_depth(Inference& node) {
  expect_one_element(node, 1, "depth");
  if (const Tensor* depth = node.constant(1)) return depth->as(ElementType::int64).values<std::int64_t>()[0];
  const auto tracked = node.tracked(1);
  return tracked ? tracked->front() : Dim();
}

void infer_one_hot(const op::OneHot& op, Inference& node) {
  require(!certainly_different(node.type(2).size(), 2), Fault::shape, "values must have two elements, but is {}",
          node.type(2));
  const Dim depth = one_hot_depth(node);
  require(!certainly_at_most(depth, 0), Fault::value, "depth must be positive, but is {}", depth);
  Dims dims = node.dims(0);
  dims.insert(dims.begin() + static_cast<std::ptrdiff_t>(resolve_axis(op.axis, dims.size() + 1)), depth);
  node.set_shape(0, std::move(dims));
}

// The operand's shape with another size along the axis; without an axis, a list of that size.
Dims selection(const Inference& node, std::optional<std::int64_t> axis, const Dim& count) {
  if (!axis) return {count};
  Dims dims = node.dims(0);
  dims[resolve_axis(*axis, dims.size())] = count;
  return dims;
}

// The number of an operand's elements that are not zero, if the builder knows them all.
Dim nonzero_count(const Inference& node, std::size_t input) {
  const auto numbers = node.tracked(input).and_then(to_extents);
  return numbers ? Dim(std::ssize(*numbers) - std::ranges::count(*numbers, 0)) : Dim();
}

void infer_compress(const op::Compress& op, Inference& node) {
  expect_rank(node, 1, 1, "condition");
  node.set_shape(0, selection(node, op.axis, nonzero_count(node, 1)));
}

void infer_non_zero(Inference& node) {
  node.set_shape(0, Dims{node.shape(0) ? Dim(std::ssize(node.dims(0))) : Dim(), nonzero_count(node, 0)});
}

void infer_unique(const op::Unique& op, Inference& node) {
  for (std::size_t output = 1; output < node.output_count(); ++output) node.set_shape(output, Dims(1));
  node.set_shape(0, selection(node, op.axis, Dim()));
  node.set_shape(2, Dims{op.axis ? node.dims(0)[resolve_axis(*op.axis, node.rank(0))] : node.type(0).size()});
}

}  // namespace

void add_indexing_rules(RuleTable& table) {
  table.add<infer_gather, op::Gather>();
  table.add<infer_gather_elements, op::GatherElements>();
  table.add<infer_gather_nd, op::GatherND>();
  table.add<infer_scatter_elements, op::ScatterElements>();
  table.add<infer_scatter_nd, op::ScatterND>();
  table.add<infer_tensor_scatter, op::TensorScatter>();
  table.add<infer_one_hot, op::OneHot>();
  table.add<infer_compress, op::Compress>();
  table.add<infer_non_zero, op::NonZero>();
  table.add<infer_unique, op::Unique>();
}

}  // namespace nir
