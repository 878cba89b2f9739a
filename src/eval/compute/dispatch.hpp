#pragma once

#include <cstdint>
#include <string_view>

#include <nir/element_type.hpp>

#include "nir/fault.hpp"
#include "src/vectors/dispatch.hpp"

// From an element type to code for it: `dispatch_floats(type, [&]<class T>() { ... })`.
namespace nir {

template <class... Types, class Function>
void dispatch(ElementType type, const Function& function) {
  const bool found = ((type == element_type_of<Types> && (function.template operator()<Types>(), true)) || ...);
  require(found, Fault::unsupported, "nir cannot compute this operator on {}", type);
}

// What `Operands::wide_floats` leaves of the floats.
template <class Function>
void dispatch_floats(ElementType type, const Function& function) {
  dispatch<float, double>(type, function);
}

// What `Operands::wide` leaves of the numbers.
template <class Function>
void dispatch_numbers(ElementType type, const Function& function) {
  dispatch<float, double, std::int32_t, std::int64_t, std::uint64_t>(type, function);
}

// `vectorised` compiles a loop once for each width, which is worth it only for the types that networks compute in.
template <class... Types>
void vectorised_on(const auto& work) {
  if constexpr (((sizeof(Types) <= sizeof(float)) && ...)) {
    vectorised(work);
  } else {
    work();
  }
}

// For kernels that only move elements: `T` is some type of the right width, whose value-initialized form is zero or "".
template <class Function>
void dispatch_width(ElementType type, const Function& function) {
  switch (byte_width(type)) {
    case 1:
      return function.template operator()<std::uint8_t>();
    case 2:
      return function.template operator()<std::uint16_t>();
    case 4:
      return function.template operator()<std::uint32_t>();
    case 8:
      return function.template operator()<std::uint64_t>();
    default:
      static_assert(sizeof(std::string_view) == 2 * sizeof(double), "complex128 moves as a string does");
      return function.template operator()<std::string_view>();
  }
}

}  // namespace nir
