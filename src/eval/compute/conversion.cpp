#include "src/eval/compute/conversion.hpp"

#include <bit>
#include <cmath>
#include <cstdint>
#include <functional>
#include <limits>

#include "src/eval/compute/broadcast.hpp"

namespace nir {
namespace {

constexpr float not_a_number = std::numeric_limits<float>::quiet_NaN();
constexpr std::uint32_t narrow_sign = 0x8000;
constexpr std::uint32_t float16_infinity = 0x7C00;
constexpr std::uint32_t float16_nan = 0x7E00;
constexpr std::uint32_t bfloat16_nan = 0x7FC0;
// float32 has so many more mantissa bits than float16, and an exponent whose bias is so much larger.
constexpr int extra_bits = 13;
constexpr std::uint32_t extra_bias = (127 - 15) << 23;
constexpr float least_normal_float16 = 0x1p-14F;

std::uint32_t bits_of(float value) { return std::bit_cast<std::uint32_t>(value); }

std::uint32_t narrow_sign_of(float value) { return (bits_of(value) >> 16) & narrow_sign; }

// To nearest, with ties to even.
std::uint32_t rounded_off(std::uint32_t bits, int count) {
  return (bits + ((1U << (count - 1)) - 1) + ((bits >> count) & 1)) >> count;
}

// Each of these computes every case before it chooses one, so that it has no branch.

constexpr auto from_float16 = [](std::uint32_t bits) {
  const std::uint32_t magnitude = bits & ~narrow_sign;
  const auto normal = std::bit_cast<float>((magnitude << extra_bits) + extra_bias);
  const float subnormal = static_cast<float>(static_cast<std::int32_t>(magnitude)) * 0x1p-24F;
  const float finite = normal < least_normal_float16 ? subnormal : normal;
  const float size = magnitude == float16_infinity ? std::numeric_limits<float>::infinity() : finite;
  const auto number = std::bit_cast<float>(bits_of(size) | ((bits & narrow_sign) << 16));
  return magnitude > float16_infinity ? not_a_number : number;
};

constexpr auto to_float16 = [](float value) {
  const float size = std::abs(value);
  const std::uint32_t normal = rounded_off(bits_of(size) - extra_bias, extra_bits);
  // The floats next to 0.5 are as far apart as the subnormal float16.
  const std::uint32_t subnormal = bits_of(size + 0.5F) - bits_of(0.5F);
  const std::uint32_t finite = size < least_normal_float16 ? subnormal : normal;
  const std::uint32_t number = size < 0x1p16F ? finite : float16_infinity;
  return narrow_sign_of(value) | (std::isnan(value) ? float16_nan : number);
};

constexpr auto from_bfloat16 = [](std::uint32_t bits) {
  const auto value = std::bit_cast<float>(bits << 16);
  return std::isnan(value) ? not_a_number : value;
};

constexpr auto to_bfloat16 = [](float value) {
  const std::uint32_t number = rounded_off(bits_of(value), 16);
  return std::isnan(value) ? narrow_sign_of(value) | bfloat16_nan : number;
};

}  // namespace

Tensor converted(const Tensor& tensor, ElementType type, BufferPool& buffers) {
  using enum ElementType;
  const auto by = [&]<class To, class From>(const auto& convert) {
    Tensor result = buffers.take(type, tensor.extents());
    map_elements<To, From>(result, convert, tensor);
    return result;
  };
  const ElementType from = tensor.element_type();
  if (from == float32 && type == float16) return by.operator()<std::uint16_t, float>(to_float16);
  if (from == float32 && type == bfloat16) return by.operator()<std::uint16_t, float>(to_bfloat16);
  if (type != float32) return tensor.as(type);
  if (from == float16) return by.operator()<float, std::uint16_t>(from_float16);
  if (from == bfloat16) return by.operator()<float, std::uint16_t>(from_bfloat16);
  if (from == boolean || from == uint8) return by.operator()<float, std::uint8_t>(std::identity());
  if (from == int32) return by.operator()<float, std::int32_t>(std::identity());
  return tensor.as(type);
}

}  // namespace nir
