#include "src/eval/quantization.hpp"

#include <algorithm>
#include <array>
#include <span>

#include "src/eval/compute/broadcast.hpp"

namespace nir {
namespace {

// The least and the greatest of zero and the values, NaN aside. Independent lanes let it vectorise.
std::ranges::minmax_result<float> range_with_zero(std::span<const float> values) {
  constexpr std::size_t lanes = 64;
  std::array<float, lanes> low{};
  std::array<float, lanes> high{};
  const auto include = [&](std::size_t lane, float value) {
    low[lane] = value < low[lane] ? value : low[lane];
    high[lane] = value > high[lane] ? value : high[lane];
  };
  for (; values.size() >= lanes; values = values.subspan(lanes)) {
    for (std::size_t lane = 0; lane < lanes; ++lane) include(lane, values[lane]);
  }
  for (std::size_t lane = 0; lane < values.size(); ++lane) include(lane, values[lane]);
  return {.min = std::ranges::min(low), .max = std::ranges::max(high)};
}

}  // namespace

QuantizedRange::QuantizedRange(ElementType type)
    : lowest_(is_unsigned(type) ? 0 : static_cast<float>(-(1 << (bit_width(type) - 1)))),
      highest_(lowest_ + static_cast<float>((1 << bit_width(type)) - 1)) {}

Quantization quantization_at(const Invocation& call, std::size_t scale) {
  const auto number = [&](std::size_t input) {
    const Tensor& operand = call.input(input);
    if (operand.element_type() == ElementType::uint8) return static_cast<float>(operand.values<std::uint8_t>().front());
    if (operand.element_type() == ElementType::int8) return static_cast<float>(operand.values<std::int8_t>().front());
    return operand.as(ElementType::float32).values<float>().front();
  };
  return {.scale = number(scale), .zero_point = call.has(scale + 1) ? number(scale + 1) : 0};
}

Tensor aligned(const Tensor& parameter, std::size_t inner_rank) {
  if (parameter.size() == 1) return parameter.rank() == 0 ? parameter : parameter.reshaped({});
  return parameter.rank() == 1 ? per_channel(parameter, inner_rank) : parameter;
}

DynamicallyQuantized::DynamicallyQuantized(const Invocation& call, const Tensor& real)
    : values(call.scratch(ElementType::uint8, real.extents())) {
  std::ranges::minmax_result<float> range{};
  vectorised([&] { range = range_with_zero(real.values<float>()); });
  const auto [low, high] = range;
  quantization.scale = high == low ? 1 : (high - low) / 255;
  quantization.zero_point = static_cast<float>(QuantizedRange(ElementType::uint8).quantize(-low / quantization.scale));
  quantize_into(values, real, quantization);
}

void quantize_into(Tensor& result, const Tensor& real, const Quantization& quantization) {
  const auto quantize = [range = QuantizedRange(result.element_type()), quantization](float value) {
    return range.quantize(value / quantization.scale, quantization.zero_point);
  };
  dispatch_quantized(result.element_type(), [&]<class T>() { map_elements<T, float>(result, quantize, real); });
}

}  // namespace nir
