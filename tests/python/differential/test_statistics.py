"""Reductions, normalizations and generators."""

from harness import differential
from onnx import numpy_helper
from random_graph import FLOATS, NUMBERS, element_number

OPSETS = range(7, 26)
WIDE = [*FLOATS, "int32", "int64"]


def add_reduction(g, name, x, shape):
    # onnxruntime ignores negative axes and noop_with_empty_axes for an empty tensor: see test_departures.py.
    axes = g.axes(len(shape), negative=g.opset >= 11 and 0 not in shape)
    keepdims = g.maybe(g.randint(0, 1))
    if g.opset >= (13 if name == "ReduceSum" else 18):
        operand = g.operand(axes, "int64") if axes or g.chance() else None
        noop = g.maybe(g.randint(0, 1))
        g.node(name, x, operand, keepdims=keepdims, noop_with_empty_axes=None if 0 in shape else noop)
    else:
        g.node(name, x, axes=axes or None, keepdims=keepdims)


@differential(OPSETS, cases=40)
def test_reductions(g):
    shape = g.shape(1, 2, largest=70) if g.chance(0.3) else g.shape()
    dtype = g.choice(WIDE)
    x = g.input(shape, dtype, 0, 4)
    for name in ["ReduceSum", "ReduceSumSquare", "ReduceL1"]:
        add_reduction(g, name, x, shape)
    if 0 not in shape:
        for name in ["ReduceMax", "ReduceMin", "ReduceMean", "ReduceL2"]:
            add_reduction(g, name, g.input(shape, dtype, -9, 9), shape)
        add_reduction(g, "ReduceProd", g.input(shape, dtype, -1, 1), shape)


@differential(OPSETS, cases=15)
def test_logarithmic_reductions(g):
    shape = g.shape()
    add_reduction(g, "ReduceLogSum", g.input(shape, "float32", 0, 4), shape)
    add_reduction(g, "ReduceLogSumExp", g.input(shape, "float32", -200, 200), shape)


@differential(OPSETS, cases=20)
def test_positions_of_extremes(g):
    shape = g.shape(min_rank=1, empty=0)
    x = g.feed(g.array(shape, "int8", 0, 3).astype(g.choice([*FLOATS, "int32", "uint8"])))
    for name in ["ArgMax", "ArgMin"]:
        axis = g.maybe(g.axis(len(shape), negative=g.opset >= 11))
        last = g.randint(0, 1) if g.opset >= 12 else None
        g.node(name, x, axis=axis, keepdims=g.maybe(0), select_last_index=last)


@differential(range(11, 26), cases=12)
def test_cumulative_sum(g):
    shape = g.shape(min_rank=1)
    axis = g.operand(g.axis(len(shape)), g.choice(["int32", "int64"]))
    g.node("CumSum", g.input(shape, g.choice(WIDE)), axis, exclusive=g.maybe(1), reverse=g.maybe(1))


@differential(OPSETS, cases=20)
def test_top_k(g):
    shape = g.shape(1, 3, largest=9, empty=0)
    axis = g.axis(len(shape), negative=g.opset >= 11)
    k = g.randint(1, shape[axis])
    x = g.feed(g.array(shape, "int8").astype(g.dtype("TopK", WIDE)))
    if g.opset >= 10:
        g.node("TopK", x, g.operand([k], "int64"), axis=axis, largest=g.maybe(0) if g.opset >= 11 else None, outputs=2)
    else:
        g.node("TopK", x, k=k, axis=axis, outputs=2)


@differential(OPSETS, cases=25)
def test_softmax(g):
    shape = g.shape(2, 2, largest=70) if g.chance(0.3) else g.shape(min_rank=2)
    x = g.input(shape, "float32", -30, 30)
    for name in ["Softmax", "LogSoftmax", "Hardmax"]:
        g.node(name, x, axis=g.maybe(g.axis(len(shape), negative=g.opset >= 11)))


