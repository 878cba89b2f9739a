"""Balls, bands, whole numbers and choices. The oracles are dual norms, sampling and enumeration, in NumPy."""

import itertools

import numpy as np
import pytest

import nir_onnx
from nir_onnx import Around, Constraints, Runs
from support.dense import Dense
from support.small_models import from_text


def reaches(threshold):
    return Constraints([-1], -threshold)


def query(path, inputs, *assertions, sort="Real"):
    declared = "".join(f"(declare-const X_{i} {sort})" for i in range(inputs)) + "(declare-const Y_0 Real)"
    path.write_text(declared + "".join(f"(assert {assertion})" for assertion in assertions))
    return path


def points_in_ball(rng, centre, radius, norm):
    moves = rng.normal(size=(4000, centre.size)) ** 3
    if norm == 0:
        changed = rng.permuted(np.tile(np.arange(centre.size) < radius, (len(moves), 1)), axis=1)
        return np.where(changed, np.sign(moves), centre)
    return np.clip(centre + radius * moves / np.linalg.norm(moves, norm, axis=1, keepdims=True), -1, 1)


@pytest.mark.parametrize("method", ["crown", "alpha", "exact"])
@pytest.mark.parametrize(("norm", "radius"), [(2, 0.7), (1, 1.2), (0, 2)])
@pytest.mark.parametrize(("inputs", "curve"), [(5, "Relu"), (40, "Relu"), (40, "Tanh")])
def test_points_of_a_ball_are_within_its_bounds(tmp_path, inputs, curve, norm, radius, method):
    rng, dense = np.random.default_rng(inputs), Dense([inputs, 8, 6, 2], norm, curve)
    centre, model = rng.uniform(-1, 1, inputs).astype("f"), dense.save(tmp_path / "m.onnx")
    found = nir_onnx.bounds(model, Around(centre, radius, (-1, 1), norm), method=method, timeout=0.3)["y"]
    values = dense(points_in_ball(rng, centre.astype(float), radius, norm))
    assert np.all(found.lower <= values.min(0)) and np.all(values.max(0) <= found.upper)


@pytest.mark.parametrize("norm", [2, 1, 0])
def test_a_linear_model_meets_the_dual_norm(tmp_path, norm):
    dense = Dense([30, 1], 1)
    model, sizes = dense.save(tmp_path / "m.onnx"), np.sort(np.abs(dense.weights[0].ravel()))
    radius, reach = {2: (0.5, np.linalg.norm(sizes) / 2), 1: (0.5, sizes[-1] / 2), 0: (3, sizes[-3:].sum())}[norm]
    around = Around(np.zeros(30), radius, (-1, 1), norm)
    assert nir_onnx.verify(model, around, reaches(dense.biases[0][0] + 1.002 * reach), timeout=20).verdict == "unsat"
    witness = nir_onnx.verify(model, around, reaches(dense.biases[0][0] + 0.99 * reach), timeout=20).witness
    assert np.linalg.norm(witness.inputs["x"].ravel().astype(float), norm) <= radius


@pytest.mark.parametrize("seed", range(4))
@pytest.mark.parametrize("norm", [2, 1])
def test_verdicts_in_a_disc_agree_with_a_grid(tmp_path, norm, seed):
    dense = Dense([2, 6, 6, 1], seed)
    grid = np.stack(np.meshgrid(*[np.linspace(-1, 1, 801)] * 2), -1).reshape(-1, 2)
    greatest = dense(grid[np.linalg.norm(grid, norm, axis=1) <= 1]).max()
    ball = "(+ (* X_0 X_0) (* X_1 X_1))" if norm == 2 else "(+ (abs X_0) (abs X_1))"
    for offset, verdict in [(0.02, "unsat"), (-0.005, "sat")]:
        path = query(tmp_path / "q.vnnlib", 2, f"(<= {ball} 1)", f"(>= Y_0 {greatest + offset:.6f})")
        assert nir_onnx.verify(dense.save(tmp_path / "m.onnx"), path, timeout=20).verdict == verdict


