// The attention of generative models: grouped heads over a cache, and rotary positions.
#include <array>
#include <limits>
#include <string>

#include <nir/ops/binary.hpp>
#include <nir/ops/indexing.hpp>
#include <nir/ops/movement.hpp>

#include "nir/contrib/use.hpp"

namespace nir::contrib {
namespace {

constexpr ElementType int64 = ElementType::int64;

// Turns pairs of the first elements of each head by the angle of the token's position.
class Rotation {
 public:
  // The tables are this operand and the next. `positions` is [batch, tokens].
  Rotation(const Use& use, std::size_t tables, Value positions, bool is_interleaved)
      : cos_(at(use.shaped(tables, Dims(2)), positions)),
        sin_(at(use.shaped(tables + 1, {use.dim(tables, 0), use.dim(tables, 1)}), positions)),
        is_interleaved_(is_interleaved) {}

  Value operator()(Value heads) const {
    const Value half = extent(cos_, -1);
    const std::int64_t axis = is_interleaved_ ? -1 : -2;
    const Value pairs = with_last(sliced(heads, -1, 0, half * 2), 1, is_interleaved_ ? Sizes{half, 2} : Sizes{2, half});
    const Value a = gather(pairs, 0, axis);
    const Value b = gather(pairs, 1, axis);
    const Value turned =
        concat({unsqueezed((a * cos_) - (b * sin_), {axis}), unsqueezed((b * cos_) + (a * sin_), {axis})}, axis);
    const Value size = extent(heads, -1);
    return with_last(concat({merged(turned), sliced(heads, -1, half * 2, size)}, -1), 1, {size});
  }

 private:
  static Value at(Value table, Value positions) { return unsqueezed(widened(looked_up(table, positions)), {1}); }

  Value cos_;
  Value sin_;
  bool is_interleaved_;
};

Values rotary_embedding(Use& use) {
  use.take<float>("scale");  // which no kernel reads
  require(!use.flag("is_packed_batching"), Fault::unsupported, "nir does not support is_packed_batching");
  const std::int64_t heads = use.integer("num_heads", 0);
  const std::int64_t turned = use.integer("rotary_embedding_dim", 0);
  require(heads >= 0 && turned >= 0 && turned % 2 == 0 && (turned == 0 || heads > 0), Fault::attribute,
          "rotary_embedding_dim must be even and needs a positive num_heads, but they are {} and {}", turned, heads);
  require(turned == 0 || !certainly_different(use.dim(2, 1), turned / 2), Fault::unsupported,
          "nir needs a cos_cache half as wide as rotary_embedding_dim, {}, but it is {}", turned, use.type(2));

  const bool has_heads = use.rank(0, 3) == 4;
  const Value input = use.real(0, Dims(has_heads ? 4 : 3));
  const Value width = extent(use[2], 1) * 2;
  Value x = input;
  if (!has_heads) x = split_heads(input, heads > 0 ? Argument(heads) : Argument(extent(input, -1) / width));
  // Without rotary_embedding_dim, the tables cover a whole head.
  const Value misfit = not_equal(width, turned == 0 ? Argument(extent(x, -1)) : Argument(turned));
  const Value positions = use.rank(1, 2) < 2 ? reshaped(use[1], {1, 1}) + iota(extent(x, 2))
                                             : reshaped(use.shaped(1, Dims(2)), {extent(x, 0), extent(x, 2)});
  const Rotation rotation(use, 2, checked(positions, misfit, "the tables must be half as wide as what is turned"),
                          use.flag("interleaved"));
  return {has_heads ? rotation(x) : join_heads(rotation(x))};
}

// GroupQueryAttention. Each sequence of the batch has a length of its own, and its cache may have room to spare.
class GroupedAttention {
 public:
  static Values build(Use& use) { return GroupedAttention(use).results(); }

 private:
  enum Operand : std::uint8_t {
    query,
    key,
    value,
    past_key,
    past_value,
    seqlens_k,
    total_length,
    cos_cache,
    sin_cache,
    position_ids,
    attention_bias,
    head_sink,
    k_scale,
    v_scale
  };

  explicit GroupedAttention(Use& use) : use_(use), heads_(use.count("num_heads")), groups_(use.count("kv_num_heads")) {
    require(heads_ % groups_ == 0, Fault::attribute, "kv_num_heads must divide num_heads, but they are {} and {}",
            groups_, heads_);
    use.expect_both_or_neither(key, value);
    use.expect_both_or_neither(past_key, past_value);
    use.expect_both_or_neither(cos_cache, sin_cache);
    refuse_quantized_cache();
    split_operands();
    place_tokens();
    rotate();
  }

