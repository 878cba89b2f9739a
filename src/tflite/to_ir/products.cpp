#include <algorithm>
#include <functional>

#include <nir/ops.hpp>

#include "nir/fault.hpp"
#include "nir/shapes/window.hpp"
#include "src/tflite/quantization.hpp"
#include "src/tflite/to_ir.hpp"
#include "src/tflite/to_ir/kernel_parts.hpp"

namespace nir::tflite::to_ir {
namespace {

using dialect::along_channels;
using dialect::channels_first;
using dialect::channels_last;
using dialect::dims_of;
using dialect::element_of;
using dialect::known_size;
using dialect::rank_of;

// The positions of the operands of a convolution or a matrix product.
struct Roles {
  std::size_t input = 0;
  std::size_t weights = 1;
  std::size_t bias = 2;
  std::int64_t channel_axis = 0;  // of the weights
};

Extents pair_of(const Use& use, const std::string& height, const std::string& width) {
  return {use.options.integer(height), use.options.integer(width)};
}

// Runtimes agree on explicit pads, so SAME becomes those where the sizes are known.
template <class Struct>
Struct with_window(Struct op, const Use& use, const Dims& kernel) {
  op.strides = pair_of(use, "stride_h", "stride_w");
  if (use.options.has("dilation_h_factor")) op.dilations = pair_of(use, "dilation_h_factor", "dilation_w_factor");
  if (use.options.text("padding") == "VALID") return op;
  op.auto_pad = op::AutoPad::same_upper;
  const Dims image = dims_of(use[0], 4);
  const std::optional<Extents> sizes = to_extents({image[1], image[2]});
  const std::optional<Extents> taps = to_extents(kernel);
  if (!sizes || !taps) return op;
  window_output(window_attributes(op), to_dims(*sizes), kernel);
  const Window window = resolve_window(window_attributes(op), *sizes, *taps);
  op.pads = {window[0].pad_begin, window[1].pad_begin, window[0].pad_end, window[1].pad_end};
  op.auto_pad = op::AutoPad::notset;
  return op;
}

// Sums of int16 codes have 64 bits, unless the operator asks for 32.
ElementType sum_type(const Use& use, Value input) {
  if (!holds_shorts(input)) return holds_codes(input) ? ElementType::int32 : ElementType::float32;
  const bool is_narrow = use.options.has("quantized_bias_type") && use.options.text("quantized_bias_type") == "INT32";
  return is_narrow ? ElementType::int32 : ElementType::int64;
}

// The sums that `of_bytes` gives of codes and their zero point. The IR multiplies only bytes, so int16 goes in halves.
Value integer_sums(const Use& use, const Roles& roles, Value codes,
                   const std::function<Value(Value, Value)>& of_bytes) {
  if (!holds_shorts(codes)) return of_bytes(codes, zero_point_of(use, roles.input));
  expect_symmetric_shorts(use);
  const Value weights = use[roles.weights];
  require(certainly_at_most(weights.type().size(), dims_of(weights)[roles.channel_axis] * 65'536), Fault::limit,
          "a sum of int16 codes is past the limit of 65536 terms");
  const auto half = [&](Value bytes, int zero_point) {
    const Value zero = codes.builder->constant(dialect::scalar_of(ElementType::int8, zero_point));
    return converted(of_bytes(nir::cast(bytes, ElementType::int8), zero), sum_type(use, codes));
  };
  const Value whole = nir::cast(codes, ElementType::int32);
  // As uint8, the lower half would saturate in some runtimes of ONNX.
  const Value low = half((whole % 256) - 128, -128);
  return low + (half(dialect::floor_divided(whole, 256), 0) * 256);
}

void check_weights(const Use& use, const Roles& roles, const Dim& channels) {
  const Value input = use[roles.input];
  const Value weights = use[roles.weights];
  const bool is_hybrid = !holds_codes(input) && element_of(weights) == ElementType::int8;
  require(element_of(weights) == (holds_shorts(input) ? ElementType::int8 : element_of(input)) || is_hybrid,
          Fault::unsupported, "nir cannot multiply {} by {}", input.type(), weights.type());
  if (use.has(roles.bias)) {
    const ElementType type = sum_type(use, input);
    const Type bias = use[roles.bias].type();
    require(bias.element == type, holds_shorts(input) ? Fault::unsupported : Fault::type,
            "the bias must be {}, but is {}", type, bias);
    require(!certainly_different(bias.size(), channels), Fault::shape, "the bias must have {} elements, but is {}",
            channels, bias);
  }
  const dialect::Quantization& quantization = use.call.operand_quantization[roles.weights];
  const bool is_symmetric = std::ranges::count(quantization.zero_points, 0) == std::ssize(quantization.scales);
  // Every kernel heeds the zero points in a product of two activations.
  const bool is_activation =
      use.row.name == "BATCH_MATMUL" || (use.row.name == "FULLY_CONNECTED" && !weights.info().constant);
  require(is_symmetric || element_of(weights) != ElementType::int8 || (is_activation && !is_hybrid), Fault::value,
          "int8 weights must have the zero point 0, since some of TFLite's kernels ignore any other");
  if (quantization.scales.size() <= 1) return;
  require(certainly_equal(channels, std::ssize(quantization.scales)) && quantization.axis == roles.channel_axis &&
              is_symmetric,
          Fault::unsupported, "weights with several scales must have one for each index of axis {}, and no zero point",
          roles.channel_axis);
}

Value weight_zero_point(const Use& use, const Roles& roles) {
  return use.call.operand_quantization[roles.weights].scales.size() > 1 ? Value{} : zero_point_of(use, roles.weights);
}

// From the sums of products to the result. The channels have `trailing` axes after them.
Value finished(const Use& use, const ProductKernel& kernel, const Roles& roles, Value sums, std::size_t trailing) {
  if (use.has(roles.bias)) sums = sums + along_channels(use[roles.bias], static_cast<std::int64_t>(trailing) + 2);
  if (!holds_codes(use[roles.input])) return activated(use, sums);
  return kernel.to_codes(use, {.value = sums, .input_scale = scale_of(use, roles.input).scale, .trailing = trailing});
}

// `order` takes the filters to [out, in, height, width].
Values convolve(const Use& use, const ProductKernel& kernel, const Roles& roles, const Extents& order,
                std::int64_t groups, bool is_asymmetric) {
  const Dims filters = dims_of(use[1], 4);
  const Dims taps{filters[1], filters[2]};
  check_weights(use, roles, filters[roles.channel_axis]);
  if (holds_codes(use[0])) {
    const Value sums = integer_sums(use, roles, channels_first(use[0]), [&](Value image, Value zero_point) {
      return node(with_window(op::ConvInteger{.group = groups}, use, taps),
                  {image, nir::transpose(use[1], order), zero_point, weight_zero_point(use, roles)});
    });
    return {channels_last(finished(use, kernel, roles, sums, 2))};
  }
  const Value image = channels_first(holds_codes(use[1]) ? kernel.rounded(use[0], {1, 2, 3}, is_asymmetric) : use[0]);
  const Value result = node(with_window(op::Conv{.group = groups}, use, taps),
                            {image, nir::transpose(real_value(use, 1), order), use[2]});
  return {channels_last(activated(use, result))};
}

Value swapped(Value matrices) {
  Extents order = dialect::all_axes(rank_of(matrices));
  require(order.size() >= 2, Fault::shape, "a matrix must have two dimensions, but is {}", matrices.type());
  std::swap(order.back(), order[order.size() - 2]);
  return nir::transpose(matrices, order);
}

// `left` is the first operand, reshaped or transposed.
Value multiplied(const Use& use, const ProductKernel& kernel, Value left, bool swaps_right, const Roles& roles) {
  const auto right = [&](Value weights) { return swaps_right ? swapped(weights) : weights; };
  if (holds_codes(left)) {
    return integer_sums(use, roles, left, [&](Value bytes, Value zero_point) {
      return node(op::MatMulInteger{}, {bytes, right(use[1]), zero_point, weight_zero_point(use, roles)});
    });
  }
  if (holds_codes(use[1])) left = kernel.rounded(left, {-1}, use.options.flag("asymmetric_quantize_inputs"));
  return matmul(left, right(real_value(use, 1)));
}

Value reference_codes(const Use& use, const Sums& sums) {
  if (element_of(sums.value) == ElementType::int32) return activated(use, sums.rounded_twice(use));
  return activated(use, rescaled_coarsely(sums.value, sums.factors(use), use.result_type(), sums.trailing));
}

template <class Struct>
Struct pool_of(const Use& use) {
  dims_of(use[0], 4);
  const Extents kernel = pair_of(use, "filter_height", "filter_width");
  return with_window(Struct{.kernel_shape = kernel}, use, to_dims(kernel));
}

Values convolution(const Use& use, const ProductKernel& kernel) {
  const Dim channels = dims_of(use[0], 4)[3];
  const std::int64_t in_a_group = known_size(dims_of(use[1], 4)[3]);
  const std::int64_t groups = in_a_group > 0 ? channels.number().value_or(0) / in_a_group : 1;
  const std::vector<float>& scales = use.call.operand_quantization[1].scales;
  const bool scales_differ = std::ranges::adjacent_find(scales, std::not_equal_to()) != scales.end();
  return convolve(use, kernel, {}, {0, 3, 1, 2}, std::max<std::int64_t>(groups, 1), scales_differ);
}

Values depthwise_convolution(const Use& use, const ProductKernel& kernel) {
  return convolve(use, kernel, {.channel_axis = 3}, {3, 0, 1, 2}, known_size(dims_of(use[0], 4)[3]), true);
}

Values transposed_convolution(const Use& use, const ProductKernel& kernel) {
  const Roles roles{.input = 2, .bias = 3};
  // With an open batch, converters compute this from the shape of the input.
  const Dims wanted = use.sizes(0, 4);
  const Dims filters = dims_of(use[1], 4);
  const Dims image = dims_of(use[2], 4);
  const Extents strides = pair_of(use, "stride_h", "stride_w");
  check_weights(use, roles, filters[0]);
  require(std::ranges::min(strides) > 0, Fault::attribute, "strides must be positive, but are {}", to_string(strides));
  Extents pads(4);
  for (std::size_t axis = 0; axis < 2; ++axis) {
    // The padding is that of the convolution which would take the result back.
    const Dim& size = wanted[axis + 1];
    const Dim& taps = filters[axis + 1];
    const Dim stride = strides[axis];
    const Dim windows = (size + stride - (use.options.text("padding") == "SAME" ? 1 : taps)) / stride;
    pads[axis] = -known_size(max(((windows - 1) * stride) + taps - size, 0) / 2);
    pads[axis + 2] = known_size(size - ((image[axis + 1] - 1) * stride) - taps - pads[axis]);
  }
  Value sums;
  if (holds_codes(use[2])) {
    sums = integer_sums(use, roles, use[2], [&](Value bytes, Value zero_point) {
      return dialect::transposed_convolution(bytes, use[1], strides, pads, zero_point, weight_zero_point(use, roles));
    });
  } else {
    const Value input = holds_codes(use[1]) ? kernel.rounded(use[2], {1, 2, 3}, true) : use[2];
    sums = dialect::transposed_convolution(input, real_value(use, 1), strides, pads, {}, {});
  }
  return {channels_last(finished(use, kernel, roles, sums, 2))};
}

Values fully_connected(const Use& use, const ProductKernel& kernel) {
  require(use.options.text("weights_format") == "DEFAULT", Fault::unsupported, "nir cannot read shuffled weights");
  const Dims weights = dims_of(use[1], 2);
  check_weights(use, {}, weights[0]);
  const Dims input = dims_of(use[0]);
  const bool keeps_shape =
      use.options.flag("keep_num_dims") || (input.size() == 2 && certainly_equal(input[1], weights[1]));
  const Value rows = keeps_shape ? use[0] : nir::reshape(use[0], {-1, known_size(weights[1])});
  if (!holds_codes(use[1]) && rank_of(rows) == 2 && use.has(2)) {
    return {activated(use, node(op::Gemm{.trans_b = true}, {rows, use[1], use[2]}))};
  }
  return {finished(use, kernel, {}, multiplied(use, kernel, rows, true, {}), 0)};
}

Values batch_matmul(const Use& use, const ProductKernel& kernel) {
  require(rank_of(use[0]) >= 2 && rank_of(use[1]) >= 2, Fault::shape, "both operands must be matrices: {} and {}",
          use[0].type(), use[1].type());
  if (holds_codes(use[1])) scale_of(use, 1);
  check_weights(use, {}, {});
  const Value left = use.options.flag("adj_x") ? swapped(use[0]) : use[0];
  return {finished(use, kernel, {}, multiplied(use, kernel, left, use.options.flag("adj_y"), {}), 0)};
}

}  // namespace

std::vector<Multiplier> Sums::factors(const Use& use) const {
  const double result = result_scale(use).scale;
  const std::vector<float>& scales = use.call.operand_quantization[1].scales;
  const bool is_per_channel = scales.size() > 1 || (trailing > 0 && use.result_type() != ElementType::uint8);
  std::vector<Multiplier> all;
  for (const float scale : scales) {
    all.emplace_back((is_per_channel ? double{input_scale} * scale : double{input_scale * scale}) / result);
  }
  return all;
}

Value Sums::rounded_twice(const Use& use) const {
  return rescaled(value, factors(use), result_zero_point(use), trailing);
}

Values weighted_sums_by(const Use& use, const ProductKernel& kernel) {
  if (use.row.name == "CONV_2D") return convolution(use, kernel);
  if (use.row.name == "DEPTHWISE_CONV_2D") return depthwise_convolution(use, kernel);
  if (use.row.name == "TRANSPOSE_CONV") return transposed_convolution(use, kernel);
  return use.row.name == "FULLY_CONNECTED" ? fully_connected(use, kernel) : batch_matmul(use, kernel);
}

Values weighted_sums(const Use& use) { return weighted_sums_by(use, {reference_codes}); }

Values average_pool(const Use& use) {
  const auto pool = pool_of<op::AveragePool>(use);
  const Value image = channels_first(use[0]);
  // It averages the codes themselves.
  const Value means = holds_codes(image)
                          ? dialect::rounded_average(pool, image, dialect::scalar_of(element_of(image), 0))
                          : node(pool, {image});
  return {channels_last(activated(use, means))};
}

Values l2_pool(const Use& use) {
  const auto pool = pool_of<op::AveragePool>(use);
  return {channels_last(activated(use, sqrt(node(pool, {channels_first(use[0] * use[0])}))))};
}

Values max_pool(const Use& use) {
  const auto pool = pool_of<op::MaxPool>(use);
  const Value image = channels_first(holds_shorts(use[0]) ? nir::cast(use[0], ElementType::float32) : use[0]);
  return {channels_last(activated(use, converted(node(pool, {image}), use.result_type())))};
}

}  // namespace nir::tflite::to_ir
