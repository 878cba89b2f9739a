#pragma once

#include <concepts>
#include <cstddef>
#include <cstdint>
#include <cstring>
#include <limits>
#include <type_traits>
#include <utility>

#include "src/vectors/dispatch.hpp"

// The compiler's vector types, for loops that it does not vectorise well by itself: tiles, and short rows.
namespace nir {

template <class T, std::size_t Bytes>
inline constexpr int lanes_of = Bytes / sizeof(T);

template <class T, int lanes>
struct VectorType {
  using Type [[gnu::vector_size(lanes * sizeof(T))]] = T;
};

// With one lane it is `T` itself.
template <class T, int lanes>
using Vector = std::conditional_t<lanes == 1, T, typename VectorType<T, lanes>::Type>;

template <class T, std::size_t Bytes>
using VectorOf = Vector<T, lanes_of<T, Bytes>>;

// Adding this to a number below a third of it leaves no bits for a fraction. Unlike `std::nearbyint`, that vectorises
// on every processor.
template <std::floating_point T>
inline constexpr T rounder = T{3} * static_cast<T>(std::uint64_t{1} << (std::numeric_limits<T>::digits - 2));

// The elements 0, `step`, 2 * `step`, ... It reads nothing past the last of them.
template <int lanes, int step = 1, class T>
Vector<T, lanes> load_vector(const T* from) {
  static_assert(step == 1 || step == 2);
  if constexpr (step == 1 || lanes == 1) {
    Vector<T, lanes> vector;
    std::memcpy(&vector, from, sizeof(vector));
    return vector;
  } else {
    return [from]<int... lane>(std::integer_sequence<int, lane...>) {
      return __builtin_shufflevector(load_vector<lanes>(from), load_vector<lanes>(from + lanes - 1),
                                     (2 * lane) + (2 * lane / lanes)...);
    }(std::make_integer_sequence<int, lanes>());
  }
}

template <class Values, class T>
void store_vector(Values vector, T* to) {
  std::memcpy(to, &vector, sizeof(vector));
}

template <class To, int lanes, class Values>
Vector<To, lanes> convert_vector(Values values) {
  if constexpr (lanes == 1) {
    return static_cast<To>(values);
  } else {
    return __builtin_convertvector(values, Vector<To, lanes>);
  }
}

// Applies a function of numbers to each lane. This is how to compare vectors: see dispatch.hpp.
template <int lanes, class Values, class... Others>
Values map_lanes(const auto& function, Values first, Others... others) {
  if constexpr (lanes == 1) {
    return function(first, others...);
  } else {
    Values results;
    for (int lane = 0; lane < lanes; ++lane) results[lane] = function(first[lane], others[lane]...);
    return results;
  }
}

// Covers [0, length) by calls of `visit<lanes>(first)`, with the widest vectors that fit. The last one moves back to
// end with the range, so an element may be visited twice.
template <int lanes, class Visit>
[[gnu::always_inline]] inline void for_each_vector(std::int64_t length, const Visit& visit) {
  if (length >= lanes) {
    for (std::int64_t first = 0; first < length - lanes; first += lanes) visit.template operator()<lanes>(first);
    visit.template operator()<lanes>(length - lanes);
  } else if constexpr (lanes > 1) {
    for_each_vector<lanes / 2>(length, visit);
  }
}

// For rows that are often too short for `memcpy`, or for the compiler's own vector loops.
template <std::size_t Bytes, int step = 1, class T>
[[gnu::always_inline]] inline void copy_in_vectors(const T* from, std::int64_t length, T* to) {
  for_each_vector<lanes_of<T, Bytes>>(
      length, [=]<int lanes>(std::int64_t i) { store_vector(load_vector<lanes, step>(from + (i * step)), to + i); });
}

}  // namespace nir
