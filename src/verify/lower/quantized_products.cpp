#include <array>
#include <ranges>
#include <utility>

#include <nir/ops/convolution.hpp>
#include <nir/ops/linear.hpp>
#include <nir/ops/quantized.hpp>
#include <nir/ops/quantized_microsoft.hpp>

#include "src/verify/lower/codes.hpp"
#include "src/verify/lower/execution.hpp"
#include "src/verify/lower/rules.hpp"

namespace nir::lowering {
namespace {

namespace microsoft = op::microsoft;

Operand stored(const Step& step, std::size_t operand) {
  return {.value = Constant{.tensor = step.setting(operand)}, .extents = step.extents(operand)};
}

/// The scales of two factors, for each element of their product.
struct Scales {
  std::vector<double> left;
  std::vector<double> right;
};

/// Scales sums that were made in int32, with multipliers that are rounded as the kernels round them.
Elements rescale(const Step& step, Operand sums, const Scales& scales, std::size_t y_scale) {
  sums.value = within_type(step.assembler(), std::get<Elements>(sums.value), ElementType::int32);
  const float divisor = step.has(y_scale) ? scale_at(step, y_scale) : 1;
  std::vector<Real> multipliers;
  for (const auto [left, right] : std::views::zip(scales.left, scales.right)) {
    multipliers.push_back({.value = (static_cast<float>(left) * static_cast<float>(right)) / divisor});
  }
  Sums steps = scaled(step, sums, multipliers);
  if (!step.has(y_scale)) return std::move(steps).finish();
  return to_codes_in_float32(step, std::move(steps), spread_parameter(step, y_scale + 1, sums.extents));
}

Elements lower_matmul_integer(const Step& step) {
  return std::get<Elements>(apply(step, op::MatMul{}, {centred(step, 0, 2, 1), centred(step, 1, 3)}).value);
}

Elements lower_qlinear_matmul(const Step& step) {
  Extents matrices = step.result_extents();
  if (step.extents(3).size() == 1) matrices.push_back(1);
  if (step.extents(0).size() == 1) matrices.insert(matrices.end() - 1, 1);
  return rescale(step, apply(step, op::MatMul{}, {centred(step, 0, 2, 1), centred(step, 3, 5)}),
                 {.left = spread_parameter(step, 1, matrices, 1), .right = spread_parameter(step, 4, matrices)}, 6);
}

Elements lower_qgemm(const Step& step) {
  const auto& op = step.op<microsoft::QGemm>();
  std::vector operands{centred(step, 0, 2), centred(step, 3, 5, op.trans_b ? 1 : 0)};
  if (step.has(6)) operands.push_back(stored(step, 6));
  return rescale(step, apply(step, op::Gemm{.trans_a = op.trans_a, .trans_b = op.trans_b}, std::move(operands)),
                 {.left = std::vector<double>(step.result_size(), op.alpha * scale_at(step, 1)),
                  .right = spread_parameter(step, 4, step.result_extents())},
                 7);
}

Operand convolve(const Step& step, std::vector<Operand> operands) {
  return apply(step, Op::make(op::Conv::schema, step.node().op.attributes()), std::move(operands));
}

Elements lower_conv_integer(const Step& step) {
  return std::get<Elements>(
      convolve(step, {centred(step, 0, 2), centred(step, 1, 3, step.extents(1).size() - 1)}).value);
}

Elements lower_qlinear_conv(const Step& step) {
  const Extents result = step.result_extents();
  std::vector operands{centred(step, 0, 2), centred(step, 3, 5, result.size() - 1)};
  if (step.has(8)) operands.push_back(stored(step, 8));
  return rescale(
      step, convolve(step, std::move(operands)),
      {.left = spread_parameter(step, 1, result), .right = spread_parameter(step, 4, result, result.size() - 2)}, 6);
}

constexpr auto quantized_product_table = std::to_array<Rule>({
    {&op::MatMulInteger::schema, lower_matmul_integer, Needs::stored_parameters},
    {&op::ConvInteger::schema, lower_conv_integer, Needs::stored_parameters},
    {&op::QLinearMatMul::schema, lower_qlinear_matmul, Needs::stored_parameters},
    {&op::QLinearConv::schema, lower_qlinear_conv, Needs::stored_parameters},
    {&microsoft::QGemm::schema, lower_qgemm, Needs::stored_parameters},
});

}  // namespace

std::span<const Rule> quantized_product_rules() { return quantized_product_table; }

}  // namespace nir::lowering