  void refuse_quantized_cache() {
    bool is_plain = !use_.has(past_key) || use_.type(past_key).element == use_.type(query).element;
    for (const char* name : {"k_quant_type", "v_quant_type"}) {
      is_plain = use_.take<std::string>(name).value_or("NONE") == "NONE" && is_plain;
    }
    require(is_plain, Fault::unsupported, "nir does not support a quantized cache");
    use_.take<std::int64_t>("kv_cache_bit_width");
    use_.refuse(k_scale);
    use_.refuse(v_scale);
  }

  void split_operands() {
    const Value x = use_.real(query, Dims(3));
    const std::int64_t parts = use_.has(key) ? heads_ : heads_ + (2 * groups_);
    require(use_.dim(query, 2).number().value_or(0) % parts == 0, Fault::shape,
            "the query {} does not divide into {} heads", use_.type(query), parts);
    head_size_ = use_.dim(query, 2) / parts;
    batch_ = extent(x, 0);
    tokens_ = extent(x, 1);
    q_ = split_heads(x, parts);
    if (use_.has(key)) {
      const Dims dims{use_.dim(query, 0), use_.dim(query, 1), head_size_ * groups_};
      k_ = split_heads(reshaped(use_.real(key, dims), {batch_, tokens_, extent(q_, 3) * groups_}), groups_);
      v_ = split_heads(reshaped(use_.real(value, dims), {batch_, tokens_, extent(q_, 3) * groups_}), groups_);
    } else {
      k_ = sliced(q_, 1, heads_, heads_ + groups_);
      v_ = sliced(q_, 1, heads_ + groups_, parts);
      q_ = sliced(q_, 1, 0, heads_);
    }
  }

  // The tokens of a first prompt start at 0, and may end in padding. Any others end where their sequence does.
  void place_tokens() {
    const Value lengths = reshaped(cast(use_[seqlens_k], int64), {batch_, 1}) + 1;
    total_ = reshaped(cast(use_[total_length], int64), {1});
    kept_ = use_.has(past_key) ? extent(use_.shaped(past_key, Dims(4)), 2) : total_ * 0;
    capacity_ = node(op::Max{}, {kept_, total_});
    is_prompt_ = equal(tokens_, total_);
    const Value start = where(is_prompt_, 0, lengths - tokens_);
    const Value longest = use_.has(attention_bias) ? total_ : capacity_;
    const Value is_wrong = either(either(lengths<1, lengths> longest), either(start<0, start> kept_));
    start_ = checked(start, is_wrong, "seqlens_k must fit the tokens and the cache");
    positions_ = start_ + iota(tokens_);
    slots_ = iota(capacity_);
    last_seen_ = unsqueezed(node(op::Min{}, {positions_, lengths - 1}), {1, 3});
  }

  void rotate() {
    const bool is_interleaved = use_.flag("rotary_interleaved");
    if (!use_.flag("do_rotary")) return;
    require(use_.has(cos_cache), Fault::operands, "do_rotary needs cos_cache and sin_cache");
    Value positions = positions_;
    if (use_.has(position_ids)) {
      const Value stated = reshaped(use_.shaped(position_ids, Dims(2)), {batch_, tokens_});
      // Of a first prompt, only the very first position counts.
      positions = where(is_prompt_, positions_ + sliced(merged(stated), 0, 0, 1), stated);
    }
    const Rotation rotation(use_, cos_cache, positions, is_interleaved);
    q_ = rotation(q_);
    k_ = rotation(k_);
  }

  // Each sequence's own past, then its new rows, and then zeros.
  Value cache(Operand past, Value fresh) const {
    Value rows = concat({fresh, zeros(fresh, {batch_, groups_, 1, extent(fresh, 3)})}, 2);
    if (use_.has(past)) {
      const Value old = use_.real(past, {use_.dim(query, 0), groups_, use_.dim(past_key, 2), head_size_});
      rows = concat({with_last(old, 2, {kept_, extent(old, 3)}), rows}, 2);
    }
    const Value sources = where(slots_ < start_, slots_, kept_ + node(op::Min{}, {slots_ - start_, tokens_}));
    const Value indices = expanded(unsqueezed(sources, {1, 3}), {1, groups_, 1, 1});
    return reshaped(node(op::GatherND{.batch_dims = 2}, {rows, indices}),
                    {batch_, groups_, capacity_, extent(fresh, 3)});
  }