@differential(OPSETS, cases=20)
def test_batch_normalization(g):
    shape = g.shape(min_rank=2, empty=0)
    dtype = g.choice(FLOATS)
    operands = [g.input(shape, dtype), *(g.input(shape[1:2], dtype, low) for low in [-4, -4, -4, 0.1])]
    if g.opset >= 14 and g.chance():
        shape[0] += 3
        operands[0] = g.input(shape, dtype)
        g.node("BatchNormalization", *operands, training_mode=1, momentum=g.maybe(0.6), epsilon=0.1, outputs=3)
    else:
        g.node("BatchNormalization", *operands, epsilon=g.maybe(0.1))


@differential(OPSETS, cases=15)
def test_channel_normalizations(g):
    groups = g.randint(1, 3)
    shape = [g.randint(1, 3), groups * g.randint(1, 3), g.randint(2, 6), g.randint(3, 6)]
    x, scale, bias = g.input(shape), g.input(shape[1:2]), g.input(shape[1:2])
    g.node("InstanceNormalization", x, scale, bias, epsilon=g.maybe(0.1))
    g.node("LRN", x, size=g.choice([1, 3, 5]), alpha=g.maybe(0.5), beta=g.maybe(0.3), bias=g.maybe(2.0))
    g.node("LpNormalization", x, axis=g.maybe(g.axis(4)), p=g.maybe(1))
    if g.opset >= 9:
        g.node("MeanVarianceNormalization", x, axes=g.maybe([2, 3]))
    if g.opset >= 21:
        g.node("GroupNormalization", x, scale, bias, num_groups=groups, epsilon=g.maybe(0.1))


@differential(range(17, 26), cases=20)
def test_layer_normalizations(g):
    shape = [*g.shape(0, 3, empty=0), g.randint(4, 40)]
    axis = g.axis(len(shape))
    x, scale = g.input(shape), g.input(shape[axis:])
    bias = g.maybe(g.input(shape[axis:]))
    g.node("LayerNormalization", x, scale, bias, axis=axis, epsilon=g.maybe(0.1), outputs=g.randint(1, 3))
    if g.opset >= 23:
        g.node("RMSNormalization", x, scale, axis=axis, epsilon=g.maybe(0.1))


@differential([17], cases=10)
def test_skip_layer_normalization(g):
    shape = [g.randint(1, 3), g.randint(1, 4), g.randint(4, 40)]
    gamma, beta, bias = (g.input(shape[-1:]) for _ in range(3))
    skip = g.input(g.choice([shape, shape[1:], [1, *shape[1:]]]))
    operands = g.input(shape), skip, gamma, g.maybe(beta), g.maybe(bias)
    g.node("SkipLayerNormalization", *operands, outputs=4, domain="com.microsoft")
    g.nodes[-1].output[1:3] = ["", ""]  # onnxruntime never writes the statistics


@differential(range(11, 26), cases=25)
def test_generators(g):
    dtype = g.choice([*WIDE, "int16"])
    step = g.choice([-3, -1, 1, 2]) * (g.choice([1, 0.25]) if dtype in FLOATS else 1)
    g.node("Range", *(g.operand(value, dtype) for value in [g.randint(-9, 9), g.randint(-9, 9), step]))
    value = numpy_helper.from_array(g.array([1], g.choice([*NUMBERS, "bool"])))
    g.node("ConstantOfShape", g.operand(g.shape(), "int64"), value=g.maybe(value))
    g.node(
        "EyeLike", g.input(g.shape(2, 2)), k=g.maybe(g.randint(-5, 5)), dtype=g.maybe(element_number(g.choice(WIDE)))
    )


@differential(OPSETS, cases=8)
def test_dropout_outside_training(g):
    x = g.input(g.shape())
    if g.opset >= 12:
        g.node("Dropout", x, g.maybe(g.constant(0.3, "float32")), g.maybe(g.constant(False)), outputs=g.randint(1, 2))
    else:
        g.node("Dropout", x, ratio=g.maybe(0.3))
