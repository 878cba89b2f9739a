#include <algorithm>

#include <nir/ops.hpp>

#include "nir/shapes/axes.hpp"
#include "src/dialect/formulas.hpp"
#include "src/dialect/write/translator.hpp"
#include "src/tosa/from_ir.hpp"

namespace nir::tosa::from_ir {
namespace {

using dialect::dims_of;
using dialect::element_of;
using dialect::rank_of;

Value shape_of(const Match& match, const Extents& sizes) { return match.out.constant(Tensor::list(sizes)); }

}  // namespace

Values concatenation(const Match& match) {
  const auto axis = static_cast<std::int64_t>(resolve_axis(match.as<op::Concat>().axis, rank_of(match[0])));
  return match.emit(match.operands, {{{"axis", axis}}});
}

Values pad(const Match& match) {
  if (match.as<op::Pad>().mode != op::PadMode::constant) return {};
  const Extents pairs = dialect::paired(dialect::pads_of(match));
  const Value filler = match.has(2) ? match.reshaped(match[2], {1}) : no_zero_point(match, element_of(match[0]));
  return match.emit({match[0], shape_of(match, pairs), filler});
}

Values reshape(const Match& match) {
  return match.emit({match[0], shape_of(match, dialect::reshape_target(match.result_dims()))});
}

Values slice(const Match& match) {
  Extents starts;
  Extents sizes;
  for (const dialect::Stride& stride : dialect::strides_of(match)) {
    if (stride.step != 1) return {};
    starts.push_back(stride.start);
    sizes.push_back(stride.count.number().value_or(-1));
  }
  return match.emit({match[0], shape_of(match, starts), shape_of(match, sizes)});
}

Values transpose(const Match& match) { return match.emit({match[0]}, {{{"perms", match.as<op::Transpose>().perm}}}); }

// GATHER takes rows, so the axis goes to the front, and the indices' axes from there to its place.
Values gather(const Match& match) {
  const Dims dims = dims_of(match[0]);
  const auto axis = static_cast<std::int64_t>(resolve_axis(match.as<op::Gather>().axis, dims.size()));
  Extents to_front = dialect::all_axes(std::ssize(dims));
  std::rotate(to_front.begin(), to_front.begin() + axis, to_front.begin() + axis + 1);
  Dims rest = dims;
  rest.erase(rest.begin() + axis);
  const Value rows = match.reshaped(match.transposed(match[0], to_front), {1, dims[axis], nir::product(rest)});
  const Value indices = match.out.apply(op::Cast{.to = ElementType::int32}, {match.non_negative(match[1], dims[axis])});
  const Value taken = match.emit({rows, match.reshaped(indices, {1, indices.type().size()})}).front();

  Dims shape = dims_of(match[1]);
  shape.append_range(rest);
  Extents to_place = dialect::all_axes(std::ssize(shape));
  std::rotate(to_place.begin(), to_place.begin() + rank_of(match[1]), to_place.begin() + rank_of(match[1]) + axis);
  return {match.transposed(match.reshaped(taken, shape), to_place)};
}

}  // namespace nir::tosa::from_ir