  // The heads of a group stand one after the other, so that their keys and values need no copies.
  Value grouped(Value x) const { return reshaped(x, {batch_, groups_, tokens_ * (heads_ / groups_), extent(x, 3)}); }
  Value ungrouped(Value x) const { return reshaped(x, {batch_, heads_, tokens_, extent(x, 3)}); }

  Value logits(Value keys) {
    Value scores = ungrouped(scaled_products(grouped(q_), keys, use_.number("scale", 0)));
    if (const double cap = use_.number("softcap", 0); cap > 0) scores = tanh(scores / cap) * cap;
    if (!use_.has(attention_bias)) return scores;
    const Value bias = with_last(use_.real(attention_bias, Dims(4)), 2, {tokens_, total_});
    const Value padding = zeros(bias, {extent(bias, 0), extent(bias, 1), tokens_, capacity_ - total_});
    return ungrouped(scores + with_last(concat({bias, padding}, 3), 1, {capacity_}));
  }

  Value hidden_slots() {
    const std::int64_t window = use_.integer("local_window_size", -1);
    require(window != 0, Fault::attribute, "local_window_size must not be 0");
    return window < 0 ? slots_ > last_seen_ : either(slots_ > last_seen_, slots_ < last_seen_ - (window - 1));
  }

  // A sink is one more logit, whose share goes to no value.
  Value shares(Value masked) {
    if (!use_.flag("smooth_softmax") && !use_.has(head_sink)) return softmax(masked);
    Value sinks = zeros(masked, {batch_, heads_, tokens_, 1});
    if (use_.has(head_sink)) sinks = sinks + reshaped(use_.real(head_sink, {heads_}), {heads_, 1, 1});
    return with_last(sliced(softmax(concat({masked, sinks}, 3)), 3, 0, capacity_), 1, {capacity_});
  }

  Values results() {
    const Value keys = cache(past_key, k_);
    const Value values = cache(past_value, v_);
    const Value scores = logits(keys);
    const Value is_hidden = hidden_slots();
    const Value weights = shares(where(is_hidden, -std::numeric_limits<double>::infinity(), scores));
    const Value mixed = ungrouped(matmul(grouped(weights), values));

    const std::int64_t shown = use_.integer("qk_output", 0);
    require(!use_.wants(3) || shown == 1 || shown == 2, Fault::attribute,
            "output_qk needs a qk_output of 1 or 2, but it is {}", shown);
    const Value qk = sliced(shown == 1 ? where(is_hidden, 0, scores) : weights, 3, 0, total_);
    return {join_heads(mixed), keys, values, with_last(qk, 1, {total_})};
  }

  Use& use_;
  std::int64_t heads_;
  std::int64_t groups_;
  Dim head_size_;
  Value q_, k_, v_;
  Value batch_, tokens_, total_;
  Value kept_, capacity_;  // the rows of the past cache, and of the present one
  Value is_prompt_;
  Value start_, positions_;  // of the new tokens in their sequences: [batch, 1] and [batch, tokens]
  Value slots_, last_seen_;  // the rows of the present cache, and the last that each token sees: [batch, 1, tokens, 1]
};

constexpr Function adopted(std::string_view name, std::int64_t opset) {
  return {.schema = {.name = name, .domain = microsoft_domain}, .build = nullptr, .adopted_in = opset};
}

constexpr std::array decoder_table{
    microsoft("GroupQueryAttention",
              "query:T key?:T value?:T past_key?:C past_value?:C seqlens_k:int32 total_sequence_length:int32 "
              "cos_cache?:T sin_cache?:T position_ids?:int64 attention_bias?:T head_sink?:T k_scale?:float32 "
              "v_scale?:float32 -> output:T present_key?:T present_value?:T output_qk?:T",
              "T=float C=float|byte|float8", GroupedAttention::build),
    microsoft("RotaryEmbedding", "input:T position_ids:int64 cos_cache:T sin_cache:T -> output:T", "T=float",
              rotary_embedding),
    adopted("CausalConvWithState", 27),
    adopted("LinearAttention", 27),
};

}  // namespace

std::span<const Function> decoder_functions() { return decoder_table; }

}  // namespace nir::contrib
