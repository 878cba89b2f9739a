"""The record of where onnxruntime departs from the specification, which decides.

Each case shows that nir gives the specification's answer, and that onnxruntime still does not.
"""

from dataclasses import dataclass

import numpy as np
import onnx.parser
import pytest
from harness import run_nir, run_onnxruntime


@dataclass
class Departure:
    reason: str
    opset: int
    graph: str  # in ONNX's text form, with constants for operands and one result
    expected: list

    def model(self):
        opsets = f'"" : {self.opset}, "com.microsoft" : 1'
        return onnx.parser.parse_model(f"<ir_version: 10, opset_import: [{opsets}]> case {self.graph}")

    def is_met_by(self, result):
        if result.shape != np.shape(self.expected):
            return False
        if result.dtype.kind == "f":
            return np.allclose(result, self.expected, equal_nan=True)
        return result.tolist() == self.expected


DEPARTURES = {
    "col2im_pads_on_one_axis": Departure(
        "The first of the pads lies before the image. Except on two axes, onnxruntime misplaces padded blocks.",
        18,
        "() => (float[1,1,3] y) <float[1,2,3] x = {1, 2, 4, 8, 16, 32}, int64[1] image = {3}, int64[1] block = {2}>"
        " { y = Col2Im<pads = [1, 0]>(x, image, block) }",
        [[[10, 20, 32]]],
    ),
    "reduce_max_of_nothing": Departure(
        "The greatest of no elements is the least value of the type. onnxruntime gives 0.",
        20,
        "() => (int8[?] y) <int8[0] x = {}> { y = ReduceMax(x) }",
        [-128],
    ),
    "reduce_max_with_nan": Departure(
        "The reference implementation passes a NaN on. onnxruntime skips it, unless it comes first.",
        20,
        "() => (float[?] y) <float[3] x = {1, nan, 2}> { y = ReduceMax(x) }",
        [np.nan],
    ),
    "log_sum_exp_of_infinity": Departure(
        "log(exp(inf) + exp(1)) is infinite. onnxruntime gives NaN.",
        20,
        "() => (float[?] y) <float[2] x = {inf, 1}> { y = ReduceLogSumExp(x) }",
        [np.inf],
    ),
    "large_integer_power": Departure(
        "3^39 is an int64. onnxruntime rounds it to float64 on the way.",
        20,
        "() => (int64[?] y) <int64[1] x = {3}, int64[1] e = {39}> { y = Pow(x, e) }",
        [3**39],
    ),
    "large_integer_fmod": Departure(
        "A remainder is exact. onnxruntime rounds the operands to float64.",
        20,
        "() => (int64[?] y) <int64[1] x = {9007199254740993}, int64[1] d = {10}> { y = Mod<fmod = 1>(x, d) }",
        [3],
    ),
    "shift_past_the_width": Departure(
        "Every bit is shifted out. onnxruntime takes the distance modulo the width.",
        20,
        '() => (uint32[?] y) <uint32[1] x = {1}, uint32[1] n = {33}> { y = BitShift<direction = "LEFT">(x, n) }',
        [0],
    ),
    "layer_normalization_far_from_zero": Departure(
        "The variance is that of the differences from the mean. onnxruntime loses it to cancellation.",
        20,
        "() => (float[?] y) <float[2] x = {100000, 100004}, float[2] s = {1, 1}> { y = LayerNormalization(x, s) }",
        [-1, 1],
    ),
    "constant_mean_variance_normalization": Departure(
        "The function body adds an epsilon to the deviation. onnxruntime divides 0 by 0.",
        20,
        "() => (float[?,?,?,?] y) <float[1,1,1,2] x = {3, 3}> { y = MeanVarianceNormalization(x) }",
        [[[[0, 0]]]],
    ),
    "lrn_of_even_size": Departure(
        "The formula allows any size. onnxruntime refuses an even one.",
        20,
        "() => (float[?,?,?,?] y) <float[1,2,1,1] x = {1, 2}> { y = LRN<size = 2, alpha = 2.0, beta = 1.0>(x) }",
        [[[[1 / 6]], [[2 / 5]]]],
    ),
    "erf_of_nan": Departure(
        "The error function of NaN is NaN. onnxruntime gives 1.",
        13,
        "() => (float[?] y) <float[1] x = {nan}> { y = Erf(x) }",
        [np.nan],
    ),
    "reduce_empty_over_no_axis": Departure(
        "Over no axis the shape stays as it is. onnxruntime reduces an empty tensor all the same.",
        18,
        "() => (float[?,?] y) <float[2,0] x = {}> { y = ReduceSumSquare<noop_with_empty_axes = 1>(x) }",
        [[], []],
    ),
    "reduce_empty_negative_axis": Departure(
        "A negative axis counts from the back. onnxruntime ignores it when the tensor is empty.",
        13,
        "() => (float[?] y) <float[2,0] x = {}, int64[1] axes = {-1}> { y = ReduceSum<keepdims = 0>(x, axes) }",
        [0, 0],
    ),
    "same_padding_is_not_negative": Departure(
        "Padding is never negative. Where the stride passes the kernel, onnxruntime skips the first elements.",
        19,
        "() => (float[?,?,?] y) <float[1,1,8] x = {1, 2, 3, 4, 5, 6, 7, 8}, float[1,1,1] w = {1}> { y = Conv<strides = "
        '[4], auto_pad = "SAME_UPPER">(x, w) }',
        [[[1, 5]]],
    ),
    "same_padding_of_a_dilated_pool": Departure(
        "SAME_UPPER keeps the size. onnxruntime pads a pool as if it were not dilated.",
        19,
        "() => (float[?,?,?] y) <float[1,1,8] x = {1, 2, 3, 4, 5, 6, 7, 8}>"
        ' { y = MaxPool<kernel_shape = [3], dilations = [2], auto_pad = "SAME_UPPER">(x) }',
        [[[3, 4, 5, 6, 7, 8, 7, 8]]],
    ),
    "same_padding_of_conv_transpose": Departure(
        "SAME_UPPER gives input * stride positions. onnxruntime gives fewer if the stride passes the kernel.",
        19,
        "() => (float[?,?,?] y) <float[1,1,2] x = {1, 2}, float[1,1,1] w = {1}> { y = ConvTranspose<strides = [2], "
        'auto_pad = "SAME_UPPER">(x, w) }',
        [[[1, 0, 2, 0]]],
    ),
    "average_pool_overhang": Departure(
        "What ceil_mode overhangs is no padding. Before opset 19 onnxruntime counts it.",
        11,
        "() => (float[?,?,?] y) <float[1,1,8] x = {1, 2, 3, 4, 5, 6, 7, 8}>"
        " { y = AveragePool<kernel_shape = [3], strides = [3], ceil_mode = 1, count_include_pad = 1>(x) }",
        [[[2, 5, 7.5]]],
    ),
    "max_unpool_output_shape": Departure(
        "In ONNX's own case, output_shape pads the result. onnxruntime counts the indices in output_shape.",
        19,
        "() => (float[?,?,?] y) <float[1,2,1] x = {1, 2}, int64[1,2,1] i = {1, 3}, int64[3] s = {1, 2, 3}> { y = "
        "MaxUnpool<kernel_shape = [2], strides = [2]>(x, i, s) }",
        [[[0, 1, 0], [0, 2, 0]]],
    ),
    "quantize_in_float16": Departure(
        "The division has the scale's type. onnxruntime divides in float32.",
        19,
        "() => (float[?] y) <float[1] a = {20.703125}, float b = {0.19995117}, uint8 z = {0}> { x = Cast<to = 10>(a) "
        "s = Cast<to = 10>(b) q = QuantizeLinear(x, s, z) y = Cast<to = 1>(q) }",
        [104],
    ),
    "qlinear_softmax_of_a_certain_class": Departure(
        "A quantized result saturates. onnxruntime wraps a probability of 1 around to int8's lowest value.",
        13,
        "() => (float[?] y) <int8[2] x = {100, 0}, float one = {1}, float s = {0.00390625}, int8 z = {-128}> { q = "
        "com.microsoft.QLinearSoftmax<opset = 13>(x, one, z, s, z) y = Cast<to = 1>(q) }",
        [127, -128],
    ),
}


@pytest.mark.parametrize("name", DEPARTURES)
def test_nir_follows_the_specification(nir, tmp_path, name):
    departure = DEPARTURES[name]
    (result,) = run_nir(nir, departure.model(), {}, tmp_path)
    assert departure.is_met_by(result), f"{result}: {departure.reason}"


@pytest.mark.parametrize("name", DEPARTURES)
def test_onnxruntime_still_departs(name):
    departure = DEPARTURES[name]
    model = departure.model()
    try:
        (result,) = run_onnxruntime(model, {})
    except Exception as error:
        assert "ONNXRuntimeError" in str(error)
    else:
        assert not departure.is_met_by(result)
