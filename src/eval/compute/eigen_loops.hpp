#pragma once

#include <cstddef>
#include <cstdint>

#include "src/eval/compute/elementary.hpp"
#include "src/vectors/dispatch.hpp"

namespace nir {

// Eigen chooses its instructions by macros, so the build compiles these once for each width of vectors, with Eigen
// under a name of its own. Zero stands for the build's own width.
template <std::size_t Bytes>
struct EigenLoops {
  static void compute(Elementary function, const float* in, float* out, std::int64_t count);

  // result[i] is the dot product of `vector` and row i of `matrix`.
  static void multiply(const float* matrix, std::int64_t rows, std::int64_t depth, const float* vector, float* result);
  static void multiply(const double* matrix, std::int64_t rows, std::int64_t depth, const double* vector,
                       double* result);
};

template <std::size_t Bytes>
using EigenLoopsFor = EigenLoops<Bytes == built_vector_bytes ? 0 : Bytes>;

}  // namespace nir
