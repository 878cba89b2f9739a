// Functions of one element. On codes, each is a table.
#include <algorithm>
#include <cmath>
#include <numbers>
#include <numeric>
#include <ranges>

#include <nir/evaluator.hpp>
#include <nir/ops.hpp>

#include "nir/fault.hpp"
#include "src/tflite/fractions.hpp"
#include "src/tflite/short_curves.hpp"
#include "src/tflite/to_ir.hpp"
#include "src/tflite/to_ir/kernel_parts.hpp"

namespace nir::tflite::to_ir {
namespace {

constexpr std::int64_t table_size = 256;

// `formula` of a column of numbers.
std::vector<double> evaluated(const Formula& formula, const std::vector<double>& numbers, ElementType type) {
  const Tensor column = Tensor::of({std::ssize(numbers), 1}, numbers).as(type);
  Builder builder;
  builder.output("y", formula(builder.input("x", column.type())));
  return Evaluator(builder.finish(), {.threads = 1}).run({column}).front().tensor().to_reals();
}

std::vector<double> centred_codes(const Use& use, std::size_t operand) {
  std::vector<double> codes(table_size);
  std::ranges::iota(codes, dialect::range_of(use.result_type()).first - scale_of(use, operand).zero_point);
  return codes;
}

// In steps of the result, the most by which the formula has to move to be rounded to an entry.
double distance_from(const Use& use, const Table& table, const std::vector<double>& reals) {
  const auto [scale, zero_point] = result_scale(use);
  const std::pair<double, double> range = dialect::range_of(use.result_type());
  double distance = 0;
  for (const auto [entry, real] : std::views::zip(table, reals)) {
    // Nothing is proved outside the formula's domain.
    if (std::isnan(real)) continue;
    const double code = (real / scale) + static_cast<double>(zero_point);
    if (entry > range.first) distance = std::max(distance, entry - 0.5 - code);
    if (entry < range.second) distance = std::max(distance, code - entry - 0.5);
  }
  return distance;
}

// As the kernels fill a table from a function on floats.
Table table_from_floats(const Use& use, float (*function)(float)) {
  const CodeScale input = scale_of(use, 0);
  const CodeScale result = result_scale(use);
  return table_of(use, [&](float code) {
    const float real = function(input.scale * (code - static_cast<float>(input.zero_point)));
    const float whole = std::round(real * (1 / result.scale)) + static_cast<float>(result.zero_point);
    // What an int32 cannot hold becomes the lowest one, on x86.
    return whole < 0x1p31F ? whole : -0x1p31F;
  });
}

float exact_gelu(float x) { return 0.5F * x * std::erfc(x * static_cast<float>(-1 / std::numbers::sqrt2)); }

float tanh_gelu(float x) {
  const auto slope = static_cast<float>(std::numbers::inv_sqrtpi * std::numbers::sqrt2);
  return static_cast<float>(0.5F * x * (1 + std::tanh(slope * (x + (0.044715F * std::pow(double{x}, 3))))));
}

std::int64_t saturated_to_int16(std::int64_t x) { return std::clamp<std::int64_t>(x, -32'768, 32'767); }

// The kernel works in int16, with seven further bits on the input.
Table hard_swish_table(const Use& use) {
  const CodeScale input = scale_of(use, 0);
  const CodeScale result = result_scale(use);
  const Multiplier to_result(input.scale / 128 / result.scale);
  const Multiplier to_gate(input.scale / 128 / (3.0F / 32'768));
  require(to_result.shift >= 31, Fault::unsupported, "its result's scale is too fine for TFLite's kernel");
  const auto times = [](std::int64_t x, const Multiplier& factor) {
    return high_product(x, saturated_to_int16(shifted_right(factor.mantissa, 16)), 15);
  };
  return table_of(use, [&](float code) {
    const std::int64_t x = (std::llround(code) - input.zero_point) * 128;
    const int left = 31 - to_gate.shift;
    const std::int64_t from_minus_one =
        left > 0 ? saturated_to_int16(2 * times(saturated_to_int16(x * (1 << (left - 1))), to_gate))
                 : shifted_right(times(x, to_gate), -left);
    const std::int64_t gated = (from_minus_one + 32'768) / 2 * times(x, to_result) / 32'768;
    return static_cast<double>(shifted_right(gated, to_result.shift - 31) + result.zero_point);
  });
}

// The kernel fails on a negative number.
Table reciprocal_root_table(const Use& use) {
  constexpr int bits = 20;
  const Multiplier factor(0x1p-20 / (std::sqrt(scale_of(use, 0).scale) * result_scale(use).scale));
  const auto on_codes = [&](Value x) {
    const Scaled root = tflite::reciprocal_root(x);
    const Value fine = high_product(power_of_two(bits - root.shift), root.mantissa);
    const Value codes = rescaled(fine, {factor}, result_zero_point(use));
    return where(x > 0, codes, dialect::scalar_of(ElementType::int8, 127));
  };
  return evaluated(on_codes, centred_codes(use, 0), ElementType::int32);
}

Values by_table(const Use& use, const std::function<Table(const Use&)>& table, const Formula& formula) {
  return {holds_codes(use[0]) ? looked_up(use, 0, {table(use)}, formula) : formula(use[0])};
}

Formula operator_of(const Use& use) {
  return [op = use.ir_operator()](Value x) { return node(op, {x}); };
}

}  // namespace

Table table_of(const Use& use, const std::function<double(float code)>& entry) {
  require(bit_width(use.result_type()) == 8, Fault::unsupported, "nir cannot rescale {} here", use.result_type());
  const std::pair<double, double> range = dialect::range_of(use.result_type());
  Table table;
  for (std::int64_t i = 0; i < table_size; ++i) {
    const double code = entry(static_cast<float>(range.first) + static_cast<float>(i));
    table.push_back(code > range.first ? std::min(code, range.second) : range.first);
  }
  return table;
}

void expect_short_fractions(const Use& use) {
  expect_symmetric_shorts(use);
  require(use.result_type() == ElementType::int16 && std::abs((result_scale(use).scale * 32'768) - 1) < 1e-3F,
          Fault::value, "its result must be int16, with the scale 2^-15");
}

Table curve_table(const Use& use) {
  const Op op = use.ir_operator();
  if (op.is<op::Sigmoid>()) return table_from_floats(use, [](float x) { return 1 / (1 + std::exp(-x)); });
  if (op.is<op::Tanh>()) return table_from_floats(use, [](float x) { return std::tanh(x); });
  if (op.is<op::Elu>()) return table_from_floats(use, [](float x) { return x < 0 ? std::expm1(x) : x; });
  if (op.is<op::Exp>()) return table_from_floats(use, [](float x) { return std::exp(x); });
  return table_from_floats(use, [](float x) { return std::log(x); });
}

Value looked_up(const Use& use, std::size_t operand, const std::vector<Table>& tables, const Formula& formula) {
  const ElementType type = use.result_type();
  const Value positions = nir::cast(use[operand], ElementType::int32) - dialect::range_of(type).first;
  Value exact = nir::gather(Tensor::list(tables.front()).as(type), positions);
  if (std::ranges::count(tables, tables.front()) != std::ssize(tables)) exact = uncertain(exact);

  std::vector<double> reals = centred_codes(use, operand);
  for (double& real : reals) real *= scale_of(use, operand).scale;
  reals = evaluated(formula, reals, ElementType::float64);
  double distance = 0;
  for (const Table& table : tables) distance = std::max(distance, distance_from(use, table, reals));
  if (distance > table_size) {
    const Value any = nir::cast(use[operand], ElementType::float32);
    return enclosed(exact, codes_near(any, table_size, {.scale = 1}, type));
  }
  constexpr double margin = 0x1p-20;
  return enclosed(exact,
                  result_near(use, formula(real_value(use, operand)), (distance + margin) * result_scale(use).scale));
}

Values curve(const Use& use) {
  if (!holds_shorts(use[0])) return by_table(use, curve_table, operator_of(use));
  expect_short_fractions(use);
  const float scale = scale_of(use, 0).scale;
  return {in_short_table(use.row.name == "TANH" ? interpolated_tanh(scale) : interpolated_logistic(scale), use[0])};
}

Values gelu(const Use& use) {
  const bool is_approximate = use.options.flag("approximate");
  const op::Gelu op{.approximate = is_approximate ? op::GeluApproximation::tanh : op::GeluApproximation::none};
  const auto table = [&](const Use& own) { return table_from_floats(own, is_approximate ? tanh_gelu : exact_gelu); };
  return by_table(use, table, [&](Value x) { return node(op, {x}); });
}

Values hard_swish(const Use& use) { return by_table(use, hard_swish_table, operator_of(use)); }

Values reciprocal_root(const Use& use) {
  return by_table(use, reciprocal_root_table, [](Value x) { return node(op::Reciprocal{}, {sqrt(x)}); });
}

}  // namespace nir::tflite::to_ir
