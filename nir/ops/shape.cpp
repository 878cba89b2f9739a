#include <algorithm>
#include <utility>

#include <nir/ops/shape.hpp>

#include "nir/rules/operands.hpp"
#include "nir/rules/rule_table.hpp"
#include "nir/shapes/axes.hpp"
#include "nir/shapes/slices.hpp"

namespace nir {
namespace {

void infer_identity(Inference& node) { node.set_type(0, node.type(0)); }

void infer_shape(const op::Shape& op, Inference& node) {
  node.set_shape(0, Dims(1));
  Dims dims = axes_between(node.dims(0), op.start, op.end);
  node.set_shape(0, Dims{std::ssize(dims)});
  node.set_contents(std::move(dims));
}

void infer_size(Inference& node) {
  node.set_shape(0, Dims{});
  node.set_contents({node.type(0).size()});
}

// The dimension that gives `others` as many elements as `source` has. Equal symbolic dimensions cancel first.
Dim remaining_dim(Dims source, const Dims& others) {
  Dim divisor = 1;
  for (const Dim& dim : others) {
    const auto equal = std::ranges::find_if(source, [&](const Dim& other) { return certainly_equal(dim, other); });
    if (!dim.is_number() && equal != source.end()) {
      source.erase(equal);
    } else {
      divisor = divisor * dim;
    }
  }
  return product(source) / divisor;
}

[[noreturn]] void reject_reshape(const Inference& node, const Dims& target) {
  reject(Fault::shape, "the number of elements must not change: cannot reshape {} to {}", node.type(0),
         to_string(target));
}

// Where the target's one -1 is.
std::optional<std::size_t> open_axis(const Dims& target) {
  std::optional<std::size_t> open;
  for (std::size_t axis = 0; axis < target.size(); ++axis) {
    if (!certainly_less(target[axis], 0)) continue;
    if (open || certainly_less(target[axis], -1)) {
      reject(Fault::shape, "a shape may have one -1 and nothing else negative, but is {}", to_string(target));
    }
    open = axis;
  }
  return open;
}

void infer_reshape(const op::Reshape& op, Inference& node) {
  const auto target = list_operand(node, 1, "shape");
  if (!target) return;
  const auto open = open_axis(*target);
  const Shape& source = node.shape(0);
  Dims result = *target;
  // Of both sides, the dimensions other than those that are kept, which cancel even if they are unknown.
  Dims source_rest = source.value_or(Dims(1));
  Dims target_rest;
  for (std::size_t axis = result.size(); axis-- > 0;) {
    if (result[axis] == 0 && !op.allowzero) {
      require(!source || axis < source->size(), Fault::shape,
              "the 0 at position {} of the shape keeps a dimension that {} does not have", axis, node.type(0));
      result[axis] = source ? (*source)[axis] : Dim();
      if (source) source_rest[axis] = 1;
    } else if (axis != open) {
      target_rest.push_back(result[axis]);
    }
  }
  if (open) {
    if (std::ranges::contains(result, Dim(0))) {
      reject(Fault::shape, "a -1 beside a dimension of 0 could be any size: cannot reshape {} to {}", node.type(0),
             to_string(*target));
    }
    result[*open] = remaining_dim(std::move(source_rest), target_rest);
  }
  if (certainly_different(product(result), node.type(0).size())) reject_reshape(node, *target);
  node.set_shape(0, std::move(result));
}

void infer_flatten(const op::Flatten& op, Inference& node) {
  node.set_shape(0, Dims{op.axis == 0 ? Dim(1) : Dim(), Dim()});
  const Dims& dims = node.dims(0);
  const std::size_t axis = op.axis == std::ssize(dims) ? dims.size() : resolve_axis(op.axis, dims.size());
  const auto middle = dims.begin() + static_cast<std::ptrdiff_t>(axis);
  node.set_shape(0, Dims{product(Dims(dims.begin(), middle)), product(Dims(middle, dims.end()))});
}

void squeeze_all(Inference& node) {
  Dims dims = node.dims(0);
  std::erase(dims, Dim(1));
  if (std::ranges::all_of(dims, [](const Dim& dim) { return certainly_different(dim, 1); })) node.set_shape(0, dims);
}

void infer_squeeze(Inference& node) {
  if (!node.has(1)) {
    squeeze_all(node);
    return;
  }
  const auto listed = list_operand(node, 1, "axes");
  if (!listed) return;
  const Dims& dims = node.dims(0);
  require(listed->size() <= dims.size(), Fault::shape, "cannot remove {} axes from {}", listed->size(), node.type(0));
  const auto numbers = to_extents(*listed);
  if (!numbers) {
    node.set_shape(0, Dims(dims.size() - listed->size()));
    return;
  }
  const auto axes = resolve_axes(*numbers, dims.size());
  Dims result;
  for (std::size_t axis = 0; axis < dims.size(); ++axis) {
    if (std::ranges::contains(axes, axis)) {
      require(!certainly_different(dims[axis], 1), Fault::shape, "axis {} of {} must have size 1", axis, node.type(0));
    } else {
      result.push_back(dims[axis]);
    }
  }
  node.set_shape(0, std::move(result));
}

void infer_unsqueeze(Inference& node) {
  const auto listed = list_operand(node, 1, "axes");
  if (!listed) return;
  const Dims& dims = node.dims(0);
  Dims result(dims.size() + listed->size());
  if (const auto numbers = to_extents(*listed)) {
    for (const std::size_t axis : resolve_axes(*numbers, result.size())) result[axis] = 1;
    auto next = dims.begin();
    for (Dim& dim : result) {
      if (dim.is_unknown()) dim = *next++;
    }
  }
  node.set_shape(0, std::move(result));
}

}  // namespace

void add_shape_rules(RuleTable& table) {
  table.add<infer_identity, op::Identity>();
  table.add<infer_shape, op::Shape>();
  table.add<infer_size, op::Size>();
  table.add<infer_reshape, op::Reshape>();
  table.add<infer_flatten, op::Flatten>();
  table.add<infer_squeeze, op::Squeeze>();
  table.add<infer_unsqueeze, op::Unsqueeze>();
}

}  // namespace nir
