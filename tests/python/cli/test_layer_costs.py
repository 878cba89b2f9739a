"""`nir-inspect --layers` and `nir run --profile`. The figures are worked out from the shapes."""

import csv
import sys

import numpy as np
import pytest

import nir_onnx
from support import small_models, zoo
from support.project import ROOT

sys.path.append(str(ROOT / "bench"))
import networks

CONVNET = ROOT / "models/convnet.onnx"


def figures(rows):
    return [(row["name"], row["parameters"], row["multiply_adds"], row["activation_bytes"]) for row in rows]


def test_costs_are_formulas(nir):
    found = nir.json("inspect", CONVNET, "--layers")
    assert figures(found["layers"]) == [
        ("conv", 4 * 9 + 4, f"{4 * 8 * 8 * 9}*N", "1024*N"),
        ("relu", 0, 0, "1024*N"),
        ("pool", 0, 0, "256*N"),
        ("flatten", 0, 0, "256*N"),
        ("fc", 64 * 4 + 4, "256*N", "16*N"),
    ]
    assert found["layers"][0]["outputs"] == [{"dtype": "float32", "shape": ["N", 4, 8, 8]}]
    assert found["layers"][0]["shares"]["multiply_adds"] == pytest.approx(0.9)
    # The input, the Relu's result in the place of the Conv's, and the MaxPool's.
    assert (found["peak_activation_bytes"], found["cache_bytes_per_token"]) == (f"{400 + 1024 + 256}*N", None)
    assert nir_onnx.layers(CONVNET).layers == found["layers"]


def test_sorted_csv(nir, tmp_path):
    nir("inspect", CONVNET, "--dim", "N=2", "--sort", "parameters", "--csv", tmp_path / "t.csv")
    rows = list(csv.DictReader((tmp_path / "t.csv").open()))
    assert [(row["name"], row["multiply_adds"]) for row in rows[:2]] == [("fc", "512"), ("conv", "4608")]
    assert float(rows[0]["parameters_share"]) == pytest.approx(260 / 300, abs=1e-5)
    with pytest.raises(nir_onnx.UsageError, match="needs a profile"):
        nir_onnx.layers(CONVNET, sort="time")


def test_quantized_weights_count_for_their_reader(root):
    rows = nir_onnx.layers(root / "models/classifier_int8.onnx").layers
    floats = nir_onnx.layers(root / "models/classifier.onnx").layers
    products = [[row for row in table if row["operator"] == "Gemm"] for table in (rows, floats)]
    assert len(products[0]) == 3
    for codes, reals in zip(*products, strict=True):
        assert reals["parameters"] <= codes["parameters"] < 2 * reals["parameters"]


def test_a_branch_costs_as_much_as_its_dearer_side():
    model = zoo.model(
        """g (bool c, float[1,8] x) => (y) { y = If(c) <
            then_branch = t () => (a) { a = MatMul(x, w) },
            else_branch = e () => (b) { h = MatMul(x, w)  b = MatMul(h, w) }> }""",
        w=np.ones((8, 8), np.float32),
    )
    assert figures(nir_onnx.layers(model).layers) == [("y", 64, 128, 32)]


@pytest.fixture(scope="module")
def decoder():
    return networks.decoder(layers=4, width=64, heads=4, words=100)


def test_modules_and_cache_of_a_decoder(decoder):
    table = nir_onnx.layers(decoder)
    blocks = [row for row in table.modules if row["name"].startswith("layers.")]
    assert [row["name"] for row in blocks] == [f"layers.{i}" for i in range(4)]
    assert blocks[1]["parameters"] == pytest.approx(4 * 64 * 64 + 3 * 64 * 256, rel=0.01)
    assert "layers.2/mlp" in [row["name"] for row in nir_onnx.layers(decoder, depth=2).modules]
    assert nir_onnx.inspect(decoder)["cache_bytes_per_token"] == f"{4 * 2 * 64 * 4}*batch"


def assert_peak_is_as_measured(model, **dims):
    fixed = nir_onnx.load(model, dims=dims)
    inputs = [np.zeros(value.shape, value.dtype) for value in fixed.graph.inputs.values()]
    measured = nir_onnx.profile(fixed, *inputs, threads=1).peak_activation_bytes
    assert nir_onnx.inspect(fixed)["peak_activation_bytes"] == pytest.approx(measured, rel=0.1)
    assert eval(str(nir_onnx.inspect(model)["peak_activation_bytes"]), dims) == pytest.approx(measured, rel=0.1)


def test_peak_memory_of_resnet50():
    assert_peak_is_as_measured(networks.resnet50(networks.Form.FLOAT))


@pytest.mark.parametrize(("tokens", "past"), [(1, 500), (200, 1), (32, 32)])
def test_peak_memory_of_a_decoder(decoder, tokens, past):
    assert_peak_is_as_measured(decoder, batch=2, tokens=tokens, past=past)


def test_profile(nir):
    found = nir.json("run", CONVNET, "--random", 1, "--profile", "--sort", "time")
    times = [row["milliseconds"] for row in found["layers"]]
    assert times == sorted(times, reverse=True)
    assert sum(row["shares"]["milliseconds"] for row in found["layers"]) == pytest.approx(1)
    assert (found["peak_activation_bytes"], len(found["outputs"])) == (400 + 1024 + 256, 1)
    assert ("conv", 40, 2304, 1024) in figures(found["layers"])


def test_hostile_names_stay_text(nir, tmp_path):
    formula = small_models.save(
        tmp_path / "formula.onnx",
        [small_models.helper.make_node("Neg", ["x"], ["y"], "@SUM(1)/+1/n")],
        [small_models.tensor("x", ["=A1"], small_models.TensorProto.INT8)],
        ["y"],
    )
    for path, depth in [(small_models.hostile(tmp_path / "m.onnx"), []), (formula, []), (formula, ["--depth", 1])]:
        done = nir("inspect", path, "--csv", tmp_path / "t.csv", *depth)
        assert done.stdout.replace("\n", "").isprintable()
        heading, *rows = csv.reader((tmp_path / "t.csv").open())
        assert {len(row) for row in rows} == {len(heading)}
        assert [cell for row in rows for cell in row if cell.startswith(("=", "+", "-", "@"))] == []
    assert {"'@SUM(1)", "'=A1"} < set(rows[0])
