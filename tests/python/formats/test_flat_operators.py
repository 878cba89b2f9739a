"""Each operator of TFLite and TOSA: as nir runs it, and as others run what nir writes of it."""

import re

import numpy as np
import onnx
import onnxruntime
import pytest

from support import flat_files, mlir_tools, tflite_cases, tflite_kernels, tflite_streams, tosa_cases
from support.mlir_tools import needs_mlir
from support.replay import run

GROUPS = {f"{name}.tflite": cases for name, cases in tflite_cases.GROUPS.items()}
GROUPS |= {f"{name}.tflite": cases for name, cases in tflite_kernels.recorded("reference").items()}
GROUPS |= {f"{name}.tosa": cases for name, cases in tosa_cases.GROUPS.items()}


def inputs_of(cases):
    return [x.value for x in flat_files.inputs_of(cases)]


def assert_expected(results, cases):
    wrong, expected = [], [(case, x.value) for case in cases for x in case.results]
    for got, (case, wanted) in zip(results, expected, strict=True):
        rtol, atol = (1e-5, 1e-5) if wanted.dtype.kind == "f" else (0, case.slack)
        if (got.dtype, got.shape) != (wanted.dtype, wanted.shape):
            wrong.append(f"{case.name} gives {got.dtype}{got.shape}")
        elif not np.allclose(got.astype(float), wanted.astype(float), rtol, atol, equal_nan=True):
            wrong.append(f"{case.name} {case.options} is off by {np.abs(got.astype(float) - wanted).max()}")
    assert not wrong


@pytest.mark.parametrize("name", GROUPS)
def test_results(nir, name, tmp_path):
    model = flat_files.save_cases(tmp_path / name, GROUPS[name])
    assert_expected(run(nir, model, inputs_of(GROUPS[name])), GROUPS[name])


@pytest.mark.parametrize("kind", ["tflite", "tosa"])
def test_every_row_has_a_case(root, kind):
    rows = set(re.findall(r'^    \{"(\w+)", "', (root / "src" / kind / "table.cpp").read_text(), re.MULTILINE))
    tested = {case.name for name, cases in GROUPS.items() if name.endswith(kind) for case in cases}
    if kind == "tflite":
        tested |= {case.name for model in tflite_streams.models().values() for case in model.cases} & rows
    assert rows == tested


@pytest.mark.parametrize("name", GROUPS)
def test_as_onnx_in_onnxruntime(nir, name, tmp_path):
    nir("convert", flat_files.save_cases(tmp_path / name, GROUPS[name]), tmp_path / "m.onnx")
    onnx.checker.check_model(tmp_path / "m.onnx", full_check=True)
    session = onnxruntime.InferenceSession(tmp_path / "m.onnx")
    feed = {spec.name: x for spec, x in zip(session.get_inputs(), inputs_of(GROUPS[name]), strict=True)}
    assert_expected(session.run(None, feed), GROUPS[name])


@pytest.mark.parametrize("name", [name for name in GROUPS if name.endswith("tflite")])
def test_written_back_as_it_came(nir, name, tmp_path):
    model, copy = flat_files.save_cases(tmp_path / name, GROUPS[name]), tmp_path / "copy.tflite"
    nir("convert", model, copy)
    assert_expected(run(nir, copy, inputs_of(GROUPS[name])), GROUPS[name])
    before, after = nir.json("inspect", model), nir.json("inspect", copy)
    assert all(before[key] == after[key] for key in ("inputs", "outputs", "operators"))


# TOSA has no unsigned tensors, and no such operators.
BEYOND_TOSA = ("SIGN", "ARG_MIN", "GATHER_ND", "CUMSUM", "TOPK_V2", "FLOOR_DIV", "FLOOR_MOD")


def divides_at_ties(name, case):
    """TOSA has only reciprocals, of which nir warns."""
    return "kernels" in name and case.name == "QUANTIZE" and case.operands[0].scale is None


@needs_mlir
@pytest.mark.parametrize("name", [name for name in GROUPS if not name.startswith("uint8")])
def test_as_mlir_in_its_runner(nir, name, tmp_path):
    cases = [case for case in GROUPS[name] if case.name not in BEYOND_TOSA and not divides_at_ties(name, case)]
    written = tmp_path / "m.mlir"
    nir("convert", flat_files.save_cases(tmp_path / name, cases), written)
    mlir_tools.verify(written)
    assert_expected(mlir_tools.run(written, inputs_of(cases)), cases)
