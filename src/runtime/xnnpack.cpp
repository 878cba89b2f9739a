// The XNNPACK delegate of TensorFlow 2.19 on x86-64. A node that it does not claim gets the optimized kernel.
#include <algorithm>
#include <array>
#include <cmath>
#include <optional>
#include <ranges>
#include <string_view>

#include <fmt/format.h>
#include <nir/ops.hpp>

#include "src/runtime/tflite.hpp"
#include "src/tflite/tflite.hpp"
#include "src/tflite/to_ir.hpp"
#include "src/tflite/to_ir/kernel_parts.hpp"

namespace nir::runtime {
namespace xnnpack {
namespace {

using namespace tflite;
using dialect::dims_of;
using dialect::element_of;
using dialect::Quantization;
using to_ir::Sums;

// Empty if the delegate leaves the node alone.
using Claim = std::optional<Kernel>;

bool is_stored(Value x) { return x.builder->graph().producer(x.id).op.is<op::Constant>(); }

bool has_one_scale(const Quantization& quantization) {
  return quantization.scales.size() == 1 && quantization.axis == 0;
}

// Whether these operands and the result are 8-bit codes of one type, in the form that the delegate takes.
bool takes_codes(const Use& use, std::initializer_list<std::size_t> operands) {
  const auto fits = [&](std::size_t i) {
    return element_of(use[i]) == use.result_type() && has_one_scale(use.call.operand_quantization[i]);
  };
  return bit_width(use.result_type()) == 8 && has_one_scale(use.call.result_quantization.front()) &&
         std::ranges::all_of(operands, fits);
}

// The delegate chooses before any shape is inferred.
bool declares_images(const Use& use, std::size_t input) {
  const Extents& ranks = use.call.declared_ranks;
  return input < ranks.size() && ranks[input] == 4 && ranks.back() == 4;
}

float ratio_of(const Use& use, std::size_t operand) { return scale_of(use, operand).scale / result_scale(use).scale; }

// Its ties go to even, after the zero point is added.
std::pair<double, double> fused_limits(const Use& use) {
  const auto [scale, zero_point] = result_scale(use);
  const std::pair<double, double> range = dialect::range_of(use.result_type());
  const auto code = [&](float real) {
    return std::clamp<double>(std::rint((real / scale) + static_cast<float>(zero_point)), range.first, range.second);
  };
  const auto [low, high] = limits_of(fused_activation(use));
  return {code(low), code(high)};
}

// For a body that stays within the reference's noise up to its fused activation.
Kernel near_reference(const Use& use, dialect::ToIr body) {
  return {.body = body, .within_reference = fused_limits(use) == code_limits_of(use, fused_activation(use))};
}

Value scaled_in_floats(const Use& use, Value integers, const Tensor& factors, Value reference) {
  const Value steps = cast(integers, ElementType::float32) * factors;
  const Value exact = node(op::Quantize{.lanes = 1}, {steps, Tensor::scalar(1.0F), result_zero_point(use)});
  return clipped_codes(enclosed(exact, reference), fused_limits(use));
}

Value product_codes(const Use& use, const Sums& sums) {
  std::vector<float> factors = use.call.operand_quantization[1].scales;
  for (float& factor : factors) factor = sums.input_scale * factor / result_scale(use).scale;
  Extents shape(sums.trailing + 1, 1);
  shape.front() = std::ssize(factors);
  return scaled_in_floats(use, sums.value, Tensor::of(shape, factors), sums.rounded_twice(use));
}

// Floats that meet int8 weights always get a zero point, which is added after the rounding.
Value rounded_floats(Value x, const Extents& axes, bool /*is_asymmetric*/) {
  const auto [low, width] = span_with_zero(x, axes);
  const Value factor = 255 / width;
  const Value zero_point = nearest_whole(-128 - (low * factor), true);
  const Value codes = node(op::Clip{}, {nearest_whole(x * factor, true) + zero_point, -128, 127});
  const Value steps = codes - zero_point;
  return steps * (1 / factor);
}

Values products_body(const Use& use) {
  return to_ir::weighted_sums_by(use, {.to_codes = product_codes, .rounded = rounded_floats});
}

bool is_hybrid(const Use& use, std::size_t input) { return !holds_codes(use[input]) && holds_codes(use[1]); }

// The bias follows the input and the weights.
Claim products(const Use& use, std::size_t input) {
  const std::size_t bias = input == 0 ? 2 : 3;
  if (!holds_codes(use[1]) || !is_stored(use[1])) return {};
  if (use.has(bias) && (!is_stored(use[bias]) || dialect::rank_of(use[bias]) != 1)) return {};
  if (is_hybrid(use, input)) return Kernel{.body = products_body, .within_reference = false};
  if (!takes_codes(use, {input})) return {};
  if (use.result_type() == ElementType::uint8 && !has_one_scale(use.call.operand_quantization[1])) return {};
  if (use.has(bias)) {
    const Extents& zero_points = use.call.operand_quantization[bias].zero_points;
    if (zero_points.empty() || std::ranges::count(zero_points, 0) != std::ssize(zero_points)) return {};
  }
  return near_reference(use, products_body);
}

// Under SAME, the padding that it works out is negative where the last window ends before the image does.
Claim if_padding_wraps(const Use& use) {
  const Dims filters = dims_of(use[1]);
  if (use.options.text("padding") != "SAME" || certainly_equal(filters[1] * filters[2], 1)) return {};
  for (const auto& [axis, side] : {std::pair(1, 'h'), std::pair(2, 'w')}) {
    const std::int64_t stride = use.options.integer(fmt::format("stride_{}", side));
    const Dim span = ((filters[axis] - 1) * use.options.integer(fmt::format("dilation_{}_factor", side))) + 1;
    const std::optional<std::int64_t> size = dims_of(use[0])[axis].number();
    if (!certainly_at_most(size ? ((*size - 1) % stride) + 1 : stride, span)) {
      return Kernel{.unknown = "XNNPACK misplaces the windows of SAME padding where the last ends before the image"};
    }
  }
  return {};
}

Claim convolution(const Use& use) {
  if (!use.has(2) || !declares_images(use, 0)) return {};
  if (Claim wrong = if_padding_wraps(use)) return wrong;
  Claim claim = products(use, 0);
  if (claim && is_hybrid(use, 0) && !certainly_equal(dims_of(use[0])[3], dims_of(use[1])[3])) {
    claim->unknown = "XNNPACK does not compute a convolution in groups of floats with int8 weights";
  }
  return claim;
}

Claim depthwise_convolution(const Use& use) {
  const std::int64_t multiplier = use.options.integer("depth_multiplier");
  const std::int64_t channels = dialect::known_size(dims_of(use[1])[3]);
  if (!use.has(2) || !declares_images(use, 0) || multiplier <= 0 || channels % multiplier != 0) return {};
  if (is_hybrid(use, 0)) return {};
  if (Claim wrong = if_padding_wraps(use)) return wrong;
  if (!certainly_equal(dims_of(use[0])[3], channels / multiplier)) {
    return Kernel{.unknown = "XNNPACK trusts its depth_multiplier, which does not fit the shapes"};
  }
  return products(use, 0);
}

Claim transposed_convolution(const Use& use) {
  if (!is_stored(use[0]) || !declares_images(use, 2)) return {};
  const bool is_padded = use.options.text("padding") == "SAME";
  bool fits = true;
  for (const std::size_t axis : {1, 2}) {
    const std::int64_t stride = use.options.integer(axis == 1 ? "stride_h" : "stride_w");
    const std::int64_t size = use.integers(0, 4)[axis];
    const std::int64_t taps = dialect::known_size(dims_of(use[1])[axis]);
    if (taps > size && !is_padded) return {};
    if (taps < stride && is_padded) return {};
    fits = fits && certainly_equal(dims_of(use[2])[axis], ((size - (is_padded ? 1 : taps)) / stride) + 1);
  }
  if (fits) return products(use, 2);
  return is_padded ? Claim() : Kernel{.unknown = "XNNPACK takes the size of its result from the input, which differs"};
}

Claim fully_connected(const Use& use) {
  constexpr std::int64_t sparse_version = 8;
  if (use.options.has(sparse_option) && use.call.version != sparse_version) {
    return Kernel{.unknown = "XNNPACK takes its sparse weights for dense ones, since its version is not 8"};
  }
  Claim claim = use.call.version == sparse_version ? Claim() : products(use, 0);
  const Dims dims = dims_of(use[0]);
  if (claim && is_hybrid(use, 0) && (dims.empty() || !certainly_equal(dims.back(), dims_of(use[1])[1]))) {
    claim->unknown = "XNNPACK quantizes the input before it flattens it, and then takes the scales of the wrong rows";
  }
  return claim;
}

Claim batch_matmul(const Use& use) {
  const Extents& ranks = use.call.declared_ranks;
  if (holds_codes(use[0]) || ranks.size() < 2 || std::min(ranks[0], ranks[1]) < 2) return {};
  if (!holds_codes(use[1])) return Kernel();
  if (!is_stored(use[1])) return Kernel{.unknown = "XNNPACK expects its int8 operand to be a stored constant"};
  return Kernel{.body = products_body, .within_reference = false};
}

// One product for each operand, with 20 bits in the larger multiplier.
Values sum_body(const Use& use) {
  const int shift = 20 - std::ilogb(std::max(ratio_of(use, 0), ratio_of(use, 1)));
  const auto term = [&](std::size_t i) { return centred(use, i) * std::lrint(std::ldexp(ratio_of(use, i), shift)); };
  const Value first = term(0);
  const Value exact =
      node(op::Rescale{}, {node(use.ir_operator(), {first, term(1)}), 1, shift, result_zero_point(use)});
  return {clipped_codes(to_ir::enclosed_sum(use, exact), fused_limits(use))};
}

Claim sum(const Use& use) {
  const auto fits = [&](std::size_t i) { return ratio_of(use, i) >= 0x1p-10F && ratio_of(use, i) < 0x1p8F; };
  return takes_codes(use, {0, 1}) && fits(0) && fits(1) ? near_reference(use, sum_body) : Claim();
}

Values product_body(const Use& use) {
  const Value first = centred(use, 0);
  const Value whole = first * centred(use, 1);
  const float factor = to_ir::product_factor(use);
  return {scaled_in_floats(use, whole, Tensor::scalar(factor),
                           rescaled(whole, {Multiplier(factor)}, result_zero_point(use)))};
}

Claim product(const Use& use) {
  if (!takes_codes(use, {0, 1})) return {};
  const float factor = to_ir::product_factor(use);
  return factor >= 0x1p-16F && factor < 0x1p8F ? near_reference(use, product_body) : Claim();
}

// A factor with 8 bits of fraction, which can cost half a step.
std::int64_t in_256ths(float factor) { return std::lrint(factor * 256); }
bool fits_256ths(float factor) { return std::abs(factor) >= 0x1p-8F && factor > -128 && factor <= 128; }
Values from_256ths(const Use& use, Value x) { return {node(op::Rescale{}, {x, 1, 8, result_zero_point(use)})}; }

Values quantize_body(const Use& use) {
  if (holds_codes(use[0])) return from_256ths(use, centred(use, 0) * in_256ths(ratio_of(use, 0)));
  return {node(op::Quantize{.lanes = 1}, {use[0], Tensor::scalar(result_scale(use).scale), result_zero_point(use)})};
}

Claim quantize(const Use& use) {
  if (holds_codes(use[0]) ? !takes_codes(use, {0}) || !fits_256ths(ratio_of(use, 0)) : !takes_codes(use, {})) return {};
  return Kernel{.body = quantize_body, .within_reference = false};
}

Claim dequantize(const Use& use) {
  return bit_width(element_of(use[0])) == 8 && has_one_scale(use.call.operand_quantization[0]) ? Kernel() : Claim();
}

Values leaky_relu_body(const Use& use) {
  const Value above = relu(centred(use, 0)) * in_256ths(ratio_of(use, 0));
  const Value below = node(op::Min{}, {centred(use, 0), 0}) * in_256ths(ratio_of(use, 0) * use.options.real("alpha"));
  return from_256ths(use, above + below);
}

Claim leaky_relu(const Use& use) {
  if (!takes_codes(use, {0})) return {};
  const bool fits = fits_256ths(ratio_of(use, 0)) && fits_256ths(ratio_of(use, 0) * use.options.real("alpha"));
  return fits ? Kernel{.body = leaky_relu_body, .within_reference = false} : Claim();
}

// With and without a fused multiply-add. The zero point is added before the rounding.
std::vector<to_ir::Table> curve_tables(const Use& use) {
  const CodeScale input = scale_of(use, 0);
  const float reciprocal = 1 / result_scale(use).scale;
  const auto zero_point = static_cast<float>(result_scale(use).zero_point);
  const auto at = [&](float code) {
    const float x = (code - static_cast<float>(input.zero_point)) * input.scale;
    if (use.row.name == "TANH") return std::tanh(x);
    if (use.row.name == "ELU") return x < 0 ? std::expm1(x) : x;
    const double power = std::exp(double{std::min(x, 100.0F)});
    return static_cast<float>(power / (1 + power));
  };
  return {to_ir::table_of(use, [&](float code) { return std::round(std::fma(at(code), reciprocal, zero_point)); }),
          to_ir::table_of(use, [&](float code) { return std::round((at(code) * reciprocal) + zero_point); })};
}

Values curve_body(const Use& use) {
  return {to_ir::looked_up(use, 0, curve_tables(use), [&](Value x) { return node(use.ir_operator(), {x}); })};
}

Claim curve(const Use& use) {
  if (!takes_codes(use, {0})) return {};
  if (curve_tables(use) == std::vector(2, to_ir::curve_table(use))) return Kernel();
  return Kernel{.body = curve_body, .within_reference = false};
}

// The zero points of the operand and of the result become one float32, which is added before the rounding.
Values reduction_body(const Use& use) {
  const std::int64_t count = to_ir::reduced_count(use);
  const float factor = ratio_of(use, 0) * (use.row.name == "MEAN" ? 1 / static_cast<float>(count) : 1);
  const float offset = static_cast<float>(result_scale(use).zero_point) -
                       (static_cast<float>(count) * static_cast<float>(scale_of(use, 0).zero_point) * factor);
  return {to_ir::total_in_floats(use, factor, offset, 0)};
}

Claim reduction(const Use& use) {
  return takes_codes(use, {0}) && is_stored(use[1]) ? Kernel{.body = reduction_body, .within_reference = false}
                                                    : Claim();
}

Values max_pool_body(const Use& use) {
  dialect::Options options = use.options;
  options.entries["fused_activation_function"] = "NONE";
  return {clipped_codes(to_ir::max_pool({{use.operands}, use.row, use.call, options}).front(), fused_limits(use))};
}

Claim max_pool(const Use& use) {
  const auto is_within = [&](const char* stride, const char* size) {
    return use.options.integer(stride) <= use.options.integer(size);
  };
  if (!takes_codes(use, {0}) || !is_within("stride_h", "filter_height") || !is_within("stride_w", "filter_width")) {
    return {};
  }
  if (use.call.operand_quantization[0] != use.call.result_quantization[0]) {
    return Kernel{.unknown = "its operand and its result must have one scale and zero point, or XNNPACK may rescale"};
  }
  const Kernel kernel = near_reference(use, max_pool_body);
  return kernel.within_reference ? Kernel() : kernel;
}

constexpr double weight_unit = 2048;

// Positions are float32, and weights have 11 bits.
dialect::Blend blend_of(const Use& use, std::int64_t axis, bool is_fused) {
  const to_ir::ResizedAxis along(use, axis);
  const float offset = along.has_half_pixels ? (0.5F * along.step()) - 0.5F : 0;
  dialect::Blend blend;
  for (std::int64_t i = 0; i < along.to; ++i) {
    const auto index = static_cast<float>(i);
    const float position =
        std::clamp(is_fused ? std::fma(index, along.step(), offset) : (index * along.step()) + offset, 0.0F,
                   static_cast<float>(along.from - 1));
    blend.below.push_back(static_cast<std::int64_t>(position));
    blend.above.push_back(std::min(blend.below.back() + 1, along.from - 1));
    blend.weights.push_back(std::rint((position - std::floor(position)) * weight_unit));
  }
  return blend;
}

// The most by which a position moves, in pixels, if its multiply-add is not fused.
double position_doubt(const Use& use, std::int64_t axis) {
  const dialect::Blend fused = blend_of(use, axis, true);
  const dialect::Blend plain = blend_of(use, axis, false);
  double most = 0;
  for (std::size_t i = 0; i < fused.below.size(); ++i) {
    const auto whole = static_cast<double>(fused.below[i] - plain.below[i]);
    most = std::max(most, std::abs(whole + ((fused.weights[i] - plain.weights[i]) / weight_unit)));
  }
  return most;
}

Values resize_body(const Use& use) {
  const Value rows = dialect::blended(cast(use[0], ElementType::int32), 1, blend_of(use, 1, true), weight_unit);
  const Value sums = dialect::blended(rows, 2, blend_of(use, 2, true), weight_unit);
  const Value exact = node(op::Rescale{}, {sums, 1, 22, dialect::scalar_of(use.result_type(), 0)});
  const double doubt = 255 * (position_doubt(use, 1) + position_doubt(use, 2));
  if (doubt == 0) return {exact};
  const Value real = cast(sums, ElementType::float32) * 0x1p-22;
  return {enclosed(uncertain(exact), codes_near(real, doubt, {.scale = 1}, use.result_type()))};
}

Claim resize(const Use& use) {
  if (!takes_codes(use, {0}) || !is_stored(use[1]) || !declares_images(use, 0)) return {};
  Kernel kernel{.body = resize_body, .within_reference = false};
  const auto drifts = [&](std::int64_t axis) {
    const to_ir::ResizedAxis along(use, axis);
    return (along.span * 1024) % along.steps != 0;
  };
  if (use.result_type() == ElementType::int8 && (drifts(1) || drifts(2))) {
    kernel.change = "the reference steps from pixel to pixel in ten bits, and so drifts from XNNPACK's positions";
  }
  return kernel;
}

struct Entry {
  std::string_view name;
  Claim (*claim)(const Use&);
};

// Whatever else it claims only moves codes, or is float32 arithmetic.
constexpr auto entries = std::to_array<Entry>({
    {"CONV_2D", convolution},
    {"DEPTHWISE_CONV_2D", depthwise_convolution},
    {"TRANSPOSE_CONV", transposed_convolution},
    {"FULLY_CONNECTED", fully_connected},
    {"BATCH_MATMUL", batch_matmul},
    {"MAX_POOL_2D", max_pool},
    {"ADD", sum},
    {"SUB", sum},
    {"MUL", product},
    {"QUANTIZE", quantize},
    {"DEQUANTIZE", dequantize},
    {"LEAKY_RELU", leaky_relu},
    {"LOGISTIC", curve},
    {"TANH", curve},
    {"ELU", curve},
    {"MEAN", reduction},
    {"SUM", reduction},
    {"RESIZE_BILINEAR", resize},
});

}  // namespace
}  // namespace xnnpack

Kernel xnnpack_kernel(const dialect::Use& use, const Type& result) {
  if ((is_float(result.element) || bit_width(result.element) == 8) && certainly_equal(result.size(), 0)) {
    return {.unknown = "its result is empty, which XNNPACK may take for another size"};
  }
  const auto* entry = std::ranges::find(xnnpack::entries, use.row.name, &xnnpack::Entry::name);
  const xnnpack::Claim claim = entry != xnnpack::entries.end() ? entry->claim(use) : std::nullopt;
  return claim ? *claim : optimized_kernel(use);
}

}  // namespace nir::runtime
