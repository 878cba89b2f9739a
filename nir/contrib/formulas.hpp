#pragma once

#include <cstdint>
#include <string>
#include <vector>

#include <nir/expressions.hpp>

#include "nir/expansions/expansion.hpp"

// What the bodies share. A size is an int64[1] or a number, and arithmetic on sizes is followed by the type rules.
namespace nir::contrib {

using Sizes = std::vector<Argument>;

// A 16-bit float as float32. Anything else, also no value, stays.
Value widened(Value x);
// `x + term`, or whichever of the two is a value.
Value plus(Value x, Value term);
Value either(Value a, Value b);
// x * sigmoid(x).
Value silu(Value x);

Value extent(Value x, std::int64_t axis);
// 0, 1, ... up to before a size.
Value iota(Value size);
Value reshaped(Value x, const Sizes& sizes);
// With its last `count` dimensions replaced.
Value with_last(Value x, std::int64_t count, const Sizes& sizes);
// With its last two dimensions as one.
Value merged(Value x);
Value unsqueezed(Value x, const Extents& axes);
Value expanded(Value x, const Sizes& sizes);
// Zeros of the type of `like`.
Value zeros(Value like, const Sizes& sizes);
Value sliced(Value x, std::int64_t axis, const Argument& begin, const Argument& end);
Value reduced_sum(Value x, std::int64_t axis);

// From [batch, spatial..., channels] to [batch, channels, spatial...], and back. The rank must be known.
Value channels_first(Value x);
Value channels_last(Value x);

// [batch, tokens, heads * size] as [batch, heads, tokens, size], and back.
Value split_heads(Value x, const Argument& heads);
Value join_heads(Value x);
// Each query times each key, and times `scale`, where 0 stands for the inverse root of their size.
Value scaled_products(Value queries, Value keys, float scale);

// The integers `x`, in a node that fails a run wherever `is_wrong` holds. The node is named after the rule.
Value checked(Value x, Value is_wrong, const std::string& rule);
// Gather along the first axis, where no index counts from the end.
Value looked_up(Value table, Value indices);

}  // namespace nir::contrib
