#include "nir/minifloat.hpp"

#include <algorithm>
#include <bit>
#include <cmath>
#include <limits>
#include <optional>

#include "nir/fault.hpp"

namespace nir {
namespace {

constexpr double not_a_number = std::numeric_limits<double>::quiet_NaN();

struct Format {
  int mantissa_bits;
  int bias;
  unsigned sign;     // the bit
  unsigned largest;  // the finite magnitude
  unsigned nan;      // where this is the sign bit, it takes the place of the negative zero
  bool has_infinity;

  bool has_nan() const { return nan > largest; }
};

Format format_of(ElementType type) {
  switch (type) {
    case ElementType::float16:
      return {10, 15, 0x8000, 0x7bff, 0x7e00, true};
    case ElementType::bfloat16:
      return {7, 127, 0x8000, 0x7f7f, 0x7fc0, true};
    case ElementType::float8e4m3fn:
      return {3, 7, 0x80, 0x7e, 0x7f, false};
    case ElementType::float8e4m3fnuz:
      return {3, 8, 0x80, 0x7f, 0x80, false};
    case ElementType::float8e5m2:
      return {2, 15, 0x80, 0x7b, 0x7e, true};
    case ElementType::float8e5m2fnuz:
      return {2, 16, 0x80, 0x7f, 0x80, false};
    case ElementType::float4e2m1:
      return {1, 1, 0x8, 0x7, 0, false};
    default:
      reject(Fault::type, "{} is no narrow float", type);
  }
}

double power_of_two(int exponent) { return std::bit_cast<double>(static_cast<std::uint64_t>(exponent + 1023) << 52); }

// float8e8m0 is a bare exponent: it has no sign, mantissa or zero.
constexpr int bare_exponent_bias = 127;
constexpr std::uint16_t bare_exponent_nan = 0xff;

std::uint16_t encode_bare_exponent(double value, bool saturate) {
  if (std::isnan(value)) return bare_exponent_nan;
  const int nearest = std::ilogb(std::clamp(std::abs(value), 0x1p-200, 0x1p200) / 0.75) + bare_exponent_bias;
  const int clamped = std::clamp(nearest, 0, bare_exponent_nan - 1);
  return saturate || clamped == nearest ? static_cast<std::uint16_t>(clamped) : bare_exponent_nan;
}

}  // namespace

double decode_minifloat(ElementType type, std::uint16_t bits) {
  if (type == ElementType::float8e8m0) {
    return bits >= bare_exponent_nan ? not_a_number : power_of_two(bits - bare_exponent_bias);
  }
  const Format format = format_of(type);
  if (format.has_nan() && bits == format.nan) return not_a_number;
  const unsigned magnitude = bits & (format.sign - 1);
  const double sign = (bits & format.sign) != 0 ? -1 : 1;
  if (magnitude > format.largest) {
    const bool is_infinite = format.has_infinity && magnitude == format.largest + 1;
    return is_infinite ? sign * std::numeric_limits<double>::infinity() : not_a_number;
  }
  const unsigned exponent = std::max(magnitude >> format.mantissa_bits, 1U);
  const unsigned significand = magnitude - ((exponent - 1) << format.mantissa_bits);
  return sign * significand * power_of_two(static_cast<int>(exponent) - format.bias - format.mantissa_bits);
}

std::uint16_t encode_minifloat(ElementType type, double value, bool saturate) {
  if (type == ElementType::float8e8m0) return encode_bare_exponent(value, saturate);
  const Format format = format_of(type);
  const unsigned sign = std::signbit(value) ? format.sign : 0;
  if (std::isnan(value)) return static_cast<std::uint16_t>(sign | format.nan);

  const double size = std::min(std::abs(value), 0x1p200);
  const int exponent = std::max(static_cast<int>(std::bit_cast<std::uint64_t>(size) >> 52) - 1023, 1 - format.bias);
  // The significand's leading one carries into the exponent field, as does rounding up.
  const auto significand = static_cast<unsigned>(std::nearbyint(size * power_of_two(format.mantissa_bits - exponent)));
  unsigned magnitude = (static_cast<unsigned>(exponent + format.bias - 1) << format.mantissa_bits) + significand;
  if (magnitude > format.largest) magnitude = saturate || !format.has_nan() ? format.largest : format.largest + 1;
  return static_cast<std::uint16_t>(magnitude == 0 && format.nan == format.sign ? 0 : sign | magnitude);
}

}  // namespace nir
