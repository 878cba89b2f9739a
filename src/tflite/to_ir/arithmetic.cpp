#include <algorithm>
#include <bit>
#include <set>

#include <nir/ops.hpp>

#include "nir/fault.hpp"
#include "nir/shapes/axes.hpp"
#include "src/tflite/quantization.hpp"
#include "src/tflite/to_ir.hpp"

namespace nir::tflite::to_ir {
namespace {

Value to_result(const Use& use, Value wide, double factor) {
  return rescaled(wide, {Multiplier(factor)}, result_zero_point(use));
}

// Two operands on one scale, `unit`, which is finer than their own by about `headroom` bits.
struct Aligned {
  Aligned(const Use& use, int headroom) {
    const double twice_larger = 2 * std::max(scale_of(use, 0).scale, scale_of(use, 1).scale);
    first = rescaled(centred(use, 0) * (1 << headroom), scale_of(use, 0).scale / twice_larger);
    second = rescaled(centred(use, 1) * (1 << headroom), scale_of(use, 1).scale / twice_larger);
    unit = twice_larger / (1 << headroom);
  }

  Value first;
  Value second;
  double unit;
};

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

// TFLite lets an axis be listed twice.
Extents distinct_axes(const Use& use) {
  std::set<std::int64_t> axes;
  for (const std::int64_t axis : use.integers(1)) axes.insert(resolve_axis(axis, dialect::rank_of(use[0])));
  return {axes.begin(), axes.end()};
}

// The division by the count goes into the multiplier, with as many further bits as its shift has room for.
Multiplier divided(Multiplier factor, std::int64_t count) {
  require(count > 0 && count < 1 << 23, Fault::unsupported, "32 bits cannot hold the mean of {} codes", count);
  const int bits = std::min(std::bit_width(static_cast<std::uint64_t>(count)) - 1, 62 - factor.shift);
  factor.mantissa = static_cast<std::int32_t>((std::int64_t{factor.mantissa} << bits) / count);
  factor.shift += bits;
  return factor;
}

}  // namespace

Values on_real_values(const Use& use) {
  Values reals;
  for (std::size_t operand = 0; use.has(operand); ++operand) reals.push_back(real_value(use, operand));
  return {activated(use, from_real(use, use[0].builder->add(use.ir_operator(), reals)))};
}

Values sum_or_difference(const Use& use) {
  if (!holds_codes(use[0])) return on_real_values(use);
  const Aligned aligned(use, 20);
  const Value wide = node(use.ir_operator(), {aligned.first, aligned.second});
  return {activated(use, to_result(use, wide, aligned.unit / result_scale(use).scale))};
}

Values product(const Use& use) {
  if (!holds_codes(use[0])) return on_real_values(use);
  const float factor = scale_of(use, 0).scale * scale_of(use, 1).scale / result_scale(use).scale;
  const Value first = centred(use, 0);
  return {activated(use, to_result(use, first * centred(use, 1), factor))};
}

Values floor_division(const Use& use) {
  return {is_float(use.result_type()) ? node(op::Floor{}, {use[0] / use[1]}) : dialect::floor_divided(use[0], use[1])};
}

Values remainder(const Use& use) { return {use[0] % use[1]}; }

Values sum_of_all(const Use& use) { return {use[0].builder->add(op::Sum{}, use.operands)}; }

Values squared_difference(const Use& use) {
  if (!holds_codes(use[0])) return {(use[0] - use[1]) * (use[0] - use[1])};
  const Aligned aligned(use, 7);
  const Value difference = aligned.first - aligned.second;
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

Values reciprocal_root(const Use& use) { return {from_real(use, node(op::Reciprocal{}, {sqrt(real_value(use, 0))}))}; }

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

Values gelu(const Use& use) {
  const auto form = use.options.flag("approximate") ? op::GeluApproximation::tanh : op::GeluApproximation::none;
  return {from_real(use, node(op::Gelu{.approximate = form}, {real_value(use, 0)}))};
}

Values softmax(const Use& use) {
  const float beta = use.options.real("beta");
  const Value logits = real_value(use, 0);
  return {from_real(use, nir::softmax(beta == 1 ? logits : logits * beta))};
}

Values l2_normalization(const Use& use) {
  const Value x = real_value(use, 0);
  const Value norms = sqrt(node(op::ReduceSum{}, {x * x, Tensor::list(Extents{-1})}));
  return {activated(use, from_real(use, x / node(op::Max{}, {norms, 1e-6})))};
}

Values reduction(const Use& use) {
  const Extents axes = distinct_axes(use);
  const std::vector<Attribute> attributes{{"keepdims", std::int64_t{use.options.flag("keep_dims") ? 1 : 0}},
                                          {"noop_with_empty_axes", std::int64_t{1}}};
  const auto reduced = [&](const Schema& schema, Value x) {
    return node(Op::make(schema, attributes), {x, Tensor::list(axes)});
  };
  const Op plain = use.ir_operator();
  if (!holds_codes(use[0]) || plain.is<op::ReduceMax>() || plain.is<op::ReduceMin>()) {
    return {reduced(plain.schema(), use[0])};
  }
  Multiplier factor(double{scale_of(use, 0).scale} / result_scale(use).scale);
  if (plain.is<op::ReduceMean>()) {
    Dim count = 1;
    for (const std::int64_t axis : axes) count = count * dialect::dims_of(use[0])[axis];
    factor = divided(factor, dialect::known_size(count));
  }
  return {rescaled(reduced(op::ReduceSum::schema, centred(use, 0)), {factor}, result_zero_point(use))};
}

Values position_of_extreme(const Use& use) {
  const std::vector<Attribute> attributes{{"axis", use.integers(1, 1).front()}, {"keepdims", std::int64_t{0}}};
  return {dialect::converted(node(Op::make(use.ir_operator().schema(), attributes), {use[0]}), use.result_type())};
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
  if (!holds_codes(use[0])) return {from_real(use, use[0])};
  return {to_result(use, centred(use, 0), double{scale_of(use, 0).scale} / result_scale(use).scale)};
}

Values dequantize(const Use& use) { return {dialect::converted(real_value(use, 0), ElementType::float32)}; }

Values cast(const Use& use) { return {dialect::converted(use[0], use.result_type())}; }

}  // namespace nir::tflite::to_ir
