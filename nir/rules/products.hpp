#pragma once

#include <cstddef>
#include <cstdint>

#include "nir/rules/inference.hpp"
#include "nir/shapes/window.hpp"

// The parts of type rules that operators share with their quantized and fused forms. Numbers are operands' positions.
namespace nir {

// Each of these sets the first result's shape and the count of multiply-adds.
void set_matmul_result(Inference& node, const Type& a, const Type& b);
void set_gemm_result(Inference& node, std::size_t b, std::size_t c, bool transpose_a, bool transpose_b);
void set_convolution_result(Inference& node, const WindowAttributes& window, std::int64_t group, std::size_t weights);

// The dimensions of the first operand, [batch, channels, spatial...].
const Dims& image_dims(const Inference& node);
Dims image_of(const Dim& batch, const Dim& channels, Dims spatial);
// A pool's result, for an input of these dimensions.
Dims pooled(const Dims& image, const WindowAttributes& window);

}  // namespace nir
