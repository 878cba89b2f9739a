#pragma once

#include <cmath>
#include <concepts>
#include <limits>
#include <type_traits>

// Arithmetic on two elements of one type, defined for all of them: integers wrap, and NaN spreads.
namespace nir::scalar {

// The ends of a type, which for floats are the infinities.
template <class T>
inline constexpr T highest =
    std::floating_point<T> ? std::numeric_limits<T>::infinity() : std::numeric_limits<T>::max();
template <class T>
inline constexpr T lowest = std::floating_point<T> ? -highest<T> : std::numeric_limits<T>::lowest();

template <class T>
constexpr auto wrapping(T x) {
  if constexpr (std::integral<T>) {
    return static_cast<std::make_unsigned_t<T>>(x);
  } else {
    return x;
  }
}

constexpr auto is_nan(auto x) {
  return x != x;  // NOLINT(misc-redundant-expression)
}

inline constexpr auto add = []<class T>(T a, T b) { return static_cast<T>(wrapping(a) + wrapping(b)); };
inline constexpr auto subtract = []<class T>(T a, T b) { return static_cast<T>(wrapping(a) - wrapping(b)); };
inline constexpr auto multiply = []<class T>(T a, T b) { return static_cast<T>(wrapping(a) * wrapping(b)); };
inline constexpr auto negate = []<class T>(T x) { return static_cast<T>(-wrapping(x)); };
inline constexpr auto maximum = []<class T>(T a, T b) { return a < b || is_nan(b) ? b : a; };
inline constexpr auto minimum = []<class T>(T a, T b) { return b < a || is_nan(b) ? b : a; };

inline constexpr auto magnitude = []<class T>(T x) {
  if constexpr (std::floating_point<T>) return std::abs(x);
  return x < T{0} ? negate(x) : x;
};

}  // namespace nir::scalar
