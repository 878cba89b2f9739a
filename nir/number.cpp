#include <algorithm>
#include <array>
#include <bit>
#include <charconv>
#include <cmath>
#include <limits>
#include <utility>

#include <boost/multiprecision/cpp_int.hpp>
#include <fmt/format.h>
#include <nir/diagnostic.hpp>
#include <nir/limits.hpp>
#include <nir/number.hpp>

namespace nir {
namespace {

namespace multiprecision = boost::multiprecision;
using BigInteger = multiprecision::number<multiprecision::cpp_int_backend<>, multiprecision::et_off>;
using BigRational = multiprecision::number<multiprecision::cpp_rational_backend, multiprecision::et_off>;
using Wide = unsigned __int128;

constexpr double infinity = std::numeric_limits<double>::infinity();
constexpr double largest = std::numeric_limits<double>::max();
constexpr int significand_bits = std::numeric_limits<double>::digits;

// A literal within these is rounded with 128-bit integers alone: 10^18 and 5^27 both fit 63 bits.
constexpr std::size_t most_quick_digits = 18;
constexpr int most_quick_exponent = 27;

constexpr auto powers_of_five = [] {
  std::array<std::uint64_t, most_quick_exponent + 1> powers{1};
  for (std::size_t i = 1; i < powers.size(); ++i) powers[i] = powers[i - 1] * 5;
  return powers;
}();

/// The parts of `[+-]whole[.fraction][e[+-]exponent]`.
struct Literal {
  bool negative = false;
  std::string_view magnitude;  // All but the sign.
  std::string_view whole;      // Without leading zeros.
  std::string_view fraction;   // Without trailing zeros.
  std::int64_t exponent = 0;   // Of the last digit kept.
};

bool take_sign(std::string_view& text) {
  const bool negative = text.starts_with('-');
  if (negative || text.starts_with('+')) text.remove_prefix(1);
  return negative;
}

std::string_view take_digits(std::string_view& text) {
  const std::string_view digits(text.begin(), std::ranges::find_if(text, [](char c) { return c < '0' || c > '9'; }));
  text.remove_prefix(digits.size());
  return digits;
}

std::optional<Literal> split_literal(std::string_view text) {
  Literal literal;
  literal.negative = take_sign(text);
  literal.magnitude = text;
  literal.whole = take_digits(text);
  if (text.starts_with('.')) {
    text.remove_prefix(1);
    literal.fraction = take_digits(text);
  }
  if (literal.whole.empty() && literal.fraction.empty()) return std::nullopt;
  if (text.starts_with('e') || text.starts_with('E')) {
    text.remove_prefix(1);
    const bool negative = take_sign(text);
    const std::string_view digits = take_digits(text);
    if (digits.empty()) return std::nullopt;
    std::int32_t exponent = std::numeric_limits<std::int32_t>::max();  // Left as it is by an overflow.
    std::from_chars(digits.begin(), digits.end(), exponent);
    literal.exponent = negative ? -exponent : exponent;
  }
  if (!text.empty()) return std::nullopt;
  while (literal.whole.starts_with('0')) literal.whole.remove_prefix(1);
  while (literal.fraction.ends_with('0')) literal.fraction.remove_suffix(1);
  literal.exponent -= std::ssize(literal.fraction);
  return literal;
}

template <typename Integer>
Integer digits_of(const Literal& literal) {
  Integer digits = 0;
  for (const char digit : literal.whole) digits = digits * 10 + (digit - '0');
  for (const char digit : literal.fraction) digits = digits * 10 + (digit - '0');
  return digits;
}

bool is_quick(const Literal& literal) {
  const std::size_t leading_zeros =
      literal.whole.empty() ? std::min(literal.fraction.find_first_not_of('0'), literal.fraction.size()) : 0;
  return literal.whole.size() + literal.fraction.size() - leading_zeros <= most_quick_digits &&
         std::abs(literal.exponent) <= most_quick_exponent;
}

/// Compares `digits * 10^exponent` with the double nearest to it. They are so close that neither side overflows.
std::strong_ordering compare_with_nearest(std::uint64_t digits, int exponent, double nearest) {
  int binary_exponent = 0;
  Wide binary = static_cast<std::uint64_t>(std::frexp(nearest, &binary_exponent) * 0x1p53);
  Wide decimal = digits;
  (exponent < 0 ? binary : decimal) *= powers_of_five[static_cast<std::size_t>(std::abs(exponent))];
  const int shift = binary_exponent - significand_bits - exponent;
  (shift < 0 ? decimal : binary) <<= std::abs(shift);
  return decimal <=> binary;
}

/// The doubles around a value, given one of them and how the value compares with it.
std::pair<double, double> enclosure(double neighbour, std::strong_ordering order) {
  return {std::is_lt(order) ? std::nextafter(neighbour, -infinity) : neighbour,
          std::is_gt(order) ? std::nextafter(neighbour, infinity) : neighbour};
}

BigRational scaled_by_ten(const BigInteger& digits, std::int64_t exponent) {
  const BigInteger scale = pow(BigInteger(10), static_cast<unsigned>(std::abs(exponent)));
  return exponent < 0 ? BigRational(digits, scale) : BigRational(digits * scale);
}

/// The doubles around a positive fraction, by a division that yields just the bits that a double keeps.
std::pair<double, double> enclosure(BigInteger top, BigInteger bottom) {
  constexpr int least_exponent = std::numeric_limits<double>::min_exponent - significand_bits;
  int exponent =
      std::max(static_cast<int>(msb(top)) - static_cast<int>(msb(bottom)) - significand_bits, least_exponent);
  (exponent < 0 ? top : bottom) <<= std::abs(exponent);
  BigInteger quotient;
  BigInteger remainder;
  divide_qr(top, bottom, quotient, remainder);
  auto significand = static_cast<std::uint64_t>(quotient);
  bool exact = remainder == 0;
  if (std::bit_width(significand) > significand_bits) {
    exact = exact && significand % 2 == 0;
    significand /= 2;
    ++exponent;
  }
  const double down = std::ldexp(static_cast<double>(significand), exponent);
  if (std::isinf(down)) return {largest, infinity};
  return enclosure(down, exact ? std::strong_ordering::equal : std::strong_ordering::greater);
}

}  // namespace

struct Number::Rational {
  BigRational value;
};

Number::Number(double value) : down_(value), up_(value) {
  if (!std::isfinite(value)) {
    throw Error(Failure::usage, "not-finite", fmt::format("a finite number is needed, but this is {}", value));
  }
}

Number::Number(Rational value) {
  const int sign = value.value.sign();
  if (sign == 0) return;
  const BigInteger top = abs(numerator(value.value));
  const BigInteger bottom = denominator(value.value);
  if (std::max(msb(top), msb(bottom)) >= limits::number_bits) {
    throw Error(Failure::unsupported, "limit-exceeded",
                fmt::format("exact arithmetic gave a number of more than {} bits", limits::number_bits));
  }
  const auto [down, up] = enclosure(top, bottom);
  down_ = sign < 0 ? -up : down;
  up_ = sign < 0 ? -down : up;
  if (!is_double()) rational_ = std::make_shared<const Rational>(std::move(value));
}

std::optional<Number> Number::parse(std::string_view text) {
  const std::optional<Literal> literal = split_literal(text);
  if (!literal) return std::nullopt;
  if (text.size() > limits::number_digits || std::cmp_greater(std::abs(literal->exponent), limits::number_digits)) {
    throw Error(
        Failure::unsupported, "limit-exceeded",
        fmt::format("a number's length and its exponent may be at most {}: {:.40}", limits::number_digits, text));
  }
  Number number;
  if (!is_quick(*literal)) {
    number = Number(Rational{scaled_by_ten(digits_of<BigInteger>(*literal), literal->exponent)});
  } else if (const auto digits = digits_of<std::int64_t>(*literal); digits != 0) {
    double nearest = 0;
    std::from_chars(literal->magnitude.begin(), literal->magnitude.end(), nearest);
    number.digits_ = digits;
    number.exponent_ = static_cast<std::int32_t>(literal->exponent);
    std::tie(number.down_, number.up_) =
        enclosure(nearest, compare_with_nearest(static_cast<std::uint64_t>(digits), number.exponent_, nearest));
  }
  return literal->negative ? -number : number;
}

Number::Rational Number::rational() const {
  if (is_double()) return {BigRational(down_)};
  return rational_ ? *rational_ : Rational{scaled_by_ten(digits_, exponent_)};
}

Number Number::operator-() const {
  Number negated;
  negated.down_ = 0 - up_;  // Unlike a negation, this makes no minus zero.
  negated.up_ = 0 - down_;
  negated.digits_ = -digits_;
  negated.exponent_ = exponent_;
  if (rational_) negated.rational_ = std::make_shared<const Rational>(-rational_->value);
  return negated;
}

Number operator+(const Number& left, const Number& right) {
  if (left.sign() == 0) return right;
  if (right.sign() == 0) return left;
  if (left.is_double() && right.is_double()) {
    // Of the two differences, the one that takes away the larger operand is exact.
    const double sum = left.down_ + right.down_;
    if (sum - left.down_ == right.down_ && sum - right.down_ == left.down_) return Number(sum);
  }
  return Number(Number::Rational{left.rational().value + right.rational().value});
}

Number operator*(const Number& left, const Number& right) {
  if (left.sign() == 0 || right.sign() == 0) return {};
  if (left.is_double() && std::abs(left.down_) == 1) return left.down_ > 0 ? right : -right;
  if (right.is_double() && std::abs(right.down_) == 1) return right.down_ > 0 ? left : -left;
  if (left.is_double() && right.is_double()) {
    constexpr double least_with_exact_error = 0x1p-900;
    const double product = left.down_ * right.down_;
    if (std::abs(product) >= least_with_exact_error && std::fma(left.down_, right.down_, -product) == 0) {
      return Number(product);
    }
  }
  return Number(Number::Rational{left.rational().value * right.rational().value});
}

Number operator/(const Number& left, const Number& right) {
  if (right.sign() == 0) throw Error(Failure::usage, "division-by-zero", "a number is divided by zero");
  if (right.is_double() && std::abs(right.down_) == 1) return left * right;
  return Number(Number::Rational{left.rational().value / right.rational().value});
}

std::strong_ordering operator<=>(const Number& left, const Number& right) {
  // Different enclosures have no value in common: each is one double, or the open gap between two.
  if (left.down_ < right.down_ || left.up_ < right.up_) return std::strong_ordering::less;
  if (left.down_ > right.down_ || left.up_ > right.up_) return std::strong_ordering::greater;
  if (left.is_double()) return std::strong_ordering::equal;
  if (!left.rational_ && !right.rational_ && left.exponent_ == right.exponent_) return left.digits_ <=> right.digits_;
  return left.rational().value.compare(right.rational().value) <=> 0;
}

std::string Number::fraction() const { return rational().value.str(); }

}  // namespace nir
