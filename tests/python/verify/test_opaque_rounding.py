"""A run of the nodes that cannot be bounded proves nothing if another order of summation would change it."""

from pathlib import Path

import numpy as np
import pytest

from support.queries import write_query
from support.sessions import in_nir, in_onnxruntime, ranges_around, write_model

POINT = np.float32([0.375])
FRONT = "s = Sign(x)  t, i = TopK(s, n)"
CANCELS = "c = Concat<axis = 0>(t, k)  sum = ReduceSum(c)"
WEIGHTS = {
    "n": [1],
    "k": [2e8, -2e8],
    "mild": [100.1, -100.1],
    "small": [0.25, -0.125],
    "w": [[1.0], [2e8], [-2e8]],
    "three": [3],
    "tenths": [0.1] * 10,
    "one": [1.0],
    "gain": [1e6],
    "tiny": [1e-9],
    "huge": [1e9],
    "yes": True,
    "zero": [0],
}
BRANCH = "g () => (float[1] r) { c = Concat<axis = 0>(t, k)  sum = ReduceSum(c)  r = Identity(sum) }"

# For a positive x each is 1 over the reals, and about 0 in some order of summation, or far from both.
TRAPS = {
    "cancellation": CANCELS + "  y = Identity(sum)",
    "in weights": "c = Expand(t, three)  sum = MatMul(c, w)  y = Identity(sum)",
    "behind a limit": CANCELS + "  y = Min(sum, one)",
    "beside a larger element": CANCELS + "  both = Concat<axis = 0>(sum, huge)  y = Gather(both, zero)",
    "amplified": "c = Concat<axis = 0>(t, mild)  sum = ReduceSum(c)  e = Sub(sum, t)  z = Mul(e, gain)  y = Add(t, z)",
    "at a jump": "c = Mul(t, tenths)  sum = ReduceSum(c)  y = Floor(sum)",
    "of open length": "c = Concat<axis = 0>(t, k)  j = Cast<to = 7>(t)  e = Mul(j, three)  p = Slice(c, zero, e)"
    "  sum = ReduceSum(p)  y = Identity(sum)",
    "in a body": f"b = Greater(t, tiny)  y = If<then_branch = {BRANCH}, else_branch = h () => (float[1] q) "
    "{ q = Identity(t) }>(b)",
}


def model_of(folder: Path, body: str, inputs: str = "float[1] x", front: str = FRONT) -> Path:
    return write_model(folder / "m.onnx", inputs, f"{front}  {body}", **WEIGHTS)


def away_from(folder: Path, value: float, distance: float = 0.5, box: tuple[float, float] = (0.3, 0.4)) -> Path:
    behaviour = f"(or (<= Y_0 {value - distance:.15f}) (>= Y_0 {value + distance:.15f}))"
    return write_query(folder / "q.vnnlib", [box[0]], [box[1]], 1, behaviour)


@pytest.mark.parametrize("name", TRAPS)
def test_a_run_that_depends_on_the_order_proves_nothing(nir, tmp_path, name):
    model = model_of(tmp_path, TRAPS[name])
    written = in_nir(nir, model, POINT)[0]
    query = away_from(tmp_path, written)
    result = nir.json("verify", model, query, "--timeout", 20)
    assert result["verdict"] == "unknown"
    assert result["lost_precision"]["node"] in ("sum", "e")
    assert f'"{result["lost_precision"]["node"]}"' in result["reason"]
    assert nir.json("verify", model, query, "--arithmetic", "real")["verdict"] == "unsat"
    assert ranges_around(nir, model, POINT, "0") == (-np.inf, np.inf)


