"""`nir compare` on two exports of one model."""

import numpy as np
import pytest

import nir_onnx
from support import zoo

RANDOM = np.random.default_rng(0)
FILTERS = RANDOM.normal(size=(5, 3, 1, 1)).astype(np.float32)
BIAS = RANDOM.normal(size=5).astype(np.float32)


def channels_first(shape="N,3,4,6"):
    text = f"g (float[{shape}] x) => (y) {{ sums = Conv(x, w, b)  hidden = Relu(sums)  y = Neg(hidden) }}"
    return zoo.model(text, w=FILTERS, b=BIAS)


def channels_last(shape="batch,4,6,3", shift=0.0):
    text = f"g (float[{shape}] image) => (out) {{ p = MatMul(image, w)  s = Add(p, b)  h = Relu(s)  out = Neg(h) }}"
    return zoo.model(text, w=FILTERS[:, :, 0, 0].T.copy(), b=BIAS + np.float32(shift))


@pytest.fixture
def files(tmp_path):
    return lambda *models: [zoo.save(model, tmp_path / f"{i}.onnx") for i, model in enumerate(models)]


@pytest.mark.parametrize("other", ["unk__215,3,4,6", "1,3,4,6", "2,3,H,W"])
def test_other_symbols(nir, files, other):
    models = files(channels_first(), channels_first(other))
    for ordered in (models, models[::-1]):
        found = nir.json("compare", *ordered)
        assert (found["observed"], found["first_departure"], found["transposed"]) == (0, None, [])
        assert nir.json("compare", *ordered, "--range", "0:1")["identical"]


def test_a_size_is_given_by_either_name(nir, files):
    models = files(channels_first(), channels_last())
    for option in (["--dim", "N=3"], ["--dim", "batch=3"], ["--shape", "image=3,4,6,3"]):
        assert len(nir.json("compare", *models, *option)["input"]["x"]) == 3 * 72
    assert "no symbolic dimension" in nir("compare", *models, "--dim", "M=3", status=2).stderr


@pytest.mark.parametrize("shapes", [("N,3,4,6", "batch,4,6,3"), ("N,3,H,W", "1,4,6,3"), ("N,3,H,W", "B,R,C,3")])
def test_channels_first_against_last(nir, files, shapes):
    models = files(channels_first(shapes[0]), channels_last(shapes[1]))
    done = nir("compare", *models, "--at-most", "1e-5")
    assert 'transposes "image", "out"' in done.stderr
    assert "This is a test, and no proof" in done.stdout
    assert nir.json("compare", *models[::-1], "--at-most", "1e-5")["passed"]


def test_the_first_value_that_departs_is_marked(nir, files):
    models = files(channels_first(), channels_last(shift=0.125))
    found = nir.json("compare", *models, "--at-most", "0.1", status=1)
    assert (found["passed"], found["verdict"], found["proved"]) == (False, None, None)
    marked = found["values"][found["first_departure"]]
    assert (marked["first"], marked["second"], marked["largest"]) == ("sums", "s", pytest.approx(0.125, abs=1e-5))
    assert "first departs" in nir("compare", *models, "--at-most", "0.13").stdout.splitlines()[1]


def test_a_departure_beyond_recognition_is_marked():
    def chain(prefix, factor):
        body = f"{prefix}1 = Tanh(x)  {prefix}2 = Mul({prefix}1, k)  {prefix}3 = Relu({prefix}2)  y = Neg({prefix}3)"
        return zoo.model(f"g (float[32] x) => (y) {{ {body} }}", k=np.float32(factor))

    marked = nir_onnx.drift(chain("a", 3), chain("b", -7)).first_departure
    assert (marked["first"], marked["second"]) == ("a2", "b2")


def test_a_proof_across_layouts(nir, files):
    models = files(channels_first("1,3,2,2"), channels_last("N,2,2,3", shift=0.125))
    assert nir.json("compare", *models, "--range", "5:5.01", "--at-most", "0.2")["verdict"] == "unsat"
    assert nir.json("compare", *models, "--range", "-1:1", "--at-most", "0.1", status=1)["verdict"] == "sat"


def test_a_tflite_file_against_its_onnx_twin(nir, files, tmp_path):
    [first] = files(channels_first())
    nir_onnx.save(channels_last("1,4,6,3"), tmp_path / "twin.tflite")
    image = RANDOM.normal(size=(1, 3, 4, 6)).astype(np.float32)
    np.save(tmp_path / "x.npy", image)
    found = nir.json("compare", first, tmp_path / "twin.tflite", "--input", tmp_path / "x.npy", "--at-most", "1e-5")
    assert (found["passed"], found["samples"], found["first_departure"]) == (True, 1, None)
    assert {"sums", "hidden", "y"} == {value["first"] for value in found["values"]}
    same = nir_onnx.drift(first, tmp_path / "twin.tflite", image, at_most=1e-5)
    assert (same.passed, same.observed, same.transposed) == (True, found["observed"], ["image", "out"])
