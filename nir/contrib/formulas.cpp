#include "nir/contrib/formulas.hpp"

#include <algorithm>
#include <numeric>
#include <utility>

#include <nir/ops/binary.hpp>
#include <nir/ops/generator.hpp>
#include <nir/ops/indexing.hpp>
#include <nir/ops/movement.hpp>
#include <nir/ops/reduction.hpp>
#include <nir/ops/shape.hpp>

#include "nir/fault.hpp"

namespace nir::contrib {
namespace {

// `beside` is any value of the builder.
Value list_of(Value beside, const Sizes& sizes) {
  Sizes parts;
  for (const Argument& size : sizes) {
    const auto* number = std::get_if<std::int64_t>(&size.held);
    parts.push_back(number != nullptr ? Argument(beside.builder->constant(Tensor::list(Extents{*number}))) : size);
  }
  return parts.size() == 1 ? std::get<Value>(parts.front().held) : concat(parts);
}

Extents axes_of_image(Value x) {
  const Type type = x.type();
  require(type.shape.has_value(), Fault::unsupported, "the rank of its image must be known");
  require(type.shape->size() >= 3, Fault::shape, "an image needs a batch, channels and a spatial dimension, but is {}",
          type);
  Extents axes(type.shape->size());
  std::ranges::iota(axes, 0);
  return axes;
}

}  // namespace

Value widened(Value x) {
  const bool is_narrow = x && is_float(x.type().element) && bit_width(x.type().element) == 16;
  return is_narrow ? cast(x, ElementType::float32) : x;
}

Value plus(Value x, Value term) {
  if (!x) return term;
  return term ? x + term : x;
}

Value either(Value a, Value b) { return node(op::Or{}, {a, b}); }

Value silu(Value x) { return x * sigmoid(x); }

Value extent(Value x, std::int64_t axis) {
  return node(op::Shape{.end = axis == -1 ? std::nullopt : std::optional(axis + 1), .start = axis}, {x});
}

Value iota(Value size) { return node(op::Range{}, {0, reshape(size, {}), 1}); }

Value reshaped(Value x, const Sizes& sizes) { return node(op::Reshape{.allowzero = true}, {x, list_of(x, sizes)}); }

Value with_last(Value x, std::int64_t count, const Sizes& sizes) {
  return reshaped(x, {node(op::Shape{.end = -count}, {x}), list_of(x, sizes)});
}

Value merged(Value x) { return with_last(x, 2, {extent(x, -2) * extent(x, -1)}); }

Value unsqueezed(Value x, const Extents& axes) { return node(op::Unsqueeze{}, {x, Tensor::list(axes)}); }

Value expanded(Value x, const Sizes& sizes) { return node(op::Expand{}, {x, list_of(x, sizes)}); }

Value zeros(Value like, const Sizes& sizes) {
  return node(op::ConstantOfShape{.value = Tensor::zeros(like.type().element, {1})}, {list_of(like, sizes)});
}

Value sliced(Value x, std::int64_t axis, const Argument& begin, const Argument& end) {
  return node(op::Slice{}, {x, list_of(x, {begin}), list_of(x, {end}), Tensor::list(Extents{axis})});
}

Value reduced_sum(Value x, std::int64_t axis) {
  return node(op::ReduceSum{.keepdims = false}, {x, Tensor::list(Extents{axis})});
}

Value channels_first(Value x) {
  Extents order = axes_of_image(x);
  std::rotate(order.begin() + 1, order.end() - 1, order.end());
  return transpose(x, std::move(order));
}

Value channels_last(Value x) {
  Extents order = axes_of_image(x);
  std::rotate(order.begin() + 1, order.begin() + 2, order.end());
  return transpose(x, std::move(order));
}

Value split_heads(Value x, const Argument& heads) {
  const Shape shape = x.type().shape;
  const auto* count = std::get_if<std::int64_t>(&heads.held);
  const std::optional<std::int64_t> width = shape && !shape->empty() ? shape->back().number() : std::nullopt;
  if (width && count != nullptr) {
    require(*count > 0 && *width % *count == 0, Fault::shape, "a width of {} cannot be split into {} heads", *width,
            *count);
  }
  return transpose(with_last(x, 1, {heads, extent(x, -1) / heads}), {0, 2, 1, 3});
}

Value join_heads(Value x) { return merged(transpose(x, {0, 2, 1, 3})); }

Value scaled_products(Value queries, Value keys, float scale) {
  const Value products = matmul(queries, transpose(keys, {0, 1, 3, 2}));
  if (scale != 0) return products * double{scale};
  return products * (1 / sqrt(cast(extent(queries, -1), products.type().element)));
}

Value checked(Value x, Value is_wrong, const std::string& rule) {
  const Value zero = x.builder->constant(Tensor::zeros(x.type().element, {1}));
  return x + x.builder->add(op::Gather{}, {zero, cast(is_wrong, ElementType::int64)}, rule);
}

Value looked_up(Value table, Value indices) {
  return gather(table, checked(indices, indices < 0, "no index may be negative"));
}

}  // namespace nir::contrib
