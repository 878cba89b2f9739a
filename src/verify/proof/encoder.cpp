#include "src/verify/proof/encoder.hpp"

#include <bit>
#include <cmath>

namespace nir::verifier {

Encoder& Encoder::natural(std::uint64_t value) {
  for (; value >= 0x80; value >>= 7) bytes.push_back(static_cast<char>(value | 0x80));
  bytes.push_back(static_cast<char>(value));
  return *this;
}

Encoder& Encoder::integer(std::int64_t value) {
  return natural((static_cast<std::uint64_t>(value) << 1) ^ static_cast<std::uint64_t>(value >> 63));
}

Encoder& Encoder::real(double value) {
  if (value == 0 || !std::isfinite(value)) return integer(0);
  int exponent = 0;
  const auto significand = static_cast<std::int64_t>(std::frexp(value, &exponent) * 0x1p53);
  const int zeros = std::countr_zero(static_cast<std::uint64_t>(significand));
  return integer(significand >> zeros).integer(exponent - 53 + zeros);
}

Encoder& Encoder::rational(const Number& value) {
  const auto add_whole = [this](std::string_view digits, int sign) {
    constexpr std::size_t group = 15;
    natural((digits.size() + group - 1) / group);
    while (!digits.empty()) {
      const std::size_t length = ((digits.size() - 1) % group) + 1;
      integer(sign * std::stoll(std::string(digits.substr(0, length))));
      digits.remove_prefix(length);
    }
  };
  const std::string text = (value.sign() < 0 ? -value : value).fraction();
  const std::size_t slash = text.find('/');
  add_whole(text.substr(0, slash), value.sign());
  add_whole(slash == std::string::npos ? "1" : text.substr(slash + 1), 1);
  return *this;
}

}  // namespace nir::verifier
