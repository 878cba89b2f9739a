"""`nir compare` over a region. The oracles are arithmetic, and onnxruntime run on every code."""

import itertools
import shutil

import numpy as np
import pytest

from support.compared_models import differences, random_layers, run, save
from support.small_models import from_text

SQUARE = ("--range=-1:1",)


def assert_observed_is_real(found, first, second):
    inputs = [found["input"]["x"]]
    assert np.abs(inputs).max() <= 1
    assert differences(first, second, inputs)[0] == pytest.approx(found["observed"], rel=1e-3, abs=1e-6)


def test_a_copy_is_proved_equal(nir, tmp_path):
    first = save(tmp_path / "a.onnx", random_layers(np.random.default_rng(0), 200, 100, 10), activation="Sigmoid")
    second = shutil.copy(first, tmp_path / "b.onnx")
    found = nir.json("compare", first, second, *SQUARE, "--at-most", "0", "--same-class")
    assert (found["observed"], found["proved"], found["identical"], found["verdict"]) == (0, 0, True, "unsat")


@pytest.fixture
def linear(tmp_path):
    """The difference of the second output is x0/4 - x1/8 + 1/16, and so at most 7/16."""
    weight = np.array([[1, 2], [3, 4]])
    second = save(tmp_path / "b.onnx", [(weight + np.array([[0, 0.25], [0.125, -0.125]]), np.array([0, 0.0625]))])
    return save(tmp_path / "a.onnx", [(weight, np.zeros(2))]), second


def test_linear_models_differ_most_at_a_corner(nir, linear):
    found = nir.json("compare", *linear, *SQUARE)
    assert (found["observed"], found["input"], found["arithmetic"]) == (7 / 16, {"x": [1, -1]}, "real")
    assert 7 / 16 <= found["proved"] < 0.438
    assert "sum1[1] is -2 in the first model and -1.5625 in the second" in nir("compare", *linear, *SQUARE).stdout


@pytest.mark.parametrize(("limit", "verdict"), [("0.44", "unsat"), ("7/16", "unsat"), ("0.4374", "sat")])
def test_at_most(nir, linear, limit, verdict):
    done = nir("compare", *linear, *SQUARE, "--at-most", limit, status=int(verdict == "sat"))
    assert done.stdout.splitlines()[0] == verdict


def test_same_class(nir, linear):
    assert nir.json("compare", *linear, "--range", "0.5:1", "--same-class")["verdict"] == "unsat"
    found = nir.json("compare", *linear, *SQUARE, "--same-class", status=1)
    assert found["verdict"] == "sat"
    assert len({run(model, [found["input"]["x"]]).argmax() for model in linear}) == 2


@pytest.mark.parametrize("seed", range(3))
def test_bounds_on_a_pruned_network_meet(nir, tmp_path, seed):
    random = np.random.default_rng(seed)
    layers = random_layers(random, 3, 10, 10, 2)
    first = save(tmp_path / "a.onnx", layers)
    second = save(tmp_path / "b.onnx", [(weight * (abs(weight) > 0.1), bias) for weight, bias in layers])
    found = nir.json("compare", first, second, *SQUARE, "--timeout", "200")
    assert differences(first, second, random.uniform(-1, 1, (20_000, 3))).max() <= found["proved"]
    assert found["observed"] <= found["proved"] <= 1.002 * found["observed"]
    assert_observed_is_real(found, first, second)


@pytest.fixture(params=["Relu", "Tanh"])
def near_twins(request, tmp_path):
    """Too many inputs to split. Bounded one by one, their outputs have ranges wider than 1."""
    random = np.random.default_rng(1)
    layers = random_layers(random, 60, 40, 40, 40, 3)
    nudged = [(weight * random.normal(1, 1e-6, weight.shape), bias) for weight, bias in layers]
    return save(tmp_path / "a.onnx", layers, request.param), save(tmp_path / "b.onnx", nudged, request.param)


def test_what_two_networks_share_cancels(nir, near_twins):
    assert nir.json("compare", *near_twins, *SQUARE, "--at-most", "0.01", "--timeout", "60")["verdict"] == "unsat"


def test_it_cancels_in_a_query_over_two_networks_too(nir, near_twins, tmp_path):
    (tmp_path / "q.vnnlib").write_text(
        "(vnnlib-version <2.0>)"
        "(declare-network f (declare-input a real [1,60]) (declare-output p real [1,3]))"
        "(declare-network g (declare-input b real [1,60]) (declare-output q real [1,3]))"
        + "".join(f"(assert (and (>= a[0,{i}] -1.0) (<= a[0,{i}] 1.0) (== a[0,{i}] b[0,{i}])))" for i in range(60))
        + "(assert (or (> (- p[0,2] q[0,2]) 0.01) (> (- q[0,2] p[0,2]) 0.01)))"
    )
    networks = "--network", f"f={near_twins[0]}", "--network", f"g={near_twins[1]}"
    nir("verify", tmp_path / "q.vnnlib", *networks, "--timeout", "60", "--expect", "unsat")


def corners_of_cells(*steps):
    """Points of the square that include the floats on both sides of every change of a code."""
    edges = np.concatenate([(np.arange(-40, 40) + 0.5) * np.float32(step) for step in steps]).astype(np.float32)
    near = np.concatenate([(edges.view(np.int32) + ulps).view(np.float32) for ulps in range(-2, 3)] + [[-1, 1]])
    return list(itertools.product(near[abs(near) <= 1], repeat=2))


