"""TOSA's operators, with results worked out from the pseudocode of its specification."""

import math

import numpy as np
from numpy import float16, float32, int8, int16, int32, int64

from support.flat_arithmetic import Samples, blend, convolve, convolve_depthwise, convolve_transposed, saturate, windows
from support.flat_files import Case, Tensor

STRIDES, PADS = (2, 1), [(1, 0), (0, 1)]
WINDOW = {"pad": [1, 0, 0, 1], "stride": [2, 1]}


def apply_scale(value, multiplier, shift, double_round=False):
    value, multiplier, shift = int64(value), int64(multiplier), int64(shift)
    rounding = 1 << (shift - 1)
    if double_round:
        rounding = rounding + np.where(shift > 31, np.where(value >= 0, 1 << 30, -(1 << 30)), 0)
    return (value * multiplier + rounding) >> shift


def given(value):
    return Tensor(value, is_input=True)


def products(dtype):
    make, is_real = Samples(1), dtype is float32
    wide, accumulator = (float32, {"acc_type": "FP32"}) if is_real else (int32, {"acc_type": "INT32"})
    x, volume, rows = (make.input(dtype, *shape) for shape in [(2, 6, 5, 4), (1, 3, 4, 3, 2), (2, 3, 4)])
    w, depth, cube, right = (make.array(dtype, *s) for s in [(8, 3, 2, 4), (3, 2, 4, 2), (8, 2, 2, 2, 2), (2, 4, 5)])
    b, zeros = make.array(wide, 8), [dtype([0 if is_real else point]) for point in (-7, 3)]

    def less(values, side):
        return wide(values) - wide(zeros[side][0])

    image, window = less(x.value, 0), WINDOW | accumulator | {"dilation": [1, 1]}
    spread = np.pad(convolve_transposed(image, less(w, 1), STRIDES), [(0, 0), (0, 1), (2, 0), (0, 0)])[:, 1:, :-1]
    solid = convolve(less(volume.value, 0), less(cube, 1), (1, 1, 1), [(0, 1), (0, 0), (1, 0)], (1, 2, 1))
    in_space = accumulator | {"pad": [0, 1, 0, 0, 1, 0], "stride": [1, 1, 1], "dilation": [1, 2, 1]}
    outwards = accumulator | {"out_pad": [-1, 1, 2, -1], "stride": [2, 1]}
    taps = windows(np.float64(image), (3, 2), STRIDES, PADS, filler=np.nan)
    sums, counts = np.nansum(taps, (3, 4)), np.isfinite(taps).sum((3, 4))
    bits = int64(np.ceil(np.log2(counts)))
    means = (
        sums / counts if is_real else saturate(apply_scale(sums, ((2**30 + 1) << bits) // counts, 30 + bits) + 3, int8)
    )
    depthwise = convolve_depthwise(image, less(depth, 1), STRIDES, PADS)
    pool = WINDOW | {"kernel": [3, 2]}
    return [
        Case("CONV2D", [x, w, b, *zeros], convolve(image, less(w, 1), STRIDES, PADS) + b, "Conv2d", window),
        Case("CONV3D", [volume, cube, b[:1], *zeros], solid + b[0], "Conv3d", in_space),
        Case("DEPTHWISE_CONV2D", [x, depth, b, *zeros], depthwise + b, "DepthwiseConv2d", window),
        Case("TRANSPOSE_CONV2D", [x, w, b, *zeros], spread + b, "TransposeConv2d", outwards),
        Case("MATMUL", [rows, right, *zeros], less(rows.value, 0) @ less(right, 1)),
        Case("AVG_POOL2D", [x, *zeros], dtype(means), "AvgPool2d", pool | accumulator),
        Case("MAX_POOL2D", [x], dtype(np.nanmax(taps, (3, 4)) + zeros[0]), "MaxPool2d", pool),
        Case("ARGMAX", [x], int32(x.value.argmax(2)), "ArgMax", {"axis": 2}),
    ]


def floats():
    make = Samples(2)
    x, y = make.input(float32, 2, 3, 4), make.input(float32, 1, 3, 1)
    a, b = x.value, y.value
    positive, holes = given(abs(a) + 1), given(float32([[1, np.nan, -2], [np.nan] * 3]))
    p, h, zero = positive.value, holes.value, float32([0])
    unary = {"ABS": abs(a), "CEIL": np.ceil(a), "FLOOR": np.floor(a), "COS": np.cos(a), "SIN": np.sin(a)}
    unary |= {"EXP": np.exp(a), "RECIPROCAL": 1 / a, "TANH": np.tanh(a), "SIGMOID": 1 / (1 + np.exp(-a))}
    unary |= {"ERF": float32(np.vectorize(math.erf)(a)), "IDENTITY": a}
    binary = {"ADD": a + b, "SUB": a - b, "EQUAL": a == b, "GREATER": a > b, "GREATER_EQUAL": a >= b}
    reducers = {"Max": np.max, "Min": np.min, "Product": np.prod, "Sum": np.sum}
    limits = {"min_val": list(float32(-1).tobytes()), "max_val": list(float32(2).tobytes())}
    ignoring, rounded = {"nan_mode": "IGNORE"}, given(float32([0.5, 1.5, -2.5, 2.6, 1e6, -1e6]))
    return [
        *(Case(name, [x], result) for name, result in unary.items()),
        *(Case(name, [x, y], result) for name, result in binary.items()),
        *(
            Case(f"REDUCE_{name.upper()}", [x], reduce(a, 1, keepdims=True), f"Reduce{name}", {"axis": 1})
            for name, reduce in reducers.items()
        ),
        Case("LOG", [positive], np.log(p)),
        Case("RSQRT", [positive], p**-0.5),
        Case("POW", [positive, y], p**b),
        Case("MUL", [x, y, int8([0])], a * b),
        Case("NEGATE", [x, zero, zero], -a),
        Case("MINIMUM", [holes, zero[None]], np.minimum(h, 0), "Minimum", {"nan_mode": "PROPAGATE"}),
        Case("MAXIMUM", [holes, zero[None]], np.fmax(h, 0), "Maximum", ignoring),
        Case("REDUCE_MAX", [holes], float32([[1], [np.nan]]), "ReduceMax", ignoring | {"axis": 1}),
        Case("CLAMP", [x], a.clip(-1, 2), "Clamp", limits),
        Case("CLAMP", [holes], np.fmax(h, -1), "Clamp", limits | ignoring),
        Case("CAST", [rounded], int8([0, 2, -2, 3, 127, -128])),
        Case("CAST", [rounded], int32([0, 2, -2, 3, 10**6, -(10**6)])),
        Case("CAST", [x], float16(a)),
    ]


def integers():
    make = Samples(3)
    x, y, byte, short = (make.input(dtype, 3, 8) for dtype in (int32, int32, int8, int16))
    truth, other = make.input(np.bool_, 3, 8), make.input(np.bool_, 1, 8)
    a, b, t, u = x.value, y.value, truth.value, other.value
    shifts, table, long_table = int8([range(8)]), make.array(int8, 256), make.array(int16, 513) // 4
    position = int32(short.value) + 32768
    base, above = int32(long_table[position >> 7]), int32(long_table[(position >> 7) + 1])
    binary = {"ADD": a + b, "SUB": a - b, "INTDIV": int32(a / b), "BITWISE_AND": a & b, "BITWISE_OR": a | b}
    binary |= {"BITWISE_XOR": a ^ b, "MAXIMUM": np.maximum(a, b), "MINIMUM": np.minimum(a, b)}
    logic = {"LOGICAL_AND": t & u, "LOGICAL_OR": t | u, "LOGICAL_XOR": t ^ u}
    shifted = int8(apply_scale(int64(byte.value) * 2, 1, shifts + 1))
    limits = {"min_val": [246, 0, 0, 0, 0, 0, 0, 0], "max_val": [100, 0, 0, 0, 0, 0, 0, 0]}
    return [
        *(Case(name, [x, y], result) for name, result in binary.items()),
        *(Case(name, [truth, other], result) for name, result in logic.items()),
        Case("LOGICAL_NOT", [truth], ~t),
        Case("BITWISE_NOT", [byte], ~byte.value),
        Case("SELECT", [other, x, y], np.where(u, a, b)),
        Case("REDUCE_ANY", [truth], t.any(0, keepdims=True), "ReduceAny", {"axis": 0}),
        Case("REDUCE_ALL", [truth], t.all(0, keepdims=True), "ReduceAll", {"axis": 0}),
        Case("REDUCE_MAX", [short], short.value.max(1, keepdims=True), "ReduceMax", {"axis": 1}),
        Case("MUL", [byte, byte, int8([0])], int32(byte.value) ** 2),
        Case("MUL", [x, y, int8([3])], int32(apply_scale(a, b, 3))),
        Case("ARITHMETIC_RIGHT_SHIFT", [byte, shifts], byte.value >> shifts, "ArithmeticRightShift"),
        Case("ARITHMETIC_RIGHT_SHIFT", [byte, shifts], shifted, "ArithmeticRightShift", {"round": True}),
        Case("LOGICAL_LEFT_SHIFT", [byte, shifts], byte.value << shifts),
        Case("LOGICAL_RIGHT_SHIFT", [byte, shifts], int8(np.uint8(byte.value) >> np.uint8(shifts))),
        Case("CLZ", [given(int32([0, 1, 255, 256, 2**31 - 1, -1]))], int32([32, 31, 24, 23, 1, 0])),
        Case("NEGATE", [byte, int8([20]), int8([9])], saturate(29 - int32(byte.value), int8)),
        Case("CLAMP", [byte], byte.value.clip(-10, 100), "Clamp", limits),
        Case("CAST", [x], int8(a)),
        Case("CAST", [x], a != 0),
        Case("TABLE", [byte, table], table[int32(byte.value) + 128]),
        Case("TABLE", [short, long_table], (base << 7) + (above - base) * (position & 127)),
    ]


def rescaling():
    make = Samples(4)
    x, byte = make.input(int32, 40, 3), make.input(int8, 40, 3)
    multipliers, shifts = int32([2**30, 1_500_000_001, 2**31 - 1]), int8([32, 35, 33])
    single = {"scale32": True, "rounding_mode": "SINGLE_ROUND"}
    twice = {"scale32": True, "rounding_mode": "DOUBLE_ROUND", "per_channel": True}
    unsigned, none = int32(np.uint8(byte.value)), int32([0])

    def case(operands, zero_points, result, options):
        return Case("RESCALE", [*operands, *zero_points], result, "Rescale", options)

    def saturated(x, multiplier, shift, zero_point, dtype, double_round=False):
        return saturate(apply_scale(x, multiplier, shift, double_round) + zero_point, dtype)

    halving, each = [byte, int32([2**30]), int8([31])], [x, multipliers, shifts]
    return [
        case(each, [none, none], saturated(x.value, multipliers, shifts, 0, int32, True), twice),
        case(each, [none, int8([-5])], saturated(x.value, multipliers, shifts, -5, int8), twice | single),
        case(halving, [int8([7]), int16([0])], saturated(int32(byte.value) - 7, 1, 1, 0, int16), single),
        case(
            halving,
            [int8([-56]), int8([1])],
            saturated(unsigned - 200, 1, 1, 1, int8),
            single | {"input_unsigned": True},
        ),
        case(
            halving,
            [int8([0]), int8([-56])],
            int8(saturated(byte.value, 1, 1, 200, np.uint8)),
            single | {"output_unsigned": True},
        ),
        case(
            [x, int16([300]), int8([9])],
            [none, none],
            saturated(x.value, 300, 9, 0, int32),
            single | {"scale32": False},
        ),
    ]


def movement():
    make = Samples(5)
    x, image, bytes_ = make.input(float32, 2, 4, 3), make.input(float32, 1, 3, 4, 2), make.input(int8, 1, 3, 4, 2)
    a, indices = x.value, int32([[3, 0], [1, 2]])
    rows, scattered = make.array(float32, 2, 2, 3), a.copy()
    np.put_along_axis(scattered, indices[..., None], rows, 1)
    # Twice the height about the pixels' centres, and the corners of a width of 4 on those of one of 3.
    sampling = [int64([4, 2, 2, 3]), int64([-1, 0]), int64([1, 0])]
    # MLIR's lowering for integers extrapolates before the first pixel, where the specification repeats it.
    inside = [sampling[0], int64([1, 0]), sampling[2]]
    ys, xs = (2 * np.arange(6) - 1) / 4, 3 * np.arange(3) / 2

    def resized(of):
        return blend(blend(np.float64(of.value), 1, ys), 2, xs)

    return [
        Case("CONCAT", [x, rows], np.concatenate([a, rows], 1), "Concat", {"axis": 1}),
        Case(
            "PAD", [x, int64([0, 1, 2, 0, 1, 1]), float32([5])], np.pad(a, [(0, 1), (2, 0), (1, 1)], constant_values=5)
        ),
        Case("RESHAPE", [x, int64([6, 4])], a.reshape(6, 4)),
        Case("REVERSE", [x], a[:, ::-1], "Reverse", {"axis": 1}),
        Case("SLICE", [x, int64([1, 1, 0]), int64([1, 2, 3])], a[1:, 1:3]),
        Case("TILE", [x, int64([1, 1, 2])], np.tile(a, 2)),
        Case("TRANSPOSE", [x], a.transpose(2, 0, 1), "Transpose", {"perms": [2, 0, 1]}),
        Case("GATHER", [x, given(indices)], np.take_along_axis(a, indices[..., None], 1)),
        Case("SCATTER", [x, given(indices), given(rows)], scattered),
        Case("RESIZE", [image, *sampling], float32(resized(image)), "Resize", {"mode": "BILINEAR"}),
        Case("RESIZE", [bytes_, *inside], int32(resized(bytes_)[:, 1:] * 8), "Resize", {"mode": "BILINEAR"}),
        Case("RESIZE", [bytes_, *sampling], bytes_.value.repeat(2, 1)[:, :, [0, 2, 3]], "Resize", {"mode": "NEAREST"}),
    ]


GROUPS = {
    "float_products": products(float32),
    "int8_products": products(int8),
    "floats": floats(),
    "integers": integers(),
    "rescaling": rescaling(),
    "movement": movement(),
}
