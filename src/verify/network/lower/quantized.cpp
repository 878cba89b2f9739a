#include "src/verify/network/lower/quantized.hpp"

#include <array>
#include <cmath>
#include <numeric>
#include <ranges>
#include <utility>

#include <fmt/format.h>
#include <nir/ops/activation.hpp>
#include <nir/ops/binary.hpp>
#include <nir/ops/fixed_point.hpp>
#include <nir/ops/movement.hpp>
#include <nir/ops/pooling.hpp>
#include <nir/ops/quantized.hpp>
#include <nir/ops/quantized_microsoft.hpp>
#include <nir/ops/shape.hpp>
#include <nir/ops/structure.hpp>

#include "nir/shapes.hpp"
#include "src/verify/network/lower/codes.hpp"
#include "src/verify/network/lower/execution.hpp"
#include "src/verify/network/lower/plan.hpp"
#include "src/verify/network/lower/taps.hpp"

namespace nir::lowering {
namespace {

namespace microsoft = op::microsoft;

Operand operand_at(const Step& step, std::size_t operand) {
  return {.value = step.elements(operand), .extents = step.extents(operand)};
}

/// How many axes follow the one that a list of scales runs along.
template <class Struct>
std::size_t inner_rank(const Step& step) {
  if constexpr (requires { Struct::axis; }) {
    const std::size_t rank = step.extents(0).size();
    if (step.setting(1).size() != 1) return rank - 1 - resolve_axis(step.op<Struct>().axis, rank);
  }
  return 0;
}

template <class Struct>
std::vector<Real> scales_of(const Step& step) {
  scale_at(step, 1);
  std::vector<Real> scales;
  for (const double scale : spread_parameter(step, 1, step.extents(0), inner_rank<Struct>(step))) {
    scales.push_back({.value = scale});
  }
  return scales;
}

template <class Struct>
Elements lower_quantize(const Step& step) {
  std::vector<Real> factors = scales_of<Struct>(step);
  for (Real& factor : factors) factor = Real{.value = 1} / factor;
  return to_codes_in_float32(step, scaled(step, operand_at(step, 0), factors),
                             spread_parameter(step, 2, step.extents(0), inner_rank<Struct>(step)));
}

Elements lower_dequantize(const Step& step) {
  using Struct = op::DequantizeLinear;
  return scaled(step, centred(step, 0, 2, inner_rank<Struct>(step)), scales_of<Struct>(step)).finish();
}

Elements lower_rescale(const Step& step) {
  const Extents extents = step.result_extents();
  const std::vector<double> multipliers = spread_parameter(step, 1, extents);
  std::vector<Real> factors;
  std::vector<double> errors;
  for (const auto [multiplier, shift] : std::views::zip(multipliers, spread_parameter(step, 2, extents))) {
    constexpr double enough_to_break_a_tie = 0x1p-40;
    factors.push_back({.value = multiplier * std::exp2(-shift)});
    const bool is_nudged = step.op<op::Rescale>().double_round && shift > 31;
    errors.push_back(enough_to_break_a_tie + (is_nudged ? std::exp2(30 - shift) : 0));
  }
  return to_codes(step, scaled(step, operand_at(step, 0), factors), spread_parameter(step, 3, extents), errors);
}

/// The quotient of the scales at two positions.
Real ratio(const Step& step, std::size_t from, std::size_t to) {
  return Real{.value = scale_at(step, from)} / Real{.value = scale_at(step, to)};
}

/// Multiplies by a factor, and quantizes with the zero point that follows the scale at `y_scale`.
Elements requantize(const Step& step, const Operand& value, Real factor, std::size_t y_scale, double error = 0) {
  return to_codes_in_float32(step, scaled(step, value, {{factor}}), spread_parameter(step, y_scale + 1, value.extents),
                             error);
}

Operand times(const Step& step, const Operand& operand, Real factor) {
  return {.value = scaled(step, operand, {{factor}}).finish(), .extents = operand.extents};
}

Elements lower_add(const Step& step) {
  const Real first = ratio(step, 1, 6);
  const Real second = ratio(step, 4, 6);
  const Operand sum =
      apply(step, op::Add{}, {times(step, centred(step, 0, 2), first), times(step, centred(step, 3, 5), second)});
  return requantize(step, sum, {.value = 1}, 6, fused_sum_error(first.value, second.value));
}

Elements lower_mul(const Step& step) {
  const float factor = (scale_at(step, 1) * scale_at(step, 4)) / scale_at(step, 6);
  return requantize(step, apply(step, op::Mul{}, {centred(step, 0, 2), centred(step, 3, 5)}), {.value = factor}, 6);
}

Operand dequantized(const Step& step) { return times(step, centred(step, 0, 2), {.value = scale_at(step, 1)}); }

Elements lower_leaky_relu(const Step& step) {
  const op::LeakyRelu leaky{.alpha = step.op<microsoft::QLinearLeakyRelu>().alpha};
  return requantize(step, apply(step, leaky, {dequantized(step)}), Real{.value = 1} / Real{.value = scale_at(step, 3)},
                    3);
}

Elements lower_sigmoid(const Step& step) {
  const Real factor = Real{.value = 1} / Real{.value = scale_at(step, 3)};
  return requantize(step, apply(step, op::Sigmoid{}, {dequantized(step)}), factor, 3,
                    squashing_error * std::abs(factor.value));
}

Elements lower_concat(const Step& step) {
  std::vector<Operand> parts;
  for (std::size_t operand = 2; operand < step.operand_count(); operand += 3) {
    parts.push_back(times(step, centred(step, operand, operand + 2), ratio(step, operand + 1, 0)));
  }
  const op::Concat concat{.axis = step.op<microsoft::QLinearConcat>().axis};
  return requantize(step, apply(step, concat, std::move(parts)), {.value = 1}, 0);
}

/// Moves the channels to the second dimension, or from there to the last.
Operand with_channels_moved(const Step& step, Operand image, bool to_last) {
  std::vector<std::int64_t> order(image.extents.size());
  std::ranges::iota(order, 0);
  std::rotate(order.begin() + 1, to_last ? order.begin() + 2 : order.end() - 1, order.end());
  return apply(step, op::Transpose{.perm = order}, {std::move(image)});
}

Op pool_for(const microsoft::QLinearGlobalAveragePool& /*op*/, const Extents& /*image*/) {
  return op::GlobalAveragePool{};
}

/// This kernel counts a window's overhang as padding, where AveragePool leaves it out.
Op pool_for(const microsoft::QLinearAveragePool& op, const Extents& image) {
  const Window window = resolve_window(window_attributes(op), spatial(image), op.kernel_shape);
  op::AveragePool pool{
      .count_include_pad = op.count_include_pad, .kernel_shape = op.kernel_shape, .strides = op.strides};
  for (const WindowAxis& axis : window) pool.pads.push_back(axis.pad_begin);
  for (const WindowAxis& axis : window) {
    pool.pads.push_back(std::max<std::int64_t>(0, axis.position(axis.output - 1, axis.kernel) - axis.input));
  }
  return pool;
}

template <class Struct>
Elements lower_average_pool(const Step& step) {
  const auto& op = step.op<Struct>();
  Operand image = centred(step, 0, 2);
  if (op.channels_last) image = with_channels_moved(step, std::move(image), false);
  const Op pool = pool_for(op, image.extents);
  Operand means = apply(step, pool, {std::move(image)});
  if (op.channels_last) means = with_channels_moved(step, std::move(means), true);
  const Real factor = ratio(step, 1, 3);
  double roundings = 0;  // The global kernel sums integers.
  if constexpr (requires { op.kernel_shape; }) roundings = 2 * static_cast<double>(element_count(op.kernel_shape));
  return requantize(step, means, factor, 3, roundings * float32_roundoff * 256 * std::abs(factor.value));
}

constexpr auto rules = std::to_array<Rule>({
    {&op::QuantizeLinear::schema, lower_quantize<op::QuantizeLinear>, Needs::stored_parameters},
    {&op::Quantize::schema, lower_quantize<op::Quantize>, Needs::stored_parameters},
    {&op::DequantizeLinear::schema, lower_dequantize, Needs::stored_parameters},
    {&op::Rescale::schema, lower_rescale, Needs::stored_parameters},
    {&microsoft::QLinearAdd::schema, lower_add, Needs::stored_parameters},
    {&microsoft::QLinearMul::schema, lower_mul, Needs::stored_parameters},
    {&microsoft::QLinearLeakyRelu::schema, lower_leaky_relu, Needs::stored_parameters},
    {&microsoft::QLinearSigmoid::schema, lower_sigmoid, Needs::stored_parameters},
    {&microsoft::QLinearConcat::schema, lower_concat, Needs::stored_parameters},
    {&microsoft::QLinearAveragePool::schema, lower_average_pool<microsoft::QLinearAveragePool>,
     Needs::stored_parameters},
    {&microsoft::QLinearGlobalAveragePool::schema, lower_average_pool<microsoft::QLinearGlobalAveragePool>,
     Needs::stored_parameters},
});

bool may_vary(const Op& op, std::size_t operand) {
  if (op.is<microsoft::QLinearConcat>()) return operand % 3 == 2;
  if (op.is<op::MatMulInteger>()) return operand < 2;
  const bool has_two = op.is<microsoft::QLinearAdd>() || op.is<microsoft::QLinearMul>() || op.is<op::QLinearMatMul>();
  return operand == 0 || (has_two && operand == 3);
}

bool quantizes(const Op& op) {
  const Rule* rule = find_rule(op.schema());
  return (rule != nullptr && rule->needs == Needs::stored_parameters) || op.is<op::DynamicQuantizeLinear>() ||
         op.is<microsoft::DynamicQuantizeMatMul>() || op.is<microsoft::MatMulIntegerToFloat>() ||
         op.is<microsoft::QLinearSoftmax>();
}

bool has_plain_settings(const Op& op) {
  if (const auto* dequantize = op.as<op::DequantizeLinear>()) return dequantize->block_size == 0;
  const auto* quantize = op.as<op::QuantizeLinear>();
  return quantize == nullptr || (quantize->block_size == 0 && (quantize->precision == ElementType::unknown ||
                                                               quantize->precision == ElementType::float32));
}

}  // namespace

std::span<const Rule> quantized_rules() { return rules; }

bool is_quantized(const Graph& graph) {
  std::vector<bool> varies(graph.values().size());
  for (const auto& [node, needed] : std::views::zip(graph.nodes(), graph.needed_for(graph.output_values()))) {
    const bool reads_input = std::ranges::any_of(node.uses(), [&](ValueId used) { return varies[used.index]; });
    if (needed && reads_input && quantizes(node.op)) return true;
    const bool result_varies = node.op.is<op::Input>() || (reads_input && !node.op.is<op::Shape>());
    for (const ValueId result : node.outputs) varies[result.index] = result_varies;
  }
  return false;
}

std::string objection_to_quantized(const Graph& graph, const Node& node,
                                   const std::function<bool(ValueId)>& is_stored) {
  for (std::size_t i = 0; i < node.inputs.size(); ++i) {
    if (node.inputs[i] && !may_vary(node.op, i) && !is_stored(node.inputs[i])) {
      return fmt::format("\"{}\" is not a stored constant", graph.name(node.inputs[i]));
    }
  }
  std::vector<ValueId> values = node.uses();
  values.push_back(node.outputs.front());
  for (const ValueId value : values) {
    if (const ElementType type = graph.type(value).element; is_float(type) && type != ElementType::float32) {
      return fmt::format("the verifier takes quantization between float32 and integers, but not {}", to_string(type));
    }
  }
  return has_plain_settings(node.op) ? "" : "it quantizes a computed tensor in blocks, or in another precision";
}

}  // namespace nir::lowering
