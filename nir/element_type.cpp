#include <algorithm>
#include <array>

#include <nir/element_type.hpp>

namespace nir {
namespace {

enum class Family : std::uint8_t { real, signed_integer, unsigned_integer, other };

struct Description {
  std::string_view name;
  int bits;
  Family family;
};

// By ONNX's number.
constexpr auto descriptions = std::to_array<Description>({
    {"?", 0, Family::other},
    {"float32", 32, Family::real},
    {"uint8", 8, Family::unsigned_integer},
    {"int8", 8, Family::signed_integer},
    {"uint16", 16, Family::unsigned_integer},
    {"int16", 16, Family::signed_integer},
    {"int32", 32, Family::signed_integer},
    {"int64", 64, Family::signed_integer},
    {"string", 0, Family::other},
    {"bool", 8, Family::other},
    {"float16", 16, Family::real},
    {"float64", 64, Family::real},
    {"uint32", 32, Family::unsigned_integer},
    {"uint64", 64, Family::unsigned_integer},
    {"complex64", 64, Family::other},
    {"complex128", 128, Family::other},
    {"bfloat16", 16, Family::real},
    {"float8e4m3fn", 8, Family::real},
    {"float8e4m3fnuz", 8, Family::real},
    {"float8e5m2", 8, Family::real},
    {"float8e5m2fnuz", 8, Family::real},
    {"uint4", 4, Family::unsigned_integer},
    {"int4", 4, Family::signed_integer},
    {"float4e2m1", 4, Family::real},
    {"float8e8m0", 8, Family::real},
    {"uint2", 2, Family::unsigned_integer},
    {"int2", 2, Family::signed_integer},
});

const Description& describe(ElementType type) { return descriptions.at(static_cast<std::size_t>(type)); }

}  // namespace

std::string_view to_string(ElementType type) { return describe(type).name; }

std::optional<ElementType> element_type_named(std::string_view name) {
  return element_type_numbered(std::ranges::find(descriptions, name, &Description::name) - descriptions.begin());
}

std::optional<ElementType> element_type_numbered(std::int64_t number) {
  if (number < 1 || number >= std::ssize(descriptions)) return std::nullopt;
  return static_cast<ElementType>(number);
}

int bit_width(ElementType type) { return describe(type).bits; }

std::size_t byte_width(ElementType type) {
  return type == ElementType::string ? sizeof(std::string_view) : static_cast<std::size_t>(bit_width(type) + 7) / 8;
}

bool is_float(ElementType type) { return describe(type).family == Family::real; }

bool is_integer(ElementType type) { return describe(type).family == Family::signed_integer || is_unsigned(type); }

bool is_unsigned(ElementType type) { return describe(type).family == Family::unsigned_integer; }

}  // namespace nir
