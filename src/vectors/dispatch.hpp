#pragma once

#include <cstddef>
#include <cstdlib>

// The loops that take most of the time use the widest vectors of the machine that runs them, whatever the build is for.
// Each is a template over the vectors' bytes, or a plain loop for the compiler to vectorise. They compare vectors only
// in loops over the lanes, since GCC otherwise uses scalar code for any type that the build's own target lacks.
namespace nir {

#ifdef __AVX512F__
inline constexpr std::size_t built_vector_bytes = 64;
#elifdef __AVX__
inline constexpr std::size_t built_vector_bytes = 32;
#else
inline constexpr std::size_t built_vector_bytes = 16;
#endif

#if defined(__x86_64__) && !defined(__AVX512F__)

/// The machine's, or fewer if the environment variable NIR_VECTOR_BYTES asks for that. Never below the build's own.
inline std::size_t widest_vector_bytes() {
  static const std::size_t bytes = [] {
    const char* const asked = std::getenv("NIR_VECTOR_BYTES");  // NOLINT(concurrency-mt-unsafe): nir sets none
    const std::size_t limit = asked != nullptr ? std::strtoul(asked, nullptr, 10) : 64;
    if (limit < 32 || !__builtin_cpu_supports("avx2") || !__builtin_cpu_supports("fma")) return built_vector_bytes;
    const bool has_avx512 =
        __builtin_cpu_supports("avx512vl") && __builtin_cpu_supports("avx512dq") && __builtin_cpu_supports("avx512bw");
    return limit >= 64 && has_avx512 ? 64UZ : 32UZ;
  }();
  return bytes;
}

[[gnu::target("avx512f,avx512vl,avx512dq,avx512bw,fma"), gnu::flatten]] void run_with_avx512(const auto& work) {
  work();
}
[[gnu::target("avx2,fma"), gnu::flatten]] void run_with_avx2(const auto& work) { work(); }

/// Runs `work`, and all that it calls and that can be inlined, compiled for vectors of so many bytes.
template <std::size_t Bytes>
void compiled_for(const auto& work) {
  if constexpr (Bytes == built_vector_bytes) {
    work();
  } else if constexpr (Bytes == 64) {
    run_with_avx512(work);
  } else {
    run_with_avx2(work);
  }
}

/// Calls `action.operator()<bytes>()` for the widest vectors that the machine has and that fill `row_bytes`.
void with_widest_bytes(std::size_t row_bytes, auto&& action) {
  const std::size_t widest = widest_vector_bytes();
  if (row_bytes % 64 == 0 && widest == 64) {
    action.template operator()<64>();
  } else if (row_bytes % 32 == 0 && widest >= 32) {
    action.template operator()<32>();
  } else {
    action.template operator()<built_vector_bytes>();
  }
}

#else

constexpr std::size_t widest_vector_bytes() { return built_vector_bytes; }

template <std::size_t Bytes>
void compiled_for(const auto& work) {
  work();
}

void with_widest_bytes(std::size_t /*row_bytes*/, auto&& action) { action.template operator()<built_vector_bytes>(); }

#endif

/// Both of the above.
void with_widest_vectors(std::size_t row_bytes, auto&& work) {
  with_widest_bytes(row_bytes,
                    [&]<std::size_t Bytes> { compiled_for<Bytes>([&] { work.template operator()<Bytes>(); }); });
}

/// The same for loops that cover a row of any length.
void with_widest_bytes(auto&& action) { with_widest_bytes(0, action); }
void with_widest_vectors(auto&& work) { with_widest_vectors(0, work); }

/// For plain loops: runs `work`, and what it calls in the same source file, compiled for the widest vectors.
[[gnu::flatten]] void vectorised(const auto& work) {
  with_widest_vectors([&]<std::size_t> { work(); });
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

}  // namespace nir
