#pragma once

#include <cstdint>
#include <optional>

#include "src/runtime/onnxruntime/quantizer.hpp"

namespace nir::runtime::ort {

// A Conv, ConvTranspose, Gemm or MatMul. The last of these takes the Add after it for a bias.
struct Product {
  const Node* node = nullptr;
  ValueId x;
  ValueId weights;
  ValueId bias;
  float alpha = 1;
  float beta = 1;
  std::size_t channel_axis = 0;  // of the weights
  std::size_t spatial_rank = 0;  // of the result
};

std::optional<Product> product_ending_at(const Survey& survey, const Node& last);

// Float weights, as the optimizer quantizes them between a dequantizer and a quantizer.
struct QuantizedWeights {
  explicit QuantizedWeights(const Tensor& weights);
  // Their dequantizer.
  Value add(const Editor& editor) const;

  Tensor real;
  float scale = 1;
  std::int8_t zero_point = 0;
};

// What the optimizer quantizes of a product whose operand is dequantized, if its result is quantized.
struct FloatOperands {
  std::optional<QuantizedWeights> weights;
  std::optional<Tensor> bias_codes;
};

// `scales` are those of the weights, or empty if they are not quantized.
FloatOperands quantize_float_operands(const Survey& survey, const Product& product, float x_scale,
                                      std::vector<double> scales);

}  // namespace nir::runtime::ort