@pytest.mark.parametrize("seed", range(8))
def test_proved_agrees_with_enumeration_of_all_codes(nir, tmp_path, seed):
    random = np.random.default_rng(seed)
    layers = random_layers(random, 2, 6, 5, 2)
    steps, other_steps = random.uniform([0.07, 0.002, 0.002, 0.002], [0.2, 0.1, 0.1, 0.1], (2, 4)).tolist()
    quantized = save(tmp_path / "q.onnx", layers, steps=steps)
    # Within a cell, a quantized model is constant and a linear one is extreme at a corner.
    if seed % 2:
        other = save(tmp_path / "other.onnx", layers, steps=other_steps)
    else:
        other = save(tmp_path / "other.onnx", random_layers(random, 2, 2))
    models = (quantized, other) if seed % 4 < 2 else (other, quantized)
    truth = differences(*models, corners_of_cells(steps[0], other_steps[0])).max()
    region = *SQUARE, "--runtime", "reference"  # onnxruntime would quantize the weights too.
    found = nir.json("compare", *models, *region, "--timeout", "200")
    assert truth - 1e-6 <= found["proved"] <= 1.0011 * truth
    assert (found["arithmetic"], found["finished"]) == ("quantized", True)
    assert_observed_is_real(found, *models)
    assert nir.json("compare", *models, *region, "--at-most", truth * 1.0001)["verdict"] == "unsat"
    assert nir.json("compare", *models, *region, "--at-most", truth * 0.9999, status=1)["verdict"] == "sat"


@pytest.mark.parametrize("seed", range(6))
def test_same_class_agrees_with_enumeration(nir, tmp_path, seed):
    random = np.random.default_rng(seed)
    layers = random_layers(random, 2, 6, 3)
    layers[-1][1][0] += seed % 3
    first = save(tmp_path / "a.onnx", layers, steps=[0.1, 0.02, 0.05] if seed % 2 else None)
    second = save(tmp_path / "b.onnx", layers, steps=[0.1, 0.03, 0.04])
    points = corners_of_cells(0.1)
    agree = (run(first, points).argmax(axis=1) == run(second, points).argmax(axis=1)).all()
    found = nir.json("compare", first, second, *SQUARE, "--same-class", status=int(not agree))
    assert found["verdict"] == ("unsat" if agree else "sat")


def test_a_difference_that_saturation_hides_from_gradients_is_found(nir, root):
    models = root / "models/classifier.onnx", root / "models/classifier_int8.onnx"
    assert differences(*models, [[1, 1, 1, 1]])[0] > 5
    assert nir.json("compare", *models, "--range", "0:1", "--at-most", "5", status=1)["verdict"] == "sat"


def test_a_model_that_cannot_be_bounded_is_still_observed(nir, tmp_path):
    layers = random_layers(np.random.default_rng(0), 2, 3, 2)
    models = save(tmp_path / "a.onnx", layers), save(tmp_path / "b.onnx", layers, activation="Hardmax")
    found = nir.json("compare", *models, *SQUARE, "--timeout", "2")
    assert found["proved"] is None
    assert found["reason"]
    assert_observed_is_real(found, *models)


@pytest.mark.parametrize(("sizes", "message"), [((3, 2), "the same inputs"), ((2, 3), "the same outputs")])
@pytest.mark.parametrize("region", [SQUARE, ()])
def test_models_that_do_not_correspond(nir, linear, tmp_path, sizes, message, region):
    other = save(tmp_path / "other.onnx", random_layers(np.random.default_rng(0), *sizes))
    assert message in nir("compare", linear[0], other, *region, status=2).stderr


def test_either_model_may_be_flat(nir, tmp_path):
    square = from_text(tmp_path / "a.onnx", "g (float[2, 2] x) => (float[2, 2] y) { y = Relu(x) }")
    flat = from_text(tmp_path / "b.onnx", "g (float[4] x) => (float[4] y) { y = Abs(x) }")
    for models in itertools.permutations([square, flat]):
        assert nir.json("compare", *models, *SQUARE)["observed"] == 1


def test_acas_xu_against_its_int8_form(nir, shared):
    original = shared / "vnncomp/acasxu/onnx/ACASXU_run2a_1_7_batch_2000.onnx.gz"
    folder = shared / "int8/acasxu_int8"
    found = nir.json(
        "compare", original, folder / "onnx/1_7_qoperator.onnx", folder / "vnnlib/prop_3.vnnlib", "--timeout", "200"
    )
    assert 0 < found["observed"] <= found["proved"] <= 2 * found["observed"]


def test_tflite_codes_are_taken_at_their_real_values(nir, shared):
    models = (shared / f"tflite/hello_world_{kind}/model.tflite" for kind in ("float", "int8"))
    found = nir.json("compare", *models, "--range", "0:6.28", "--timeout", "200")
    assert 0 < found["observed"] <= found["proved"] <= 1.002 * found["observed"] < 0.2


def test_the_node_that_prevents_a_bound_is_named(nir, tmp_path):
    head = "g (float[2] x) => (float[2] y)"
    first = from_text(tmp_path / "a.onnx", head + "{ y = Relu(x) }")
    second = from_text(tmp_path / "b.onnx", head + "{ h = Cast<to = 10>(x)  r = Relu(h)  y = Cast<to = 1>(r) }")
    found = nir.json("compare", first, second, *SQUARE, "--timeout", "0.3")
    assert found["proved"] is None
    assert "rounds to float16" in found["reason"]
