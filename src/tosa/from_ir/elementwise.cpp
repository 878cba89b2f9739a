#include <algorithm>
#include <limits>
#include <ranges>

#include <nir/ops.hpp>

#include "nir/fault.hpp"
#include "nir/shapes/axes.hpp"
#include "src/dialect/formulas.hpp"
#include "src/dialect/write/translator.hpp"
#include "src/tosa/from_ir.hpp"

namespace nir::tosa::from_ir {
namespace {

using dialect::dims_of;
using dialect::element_of;
using dialect::rank_of;
using dialect::Translator;

constexpr double infinity = std::numeric_limits<double>::infinity();

Values at_one_rank(const Match& match) {
  Values operands = match.operands;
  for (Value& operand : operands) {
    Dims dims = dims_of(operand);
    dims.insert(dims.begin(), match.result_dims().size() - dims.size(), 1);
    operand = match.reshaped(operand, dims);
  }
  return operands;
}

// The logarithm of `|x|^y`, which is finite only where POW is defined of `|x|` and `y`.
Value log_power(Value x, Value y) { return y * log(abs(x)); }

// C's `pow(x, y)`, given `|x|^y` wherever its logarithm is finite.
Value completed_power(Value x, Value y, Value is_finite, Value finite_power) {
  const auto both = [](Value a, Value b) { return node(op::And{}, {a, b}); };
  const auto is_whole = [](Value a) { return equal(node(op::Floor{}, {a}), a); };
  const auto negation = [](Value a) { return node(op::Not{}, {a}); };
  const Value is_one = node(op::Or{}, {equal(y, 0), equal(abs(x), 1)});
  const Value magnitude = where(is_finite, finite_power, where(is_one, 1, exp(log_power(x, y))));
  const Value is_odd = both(is_whole(y), negation(is_whole(y * 0.5)));
  // The reciprocal tells the sign of a zero.
  const Value has_minus = x + node(op::Reciprocal{}, {x}) < 0;
  const Value is_negative = x < 0;
  const Value is_complex = both(both(is_negative, abs(x) < infinity), negation(is_whole(y)));
  return where(is_complex, std::numeric_limits<double>::quiet_NaN(),
               where(both(is_odd, has_minus), -magnitude, magnitude));
}

// A limit of Clip, or the end of the type's range.
Tensor limit_of(const Match& match, std::size_t operand) {
  if (match.has(operand)) return match.constant(operand);
  const ElementType type = element_of(match[0]);
  const bool is_low = operand == 1;
  if (is_low && match.op.is<op::Relu>()) return dialect::scalar_of(type, 0);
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

Value no_zero_point(const Match& match, ElementType type) { return match.out.constant(Tensor::zeros(type, {1})); }

Values broadcasting(const Match& match) { return match.emit(at_one_rank(match)); }

Values product(const Match& match) {
  Values inputs = at_one_rank(match);
  const std::int8_t shift = match.op.is<op::DoublingHighMul>() ? 31 : 0;
  inputs.push_back(match.out.constant(Tensor::list<std::int8_t>({shift})));
  return match.emit(inputs);
}

// POW is undefined of a negative base, of zero to a power that is not positive, and of what is not finite.
Values power(const Match& match) {
  const Value x = match[0];
  if (!is_float(element_of(x))) return {};
  Translator& out = match.out;
  const Value y = out.apply(op::Cast{.to = element_of(x)}, {match[1]});
  const auto is_to_the = [&](double exponent) {
    const std::optional<Tensor> known = y.info().constant;
    return known && known->size() == 1 && known->to_reals().front() == exponent && rank_of(y) <= rank_of(x);
  };
  if (is_to_the(2)) return {out.apply(op::Mul{}, {x, x})};
  if (is_to_the(3)) return {out.apply(op::Mul{}, {out.apply(op::Mul{}, {x, x}), x})};

  const Value is_finite = out.compute([](const Values& v) { return abs(log_power(v[0], v[1])) < infinity; }, {x, y});
  const auto or_one = [&](Value operand) {
    return out.compute([](const Values& v) { return where(v[0], v[1], 1); }, {is_finite, operand});
  };
  const Value finite_power = match.emit({or_one(out.apply(op::Abs{}, {x})), or_one(y)}).front();
  return {out.compute([](const Values& v) { return completed_power(v[0], v[1], v[2], v[3]); },
                      {x, y, is_finite, finite_power})};
}

// Unlike POW, RSQRT is defined of every float.
Values square_root(const Match& match) { return {match.out.apply(op::Reciprocal{}, match.emit(match.operands))}; }

// On narrow integers NEGATE saturates, where the IR wraps.
Values negate(const Match& match) {
  const ElementType type = element_of(match[0]);
  if (is_integer(type) && bit_width(type) < 32) return {};
  return match.emit({match[0], no_zero_point(match, type), no_zero_point(match, type)});
}

Values clamp(const Match& match) {
  if (bit_width(element_of(match[0])) > 32) return {};
  return match.emit({match[0]},
                    {{{"min_val", bytes_of(limit_of(match, 1))}, {"max_val", bytes_of(limit_of(match, 2))}}});
}

// CAST rounds a float to the nearest integer, where the IR drops its fraction.
Values cast(const Match& match) {
  const Value x = match[0];
  const ElementType from = element_of(x);
  const ElementType to = match.results[0].element;
  const auto apply = [&](const Op& op, const Values& operands) { return match.out.apply(op, operands); };
  const auto number = [&](double value) { return match.out.constant(dialect::scalar_of(from, value)); };
  if (match.op.is<op::Round>()) {
    // From here on every float is whole.
    const Value has_fraction = apply(op::Less{}, {apply(op::Abs{}, {x}), number(0x1p23)});
    return {apply(op::Where{}, {has_fraction, match.emit({match.emit({x}, {}, ElementType::int32)}).front(), x})};
  }
  if (from == to) return {x};
  if (is_float(from) && to == ElementType::boolean) return {apply(op::Not{}, {apply(op::Equal{}, {x, number(0)})})};
  if (from == ElementType::boolean && is_float(to)) return match.emit({match.emit({x}, {}, ElementType::int8)});
  if (!is_float(from) || !is_integer(to)) return match.emit({x});
  return match.emit(
      {apply(op::Where{}, {apply(op::Less{}, {x, number(0)}), apply(op::Ceil{}, {x}), apply(op::Floor{}, {x})})});
}

Values rescale(const Match& match) {
  const Tensor multipliers = match.constant(1);
  const Tensor shifts = match.constant(2);
  require(multipliers.extents() == shifts.extents(), Fault::unsupported, "its multipliers and shifts differ in shape");
  const std::int64_t count = multipliers.size();
  const auto& extents = multipliers.extents();
  const auto trailing = std::ranges::find(extents.rbegin(), extents.rend(), count) - extents.rbegin();
  require(count == 1 || trailing < std::ssize(extents), Fault::unsupported, "it has multipliers along several axes");
  Extents order = dialect::all_axes(rank_of(match[0]));
  if (count != 1) std::swap(order[order.size() - 1 - trailing], order.back());
  const Values inputs{match.transposed(match[0], order), match.out.constant(multipliers.reshaped({count})),
                      match.out.constant(shifts.reshaped({count}).as(ElementType::int8)),
                      no_zero_point(match, ElementType::int32), match.reshaped(match[3], {1})};
  const bool rounds_twice = match.as<op::Rescale>().double_round;
  const dialect::Options options{{{"scale32", true},
                                  {"per_channel", count != 1},
                                  {"rounding_mode", rounds_twice ? "DOUBLE_ROUND" : "SINGLE_ROUND"}}};
  return {match.transposed(match.emit(inputs, options).front(), order)};
}

Values reduction(const Match& match) {
  Value x = match[0];
  for (const std::int64_t axis : dialect::reduced_axes(match)) {
    x = match.emit({x}, {{{"axis", axis}}}).front();
  }
  return {match.reshaped(x, match.result_dims())};
}

Values position_of_maximum(const Match& match) {
  const auto& op = match.as<op::ArgMax>();
  require(!op.select_last_index, Fault::unsupported, "it takes the last of equal elements");
  const auto axis = static_cast<std::int64_t>(resolve_axis(op.axis, rank_of(match[0])));
  const Value positions =
      match.reshaped(match.emit({match[0]}, {{{"axis", axis}}}, ElementType::int32), match.result_dims());
  return {match.out.apply(op::Cast{.to = ElementType::int64}, {positions})};
}

}  // namespace nir::tosa::from_ir
