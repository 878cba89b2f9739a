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
        return onnx.parser.parse_model(f'<ir_version: 10, opset_import: ["" : {self.opset}]> case {self.graph}')

    def is_met_by(self, result):
        return result.shape == np.shape(self.expected) and np.allclose(result, self.expected, equal_nan=True)


DEPARTURES = {
    "erf_of_nan": Departure(
        "The error function of NaN is NaN. onnxruntime gives 1.",
        13,
        "() => (float[?] y) <float[1] x = {nan}> { y = Erf(x) }",
        [np.nan],
    ),
    "reduce_empty_negative_axis": Departure(
        "A negative axis counts from the back. onnxruntime ignores it when the tensor is empty.",
        13,
        "() => (float[?] y) <float[2,0] x = {}, int64[1] axes = {-1}> { y = ReduceSum<keepdims = 0>(x, axes) }",
        [0, 0],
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
