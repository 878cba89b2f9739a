#include <algorithm>
#include <array>
#include <cmath>
#include <numeric>
#include <utility>

#include <nir/ops/activation.hpp>
#include <nir/ops/binary.hpp>
#include <nir/ops/movement.hpp>
#include <nir/ops/normalization.hpp>
#include <nir/ops/pooling.hpp>
#include <nir/ops/quantized_microsoft.hpp>

#include "nir/shapes/axes.hpp"
#include "nir/shapes/window.hpp"
#include "src/verify/lower/codes.hpp"
#include "src/verify/lower/execution.hpp"
#include "src/verify/lower/quantized.hpp"
#include "src/verify/lower/rules.hpp"

// onnxruntime's operators on quantized tensors, other than products.
namespace nir::lowering {
namespace {

namespace microsoft = op::microsoft;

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

Elements lower_qlinear_add(const Step& step) {
  const Real first = ratio(step, 1, 6);
  const Real second = ratio(step, 4, 6);
  const Operand sum =
      apply(step, op::Add{}, {times(step, centred(step, 0, 2), first), times(step, centred(step, 3, 5), second)});
  return requantize(step, sum, {.value = 1}, 6, error_of_adding_codes(first.value, second.value));
}

Elements lower_qlinear_mul(const Step& step) {
  const float factor = (scale_at(step, 1) * scale_at(step, 4)) / scale_at(step, 6);
  return requantize(step, apply(step, op::Mul{}, {centred(step, 0, 2), centred(step, 3, 5)}), {.value = factor}, 6);
}

Operand dequantized(const Step& step) { return times(step, centred(step, 0, 2), {.value = scale_at(step, 1)}); }

Elements lower_qlinear_leaky_relu(const Step& step) {
  const op::LeakyRelu leaky{.alpha = step.op<microsoft::QLinearLeakyRelu>().alpha};
  return requantize(step, apply(step, leaky, {dequantized(step)}), Real{.value = 1} / Real{.value = scale_at(step, 3)},
                    3);
}

Elements lower_sigmoid(const Step& step) {
  const Real factor = Real{.value = 1} / Real{.value = scale_at(step, 3)};
  return requantize(step, apply(step, op::Sigmoid{}, {dequantized(step)}), factor, 3,
                    squashing_error * std::abs(factor.value));
}

Elements lower_softmax(const Step& step) {
  const auto& op = step.op<microsoft::QLinearSoftmax>();
  Operand rows = dequantized(step);
  const std::size_t axis = resolve_axis(op.axis, rows.extents.size());
  if (op.opset < 13) {
    rows.extents[axis] = element_count(std::span(rows.extents).subspan(axis));
    rows.extents.resize(axis + 1);
  }
  const double levels = std::floor(1 / scale_at(step, 3));
  const double error = levels * softmax_error(static_cast<std::size_t>(rows.extents[axis]));
  const op::Softmax softmax{.axis = static_cast<std::int64_t>(axis)};
  return requantize(step, apply(step, softmax, {std::move(rows)}), {.value = levels}, 3, error);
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
Elements lower_qlinear_average_pool(const Step& step) {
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

constexpr auto quantized_microsoft_table = std::to_array<Rule>({
    {&microsoft::QLinearAdd::schema, lower_qlinear_add, Needs::stored_parameters},
    {&microsoft::QLinearMul::schema, lower_qlinear_mul, Needs::stored_parameters},
    {&microsoft::QLinearLeakyRelu::schema, lower_qlinear_leaky_relu, Needs::stored_parameters},
    {&microsoft::QLinearSigmoid::schema, lower_sigmoid, Needs::stored_parameters},
    {&microsoft::QLinearConcat::schema, lower_concat, Needs::stored_parameters},
    {&microsoft::QLinearAveragePool::schema, lower_qlinear_average_pool<microsoft::QLinearAveragePool>,
     Needs::stored_parameters},
    {&microsoft::QLinearGlobalAveragePool::schema, lower_qlinear_average_pool<microsoft::QLinearGlobalAveragePool>,
     Needs::stored_parameters},
    {&microsoft::QLinearSoftmax::schema, lower_softmax, Needs::stored_parameters},
});

}  // namespace

std::span<const Rule> quantized_microsoft_rules() { return quantized_microsoft_table; }

}  // namespace nir::lowering
