// TensorFlow 2.19's optimized kernels, on one thread of an x86-64 with AVX. Many take whole vectors of elements in one
// way, and the rest in another.
#include <algorithm>
#include <array>
#include <cmath>
#include <ranges>
#include <string_view>

#include <nir/ops.hpp>

#include "nir/fault.hpp"
#include "src/runtime/tflite.hpp"
#include "src/tflite/fractions.hpp"
#include "src/tflite/to_ir.hpp"
#include "src/tflite/to_ir/kernel_parts.hpp"

namespace nir::runtime {
namespace optimized {
namespace {

using namespace tflite;
using dialect::dims_of;
using dialect::element_of;
using to_ir::Sums;

// Whether each element, in row-major order, is in a whole vector.
Value in_vectors(Value x, std::int64_t lanes) {
  const Value size = node(op::Size{}, {x});
  const Value positions = node(op::Range{}, {0, size, 1});
  return node(op::Reshape{.allowzero = true}, {positions < size - (size % lanes), node(op::Shape{}, {x})});
}

Value by_position(std::int64_t lanes, Value in_a_vector, Value alone) {
  return where(in_vectors(alone, lanes), in_a_vector, alone);
}

// The channels have `trailing` axes after them.
Value by_channel(std::int64_t lanes, std::size_t trailing, Value in_a_vector, Value alone) {
  const Dims dims = dims_of(alone);
  const Tensor count = Tensor::scalar(dialect::known_size(dims[dims.size() - 1 - trailing]));
  const Value channels = node(op::Range{}, {0, alone.builder->constant(count), 1});
  const auto rank = static_cast<std::int64_t>(trailing) + 2;
  return where(dialect::along_channels(in_vectors(channels, lanes), rank), in_a_vector, alone);
}

// It rounds twice, as the reference does, but the second tie also goes up.
Value rescaled_upwards(Value x, const std::vector<Multiplier>& factors, const Tensor& zero_point,
                       std::size_t trailing = 0) {
  const Rescaling by(x, factors, trailing);
  const Value high = high_product(by.x, by.mantissas);
  std::vector<std::int64_t> shifts = by.shifts.to_integers();
  for (std::int64_t& shift : shifts) --shift;
  return node(op::Rescale{},
              {high, 1 << 30, Tensor::of(by.shifts.extents(), shifts).as(ElementType::int32), zero_point});
}

Value product_codes(const Use& use, const Sums& sums) {
  const Value alone = sums.rounded_twice(use);
  Value codes = rescaled_upwards(sums.value, sums.factors(use), result_zero_point(use), sums.trailing);
  if (use.row.name == "TRANSPOSE_CONV" && use.result_type() == ElementType::uint8) {
    codes = where(dialect::channels_first(in_vectors(dialect::channels_last(alone), 16)), codes, alone);
  } else if (use.row.name == "TRANSPOSE_CONV" || use.row.name == "DEPTHWISE_CONV_2D") {
    codes = by_channel(8, sums.trailing, codes, alone);
  }
  return activated(use, enclosed(codes, alone));
}

Kernel products(const Use& use) {
  Kernel kernel = reference_kernel(use);
  if (!holds_codes(use[use.row.name == "TRANSPOSE_CONV" ? 2 : 0])) return kernel;
  if (use.row.name == "DEPTHWISE_CONV_2D" && use.result_type() == ElementType::uint8) return {};
  if (use.row.name == "CONV_2D" && certainly_different(dims_of(use[0])[3], dims_of(use[1])[3])) return {};
  kernel.body = [](const Use& own) { return to_ir::weighted_sums_by(own, {product_codes}); };
  return kernel;
}

// In vectors, int8 operands are shifted before their product, and uint8 ones after it without rounding.
Values sum_body(const Use& use) {
  const to_ir::Aligned aligned(use, to_ir::sum_headroom);
  const bool is_signed = use.result_type() == ElementType::int8;
  const auto operand = [&](std::size_t index) {
    const Multiplier factor(aligned.factors.at(index));
    const int right = std::min(factor.shift - 31, 30);
    const Value high =
        high_product(centred(use, index) * ((1 << aligned.headroom) >> (is_signed ? right : 0)), factor.mantissa);
    return is_signed ? high : dialect::floor_divided(high, 1 << right);
  };
  const Value first = operand(0);
  const Value in_a_vector = aligned.combined(use, first, operand(1));
  const Value first_alone = aligned.operand(use, 0);
  const Value codes =
      by_position(is_signed ? 16 : 8, in_a_vector, aligned.combined(use, first_alone, aligned.operand(use, 1)));
  // Where an operand is broadcast, the vectors begin anew with each run of elements.
  const auto is_same = [](const Dim& a, const Dim& b) { return certainly_equal(a, b); };
  const bool is_flat = std::ranges::equal(dims_of(use[0]), dims_of(use[1]), is_same);
  return {activated(use, to_ir::enclosed_sum(use, is_flat ? codes : uncertain(codes)))};
}

// Whether some pair of codes has another sum if the aligned operands are rounded in another of the kernels' ways.
bool alignment_matters(const Use& use) {
  const to_ir::Aligned aligned(use, to_ir::sum_headroom);
  const Multiplier last(aligned.unit / result_scale(use).scale);
  std::array<std::vector<std::pair<std::int64_t, std::int64_t>>, 2> spans;
  for (const std::size_t index : {0, 1}) {
    const Multiplier factor(aligned.factors.at(index));
    const int right = factor.shift - 31;
    if (right > aligned.headroom || last.shift < 31) return true;
    const std::int64_t lowest = dialect::range_of(use.result_type()).first - scale_of(use, index).zero_point;
    for (std::int64_t code = lowest; code < lowest + 256; ++code) {
      const std::int64_t high = high_product(code << aligned.headroom, factor.mantissa);
      const std::int64_t early = high_product(code << (aligned.headroom - right), factor.mantissa);
      spans.at(index).emplace_back(std::minmax({shifted_right(high, right), high >> right, early}));
    }
  }
  const auto steps = [&](std::int64_t sum) { return shifted_right(high_product(sum, last.mantissa), last.shift - 31); };
  return std::ranges::any_of(std::views::cartesian_product(spans[0], spans[1]), [&](const auto& pair) {
    const auto& [a, b] = pair;
    return steps(a.first + b.first) != steps(a.second + b.second);
  });
}

Kernel sum(const Use& use) { return {holds_codes(use[0]) && alignment_matters(use) ? sum_body : nullptr}; }

Values quantize_body(const Use& use) {
  return {node(op::Quantize{.lanes = 8}, {use[0], Tensor::scalar(result_scale(use).scale), result_zero_point(use)})};
}

Values requantize_body(const Use& use) {
  const Value alone = to_ir::quantize(use).front();
  const Multiplier factor(double{scale_of(use, 0).scale} / result_scale(use).scale);
  return {enclosed(by_position(16, rescaled_upwards(centred(use, 0), {factor}, result_zero_point(use)), alone), alone)};
}

Kernel quantize(const Use& use) {
  if (!holds_codes(use[0])) return {.body = quantize_body, .within_reference = false};
  return {bit_width(element_of(use[0])) == 8 && bit_width(use.result_type()) == 8 ? requantize_body : nullptr};
}

// In vectors, the code and the zero point are scaled apart. That takes up to three roundings of numbers in their range.
Values dequantize_body(const Use& use) {
  const auto [scale, zero_point] = scale_of(use, 0);
  const Value alone = real_value(use, 0);
  const auto offset = static_cast<float>(static_cast<double>(-zero_point) * scale);
  const Value exact = by_position(8, multiply_add(use[0], Tensor::scalar(scale), Tensor::scalar(offset)), alone);
  const float radius = std::ldexp(scale, bit_width(element_of(use[0])) - 22);
  return {enclosed(node(op::Noise{}, {exact, radius}), node(op::Noise{}, {alone, radius}))};
}

// On weights, the difference is one of float32 rounding like any other.
Kernel dequantize(const Use& use) {
  if (!holds_codes(use[0]) || use[0].info().constant || use.call.operand_quantization[0].scales.size() != 1) return {};
  const auto [scale, zero_point] = scale_of(use, 0);
  int exponent = 0;
  if (zero_point == 0 || std::frexp(scale, &exponent) == 0.5F || certainly_less(use[0].type().size(), 8)) return {};
  return {.body = dequantize_body, .within_reference = false};
}

// It rounds the input's zero point on its own, in steps of the result.
Values image_mean_body(const Use& use) {
  const CodeScale input = scale_of(use, 0);
  const float scale = result_scale(use).scale;
  const float offset = static_cast<float>(input.zero_point) * input.scale / scale;
  const Value sums = to_ir::reduced(use, op::ReduceSum::schema, cast(use[0], ElementType::int32));
  const float ratio = input.scale / (static_cast<float>(to_ir::reduced_count(use)) * scale);
  const Multiplier factor(ratio);
  require(input.scale / scale < 0x1p12F, Fault::unsupported, "its result's scale is too fine");
  const double bias =
      static_cast<double>(result_scale(use).zero_point) - std::trunc(offset + std::copysign(0.5F, offset));
  const Tensor zero = Tensor::scalar(0);
  Value steps = rescaled(sums, {factor}, zero);
  if (use.result_type() == ElementType::int8) steps = by_channel(16, 0, rescaled_upwards(sums, {factor}, zero), steps);
  const Value exact = dialect::saturated(steps + bias, dialect::scalar_of(use.result_type(), 0));
  // The first of the two roundings is at 2^(31 - shift).
  const Value real = (cast(sums, ElementType::float32) * ratio) + bias;
  const double radius = factor.shift > 31 ? std::ldexp(1.0, 30 - factor.shift) : 0;
  return {enclosed(exact, codes_near(real, radius, {.scale = 1}, use.result_type()))};
}

Kernel mean(const Use& use) {
  if (!holds_codes(use[0]) || dialect::rank_of(use[0]) != 4 || !use.options.flag("keep_dims")) return {};
  const Extents axes = use.integers(1);
  if (axes != Extents{1, 2} && axes != Extents{2, 1}) return {};
  return {.body = image_mean_body, .within_reference = false};
}

// The sum of the codes and that of their zero points are scaled apart, in float32.
Values total_body(const Use& use) {
  const CodeScale input = scale_of(use, 0);
  const float factor = input.scale / result_scale(use).scale;
  const auto count = static_cast<float>(to_ir::reduced_count(use));
  const float offset = static_cast<float>(-input.zero_point) * factor * count;
  return {to_ir::total_in_floats(use, factor, offset, result_scale(use).zero_point)};
}

Kernel total(const Use& use) {
  if (!holds_codes(use[0]) || scale_of(use, 0).scale == result_scale(use).scale) return {};
  return {.body = total_body, .within_reference = false};
}

// In float32, from a table by each code's distance from the greatest.
struct RowExponentials {
  RowExponentials(const Use& use, float beta) {
    std::array<float, 256> table{};
    for (auto [distance, entry] : std::views::enumerate(table)) {
      entry = std::exp(-scale_of(use, 0).scale * beta * static_cast<float>(distance));
    }
    each = gather(Tensor::list(std::vector(std::from_range, table)), to_ir::below_greatest(use[0]));
    // One addition at a time, since a sum of floats has no fixed order.
    const auto count = static_cast<std::size_t>(dialect::listed_size(dims_of(each).back()));
    const Values columns = each.builder->add_node(op::Split{.axis = -1}, {each}, {.outputs = count});
    sum = *std::ranges::fold_left_first(columns, [](Value a, Value b) { return a + b; });
  }

