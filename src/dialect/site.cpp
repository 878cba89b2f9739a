#include <algorithm>
#include <utility>

#include <nir/ops/binary.hpp>
#include <nir/ops/movement.hpp>
#include <nir/ops/shape.hpp>

#include "nir/fault.hpp"
#include "src/dialect/formulas.hpp"
#include "src/dialect/translator.hpp"

namespace nir::dialect {

Tensor Site::constant(std::size_t operand) const {
  const std::optional<Tensor> known = (*this)[operand].info().constant;
  require(known.has_value(), Fault::unsupported, "operand {} must be a constant", operand);
  return *known;
}

Dims Site::result_dims() const {
  require(results.front().shape.has_value(), Fault::unsupported, "the rank of its result is unknown");
  return *results.front().shape;
}

Values Site::emit(const Values& inputs, const Options& options) const {
  Instance instance{.options = options};
  for (const Type& result : results) instance.result_types.push_back(result.element);
  return out.emit(row, std::move(instance), inputs);
}

Value Site::emit(const Values& inputs, const Options& options, ElementType result) const {
  return out.emit(row, {.options = options, .result_types = {result}}, inputs).front();
}

Value Site::reshaped(Value x, const Dims& dims) const {
  if (std::ranges::equal(dims_of(x), dims, certainly_equal)) return x;
  const Extents target = reshape_target(dims);
  return out.apply(op::Reshape{.allowzero = std::ranges::contains(target, 0)}, {x, out.constant(Tensor::list(target))});
}

Value Site::transposed(Value x, const Extents& order) const { return out.apply(op::Transpose{.perm = order}, {x}); }

Value Site::channels_last(Value image) const {
  Extents order = all_axes(rank_of(image));
  std::rotate(order.begin() + 1, order.begin() + 2, order.end());
  return transposed(image, order);
}

Value Site::channels_first(Value image) const {
  Extents order = all_axes(rank_of(image));
  std::rotate(order.begin() + 1, order.end() - 1, order.end());
  return transposed(image, order);
}

Value Site::from_the_front(Value indices, const Dim& size) const {
  const std::optional<Tensor> known = indices.info().constant;
  if (known && std::ranges::none_of(known->to_integers(), [](std::int64_t index) { return index < 0; })) return indices;
  const auto number = [&](std::int64_t value) { return out.constant(Tensor::scalar(value).as(element_of(indices))); };
  return out.apply(op::Where{}, {out.apply(op::Less{}, {indices, number(0)}),
                                 out.apply(op::Add{}, {indices, number(known_size(size))}), indices});
}

Values same_spelling(const Site& site) { return site.emit(site.operands); }

}  // namespace nir::dialect
