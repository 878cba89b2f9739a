#pragma once

#include <cstdint>
#include <cstring>
#include <type_traits>
#include <utility>

// The compiler's vector types, for loops that it does not vectorise well by itself: tiles, and short rows.
namespace nir {

#ifdef __AVX512F__
inline constexpr int vector_bytes = 64;
#elifdef __AVX__
inline constexpr int vector_bytes = 32;
#else
inline constexpr int vector_bytes = 16;
#endif

template <class T>
inline constexpr int most_lanes = vector_bytes / sizeof(T);

template <class T, int lanes>
struct VectorOf {
  using Type [[gnu::vector_size(lanes * sizeof(T))]] = T;
};

// With one lane it is `T` itself.
template <class T, int lanes>
using Vector = std::conditional_t<lanes == 1, T, typename VectorOf<T, lanes>::Type>;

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

}  // namespace nir
