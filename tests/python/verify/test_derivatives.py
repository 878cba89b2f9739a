"""Jacobians, relations between two runs, and extremes. The oracles are the chain rule and grids, in NumPy."""

import json

import numpy as np
import pytest

import nir_onnx
from nir_onnx import Box, Runs
from support.dense import Dense
from support.small_models import from_text

GRID = np.stack(np.meshgrid(*[np.linspace(-1, 1, 601)] * 2), -1).reshape(-1, 2)


@pytest.mark.parametrize("curve", ["Relu", "Tanh", "Sigmoid", "Sin"])
@pytest.mark.parametrize("inputs", [1, 3, 20])
def test_sampled_derivatives_are_within_the_bounds(tmp_path, inputs, curve):
    dense = Dense([inputs, 7, 5, 3], inputs, curve)
    found = nir_onnx.jacobian(dense.save(tmp_path / "m.onnx"), Box(-2, 1), timeout=0.15)
    samples = dense.jacobians(np.random.default_rng(0).uniform(-2, 1, (5000, inputs)))
    assert np.all(found.lower <= samples.min(0)) and np.all(samples.max(0) <= found.upper)
    assert np.linalg.norm(samples, 2, axis=(1, 2)).max() <= found.lipschitz_l2 < np.inf
    assert np.abs(samples).sum(2).max() <= found.lipschitz_infinity < np.inf


def test_trends(nir, tmp_path):
    text = """g (float[4] x) => (float y) <float[4] a = {2, -3, 0, 0}, float[4] b = {0, 0, 1, 0}> {
        l = MatMul(x, a) r = Relu(l) m = MatMul(x, b) s = Mul(m, m) y = Add(r, s) }"""
    model = from_text(tmp_path / "m.onnx", text)
    found = json.loads(nir("bounds", model, "--range", "-1:1", "--jacobian", "--json").stdout)["jacobian"]
    assert found["trends"] == [["rises", "falls", "both", "constant"]]
    np.testing.assert_allclose([found["lower"][0], found["upper"][0]], [[0, -3, -2, 0], [2, 0, 2, 0]], atol=1e-6)


def test_a_jump_has_no_lipschitz_constant(tmp_path):
    model = from_text(tmp_path / "m.onnx", "g (float[1] x) => (float[1] y) { y = Floor(x) }")
    found = nir_onnx.jacobian(model, Box(-0.5, 0.5), timeout=0.1)
    assert (found.trends.item(), found.lipschitz_l2) == ("rises", np.inf)


def two_runs(dense, path):
    model = dense.save(path)
    runs = Runs(model, 2)
    a, b = runs[0]["x"][0], runs[1]["x"][0]
    region = a.within(-1, 1) & b.within(-1, 1)
    return a, b, runs[1]["y"] - runs[0]["y"], lambda *bad: nir_onnx.verify(model, runs.query(region, *bad), timeout=30)


@pytest.mark.parametrize("seed", range(4))
def test_slopes_agree_with_a_grid(tmp_path, seed):
    dense = Dense([2, 6, 5, 1], seed, "Tanh" if seed % 2 else "Relu")
    a, b, rise, verify = two_runs(dense, tmp_path / "m.onnx")
    slopes = dense.jacobians(GRID)[:, 0]
    along_one, steepest = (b[0] >= a[0]) & (b[1] == a[1]), np.linalg.norm(slopes, axis=1).max()
    for offset, verdict in [(0.03, "unsat"), (-0.03, "sat")]:
        assert verify(along_one, rise < (slopes[:, 0].min() - offset) * (b[0] - a[0])).verdict == verdict
        assert verify(rise**2 > (steepest * (1 + offset)) ** 2 * ((a - b) ** 2).sum()).verdict == verdict
    assert verify(b[1] == a[1], abs(rise) > 1.03 * np.abs(slopes[:, 0]).max() * abs(b[0] - a[0])).verdict == "unsat"


def test_a_network_with_flat_parts_is_monotone(tmp_path):
    dense = Dense([5, 12, 8, 1], 1)
    dense.weights = [np.abs(weights) for weights in dense.weights]
    a, b, rise, verify = two_runs(dense, tmp_path / "m.onnx")
    assert verify(b >= a, rise < 0).verdict == "unsat"
    assert verify(b >= a, rise <= 0).verdict == "sat"
    assert verify(b[1:] >= a[1:], rise < 0).verdict == "sat"


def test_a_pole_breaks_a_lipschitz_constant(tmp_path):
    runs = Runs(model := from_text(tmp_path / "m.onnx", "g (float[1] x) => (float[1] y) { y = Reciprocal(x) }"), 2)
    a, b = runs[0], runs[1]
    steep = runs.query(a["x"].within(-1, 1), b["x"].within(-1, 1), (a["y"] - b["y"]) ** 2 > 4 * (a["x"] - b["x"]) ** 2)
    assert nir_onnx.verify(model, steep, timeout=20).verdict == "sat"


def test_no_slope_is_proved_of_a_model_that_loses_precision(tmp_path):
    """Over the reals it is `x / 2`. In float32 the sum drops `x`, and it is `-x / 2`."""
    text = """g (float[1] x) => (float[1] y) <float big = {1e10}, float half = {0.5}> {
        s = Add(x, big) d = Sub(s, big) h = Mul(x, half) y = Sub(d, h) }"""
    runs = Runs(model := from_text(tmp_path / "m.onnx", text), 2)
    a, b = runs[0], runs[1]
    falls = runs.query(a["x"].within(0, 1), b["x"].within(a["x"], 1), b["y"] < a["y"])
    assert nir_onnx.verify(model, falls, timeout=2).verdict != "unsat"
    assert nir_onnx.verify(model, falls, arithmetic="real", timeout=20).verdict == "unsat"


@pytest.mark.parametrize("curve", ["Relu", "Sigmoid"])
@pytest.mark.parametrize("seed", range(3))
def test_extremes_agree_with_a_grid(tmp_path, seed, curve):
    dense = Dense([2, 8, 8, 2], seed, curve)
    found = nir_onnx.bounds(dense.save(tmp_path / "m.onnx"), Box(-1, 1), method="exact", timeout=30)["y"]
    values = dense(GRID)
    assert np.all(found.lower <= values.min(0)) and np.all(values.max(0) <= found.upper)
    np.testing.assert_allclose([found.lower, found.upper], [found.reached_lower, found.reached_upper], atol=1e-4)
    np.testing.assert_allclose(dense(found.upper_inputs).diagonal(), found.reached_upper[0], atol=1e-5)


def test_extremes_over_many_inputs(tmp_path):
    dense = Dense([30, 5, 1], 2)
    found = nir_onnx.bounds(dense.save(tmp_path / "m.onnx"), Box(-1, 1), method="exact", timeout=30)["y"]
    np.testing.assert_allclose(dense(found.lower_inputs), found.reached_lower, atol=1e-5)
    assert found.lower <= found.reached_lower + 1e-6 and found.reached_upper <= found.upper + 1e-6
    np.testing.assert_allclose([found.lower, found.upper], [found.reached_lower, found.reached_upper], atol=0.02)


def test_ranges_hold_after_a_timeout(nir, tmp_path):
    dense = Dense([12, 60, 60, 60, 1], 0)
    options = ["--range", "-1:1", "--method", "exact", "--timeout", 0.3, "--json"]
    found = json.loads(nir("bounds", dense.save(tmp_path / "m.onnx"), *options).stdout)
    (y,) = found["outputs"]
    assert not found["finished"]
    assert y["lower"] < y["reached_lower"] < y["reached_upper"] < y["upper"]
