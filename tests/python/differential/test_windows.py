"""Convolutions and pools."""

import numpy as np
import pytest
from harness import differential
from windows import random_convolution, random_window

from support.small_models import from_text

OPSETS = range(7, 23)
ACTIVATIONS = {"Relu": None, "Tanh": None, "LeakyRelu": [0.2], "Clip": [-1.0, 0.5], "HardSigmoid": [0.3, 0.4]}


def small(g, shape):
    return g.input(shape, low=-1, high=1)


@differential(OPSETS, cases=20)
def test_conv(g):
    attributes, x, w = random_convolution(g)
    operands = [small(g, x), small(g, w), small(g, w[:1]) if g.chance() else None]
    y = g.node("Conv", *operands, **attributes)
    g.node("Identity", y)
    attributes["activation"], attributes["activation_params"] = g.choice(list(ACTIVATIONS.items()))
    g.node("FusedConv", *operands, g.maybe(y), domain="com.microsoft", **attributes)


@differential(range(11, 23), cases=20)
def test_conv_transpose(g):
    attributes, x, w = random_convolution(g)
    strides = attributes["strides"] or [1] * (len(x) - 2)
    x = [x[0], w[0], *(max(size // 2, kernel) for size, kernel in zip(x[2:], w[2:], strict=True))]
    if "auto_pad" not in attributes:
        attributes["output_padding"] = g.maybe([g.randrange(stride) for stride in strides])
        if g.chance(0.3):
            axes = zip(x[2:], strides, w[2:], strict=True)
            attributes["output_shape"] = [(size - 1) * stride + g.randint(1, kernel) for size, stride, kernel in axes]
    bias = small(g, [w[1] * attributes["group"]]) if g.chance() else None
    g.node("ConvTranspose", small(g, x), small(g, w), bias, **attributes)


@differential(range(19, 23), cases=6)
def test_deform_conv(g):
    groups, offset_groups, kernel = g.randint(1, 2), g.randint(1, 2), [g.randint(1, 3), g.randint(1, 3)]
    outputs, taps = [g.randint(2, 4), g.randint(2, 4)], offset_groups * kernel[0] * kernel[1]
    x = small(g, [2, 4, *(size + extra - 1 for size, extra in zip(outputs, kernel, strict=True))])
    offset, mask = g.input([2, 2 * taps, *outputs], low=-2, high=2), small(g, [2, taps, *outputs])
    w = small(g, [6, 4 // groups, *kernel])
    g.node("DeformConv", x, w, offset, small(g, [6]), g.maybe(mask), group=groups, offset_group=offset_groups)


def add_pool(g, name, dtype, dilates_since, ceils_since, **attributes):
    window, spatial = random_window(g, dilates=g.opset >= dilates_since)
    ceil_mode = g.randint(0, 1) if g.opset >= ceils_since and "auto_pad" not in window else None
    x = g.input([g.randint(1, 2), g.randint(1, 3), *spatial], dtype)
    g.node(name, x, ceil_mode=ceil_mode, **window, **attributes)


@differential(range(8, 23), cases=20)
def test_max_pool(g):
    dtype = g.dtype("MaxPool", ["float32", "float64", "int8", "uint8"])
    # onnxruntime finds no index where a window holds only the type's lowest value.
    outputs = 1 if dtype == "uint8" else g.randint(1, 2)
    add_pool(g, "MaxPool", dtype, 10, 10, outputs=outputs, storage_order=g.randint(0, 1))


@differential(range(19, 23), cases=12)
def test_average_pool(g):
    add_pool(g, "AveragePool", "float32", 19, 10, count_include_pad=g.randint(0, 1))


@differential(OPSETS, cases=10)
def test_other_pools(g):
    add_pool(g, "AveragePool", "float32", 19, 10)
    add_pool(g, "LpPool", "float32", 18, 18, p=g.maybe(g.randint(1, 3)))
    x = g.input(g.shape(3, 5, largest=7, empty=0))
    # Neither oracle has GlobalLpPool in opset 22.
    for name in ["GlobalMaxPool", "GlobalAveragePool"] + ["GlobalLpPool"] * (g.opset < 22):
        g.node(name, x)


@pytest.mark.parametrize(("sizes", "result"), [("5, 0", (3, 0)), ("0, 5", (0, 3))])
def test_a_convolution_of_an_empty_image_is_empty(nir, tmp_path, sizes, result):
    graph = f"""g (float[1, 1, {sizes}] x, float[1, 1, 3, 3] w) => (y) {{
        y = Conv<auto_pad = "SAME_LOWER", strides = [2, 2]>(x, w) }}"""
    nir("run", from_text(tmp_path / "m.onnx", graph), "--random", 0, "--outputs", tmp_path / "out", "--format", "npy")
    assert np.load(tmp_path / "out/output_0.npy").shape == (1, 1, *result)
