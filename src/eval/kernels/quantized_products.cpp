#include <algorithm>
#include <cstddef>
#include <cstdint>
#include <functional>
#include <span>

#include <nir/ops/quantized.hpp>
#include <nir/ops/quantized_microsoft.hpp>

#include "nir/shapes/broadcast.hpp"
#include "nir/shapes/window.hpp"
#include "src/eval/compute/broadcast.hpp"
#include "src/eval/compute/channel_order.hpp"
#include "src/eval/compute/matrix_product.hpp"
#include "src/eval/integer_sums.hpp"
#include "src/eval/kernel_table.hpp"
#include "src/eval/quantization.hpp"

// Each of these takes exact int32 sums of products, and then scales them.
namespace nir {
namespace {

// Of operators whose first operand is the left one.
Tensor matrix_sums(Invocation& call, std::size_t a_zero_point, QuantizedOperand b) {
  return matrix_sums(call, call.input(0), call.optional_input(a_zero_point), b);
}

// `(a * b) / divisor` for scales that broadcast.
Tensor multipliers(const Tensor& a, const Tensor& b, float divisor) {
  const Dims dims = broadcast(to_dims(a.extents()), to_dims(b.extents())).value_or(Dims());
  Tensor result = Tensor::uninitialized(ElementType::float32, to_extents(dims).value_or(Extents()));
  map_elements<float, float, float>(
      result, [divisor](float of_a, float of_b) { return (of_a * of_b) / divisor; }, a.as(ElementType::float32),
      b.as(ElementType::float32));
  return result;
}

// Turns a sum and its multiplier into a code of the quantization at the position `y_scale`.
struct Requantizer {
  Requantizer(const Invocation& call, std::size_t y_scale) : y(quantization_at(call, y_scale)), range(codes_of(call)) {}

  static ElementType codes_of(const Invocation& call) {
    require(is_integer(call.output_type()), Fault::unsupported, "nir cannot compute this operator on {}",
            call.output_type());
    return call.output_type();
  }

  std::int32_t operator()(std::int32_t sum, float multiplier) const {
    return range.quantize(static_cast<float>(sum) * multiplier, y.zero_point);
  }

  // The multipliers repeat.
  void in_turns(std::span<const std::uint32_t> sums, std::span<const float> factors,
                std::uint8_t* __restrict out) const {
    for (std::size_t first = 0; first < sums.size(); first += factors.size()) {
      const std::size_t count = std::min(factors.size(), sums.size() - first);
      for (std::size_t i = 0; i < count; ++i) {
        out[first + i] = static_cast<std::uint8_t>((*this)(static_cast<std::int32_t>(sums[first + i]), factors[i]));
      }
    }
  }

