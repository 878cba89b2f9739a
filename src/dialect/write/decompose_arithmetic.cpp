#include <algorithm>
#include <array>
#include <cmath>
#include <numbers>
#include <ranges>

#include <nir/ops.hpp>

#include "nir/expansions/expansion.hpp"
#include "nir/fault.hpp"
#include "nir/rules/definition.hpp"
#include "nir/shapes/axes.hpp"
#include "src/dialect/formulas.hpp"
#include "src/dialect/write/decompose.hpp"

namespace nir::dialect {
namespace {

Value clipped(Value x, const Argument& low, const Argument& high) { return node(op::Clip{}, {x, low, high}); }

// Whole floats plus a zero point, saturated to its type.
Value to_codes(Value whole, Value zero_point) {
  const auto [lowest, highest] = range_of(element_of(zero_point));
  return cast(clipped(whole + cast(zero_point, element_of(whole)), lowest, highest), element_of(zero_point));
}

// A scale or a zero point, under dimensions that broadcast to the first operand.
template <class Struct>
Value spread_parameter(const IrNode& whole, Value parameter) {
  require(whole.as<Struct>().block_size == 0, Fault::unsupported, "it is quantized in blocks");
  if (certainly_equal(parameter.type().size(), 1)) return reshape(parameter, {});
  const std::int64_t rank = rank_of(whole[0]);
  return along_channels(parameter, rank + 1 - static_cast<std::int64_t>(resolve_axis(whole.as<Struct>().axis, rank)));
}

Values quantize_linear(const IrNode& whole) {
  const ElementType type = whole.results[0].element;
  if (element_of(whole[0]) != ElementType::float32 || element_of(whole[1]) != ElementType::float32 ||
      !is_integer(type) || bit_width(type) < 8 || whole.as<op::QuantizeLinear>().precision != ElementType::unknown) {
    return {};
  }
  const Value scale = spread_parameter<op::QuantizeLinear>(whole, whole[1]);
  const Value zero_point =
      whole[2] ? spread_parameter<op::QuantizeLinear>(whole, whole[2]) : scale.builder->constant(scalar_of(type, 0));
  return {to_codes(node(op::Round{}, {whole[0] / scale}), zero_point)};
}

Values dequantize_linear(const IrNode& whole) {
  const ElementType type = whole.results[0].element;
  const auto parameter = [&](Value value) {
    return converted(spread_parameter<op::DequantizeLinear>(whole, value), type);
  };
  const Value codes = cast(whole[0], type);
  const Value centred = whole[2] ? codes - parameter(whole[2]) : codes;
  return {centred * parameter(whole[1])};
}

// Formats have their arithmetic for 32 bits, and wrap on the way back as the IR does.
Values widened(const IrNode& whole) {
  const ElementType type = element_of(whole[0]);
  if (!is_integer(type) || bit_width(type) >= 32) return {};
  Values operands = whole.operands;
  for (Value& operand : operands) {
    if (operand && element_of(operand) == type) operand = cast(operand, ElementType::int32);
  }
  return {converted(whole[0].builder->add(whole.op, operands), whole.results[0].element)};
}

Values pairwise(const IrNode& whole) {
  const bool is_sum = whole.op.is<op::Sum>() || whole.op.is<op::Mean>();
  if (!is_sum && whole.operands.size() == 2) return {};
  const Op step = is_sum ? op::Add{} : whole.op;
  const Value all = *std::ranges::fold_left_first(whole.operands, [&](Value a, Value b) { return node(step, {a, b}); });
  return {whole.op.is<op::Mean>() ? all / whole.operands.size() : all};
}

Values clip(const IrNode& whole) {
  const Value above = whole[1] ? node(op::Max{}, {whole[0], whole[1]}) : whole[0];
  return {whole[2] ? node(op::Min{}, {above, whole[2]}) : above};
}

Value leaking(Value x, const Argument& slope) {
  const Value scaled = x * slope;
  return where(x < 0, scaled, x);
}

Value exponential_unit(Value x, double alpha) {
  const Value curved = (exp(x) - 1) * alpha;
  return where(x < 0, curved, x);
}

Values gelu(const IrNode& whole) {
  const Value x = whole[0];
  const auto* standard = whole.op.as<op::Gelu>();
  const Value step = standard && standard->approximate == op::GeluApproximation::tanh
                         ? tanh((x * x * x * 0.044715 + x) * std::sqrt(2 / std::numbers::pi))
                         : node(op::Erf{}, {x * (1 / std::numbers::sqrt2)});
  return {(step + 1) * x * 0.5};
}

Value polynomial_in(Value x, const std::vector<double>& from_highest) {
  Value sum = (x * from_highest[0]) + from_highest[1];
  for (const double coefficient : from_highest | std::views::drop(2)) sum = (sum * x) + coefficient;
  return sum;
}

// Its Taylor series up to 1, and then formula 7.1.26 of Abramowitz and Stegun. Both are good to a few float32
// roundings.
Values error_function(const IrNode& whole) {
  if (whole.results[0].element != ElementType::float32) return {};
  std::vector<double> series;
  double term = 2 * std::numbers::inv_sqrtpi;
  for (int n = 0; n < 11; term /= -++n) series.insert(series.begin(), term / ((2 * n) + 1));
  const Value x = whole[0];
  const Value square = x * x;
  const Value near = polynomial_in(square, series) * x;
  const Value t = 1 / ((abs(x) * 0.3275911) + 1);
  const Value tail = polynomial_in(t, {1.061405429, -1.453152027, 1.421413741, -0.284496736, 0.254829592}) * t;
  const Value size = 1 - (tail * exp(-square));
  const Value negated = -size;
  const Value far = where(x < 0, negated, size);
  return {where(square < 1, near, far)};
}

Values at_least(const IrNode& whole) {
  const Value is_greater = whole[0] > whole[1];
  return {node(op::Or{}, {is_greater, equal(whole[0], whole[1])})};
}

Values softplus(const IrNode& whole) {
  const Value rest = log(exp(-abs(whole[0])) + 1);
  return {relu(whole[0]) + rest};
}

Values softmax_parts(const IrNode& whole) {
  const auto* plain = whole.op.as<op::Softmax>();
  const Tensor axes = Tensor::list(Extents{plain ? plain->axis : whole.as<op::LogSoftmax>().axis});
  const Value shifted = whole[0] - node(op::ReduceMax{}, {whole[0], axes});
  const Value powers = exp(shifted);
  const Value sums = node(op::ReduceSum{}, {powers, axes});
  return {plain ? powers / sums : shifted - log(sums)};
}

Values mean(const IrNode& whole) {
  const Extents axes = reduced_axes(whole);
  if (axes.empty()) return {whole[0]};
  Dim count = 1;
  for (const std::int64_t axis : axes) count = count * dims_of(whole[0])[axis];
  return {node(op::ReduceSum{.keepdims = keeps_dims(whole.op)}, {whole[0], Tensor::list(axes)}) / known_size(count)};
}

// `sum(|x|^p)`, or its root.
Value norm_of(Value x, const Extents& axes, bool keeps_axes, std::int64_t p, bool takes_root) {
  require(!axes.empty(), Fault::unsupported, "it reduces no axis");
  const Value sums = node(op::ReduceSum{.keepdims = keeps_axes}, {p == 1 ? abs(x) : x * x, Tensor::list(axes)});
  return p == 2 && takes_root ? sqrt(sums) : sums;
}

// Statistics are taken in at least 32 bits.
Value in_32_bits(Value x) { return bit_width(element_of(x)) < 32 ? cast(x, ElementType::float32) : x; }

Values reduced_norm(const IrNode& whole) {
  if (!is_float(element_of(whole[0]))) return {};
  const Value norm = norm_of(in_32_bits(whole[0]), reduced_axes(whole), keeps_dims(whole.op),
                             whole.op.is<op::ReduceL1>() ? 1 : 2, whole.op.is<op::ReduceL2>());
  return {converted(norm, element_of(whole[0]))};
}

Values lp_normalization(const IrNode& whole) {
  const auto& op = whole.as<op::LpNormalization>();
  const Value x = in_32_bits(whole[0]);
  const Value norm = norm_of(x, {op.axis}, true, op.p, true);
  const Value is_zero = equal(norm, 0);
  return {converted(x / where(is_zero, 1, norm), element_of(whole[0]))};
}

Value standardized(Value x, std::int64_t first_axis, float epsilon, bool is_centred = true) {
  const Tensor axes = Tensor::list(Extents(std::from_range, std::views::iota(first_axis, rank_of(x))));
  const Value wide = in_32_bits(x);
  const Value centred = is_centred ? wide - node(op::ReduceMean{}, {wide, axes}) : wide;
  return converted(centred / sqrt(node(op::ReduceMean{}, {centred * centred, axes}) + epsilon), element_of(x));
}

Values rms_normalization(const IrNode& whole) {
  const auto& op = whole.as<op::RMSNormalization>();
  const auto axis = static_cast<std::int64_t>(resolve_axis(op.axis, rank_of(whole[0])));
  return {converted(standardized(whole[0], axis, op.epsilon, false), element_of(whole[1])) * whole[1]};
}

Value per_channel(const IrNode& whole, Value plain) {
  const Value scaled = plain * along_channels(whole[1], rank_of(whole[0]));
  return scaled + along_channels(whole[2], rank_of(whole[0]));
}

Values group_normalization(const IrNode& whole) {
  const auto& op = whole.as<op::GroupNormalization>();
  const Value groups = standardized(reshape(whole[0], {0, op.num_groups, -1}), 2, op.epsilon);
  return {per_channel(whole, node(op::Reshape{}, {groups, node(op::Shape{}, {whole[0]})}))};
}

Values layer_normalization(const IrNode& whole) {
  const auto& op = whole.as<op::LayerNormalization>();
  const auto axis = static_cast<std::int64_t>(resolve_axis(op.axis, rank_of(whole[0])));
  const Value scaled = standardized(whole[0], axis, op.epsilon) * whole[1];
  return {whole[2] ? scaled + whole[2] : scaled};
}

Values instance_normalization(const IrNode& whole) {
  return {per_channel(whole, standardized(whole[0], 2, whole.as<op::InstanceNormalization>().epsilon))};
}

Values batch_normalization(const IrNode& whole) {
  const auto& op = whole.as<op::BatchNormalization>();
  if (op.training_mode || rank_of(whole[0]) < 2) return {};
  const auto list = [&](std::size_t operand) {
    return along_channels(converted(whole[operand], element_of(whole[0])), rank_of(whole[0]));
  };
  const Value deviations = sqrt(list(4) + op.epsilon);
  const Value factors = list(1) / deviations;
  const Value scaled = (whole[0] - list(3)) * factors;
  return {scaled + list(2)};
}

Values gemm(const IrNode& whole) {
  const auto& op = whole.as<op::Gemm>();
  const Value left = op.trans_a ? transpose(whole[0]) : whole[0];
  const Value product = matmul(left, op.trans_b ? transpose(whole[1]) : whole[1]);
  const Value scaled = op.alpha == 1 ? product : product * op.alpha;
  if (!whole[2]) return {scaled};
  return {scaled + (op.beta == 1 ? whole[2] : whole[2] * op.beta)};
}

// The first result, outside training.
Values dropout(const IrNode& whole) {
  const std::optional<Tensor> is_training = whole[2] ? whole[2].info().constant : Tensor::scalar(false);
  return is_training && is_training->to_integers() == Extents{0} ? Values{whole[0]} : Values{};
}

Values hard_sigmoid(const IrNode& whole) {
  const auto& op = whole.as<op::HardSigmoid>();
  return {clipped(whole[0] * op.alpha + op.beta, 0, 1)};
}

constexpr auto arithmetic = std::to_array<Decomposition>({
    {"Abs Add ArgMax Clip Equal Greater GreaterOrEqual Less LessOrEqual Max Min Mul Neg Relu Sub", widened},
    {"Max Min Sum Mean", pairwise},
    {"Identity", [](const IrNode& w) { return Values{w[0]}; }},
    {"Dropout", dropout},
    {"CastLike", [](const IrNode& w) { return Values{converted(w[0], element_of(w[1]))}; }},
    {"Div",
     [](const IrNode& w) {
       return is_float(element_of(w[0])) ? Values{w[0] * node(op::Reciprocal{}, {w[1]})} : Values{};
     }},
    {"Less", [](const IrNode& w) { return Values{w[1] > w[0]}; }},
    {"LessOrEqual", [](const IrNode& w) { return Values{node(op::GreaterOrEqual{}, {w[1], w[0]})}; }},
    {"GreaterOrEqual", at_least},
    {"Relu", [](const IrNode& w) { return Values{node(op::Max{}, {w[0], 0})}; }},
    {"Clip", clip},
    {"LeakyRelu", [](const IrNode& w) { return Values{leaking(w[0], w.as<op::LeakyRelu>().alpha)}; }},
    {"PRelu", [](const IrNode& w) { return Values{leaking(w[0], w[1])}; }},
    {"Elu", [](const IrNode& w) { return Values{exponential_unit(w[0], w.as<op::Elu>().alpha)}; }},
    {"Selu",
     [](const IrNode& w) { return Values{exponential_unit(w[0], w.as<op::Selu>().alpha) * w.as<op::Selu>().gamma}; }},
    {"HardSigmoid", hard_sigmoid},
    {"HardSwish", [](const IrNode& w) { return Values{w[0] * clipped(w[0] * (1.0 / 6) + 0.5, 0, 1)}; }},
    {"Swish", [](const IrNode& w) { return Values{w[0] * sigmoid(w[0] * w.as<op::Swish>().alpha)}; }},
    {"Softplus", softplus},
    {"Softsign", [](const IrNode& w) { return Values{w[0] / (abs(w[0]) + 1)}; }},
    {"Mish", [](const IrNode& w) { return Values{w[0] * tanh(node(op::Softplus{}, {w[0]}))}; }},
    {"Gelu", gelu},
    {"Erf", error_function},
    {"Softmax LogSoftmax", softmax_parts},
    {"ReduceMean", mean},
    {"BatchNormalization", batch_normalization},
    {"InstanceNormalization", instance_normalization},
    {"LayerNormalization", layer_normalization},
    {"GroupNormalization", group_normalization},
    {"RMSNormalization", rms_normalization},
    {"LpNormalization", lp_normalization},
    {"ReduceL1 ReduceL2 ReduceSumSquare", reduced_norm},
    {"Gemm", gemm},
    {"QuantizeLinear", quantize_linear},
    {"DequantizeLinear", dequantize_linear},
    {"Quantize", [](const IrNode& w) { return Values{spelled_out_quantize(w.op, w.operands)}; }},
});

}  // namespace

Value spelled_out_rescale(const Op& op, const Values& operands) {
  const auto wide = [&](std::size_t operand) { return cast(operands[operand], ElementType::int64); };
  const Value divisor = gather(powers_of_two(63), operands[2]);
  Value half = divisor / 2;
  if (op.as<op::Rescale>()->double_round) {
    const Value nudge = cast(wide(2) > 31, ElementType::int64) * (1 << 30);
    const Value less = half - nudge;
    const Value more = half + nudge;
    half = where(wide(0) < 0, less, more);
  }
  const Value x = wide(0);
  const Value scaled = floor_divided(x * wide(1) + half, divisor);
  const auto [lowest, highest] = range_of(element_of(operands[3]));
  return cast(clipped(scaled + reshape(wide(3), {}), lowest, highest), element_of(operands[3]));
}

Value spelled_out_quantize(const Op& op, const Values& operands) {
  require(op.as<op::Quantize>()->lanes <= 0, Fault::unsupported, "nir cannot write the rounding of a vector kernel");
  const std::optional<Tensor> scale = operands[1].info().constant;
  const bool is_unscaled = scale && scale->to_reals().front() == 1;
  const Value quotient = is_unscaled ? operands[0] : operands[0] / reshape(operands[1], {});
  // With a whole half, the float just below one half would be rounded up by the sum.
  const Value magnitude = node(op::Floor{}, {abs(quotient) + std::nextafter(0.5F, 0.0F)});
  const Value negated = -magnitude;
  return to_codes(where(quotient < 0, negated, magnitude), reshape(operands[2], {}));
}

Value spelled_out_high_product(const Values& operands) {
  const Value first = cast(operands[0], ElementType::int64);
  const Value whole = first * cast(operands[1], ElementType::int64);
  const Value high = floor_divided(whole + (1 << 30), std::int64_t{1} << 31);
  return cast(node(op::Min{}, {high, range_of(ElementType::int32).second}), ElementType::int32);
}

std::vector<const Decomposition*> ways_for(const Op& op, bool with_older_forms) {
  using Family = std::span<const Decomposition>;
  std::vector<const Decomposition*> ways;
  for (const Family family : {with_older_forms ? older_forms() : Family(), Family(arithmetic), layout_decompositions(),
                              product_decompositions()}) {
    for (const Decomposition& way : family) {
      if (std::ranges::contains(words(way.operators), op.name())) ways.push_back(&way);
    }
  }
  return ways;
}

std::optional<Values> decomposed(const IrNode& whole) {
  for (const Decomposition* way : ways_for(whole.op, /*with_older_forms=*/false)) {
    if (Values parts = way->apply(whole); !parts.empty()) return parts;
  }
  Values parts = add_expansion(whole.op, whole.operands);
  if (parts.empty()) return std::nullopt;
  parts.resize(whole.results.size());
  return parts;
}

}  // namespace nir::dialect
