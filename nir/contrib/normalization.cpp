// Normalizations with what precedes them, and the other fused steps of transformers and diffusion models.
#include <array>
#include <numeric>

#include <nir/ops/activation.hpp>
#include <nir/ops/normalization.hpp>
#include <nir/ops/reduction.hpp>

#include "nir/contrib/use.hpp"
#include "nir/shapes/axes.hpp"

namespace nir::contrib {
namespace {

Value mean_over(Value x, const Extents& axes) { return node(op::ReduceMean{}, {x, Tensor::list(axes)}); }

Value inverse_rms(Value x, const Extents& axes, double epsilon) { return 1 / sqrt(mean_over(x * x, axes) + epsilon); }

Values simplified_layer_normalization(Use& use) {
  const op::RMSNormalization normalization{.axis = use.integer("axis", -1), .epsilon = use.number("epsilon", 1e-5F)};
  const ElementType stash = use.take<ElementType>("stash_type").value_or(ElementType::float32);
  const Value y = node(normalization, {use[0], use[1]});
  if (!use.wants(1)) return {y};
  require(use.type(0).shape.has_value(), Fault::unsupported, "inv_std_var needs an operand of known rank");
  const std::size_t first = resolve_axis(normalization.axis, use.rank(0, 0));
  Extents axes(use.rank(0, 0) - first);
  std::ranges::iota(axes, first);
  return {y, converted(inverse_rms(use.real(0), axes, normalization.epsilon), stash)};
}

// The operand, which must be as long as the last axis of `x`. No value if it is omitted.
Value along_last(const Use& use, std::size_t operand, Value x) {
  const std::size_t rank = use.rank(0, 0);
  const Value list = use.real(operand, {rank > 0 ? use.dim(0, rank - 1) : Dim()});
  return list ? reshaped(list, {extent(x, -1)}) : list;
}

Values skip_simplified_layer_normalization(Use& use) {
  const float epsilon = use.number("epsilon", 1e-12F);
  const Value x = use.real(0);
  const Value sum = plus(x + use.real(1), along_last(use, 3, x));
  const Value y = node(op::RMSNormalization{.epsilon = epsilon}, {sum, along_last(use, 2, x)});
  return {y, mean_over(sum, {-1}), inverse_rms(sum, {-1}, epsilon), sum};
}

// `real` makes floats of what has been read from one of the operands 2 to 6.
Values embed(Use& use, Value positions, Value (*real)(const Use&, std::size_t, Value)) {
  use.expect_both_or_neither(1, 4);
  const Value ids = use.shaped(0, Dims(2));
  const Dims tokens{use.dim(0, 0), use.dim(0, 1)};
  const Dim width = use.dim(2, 1);
  const auto rows = [&](std::size_t table, Value indices) {
    return real(use, table, looked_up(use.shaped(table, {Dim(), width}), indices));
  };
  Value sum = rows(2, ids) + rows(3, positions ? positions : iota(extent(ids, 1)));
  if (use.has(1)) sum = sum + rows(4, use.shaped(1, tokens));
  sum = reshaped(sum, {extent(ids, 0), extent(ids, 1), extent(use[2], 1)});
  const Value y = node(op::LayerNormalization{.epsilon = use.number("epsilon", 1e-12F)},
                       {sum, real(use, 5, use.shaped(5, {width})), real(use, 6, use.shaped(6, {width}))});
  const Value lengths = use.has(7) ? reduced_sum(cast(equal(use.shaped(7, tokens), 1), ElementType::int32), 1)
                                   : zeros(ids, {extent(ids, 0)});
  return {y, lengths, sum};
}

Values embed_layer_normalization(Use& use) {
  use.take<std::int64_t>("mask_index_type");  // which only says whether the second result is there
  return embed(use, use.shaped(8, {Dim(), use.dim(0, 1)}),
               [](const Use&, std::size_t, Value stored) { return widened(stored); });
}

Values quantized_embed_layer_normalization(Use& use) {
  use.expect_both_or_neither(4, 10);
  use.expect_both_or_neither(4, 15);
  return embed(use, {}, [](const Use& given, std::size_t operand, Value codes) {
    const Value zero_point = cast(reshape(given[operand + 11], {}), ElementType::float32);
    return (cast(codes, ElementType::float32) - zero_point) * reshape(given[operand + 6], {});
  });
}

Value normalize_groups(Use& use, Value x, bool is_channels_last) {
  const op::GroupNormalization normalization{.num_groups = use.count("groups"),
                                             .epsilon = use.number("epsilon", 1e-5F)};
  const std::int64_t activation = use.integer("activation", -1);
  require(activation == 0 || activation == 1, Fault::attribute, "activation must be given as 0 or 1");
  Value y = node(normalization, {is_channels_last ? channels_first(x) : x, use.real(1), use.real(2)});
  if (activation == 1) y = silu(y);
  return is_channels_last ? channels_last(y) : y;
}

Values group_norm(Use& use) {
  return {normalize_groups(use, use.real(0, Dims(4)), use.integer("channels_last", 1) != 0)};
}

Values skip_group_norm(Use& use) {
  require(use.integer("channels_last", 1) != 0, Fault::unsupported, "nir supports only channels_last = 1 here");
  const Value x = use.real(0, Dims(4));
  const Value skip = use.rank(3, 4) == 2 ? unsqueezed(use.real(3), {1, 2}) : use.real(3, Dims(4));
  const Value sum = plus(x + skip, along_last(use, 4, x));
  return {normalize_groups(use, sum, true), sum};
}

Values bias_add(Use& use) { return {use.real(0) + along_last(use, 1, use[0]) + use.real(2)}; }

Values bias_split_gelu(Use& use) {
  const Value sum = use.real(0) + along_last(use, 1, use[0]);
  const Value halves = with_last(sum, 1, {2, extent(sum, -1) / 2});
  return {gather(halves, 0, -2) * node(op::Gelu{}, {gather(halves, 1, -2)})};
}

Values gemm_fast_gelu(Use& use) {
  return {node(op::microsoft::FastGelu{}, {matmul(use.real(0), use.real(1)), use.real(2)})};
}

constexpr std::array normalization_table{
    Function{.schema = {.name = "SimplifiedLayerNormalization",
                        .signature = "X:T scale:V -> Y:V inv_std_var?:float",
                        .where = "T=float V=float"},
             .build = simplified_layer_normalization},
    microsoft("SkipSimplifiedLayerNormalization",
              "input:T skip:T gamma:T bias?:T -> output:T mean?:float32 inv_std_var?:float32 input_skip_bias_sum?:T",
              "T=float", skip_simplified_layer_normalization),
    microsoft("EmbedLayerNormalization",
              "input_ids:int32 segment_ids?:int32 word_embedding:T position_embedding:T segment_embedding?:T gamma:T "
              "beta:T mask?:int32 position_ids?:int32 -> output:T mask_index?:int32 embedding_sum?:T",
              "T=float", embed_layer_normalization),
    microsoft("QEmbedLayerNormalization",
              "input_ids:int32 segment_ids?:int32 word_embedding:Q position_embedding:Q segment_embedding?:Q gamma:Q "
              "beta:Q mask?:int32 word_scale:T position_scale:T segment_scale?:T gamma_scale:T beta_scale:T "
              "word_zero_point:Q position_zero_point:Q segment_zero_point?:Q gamma_zero_point:Q beta_zero_point:Q -> "
              "output:T mask_index?:int32",
              "Q=byte T=float32", quantized_embed_layer_normalization),
    microsoft("GroupNorm", "X:T gamma:M beta:M -> Y:T", "T=float32|float16 M=float32|float16", group_norm),
    microsoft("SkipGroupNorm", "X:T gamma:M beta:M skip:T bias?:T -> Y:T S?:T", "T=float32|float16 M=float32|float16",
              skip_group_norm),
    microsoft("BiasAdd", "X:T bias:T skip:T -> Y:T", "T=float", bias_add),
    microsoft("BiasSplitGelu", "X:T bias:T -> Y:T", "T=float", bias_split_gelu),
    microsoft("GemmFastGelu", "X:T W:T bias?:T -> Y:T", "T=float", gemm_fast_gelu),
};

}  // namespace

std::span<const Function> normalization_functions() { return normalization_table; }

}  // namespace nir::contrib
