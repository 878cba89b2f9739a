"""TFLite's operators, with results worked out from its quantization specification and gemmlowp's arithmetic."""

import math

import numpy as np
from numpy import float32, int8, int32, int64, uint8

from support.flat_arithmetic import (
    Samples,
    blend,
    convolve,
    convolve_depthwise,
    convolve_transposed,
    round_away,
    saturate,
    windows,
)
from support.flat_files import Case, Tensor

# On an image of 6 by 5, SAME pads a window of 3 by 2 with these strides so.
WINDOW = {"padding": "SAME", "stride_h": 2, "stride_w": 1}
STRIDES, PADS = (2, 1), [(0, 1), (0, 1)]
POOL = WINDOW | {"filter_height": 3, "filter_width": 2}
RELU6 = {"fused_activation_function": "RELU6"}


def times(x, factor):
    """A doubling high multiplication, which rounds ties up, then a shift, which rounds them away from zero."""
    fraction, exponent = np.frexp(np.float64(factor))
    mantissa = round_away(fraction * 2**31).astype(int64)
    high = (int64(x) * 2 ** np.maximum(exponent, 0) * mantissa + 2**30) >> 31
    return round_away(high / 2.0 ** np.maximum(-exponent, 0)).astype(int64)


def centred(x):
    return x.value.astype(int64) - x.zero_point


def codes(steps, dtype, scale, zero_point, limits=(-np.inf, np.inf)):
    low, high = np.round(np.array(limits) / scale)
    return Tensor(saturate(np.clip(steps, low, high) + zero_point, dtype), scale, zero_point)


def like(x, value):
    return Tensor(value, x.scale, x.zero_point)


def softmax(x):
    return np.exp(x) / np.exp(x).sum(-1, keepdims=True)


def float_products():
    make = Samples(1)
    x, rows = make.input(float32, 2, 6, 5, 4), make.input(float32, 2, 3, 4)
    w, depth, dense, b = (make.array(float32, *shape) for shape in [(8, 3, 2, 4), (1, 3, 2, 8), (8, 4), (8,)])
    dilated = {"padding": "VALID", "stride_h": 1, "stride_w": 1, "dilation_h_factor": 2}
    halves = [convolve(x.value[..., i : i + 2], w[2 * i : 2 * i + 4, ..., :2], STRIDES, PADS) for i in (0, 2)]
    spread = convolve_transposed(x.value, w, (2, 1))
    depthwise = convolve_depthwise(x.value, depth.reshape(3, 2, 4, 2), STRIDES, PADS)
    taps = windows(x.value, (3, 2), STRIDES, PADS, filler=np.nan)
    plain = convolve(x.value, w, STRIDES, PADS) + b
    return [
        Case("CONV_2D", [x, w, b], plain.clip(0, 6), "Conv2D", WINDOW | RELU6),
        Case("CONV_2D", [x, w, b], convolve(x.value, w, (1, 1), [(0, 0)] * 2, (2, 1)) + b, "Conv2D", dilated),
        Case("CONV_2D", [x, w[..., :2], b], np.concatenate(halves, -1) + b, "Conv2D", WINDOW),
        Case("DEPTHWISE_CONV_2D", [x, depth, b], depthwise + b, "DepthwiseConv2D", WINDOW | {"depth_multiplier": 2}),
        Case("TRANSPOSE_CONV", [int32([2, 12, 5, 8]), w, x, b], spread[:, :12, :5] + b, "TransposeConv", WINDOW),
        Case("TRANSPOSE_CONV", [int32([2, 11, 5, 8]), w, x], spread[:, 1:12, :5], "TransposeConv", WINDOW),
        Case("FULLY_CONNECTED", [rows, dense, b], rows.value.reshape(6, 4) @ dense.T + b),
        Case("FULLY_CONNECTED", [rows, dense, None], rows.value @ dense.T, "FullyConnected", {"keep_num_dims": True}),
        Case("BATCH_MATMUL", [rows, rows], rows.value.mT @ rows.value, "BatchMatMul", {"adj_x": True}),
        Case("BATCH_MATMUL", [rows, dense], rows.value @ dense.T, "BatchMatMul", {"adj_y": True}),
        Case("AVERAGE_POOL_2D", [x], np.nanmean(taps, (3, 4)), "Pool2D", POOL),
        Case("L2_POOL_2D", [x], np.nanmean(taps**2, (3, 4)) ** 0.5, "Pool2D", POOL),
        Case("MAX_POOL_2D", [x], np.nanmax(taps, (3, 4)).clip(0, 6), "Pool2D", POOL | RELU6),
    ]


