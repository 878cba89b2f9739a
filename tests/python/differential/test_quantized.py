"""Quantized operators, which must agree to the bit."""

import numpy as np
from harness import differential
from windows import random_convolution, random_window

MICROSOFT = "com.microsoft"
BYTES = ["uint8", "int8"]
EXACT = {"rtol": 0, "atol": 0}


def integers(g, shape, dtype):
    return g.operand(g.array(shape, dtype, np.iinfo(dtype).min, np.iinfo(dtype).max))


def weights(g, shape, dtype):
    """Of 7 bits, since without VNNI onnxruntime saturates sums of two products."""
    return g.operand(g.array(shape, dtype, -64, 63))


def scale(g, shape=(), around=0.05):
    """Powers of two make ties common."""
    values = g.array(shape, "float32", around / 2, around * 2)
    return g.operand(2 ** np.round(np.log2(values)) if g.chance() else values, np.float32)


def quantized(g, shape, dtype):
    return [integers(g, shape, dtype), *quantization(g, dtype)]


def quantization(g, dtype, around=0.05):
    return [scale(g, around=around), integers(g, [], dtype)]


def operand_types(g):
    return g.choice([("uint8", "uint8"), ("uint8", "int8"), ("int8", "int8")])


@differential(range(10, 24), cases=20)
def test_quantize_and_dequantize(g):
    g.tolerance = EXACT
    dtype = g.choice(BYTES + ["int16", "uint16"] * (g.opset >= 21))
    shape = g.shape(1, 4, largest=9)
    attributes, parameters = {}, []
    if g.opset >= 13 and 0 not in shape and g.chance(0.7):
        axis = g.axis(len(shape))
        attributes, parameters = {"axis": axis}, [shape[axis]]
        if g.opset >= 21 and len(shape) > 1 and g.chance():
            attributes["block_size"], parameters = g.randint(2, 4), list(shape)
            parameters[axis] = -(-shape[axis] // attributes["block_size"])
    operands = [scale(g, parameters), integers(g, parameters, dtype)]
    x = g.array(shape, "int32", -640, 640).astype("float32") / 64
    g.node("QuantizeLinear", g.feed(x), *operands, **attributes)
    g.node("DequantizeLinear", integers(g, shape, dtype), *operands, **attributes)
    if g.opset >= 11 and 0 not in shape:
        g.node("DynamicQuantizeLinear", g.feed(x * np.float32(g.choice([0, 1, 0.3]))), outputs=3)


@differential(range(10, 22), cases=12)
def test_matrix_products(g):
    g.tolerance = EXACT
    left, right = operand_types(g)
    rows, depth, columns = g.randint(1, 9), g.randint(1, 40), g.randint(1, 40)
    shape, per_column = [*g.shape(0, 1, empty=0), rows, depth], g.choice([[], [columns]])
    a, a_scale, a_zero = quantized(g, shape, left)
    b, b_scale, b_zero = weights(g, [depth, columns], right), scale(g, per_column), weights(g, per_column, right)
    bias = g.maybe(g.input([columns]))
    g.node("MatMulInteger", a, b, g.maybe(a_zero), g.maybe(b_zero))
    g.node("QLinearMatMul", a, a_scale, a_zero, b, b_scale, b_zero, *quantization(g, left, around=0.5))
    g.node("MatMulIntegerToFloat", a, b, a_scale, b_scale, a_zero, b_zero, bias, domain=MICROSOFT)
    g.node("DynamicQuantizeMatMul", g.input(shape), b, b_scale, b_zero, bias, domain=MICROSOFT)


@differential([13], cases=15)
def test_qgemm(g):
    g.tolerance = EXACT
    left, right = operand_types(g)
    rows, depth, columns = g.randint(1, 9), g.randint(1, 40), g.randint(1, 40)
    swap_a, swap_b, per_column = g.randint(0, 1), g.randint(0, 1), g.choice([[], [columns]])
    a = quantized(g, [depth, rows] if swap_a else [rows, depth], left)
    b = weights(g, [columns, depth] if swap_b else [depth, columns], right)
    of_b = [scale(g, per_column), weights(g, per_column, right)]
    c = g.maybe(g.input(g.shape_within([rows, columns]), "int32", -9999, 9999))
    y = quantization(g, left, around=0.5) if g.chance() else []
    g.node("QGemm", *a, b, *of_b, c, *y, domain=MICROSOFT, transA=swap_a, transB=swap_b, alpha=g.maybe(0.7))


@differential(range(10, 22), cases=12)
def test_convolutions(g):
    left, right = operand_types(g)
    attributes, x_shape, w_shape = random_convolution(g)
    x, w, w_zero = quantized(g, x_shape, left), weights(g, w_shape, right), weights(g, [], right)
    w_scale, bias = scale(g, g.choice([[], w_shape[:1]])), g.maybe(g.input(w_shape[:1], "int32", -9999, 9999))
    g.node("QLinearConv", *x, w, w_scale, w_zero, *quantization(g, left, around=0.5), bias, **attributes)
    g.node("ConvInteger", x[0], w, x[2], w_zero, **attributes)


@differential([13], cases=12)
def test_elementwise(g):
    dtype, shape = g.choice(BYTES), g.shape(1, 3, largest=20, empty=0)
    a, b = (quantized(g, g.shape_within(shape), dtype) for _ in range(2))
    for name in ("QLinearAdd", "QLinearMul"):
        g.node(name, *a, *b, *quantization(g, dtype, around=0.1), domain=MICROSOFT)
    g.node("QLinearSigmoid", *a, *quantization(g, dtype, around=0.005), domain=MICROSOFT)
    g.node("QLinearLeakyRelu", *a, *quantization(g, dtype), domain=MICROSOFT, alpha=g.maybe(0.25))
    parts = [operand for _ in range(g.randint(1, 3)) for operand in quantized(g, shape, dtype)]
    g.node("QLinearConcat", *quantization(g, dtype), *parts, domain=MICROSOFT, axis=g.axis(len(shape)))


@differential([13], cases=10)
def test_softmax(g):
    # Rows are long and level enough to stay clear of the fault in test_departures.py.
    dtype, shape = g.choice(BYTES), [g.randint(3, 9) for _ in range(g.randint(1, 3))]
    x = [integers(g, shape, dtype), g.constant(g.uniform(0.001, 0.02), np.float32), None]
    y = [g.constant(1 / 256, np.float32), g.constant(np.iinfo(dtype).min, dtype)]
    g.node("QLinearSoftmax", *x, *y, domain=MICROSOFT, axis=g.axis(len(shape)), opset=g.choice([11, 13]))


@differential([13], cases=12)
def test_pools(g):
    dtype, channels_last = g.choice(BYTES), g.randint(0, 1)
    window, spatial = random_window(g, dilates=False)
    operands = [*quantized(g, [2, *spatial, 3] if channels_last else [2, 3, *spatial], dtype), *quantization(g, dtype)]
    window |= {"count_include_pad": g.randint(0, 1), "ceil_mode": None if "auto_pad" in window else g.randint(0, 1)}
    g.node("QLinearAveragePool", *operands, domain=MICROSOFT, channels_last=channels_last, **window)
    g.node("QLinearGlobalAveragePool", *operands, domain=MICROSOFT, channels_last=channels_last)
