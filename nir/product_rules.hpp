#pragma once

#include <cstddef>
#include <cstdint>
#include <string_view>

#include "nir/arranging.hpp"
#include "nir/inference.hpp"
#include "nir/window.hpp"

// The parts of type rules that operators share with their quantized and fused forms. Numbers are operands' positions.
namespace nir {

// Each of these sets the first result's shape and the count of multiply-adds.
void infer_matmul(Inference& node, const Type& a, const Type& b);
void infer_gemm(Inference& node, std::size_t b, std::size_t c, bool transpose_a, bool transpose_b);
void infer_convolution(Inference& node, const WindowAttributes& window, std::int64_t group, std::size_t weights);

// An operand's dimensions, or `rank` unknown ones. Rejects another rank. `role` names the operand in the message.
Dims dims_of_rank(const Inference& node, std::size_t input, std::size_t rank, std::string_view role);
// Rejects an operand, if it is there, whose dimensions are certainly not these.
void expect_dims(const Inference& node, std::size_t input, const Dims& dims, std::string_view role);

// The dimensions of the first operand, [batch, channels, spatial...].
const Dims& image_dims(const Inference& node);
Dims image_of(const Dim& batch, const Dim& channels, Dims spatial);
// A pool's result, for an input of these dimensions.
Dims pooled(const Dims& image, const WindowAttributes& window);

}  // namespace nir
