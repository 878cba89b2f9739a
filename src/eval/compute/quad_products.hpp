#pragma once

#include <cstddef>
#include <cstdint>

#ifdef __x86_64__
#include <immintrin.h>
#endif

#include "src/vectors/vector.hpp"

// A quad is a 32-bit word that holds four 8-bit integers. Each `add` here adds to each sum the dot product of one quad
// of uint8 and a quad of int8. It is exact on every processor: nothing saturates, and the sums wrap. Vectors go by
// reference, since they are passed otherwise in functions that are compiled for other instructions.
namespace nir {

template <int lanes>
using Quads = Vector<std::uint32_t, lanes>;

struct PlainQuads {
  template <class Words>
  static void add(Words& sums, std::uint32_t unsigned_quad, const Words& signed_quads) {
#pragma GCC unroll 4
    for (unsigned shift = 0; shift < 32; shift += 8) {
      const Words sign_extended = (((signed_quads >> shift) & 0xFFU) ^ 0x80U) - 0x80U;
      sums += sign_extended * ((unsigned_quad >> shift) & 0xFFU);
    }
  }

  template <std::size_t Bytes>
  static void compiled(const auto& work) {
    compiled_for<Bytes>(work);
  }
};

#ifdef __x86_64__

// Without VNNI the instruction on bytes saturates, so the even and the odd ones are widened to 16 bits first.
struct QuadsInPairs : PlainQuads {
  template <class Words>
  static void add(Words& sums, std::uint32_t unsigned_quad, const Words& signed_quads) {
    if constexpr (sizeof(Words) < sizeof(__m128i)) {
      PlainQuads::add(sums, unsigned_quad, signed_quads);
    } else {
      constexpr std::uint32_t even_bytes = 0x00FF00FF;
      using Signed = Vector<std::int16_t, sizeof(Words) / 2>;
      using Unsigned = Vector<std::uint16_t, sizeof(Words) / 2>;
      add_pairs(sums, unsigned_quad & even_bytes, Words(Signed(Unsigned(signed_quads) << 8) >> 8));
      add_pairs(sums, (unsigned_quad >> 8U) & even_bytes, Words(Signed(signed_quads) >> 8));
    }
  }

  static void add_pairs(Quads<4>& sums, std::uint32_t a, const Quads<4>& b) {
    sums += Quads<4>(_mm_madd_epi16(_mm_set1_epi32(static_cast<int>(a)), __m128i(b)));
  }
  [[gnu::target("avx2")]] static void add_pairs(Quads<8>& sums, std::uint32_t a, const Quads<8>& b) {
    sums += Quads<8>(_mm256_madd_epi16(_mm256_set1_epi32(static_cast<int>(a)), __m256i(b)));
  }
  [[gnu::target("avx512bw")]] static void add_pairs(Quads<16>& sums, std::uint32_t a, const Quads<16>& b) {
    sums += Quads<16>(_mm512_madd_epi16(_mm512_set1_epi32(static_cast<int>(a)), __m512i(b)));
  }
};

struct QuadsByAvxVnni : PlainQuads {
  using PlainQuads::add;
  [[gnu::target("avxvnni")]] static void add(Quads<4>& sums, std::uint32_t a, const Quads<4>& b) {
    sums = Quads<4>(_mm_dpbusd_avx_epi32(__m128i(sums), _mm_set1_epi32(static_cast<int>(a)), __m128i(b)));
  }
  [[gnu::target("avxvnni")]] static void add(Quads<8>& sums, std::uint32_t a, const Quads<8>& b) {
    sums = Quads<8>(_mm256_dpbusd_avx_epi32(__m256i(sums), _mm256_set1_epi32(static_cast<int>(a)), __m256i(b)));
  }

  template <std::size_t>
  [[gnu::target("avx2,avxvnni"), gnu::flatten]] static void compiled(const auto& work) {
    work();
  }
};

struct QuadsByAvx512Vnni : PlainQuads {
  using PlainQuads::add;
  [[gnu::target("avx512vnni,avx512vl")]] static void add(Quads<4>& sums, std::uint32_t a, const Quads<4>& b) {
    sums = Quads<4>(_mm_dpbusd_epi32(__m128i(sums), _mm_set1_epi32(static_cast<int>(a)), __m128i(b)));
  }
  [[gnu::target("avx512vnni,avx512vl")]] static void add(Quads<8>& sums, std::uint32_t a, const Quads<8>& b) {
    sums = Quads<8>(_mm256_dpbusd_epi32(__m256i(sums), _mm256_set1_epi32(static_cast<int>(a)), __m256i(b)));
  }
  [[gnu::target("avx512vnni,avx512vl")]] static void add(Quads<16>& sums, std::uint32_t a, const Quads<16>& b) {
    sums = Quads<16>(_mm512_dpbusd_epi32(__m512i(sums), _mm512_set1_epi32(static_cast<int>(a)), __m512i(b)));
  }

  template <std::size_t>
  [[gnu::target("avx512vnni,avx512vl,avx512dq,avx512bw"), gnu::flatten]] static void compiled(const auto& work) {
    work();
  }
};

// Calls `action.operator()<Way>()` for the fastest way that the machine has for vectors of so many bytes.
template <std::size_t Bytes>
void with_fastest_quads(const auto& action) {
  if constexpr (Bytes == 64) {
    if (__builtin_cpu_supports("avx512vnni")) return action.template operator()<QuadsByAvx512Vnni>();
    if (!__builtin_cpu_supports("avx512bw")) return action.template operator()<PlainQuads>();
  } else if constexpr (Bytes == 32) {
    if (__builtin_cpu_supports("avxvnni")) return action.template operator()<QuadsByAvxVnni>();
    if (!__builtin_cpu_supports("avx2")) return action.template operator()<PlainQuads>();
  }
  action.template operator()<QuadsInPairs>();
}

#else

template <std::size_t>
void with_fastest_quads(const auto& action) {
  action.template operator()<PlainQuads>();
}

#endif

}  // namespace nir
