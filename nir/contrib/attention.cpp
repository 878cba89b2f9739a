// The attention of encoders and of older decoders, where a mask says what each token sees.
#include <array>
#include <limits>

#include <nir/ops/binary.hpp>
#include <nir/ops/quantized_microsoft.hpp>

#include "nir/contrib/use.hpp"

namespace nir::contrib {
namespace {

// Each is [batch, heads, tokens, size].
struct Heads {
  Value queries;
  Value keys;
  Value values;
  Value past_length;  // none without a past

  void prepend(Value past_keys, Value past_values) {
    past_length = extent(past_keys, 2);
    keys = concat({past_keys, keys}, 2);
    values = concat({past_values, values}, 2);
  }
};

// A list has the end of each sequence, and may go on with the start of each. Any other mask has 0 for a hidden key.
Value masked_keys(const Use& use, std::size_t operand, const Heads& heads) {
  const std::size_t rank = use.rank(operand, 2);
  require(rank <= 3, Fault::unsupported, "nir does not support a mask of rank {}", rank);
  const Value batch = extent(heads.queries, 0);
  if (rank > 1) {
    const Value is_masked = use.shaped(operand, Dims(rank)) < 1;
    return unsqueezed(is_masked, rank == 2 ? Extents{1, 2} : Extents{1});
  }
  require(!certainly_less(use.dim(0, 0) * 2, use.dim(operand, 0)), Fault::unsupported,
          "nir does not support a mask of more than two numbers for each sequence, such as {}", use.type(operand));
  const Value list = cast(use.shaped(operand, Dims(1)), ElementType::int64);
  const Value size = extent(list, 0);
  const Value is_misfit = node(op::And{}, {not_equal(size, batch), not_equal(size, batch * 2)});
  const Value limits = concat(
      {checked(list, is_misfit, "the mask must have one or two numbers for each sequence"), zeros(list, {batch})});
  const Value keys = iota(extent(heads.keys, 2));
  const auto part = [&](std::int64_t index) {
    return reshaped(sliced(limits, 0, batch * index, batch * (index + 1)), {batch, 1, 1, 1});
  };
  return either(keys > part(0) - 1, keys < part(1));
}

// What is added to the logits, if anything. onnxruntime hides a later key by the lowest float. Where that can make no
// difference it is minus infinity here, which proofs go through.
Value penalties(Use& use, std::size_t mask, const Heads& heads, bool must_be_finite) {
  const float filter = use.number("mask_filter_value", -10000);
  Value terms;
  if (use.has(mask)) terms = where(masked_keys(use, mask, heads), Tensor::scalar(filter), Tensor::scalar(0.0F));
  if (!use.flag("unidirectional")) return terms;
  const Value tokens = extent(heads.queries, 2);
  const Value row = unsqueezed(iota(tokens), {1});
  // The last token sees every key, even if there are more keys than tokens.
  const Value is_later =
      node(op::And{}, {iota(extent(heads.keys, 2)) > plus(row, heads.past_length), row < tokens - 1});
  using Limits = std::numeric_limits<float>;
  return where(is_later, Tensor::scalar(terms || must_be_finite ? Limits::lowest() : -Limits::infinity()),
               terms ? Argument(terms) : Argument(Tensor::scalar(0.0F)));
}

struct Attended {
  Value output;
  Value logits;
};

Attended attend(Use& use, const Heads& heads, std::size_t mask, Value bias) {
  const Value products = scaled_products(heads.queries, heads.keys, use.number("scale", 0));
  const Value sum = plus(products, plus(penalties(use, mask, heads, bias || use.wants(3)), bias));
  // No operand may broadcast the result to more than the queries and keys give.
  const Value logits = reshaped(
      sum, {extent(heads.queries, 0), extent(heads.queries, 1), extent(heads.queries, 2), extent(heads.keys, 2)});
  return {.output = join_heads(matmul(softmax(logits), heads.values)), .logits = logits};
}

Heads separate_heads(const Use& use, std::int64_t count) {
  // Packed operands are [batch, tokens, heads, 2 or 3, size].
  const auto unpacked = [&](std::size_t operand, std::int64_t parts, std::int64_t part) {
    use.refuse(2);
    use.refuse(3);
    return transpose(gather(use.real(operand, {Dim(), Dim(), count, parts, Dim()}), part, 3), {0, 2, 1, 3});
  };
  if (use.rank(0, 3) == 5) {
    use.refuse(1);
    return {.queries = unpacked(0, 3, 0), .keys = unpacked(0, 3, 1), .values = unpacked(0, 3, 2)};
  }
  const Value query = use.real(0, Dims(3));
  const Value width = extent(query, 2);
  const Value bias = use.real(3, Dims(1));
  const auto heads_of = [&](Value x, const Argument& begin, const Argument& end) {
    return split_heads(bias ? x + reshaped(sliced(bias, 0, begin, end), {extent(x, 2)}) : x, count);
  };
  const Value queries = heads_of(query, 0, width);
  if (use.rank(1, 3) == 5) return {.queries = queries, .keys = unpacked(1, 2, 0), .values = unpacked(1, 2, 1)};
  require(use.has(1) && use.has(2), Fault::operands, "a query that is not packed needs a key and a value");
  if (use.rank(1, 3) == 4) {
    // These come from an encoder, and have had their bias.
    use.refuse(6);
    return {.queries = queries,
            .keys = use.real(1, {use.dim(0, 0), count, Dim(), use.dim(0, 2) / count}),
            .values = use.real(2, {use.dim(0, 0), count, use.dim(1, 2), Dim()})};
  }
  const Value key = use.real(1, {use.dim(0, 0), Dim(), use.dim(0, 2)});
  const Value value = use.real(2, {use.dim(0, 0), use.dim(1, 1), Dim()});
  return {.queries = queries,
          .keys = heads_of(key, width, width * 2),
          .values = heads_of(value, width * 2, std::numeric_limits<std::int64_t>::max())};
}

Values multi_head_attention(Use& use) {
  use.refuse(8);
  use.refuse(9);
  use.expect_both_or_neither(6, 7);
  const std::int64_t count = use.count("num_heads");
  Heads heads = separate_heads(use, count);
  if (use.has(6)) {
    const Dims dims{use.dim(0, 0), count, use.dim(6, 2), Dim()};
    heads.prepend(use.real(6, dims), use.real(7, dims));
  }
  const Attended attended = attend(use, heads, 4, use.real(5, Dims(4)));
  return {attended.output, heads.keys, heads.values, attended.logits};
}

// `projected` has the queries, the keys and the values side by side. The past and the present stack keys on values.
Values attend_to_self(Use& use, Value projected, std::size_t mask, std::size_t past, Value bias) {
  require(!use.flag("do_rotary") && !use.flag("past_present_share_buffer"), Fault::unsupported,
          "nir supports neither do_rotary nor past_present_share_buffer here");
  use.take<std::int64_t>("rotary_embedding_dim");
  const std::int64_t count = use.count("num_heads");
  const Extents widths = use.take<Extents>("qkv_hidden_sizes").value_or(Extents());
  Heads heads;
  if (widths.empty()) {
    const Value all = split_heads(projected, 3 * count);
    heads = {.queries = sliced(all, 1, 0, count),
             .keys = sliced(all, 1, count, 2 * count),
             .values = sliced(all, 1, 2 * count, 3 * count)};
  } else {
    const Dim total = widths.size() == 3 ? Dim(widths[0]) + widths[1] + widths[2] : Dim();
    require(total.is_number() && widths[0] == widths[1] && widths[0] > 0 && widths[2] > 0, Fault::attribute,
            "qkv_hidden_sizes must be three positive sizes, of which the first two are equal, but is {}",
            to_string(widths));
    const Value all = with_last(projected, 1, {*total.number()});
    heads = {.queries = split_heads(sliced(all, 2, 0, widths[0]), count),
             .keys = split_heads(sliced(all, 2, widths[0], 2 * widths[0]), count),
             .values = split_heads(sliced(all, 2, 2 * widths[0], *total.number()), count)};
  }
  if (use.has(past)) {
    const Value both = use.real(past, {2, use.dim(0, 0), count, Dim(), Dim()});
    heads.prepend(gather(both, 0), gather(both, 1));
  }
  const Value output = attend(use, heads, mask, bias).output;
  if (!use.wants(1)) return {output};
  return {output, concat({unsqueezed(heads.keys, {0}), unsqueezed(heads.values, {0})})};
}

Values attention(Use& use) {
  use.refuse(6);
  const Value product = matmul(use.real(0, Dims(3)), use.real(1, {use.dim(0, 2), Dim()}));
  return attend_to_self(use, plus(product, use.real(2, {use.dim(1, 1)})), 3, 4, use.real(5, Dims(4)));
}

Values quantized_attention(Use& use) {
  const Value projected =
      node(op::microsoft::MatMulIntegerToFloat{}, {use.shaped(0, Dims(3)), use.shaped(1, Dims(2)),
                                                   reshape(use.real(3), {}), use.real(4), use[6], use[7], use.real(2)});
  return attend_to_self(use, projected, 5, 8, {});
}

constexpr std::array attention_table{
    microsoft("Attention",
              "input:T weights:T bias?:T mask_index?:int32 past?:T attention_bias?:T past_sequence_length?:int32 -> "
              "output:T present?:T",
              "T=float32|float16|bfloat16", attention),
    microsoft("MultiHeadAttention",
              "query:T key?:T value?:T bias?:T key_padding_mask?:int32 attention_bias?:T past_key?:T past_value?:T "
              "past_sequence_length?:int32 cache_indirection?:int32 -> output:T present_key?:T present_value?:T qk?:T",
              "T=float32|float16|bfloat16", multi_head_attention),
    microsoft("QAttention",
              "input:A weight:B bias:T input_scale:T weight_scale:T mask_index?:int32 input_zero_point?:A "
              "weight_zero_point?:B past?:T -> output:T present?:T",
              "A=byte B=byte T=float32|float16", quantized_attention),
};

}  // namespace

std::span<const Function> attention_functions() { return attention_table; }

}  // namespace nir::contrib
