#include <algorithm>
#include <limits>
#include <ranges>

#include <nir/ops.hpp>

#include "nir/fault.hpp"
#include "src/dialect/formulas.hpp"
#include "src/tosa/meanings.hpp"

namespace nir::tosa::meaning {

Values concatenation(const Use& use) {
  return {use[0].builder->add(op::Concat{.axis = use.options.integer("axis")}, use.operands)};
}

Values pad(const Use& use) {
  const std::size_t rank = dialect::rank_of(use[0]);
  const Extents pairs = use.integers(1, 2 * rank);
  Extents pads(pairs.size());
  for (std::size_t i = 0; i < pairs.size(); ++i) {
    require(pairs[i] >= 0, Fault::value, "the padding must not be negative, but is {}", to_string(pairs));
    pads[(i / 2) + (i % 2 * rank)] = pairs[i];
  }
  return {node(op::Pad{}, {use[0], Tensor::list(pads), nir::reshape(use[2], {})})};
}

Values reshape(const Use& use) { return {dialect::reshaped(use[0], to_dims(use.integers(1)))}; }

Values reverse(const Use& use) { return {dialect::reversed(use[0], {use.options.integer("axis")})}; }

// MLIR has -1 for the rest of an axis whose size is open.
Values slice(const Use& use) {
  const Dims dims = dialect::dims_of(use[0]);
  const Extents starts = use.integers(1, dims.size());
  Extents ends = use.integers(2, dims.size());
  for (const auto& [start, end, dim] : std::views::zip(starts, ends, dims)) {
    const Dim stop = end == -1 ? Dim(start) : Dim(start) + end;
    require(start >= 0 && end >= -1 && stop.is_number() && !certainly_less(dim, stop), Fault::value,
            "{} elements from {} on do not lie within an axis of {}", end, start, dim);
    end = end == -1 ? std::numeric_limits<std::int64_t>::max() : *stop.number();
  }
  return {node(op::Slice{}, {use[0], Tensor::list(starts), Tensor::list(ends)})};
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

}  // namespace nir::tosa::meaning
