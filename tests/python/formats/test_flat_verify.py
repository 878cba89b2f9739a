"""Verdicts on a quantized TFLite model of one input, held against running all of its 256 codes."""

import numpy as np
import pytest

from support import flat_files
from support.flat_files import Case, Tensor
from support.project import SHARED
from support.replay import run

CODES = np.arange(-128, 128).astype(np.int8)[:, None]


def make_pair(folder):
    """Three dense layers in int8, and in float32 with the weights from before rounding."""
    random = np.random.default_rng(1)
    coded, real = Tensor(CODES[:1], 1 / 40, -128, is_input=True), Tensor(np.float32([[0]]), is_input=True)
    layers = {"int8": [], "float": []}
    for width, scale, zero_point in [(12, 1 / 40, -128), (12, 1 / 50, -128), (1, 1 / 50, 5)]:
        weights = np.float32(random.uniform(-1, 1, (width, coded.value.size)) / coded.value.size**0.5)
        bias, step = np.float32(random.uniform(-1, 1, width)), abs(weights).max() / 127
        stored = [Tensor(np.int8(np.round(weights / step)), step), np.int32(np.round(bias / step / coded.scale))]
        options = {"fused_activation_function": "RELU" if width > 1 else "NONE"}
        results = Tensor(np.zeros((1, width), np.int8), scale, zero_point), Tensor(np.zeros((1, width), np.float32))
        layers["int8"].append(Case("FULLY_CONNECTED", [coded, *stored], results[0], "FullyConnected", options))
        layers["float"].append(Case("FULLY_CONNECTED", [real, weights, bias], results[1], "FullyConnected", options))
        coded, real = results
    for name, cases in layers.items():
        document = flat_files.tflite_document(cases)
        (graph,) = document["subgraphs"]
        graph["outputs"] = graph["outputs"][-1:]
        graph["tensors"][0]["shape_signature"] = [-1, 1]
        for operator in graph["operators"]:
            graph["tensors"][operator["outputs"][0]]["shape"] = []
        yield flat_files.save(folder / f"{name}.tflite", document)


@pytest.fixture(params=["made", "hello_world"])
def pair(request, tmp_path):
    if request.param == "made":
        return list(make_pair(tmp_path))
    request.getfixturevalue("shared")
    links = [tmp_path / f"{name}.tflite" for name in ("int8", "float")]
    for link in links:
        link.symlink_to(SHARED / f"tflite/hello_world_{link.stem}/model.tflite")
    return links


def test_verdicts_agree_with_every_code(nir, pair, tmp_path):
    outputs = run(nir, pair[0], [CODES])[0].ravel()
    query = tmp_path / "q.vnnlib"
    for low, high in [(-128, 127), (-20, 90)]:
        largest = int(outputs[low + 128 : high + 129].max())
        for threshold in (largest - 1, largest, largest + 0.5, largest + 1):
            query.write_text(
                "(declare-const X_0 Real) (declare-const Y_0 Real)"
                f"(assert (>= X_0 {low})) (assert (<= X_0 {high})) (assert (>= Y_0 {threshold}))"
            )
            result = nir.json("verify", pair[0], query)
            assert result["verdict"] == ("sat" if threshold <= largest else "unsat")
            if threshold <= largest:
                ((code,),) = result["witness"]["inputs"].values()
                assert low <= code <= high and outputs[int(code) + 128] >= threshold


def test_bounds_hold_every_code(nir, pair):
    outputs = run(nir, pair[0], [CODES])[0]
    (found,) = nir.json("bounds", pair[0], "--range=-128:127", "--dim", "N=1")["outputs"]
    assert found["lower"][0] <= outputs.min() and outputs.max() <= found["upper"][0]


def test_compare_takes_codes_at_their_real_values(nir, pair):
    report = nir.json("inspect", pair[0])
    taken, given = report["inputs"][0], report["outputs"][0]
    points = np.linspace(0, 6, 20001, dtype=np.float32)[:, None]
    codes = np.int8(np.clip(np.floor(points / taken["scale"] + 0.5) + taken["zero_point"], -128, 127))
    coded = (run(nir, pair[0], [codes])[0].astype(float) - given["zero_point"]) * given["scale"]
    largest = abs(coded - run(nir, pair[1], [points])[0]).max()
    result = nir.json("compare", *pair, "--range", "0:6")
    assert 0.9 * largest <= result["observed"] <= result["proved"]
    assert largest <= result["proved"] <= 1.5 * largest
