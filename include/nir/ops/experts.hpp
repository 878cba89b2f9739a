#pragma once

#include <cstdint>
#include <optional>

#include <nir/op.hpp>

/// Mixtures of experts, from onnxruntime's own domain.
namespace nir::op::microsoft {

/// What stands between an expert's two layers. With `swiglu`, the first layer gives pairs of a gate and a factor.
BOOST_DEFINE_FIXED_ENUM_CLASS(ExpertActivation, std::uint8_t, relu, gelu, silu, swiglu, identity)

/// Sends each token through the `k` experts with the highest `router_probs`, which are logits, and weighs the results
/// by their softmax. Weights are [experts, outputs, inputs].
struct MoE {
  static constexpr Schema schema{.name = "MoE",
                                 .signature =
                                     "input:T router_probs:T fc1_experts_weights:T fc1_experts_bias?:T "
                                     "fc2_experts_weights:T fc2_experts_bias?:T fc3_experts_weights?:T "
                                     "fc3_experts_bias?:T -> output:T",
                                 .where = "T=float",
                                 .domain = "com.microsoft"};
  float activation_alpha = 1;
  float activation_beta = 0;
  ExpertActivation activation_type = ExpertActivation::relu;
  std::int64_t k = 1;
  bool normalize_routing_weights = false;
  std::int64_t swiglu_fusion = 0;
  std::optional<float> swiglu_limit;
  bool use_sparse_mixer = false;
};
BOOST_DESCRIBE_STRUCT(MoE, (),
                      (activation_alpha, activation_beta, activation_type, k, normalize_routing_weights, swiglu_fusion,
                       swiglu_limit, use_sparse_mixer))

/// `MoE` with packed integers as weights, and a scale for each row or for each block of a row.
/// The results are weighed by `router_weights`, or else by the softmax of the chosen logits alone.
struct QMoE {
  static constexpr Schema schema{
      .name = "QMoE",
      .signature =
          "input:T router_probs:T fc1_experts_weights:uint8 fc1_scales:S fc1_experts_bias?:T "
          "fc2_experts_weights:uint8 fc2_scales:S fc2_experts_bias?:T fc3_experts_weights?:uint8 fc3_scales?:S "
          "fc3_experts_bias?:T fc1_zero_points?:uint8 fc2_zero_points?:uint8 fc3_zero_points?:uint8 "
          "router_weights?:T -> output:T",
      .where = "T=float S=float",
      .domain = "com.microsoft",
      .quantization = QuantizationStyle::weights_only};
  float activation_alpha = 1;
  float activation_beta = 0;
  ExpertActivation activation_type = ExpertActivation::relu;
  std::int64_t block_size = 0;  ///< 0 for a whole row.
  std::int64_t expert_weight_bits = 4;
  std::int64_t k = 1;
  bool normalize_routing_weights = false;
  std::int64_t swiglu_fusion = 0;
  std::optional<float> swiglu_limit;
  bool use_sparse_mixer = false;
};
BOOST_DESCRIBE_STRUCT(QMoE, (),
                      (activation_alpha, activation_beta, activation_type, block_size, expert_weight_bits, k,
                       normalize_routing_weights, swiglu_fusion, swiglu_limit, use_sparse_mixer))

}  // namespace nir::op::microsoft
