#include <cmath>
#include <cstddef>
#include <cstdint>
#include <functional>
#include <vector>

#include <nir/ops/quantized.hpp>

#include "nir/minifloat.hpp"
#include "nir/shapes/axes.hpp"
#include "src/eval/compute/broadcast.hpp"
#include "src/eval/compute/strided.hpp"
#include "src/eval/kernel_table.hpp"
#include "src/eval/quantization.hpp"

// Conversions between real and quantized tensors.
namespace nir {
namespace {

// The scale or the zero point, in a type and under dimensions that broadcast to the first operand.
template <class Struct>
Tensor parameter(const Struct& op, const Invocation& call, std::size_t input, ElementType type) {
  if (!call.has(input)) return Tensor::zeros(type, {});
  const Tensor values = call.input(input).as(type);
  if (values.size() == 1) return values.reshaped({});
  const Extents& extents = call.input(0).extents();
  const std::size_t axis = resolve_axis(op.axis, extents.size());
  if (op.block_size == 0) return per_channel(values, extents.size() - axis - 1);
  Tensor repeated = call.scratch(type, extents);
  std::vector<std::int64_t> blocks(repeated.size() > 0 ? extents[axis] : 0);
  for (std::int64_t i = 0; i < std::ssize(blocks); ++i) blocks[i] = i / op.block_size;
  if (!blocks.empty()) take_slices(values, axis, blocks, repeated);
  return repeated;
}

ElementType division_type(const op::QuantizeLinear& op, const Invocation& call) {
  const ElementType scale = call.input(1).element_type();
  if (op.precision != ElementType::unknown) return op.precision;
  return bit_width(scale) == 16 ? scale : ElementType::float32;
}

// `x / scale` as the division's type would compute it, in float64. Rounding twice changes no quotient of narrower
// floats.
Tensor quotients(const op::QuantizeLinear& op, const Invocation& call) {
  const ElementType precision = division_type(op, call);
  Tensor result = call.scratch(ElementType::float64, call.output_extents());
  map_elements<double, double, double>(result, std::divides(), call.input(0).as(precision).as(ElementType::float64),
                                       parameter(op, call, 1, precision).as(ElementType::float64));
  return result.as(precision).as(ElementType::float64);
}

void quantize_to_floats(const op::QuantizeLinear& op, const Invocation& call, Tensor& result) {
  const auto encode = [type = result.element_type(), saturate = op.saturate](double quotient, float zero) {
    return encode_minifloat(type, zero == 0 ? quotient : quotient + zero, saturate);
  };
  map_elements<std::uint8_t, double, float>(result, encode, quotients(op, call),
                                            parameter(op, call, 2, ElementType::float32));
}

void quantize_to_integers(const op::QuantizeLinear& op, const Invocation& call, Tensor& result) {
  Tensor dividend = call.input(0).as(ElementType::float32);
  Tensor divisor = parameter(op, call, 1, ElementType::float32);
  if (division_type(op, call) != ElementType::float32) {
    dividend = call.scratch(ElementType::float32, result.extents());
    map_elements<float, double>(
        dividend, [](double quotient) { return std::nearbyint(quotient); }, quotients(op, call));
    divisor = Tensor::scalar(1.0F);
  }
  const auto quantize = [range = QuantizedRange(result.element_type())](float x, float scale, float zero) {
    return range.quantize(x / scale, zero);
  };
  dispatch_quantized(result.element_type(), [&]<class T>() {
    map_elements<T, float, float, float>(result, quantize, dividend, divisor,
                                         parameter(op, call, 2, ElementType::float32));
  });
}

void quantize_linear(const op::QuantizeLinear& op, Invocation& call) {
  Tensor result = call.allocate();
  if (is_float(result.element_type())) {
    quantize_to_floats(op, call, result);
  } else if (division_type(op, call) == ElementType::float32 && call.input(1).size() == 1) {
    quantize_into(result, call.input(0).as(ElementType::float32), quantization_at(call, 1));
  } else {
    quantize_to_integers(op, call, result);
  }
}

void dequantize_linear(const op::DequantizeLinear& op, Invocation& call) {
  const Tensor& x = call.input(0);
  const ElementType type = x.element_type();
  Tensor result = call.scratch(ElementType::float32, x.extents());
  if (is_integer(type) && byte_width(type) == 1 && call.input(1).size() == 1) {
    const auto dequantize = [quantization = quantization_at(call, 1)](auto value) {
      return quantization.dequantize(value);
    };
    is_unsigned(type) ? map_elements<float, std::uint8_t>(result, dequantize, x)
                      : map_elements<float, std::int8_t>(result, dequantize, x);
  } else {
    // In float64 even the difference of two int32 is exact.
    map_elements<float, double, float, double>(
        result, [](double value, float scale, double zero) { return static_cast<float>(value - zero) * scale; },
        x.as(ElementType::float64), parameter(op, call, 1, ElementType::float32),
        parameter(op, call, 2, ElementType::float64));
  }
  call.set(0, result.as(call.output_type()));
}

void dynamic_quantize_linear(Invocation& call) {
  const DynamicallyQuantized result(call, call.input(0));
  call.set(0, result.values);
  call.set(1, Tensor::scalar(result.quantization.scale));
  call.set(2, Tensor::scalar(static_cast<std::uint8_t>(result.quantization.zero_point)));
}

}  // namespace

void add_quantized_kernels(KernelTable& table) {
  table.add<quantize_linear, op::QuantizeLinear>(Operands::declared);
  table.add<dequantize_linear, op::DequantizeLinear>(Operands::declared);
  table.add<dynamic_quantize_linear, op::DynamicQuantizeLinear>(Operands::declared);
}

}  // namespace nir
