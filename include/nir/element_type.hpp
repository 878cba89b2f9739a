#pragma once

#include <concepts>
#include <cstddef>
#include <cstdint>
#include <optional>
#include <string_view>

namespace nir {

/// What a tensor holds. The numbers are ONNX's.
enum class ElementType : std::uint8_t {
  unknown = 0,
  float32 = 1,
  uint8 = 2,
  int8 = 3,
  uint16 = 4,
  int16 = 5,
  int32 = 6,
  int64 = 7,
  string = 8,
  boolean = 9,
  float16 = 10,
  float64 = 11,
  uint32 = 12,
  uint64 = 13,
  complex64 = 14,
  complex128 = 15,
  bfloat16 = 16,
  float8e4m3fn = 17,
  float8e4m3fnuz = 18,
  float8e5m2 = 19,
  float8e5m2fnuz = 20,
  uint4 = 21,
  int4 = 22,
  float4e2m1 = 23,
  float8e8m0 = 24,
  uint2 = 25,
  int2 = 26,
};

/// Such as "float32" or "bool".
std::string_view to_string(ElementType type);
std::optional<ElementType> element_type_named(std::string_view name);
/// The type with this ONNX number, other than `unknown`.
std::optional<ElementType> element_type_numbered(std::int64_t number);

/// Bits of one element in a file: 4 for int4, 8 for bool, 0 for string.
int bit_width(ElementType type);
/// Bytes of one element in a Tensor, where nothing is packed: an int4 is an `int8_t`, a string a `std::string_view`.
std::size_t byte_width(ElementType type);

/// Real floating point of any width.
bool is_float(ElementType type);
/// Signed or unsigned, of any width; not bool.
bool is_integer(ElementType type);
bool is_unsigned(ElementType type);

/// The element type of a C++ type.
template <class T>
inline constexpr ElementType element_type_of = [] {
  if (std::same_as<T, float>) return ElementType::float32;
  if (std::same_as<T, double>) return ElementType::float64;
  if (std::same_as<T, bool>) return ElementType::boolean;
  if (std::same_as<T, std::int8_t>) return ElementType::int8;
  if (std::same_as<T, std::int16_t>) return ElementType::int16;
  if (std::same_as<T, std::int32_t>) return ElementType::int32;
  if (std::same_as<T, std::int64_t>) return ElementType::int64;
  if (std::same_as<T, std::uint8_t>) return ElementType::uint8;
  if (std::same_as<T, std::uint16_t>) return ElementType::uint16;
  if (std::same_as<T, std::uint32_t>) return ElementType::uint32;
  if (std::same_as<T, std::uint64_t>) return ElementType::uint64;
  if (std::same_as<T, std::string_view>) return ElementType::string;
  return ElementType::unknown;
}();

}  // namespace nir
