#pragma once

#include <compare>
#include <cstdint>
#include <memory>
#include <optional>
#include <string>
#include <string_view>

namespace nir {

/// An exact rational number, which carries the two doubles that enclose it. Parsing, copying and comparing are cheap;
/// arithmetic never rounds, and is slow unless its result is a double.
class Number {
 public:
  Number() = default;

  /// Exactly `value`. Throws unless it is finite.
  explicit Number(double value);

  /// The value of a decimal such as `7`, `-0.1` or `2.5E-3`; nothing if the text is anything else.
  static std::optional<Number> parse(std::string_view text);

  /// The greatest double that is not above the number; minus infinity below the range of doubles.
  double rounded_down() const { return down_; }

  /// The least double that is not below the number; infinity above the range of doubles.
  double rounded_up() const { return up_; }

  bool is_double() const { return down_ == up_; }

  /// -1, 0 or 1.
  int sign() const { return static_cast<int>(up_ > 0) - static_cast<int>(down_ < 0); }

  Number operator-() const;
  friend Number operator+(const Number& left, const Number& right);
  friend Number operator-(const Number& left, const Number& right) { return left + -right; }
  friend Number operator*(const Number& left, const Number& right);

  /// Throws if `right` is zero.
  friend Number operator/(const Number& left, const Number& right);

  friend std::strong_ordering operator<=>(const Number& left, const Number& right);
  friend bool operator==(const Number& left, const Number& right) { return std::is_eq(left <=> right); }

  /// The exact value in lowest terms, such as `-1/10` or `7`.
  std::string fraction() const;

 private:
  struct Rational;

  explicit Number(Rational value);
  Rational rational() const;

  // The value is `down_` if that equals `up_`, else `*rational_` if there is one, else `digits_ * 10^exponent_`.
  double down_ = 0;
  double up_ = 0;
  std::int64_t digits_ = 0;
  std::int32_t exponent_ = 0;
  std::shared_ptr<const Rational> rational_;
};

}  // namespace nir
