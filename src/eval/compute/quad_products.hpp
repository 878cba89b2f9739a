#pragma once

#include <cstdint>

#ifdef __SSE2__
#include <immintrin.h>
#endif

#include "src/eval/compute/vectors.hpp"

// A quad is a 32-bit word that holds four 8-bit integers. `add_quad_products` adds to each sum the dot product of a
// quad of int8 and a quad of uint8. It is exact on every processor: nothing saturates, and the sums wrap.
namespace nir {

template <int lanes>
using Quads = Vector<std::uint32_t, lanes>;

template <class Words>
Words add_quad_products(Words sums, Words signed_quads, Words unsigned_quads) {
#pragma GCC unroll 4
  for (unsigned shift = 0; shift < 32; shift += 8) {
    const Words sign_extended = (((signed_quads >> shift) & 0xFFU) ^ 0x80U) - 0x80U;
    sums += sign_extended * ((unsigned_quads >> shift) & 0xFFU);
  }
  return sums;
}

#if defined(__AVXVNNI__) || (defined(__AVX512VNNI__) && defined(__AVX512VL__))

inline Quads<4> add_quad_products(Quads<4> sums, Quads<4> signed_quads, Quads<4> unsigned_quads) {
  return Quads<4>(_mm_dpbusd_epi32(__m128i(sums), __m128i(unsigned_quads), __m128i(signed_quads)));
}
inline Quads<8> add_quad_products(Quads<8> sums, Quads<8> signed_quads, Quads<8> unsigned_quads) {
  return Quads<8>(_mm256_dpbusd_epi32(__m256i(sums), __m256i(unsigned_quads), __m256i(signed_quads)));
}
#ifdef __AVX512VNNI__
inline Quads<16> add_quad_products(Quads<16> sums, Quads<16> signed_quads, Quads<16> unsigned_quads) {
  return Quads<16>(_mm512_dpbusd_epi32(__m512i(sums), __m512i(unsigned_quads), __m512i(signed_quads)));
}
#endif

#elifdef __SSE2__

// Without VNNI the instruction on bytes saturates, so the even and the odd ones are widened to 16 bits first.
template <int lanes, class MultiplyPairs>
Quads<lanes> products_in_pairs(Quads<lanes> signed_quads, Quads<lanes> unsigned_quads, MultiplyPairs multiply_pairs) {
  using Signed = Vector<std::int16_t, 2 * lanes>;
  using Unsigned = Vector<std::uint16_t, 2 * lanes>;
  return Quads<lanes>(multiply_pairs(Signed(Unsigned(signed_quads) << 8) >> 8, Unsigned(unsigned_quads) & 0xFF)) +
         Quads<lanes>(multiply_pairs(Signed(signed_quads) >> 8, Unsigned(unsigned_quads) >> 8));
}

inline Quads<4> add_quad_products(Quads<4> sums, Quads<4> signed_quads, Quads<4> unsigned_quads) {
  return sums + products_in_pairs<4>(signed_quads, unsigned_quads,
                                     [](auto a, auto b) { return _mm_madd_epi16(__m128i(a), __m128i(b)); });
}
#ifdef __AVX2__
inline Quads<8> add_quad_products(Quads<8> sums, Quads<8> signed_quads, Quads<8> unsigned_quads) {
  return sums + products_in_pairs<8>(signed_quads, unsigned_quads,
                                     [](auto a, auto b) { return _mm256_madd_epi16(__m256i(a), __m256i(b)); });
}
#endif
#ifdef __AVX512BW__
inline Quads<16> add_quad_products(Quads<16> sums, Quads<16> signed_quads, Quads<16> unsigned_quads) {
  return sums + products_in_pairs<16>(signed_quads, unsigned_quads,
                                      [](auto a, auto b) { return _mm512_madd_epi16(__m512i(a), __m512i(b)); });
}
#endif

#endif

}  // namespace nir