@pytest.mark.parametrize("limit", ["Min", "Max"])
@pytest.mark.parametrize(("large", "verdict"), [(2e8, "unknown"), (2.0, "unsat")])
def test_a_large_part_is_checked_in_both_directions(nir, tmp_path, limit, large, verdict):
    """A million multiply-adds give 1024 ones. Three of them then make a sum, of which a limit hides one side."""
    body = f"{FRONT}  c = Expand(t, size)  h = MatMul(c, mean)  r = Relu(h)  sum = MatMul(r, w)"
    w = np.zeros((1024, 1))
    w[:3, 0] = [large, -large, 1]
    weights = {"n": [1], "size": [1024], "mean": np.full((1024, 1024), 1 / 1024), "w": w}
    at = in_nir(nir, write_model(tmp_path / "sum.onnx", "float[1] x", body, outputs="sum", **weights), POINT)
    model = write_model(tmp_path / "m.onnx", "float[1] x", f"{body}  y = {limit}(sum, at)", at=at * 1.0, **weights)
    assert nir.json("verify", model, away_from(tmp_path, at[0]), "--timeout", 20)["verdict"] == verdict


def test_onnxruntime_does_sum_in_another_order(nir, tmp_path):
    model = model_of(tmp_path, TRAPS["cancellation"])
    assert (in_nir(nir, model, POINT), in_onnxruntime(model, [POINT], optimized=True)) == (1, 0)


def test_the_error_is_measured_against_the_query(nir, tmp_path):
    model = model_of(tmp_path, CANCELS + "  y = Mul(sum, tiny)")
    assert nir.json("verify", model, away_from(tmp_path, 1e-9, 5e-10))["verdict"] == "unknown"
    assert nir.json("verify", model, away_from(tmp_path, 0, 1))["verdict"] == "unsat"


def test_an_integer_input_is_no_exception(nir, tmp_path):
    model = model_of(tmp_path, TRAPS["cancellation"], "int8[1] x", "s = Cast<to = 1>(x)  t, i = TopK(s, n)")
    result = nir.json("verify", model, away_from(tmp_path, 1, box=(1, 1)), "--timeout", 20)
    assert result["verdict"] == "unknown"
    assert '"sum"' in result["reason"]


def test_the_sum_is_named_when_the_nodes_before_it_need_float32(nir, tmp_path):
    front = "a = Mul(x, gain)  f = Floor(a)  t, i = TopK(f, n)"
    model = model_of(tmp_path, CANCELS + "  y = Sub(sum, t)", front=front)
    result = nir.json("verify", model, away_from(tmp_path, 0, box=(1.5e-6, 3.5e-6)), "--timeout", 20)
    assert (result["verdict"], result["lost_precision"]["node"]) == ("unknown", "sum")


def test_a_comparison_proves_no_figure(nir, tmp_path):
    model = model_of(tmp_path, TRAPS["cancellation"])
    other = write_model(tmp_path / "other.onnx", "float[1] x", "y = Sign(x)")
    result = nir.json("compare", model, other, away_from(tmp_path, 1), "--timeout", 3)
    assert result["proved"] is None
    assert result["lost_precision"]["node"] == "sum"


def test_ordinary_noise_is_still_proved(nir, tmp_path):
    model = model_of(tmp_path, "c = Concat<axis = 0>(t, small)  sum = ReduceSum(c)  y = Tanh(sum)")
    assert nir.json("verify", model, away_from(tmp_path, np.tanh(1.125), 0.01))["verdict"] == "unsat"
    np.testing.assert_allclose(ranges_around(nir, model, POINT, "0"), np.tanh(1.125), rtol=1e-6)


@pytest.mark.parametrize("box", [(0.375, 0.375), (0.3, 0.4)])
def test_a_rounding_to_float16_is_named(nir, tmp_path, box):
    model = model_of(tmp_path, "half = Cast<to = 10>(t)  y = Cast<to = 1>(half)")
    query = away_from(tmp_path, 1, box=box)
    result = nir.json("verify", model, query, "--timeout", 5)
    assert result["verdict"] == "unknown"
    assert '"half"' in result["reason"]
    assert '"half"' in nir("bounds", model, query).stderr
