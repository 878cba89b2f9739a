"""Generators of onnxruntime's own operators, for the differential tests and as the fuzzer's seeds.

Each adds its operator to a RandomGraph.
"""

import ml_dtypes
import numpy as np

MICROSOFT = "com.microsoft"


def reals(g, *shape):
    return g.operand(g.array(shape, low=-1, high=1))


def sometimes(g, make, *arguments):
    return make(g, *arguments) if g.chance() else None


def codes(g, shape, dtype="uint8"):
    return g.array(shape, dtype, -128, np.iinfo(dtype).max)


def scales(g, *shape):
    return g.constant(g.array(shape, low=0.005, high=0.02))


def grouped_lengths(g, tokens):
    """The batch's lengths, the total, and the rows of the past cache: for a first prompt, a later one, or one token."""
    if g.chance(0.35):
        return [g.randint(1, tokens) for _ in range(g.randint(1, 3))], tokens, g.choice([None, 0, tokens + 2])
    past = g.randint(1, 6)
    others = [g.randint(1, past + 1) for _ in range(g.randint(0, 2))] if tokens == 1 else []
    return [past + tokens, *others], past + tokens, g.choice([past, past, past + tokens + 2])


def group_query_attention(g):
    groups, size, tokens = g.randint(1, 2), g.choice([16, 32]), g.choice([1, g.randint(2, 5)])
    heads = groups * g.randint(1, 3)
    lengths, total, kept = grouped_lengths(g, tokens)
    batch = len(lengths)
    if g.chance():
        qkv = [g.input([batch, tokens, count * size], low=-1, high=1) for count in (heads, groups, groups)]
    else:
        qkv = [g.input([batch, tokens, (heads + 2 * groups) * size], low=-1, high=1), None, None]
    past = [None if kept is None else g.input([batch, groups, kept, size], low=-1, high=1) for _ in range(2)]
    attributes = {
        "scale": g.maybe(0.4),
        "softcap": g.maybe(0.7),
        "local_window_size": g.maybe(g.randint(1, 4)),
        "smooth_softmax": g.maybe(1),
    }
    rotary = [None] * 3
    if g.chance():
        half = g.choice([8, size // 2])
        positions = g.operand(g.array([batch, tokens], "int64", 0, 10)) if g.chance() else None
        rotary = [reals(g, 16, half), reals(g, 16, half), positions]
        attributes |= {"do_rotary": 1, "rotary_interleaved": g.maybe(1)}
    has_room = kept is not None and kept > total
    bias = None if has_room else sometimes(g, reals, g.choice([1, batch]), g.choice([1, heads]), tokens, total)
    is_padded = min(lengths) < tokens
    shown = None if has_room or min(lengths) < total else g.maybe(g.randint(1, 2))
    sizes = [g.operand(np.array(lengths) - 1, "int32"), g.operand(g.choice([total, [total]]), "int32")]
    attributes |= {"num_heads": heads, "kv_num_heads": groups, "qk_output": shown}
    operands = [*qkv, *past, *sizes, *rotary, bias, sometimes(g, reals, heads)]
    results = g.node("GroupQueryAttention", *operands, outputs=4 if shown else 3, domain=MICROSOFT, **attributes)
    if is_padded:
        # For padding, onnxruntime reads memory that it has not written.
        is_token = np.arange(tokens)[:, None] < np.array(lengths)[:, None, None]
        g.node("Where", g.constant(is_token), results[0], g.constant(0, "float32"))


def rotary_embedding(g):
    batch, tokens, heads, size = g.randint(1, 3), g.randint(1, 4), g.randint(1, 3), 2 * g.randint(1, 5)
    turned = g.maybe(2 * g.randint(1, size // 2))
    x = g.input(g.choice([[batch, tokens, heads * size], [batch, heads, tokens, size]]))
    positions = g.operand(g.array(g.choice([[1], [batch, tokens]]), "int64", 0, 5))
    tables = [reals(g, 10, (turned or size) // 2) for _ in range(2)]
    attributes = {"rotary_embedding_dim": turned, "num_heads": heads if turned else g.maybe(heads)}
    g.node("RotaryEmbedding", x, positions, *tables, domain=MICROSOFT, interleaved=g.maybe(1), **attributes)


def key_mask(g, batch, tokens, total, forms):
    """Each token sees the first key, since float32 leaves little of the logits of one that sees none."""
    form = g.choice([None, *forms])
    if form in ("ends", "starts"):
        ends = g.array([batch], "int32", 1, total)
        return g.operand(np.concatenate([ends, ends // 2]) if form == "starts" else ends)
    if form is None:
        return None
    mask = g.array([batch, total] if form == "keys" else [batch, tokens, total], "int32", 0, 1)
    mask[..., 0] = 1
    return g.operand(mask)


def attention_attributes(g, heads):
    return {"num_heads": heads, "scale": g.maybe(0.4), "mask_filter_value": g.maybe(-2.0), "unidirectional": g.maybe(1)}


def multi_head_attention(g):
    batch, tokens, heads, size = g.randint(1, 3), g.randint(1, 4), g.randint(1, 3), g.randint(1, 8)
    form = g.choice(["plain", "past", "cross"])
    keys, past = (tokens, g.randint(1, 4)) if form == "past" else (g.randint(1, 5), 0)
    value_size = g.choice([size, g.randint(1, 8)]) if form == "plain" else size
    query = reals(g, batch, tokens, heads * size)
    if form == "cross":
        pair = [reals(g, batch, heads, keys, size) for _ in range(2)]
    else:
        pair = [reals(g, batch, keys, heads * size), reals(g, batch, keys, heads * value_size)]
    operands = [
        sometimes(g, reals, heads * (2 * size + value_size)),
        key_mask(g, batch, tokens, past + keys, ["ends", "keys", "pairs"]),
        sometimes(g, reals, g.choice([1, batch]), g.choice([1, heads]), tokens, past + keys),
        *(reals(g, batch, heads, past, size) if past else None for _ in range(2)),
    ]
    outputs = g.randint(3, 4) if past else 1
    attributes = attention_attributes(g, heads)
    results = g.node("MultiHeadAttention", query, *pair, *operands, outputs=outputs, domain=MICROSOFT, **attributes)
    if outputs == 4:
        g.float_results.add(results[3])


def self_attention_operands(g, batch, tokens, heads, size):
    """The attributes, the mask, the past, and the number of keys."""
    attributes = attention_attributes(g, heads)
    past = g.choice([0, g.randint(1, 4)])
    forms = ["ends", "keys", "pairs"] + ["starts"] * (not attributes["unidirectional"])
    mask = key_mask(g, batch, tokens, past + tokens, forms)
    return attributes, mask, reals(g, 2, batch, heads, past, size) if past else None, past + tokens


def attention(g):
    batch, tokens, heads, size, width = (g.randint(1, most) for most in (3, 4, 3, 8, 12))
    attributes, mask, past, total = self_attention_operands(g, batch, tokens, heads, size)
    widths = [heads * size] * 3
    if not past and g.chance():
        widths[2] = heads * g.randint(1, 8)
        attributes["qkv_hidden_sizes"] = widths
    operands = [reals(g, batch, tokens, width), reals(g, width, sum(widths)), reals(g, sum(widths)), mask, past]
    bias = None if past else sometimes(g, reals, g.choice([1, batch]), heads, tokens, total)
    g.node("Attention", *operands, bias, outputs=2 if past else 1, domain=MICROSOFT, **attributes)


def quantized_attention(g):
    batch, tokens, heads, size, width = (g.randint(1, most) for most in (3, 4, 3, 8, 12))
    attributes, mask, past, _ = self_attention_operands(g, batch, tokens, heads, size)
    columns = [3 * heads * size]
    each = g.choice([[], columns])
    operands = [g.feed(codes(g, [batch, tokens, width])), g.constant(codes(g, [width, *columns])), reals(g, *columns)]
    zero_points = [g.constant(g.array(shape, "uint8", 120, 130)) for shape in ([], each)]
    operands += [g.constant(0.005, "float32"), scales(g, *each), mask, *zero_points, past]
    g.node("QAttention", *operands, outputs=2 if past else 1, domain=MICROSOFT, **attributes)


def linear_attention(g):
    batch, tokens, heads, size = (g.randint(1, 3) for _ in range(4))
    rule = g.choice(["linear", "gated", "delta", "gated_delta"])
    operands = [reals(g, batch, tokens, heads * size) for _ in range(3)]
    operands.append(sometimes(g, reals, batch, heads, size, size))
    operands += [reals(g, batch, tokens, heads) if part in rule else None for part in ("gated", "delta")]
    attributes = {"q_num_heads": heads, "kv_num_heads": heads, "update_rule": rule, "scale": g.maybe(0.5)}
    g.node("LinearAttention", *operands, outputs=2, domain=MICROSOFT, **attributes)


def causal_conv_with_state(g):
    batch, channels, length, taps = g.randint(1, 3), g.randint(1, 4), g.randint(1, 5), g.randint(2, 4)
    operands = [reals(g, batch, channels, length), g.constant(g.array([channels, 1, taps]))]
    operands += [sometimes(g, reals, channels), sometimes(g, reals, batch, channels, taps - 1)]
    attributes = {"activation": g.maybe("silu"), "ndim": g.maybe(1)}
    g.node("CausalConvWithState", *operands, outputs=2, domain=MICROSOFT, **attributes)


def simplified_layer_normalization(g):
    shape = g.shape(1, 4, empty=0)
    axis = g.axis(len(shape))
    operands = [g.input(shape), reals(g, *shape[axis:])]
    g.node("SimplifiedLayerNormalization", *operands, outputs=g.randint(1, 2), axis=axis, epsilon=g.maybe(0.1))


def skip_simplified_layer_normalization(g):
    shape = g.shape(3, 3, empty=0)
    skip = reals(g, *g.choice([shape, shape[1:], [1, *shape[1:]]]))
    operands = [g.input(shape), skip, reals(g, shape[-1]), sometimes(g, reals, shape[-1])]
    g.node("SkipSimplifiedLayerNormalization", *operands, domain=MICROSOFT, epsilon=g.maybe(0.1))
    if g.chance():
        g.nodes[-1].output.extend(["", "", "sum"])


def embedding_operands(g, make_table):
    """The first eight operands, and the shape of the ids."""
    shape, width = [g.randint(1, 3), g.randint(1, 5)], g.randint(3, 9)
    segments = g.input(shape, "int32", 0, 1) if g.chance() else None
    tables = [make_table(7, width), make_table(6, width), segments and make_table(2, width)]
    mask = g.input(shape, "int32", 0, 1) if g.chance() else None
    return [g.input(shape, "int32", 0, 6), segments, *tables, make_table(width), make_table(width), mask], shape


def embed_layer_normalization(g):
    operands, shape = embedding_operands(g, lambda *shape: g.constant(g.array(shape)))
    positions = g.input(g.choice([shape, [1, shape[1]]]), "int32", 0, 5) if g.chance() else None
    attributes = {"epsilon": g.maybe(0.1), "mask_index_type": g.maybe(1)}
    g.node("EmbedLayerNormalization", *operands, positions, outputs=g.randint(2, 3), domain=MICROSOFT, **attributes)


def quantized_embed_layer_normalization(g):
    dtype = g.choice(["int8", "uint8"])
    operands, _ = embedding_operands(g, lambda *shape: g.constant(codes(g, shape, dtype)))
    tables = operands[2:7]
    operands += [table and scales(g) for table in tables]
    operands += [table and g.constant(codes(g, [], dtype)) for table in tables]
    g.node("QEmbedLayerNormalization", *operands, outputs=2, domain=MICROSOFT, epsilon=g.maybe(0.1))


def gather_block_quantized(g):
    shape, block = g.shape(2, 3, empty=0), g.choice([16, 32])
    bits = g.choice([None, 4, 8])
    axis, blocked = (0, len(shape) - 1) if bits else (g.axis(len(shape)), g.axis(len(shape)))
    shape[blocked] = 2 * g.randint(1, 40)
    blocks = list(shape)
    blocks[blocked] = -(-shape[blocked] // block)
    if bits:
        data, zero_points = (codes(g, [*dims[:-1], -(-dims[-1] * bits // 8)]) for dims in (shape, blocks))
    else:
        dtype, low = g.choice([(ml_dtypes.int4, -8), (ml_dtypes.uint4, 0)])
        data, zero_points = (g.array(dims, "int8", low, low + 15).astype(dtype) for dims in (shape, blocks))
    indices = g.input(g.shape(1, 2, empty=0), g.choice(["int32", "int64"]), -shape[axis], shape[axis] - 1)
    # onnxruntime overlooks the half byte that ends a row with an odd number of zero points.
    has_zero_points = g.chance() and not (bits == 4 and blocks[-1] % 2)
    operands = [g.constant(data), indices, scales(g, *blocks), g.constant(zero_points) if has_zero_points else None]
    attributes = {"bits": bits, "block_size": block, "gather_axis": axis, "quantize_axis": blocked}
    g.node("GatherBlockQuantized", *operands, domain=MICROSOFT, **attributes)


def matmul_n_bits(g):
    bits, block = g.choice([2, 4, 4, 8]), g.choice([16, 32, 64, 128])
    depth, columns = (
        g.choice([g.randint(1, 300), block * g.randint(1, 3)]),
        g.choice([g.randint(1, 9), g.randint(40, 110)]),
    )
    blocks = -(-depth // block)
    b = g.constant(g.array([columns, blocks, block * bits // 8], "uint8", 0, 255))
    scales = g.constant(g.array([columns, blocks], "float32", 0, 2.0**-bits))
    zero_points = g.maybe(g.array([columns, -(-blocks * bits // 8)], "uint8", 0, 255))
    if bits == 4 and g.chance(0.3):
        zero_points = g.array([columns, blocks], "float32", 0, 15)
    a = g.input([*g.shape(1, 2, empty=0), depth], low=-1, high=1)
    zero_points = None if zero_points is None else g.constant(zero_points)
    bias = g.constant(g.array([columns])) if g.chance() else None
    # With zero points, even a g_idx that changes nothing changes onnxruntime's result.
    is_reordered = bits == 4 and zero_points is None and depth % 8 == 0
    groups = g.constant(g.array([depth], "int32", 0, blocks - 1)) if is_reordered else None
    attributes = {"K": depth, "N": columns, "bits": bits, "block_size": block}
    g.node("MatMulNBits", a, b, scales, zero_points, groups, bias, domain=MICROSOFT, **attributes)


def matmul_bnb4(g):
    depth, columns, block = g.randint(1, 40), g.randint(1, 5), g.choice([16, 32])
    weights = [g.constant(codes(g, [-(-depth * columns // 2)])), reals(g, -(-depth * columns // block))]
    attributes = {"K": depth, "N": columns, "block_size": block, "quant_type": g.randint(0, 1)}
    g.node("MatMulBnb4", g.input([*g.shape(1, 2, empty=0), depth]), *weights, domain=MICROSOFT, **attributes)


def mixture_operands(g, hidden, activations):
    """The input and the logits, the number of experts, how many outputs make an activation, and the attributes."""
    tokens, experts, activation = g.shape(1, 2, empty=0), g.randint(1, 4), g.choice(activations)
    attributes = {"k": g.randint(1, experts), "activation_type": activation, "normalize_routing_weights": g.maybe(1)}
    if activation == "swiglu":
        attributes |= {"swiglu_fusion": 1, "swiglu_limit": g.maybe(0.8)}
        attributes |= {"activation_alpha": g.maybe(1.702), "activation_beta": g.maybe(1.0)}
    operands = [reals(g, *tokens, hidden), reals(g, int(np.prod(tokens)), experts)]
    return operands, experts, 2 if activation == "swiglu" else 1, attributes


def moe(g):
    hidden, inner = g.randint(1, 9), g.randint(1, 9)
    operands, experts, width, attributes = mixture_operands(g, hidden, ["relu", "gelu", "silu", "identity", "swiglu"])
    for outputs, inputs in ((inner * width, hidden), (hidden, inner)):
        operands += [reals(g, experts, outputs, inputs), sometimes(g, reals, experts, outputs)]
    g.node("MoE", *operands, domain=MICROSOFT, **attributes)


def quantized_moe(g):
    bits, block = g.choice([4, 8]), g.maybe(16)
    # onnxruntime takes a row of one block as having no blocks, whatever the shape of its zero points.
    hidden, inner = 16 * g.randint(2, 3), 16 * g.randint(2, 3)
    operands, experts, width, attributes = mixture_operands(g, hidden, ["relu", "gelu", "silu", "swiglu", "swiglu"])
    zero_points = []
    for outputs, inputs in ((inner * width, hidden), (hidden, inner)):
        each = [experts, outputs, inputs // block] if block else [experts, outputs]
        operands += [g.constant(codes(g, [experts, outputs, inputs * bits // 8]))]
        operands += [g.constant(g.array(each, low=0, high=2.0**-bits)), sometimes(g, reals, experts, outputs)]
        zero_points.append(g.constant(codes(g, [*each[:-1], -(-each[-1] * bits // 8)])) if g.chance() else None)
    tokens = len({**g.feeds, **g.constants}[operands[1]])
    weights = g.input([tokens, experts], low=0.1, high=1) if g.chance(0.3) else None
    operands += [None, None, None, *zero_points, None, weights]
    g.node("QMoE", *operands, domain=MICROSOFT, expert_weight_bits=bits, block_size=block, **attributes)


def quantizers(g):
    dtype, shape = g.choice(["int8", "uint8", "int16", "uint16"]), g.shape(1, 3, empty=0)
    axis = g.maybe(g.axis(len(shape)))
    each = [] if axis is None else [shape[axis]]
    parameters = [scales(g, *each), g.constant(g.array(each, dtype, -9, 9))]
    quantized = g.node("QuantizeLinear", g.input(shape), *parameters, domain=MICROSOFT, axis=axis)
    g.node("DequantizeLinear", quantized, *parameters, domain=MICROSOFT, axis=axis)


def qlinear_where(g):
    dtype, shape = g.choice(["int8", "uint8"]), g.shape(1, 3, empty=0)
    x, y, result = ([scales(g), g.constant(codes(g, [], dtype))] for _ in range(3))
    a, b = (g.feed(codes(g, g.shape_within(shape), dtype)) for _ in range(2))
    g.node("QLinearWhere", g.input(shape, "bool"), a, *g.choice([x, result]), b, *y, *result, domain=MICROSOFT)


def window_attributes(g, rank):
    kernel = [g.randint(1, 3) for _ in range(rank)]
    pads = [g.randint(0, size - 1) for size in kernel * 2]
    return {"kernel_shape": kernel, "pads": g.maybe(pads), "strides": g.maybe([g.randint(1, 2)] * rank)}


def qlinear_conv(g):
    rank, group, depth, is_last = g.randint(1, 3), g.randint(1, 2), g.randint(1, 3), g.chance(0.8)
    window, filters = window_attributes(g, rank), group * g.randint(1, 3)
    image = [g.randint(3, 6) for _ in range(rank)]
    x = g.feed(codes(g, [2, *image, group * depth] if is_last else [2, group * depth, *image]))
    weights = g.constant(codes(g, [filters, depth, *window["kernel_shape"]]))
    zero = g.constant(128, "uint8")
    operands = [x, scales(g), zero, weights, scales(g, *g.choice([[], [filters]])), zero, g.constant(0.1, "float32")]
    operands += [zero, g.constant(g.array([filters], "int32", -999, 999)) if g.chance() else None]
    g.node("QLinearConv", *operands, domain=MICROSOFT, channels_last=int(is_last), group=group, **window)


def nhwc_max_pool(g):
    rank = g.randint(1, 3)
    x = g.feed(codes(g, [2, *(g.randint(3, 6) for _ in range(rank)), g.randint(1, 4)], g.choice(["int8", "uint8"])))
    g.node("NhwcMaxPool", x, domain=MICROSOFT, **window_attributes(g, rank))


def dynamic_quantize_lstm(g):
    direction = g.choice(["forward", "reverse", "bidirectional"])
    count, steps, batch = 1 + (direction == "bidirectional"), g.randint(1, 3), g.randint(1, 2)
    features, hidden = g.randint(1, 4), g.randint(1, 4)
    each = g.choice([[count], [count, 4 * hidden]])
    operands = [reals(g, steps, batch, features)]
    operands += [g.constant(g.array([count, depth, 4 * hidden], "int8", -63, 63)) for depth in (features, hidden)]
    operands += [sometimes(g, reals, count, 8 * hidden), None]
    operands += [sometimes(g, reals, count, batch, hidden), sometimes(g, reals, count, batch, hidden), None]
    for _ in range(2):
        operands += [scales(g, *each), g.constant(np.zeros(each, "int8"))]
    g.node("DynamicQuantizeLSTM", *operands, outputs=3, domain=MICROSOFT, hidden_size=hidden, direction=direction)


# onnxruntime has no CPU kernels for the following. Each generator adds the operator, or else what it is documented as.
def packed_attention(g, is_fused=True):
    parts = [g.array([2, 4, 3, 5], low=-1, high=1) for _ in range(3)]
    operands = [part.reshape(2, 4, 15) for part in parts]
    packed = g.choice([[np.stack(parts, 3)], [operands[0], np.stack(parts[1:], 3)]])
    g.node("MultiHeadAttention", *map(g.feed, packed if is_fused else operands), domain=MICROSOFT, num_heads=3)


def group_norm(g, is_fused=True):
    x, gamma, beta, activation = g.input([2, 3, 4, 6]), reals(g, 6), reals(g, 6), g.randint(0, 1)
    terms = [g.array(g.choice([[2, 6], [2, 1, 1, 6], [2, 3, 4, 6]])), g.array([6])] if g.chance(0.7) else []
    if is_fused:
        name = "SkipGroupNorm" if terms else "GroupNorm"
        g.node(name, x, gamma, beta, *map(g.feed, terms), domain=MICROSOFT, groups=2, activation=activation)
        return
    for term in terms:
        x = g.node("Add", x, g.feed(term[:, None, None] if term.ndim == 2 else term))
    y = g.node("GroupNormalization", g.node("Transpose", x, perm=[0, 3, 1, 2]), gamma, beta, num_groups=2)
    g.node("Transpose", g.node("Mul", y, g.node("Sigmoid", y)) if activation else y, perm=[0, 2, 3, 1])


def biases(g, is_fused=True):
    x, weights, skip = g.input([2, 3, 4]), reals(g, 4, 6), reals(g, 2, 3, 3)
    first, second, third = reals(g, 6), reals(g, 6), reals(g, 3)
    if is_fused:
        y = g.node("GemmFastGelu", x, weights, first, domain=MICROSOFT)
        g.node("BiasAdd", g.node("BiasSplitGelu", y, second, domain=MICROSOFT), third, skip, domain=MICROSOFT)
        return
    y = g.node("Gelu", g.node("Add", g.node("MatMul", x, weights), first), approximate="tanh")
    left, right = g.node("Split", g.node("Add", y, second), outputs=2, axis=2, num_outputs=2)
    g.node("Sum", g.node("Mul", left, g.node("Gelu", right)), third, skip)


def nhwc_conv(g, is_fused=True):
    operands, window = [g.input([2, 5, 6, 4]), reals(g, 6, 2, 3, 2)], {"group": 2, "pads": [1, 0, 0, 1]}
    bias = reals(g, 6)
    if is_fused:
        g.node("NhwcConv", *operands, bias, domain=MICROSOFT, **window)
        return
    y = g.node("Conv", *(g.node("Transpose", operand, perm=[0, 3, 1, 2]) for operand in operands), bias, **window)
    g.node("Transpose", y, perm=[0, 2, 3, 1])


def channel_blocks(g):
    """Only a seed. The tests take these operators from onnxruntime's optimizer."""
    domain = "com.microsoft.nchwc"
    x = g.node("ReorderInput", g.input([1, 4, 3, 3]), domain=domain)
    x = g.node("Conv", x, reals(g, 8, 8, 1, 1), reals(g, 8), x, domain=domain, activation="Relu")
    x = g.node(g.choice(["MaxPool", "AveragePool"]), x, domain=domain, kernel_shape=[2, 2])
    x = g.node("Upsample", x, domain=domain, scales=[1, 1, 2, 2])
    g.node("ReorderOutput", g.node("GlobalMaxPool", x, domain=domain), domain=domain, channels=5)


WITHOUT_KERNEL = [packed_attention, group_norm, biases, nhwc_conv]
# With how many graphs of each are compared.
CASES = {
    group_query_attention: 48,
    rotary_embedding: 12,
    multi_head_attention: 24,
    attention: 18,
    quantized_attention: 9,
    linear_attention: 9,
    causal_conv_with_state: 6,
    simplified_layer_normalization: 6,
    skip_simplified_layer_normalization: 6,
    embed_layer_normalization: 9,
    quantized_embed_layer_normalization: 6,
    gather_block_quantized: 21,
    matmul_n_bits: 36,
    matmul_bnb4: 6,
    moe: 15,
    quantized_moe: 21,
    quantizers: 6,
    qlinear_where: 6,
    qlinear_conv: 9,
    nhwc_max_pool: 6,
    dynamic_quantize_lstm: 9,
}
SEEDS = [*CASES, *WITHOUT_KERNEL, channel_blocks]
