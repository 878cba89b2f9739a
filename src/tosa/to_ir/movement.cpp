#include <algorithm>
#include <ranges>

#include <nir/ops.hpp>

#include "nir/fault.hpp"
#include "src/dialect/formulas.hpp"
#include "src/tosa/to_ir.hpp"

namespace nir::tosa::to_ir {

Values concatenation(const Use& use) {
  return {use[0].builder->add(op::Concat{.axis = use.options.integer("axis")}, use.operands)};
}

Values pad(const Use& use) {
  const Extents pads = dialect::checked_pads(use.integers(1, 2 * dialect::rank_of(use[0])));
  return {node(op::Pad{}, {use[0], Tensor::list(pads), nir::reshape(use[2], {})})};
}

Values reshape(const Use& use) { return {dialect::reshaped(use[0], to_dims(use.integers(1)))}; }

Values reverse(const Use& use) { return {dialect::reversed(use[0], {use.options.integer("axis")})}; }

Values slice(const Use& use) {
  const std::size_t rank = dialect::dims_of(use[0]).size();
  return {dialect::sliced(use[0], use.integers(1, rank), use.integers(2, rank))};
}

Values tile(const Use& use) { return {node(op::Tile{}, {use[0], Tensor::list(use.integers(1))})}; }

Values identity(const Use& use) { return {use[0]}; }

Values transpose(const Use& use) {
  const Extents& order = use.options.list("perms");
  require(std::ranges::is_permutation(order, dialect::all_axes(dialect::rank_of(use[0]))), Fault::attribute,
          "perms must list each axis of {} once, but is {}", use[0].type(), to_string(order));
  return {nir::transpose(use[0], order)};
}

Values gather(const Use& use) {
  dialect::dims_of(use[0], 3);
  dialect::dims_of(use[1], 2);
  return {
      node(op::GatherND{.batch_dims = 1}, {use[0], dialect::unsqueezed(nir::cast(use[1], ElementType::int64), {2})})};
}

Values scatter(const Use& use) {
  const Dims into = dialect::dims_of(use[0], 3);
  const Dims rows = dialect::dims_of(use[2], 3);
  dialect::dims_of(use[1], 2);
  require(!certainly_different(into[0], rows[0]) && !certainly_different(into[2], rows[2]), Fault::shape,
          "the batches and the channels must be the same: {} and {}", use[0].type(), use[2].type());
  const Value indices = node(op::Expand{}, {dialect::unsqueezed(use[1], {2}), node(op::Shape{}, {use[2]})});
  return {node(op::ScatterElements{.axis = 1}, {use[0], indices, use[2]})};
}

}  // namespace nir::tosa::to_ir
