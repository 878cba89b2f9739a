#pragma once

// Proofs charge each rounding where the code has it, and rely on NaN and the infinities. Quantized kernels must round
// as their formulas do.
#if defined(__FAST_MATH__) || defined(__ASSOCIATIVE_MATH__) || defined(__RECIPROCAL_MATH__) || \
    defined(__NO_SIGNED_ZEROS__) || (defined(__FINITE_MATH_ONLY__) && __FINITE_MATH_ONLY__)
#error "nir needs IEEE arithmetic: build it without -ffast-math, -Ofast, or the options that they stand for"
#endif
