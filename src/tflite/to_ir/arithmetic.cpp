#include <algorithm>
#include <array>
#include <bit>
#include <cmath>
#include <ranges>
#include <set>

#include <nir/ops.hpp>

#include "nir/fault.hpp"
#include "nir/shapes/axes.hpp"
#include "src/tflite/quantization.hpp"
#include "src/tflite/short_curves.hpp"
#include "src/tflite/to_ir.hpp"
#include "src/tflite/to_ir/kernel_parts.hpp"

namespace nir::tflite::to_ir {
namespace {

Value to_result(const Use& use, Value wide, double factor) {
  return rescaled(wide, {Multiplier(factor)}, result_zero_point(use));
}

// A quantized leaky ReLU, whose negative part is `negative` times `slope`.
Values leaking(const Use& use, Value negative, float slope) {
  const float input = scale_of(use, 0).scale;
  const float result = result_scale(use).scale;
  const Value above = rescaled(relu(centred(use, 0)), input / result);
  return {dialect::saturated(above + rescaled(negative, input * slope / result), result_zero_point(use))};
}

Value negative_part(const Use& use) { return node(op::Min{}, {centred(use, 0), 0}); }

// Codes are compared in 256ths of their real values.
Value compared(const Use& use, const Op& relation) {
  Values sides = use.operands;
  for (std::size_t i = 0; i < 2; ++i) {
    if (holds_codes(use[i])) sides[i] = rescaled(centred(use, i) * 256, scale_of(use, i).scale);
  }
  return use[0].builder->add(relation, sides);
}

// The division by the count goes into the multiplier, with as many further bits as its shift has room for.
Multiplier divided(Multiplier factor, std::int64_t count) {
  require(count > 0 && count < 1 << 23, Fault::unsupported, "32 bits cannot hold the mean of {} codes", count);
  const int bits = std::min(std::bit_width(static_cast<std::uint64_t>(count)) - 1, 62 - factor.shift);
  factor.mantissa = static_cast<std::int32_t>((std::int64_t{factor.mantissa} << bits) / count);
  factor.shift += bits;
  return factor;
}

// TFLite lets an axis be listed twice.
Extents distinct_axes(const Use& use) {
  std::set<std::int64_t> axes;
  for (const std::int64_t axis : use.integers(1)) axes.insert(resolve_axis(axis, dialect::rank_of(use[0])));
  return {axes.begin(), axes.end()};
}

// Whether some whole number gets another code if the multiply-add is fused. Both ways rise with the number, so it is
// enough to compare where they step.
bool fusing_matters(float factor, float offset) {
  constexpr std::int64_t far = std::int64_t{1} << 31;
  return std::ranges::any_of(std::views::iota(-255, 256), [&](int code) {
    const auto first_to_reach = [&](const auto& value_at) {
      const auto is_below = [&](std::int64_t x) {
        return std::lround(std::clamp(value_at(static_cast<float>(x)), -1e3F, 1e3F)) < code;
      };
      const auto numbers = std::views::iota(-far, far);
      return std::ranges::partition_point(numbers, is_below) - numbers.begin();
    };
    return first_to_reach([&](float x) { return std::fma(x, factor, offset); }) !=
           first_to_reach([&](float x) { return (x * factor) + offset; });
  });
}

}  // namespace

Aligned::Aligned(const Use& use, int headroom) : headroom(headroom) {
  const double twice_larger = 2 * std::max(scale_of(use, 0).scale, scale_of(use, 1).scale);
  factors = {scale_of(use, 0).scale / twice_larger, scale_of(use, 1).scale / twice_larger};
  unit = twice_larger / (1 << headroom);
}

Value Aligned::operand(const Use& use, std::size_t index) const {
  return rescaled(centred(use, index) * (1 << headroom), factors.at(index));
}

Value Aligned::combined(const Use& use, Value first, Value second) const {
  return to_result(use, node(use.ir_operator(), {first, second}), unit / result_scale(use).scale);
}

// XNNPACK errs the most. It rounds both multipliers at 2^-20 of the larger, and each meets up to 255 codes.
Value enclosed_sum(const Use& use, Value exact) {
  const Value first = real_value(use, 0);
  const Value real = node(use.ir_operator(), {first, real_value(use, 1)});
  return enclosed(exact, result_near(use, real, 0x1p-11 * std::max(scale_of(use, 0).scale, scale_of(use, 1).scale)));
}

float product_factor(const Use& use) {
  return scale_of(use, 0).scale * scale_of(use, 1).scale / result_scale(use).scale;
}

Value reduced(const Use& use, const Schema& schema, Value x) {
  const std::vector<Attribute> attributes{{"keepdims", std::int64_t{use.options.flag("keep_dims") ? 1 : 0}},
                                          {"noop_with_empty_axes", std::int64_t{1}}};
  return node(Op::make(schema, attributes), {x, Tensor::list(distinct_axes(use))});
}

std::int64_t reduced_count(const Use& use) {
  Dim count = 1;
  for (const std::int64_t axis : distinct_axes(use)) count = count * dialect::dims_of(use[0])[axis];
  return dialect::known_size(count);
}

Value total_in_floats(const Use& use, float factor, float offset, std::int64_t zero_point) {
  const auto sums_of = [&](Value x) { return nir::cast(reduced(use, op::ReduceSum::schema, x), ElementType::float32); };
  const Value steps =
      multiply_add(sums_of(nir::cast(use[0], ElementType::int32)), Tensor::scalar(factor), Tensor::scalar(offset));
  Value exact = node(op::Quantize{}, {steps, Tensor::scalar(1.0F), Tensor::scalar(zero_point).as(use.result_type())});
  if (fusing_matters(factor, offset)) exact = uncertain(exact);
  // There are at most seven roundings, each of a number within the range of the product and the offset.
  const double range = 256 * ((static_cast<double>(reduced_count(use)) * factor) + 1);
  const CodeScale result{.scale = 1, .zero_point = result_scale(use).zero_point};
  return enclosed(exact, codes_near(sums_of(centred(use, 0)) * factor, 0x1p-21 * range, result, use.result_type()));
}

Values plain_arithmetic(const Use& use) { return {activated(use, node(use.ir_operator(), {use[0], use[1]}))}; }

Values sum_or_difference(const Use& use) {
  if (!holds_codes(use[0])) return plain_arithmetic(use);
  if (holds_shorts(use[0])) {
    expect_symmetric_shorts(use);
    const std::array scales{scale_of(use, 0).scale, scale_of(use, 1).scale, result_scale(use).scale};
    require(!use.options.flag("pot_scale_int16") || !std::ranges::all_of(scales, is_near_power_of_two),
            Fault::unsupported, "nir lacks the kernel for pot_scale_int16");
  }
  const Aligned aligned(use, holds_shorts(use[0]) ? 15 : sum_headroom);
  const Value first = aligned.operand(use, 0);
  const Value codes = aligned.combined(use, first, aligned.operand(use, 1));
  return {activated(use, holds_shorts(use[0]) ? codes : enclosed_sum(use, codes))};
}

Values product(const Use& use) {
  if (!holds_codes(use[0])) return plain_arithmetic(use);
  expect_symmetric_shorts(use);
  const Value first = centred(use, 0);
  return {activated(use, to_result(use, first * centred(use, 1), product_factor(use)))};
}

Values floor_division(const Use& use) {
  return {is_float(use.result_type()) ? node(op::Floor{}, {use[0] / use[1]}) : dialect::floor_divided(use[0], use[1])};
}

Values remainder(const Use& use) { return {use[0] % use[1]}; }

Values sum_of_all(const Use& use) { return {use[0].builder->add(op::Sum{}, use.operands)}; }

Values squared_difference(const Use& use) {
  if (!holds_codes(use[0])) return {(use[0] - use[1]) * (use[0] - use[1])};
  const Aligned aligned(use, 7);
  const Value first = aligned.operand(use, 0);
  const Value difference = first - aligned.operand(use, 1);
  return {to_result(use, difference * difference, aligned.unit * aligned.unit / result_scale(use).scale)};
}

Values comparison(const Use& use) { return {compared(use, use.ir_operator())}; }

Values not_equal(const Use& use) { return {node(op::Not{}, {compared(use, op::Equal{})})}; }

// A list of conditions goes along the first axis.
Values select(const Use& use) {
  const std::int64_t rank = dialect::rank_of(use[1]);
  const bool is_list = dialect::rank_of(use[0]) == 1 && rank > 1;
  return {where(is_list ? dialect::along_channels(use[0], rank + 1) : use[0], use[1], use[2])};
}

Values square(const Use& use) { return {use[0] * use[0]}; }

Values absolute(const Use& use) {
  if (!holds_codes(use[0])) return {abs(use[0])};
  return {to_result(use, abs(centred(use, 0)), scale_of(use, 0).scale / result_scale(use).scale)};
}

Values clamp(const Use& use) {
  const Value x =
      holds_codes(use[0]) ? to_result(use, centred(use, 0), scale_of(use, 0).scale / result_scale(use).scale) : use[0];
  return {clamped(use, x, use.row.name)};
}

Values leaky_relu(const Use& use) {
  const float alpha = use.options.real("alpha");
  if (!holds_codes(use[0])) return {node(op::LeakyRelu{.alpha = alpha}, {use[0]})};
  return leaking(use, negative_part(use), alpha);
}

Values prelu(const Use& use) {
  if (!holds_codes(use[0])) return dialect::one_to_one(use);
  const Value negative = negative_part(use);
  return leaking(use, negative * centred(use, 1), scale_of(use, 1).scale);
}

Values reduction(const Use& use) {
  const Op plain = use.ir_operator();
  if (!holds_codes(use[0]) || plain.is<op::ReduceMax>() || plain.is<op::ReduceMin>()) {
    const Value x = holds_shorts(use[0]) ? nir::cast(use[0], ElementType::int32) : use[0];
    return {converted(reduced(use, plain.schema(), x), use.result_type())};
  }
  expect_symmetric_shorts(use);
  require(!holds_shorts(use[0]) || reduced_count(use) < 65'536, Fault::unsupported,
          "32 bits cannot hold the sum of so many codes");
  Multiplier factor(double{scale_of(use, 0).scale} / result_scale(use).scale);
  if (plain.is<op::ReduceMean>()) factor = divided(factor, reduced_count(use));
  return {rescaled(reduced(use, op::ReduceSum::schema, centred(use, 0)), {factor}, result_zero_point(use))};
}

Values position_of_extreme(const Use& use) {
  const std::vector<Attribute> attributes{{"axis", use.integers(1, 1).front()}, {"keepdims", std::int64_t{0}}};
  return {converted(node(Op::make(use.ir_operator().schema(), attributes), {use[0]}), use.result_type())};
}

Values cumulative_sum(const Use& use) {
  const op::CumSum sum{.exclusive = use.options.flag("exclusive"), .reverse = use.options.flag("reverse")};
  return {node(sum, {use[0], Tensor::scalar(use.integers(1, 1).front())})};
}

Values top_k(const Use& use) {
  Builder& builder = *use[0].builder;
  const Values top =
      builder.add_node(op::TopK{}, {use[0], builder.constant(Tensor::list(use.integers(1, 1)))}, {.outputs = 2});
  return {top[0], nir::cast(top[1], ElementType::int32)};
}

Values quantize(const Use& use) {
  require(holds_codes(use[0]) || use.result_type() != ElementType::int32, Fault::unsupported,
          "TFLite's kernel does not quantize floats to int32");
  if (!holds_codes(use[0])) return {from_real(use, use[0])};
  return {to_result(use, centred(use, 0), double{scale_of(use, 0).scale} / result_scale(use).scale)};
}

Values dequantize(const Use& use) { return {converted(real_value(use, 0), ElementType::float32)}; }

Values cast(const Use& use) { return {converted(use[0], use.result_type())}; }

}  // namespace nir::tflite::to_ir
