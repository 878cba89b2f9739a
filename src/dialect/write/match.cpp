#include <algorithm>
#include <utility>

#include <nir/ops/binary.hpp>
#include <nir/ops/movement.hpp>
#include <nir/ops/shape.hpp>

#include "src/dialect/formulas.hpp"
#include "src/dialect/write/translator.hpp"

namespace nir::dialect {

Values Match::emit(const Values& inputs, const Options& options) const {
  CallData data{.options = options};
  for (const Type& result : results) data.result_types.push_back(result.element);
  return out.emit(row, std::move(data), inputs);
}

Value Match::emit(const Values& inputs, const Options& options, ElementType result) const {
  return out.emit(row, {.options = options, .result_types = {result}}, inputs).front();
}

Value Match::reshaped(Value x, const Dims& dims) const {
  if (std::ranges::equal(dims_of(x), dims, certainly_equal)) return x;
  const Extents target = reshape_target(dims);
  return out.apply(op::Reshape{.allowzero = std::ranges::contains(target, 0)}, {x, out.constant(Tensor::list(target))});
}

Value Match::transposed(Value x, const Extents& order) const { return out.apply(op::Transpose{.perm = order}, {x}); }

Value Match::channels_last(Value image) const { return transposed(image, to_channels_last(rank_of(image))); }

Value Match::channels_first(Value image) const { return transposed(image, to_channels_first(rank_of(image))); }

Value Match::non_negative(Value indices, const Dim& size) const {
  const std::optional<Tensor> known = indices.info().constant;
  if (known && std::ranges::none_of(known->to_integers(), [](std::int64_t index) { return index < 0; })) return indices;
  const auto number = [&](std::int64_t value) { return out.constant(Tensor::scalar(value).as(element_of(indices))); };
  return out.apply(op::Where{}, {out.apply(op::Less{}, {indices, number(0)}),
                                 out.apply(op::Add{}, {indices, number(known_size(size))}), indices});
}

Values one_to_one(const Match& match) { return match.emit(match.operands); }

}  // namespace nir::dialect
