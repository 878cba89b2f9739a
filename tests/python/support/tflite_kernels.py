"""Operators on which TFLite's sets of kernels round differently, with what TensorFlow 2.19 gives for them.

After a change to the cases, record the results anew. That takes flatc, and a Python with TensorFlow and NumPy 2:

    cd tests/python && python -m support.tflite_kernels
"""

import tempfile
from pathlib import Path

import numpy as np
from numpy import float32, int8, int16, int32, uint8

from support import flat_files
from support.flat_arithmetic import Samples
from support.flat_files import Case, Tensor

RECORD = Path(__file__).with_suffix(".npz")
RESOLVERS = {"reference": "BUILTIN_REF", "tflite-optimized": "BUILTIN_WITHOUT_DEFAULT_DELEGATES", "xnnpack": "AUTO"}
STEP = {"stride_h": 1, "stride_w": 1}


def products(dtype):
    """Small weights make for large factors, and so for many ties."""
    make, middle = Samples(11), 128 if dtype is uint8 else 0
    x = make.input(dtype, 1, 3, 3, 11, scale=0.05, zero_point=middle + 3)
    scale = float32(0.01) if middle else float32(make.random.uniform(0.008, 0.012, 11))
    bias = Tensor(make.array(int32, 11) // 30, scale * float32(x.scale))

    def weights(*shape, axis=0):
        return Tensor(dtype(make.random.integers(-2, 3, shape) + middle), scale, middle, 0 if middle else axis)

    def result(*shape):
        return Tensor(np.zeros(shape or x.value.shape, dtype), 0.0031, middle + 40)

    deep, shape = STEP | {"depth_multiplier": 1}, int32(x.value.shape)
    unclaimed = Tensor(x.value, 0.0031, middle + 40, axis=3)  # XNNPACK leaves a node whose one scale has an axis.
    clipped = Tensor(x.value, 2 / 255, middle - 1)
    return [
        Case("CONV_2D", [x, weights(11, 1, 1, 11), bias], result(), "Conv2D", STEP),
        Case("CONV_2D", [x, weights(11, 1, 1, 11), bias], unclaimed, "Conv2D", STEP),
        Case("CONV_2D", [x, weights(11, 1, 1, 1), bias], result(), "Conv2D", STEP),
        Case("DEPTHWISE_CONV_2D", [x, weights(1, 3, 3, 11, axis=3), bias], result(), "DepthwiseConv2D", deep),
        Case("TRANSPOSE_CONV", [shape, weights(11, 1, 1, 11), x, bias], result(), "TransposeConv", STEP),
        Case("FULLY_CONNECTED", [x, weights(11, 11), bias], result(9, 11)),
        Case("ADD", [x, x], clipped, "Add", {"fused_activation_function": "RELU_N1_TO_1"}),
    ]


def elements(dtype):
    make, middle = Samples(12), 128 if dtype is uint8 else 0
    x = Tensor(dtype(np.arange(251) + middle - 125), 0.0375, middle - 11, is_input=True)
    y = make.input(dtype, 251, scale=0.125, zero_point=middle + 20)
    halves = Tensor((np.arange(-49, 50, dtype=float32) + 0.5) * float32(0.11), is_input=True)

    def result(scale, zero_point=5, like=x):
        return Tensor(np.zeros(like.value.shape, dtype), scale, middle + zero_point)

    cases = [
        Case("ADD", [x, y], result(0.25)),
        Case("SUB", [x, y], result(0.25)),
        Case("MUL", [x, y], result(0.3)),
        Case("QUANTIZE", [x], result(0.11)),
        Case("QUANTIZE", [halves], result(0.11, like=halves)),
        Case("DEQUANTIZE", [x], float32(x.value)),
        Case("LEAKY_RELU", [x], result(0.031), "LeakyRelu", {"alpha": 0.3}),
        Case("LOGISTIC", [x], result(1 / 256, -128)),
        Case("TANH", [x], result(1 / 128, 0)),
        Case("HARD_SWISH", [x], result(0.0007)),
        Case("HARD_SWISH", [y], result(0.07)),
        Case("GELU", [x], result(0.02), "Gelu", {"approximate": True}),
    ]
    if middle:
        return [*cases, Case("CONCATENATION", [x, y], Tensor(np.zeros(502, uint8), 0.075, 100), "Concatenation")]
    positive = Tensor(x.value, 0.02, -128, is_input=True)
    tables = [Case(name, [positive], result(0.013)) for name in ("RSQRT", "LOG")]
    return [*cases, *tables, Case("EXP", [x], result(0.3))]


def rows(dtype):
    make, lowest = Samples(13), np.iinfo(dtype).min
    x = make.input(dtype, 30, 7, scale=0.061, zero_point=lowest + 100)
    small = Tensor(dtype(make.random.integers(-1, 2, (40, 3)) * np.arange(40)[:, None] + 50), 0.1, 50, is_input=True)
    image = make.input(dtype, 1, 2, 3, 19, scale=0.04, zero_point=lowest + 91)
    line = make.input(dtype, 1, 2, 29, 1, scale=0.04, zero_point=lowest + 91)

    def result(scale, zero_point, *shape):
        return Tensor(np.zeros(shape or x.value.shape, dtype), scale, lowest + zero_point)

    def resized(size, **options):
        return Case("RESIZE_BILINEAR", [line, int32(size)], result(0.04, 91, 1, *size, 1), "ResizeBilinear", options)

    fine = Tensor(np.zeros(x.value.shape, int16), 2**-16, -(2**15))
    return [
        Case("SOFTMAX", [x], result(1 / 256, 0), "Softmax", {"beta": 0.7}),
        Case("LOG_SOFTMAX", [x], result(1 / 16, 255)),
        Case("L2_NORMALIZATION", [x], result(1 / 128, 128)),
        Case("L2_NORMALIZATION", [small], result(1 / 128, 128, 40, 3)),
        Case("MEAN", [image, int32([1, 2])], result(0.023, 120, 1, 1, 1, 19), "Reducer", {"keep_dims": True}),
        Case("MEAN", [image, int32([1])], result(0.04, 91, 1, 3, 19)),
        resized([3, 70], half_pixel_centers=True),
        resized([4, 58]),
        resized([2, 50], align_corners=True),
        Case("SOFTMAX", [x], fine, "Softmax", {"beta": 1})
        if lowest
        else Case("SUM", [x, int32([1])], result(0.3, 9, 30)),
    ]


def hybrid():
    make = Samples(14)
    x, bias = make.input(float32, 1, 3, 3, 4), make.array(float32, 4)
    dense, right, filters = (
        Tensor(make.array(int8, *shape).clip(-127), 0.01) for shape in [(4, 4), (4, 4), (4, 2, 2, 4)]
    )
    # From -1 to 1, the zero point and both ends are ties.
    clipped = Tensor(np.hstack([np.tile(float32([-1, 1]), (9, 1)), np.tanh(make.array(float32, 9, 2))]), is_input=True)
    again, with_zero_point = Tensor(dense.value, 0.01), {"asymmetric_quantize_inputs": True}
    return [
        Case("FULLY_CONNECTED", [x, dense, bias], np.zeros((9, 4), float32)),
        Case("FULLY_CONNECTED", [clipped, again, bias], np.zeros((9, 4), float32), "FullyConnected", with_zero_point),
        Case("CONV_2D", [x, filters, bias], np.zeros_like(x.value), "Conv2D", STEP),
        Case("BATCH_MATMUL", [make.input(float32, 2, 3, 4), right], np.zeros((2, 3, 4), float32), "BatchMatMul"),
    ]


def groups():
    made = {
        f"{t.__name__}_kernels_{make.__name__}": make(t) for t in (int8, uint8) for make in (products, elements, rows)
    }
    return made | {"hybrid_kernels": hybrid()}


def recorded(runtime):
    """The groups of cases, with that runtime's results."""
    found = groups()
    with np.load(RECORD) as record:
        for name, cases in found.items():
            for position, result in enumerate(flat_files.results_of(cases)):
                result.value = record[f"{runtime}/{name}/{position}"]
    return found


def interpreter(model, runtime):
    from tensorflow import lite

    kind = lite.experimental.OpResolverType[RESOLVERS[runtime]]
    made = lite.Interpreter(str(model), experimental_op_resolver_type=kind)
    made.allocate_tensors()
    return made


def record(folder):
    results = {}
    for name, cases in groups().items():
        model = flat_files.save_cases(folder / f"{name}.tflite", cases)
        for runtime in RESOLVERS:
            run = interpreter(model, runtime)
            for details, x in zip(run.get_input_details(), flat_files.inputs_of(cases), strict=True):
                run.set_tensor(details["index"], x.value)
            run.invoke()
            for position, details in enumerate(run.get_output_details()):
                results[f"{runtime}/{name}/{position}"] = run.get_tensor(details["index"])
    np.savez_compressed(RECORD, **results)


if __name__ == "__main__":
    with tempfile.TemporaryDirectory() as scratch:
        record(Path(scratch))
