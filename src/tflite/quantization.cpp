#include "src/tflite/quantization.hpp"

#include <algorithm>
#include <array>
#include <cmath>
#include <limits>
#include <ranges>

#include <nir/ops.hpp>

#include "nir/fault.hpp"
#include "src/tflite/fractions.hpp"

namespace nir::tflite {
namespace {

using dialect::element_of;
using dialect::Quantization;
using dialect::range_of;
using dialect::scalar_of;

struct Limits {
  std::string_view name;
  float low;
  float high;
};

constexpr float infinity = std::numeric_limits<float>::infinity();
constexpr auto activations = std::to_array<Limits>({{"NONE", -infinity, infinity},
                                                    {"RELU", 0, infinity},
                                                    {"RELU6", 0, 6},
                                                    {"RELU_N1_TO_1", -1, 1},
                                                    {"RELU_0_TO_1", 0, 1}});

CodeScale single(const Quantization& quantization, ElementType type, std::string_view role) {
  require(quantization.scales.size() == 1, Fault::unsupported, "{} is {}, and so must have one scale, but has {}", role,
          type, quantization.scales.size());
  const CodeScale found{quantization.scales.front(), quantization.zero_points.front()};
  require(std::isfinite(found.scale) && found.scale > 0, Fault::value, "the scale of {} must be positive, but is {}",
          role, found.scale);
  return found;
}

Value over_axes(const Op& reduction, Value x, const Extents& axes) { return node(reduction, {x, Tensor::list(axes)}); }

Value unless_zero(Value range) {
  const Value is_zero = equal(range, 0);
  return where(is_zero, Tensor::scalar(1.0F), range);
}

}  // namespace

bool holds_codes(Value x) { return is_integer(element_of(x)) && bit_width(element_of(x)) <= 16; }

void expect_symmetric_shorts(const Use& use) {
  bool is_symmetric = use.result_type() != ElementType::int16 || result_scale(use).zero_point == 0;
  for (std::size_t i = 0; i < use.operands.size(); ++i) {
    is_symmetric = is_symmetric && (!use.has(i) || !holds_shorts(use[i]) || scale_of(use, i).zero_point == 0);
  }
  require(is_symmetric, Fault::value, "its int16 operands and result must have the zero point 0");
}

CodeScale scale_of(const Use& use, std::size_t operand) {
  return single(use.call.operand_quantization[operand], element_of(use[operand]), fmt::format("operand {}", operand));
}

CodeScale result_scale(const Use& use) {
  return single(use.call.result_quantization.front(), use.result_type(), "the result");
}

Value zero_point_of(const Use& use, std::size_t operand) {
  const Tensor zero_point = Tensor::scalar(scale_of(use, operand).zero_point).as(element_of(use[operand]));
  return use[operand].builder->constant(zero_point);
}

Tensor result_zero_point(const Use& use) { return Tensor::scalar(result_scale(use).zero_point).as(use.result_type()); }

Value centred(const Use& use, std::size_t operand) {
  const std::int64_t zero_point = scale_of(use, operand).zero_point;
  const Value wide = cast(use[operand], ElementType::int32);
  return zero_point == 0 ? wide : wide - zero_point;
}

Value real_value(const Use& use, std::size_t operand) {
  const Value x = use[operand];
  if (!holds_codes(x)) return x;
  const Quantization& quantization = use.call.operand_quantization[operand];
  if (quantization.scales.size() <= 1) {
    return node(op::DequantizeLinear{}, {x, Tensor::scalar(scale_of(use, operand).scale), zero_point_of(use, operand)});
  }
  return node(op::DequantizeLinear{.axis = quantization.axis},
              {x, Tensor::list(quantization.scales), Tensor::list(quantization.zero_points).as(element_of(x))});
}

Value from_real(const Use& use, Value real) {
  if (element_of(real) == use.result_type()) return real;
  return node(op::Quantize{}, {real, Tensor::scalar(result_scale(use).scale), result_zero_point(use)});
}

Value enclosed(Value exact, Value enclosure) { return node(op::Enclosed{}, {exact, enclosure}); }

Value codes_near(Value real, double radius, const CodeScale& scale, ElementType type) {
  const Value noisy = node(op::Noise{}, {real, std::nextafter(static_cast<float>(radius), infinity)});
  return node(op::Quantize{}, {noisy, Tensor::scalar(scale.scale), Tensor::scalar(scale.zero_point).as(type)});
}

Value result_near(const Use& use, Value real, double radius) {
  return codes_near(real, radius, result_scale(use), use.result_type());
}

Value uncertain(Value codes) {
  return codes_near(cast(codes, ElementType::float32), 1, {.scale = 1}, element_of(codes));
}

Value multiply_add(Value a, const Argument& b, const Argument& c) {
  const auto wide = [&](const Argument& x) {
    const auto* tensor = std::get_if<Tensor>(&x.held);
    return tensor != nullptr ? a.builder->constant(tensor->as(ElementType::float64)) : cast(x, ElementType::float64);
  };
  const Value first = wide(a);
  const Value product = first * wide(b);
  return cast(product + wide(c), ElementType::float32);
}

Multiplier::Multiplier(double factor) {
  require(factor >= 0 && factor < 0x1p29, Fault::unsupported,
          "its scales give the factor {}, which fixed-point arithmetic cannot hold", factor);
  int exponent = 0;
  std::int64_t bits = std::llround(std::ldexp(std::frexp(factor, &exponent), 31));
  if (bits == std::int64_t{1} << 31) {
    bits /= 2;
    ++exponent;
  }
  if (exponent < -31) return;
  mantissa = static_cast<std::int32_t>(bits);
  shift = 31 - exponent;
}

Rescaling::Rescaling(Value x, const std::vector<Multiplier>& factors, std::size_t trailing) : x(x) {
  Extents shape;
  if (factors.size() != 1) {
    shape.resize(trailing + 1, 1);
    shape.front() = std::ssize(factors);
  }
  const auto of_each = [&](const auto& part) {
    return Tensor::of(shape, std::vector<std::int32_t>(std::from_range, std::views::transform(factors, part)));
  };
  mantissas = of_each(&Multiplier::mantissa);
  shifts = of_each([](const Multiplier& factor) { return std::max(factor.shift, 31); });
  if (std::ranges::any_of(factors, [](const Multiplier& factor) { return factor.shift < 31; })) {
    this->x = x * of_each([](const Multiplier& factor) { return 1 << std::max(31 - factor.shift, 0); });
  }
}

Value rescaled(Value x, const std::vector<Multiplier>& factors, const Tensor& zero_point, std::size_t trailing) {
  const Rescaling by(x, factors, trailing);
  return node(op::Rescale{.double_round = true}, {by.x, by.mantissas, by.shifts, zero_point});
}

Value rescaled_coarsely(Value x, const std::vector<Multiplier>& factors, ElementType to, std::size_t trailing) {
  Extents mantissas;
  Extents divisors;
  for (const Multiplier& factor : factors) {
    require(factor.shift >= 24, Fault::unsupported, "its result's scale is too fine for TFLite's kernel");
    mantissas.push_back(std::min<std::int64_t>(shifted_right(factor.mantissa, 16), 32'767));
    divisors.push_back(std::int64_t{1} << (factor.shift - 16));
  }
  Extents shape(trailing + 1, 1);
  shape.front() = std::ssize(factors);
  const Value divisor = x.builder->constant(Tensor::of(shape, divisors));
  const Value scaled = x * Tensor::of(shape, mantissas);
  const Value steps = cast(dialect::floor_divided(scaled + (divisor / 2), divisor), ElementType::int32);
  return dialect::saturated(steps, scalar_of(to, 0));
}

Value rescaled(Value x, double factor) { return rescaled(x, {Multiplier(factor)}, Tensor::scalar(0)); }

std::pair<float, float> limits_of(std::string_view name) {
  const auto* limits = std::ranges::find(activations, name, &Limits::name);
  require(limits != activations.end(), Fault::unsupported, "nir cannot compute the fused activation {}", name);
  return {limits->low, limits->high};
}

std::pair<double, double> code_limits_of(const Use& use, std::string_view name) {
  const auto [scale, zero_point] = result_scale(use);
  const std::pair<double, double> range = range_of(use.result_type());
  const auto code = [&](float real) {
    return std::clamp(static_cast<double>(zero_point) + std::round(real / scale), range.first, range.second);
  };
  const auto [low, high] = limits_of(name);
  return {code(low), code(high)};
}

std::string fused_activation(const Use& use) {
  constexpr std::string_view option = "fused_activation_function";
  return use.options.has(option) ? use.options.text(option) : "NONE";
}

Value clipped_codes(Value codes, std::pair<double, double> limits) {
  const ElementType type = element_of(codes);
  if (limits == std::pair<double, double>(range_of(type))) return codes;
  // Few runtimes of ONNX clip int16.
  const ElementType wide = holds_shorts(codes) ? ElementType::int32 : type;
  const Value x = converted(codes, wide);
  return converted(node(op::Clip{}, {x, scalar_of(wide, limits.first), scalar_of(wide, limits.second)}), type);
}

Value clamped(const Use& use, Value result, std::string_view name) {
  if (holds_codes(result)) return clipped_codes(result, code_limits_of(use, name));
  const auto [low, high] = limits_of(name);
  if (high == infinity) return relu(result);
  return node(op::Clip{}, {result, scalar_of(element_of(result), low), scalar_of(element_of(result), high)});
}

Value activated(const Use& use, Value result) {
  const std::string name = fused_activation(use);
  return name == "NONE" ? result : clamped(use, result, name);
}

// Each kernel gets to `x` through a few roundings of its own.
Value nearest_whole(Value x, bool ties_to_even) {
  const Value noisy = node(op::Noise{}, {x, 0x1p-12});
  const op::Quantize rounding{.lanes = ties_to_even ? 1 : 0};
  return cast(node(rounding, {noisy, Tensor::scalar(1.0F), Tensor::scalar<std::int16_t>(0)}), ElementType::float32);
}

Span span_with_zero(Value x, const Extents& axes) {
  const Value low = node(op::Min{}, {over_axes(op::ReduceMin{}, x, axes), 0});
  return {.low = low, .width = unless_zero(relu(over_axes(op::ReduceMax{}, x, axes)) - low)};
}

Value rounded_on_the_fly(Value x, const Extents& axes, bool is_asymmetric) {
  if (!is_asymmetric) {
    const Value range = unless_zero(over_axes(op::ReduceMax{}, abs(x), axes));
    const Value codes = nearest_whole(x * (127 / range));
    return codes * (range / 127);
  }
  const auto [low, width] = span_with_zero(x, axes);
  const Value scale = width / 255;
  const Value zero_point = nearest_whole(-128 - (low * (255 / width)));
  const Value codes = node(op::Clip{}, {nearest_whole(zero_point + (x * (1 / scale))), -128, 127});
  return (codes - zero_point) * scale;
}

}  // namespace nir::tflite