  Quantization y;
  QuantizedRange range;
};

// Sets the result to the sums times the scales of the operands, under the quantization at the position `y_scale`.
void requantize(Invocation& call, const Tensor& sums, const Tensor& a_scale, const Tensor& b_scale,
                std::size_t y_scale) {
  const Requantizer quantize(call, y_scale);
  Tensor result = call.scratch(call.output_type(), sums.extents());
  map_elements<std::uint8_t, std::int32_t, float>(result, quantize, sums,
                                                  multipliers(a_scale, b_scale, quantize.y.scale));
  call.set(0, result.reshaped(call.output_extents()));
}

// Sets the result to the sums times the scales of the operands, plus a bias.
void to_floats(Invocation& call, const Tensor& sums, const Tensor& a_scale, const Tensor& b_scale, const Tensor* bias) {
  Tensor result = call.scratch(ElementType::float32, sums.extents());
  map_elements<float, std::int32_t, float, float>(
      result,
      [](std::int32_t sum, float multiplier, float addend) { return (static_cast<float>(sum) * multiplier) + addend; },
      sums, multipliers(a_scale, b_scale, 1), bias ? bias->as(ElementType::float32) : Tensor::scalar(-0.0F));
  call.set(0, result.reshaped(call.output_extents()).as(call.output_type()));
}

void matmul_integer(Invocation& call) { call.set(0, matrix_sums(call, 2, {1, 3}).reshaped(call.output_extents())); }

void qlinear_matmul(Invocation& call) {
  const Tensor sums = matrix_sums(call, 2, {3, 5});
  requantize(call, sums, aligned(call.input(1), 1), aligned(call.input(4), 0), 6);
}

void matmul_integer_to_float(Invocation& call) {
  const Tensor sums = matrix_sums(call, 4, {1, 5});
  to_floats(call, sums, aligned(call.input(2), 1), aligned(call.input(3), 0), call.optional_input(6));
}

void dynamic_quantize_matmul(Invocation& call) {
  const DynamicallyQuantized a(call, call.input(0));
  const Tensor zero_point = Tensor::scalar(static_cast<std::uint8_t>(a.quantization.zero_point));
  const Tensor sums = matrix_sums(call, a.values, &zero_point, {1, 3});
  to_floats(call, sums, Tensor::scalar(a.quantization.scale), aligned(call.input(2), 0), call.optional_input(4));
}

void qgemm(const op::microsoft::QGemm& op, Invocation& call) {
  Tensor sums = matrix_sums(call, op.trans_a ? transposed_matrices(call.input(0)) : call.input(0),
                            call.optional_input(2), {3, 5}, op.trans_b);
  if (call.has(6)) map_elements<std::uint32_t, std::uint32_t, std::uint32_t>(sums, std::plus(), sums, call.input(6));
  const Tensor a_scale = Tensor::scalar(op.alpha * quantization_at(call, 1).scale);
  const Tensor b_scale = aligned(call.input(4), 0);
  call.has(7) ? requantize(call, sums, a_scale, b_scale, 7) : to_floats(call, sums, a_scale, b_scale, nullptr);
}

void conv_integer(const op::ConvInteger& op, Invocation& call) {
  Tensor result = call.scratch(ElementType::int32, with_channels_last(call.output_extents()));
  std::uint32_t* const out = result.writable<std::uint32_t>().data();
  const auto keep = [out](std::int64_t first, std::span<const std::uint32_t> sums) {
    std::ranges::copy(sums, out + first);
  };
  if (result.size() > 0) {
    convolution_sums(call, window_attributes(op), op.group, {0, 2}, {1, 3}, call.input_count(), keep);
  }
  call.set_from_channels_last(result);
}

void qlinear_conv(const op::QLinearConv& op, Invocation& call) {
  // The multipliers are spelled out for so many sums, so that one long loop serves any number of filters.
  constexpr std::int64_t least_sums_together = 512;
  const Requantizer quantize(call, 6);
  Tensor result = call.scratch(call.output_type(), with_channels_last(call.output_extents()));
  if (result.size() > 0) {
    const std::int64_t filters = result.extents().back();
    const auto table = call.prepared({1, 4, 6}, [&] {
      Tensor made = call.scratch(ElementType::float32, {(least_sums_together + filters - 1) / filters, filters});
      broadcast_into(made, multipliers(aligned(call.input(1), 0), aligned(call.input(4), 0), quantize.y.scale));
      return made;
    });
    const auto take = [&, out = result.writable<std::uint8_t>().data(), factors = table->values<float>()](
                          std::int64_t first, std::span<const std::uint32_t> sums) {
      vectorised([&] { quantize.in_turns(sums, factors, out + first); });
    };
    convolution_sums(call, window_attributes(op), op.group, {0, 2}, {3, 5}, 8, std::cref(take));
  }
  call.set_from_channels_last(result);
}

}  // namespace

void add_quantized_products_kernels(KernelTable& table) {
  table.add<matmul_integer, op::MatMulInteger>(Operands::declared);
  table.add<qlinear_matmul, op::QLinearMatMul>(Operands::declared);
  table.add<conv_integer, op::ConvInteger>(Operands::declared);
  table.add<qlinear_conv, op::QLinearConv>(Operands::declared);
  table.add<qgemm, op::microsoft::QGemm>(Operands::declared);
  table.add<matmul_integer_to_float, op::microsoft::MatMulIntegerToFloat>(Operands::declared);
  table.add<dynamic_quantize_matmul, op::microsoft::DynamicQuantizeMatMul>(Operands::declared);
}

}  // namespace nir
