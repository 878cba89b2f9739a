// Each step is in float32 and in the order of QONNX's own executor, since a rounding can change a code.
#include <algorithm>
#include <array>
#include <cctype>
#include <cmath>
#include <numbers>

#include <nir/expressions.hpp>
#include <nir/ops/activation.hpp>
#include <nir/ops/binary.hpp>
#include <nir/ops/qonnx.hpp>
#include <nir/ops/unary.hpp>

#include "nir/expansions/expansion.hpp"
#include "nir/expansions/rounding_mode.hpp"
#include "nir/fault.hpp"

namespace nir {
namespace {

namespace qonnx = op::qonnx;

Value parameter(Value operand) { return converted(operand, ElementType::float32); }

// Zero if it is not known.
int bits_in(Value operand) {
  const std::optional<Tensor>& known = operand.info().constant;
  return known ? static_cast<int>(known->to_reals().front()) : 0;
}

Value rounded(Value x, std::string_view mode_name) {
  const auto floor = [](Value y) { return node(op::Floor{}, {y}); };
  const auto ceil = [](Value y) { return node(op::Ceil{}, {y}); };
  const auto with_sign = [&](Value magnitude) { return node(op::Sign{}, {x}) * magnitude; };
  switch (rounding_mode_named(mode_name)) {
    case RoundingMode::ceil:
      return ceil(x);
    case RoundingMode::floor:
      return floor(x);
    case RoundingMode::up:
      return with_sign(ceil(abs(x)));
    case RoundingMode::down:
      return with_sign(floor(abs(x)));
    case RoundingMode::half_up:
      return with_sign(floor(abs(x) + 0.5));
    case RoundingMode::half_down:
      return with_sign(ceil(abs(x) - 0.5));
    case RoundingMode::half_even:
      break;
  }
  return node(op::Round{}, {x});
}

Value clipped(Value x, int bits, bool is_signed, bool is_narrow) {
  const double count = std::ldexp(1.0, bits);
  const double spare = is_narrow ? 1 : 0;
  return node(op::Clip{}, {x, is_signed ? spare - (count / 2) : 0, is_signed ? (count / 2) - 1 : count - 1 - spare});
}

Value is_not_negative(Value x) { return node(op::GreaterOrEqual{}, {x, 0}); }

Values quant(const qonnx::Quant& op, const Values& operands) {
  const int bits = bits_in(operands[3]);
  if (bits == 0) return {};
  const Value scale = parameter(operands[1]);
  const Value zero = parameter(operands[2]);
  const Value exact = operands[0] / scale + zero;
  const Value code = bits == 1 && op.signed_
                         ? where(is_not_negative(exact), Tensor::scalar(1.0F), Tensor::scalar(-1.0F))
                         : rounded(clipped(exact, bits, op.signed_, op.narrow), op.rounding_mode);
  return {(code - zero) * scale};
}

Values bipolar_quant(const qonnx::BipolarQuant& /*op*/, const Values& operands) {
  const Value scale = parameter(operands[1]);
  return {where(is_not_negative(operands[0]), scale, -scale)};
}

Values trunc(const qonnx::Trunc& op, const Values& operands) {
  const int bits_before = bits_in(operands[3]);
  const int bits = bits_in(operands.back());
  if (bits == 0 || bits_before == 0) return {};
  const Value scale = parameter(operands[1]);
  const Value zero = parameter(operands[2]);
  const Value code = node(op::Round{}, {operands[0] / scale + zero});
  if (operands.size() == 5) {
    return {(rounded(code / std::ldexp(1.0, bits_before - bits), op.rounding_mode) - zero) * scale};
  }
  const Value new_scale = parameter(operands[4]);
  const Value step = node(op::Pow{}, {2, node(op::Round{}, {log(new_scale / scale) * std::numbers::log2e})});
  return {(rounded(clipped(code / step, bits, op.signed_, op.narrow), op.rounding_mode) - zero / step) * new_scale};
}

constexpr auto qonnx_table = std::to_array({
    Expansion::of<qonnx::Quant, quant>(),
    Expansion::of<qonnx::BipolarQuant, bipolar_quant>(),
    Expansion::of<qonnx::Trunc, trunc>(),
});

}  // namespace

RoundingMode rounding_mode_named(std::string_view name) {
  static constexpr auto names =
      std::to_array<std::string_view>({"HALF_EVEN", "CEIL", "FLOOR", "UP", "DOWN", "HALF_UP", "HALF_DOWN"});
  std::string capitals(name);
  for (char& letter : capitals) letter = static_cast<char>(std::toupper(static_cast<unsigned char>(letter)));
  if (capitals == "ROUND") return RoundingMode::half_even;
  const auto* found = std::ranges::find(names, capitals);
  require(found != names.end(), Fault::attribute, R"(attribute "rounding_mode" is "{}", which is no way to round)",
          name);
  return static_cast<RoundingMode>(found - names.begin());
}

std::span<const Expansion> qonnx_expansions() { return qonnx_table; }

}  // namespace nir
