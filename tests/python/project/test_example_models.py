"""The models in models/ are what their README says."""

import runpy

import numpy as np
import pytest


@pytest.fixture(scope="module")
def maker(root):
    return runpy.run_path(str(root / "models/make_models.py"))


def accuracy(nir, model, examples, folder):
    inputs, labels = examples(np.random.default_rng(2), 10_000)
    np.save(folder / "inputs.npy", inputs.astype(np.float32))
    nir("run", model, "--input", folder / "inputs.npy", "--outputs", folder, "--format", "npy")
    return np.mean(np.load(folder / "output_0.npy").argmax(axis=1) == labels)


@pytest.fixture(scope="module", params=["committed", "made again"])
def models(request, root, maker, tmp_path_factory):
    if request.param == "committed":
        return root / "models"
    folder = tmp_path_factory.mktemp("models")
    maker["main"](folder)
    return folder


@pytest.mark.parametrize(
    ("name", "examples"),
    [("classifier", "machine_readings"), ("classifier_int8", "machine_readings"), ("convnet", "strokes")],
)
def test_is_trained(nir, models, maker, tmp_path, name, examples):
    assert accuracy(nir, models / f"{name}.onnx", maker[examples], tmp_path) > 0.99


@pytest.mark.parametrize(
    ("model", "sample", "label"), [("classifier", "readings", 0), ("convnet", "vertical_stroke", 1)]
)
def test_sample_has_its_class(nir, models, model, sample, label):
    report = nir.json("run", models / f"{model}.onnx", "--input", models / f"{sample}.npy")
    assert np.argmax(report["outputs"][0]["values"]) == label


def test_broken_has_three_faults(nir, models):
    diagnostics = nir.json("inspect", models / "broken.onnx", status=1)["diagnostics"]
    assert sorted(found["node"] for found in diagnostics if found["severity"] == "error") == ["fc2", "shift", "skip"]
