#pragma once

#include <cstdint>
#include <optional>
#include <string>

#include <nir/op.hpp>
#include <nir/ops/activation_function.hpp>

/// Matrix products and linear algebra.
namespace nir::op {

/// NumPy's matrix product: leading dimensions broadcast, and a vector stands for a row or a column.
struct MatMul {
  static constexpr Schema schema{
      .name = "MatMul", .signature = "A:T B:T -> Y:T", .where = "T=float|int32|int64|uint32|uint64"};
};

/// `alpha * A * B + beta * C`, where A and B may be transposed first.
struct Gemm {
  static constexpr Schema schema{.name = "Gemm",
                                 .signature = "A:T B:T C?:T -> Y:T",
                                 .where = "T=float|int32|int64|uint32|uint64",
                                 .spellings = "transA transB"};
  float alpha = 1;
  float beta = 1;
  bool trans_a = false;
  bool trans_b = false;
};
BOOST_DESCRIBE_STRUCT(Gemm, (), (alpha, beta, trans_a, trans_b))

/// A sum of products in Einstein's notation, such as "bij,bjk->bik".
struct Einsum {
  static constexpr Schema schema{
      .name = "Einsum", .signature = "Inputs+:T -> Output:T", .where = "T=number", .since = 12, .required = "equation"};
  std::string equation;
};
BOOST_DESCRIBE_STRUCT(Einsum, (), (equation))

/// The determinant of each square matrix in the last two dimensions.
struct Det {
  static constexpr Schema schema{.name = "Det", .signature = "X:T -> Y:T", .where = "T=float", .since = 11};
};

/// Operators of onnxruntime's own domain.
namespace microsoft {

/// Gemm, then an activation.
struct FusedGemm {
  static constexpr Schema schema{.name = "FusedGemm",
                                 .signature = "A:T B:T C?:T -> Y:T",
                                 .where = "T=float",
                                 .domain = "com.microsoft",
                                 .spellings =
                                     "transA transB Relu Tanh Sigmoid Affine LeakyRelu ThresholdedRelu ScaledTanh "
                                     "HardSigmoid Elu Softsign Softplus Selu Clip"};
  float alpha = 1;
  float beta = 1;
  bool trans_a = false;
  bool trans_b = false;
  std::optional<ActivationFunction> activation;
  std::optional<float> activation_alpha;
  std::optional<float> activation_beta;
  std::optional<float> activation_gamma;
};
BOOST_DESCRIBE_STRUCT(FusedGemm, (),
                      (alpha, beta, trans_a, trans_b, activation, activation_alpha, activation_beta, activation_gamma))

/// `alpha` times MatMul. `trans_batch` moves an operand's first dimension to just before its last, and then `trans`
/// swaps the last two.
struct FusedMatMul {
  static constexpr Schema schema{.name = "FusedMatMul",
                                 .signature = "A:T B:T -> Y:T",
                                 .where = "T=float",
                                 .domain = "com.microsoft",
                                 .spellings = "transA transB transBatchA transBatchB"};
  float alpha = 1;
  bool trans_a = false;
  bool trans_b = false;
  bool trans_batch_a = false;
  bool trans_batch_b = false;
};
BOOST_DESCRIBE_STRUCT(FusedMatMul, (), (alpha, trans_a, trans_b, trans_batch_a, trans_batch_b))

/// A times the transpose of an `n` by `k` matrix of packed integers, with a scale for each block of a row.
struct MatMulNBits {
  static constexpr Schema schema{
      .name = "MatMulNBits",
      .signature = "A:T B:uint8 scales:T zero_points?:uint8|float g_idx?:int32 bias?:T -> Y:T",
      .where = "T=float",
      .domain = "com.microsoft",
      .required = "K N block_size",
      .spellings = "K N",
      .quantization = QuantizationStyle::weights_only};
  std::int64_t k = 0;
  std::int64_t n = 0;
  std::int64_t bits = 4;
  std::int64_t block_size = 0;
  std::int64_t accuracy_level = 0;  ///< Permits a coarser product, which nir never takes.
};
BOOST_DESCRIBE_STRUCT(MatMulNBits, (), (k, n, bits, block_size, accuracy_level))

}  // namespace microsoft

}  // namespace nir::op
