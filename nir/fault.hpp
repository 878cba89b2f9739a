#pragma once

#include <cstdint>
#include <string>
#include <string_view>

#include <fmt/format.h>
#include <nir/diagnostic.hpp>
#include <nir/type.hpp>

// How rules, kernels and readers say no. They state the rule and the actual values; their caller adds the node.
namespace nir {

enum class Fault : std::uint8_t {
  shape,        // "shape-mismatch"
  type,         // "type-mismatch"
  attribute,    // "bad-attribute"
  operands,     // "operand-count"
  value,        // "bad-value": an index out of range, an integer division by zero
  unsupported,  // "unsupported-feature": valid, but beyond nir
  limit,        // "limit-exceeded"
};

[[noreturn]] void throw_fault(Fault fault, fmt::string_view format, fmt::format_args values);

template <class... Values>
[[noreturn]] void reject(Fault fault, fmt::format_string<const Values&...> format, const Values&... values) {
  throw_fault(fault, format.get(), fmt::make_format_args(values...));
}

template <class... Values>
void require(bool holds, Fault fault, fmt::format_string<const Values&...> format, const Values&... values) {
  if (!holds) [[unlikely]] {
    throw_fault(fault, format.get(), fmt::make_format_args(values...));
  }
}

// With these, messages take types and dimensions as they are, and format them only on failure.
inline std::string_view format_as(ElementType type) { return to_string(type); }

template <class T>
struct FormattedByToString : fmt::formatter<fmt::string_view> {
  auto format(const T& value, fmt::format_context& context) const {
    return fmt::formatter<fmt::string_view>::format(to_string(value), context);
  }
};

}  // namespace nir

template <>
struct fmt::formatter<nir::Dim> : nir::FormattedByToString<nir::Dim> {};
template <>
struct fmt::formatter<nir::Type> : nir::FormattedByToString<nir::Type> {};