  Value each;
  Value sum;
};

CodeScale softmax_scale(const Use& use) {
  return {.scale = result_scale(use).scale,
          .zero_point = use.result_type() == ElementType::uint8 ? 0 : result_scale(use).zero_point};
}

Values softmax_body(const Use& use) {
  const RowExponentials powers(use, use.options.real("beta"));
  const CodeScale result = softmax_scale(use);
  const Value factor = 1 / (powers.sum * result.scale);
  const Value steps = use.result_type() == ElementType::uint8
                          ? node(op::Floor{}, {multiply_add(powers.each, factor, Tensor::scalar(0.5F))})
                          : powers.each * factor;
  const Value exact =
      node(op::Quantize{}, {steps, Tensor::scalar(1.0F), Tensor::scalar(result.zero_point).as(use.result_type())});
  return {to_ir::enclosed_softmax(use, exact, result)};
}

Kernel softmax(const Use& use) {
  if (!holds_codes(use[0]) || is_float(use.result_type())) return {};
  const CodeScale own = softmax_scale(use);
  const CodeScale reference = to_ir::probability_scale(use.result_type());
  return {.body = softmax_body,
          .within_reference = own.scale == reference.scale && own.zero_point == reference.zero_point};
}

Values log_softmax_body(const Use& use) {
  const float scale = scale_of(use, 0).scale;
  const float result = result_scale(use).scale;
  const Value greatest = node(op::ReduceMax{}, {use[0], Tensor::list(Extents{-1})});
  const Value offset = multiply_add(greatest, Tensor::scalar(scale), log(RowExponentials(use, 1).sum)) / result;
  const Value steps = multiply_add(use[0], Tensor::scalar(scale / result), -offset);
  const Value exact = node(op::Quantize{.lanes = 1}, {steps, Tensor::scalar(1.0F), result_zero_point(use)});
  return {to_ir::enclosed_log_softmax(use, uncertain(exact))};
}

Kernel log_softmax(const Use& use) { return {holds_codes(use[0]) ? log_softmax_body : nullptr}; }

Value blend(const to_ir::Corners& at) {
  const Value upper_right = at.upper_right * (at.up * at.right);
  const Value upper = multiply_add(at.upper_left, at.up * at.left, upper_right);
  const Value most = multiply_add(at.lower_left, at.down * at.left, upper);
  return multiply_add(at.lower_right, at.down * at.right, most);
}

Kernel resize(const Use& use) {
  if (use.result_type() != ElementType::uint8) return {};
  return {[](const Use& own) { return Values{to_ir::blended_in_floats(own, blend)}; }};
}

struct Entry {
  std::string_view name;
  Kernel (*kernel)(const Use&);
};

// The other operators have the reference's results on codes.
constexpr auto entries = std::to_array<Entry>({
    {"CONV_2D", products},
    {"DEPTHWISE_CONV_2D", products},
    {"TRANSPOSE_CONV", products},
    {"FULLY_CONNECTED", products},
    {"BATCH_MATMUL", products},
    {"ADD", sum},
    {"QUANTIZE", quantize},
    {"DEQUANTIZE", dequantize},
    {"MEAN", mean},
    {"SUM", total},
    {"SOFTMAX", softmax},
    {"LOG_SOFTMAX", log_softmax},
    {"RESIZE_BILINEAR", resize},
});

}  // namespace
}  // namespace optimized

Kernel optimized_kernel(const dialect::Use& use) {
  const auto* entry = std::ranges::find(optimized::entries, use.row.name, &optimized::Entry::name);
  return entry != optimized::entries.end() ? entry->kernel(use) : Kernel();
}

}  // namespace nir::runtime
