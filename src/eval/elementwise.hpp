#pragma once

#include <array>
#include <concepts>

#include "src/eval/compute/broadcast.hpp"
#include "src/eval/compute/elementary.hpp"
#include "src/eval/kernel_table.hpp"

// Kernels of one operand from a formula, which takes `(x)`, or `(const Struct&, x)` if it needs attributes.
namespace nir {

template <auto formula, class Struct, class... Elements>
auto apply_formula(const Struct& op, Elements... elements) {
  if constexpr (std::invocable<decltype(formula), Elements...>) {
    return formula(elements...);
  } else {
    return formula(op, elements...);
  }
}

template <auto formula, class... Types>
inline constexpr auto on_types = [](const auto& op, Invocation& call) {
  Tensor result = call.allocate_in_place();
  dispatch<Types...>(result.element_type(), [&]<class T>() {
    map_elements<T, T>(result, [op](T x) { return apply_formula<formula>(op, x); }, call.input(0));
  });
};

template <auto formula>
inline constexpr auto on_floats = on_types<formula, float, double>;

// For `Operands::wide`.
template <auto formula>
inline constexpr auto on_numbers = on_types<formula, float, double, std::int32_t, std::int64_t, std::uint64_t>;

// Sets `result`, which may be `operand`, to a function of it.
void map_elementary(Elementary function, Tensor& result, const Tensor& operand);

template <Elementary function>
void on_elementary(Invocation& call) {
  Tensor result = call.allocate_in_place();
  map_elementary(function, result, call.input(0));
}

}  // namespace nir