def test_each_element_has_its_own_radius(nir, tmp_path):
    model = from_text(tmp_path / "m.onnx", "g (float[1,3] x) => (float[1,3] y) { y = Neg(x) }")
    for name, values in [("x", [1, 2, 3]), ("r", [0.5, 0, 2]), ("short", [1, 1])]:
        np.save(tmp_path / name, np.array(values, "f"))
    found = nir_onnx.bounds(model, Around([1, 2, 3], [0.5, 0, 2]))["y"]
    np.testing.assert_allclose([found.lower[0], found.upper[0]], [[-1.5, -2, -5], [-0.5, -2, -1]])
    assert "-5.0" in nir("bounds", model, "--around", "x.npy", "--radius", "r.npy", cwd=tmp_path).stdout
    refused = nir("bounds", model, "--around", "x.npy", "--radius", "short.npy", cwd=tmp_path, status=2).stderr
    assert "the radii are [2], but x.npy is [3]" in refused
    assert (
        "clip" in nir("bounds", model, "--around", "x.npy", "--radius", 1, "--norm", 0, cwd=tmp_path, status=2).stderr
    )


@pytest.mark.parametrize(
    ("assertions", "greatest"),
    [
        (["(<= (+ X_0 X_1) 1)", "(>= (+ X_0 X_1) -1)", "(<= (- X_0 X_1) 1)", "(>= (- X_0 X_1) -1)"], 2),
        (["(<= (abs (- (abs X_0) 3)) 1)", "(<= (abs X_0) 9)", "(<= (abs (+ X_1 X_0)) 0.5)"], 5),
        (["(<= (abs X_0) 2)", "(<= (abs X_1) 2)", "(>= (- (abs X_0) (abs X_1)) 1)", "(<= X_0 0)"], 0),
    ],
)
def test_implied_bounds_and_abs(tmp_path, assertions, greatest):
    text = "g (float[1,2] x) => (float[1,1] y) <float[2,1] w = {1, 2}> { y = MatMul(x, w) }"
    for offset, verdict in [(0.01, "unsat"), (-0.01, "sat")]:
        path = query(tmp_path / "q.vnnlib", 2, *assertions, f"(>= Y_0 {greatest + offset})")
        assert nir_onnx.verify(from_text(tmp_path / "m.onnx", text), path, timeout=20).verdict == verdict


def test_brightness_is_one_variable(tmp_path):
    dense = Dense([60, 30, 30, 1], 5)
    model, base = dense.save(tmp_path / "m.onnx"), np.linspace(0, 1, 60).astype("f")
    greatest = dense(base + np.linspace(-1, 1, 4001)[:, None]).max()
    runs = Runs(model)
    x, y = runs[0]["x"][0], runs[0]["y"]
    region = x[0].within(-1, 1) & (x[1:] - x[0] - base[1:]).within(-1e-5, 1e-5)
    assert nir_onnx.verify(model, runs.query(region, y >= greatest + 0.01), timeout=20).verdict == "unsat"
    found = nir_onnx.verify(model, runs.query(region, y >= greatest - 0.01), timeout=20).witness.inputs["x"][0]
    assert np.abs(found.astype(float) - found[0] - base).max() <= 1e-5


@pytest.mark.parametrize("values", [(0, 1), (-1, 0, 1), (-0.5, 2.25)])
@pytest.mark.parametrize("seed", range(2))
def test_discrete_features_agree_with_enumeration(tmp_path, values, seed):
    inputs = 17 if len(values) == 2 else 8
    dense = Dense([inputs, 5, 1], seed)
    model, greatest = dense.save(tmp_path / "m.onnx"), dense(list(itertools.product(values, repeat=inputs))).max()
    runs = Runs(model)
    region = runs[0]["x"].is_in(values)
    assert nir_onnx.verify(model, runs.query(region, runs[0]["y"] >= greatest + 1e-3), timeout=30).verdict == "unsat"
    witness = nir_onnx.verify(model, runs.query(region, runs[0]["y"] >= greatest - 1e-3), timeout=30).witness
    assert set(witness.inputs["x"].ravel()) <= set(values)


def test_one_hot_groups_agree_with_enumeration(tmp_path):
    dense = Dense([18, 6, 1], 3)
    greatest = dense([np.concatenate(rows) for rows in itertools.product(np.eye(3), repeat=6)]).max()
    model = dense.save(tmp_path / "m.onnx")
    runs = Runs(model)
    groups = [runs[0]["x"][0, first : first + 3] for first in range(0, 18, 3)]
    region = [(group == [1, 0, 0]) | (group == [0, 1, 0]) | (group == [0, 0, 1]) for group in groups]
    for offset, verdict in [(1e-3, "unsat"), (-1e-3, "sat")]:
        bad = runs.query(*region, runs[0]["y"] >= greatest + offset)
        assert nir_onnx.verify(model, bad, timeout=30).verdict == verdict


