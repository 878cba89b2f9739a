#pragma once

#include <vector>

#include "src/verify/lower/step.hpp"

// A runtime may replace DequantizeLinear, an operator and QuantizeLinear by one integer kernel. These are bounds on
// what that changes, beyond the rounding that the operator pays for in float32.
namespace nir::lowering {

bool is_dequantized(const Graph& graph, ValueId value);

/// The sum of two quantized tensors with these scales, whose kernel takes the zero points off last.
double fused_sum_error(double first_scale, double second_scale);

/// The same for an Add of two dequantized tensors.
double fused_sum_noise(const Graph& graph, const Node& node);

/// For each element of a product's result, or empty for none. Its kernel adds the codes of the bias to the sums,
/// whatever their scale.
std::vector<double> fused_bias_noise(const Step& step);

/// Of a quantizer after a Softmax, in steps. That kernel multiplies by `floor(1 / scale)`, which can cost a whole one.
double fused_softmax_error(const Step& step);

}  // namespace nir::lowering
