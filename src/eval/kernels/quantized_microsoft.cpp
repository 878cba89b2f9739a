#include <algorithm>
#include <array>
#include <cmath>
#include <cstddef>
#include <cstdint>
#include <functional>
#include <limits>
#include <numeric>
#include <span>
#include <utility>
#include <vector>

#include <nir/ops/quantized_microsoft.hpp>

#include "nir/shapes/axes.hpp"
#include "nir/shapes/window.hpp"
#include "src/eval/compute/broadcast.hpp"
#include "src/eval/compute/channel_order.hpp"
#include "src/eval/compute/strided.hpp"
#include "src/eval/kernel_table.hpp"
#include "src/eval/quantization.hpp"

// onnxruntime's operators on quantized tensors, other than products. Each keeps the order of operations of its x86-64
// kernel there: whether the zero point is added before or after rounding decides ties.
namespace nir {
namespace {

namespace microsoft = op::microsoft;

// Whether, on the innermost axis that is longer than 1, the operand repeats.
bool repeats_innermost(const Extents& operand, const Extents& result) {
  for (std::size_t from_end = 1; from_end <= operand.size(); ++from_end) {
    if (result[result.size() - from_end] > 1) return operand[operand.size() - from_end] == 1;
  }
  return true;
}

template <class Function>
void map_pairs(Invocation& call, const Function& function, std::size_t first, std::size_t second) {
  Tensor result = call.arranged(call.allocate());
  const Tensor a = call.arranged(first);
  const Tensor b = call.arranged(second);
  const auto quantize = [range = QuantizedRange(call.output_type()), function](float of_a, float of_b) {
    return range.quantize(function(of_a, of_b));
  };
  dispatch<std::int8_t, std::uint8_t>(call.output_type(),
                                      [&]<class T>() { map_elements<std::uint8_t, T, T>(result, quantize, a, b); });
}

void qlinear_add(Invocation& call) {
  const std::size_t first = repeats_innermost(call.input(0).extents(), call.output_extents()) ? 3 : 0;
  const std::size_t second = 3 - first;
  const Quantization a = quantization_at(call, first + 1);
  const Quantization b = quantization_at(call, second + 1);
  const Quantization y = quantization_at(call, 6);
  const float a_ratio = a.scale / y.scale;
  const float b_ratio = b.scale / y.scale;
  const float offset = y.zero_point - std::fma(a_ratio, a.zero_point, b_ratio * b.zero_point);
  map_pairs(
      call, [=](float of_a, float of_b) { return std::fma(of_a, a_ratio, std::fma(of_b, b_ratio, offset)); }, first,
      second);
}

void qlinear_mul(Invocation& call) {
  const Quantization a = quantization_at(call, 1);
  const Quantization b = quantization_at(call, 4);
  const Quantization y = quantization_at(call, 6);
  const float ratio = (a.scale * b.scale) / y.scale;
  map_pairs(
      call,
      [=](float of_a, float of_b) { return (((of_a - a.zero_point) * (of_b - b.zero_point)) * ratio) + y.zero_point; },
      0, 3);
}

// A function of the real values, through a table of all 256 inputs.
template <class Function>
Tensor through_table(const Invocation& call, const Tensor& x, const Quantization& from, const Quantization& to,
                     const Function& function) {
  const QuantizedRange range(x.element_type());
  const int lowest = is_unsigned(x.element_type()) ? 0 : -128;
  std::array<std::uint8_t, 256> table{};
  for (int value = lowest; value < lowest + 256; ++value) {
    const float real = function(from.dequantize(static_cast<float>(value)));
    table[static_cast<std::uint8_t>(value)] = static_cast<std::uint8_t>(range.quantize(real / to.scale, to.zero_point));
  }
  Tensor result = call.scratch(x.element_type(), x.extents());
  map_elements<std::uint8_t, std::uint8_t>(result, [&table](std::uint8_t value) { return table[value]; }, x);
  return result;
}

void qlinear_sigmoid(Invocation& call) {
  const auto sigmoid = [](double x) { return static_cast<float>(1 / (1 + std::exp(-x))); };
  call.set(0, through_table(call, call.input(0), quantization_at(call, 1), quantization_at(call, 3), sigmoid));
}

void qlinear_leaky_relu(const microsoft::QLinearLeakyRelu& op, Invocation& call) {
  const auto leaky_relu = [&](float x) { return x >= 0 ? x : x * op.alpha; };
  call.set(0, through_table(call, call.input(0), quantization_at(call, 1), quantization_at(call, 3), leaky_relu));
}

void qlinear_concat(const microsoft::QLinearConcat& op, Invocation& call) {
  Tensor result = call.allocate();
  const std::size_t axis = resolve_axis(op.axis, result.rank());
  const Quantization to = quantization_at(call, 0);
  std::int64_t position = 0;
  for (std::size_t input = 2; input < call.input_count(); input += 3) {
    const Tensor& x = call.input(input);
    const Quantization from = quantization_at(call, input + 1);
    const bool is_alike = from.scale == to.scale && from.zero_point == to.zero_point;
    copy_slices(is_alike ? x : through_table(call, x, from, to, std::identity()), 0, result, position, axis,
                x.extents()[axis]);
    position += x.extents()[axis];
  }
}

// The exponential for each distance below a row's maximum, scaled so that the row's sum just fits float32.
std::array<float, 256> exponentials(double scale, std::int64_t row_size) {
  const double room = std::numeric_limits<float>::max() / static_cast<float>(row_size);
  const double shift = std::max(0.0, std::log(room) - 5);
  std::array<float, 256> table{};
  for (int distance = 0; distance < 256; ++distance) {
    table[distance] = static_cast<float>(std::exp(((shift / scale) - distance) * scale));
  }
  return table;
}

// QLinearSoftmax saturates where onnxruntime 1.26 wraps an int8 result: a certain class stays certain.
template <class Struct>
void qlinear_softmax(const Struct& op, Invocation& call) {
  Tensor result = call.allocate();
  if (result.size() == 0) return;
  AroundAxis rows(result.extents(), resolve_axis(op.axis, result.rank()));
  if (op.opset < 13) rows.size *= std::exchange(rows.inner, 1);
  const Quantization y = quantization_at(call, 3);
  const bool wraps = std::same_as<Struct, microsoft::WrappingSoftmax> && !is_unsigned(result.element_type());
  const QuantizedRange range(wraps ? ElementType::int16 : result.element_type());
  const float levels = std::floor(1 / y.scale);
  const std::array<float, 256> table = exponentials(quantization_at(call, 1).scale, rows.size);
  const std::vector<std::int64_t> x = call.input(0).to_integers();
  for (std::int64_t row = 0; row < rows.outer * rows.inner; ++row) {
    const std::int64_t first = (row / rows.inner * rows.size * rows.inner) + (row % rows.inner);
    const std::int64_t end = first + (rows.size * rows.inner);
    std::int64_t top = x[first];
    for (std::int64_t i = first; i < end; i += rows.inner) top = std::max(top, x[i]);
    float sum = 0;
    for (std::int64_t i = first; i < end; i += rows.inner) sum += table[top - x[i]];
    for (std::int64_t i = first; i < end; i += rows.inner) {
      const float term = table[top - x[i]];
      const float share = std::isinf(term * levels) ? term / sum * levels : term * levels / sum;
      result.writable<std::uint8_t>()[i] =
          static_cast<std::uint8_t>(std::min(range.quantize(share, y.zero_point), 255));
    }
  }
}

Tensor channels_first(const Invocation& call, bool channels_last) {
  return channels_last ? channels_to_second(call.input(0), call.buffers()) : call.input(0);
}

void average_globally(const Tensor& x, Invocation& call) {
  const Quantization from = quantization_at(call, 1);
  const Quantization to = quantization_at(call, 3);
  const std::int64_t size = element_count(spatial(x.extents()));
  const float multiplier = from.scale / (to.scale * static_cast<float>(size));
  require(size < (1 << 24) && multiplier >= 0x1p-32F && multiplier < 256, Fault::value,
          "a channel must have fewer than 2^24 elements and x_scale / (y_scale * elements) lie in [2^-32, 256), but "
          "they are {} and {}",
          size, multiplier);
  const QuantizedRange range(x.element_type());
  Tensor result = call.allocate();
  dispatch<std::int8_t, std::uint8_t>(x.element_type(), [&]<class T>() {
    const T* channel = x.values<T>().data();
    for (std::uint8_t& mean : result.writable<std::uint8_t>()) {
      const std::int64_t sum =
          std::accumulate(channel, channel + size, -size * static_cast<std::int64_t>(from.zero_point));
      mean = static_cast<std::uint8_t>(range.quantize(static_cast<float>(sum) * multiplier, to.zero_point));
      channel += size;
    }
  });
}

void qlinear_global_average_pool(const microsoft::QLinearGlobalAveragePool& op, Invocation& call) {
  average_globally(channels_first(call, op.channels_last), call);
}

// The mean of one window of a plane with three axes, summed in row-major order.
float window_mean(const float* plane, const Window& window, std::int64_t output, bool counts_padding) {
  std::array<IndexRange, 3> positions;
  float count = 1;
  for (std::size_t index = positions.size(); index-- > 0;) {
    const WindowAxis& axis = window[index];
    const IndexRange taps = axis.taps_in_input(output % axis.output);
    positions[index] = {axis.position(output % axis.output, taps.begin), axis.position(output % axis.output, taps.end)};
    count *= static_cast<float>(counts_padding ? axis.kernel : taps.size());
    output /= axis.output;
  }
  float sum = 0;
  for (std::int64_t i = positions[0].begin; i < positions[0].end; ++i) {
    for (std::int64_t j = positions[1].begin; j < positions[1].end; ++j) {
      const float* const row = plane + (((i * window[1].input) + j) * window[2].input);
      for (std::int64_t k = positions[2].begin; k < positions[2].end; ++k) sum += row[k];
    }
  }
  return sum / count;
}

void qlinear_average_pool(const microsoft::QLinearAveragePool& op, Invocation& call) {
  const Tensor x = channels_first(call, op.channels_last);
  Window window = resolve_window(window_attributes(op), spatial(x.extents()), op.kernel_shape);
  const auto is_whole = [](const WindowAxis& axis) {
    return axis.kernel == axis.input && axis.pad_begin + axis.pad_end == 0;
  };
  if (std::ranges::all_of(window, is_whole)) {
    average_globally(x, call);
    return;
  }

  Extents extents{x.extents()[0], x.extents()[1]};
  for (const WindowAxis& axis : window) extents.push_back(axis.output);
  Tensor result = call.scratch(x.element_type(), extents);
  window.resize(3);
  Tensor real = call.scratch(ElementType::float32, x.extents());
  map_elements<float, float>(
      real, [from = quantization_at(call, 1)](float value) { return from.dequantize(value); },
      x.as(ElementType::float32));
  const Quantization to = quantization_at(call, 3);
  const QuantizedRange range(x.element_type());
  const std::span<std::uint8_t> means = result.writable<std::uint8_t>();
  for (std::int64_t i = 0; i < result.size(); ++i) {
    const float* const plane =
        real.values<float>().data() + (i / volume(window, &WindowAxis::output) * volume(window, &WindowAxis::input));
    means[i] = static_cast<std::uint8_t>(
        range.quantize((window_mean(plane, window, i, op.count_include_pad) / to.scale) + to.zero_point));
  }
  call.set(0, op.channels_last ? channels_to_last(result, call.buffers()) : result);
}

}  // namespace

void add_quantized_microsoft_kernels(KernelTable& table) {
  table.add<qlinear_add, microsoft::QLinearAdd>(Operands::declared);
  table.add<qlinear_mul, microsoft::QLinearMul>(Operands::declared);
  table.add<qlinear_sigmoid, microsoft::QLinearSigmoid>(Operands::declared);
  table.add<qlinear_leaky_relu, microsoft::QLinearLeakyRelu>(Operands::declared);
  table.add<qlinear_concat, microsoft::QLinearConcat>(Operands::declared);
  table.add<qlinear_softmax<microsoft::QLinearSoftmax>, microsoft::QLinearSoftmax>(Operands::declared);
  table.add<qlinear_softmax<microsoft::WrappingSoftmax>, microsoft::WrappingSoftmax>(Operands::declared);
  table.add<qlinear_average_pool, microsoft::QLinearAveragePool>(Operands::declared);
  table.add<qlinear_global_average_pool, microsoft::QLinearGlobalAveragePool>(Operands::declared);
}

}  // namespace nir
