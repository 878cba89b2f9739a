#pragma once

#include <cstdint>

namespace nir {

// The functions that networks spend their time in, on the host's vector instructions.
enum class Elementary : std::uint8_t { exp, expm1, log, tanh, erf, logistic, softplus };

// What one of them costs, in the units of `parallel_for`.
inline constexpr std::int64_t elementary_cost = 4;

// `out` may be `in`. A result depends on its argument alone, never on its position.
void compute(Elementary function, const float* in, float* out, std::int64_t count);
void compute(Elementary function, const double* in, double* out, std::int64_t count);

}  // namespace nir