def float_arithmetic():
    make = Samples(2)
    x, y = make.input(float32, 2, 3, 4), make.input(float32, 3, 1)
    a, b = x.value, y.value
    positive, truth = Tensor(abs(a) + 1, is_input=True), make.input(np.bool_, 2, 3, 4)
    p, t, half = positive.value, truth.value, make.array(np.float16, 5)
    binary = {"ADD": a + b, "SUB": a - b, "MUL": a * b, "DIV": a / b, "FLOOR_DIV": np.floor(a / b)}
    binary |= {"SQUARED_DIFFERENCE": (a - b) ** 2}
    binary |= {"MAXIMUM": np.maximum(a, b), "MINIMUM": np.minimum(a, b), "PRELU": np.where(a < 0, a * b, a)}
    binary |= {"EQUAL": a == b, "NOT_EQUAL": a != b, "LESS": a < b, "LESS_EQUAL": a <= b}
    binary |= {"GREATER": a > b, "GREATER_EQUAL": a >= b}
    unary = {"ABS": abs(a), "NEG": -a, "SIGN": np.sign(a), "SQUARE": a * a, "EXP": np.exp(a), "SIN": np.sin(a)}
    unary |= {"COS": np.cos(a), "FLOOR": np.floor(a), "CEIL": np.ceil(a), "ROUND": np.round(a), "TANH": np.tanh(a)}
    unary |= {"RELU": a.clip(0), "RELU6": a.clip(0, 6), "RELU_N1_TO_1": a.clip(-1, 1), "RELU_0_TO_1": a.clip(0, 1)}
    unary |= {"ELU": np.where(a < 0, np.expm1(a), a), "LOGISTIC": 1 / (1 + np.exp(-a))}
    unary |= {"HARD_SWISH": a * (a + 3).clip(0, 6) / 6, "LOG_SOFTMAX": np.log(softmax(a))}
    unary |= {"L2_NORMALIZATION": a / np.linalg.norm(a, axis=-1, keepdims=True)}
    unary |= {"GELU": float32(a * (1 + np.vectorize(math.erf)(a / 2**0.5)) / 2)}
    whole, divisors = make.input(int32, 2, 3, 4), int32([7, -7, 1, -300])
    order, backwards = np.argsort(-a)[..., :2], {"exclusive": True, "reverse": True}
    reducers = {"MEAN": np.mean, "SUM": np.sum, "REDUCE_PROD": np.prod, "REDUCE_MAX": np.max, "REDUCE_MIN": np.min}
    return [
        *(Case(name, [x, y], result) for name, result in binary.items()),
        *(Case(name, [x], result) for name, result in unary.items()),
        *(Case(name, [x, int32([0, -1, 2])], reduce(a, (0, 2))) for name, reduce in reducers.items()),
        *(Case(name, [positive], f) for name, f in {"SQRT": p**0.5, "RSQRT": p**-0.5, "LOG": np.log(p)}.items()),
        Case("MEAN", [x, int32([1])], a.mean(1, keepdims=True), "Reducer", {"keep_dims": True}),
        Case("ADD", [x, y], (a + b).clip(0), "Add", {"fused_activation_function": "RELU"}),
        Case("ADD_N", [x, positive, x], a + p + a),
        Case("ADD_N", [x, positive], a + p),
        Case("POW", [positive, y], p**b),
        Case("LEAKY_RELU", [x], np.where(a < 0, a / 4, a), "LeakyRelu", {"alpha": 0.25}),
        Case("SOFTMAX", [x], softmax(a / 2), "Softmax", {"beta": 0.5}),
        Case("ARG_MAX", [x, int32([1])], a.argmax(1), "ArgMax", {"output_type": "INT64"}),
        Case("ARG_MIN", [x, int32([-1])], int32(a.argmin(-1)), "ArgMin", {"output_type": "INT32"}),
        Case("FLOOR_DIV", [whole, divisors], whole.value // divisors),
        Case("FLOOR_MOD", [whole, divisors], whole.value % divisors),
        Case("CUMSUM", [x, int32(1)], a.cumsum(1), "Cumsum"),
        Case("CUMSUM", [x, int32(-1)], a[..., ::-1].cumsum(-1)[..., ::-1] - a, "Cumsum", backwards),
        Case("TOPK_V2", [x, int32(2)], [np.take_along_axis(a, order, -1), int32(order)]),
        Case("CAST", [x], int32(a)),
        Case("SELECT", [truth, x, positive], np.where(t, a, p)),
        Case("SELECT", [np.array([False, True]), x, positive], np.stack([p[0], a[1]])),
        Case("DEQUANTIZE", [half], float32(half)),
        Case("SELECT_V2", [truth, x, y], np.where(t, a, b)),
        Case("LOGICAL_AND", [truth, t[::-1]], t & t[::-1]),
        Case("LOGICAL_OR", [truth, t[::-1]], t | t[::-1]),
        Case("LOGICAL_NOT", [truth], ~t),
        Case("REDUCE_ANY", [truth, int32([0])], t.any(0)),
        Case("REDUCE_ALL", [truth, int32([0])], t.all(0)),
    ]


def movement():
    x = Samples(3).input(float32, 2, 4, 6, 4)
    a, pads = x.value, int32([[0, 0], [1, 2], [2, 0], [0, 1]])
    subscript = [int32([1, 0, 0, -2]), int32([0, 0, 0, 0]), int32([1, 1, 1, -2])]
    line, by_offset = Tensor(a[0, 0, :, 0], is_input=True), {"offset": True}
    masks = {"shrink_axis_mask": 1, "new_axis_mask": 2, "ellipsis_mask": 4, "end_mask": 8}
    blocks = np.pad(a, [(0, 0), (1, 1), (0, 0), (0, 0)]).reshape(2, 3, 2, 2, 3, 4).transpose(2, 4, 0, 1, 3, 5)
    batches = Tensor(blocks.reshape(12, 3, 2, 4), is_input=True)
    block, margins, size = int32([2, 3]), int32([[1, 1], [0, 0]]), int32([7, 4])
    deeper = a.reshape(2, 2, 2, 3, 2, 4).transpose(0, 1, 3, 2, 4, 5).reshape(2, 2, 3, 16)
    centres = [(np.arange(to) + 0.5) * of / to for of, to in [(4, 7), (6, 4)]]
    bilinear = {
        "half_pixel_centers": [c - 0.5 for c in centres],
        "align_corners": [np.linspace(0, 3, 7), np.linspace(0, 5, 4)],
    }
    labels, marks = Tensor(int32([2, -1, 0, 3]), is_input=True), float32([[1, 1, 5], [1] * 3, [5, 1, 1], [1] * 3])
    nearest = a[:, int32(centres[0])][:, :, int32(centres[1])]
    return [
        Case("SHAPE", [x], int32(a.shape), "Shape", {"out_type": "INT32"}),
        Case("RESHAPE", [x, int32([-1, 8])], a.reshape(-1, 8)),
        Case("RESHAPE", [x], a.reshape(3, -1), "Reshape", {"new_shape": [3, -1]}),
        Case("SQUEEZE", [Tensor(a[:1, :1], is_input=True)], a[:1, 0], "Squeeze", {"squeeze_dims": [1]}),
        Case("EXPAND_DIMS", [x, int32(-1)], a[..., None]),
        Case("TILE", [x, int32([1, 2, 1, 1])], np.tile(a, (1, 2, 1, 1))),
        Case("BROADCAST_TO", [x, int32([2, 2, 4, 6, 4])], np.stack([a, a])),
        Case("FILL", [int32([2, 3]), float32(1.5)], np.full((2, 3), 1.5, float32)),
        Case("ZEROS_LIKE", [x], np.zeros_like(a)),
        Case("RANGE", [int32(7), int32(0), int32(-3)], int32([7, 4, 1])),
        Case("ONE_HOT", [labels, int32(3), float32(5), float32(1)], marks, "OneHot", {"axis": -1}),
        Case("ONE_HOT", [labels, int32(3), float32(5), float32(1)], marks.T, "OneHot", {"axis": 0}),
        Case("EMBEDDING_LOOKUP", [int32([1, 1, 0]), x], a[[1, 1, 0]]),
        Case("TRANSPOSE", [x, int32([2, 0, 3, 1])], a.transpose(2, 0, 3, 1)),
        Case("REVERSE_V2", [x, int32([2])], a[:, :, ::-1]),
        Case("CONCATENATION", [x, a[:, :1]], np.concatenate([a, a[:, :1]], 1), "Concatenation", {"axis": -3}),
        Case("PACK", [x, -a], np.stack([a, -a], 1), "Pack", {"values_count": 2, "axis": 1}),
        Case("UNPACK", [x], list(a), "Unpack", {"num": 2}),
        Case("SPLIT", [int32(2), x], np.split(a, 3, 2), "Split", {"num_splits": 3}),
        Case("SPLIT_V", [x, int32([1, -1]), int32(2)], np.split(a, [1], 2), "SplitV", {"num_splits": 2}),
        Case("PAD", [x, pads], np.pad(a, pads)),
        Case("PADV2", [x, pads, float32(7)], np.pad(a, pads, constant_values=7)),
        Case("MIRROR_PAD", [x, pads], np.pad(a, pads, "reflect"), "MirrorPad", {"mode": "REFLECT"}),
        Case("MIRROR_PAD", [x, pads], np.pad(a, pads, "symmetric"), "MirrorPad", {"mode": "SYMMETRIC"}),
        Case("SLICE", [x, int32([1, 0, 2, 1]), int32([1, -1, 3, -1])], a[1:2, :, 2:5, 1:]),
        Case("STRIDED_SLICE", [x, *subscript], a[1, None, ..., -2::-2], "StridedSlice", masks),
        Case("STRIDED_SLICE", [line, int32([-3]), int32([3]), int32([1])], line.value[3:], "StridedSlice", by_offset),
        Case(
            "STRIDED_SLICE",
            [line, int32([-2]), int32([-4]), int32([-2])],
            line.value[4:0:-2],
            "StridedSlice",
            by_offset,
        ),
        Case("GATHER", [x, int32([[5, 0], [1, 1]])], a[:, :, [[5, 0], [1, 1]]], "Gather", {"axis": 2}),
        Case("GATHER_ND", [x, int32([[1, 3], [0, 2]])], a[[1, 0], [3, 2]]),
        Case("SPACE_TO_DEPTH", [x], deeper, "SpaceToDepth", {"block_size": 2}),
        Case("DEPTH_TO_SPACE", [Tensor(deeper, is_input=True)], a, "DepthToSpace", {"block_size": 2}),
        Case("SPACE_TO_BATCH_ND", [x, block, margins], batches.value),
        Case("BATCH_TO_SPACE_ND", [batches, block, margins], a),
        Case("RESIZE_NEAREST_NEIGHBOR", [x, size], nearest, "ResizeNearestNeighbor", {"half_pixel_centers": True}),
        *(
            Case("RESIZE_BILINEAR", [x, size], float32(blend(blend(a, 1, ys), 2, xs)), "ResizeBilinear", {mode: True})
            for mode, (ys, xs) in bilinear.items()
        ),
    ]


def integer_products(dtype):
    """int8 weights have a scale for each channel; uint8 ones have one, and a zero point."""
    make, middle = Samples(4), 128 if dtype is uint8 else 0
    x = make.input(dtype, 2, 6, 5, 4, scale=0.03125, zero_point=middle - 9)
    scale = float32(0.004) if middle else float32(make.random.uniform(0.002, 0.006, 8))
    w, depth, dense = (
        Tensor(make.array(dtype, *shape).clip(middle - 127), scale, 120 if middle else 0, axis)
        for shape, axis in [((8, 3, 2, 4), 0), ((1, 3, 2, 8), 3), ((8, 4), 0)]
    )
    b = Tensor(make.array(int32, 8), scale * x.scale)

    def result(sums, **limits):
        return codes(times(sums + b.value, b.scale / np.float64(float32(0.06))), dtype, 0.06, middle + 5, **limits)

    depthwise = convolve_depthwise(centred(x), centred(depth).reshape(3, 2, 4, 2), STRIDES, PADS)
    spread = convolve_transposed(centred(x), centred(w), STRIDES)[:, :12, :5]
    taps = windows(float32(x.value), (3, 2), STRIDES, PADS, filler=np.nan)
    plain = result(convolve(centred(x), centred(w), STRIDES, PADS), limits=(0, 6))
    deep = WINDOW | {"depth_multiplier": 2}
    return [
        Case("CONV_2D", [x, w, b], plain, "Conv2D", WINDOW | RELU6),
        Case("DEPTHWISE_CONV_2D", [x, depth, b], result(depthwise), "DepthwiseConv2D", deep),
        Case("TRANSPOSE_CONV", [int32([2, 12, 5, 8]), w, x, b], result(spread), "TransposeConv", WINDOW),
        Case("FULLY_CONNECTED", [x, dense, b], result(centred(x).reshape(-1, 4) @ centred(dense).T)),
        Case("AVERAGE_POOL_2D", [x], like(x, dtype(round_away(np.nanmean(taps, (3, 4))))), "Pool2D", POOL),
        Case("MAX_POOL_2D", [x], like(x, dtype(np.nanmax(taps, (3, 4)))), "Pool2D", POOL),
    ]


def integer_arithmetic(dtype):
    make, middle = Samples(5), 128 if dtype is uint8 else 0
    x = make.input(dtype, 1, 9, 7, 8, scale=float32(0.043), zero_point=middle - 11)
    y = make.input(dtype, 7, 8, scale=float32(0.027), zero_point=middle + 20)
    a, b, out, unit = centred(x), centred(y), float32(0.05), 2 * float(x.scale)
    real = Tensor(float32([-1e9, -0.625, -0.375, 0.125, 0.375, 0.3, 1e9]), is_input=True)

    def result(steps):
        return codes(steps, dtype, out, middle + 3)

    def probabilities(values):
        return codes(round_away(values * 256), dtype, 1 / 256, middle - 128)

    def leaking(negative, slope):
        return result(np.where(a < 0, times(negative, x.scale * slope / out), times(a, x.scale / out)))

    def aligned(bits):
        return times(a << bits, float(x.scale) / unit), times(b << bits, float(y.scale) / unit)

    first, second = aligned(20)
    pads = int32([[0, 0], [1, 0], [0, 2], [0, 0]])
    wider = like(x, dtype(round_away(blend(float32(x.value), 1, np.arange(18) / 2))))
    wide = Tensor(dtype(np.array([1, 31, 32, 64]) + middle), 1, middle, is_input=True)
    swish = x.real * (x.real + 3).clip(0, 6) / 6
    cases = [
        Case("ADD", [x, y], result(times(first + second, unit / 2**20 / float(out)))),
        Case("SUB", [x, y], result(times(first - second, unit / 2**20 / float(out)))),
        Case("MUL", [x, y], result(times(a * b, x.scale * y.scale / out))),
        Case("GREATER", [x, y], times(a << 8, x.scale) > times(b << 8, y.scale)),
        Case("NOT_EQUAL", [x, y], times(a << 8, x.scale) != times(b << 8, y.scale)),
        Case("RELU6", [x], codes(times(a, x.scale / out), dtype, out, middle + 3, (0, 6))),
        Case("LEAKY_RELU", [x], leaking(a, float32(0.3)), "LeakyRelu", {"alpha": 0.3}),
        Case("PRELU", [x, y], leaking(a * b, y.scale)),
        Case("MEAN", [x, int32([3])], result(times(a.sum(3), float(x.scale) / float(out) / 8))),
        Case("MEAN", [x, int32([1, 2])], result(round_away(x.real.mean((1, 2)) / out)), slack=1),
        Case("SUM", [x, int32([3])], result(times(a.sum(3), float(x.scale) / float(out)))),
        Case("REDUCE_MAX", [x, int32([1])], like(x, x.value.max(1))),
        Case("ARG_MAX", [x, int32([3])], x.value.argmax(3), "ArgMax", {"output_type": "INT64"}),
        Case("QUANTIZE", [x], codes(times(a, float(x.scale) / float(out)), int8, out, -4)),
        Case("QUANTIZE", [real], codes(np.array([-999, -3, -2, 1, 2, 1, 999]), dtype, 0.25, middle)),
        Case("DEQUANTIZE", [x], float32(x.real)),
        Case("PAD", [x, pads], like(x, np.pad(x.value, pads, constant_values=x.zero_point))),
        Case("CONCATENATION", [x, x], like(x, np.concatenate([x.value] * 2)), "Concatenation"),
        Case("SOFTMAX", [x], probabilities(softmax(x.real)), "Softmax", {"beta": 1}, slack=1),
        Case("LOGISTIC", [x], probabilities(1 / (1 + np.exp(-x.real)))),
        Case("TANH", [x], codes(round_away(np.tanh(x.real) * 128), dtype, 1 / 128, middle)),
        Case("HARD_SWISH", [x], result(round_away(swish / out)), slack=1),
        Case("RESIZE_BILINEAR", [x, int32([18, 7])], wider, "ResizeBilinear"),
        # A factor of 2^25 is a shift by 26 bits, which may wrap, and then a half.
        Case("QUANTIZE", [wide], codes(np.int64(int32(centred(wide) << 26)), dtype, 2.0**-25, middle)),
    ]
    if middle:
        return cases
    fine = codes(round_away(softmax(x.real) * 2**16), np.int16, 2**-16, -(2**15))
    squares = np.subtract(*aligned(7)) ** 2
    products = result(times(a @ b.T, float(x.scale * y.scale) / float(out)))
    return [
        *cases,
        Case("SOFTMAX", [x], fine, "Softmax", {"beta": 1}, slack=1),
        Case("ABS", [x], result(times(abs(a), x.scale / out))),
        Case("SQUARED_DIFFERENCE", [x, y], result(times(squares, unit**2 / 2**14 / float(out)))),
        Case("BATCH_MATMUL", [x, y], products, "BatchMatMul", {"adj_y": True}),
    ]


def hybrid():
    """With int8 weights, floats are rounded to 8 bits as they come."""
    make = Samples(6)
    x = make.input(float32, 2, 6, 5, 4)
    b, dense = make.array(float32, 8), Tensor(make.array(int8, 8, 4).clip(-127), 0.01)
    w = Tensor(make.array(int8, 8, 3, 2, 4).clip(-127), make.random.uniform(0.005, 0.01, 8))
    rows = x.value.reshape(-1, 4)
    step = abs(rows).max(1, keepdims=True) / 127
    low = x.value.min((1, 2, 3), keepdims=True)
    scale = (x.value.max((1, 2, 3), keepdims=True) - low) / 255
    zero_point = round_away(-128 - low / scale)
    image = (round_away(zero_point + x.value / scale).clip(-128, 127) - zero_point) * scale
    filters = w.value * w.scale.reshape(8, 1, 1, 1)
    sums, spread = convolve(image, filters, STRIDES, PADS), convolve_transposed(image, filters, STRIDES)[:, :12, :5]
    return [
        Case("FULLY_CONNECTED", [x, dense, b], float32(round_away(rows / step) * step @ dense.real.T + b)),
        Case("CONV_2D", [x, w, b], float32(sums + b), "Conv2D", WINDOW),
        Case("TRANSPOSE_CONV", [int32([2, 12, 5, 8]), w, x, b], float32(spread + b), "TransposeConv", WINDOW),
        Case("EMBEDDING_LOOKUP", [int32([7, 0]), dense], float32(dense.real[[7, 0]])),
    ]


GROUPS = {
    "float_products": float_products(),
    "float_arithmetic": float_arithmetic(),
    "movement": movement(),
    "int8_products": integer_products(int8),
    "uint8_products": integer_products(uint8),
    "int8_arithmetic": integer_arithmetic(int8),
    "uint8_arithmetic": integer_arithmetic(uint8),
    "hybrid": hybrid(),
}
