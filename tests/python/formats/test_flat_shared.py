"""Real TFLite and TOSA models from the folder beside the checkout, and three ONNX ones in those formats."""

import json

import onnx
import onnxruntime
import pytest

from support import mlir_tools
from support.mlir_tools import needs_mlir
from support.project import SHARED
from support.replay import assert_matches, run

TFLITE, TOSA = (sorted(SHARED.glob(f"{kind}/*/model.{kind}")) for kind in ("tflite", "tosa"))
ONNX = [path for name in ("mnist_cntk", "resnet_2b", "acasxu") for path in SHARED.glob(f"zoo/{name}/model.onnx")]


def each(models):
    return pytest.mark.parametrize("model", models or [None], ids=lambda model: model and model.parent.name)


def assert_reproduces(model, compute):
    """Integers must be equal: the stored ones come from the kernels that nir follows."""
    settings = model.parent / "data.json"
    tolerance = (json.loads(settings.read_text()) if settings.exists() else {}) | {"integer_steps": 0}
    inputs, outputs = (
        [onnx.numpy_helper.to_array(onnx.load_tensor(file)) for file in sorted(model.parent.glob(f"*_0/{role}_*.pb"))]
        for role in ("input", "output")
    )
    assert outputs
    assert_matches(compute(inputs), outputs, **tolerance)


@each(TFLITE + TOSA)
def test_replays(nir, shared, model):
    assert nir.json("check", model)["models"][0]["replayed"] > 0


@each(TFLITE + TOSA)
def test_as_onnx(nir, shared, model, tmp_path):
    nir("convert", model, tmp_path / "m.onnx", "--simplify")
    session = onnxruntime.InferenceSession(tmp_path / "m.onnx")
    names = [spec.name for spec in session.get_inputs()]
    assert_reproduces(model, lambda inputs: session.run(None, dict(zip(names, inputs, strict=True))))


@each(TFLITE + ONNX)
def test_as_tflite(nir, shared, model, tmp_path):
    nir("convert", model, tmp_path / "m.tflite")
    assert_reproduces(model, lambda inputs: run(nir, tmp_path / "m.tflite", inputs))


@needs_mlir
@each(TFLITE + TOSA + ONNX)
def test_as_mlir(nir, shared, model, tmp_path):
    nir("convert", model, tmp_path / "m.mlir")
    mlir_tools.verify(tmp_path / "m.mlir")
    if model.parent.name in ("resnet_2b", "conv2d_int8", "micro_speech_quantized"):
        assert_reproduces(model, lambda inputs: mlir_tools.run(tmp_path / "m.mlir", inputs))


def test_tosa_versions(nir, shared):
    assert "TOSA 0.80" in nir("inspect", shared / "tosa/version_0_80.tosa", status=2).stderr
    assert nir.json("inspect", shared / "tosa/version_1_0.tosa")["operators"] == {"MAX_POOL2D": 1}
