#pragma once

#include <cstdint>
#include <functional>

#include <nir/expressions.hpp>

// The functions that TFLite's kernels compute on int16, to the bit. Each is a table with an entry for every code.
namespace nir::tflite {

// It is filled when it is first read. The entries are saturated.
Tensor short_table(std::function<std::int64_t(std::int64_t code)> entry);
// The codes may be int32, if they are within int16. So is the result.
Value in_short_table(const Tensor& table, Value codes);

// An LSTM's, in fixed point. They give Q0.15 of codes that have so many bits before the point, from 0 to 6.
Tensor gate_logistic();
Tensor gate_tanh(int whole_bits);

// Those of LOGISTIC and TANH, which interpolate. They give Q0.15.
Tensor interpolated_logistic(float input_scale);
Tensor interpolated_tanh(float input_scale);
// Whether the kernels take the scale for a power of two.
bool is_near_power_of_two(float scale);

// SOFTMAX's, in Q0.15: exp(x) with the codes spread over -10 to 0, and 1 / (1 + x) with them spread over 0 to 1.
Tensor softmax_exponentials();
Tensor softmax_reciprocals();

}  // namespace nir::tflite
