#include "src/eval/compute/keys.hpp"

#include <bit>
#include <cmath>
#include <cstdint>
#include <limits>

namespace nir {
namespace {

constexpr std::uint64_t sign_bit = std::uint64_t{1} << 63;

std::string big_endian(std::uint64_t number) {
  std::string bytes(sizeof number, '\0');
  for (char& byte : bytes) {
    number = std::rotl(number, 8);
    byte = static_cast<char>(number);
  }
  return bytes;
}

std::uint64_t order_of(double real) {
  if (std::isnan(real)) return std::numeric_limits<std::uint64_t>::max();
  const auto bits = std::bit_cast<std::uint64_t>(real == 0 ? 0.0 : real);
  return real < 0 ? ~bits : bits | sign_bit;
}

}  // namespace

std::vector<std::string> keys_of(const Tensor& tensor) {
  const ElementType type = tensor.element_type();
  std::vector<std::string> keys;
  keys.reserve(tensor.size());
  if (type == ElementType::string) {
    for (const std::string_view text : tensor.values<std::string_view>()) keys.emplace_back(text);
  } else if (is_float(type)) {
    for (const double real : tensor.to_reals()) keys.push_back(big_endian(order_of(real)));
  } else {
    const Tensor bits = tensor.as(ElementType::uint64);
    const std::uint64_t flipped = is_unsigned(type) ? 0 : sign_bit;
    for (const std::uint64_t number : bits.values<std::uint64_t>()) keys.push_back(big_endian(number ^ flipped));
  }
  return keys;
}

}  // namespace nir
