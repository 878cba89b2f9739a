#include "src/tosa/spellings.hpp"

#include <algorithm>
#include <limits>
#include <ranges>

#include <nir/ops.hpp>

#include "nir/fault.hpp"
#include "nir/shapes/axes.hpp"
#include "src/dialect/formulas.hpp"
#include "src/dialect/geometry.hpp"
#include "src/dialect/translator.hpp"

namespace nir::tosa::spelling {
namespace {

using dialect::dims_of;
using dialect::element_of;
using dialect::rank_of;

Value shape_of(const Site& site, const Extents& sizes) { return site.out.constant(Tensor::list(sizes)); }

Values at_one_rank(const Site& site) {
  Values operands;
  for (const Value operand : site.operands) {
    Dims dims = dims_of(operand);
    dims.insert(dims.begin(), site.result_dims().size() - dims.size(), 1);
    operands.push_back(site.reshaped(operand, dims));
  }
  return operands;
}

// A limit of Clip, or the end of the type's range.
Tensor limit_of(const Site& site, std::size_t operand) {
  if (site.has(operand)) return site.constant(operand);
  const ElementType type = element_of(site[0]);
  const bool is_low = operand == 1;
  if (is_low && site.op.is<op::Relu>()) return dialect::scalar_of(type, 0);
  constexpr double infinity = std::numeric_limits<double>::infinity();
  const auto [lowest, highest] =
      is_float(type) ? std::pair(-infinity, infinity) : std::pair<double, double>(dialect::range_of(type));
  return dialect::scalar_of(type, is_low ? lowest : highest);
}

Extents bytes_of(const Tensor& scalar) {
  Extents bytes;
  for (const std::byte byte : scalar.bytes()) bytes.push_back(std::to_integer<std::int64_t>(byte));
  return bytes;
}

}  // namespace

Value no_zero_point(const Site& site, ElementType type) { return site.out.constant(Tensor::zeros(type, {1})); }

Values broadcasting(const Site& site) { return site.emit(at_one_rank(site)); }

Values product(const Site& site) {
  Values inputs = at_one_rank(site);
  inputs.push_back(no_zero_point(site, ElementType::int8));
  return site.emit(inputs);
}

// On narrow integers NEGATE saturates, where the IR wraps.
Values negate(const Site& site) {
  const ElementType type = element_of(site[0]);
  if (is_integer(type) && bit_width(type) < 32) return {};
  return site.emit({site[0], no_zero_point(site, type), no_zero_point(site, type)});
}

Values clamp(const Site& site) {
  if (bit_width(element_of(site[0])) > 32) return {};
  return site.emit({site[0]}, {{{"min_val", bytes_of(limit_of(site, 1))}, {"max_val", bytes_of(limit_of(site, 2))}}});
}

// CAST rounds a float to the nearest integer, where the IR drops its fraction.
Values cast(const Site& site) {
  const Value x = site[0];
  const ElementType from = element_of(x);
  const ElementType to = site.results[0].element;
  const auto apply = [&](const Op& op, const Values& operands) { return site.out.apply(op, operands); };
  const auto number = [&](double value) { return site.out.constant(dialect::scalar_of(from, value)); };
  if (site.op.is<op::Round>()) {
    // From here on every float is whole.
    const Value has_fraction = apply(op::Less{}, {apply(op::Abs{}, {x}), number(0x1p23)});
    return {apply(op::Where{}, {has_fraction, site.emit({site.emit({x}, {}, ElementType::int32)}).front(), x})};
  }
  if (from == to) return {x};
  if (is_float(from) && to == ElementType::boolean) return {apply(op::Not{}, {apply(op::Equal{}, {x, number(0)})})};
  if (from == ElementType::boolean && is_float(to)) return site.emit({site.emit({x}, {}, ElementType::int8)});
  if (!is_float(from) || !is_integer(to)) return site.emit({x});
  return site.emit(
      {apply(op::Where{}, {apply(op::Less{}, {x, number(0)}), apply(op::Ceil{}, {x}), apply(op::Floor{}, {x})})});
}

Values rescale(const Site& site) {
  const Tensor multipliers = site.constant(1);
  const Tensor shifts = site.constant(2);
  require(multipliers.extents() == shifts.extents(), Fault::unsupported, "its multipliers and shifts differ in shape");
  const std::int64_t count = multipliers.size();
  const auto& extents = multipliers.extents();
  const auto trailing = std::ranges::find(extents.rbegin(), extents.rend(), count) - extents.rbegin();
  require(count == 1 || trailing < std::ssize(extents), Fault::unsupported, "it has multipliers along several axes");
  Extents order = dialect::all_axes(rank_of(site[0]));
  if (count != 1) std::swap(order[order.size() - 1 - trailing], order.back());
  const Values inputs{site.transposed(site[0], order), site.out.constant(multipliers.reshaped({count})),
                      site.out.constant(shifts.reshaped({count}).as(ElementType::int8)),
                      no_zero_point(site, ElementType::int32), site.reshaped(site[3], {1})};
  const bool rounds_twice = site.op.as<op::Rescale>()->double_round;
  const dialect::Options options{{{"scale32", true},
                                  {"per_channel", count != 1},
                                  {"rounding_mode", rounds_twice ? "DOUBLE_ROUND" : "SINGLE_ROUND"}}};
  return {site.transposed(site.emit(inputs, options).front(), order)};
}

Values reduction(const Site& site) {
  Value x = site[0];
  for (const std::int64_t axis : dialect::reduced_axes(site.op, site.operands)) {
    x = site.emit({x}, {{{"axis", axis}}}).front();
  }
  return {site.reshaped(x, site.result_dims())};
}

Values position_of_maximum(const Site& site) {
  const auto& op = *site.op.as<op::ArgMax>();
  require(!op.select_last_index, Fault::unsupported, "it takes the last of equal elements");
  const auto axis = static_cast<std::int64_t>(resolve_axis(op.axis, rank_of(site[0])));
  const Value positions =
      site.reshaped(site.emit({site[0]}, {{{"axis", axis}}}, ElementType::int32), site.result_dims());
  return {site.out.apply(op::Cast{.to = ElementType::int64}, {positions})};
}

Values concatenation(const Site& site) {
  const auto axis = static_cast<std::int64_t>(resolve_axis(site.op.as<op::Concat>()->axis, rank_of(site[0])));
  return site.emit(site.operands, {{{"axis", axis}}});
}

Values pad(const Site& site) {
  if (site.op.as<op::Pad>()->mode != op::PadMode::constant) return {};
  const Extents pads = dialect::pads_of(site.operands);
  const std::int64_t rank = rank_of(site[0]);
  Extents pairs;
  for (std::int64_t axis = 0; axis < rank; ++axis) pairs.insert(pairs.end(), {pads[axis], pads[axis + rank]});
  const Value filler = site.has(2) ? site.reshaped(site[2], {1}) : no_zero_point(site, element_of(site[0]));
  return site.emit({site[0], shape_of(site, pairs), filler});
}

Values reshape(const Site& site) {
  return site.emit({site[0], shape_of(site, dialect::reshape_target(site.result_dims()))});
}

Values slice(const Site& site) {
  Extents starts;
  Extents sizes;
  for (const dialect::Stride& stride : dialect::strides_of(site.operands, site.results[0])) {
    if (stride.step != 1) return {};
    starts.push_back(stride.start);
    sizes.push_back(stride.count.number().value_or(-1));
  }
  return site.emit({site[0], shape_of(site, starts), shape_of(site, sizes)});
}

Values transpose(const Site& site) { return site.emit({site[0]}, {{{"perms", site.op.as<op::Transpose>()->perm}}}); }

// GATHER takes rows, so the axis goes to the front, and the indices' axes from there to its place.
Values gather(const Site& site) {
  const Dims dims = dims_of(site[0]);
  const auto axis = static_cast<std::int64_t>(resolve_axis(site.op.as<op::Gather>()->axis, dims.size()));
  Extents to_front = dialect::all_axes(std::ssize(dims));
  std::rotate(to_front.begin(), to_front.begin() + axis, to_front.begin() + axis + 1);
  Dims rest = dims;
  rest.erase(rest.begin() + axis);
  const Value rows = site.reshaped(site.transposed(site[0], to_front), {1, dims[axis], nir::product(rest)});
  const Value indices = site.out.apply(op::Cast{.to = ElementType::int32}, {site.from_the_front(site[1], dims[axis])});
  const Value taken = site.emit({rows, site.reshaped(indices, {1, indices.type().size()})}).front();

  Dims shape = dims_of(site[1]);
  shape.append_range(rest);
  Extents to_place = dialect::all_axes(std::ssize(shape));
  std::rotate(to_place.begin(), to_place.begin() + rank_of(site[1]), to_place.begin() + rank_of(site[1]) + axis);
  return {site.transposed(site.reshaped(taken, shape), to_place)};
}

}  // namespace nir::tosa::spelling
