#include <algorithm>
#include <cmath>
#include <limits>

#include <nir/ops.hpp>

#include "nir/fault.hpp"
#include "src/dialect/formulas.hpp"
#include "src/tosa/to_ir.hpp"
#include "src/tosa/tosa.hpp"

namespace nir::tosa {

Tensor scalar_from_bytes(const Extents& bytes, ElementType type) {
  require(bytes.size() >= byte_width(type), Fault::attribute, "a limit of {} takes {} bytes, but has {}", type,
          byte_width(type), bytes.size());
  Tensor scalar = Tensor::uninitialized(type, {});
  std::transform(bytes.begin(), bytes.begin() + byte_width(type), scalar.writable_bytes().begin(),
                 [](std::int64_t byte) { return static_cast<std::byte>(byte); });
  return scalar;
}

namespace to_ir {
namespace {

using dialect::element_of;
using dialect::powers_of_two;
using dialect::rank_of;
using dialect::scalar_of;

constexpr double infinity = std::numeric_limits<double>::infinity();

void expect_equal_ranks(const Values& operands) {
  for (const Value operand : operands) {
    require(rank_of(operand) == rank_of(operands[0]), Fault::shape, "the operands must have one rank: {} and {}",
            operands[0].type(), operand.type());
  }
}

bool ignores_nan(const Use& use) {
  return is_float(element_of(use[0])) && use.options.has("nan_mode") && use.options.text("nan_mode") == "IGNORE";
}

Value is_nan(Value x) { return node(op::IsNaN{}, {x}); }

Value unless_nan(Value x, const Argument& otherwise) { return where(is_nan(x), otherwise, x); }

ElementType unsigned_like(ElementType type) {
  if (type == ElementType::int32) return ElementType::uint32;
  return type == ElementType::int8 ? ElementType::uint8 : ElementType::uint16;
}

std::int64_t axis_of(const Use& use) {
  const std::int64_t axis = use.options.integer("axis");
  require(axis >= 0 && axis < rank_of(use[0]), Fault::attribute, "{} has no axis {}", use[0].type(), axis);
  return axis;
}

// An int16 TABLE interpolates between its 513 entries, with 7 bits of fraction.
Value interpolated(Value x, Value entries) {
  const Value position = nir::cast(x, ElementType::int32) + 32'768;
  const Value wide = nir::cast(entries, ElementType::int32);
  const Value base = nir::gather(wide, position / 128);
  const Value slope = nir::gather(wide, (position / 128) + 1) - base;
  const Value rise = slope * (position % 128);
  return (base * 128) + rise;
}

}  // namespace

Value zero_point(const Use& use, std::size_t operand, bool is_unsigned) {
  require(!certainly_different(use[operand].type().size(), 1), Fault::shape,
          "a zero point must have one element, but is {}", use[operand].type());
  const ElementType type = element_of(use[operand]);
  if (type != ElementType::int8) {
    const double value = use.constant(operand).to_reals().front();
    require(value == 0 || (is_unsigned && value == -32'768), Fault::value, "the zero point of {} must be 0, but is {}",
            type, value);
  }
  return converted(nir::reshape(use[operand], {}), is_unsigned ? unsigned_like(type) : type);
}

Value under_nan_mode(const Use& use, Value x, bool takes_greatest, const std::function<Value(Value)>& reduce) {
  if (!ignores_nan(use)) return reduce(x);
  const double loser = takes_greatest ? -infinity : infinity;
  const Value extremes = reduce(unless_nan(x, loser));
  // Where all are NaN, so is the result.
  const Value marks = where(is_nan(x), scalar_of(element_of(x), loser), scalar_of(element_of(x), 0));
  const Value has_number = equal(reduce(marks), 0);
  return where(has_number, extremes, std::numeric_limits<double>::quiet_NaN());
}

Values broadcasting(const Use& use) {
  expect_equal_ranks(use.operands);
  return dialect::one_to_one(use);
}

Values extreme(const Use& use) {
  if (!ignores_nan(use)) return broadcasting(use);
  expect_equal_ranks(use.operands);
  const Value first = unless_nan(use[0], use[1]);
  return {node(use.ir_operator(), {first, unless_nan(use[1], use[0])})};
}

Values product(const Use& use) {
  expect_equal_ranks({use[0], use[1]});
  const ElementType type = element_of(use[0]);
  const std::int64_t shift = use.integers(2, 1).front();
  require(shift == 0 || (type == ElementType::int32 && shift > 0 && shift <= 63), Fault::value,
          "a product of {} cannot be shifted by {}", type, shift);
  if (is_float(type)) return {use[0] * use[1]};
  const ElementType wide = shift == 0 ? ElementType::int32 : ElementType::int64;
  const Value first = converted(use[0], wide);
  const Value whole = first * converted(use[1], wide);
  if (shift == 0) return {whole};
  // In two steps, since neither 2^63 nor the product plus half of it need fit.
  const Value doubled = dialect::floor_divided(whole, std::int64_t{1} << (shift - 1));
  return {nir::cast(dialect::floor_divided(doubled + 1, 2), ElementType::int32)};
}

Values arithmetic_shift(const Use& use) {
  expect_equal_ranks(use.operands);
  const ElementType type = element_of(use[0]);
  const Value divisor = nir::gather(powers_of_two(bit_width(type)), converted(use[1], ElementType::int32));
  const Value wide = nir::cast(use[0], ElementType::int64);
  return {nir::cast(dialect::floor_divided(use.options.flag("round") ? wide + (divisor / 2) : wide, divisor), type)};
}

Values logical_shift(const Use& use) {
  expect_equal_ranks(use.operands);
  const ElementType type = element_of(use[0]);
  const auto bits = [&](Value x) { return converted(nir::cast(x, unsigned_like(type)), ElementType::uint32); };
  const auto direction = use.row.name == "LOGICAL_LEFT_SHIFT" ? op::ShiftDirection::left : op::ShiftDirection::right;
  return {nir::cast(node(op::BitShift{.direction = direction}, {bits(use[0]), bits(use[1])}), type)};
}

// As many as the powers of two that are greater.
Values leading_zeros(const Use& use) {
  const Value bits = nir::cast(nir::cast(use[0], ElementType::uint32), ElementType::int64);
  const Value is_less = dialect::unsqueezed(bits, {-1}) < powers_of_two(32);
  return {node(op::ReduceSum{.keepdims = false}, {nir::cast(is_less, ElementType::int32), Tensor::list(Extents{-1})})};
}

Values negate(const Use& use) {
  const Value input_zero_point = zero_point(use, 1);
  const Value output_zero_point = zero_point(use, 2);
  if (is_float(element_of(use[0])) || element_of(use[0]) == ElementType::int32) return {-use[0]};
  const Value wide = nir::cast(use[0], ElementType::int32);
  return {dialect::saturated(nir::cast(input_zero_point, ElementType::int32) - wide, output_zero_point)};
}

Values reciprocal_root(const Use& use) { return {node(op::Reciprocal{}, {sqrt(use[0])})}; }

Values clamp(const Use& use) {
  const Tensor low = scalar_from_bytes(use.options.list("min_val"), element_of(use[0]));
  const Tensor high = scalar_from_bytes(use.options.list("max_val"), element_of(use[0]));
  require(low.to_reals().front() <= high.to_reals().front(), Fault::attribute,
          "min_val must be at most max_val, but they are {} and {}", low.to_reals().front(), high.to_reals().front());
  const Value x = ignores_nan(use) ? unless_nan(use[0], low) : use[0];
  if (low.to_reals().front() == 0 && high.to_reals().front() == infinity) return {relu(x)};
  return {node(op::Clip{}, {x, low, high})};
}

Values table(const Use& use) {
  const bool is_narrow = element_of(use[0]) == ElementType::int8;
  const std::int64_t entries = is_narrow ? 256 : 513;
  require(certainly_equal(dialect::dims_of(use[1], 1).front(), entries), Fault::shape,
          "the table must have {} entries, but is {}", entries, use[1].type());
  return {is_narrow ? nir::gather(use[1], nir::cast(use[0], ElementType::int32) + 128) : interpolated(use[0], use[1])};
}

// A float goes to the nearest integer that the type has, and to the even one at a tie.
Values cast(const Use& use) {
  const ElementType to = use.result_type();
  if (!is_float(element_of(use[0])) || !is_integer(to)) return {converted(use[0], to)};
  require(to != ElementType::int64, Fault::unsupported, "nir cannot round to int64");
  const Value real = converted(use[0], ElementType::float32);
  if (to != ElementType::int32) return {node(op::QuantizeLinear{}, {real, Tensor::scalar(1.0F), scalar_of(to, 0)})};
  const auto [lowest, highest] = dialect::range_of(to);
  return {
      nir::cast(node(op::Clip{}, {node(op::Round{}, {nir::cast(real, ElementType::float64)}), lowest, highest}), to)};
}

// The types have no sign of their own: attributes say how to take the bits.
Values rescale(const Use& use) {
  const dialect::Options& options = use.options;
  const std::string& rounding = options.text("rounding_mode");
  const ElementType from = element_of(use[0]);
  const bool reads_unsigned = options.flag("input_unsigned");
  const bool writes_unsigned = options.flag("output_unsigned");
  require(rounding != "UNKNOWN", Fault::attribute, "it has no rounding_mode");
  require(rounding != "INEXACT_ROUND", Fault::unsupported, "INEXACT_ROUND leaves its results to each device");
  require(options.flag("scale32") == (element_of(use[1]) == ElementType::int32), Fault::type,
          "the multiplier is int32 under scale32 and else int16, but is {}", use[1].type());
  require(options.flag("scale32") || rounding != "DOUBLE_ROUND", Fault::attribute, "DOUBLE_ROUND needs scale32");
  require(
      !(reads_unsigned || writes_unsigned) || (from != ElementType::int32 && use.result_type() != ElementType::int32),
      Fault::attribute, "neither side can be unsigned where one is int32");
  const Dims dims = dialect::dims_of(use[0]);
  const Dim channels = options.flag("per_channel") && !dims.empty() ? dims.back() : 1;
  const auto parameter = [&](std::size_t operand) {
    require(!certainly_different(dialect::dims_of(use[operand], 1).front(), channels), Fault::shape,
            "operand {} must have {} elements, but is {}", operand, channels, use[operand].type());
    const Value wide = converted(use[operand], ElementType::int32);
    return channels == 1 ? nir::reshape(wide, {}) : wide;
  };
  const Value input_zero_point = converted(zero_point(use, 3, reads_unsigned), ElementType::int32);
  const Value wide = converted(converted(use[0], reads_unsigned ? unsigned_like(from) : from), ElementType::int32);
  const Value scaled = node(op::Rescale{.double_round = rounding == "DOUBLE_ROUND"},
                            {from == ElementType::int32 ? wide : wide - input_zero_point, parameter(1), parameter(2),
                             zero_point(use, 4, writes_unsigned)});
  return {converted(scaled, use.result_type())};
}

Values reduction(const Use& use) {
  const Op reduce = use.ir_operator();
  const Tensor axes = Tensor::list(Extents{axis_of(use)});
  const ElementType type = element_of(use[0]);
  const Value x = converted(use[0], type == ElementType::int16 ? ElementType::int32 : type);
  return {converted(
      under_nan_mode(use, x, reduce.is<op::ReduceMax>(), [&](Value of) { return node(reduce, {of, axes}); }), type)};
}

Values position_of_maximum(const Use& use) {
  const Value x = ignores_nan(use) ? unless_nan(use[0], -infinity) : use[0];
  return {nir::cast(node(op::ArgMax{.axis = axis_of(use), .keepdims = false}, {x}), ElementType::int32)};
}

}  // namespace to_ir
}  // namespace nir::tosa
