#pragma once

#include <cstdint>

#include <nir/expressions.hpp>

// The functions that TFLite's reference kernels compute on int32 fractions, to the bit. Qm.n has m bits before the
// point and n after it. Each value has a last axis of size 1.
namespace nir::tflite {

// The product of two fractions of `bits` bits, with ties rounded up.
std::int64_t high_product(std::int64_t a, std::int64_t b, int bits = 31);
// `x / 2^bits`, with ties rounded away from zero.
std::int64_t shifted_right(std::int64_t x, int bits);
// Of a number that is not positive, and has `whole_bits` of its `bits` before the point. The result has none there.
std::int32_t exponential(std::int64_t x, int bits = 31, int whole_bits = 5);

Value high_product(const Argument& a, const Argument& b);
// By 0 to 30 bits. `x` must have room for half of the divisor.
Value shifted_right(Value x, Value bits);
Value shifted_right(Value x, int bits);
// How far a positive number can be shifted to the left.
Value headroom(Value x);
// From 0 to 30.
Value power_of_two(Value exponent);

// `mantissa / 2^(31 + shift)`
struct Scaled {
  Value mantissa;
  Value shift;
};

// Of Q12.19, which is at least 1.
Scaled reciprocal(Value x);
// Of an integer. Those below 2 are taken as 1.
Scaled reciprocal_root(Value x);
// From Q12.19, which is at least 1, to Q5.26.
Value logarithm(Value x);

}  // namespace nir::tflite