TENT = "g (float[1] x) => (float[1] y) <float c = {2.5}> { d = Sub(x, c) a = Abs(d) y = Neg(a) }"
LOOK_UP = "g (int64[1] x) => (float[1] y) <float[4] t = {5, -1, 7, 2}> { y = Gather(t, x) }"
FLAG = "g (bool[1] x) => (float[1] y) <float a = {3}, float b = {1}> { y = Where(x, a, b) }"
BYTE = "g (uint8[1] x) => (float[1] y) { y = Cast<to=1>(x) }"
SQUARE = "g (float[1] x) => (float[1] y) { s = Mul(x, x) y = Neg(s) }"


@pytest.mark.parametrize(
    ("model", "sort", "region", "greatest"),
    [
        (TENT, "Int", ["(>= X_0 0)", "(<= X_0 5)"], -0.5),
        (LOOK_UP, "Real", ["(>= X_0 0)", "(<= X_0 1)"], 5),
        (LOOK_UP, "Real", ["(>= X_0 -3)", "(<= X_0 -1)"], 7),
        (FLAG, "Real", [], 3),
        (BYTE, "Real", [], 255),
    ],
)
def test_whole_numbers(tmp_path, model, sort, region, greatest):
    for offset, verdict in [(0.1, "unsat"), (0, "sat")]:
        path = query(tmp_path / "q.vnnlib", 1, *region, f"(>= Y_0 {greatest + offset})", sort=sort)
        assert nir_onnx.verify(from_text(tmp_path / "m.onnx", model), path, timeout=20).verdict == verdict


def test_nothing_is_proved_beyond_a_table(nir, tmp_path):
    path = query(tmp_path / "q.vnnlib", 1, "(>= X_0 0)", "(<= X_0 4)", "(>= Y_0 100)")
    done = nir("verify", from_text(tmp_path / "m.onnx", LOOK_UP), path, "--timeout", 5, status=None)
    assert not done.stdout.startswith("unsat")


def test_a_counterexample_at_one_round_point(tmp_path):
    path = query(tmp_path / "q.vnnlib", 1, "(>= X_0 -1)", "(<= X_0 2)", "(>= Y_0 0)")
    assert nir_onnx.verify(from_text(tmp_path / "m.onnx", SQUARE), path, timeout=20).witness.inputs["x"] == 0


def test_an_empty_ball_is_no_region(nir, tmp_path):
    model = Dense([2, 2], 0).save(tmp_path / "m.onnx")
    with pytest.raises(nir_onnx.Error, match="outside the range"):
        nir_onnx.verify(model, Around([-0.001, -0.001], 1, (0, 1), norm=0))
    linear = Dense([2, 1], 0).save(tmp_path / "m.onnx")
    path = query(tmp_path / "q.vnnlib", 2, "(<= (+ (* X_0 X_0) (* X_1 X_1)) 1)", "(>= X_0 0.9)", "(>= X_1 0.9)")
    assert "vacuous-query" in nir("bounds", linear, path, status=2).stderr


def test_models_are_not_compared_between_whole_numbers(nir, tmp_path):
    model = from_text(tmp_path / "m.onnx", TENT)
    path = query(tmp_path / "q.vnnlib", 1, "(>= X_0 0)", "(<= X_0 1)", sort="Int")
    assert "boxes" in nir("compare", model, model, path, status=2).stderr


def test_a_truth_value_stays_within_0_and_1(tmp_path):
    found = nir_onnx.bounds(from_text(tmp_path / "m.onnx", FLAG), Around(np.array([True]), 2))["y"]
    np.testing.assert_allclose([found.lower, found.upper], [[1], [3]], atol=1e-4)


def test_a_float_still_needs_its_bounds(tmp_path):
    with pytest.raises(nir_onnx.Error, match="X_0 has no upper bound"):
        nir_onnx.verify(from_text(tmp_path / "m.onnx", TENT), query(tmp_path / "q.vnnlib", 1, "(>= X_0 0)"))


def test_models_are_compared_over_many_boxes(tmp_path):
    model = Dense([4, 1], 0).save(tmp_path / "m.onnx")
    levels = ("(or " + " ".join(f"(= X_{i} {level})" for level in range(5)) + ")" for i in range(4))
    assert nir_onnx.compare(model, model, query(tmp_path / "q.vnnlib", 4, *levels)).proved == 0
