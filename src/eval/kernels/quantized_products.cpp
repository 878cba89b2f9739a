#include <cstddef>
#include <cstdint>
#include <functional>
#include <optional>
#include <utility>

#include <nir/ops/quantized.hpp>
#include <nir/ops/quantized_microsoft.hpp>

#include "nir/shapes/window.hpp"
#include "src/eval/broadcast.hpp"
#include "src/eval/convolver.hpp"
#include "src/eval/kernel_table.hpp"
#include "src/eval/matrix_product.hpp"
#include "src/eval/quantization.hpp"

// Each of these subtracts the zero points, multiplies exactly in int32, and then scales the sums.
namespace nir {
namespace {

// A scale or zero point under dimensions that broadcast. A list runs along the axis that `inner_rank` others follow.
Tensor aligned(const Tensor& parameter, std::size_t inner_rank) {
  if (parameter.size() == 1) return parameter.rank() == 0 ? parameter : parameter.reshaped({});
  return parameter.rank() == 1 ? per_channel(parameter, inner_rank) : parameter;
}

Tensor centered(const Tensor& values, const Tensor* zero_point, std::size_t inner_rank) {
  Tensor result = Tensor::uninitialized(ElementType::int32, values.extents());
  dispatch<std::int8_t, std::uint8_t>(values.element_type(), [&]<class T>() {
    if (zero_point && zero_point->size() != 1) {
      return map_elements<std::int32_t, T, T>(result, std::minus(), values, aligned(*zero_point, inner_rank));
    }
    const T zero = zero_point ? zero_point->values<T>().front() : 0;
    map_elements<std::int32_t, T>(result, [zero](T value) { return value - zero; }, values);
  });
  return result;
}

const Tensor* optional_input(const Invocation& call, std::size_t input) {
  return call.has(input) ? &call.input(input) : nullptr;
}

// The positions of a quantized operand and of its zero point.
struct Operand {
  std::size_t values;
  std::size_t zero_point;

  bool is_constant(const Invocation& call) const {
    return call.is_constant(values) && (!call.has(zero_point) || call.is_constant(zero_point));
  }
  Tensor centered_by_rows(const Invocation& call, std::size_t inner_rank = 1) const {
    return centered(call.input(values), optional_input(call, zero_point), inner_rank);
  }
};

// The sums of a centered left operand and the operand `b`. A vector counts as a matrix, so that scales broadcast.
Tensor matrix_sums(Invocation& call, const Tensor& left, Operand b, Transposes transposes = {}) {
  const auto center = [&] {
    const Tensor values = transposes.b ? transposed_matrices(call.input(b.values)) : call.input(b.values);
    return centered(values, optional_input(call, b.zero_point), 0);
  };
  const Tensor right = b.is_constant(call) ? call.cached(center) : center();
  Extents extents = call.output_extents();
  if (right.rank() == 1) extents.push_back(1);
  if (left.rank() == 1) extents.insert(extents.end() - 1, 1);
  Tensor sums = call.scratch(ElementType::int32, std::move(extents));
  multiply_matrices(left, right, sums, {.a = transposes.a});
  return sums;
}

template <class Struct>
Tensor convolution_sums(const Struct& op, Invocation& call, Operand x, Operand w, const Tensor* bias) {
  struct State {
    Convolver convolve;
    std::optional<Tensor> weights;
  };
  const Extents& filters = call.input(w.values).extents();
  State& state =
      call.cached([&] { return State{{window_attributes(op), op.group, call.input(0).extents(), filters}}; });
  if (!state.weights || !w.is_constant(call)) state.weights = w.centered_by_rows(call, filters.size() - 1);
  Tensor sums = call.scratch(ElementType::int32, call.output_extents());
  state.convolve(x.centered_by_rows(call), *state.weights, bias, sums);
  return sums;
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

// Sets the result to the sums times the scales of the operands, under the quantization at the position `y_scale`.
void requantize(Invocation& call, const Tensor& sums, const Tensor& a_scale, const Tensor& b_scale,
                std::size_t y_scale) {
  require(is_integer(call.output_type()), Fault::unsupported, "nir cannot compute this operator on {}",
          call.output_type());
  const Quantization y = quantization_at(call, y_scale);
  Tensor result = call.scratch(call.output_type(), sums.extents());
  const auto quantize = [range = QuantizedRange(call.output_type()), zero = y.zero_point](std::int32_t sum,
                                                                                          float multiplier) {
    return range.quantize(static_cast<float>(sum) * multiplier, zero);
  };
  map_elements<std::uint8_t, std::int32_t, float>(result, quantize, sums, multipliers(a_scale, b_scale, y.scale));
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

void matmul_integer(Invocation& call) {
  call.set(0, matrix_sums(call, Operand{0, 2}.centered_by_rows(call), {1, 3}).reshaped(call.output_extents()));
}

void qlinear_matmul(Invocation& call) {
  const Tensor sums = matrix_sums(call, Operand{0, 2}.centered_by_rows(call), {3, 5});
  requantize(call, sums, aligned(call.input(1), 1), aligned(call.input(4), 0), 6);
}

void matmul_integer_to_float(Invocation& call) {
  const Tensor sums = matrix_sums(call, Operand{0, 4}.centered_by_rows(call), {1, 5});
  to_floats(call, sums, aligned(call.input(2), 1), aligned(call.input(3), 0), optional_input(call, 6));
}

void dynamic_quantize_matmul(Invocation& call) {
  const DynamicallyQuantized a(call.input(0));
  const Tensor zero_point = Tensor::scalar(static_cast<std::uint8_t>(a.quantization.zero_point));
  const Tensor sums = matrix_sums(call, centered(a.values, &zero_point, 0), {1, 3});
  to_floats(call, sums, Tensor::scalar(a.quantization.scale), aligned(call.input(2), 0), optional_input(call, 4));
}

void qgemm(const op::microsoft::QGemm& op, Invocation& call) {
  Tensor sums = matrix_sums(call, Operand{0, 2}.centered_by_rows(call), {3, 5}, {.a = op.trans_a, .b = op.trans_b});
  if (call.has(6)) {
    const Tensor products = std::exchange(sums, call.scratch(ElementType::int32, sums.extents()));
    map_elements<std::uint32_t, std::uint32_t, std::uint32_t>(sums, std::plus(), products, call.input(6));
  }
  const Tensor a_scale = Tensor::scalar(op.alpha * quantization_at(call, 1).scale);
  const Tensor b_scale = aligned(call.input(4), 0);
  call.has(7) ? requantize(call, sums, a_scale, b_scale, 7) : to_floats(call, sums, a_scale, b_scale, nullptr);
}

void conv_integer(const op::ConvInteger& op, Invocation& call) {
  call.set(0, convolution_sums(op, call, {0, 2}, {1, 3}, nullptr));
}

void qlinear_conv(const op::QLinearConv& op, Invocation& call) {
  const Tensor sums = convolution_sums(op, call, {0, 2}, {3, 5}, optional_input(call, 8));
  requantize(call, sums, aligned(call.input(1), 0), aligned(call.input(4), sums.rank() - 2), 6);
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
