#pragma once

#include <cstddef>
#include <cstring>

#include "src/verify/network/lanes.hpp"

// The few loops that take most of the time use the widest vectors of the machine that runs them, whatever the build is
// for. They are templates over the vectors' bytes, and read blocks as plain arrays. They compare no vectors, since GCC
// does that lane by lane in any type that the build's own target lacks.
namespace nir::verifier {

template <class Real, std::size_t Bytes>
using VectorOf [[gnu::vector_size(Bytes)]] = Real;

#if defined(__x86_64__) && !defined(__AVX512F__)

[[gnu::target("avx512f,avx512vl,avx512dq,fma"), gnu::flatten]] void run_with_avx512(const auto& work) { work(); }
[[gnu::target("avx2,fma"), gnu::flatten]] void run_with_avx2(const auto& work) { work(); }

/// Runs `work`, and all that it calls and that can be inlined, compiled for vectors of so many bytes.
template <std::size_t Bytes>
void compiled_for(const auto& work) {
  if constexpr (Bytes == sizeof(Lanes)) {
    work();
  } else if constexpr (Bytes == 64) {
    run_with_avx512(work);
  } else {
    run_with_avx2(work);
  }
}

/// Calls `action.operator()<bytes>()` for the widest vectors that the machine has and that fill `row_bytes`.
void with_widest_bytes(std::size_t row_bytes, auto&& action) {
  if (row_bytes % 64 == 0 && __builtin_cpu_supports("avx512vl") && __builtin_cpu_supports("avx512dq")) {
    action.template operator()<64>();
  } else if (row_bytes % 32 == 0 && __builtin_cpu_supports("avx2") && __builtin_cpu_supports("fma")) {
    action.template operator()<32>();
  } else {
    action.template operator()<sizeof(Lanes)>();
  }
}

#else

template <std::size_t Bytes>
void compiled_for(const auto& work) {
  work();
}

void with_widest_bytes(std::size_t /*row_bytes*/, auto&& action) { action.template operator()<sizeof(Lanes)>(); }

#endif

/// Both of the above.
void with_widest_vectors(std::size_t row_bytes, auto&& work) {
  with_widest_bytes(row_bytes,
                    [&]<std::size_t Bytes> { compiled_for<Bytes>([&] { work.template operator()<Bytes>(); }); });
}

/// Combines all lanes by halves, where `combine(left, right)` changes `left`.
template <class Real, std::size_t Bytes>
Real fold(const VectorOf<Real, Bytes>& lanes, auto&& combine) {
  if constexpr (Bytes == 2 * sizeof(Real)) {
    Real left = lanes[0];
    combine(left, lanes[1]);
    return left;
  } else {
    VectorOf<Real, Bytes / 2> low;
    VectorOf<Real, Bytes / 2> high;
    std::memcpy(&low, &lanes, sizeof low);
    std::memcpy(&high, reinterpret_cast<const std::byte*>(&lanes) + sizeof low, sizeof high);
    combine(low, high);
    return fold<Real, Bytes / 2>(low, combine);
  }
}

/// Calls `action.operator()<min(count, Most)>()`, for a count of at least one, so that loops over it unroll.
template <std::size_t Most>
void with_count(std::size_t count, auto&& action) {
  if constexpr (Most > 1) {
    if (count < Most) {
      with_count<Most - 1>(count, action);
      return;
    }
  }
  action.template operator()<Most>();
}

}  // namespace nir::verifier
