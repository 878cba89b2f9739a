"""`--arithmetic float32`. The oracles are arithmetic, and numpy summing in several orders."""

import itertools

import numpy as np
import onnx
import pytest
from onnx import numpy_helper

from support.queries import literal, write_query
from support.small_models import from_text

FLOAT32 = "--arithmetic", "float32", "--timeout", 60

# Each is safe over the reals for x from 0.5 to 1, where y stays below 0.25, and unsafe in float32.
TRAPS = {
    "a sum swallows x": ("float b = {1e9}", "s = Add(x, b)  t = Sub(s, b)  y = Sub(x, t)"),
    "a product swallows x": (
        "float[1, 3] a = {1e9, 1, -1e9}, float[3, 1] b = {1, 1, 1}",
        "h = MatMul(x, a)  t = MatMul(h, b)  y = Sub(x, t)",
    ),
    "a normalization swallows x": (
        "float[1] one = {1}, float[1] b = {-1e9}",
        "t = BatchNormalization<epsilon = 0.0>(x, one, b, b, one)  y = Sub(x, t)",
    ),
    "underflow": (
        "float s = {1e-25}, float l = {1e25}",
        "a = Mul(x, s)  b = Mul(a, s)  c = Mul(b, l)  t = Mul(c, l)  y = Sub(x, t)",
    ),
    "overflow": (
        "float s = {1e-30}, float l = {1e30}, float two = {2}",
        "a = Mul(x, l)  b = Mul(a, l)  c = Mul(b, s)  t = Mul(c, s)  m = Min(t, two)  y = Sub(m, x)",
    ),
    "constants round": ("float b = {1e9}, float one = {1}", "s = Add(b, one)  t = Sub(s, b)  y = Sub(x, t)"),
}


def model_of(folder, constants, body):
    return from_text(folder / "m.onnx", f"g (float[1, 1] x) => (float[1, 1] y) <{constants}> {{ {body} }}")


@pytest.mark.parametrize("name", TRAPS)
def test_what_only_rounding_breaks_is_not_proved(nir, tmp_path, name):
    arguments = (
        "verify",
        model_of(tmp_path, *TRAPS[name]),
        write_query(tmp_path / "q.vnnlib", [0.5], [1], 1, "(>= Y_0 0.25)"),
    )
    nir(*arguments, "--arithmetic", "real", "--expect", "unsat")
    answer = nir.json(*arguments, *FLOAT32)
    assert answer["verdict"] == "sat" or "holds over the reals" in answer["reason"]


def forward(layers, x, order):
    for index, (weights, bias) in enumerate(layers):
        terms = np.vstack([x[:, None] * weights, bias])
        x = np.zeros_like(bias)
        for row in order(len(terms)):
            x = x + terms[row]
        x = np.maximum(x, 0) if index + 1 < len(layers) else x
    return x[0]


@pytest.mark.parametrize("seed", range(6))
def test_no_order_of_summation_escapes_a_proof(nir, tmp_path, seed):
    random = np.random.default_rng(seed)
    sizes = [2, 12, 12, 1]
    layers = [
        tuple((random.normal(size=dims) * 10 ** random.uniform(-1, 2, size=dims)).astype(np.float32) for dims in pair)
        for pair in (([a, b], [b]) for a, b in itertools.pairwise(sizes))
    ]
    body = "a = Gemm(x, w0, b0)  r = Relu(a)  p = MatMul(r, w1)  c = Add(p, b1)  s = Relu(c)  y = Gemm(s, w2, b2)"
    path = from_text(tmp_path / "m.onnx", f"g (float[1, 2] x) => (float[1, 1] y) {{ {body} }}")
    model = onnx.load(path)
    for i, (weights, bias) in enumerate(layers):
        model.graph.initializer.extend(
            [numpy_helper.from_array(weights, f"w{i}"), numpy_helper.from_array(bias, f"b{i}")]
        )
    onnx.save(model, path)
    x = random.normal(size=2).astype(np.float32)
    top = float(max(forward(layers, x, random.permutation) for _ in range(200)))
    size = forward([(abs(weights), abs(bias)) for weights, bias in layers], abs(x), range)

    def answer(threshold):
        query = write_query(tmp_path / "q.vnnlib", x, x, 1, f"(>= Y_0 {literal(threshold)})")
        return nir.json("verify", path, query, *FLOAT32)

    assert answer(top)["verdict"] in ("sat", "unknown")
    proof = answer(top + 1e-5 * size)
    assert (proof["verdict"], proof["arithmetic"]) == ("unsat", "float32")


def test_an_operator_without_an_error_bound_is_named(nir, tmp_path):
    model = model_of(tmp_path, "float unused = {0}", "[wave] y = ReduceProd(x)")
    answer = nir.json("verify", model, write_query(tmp_path / "q.vnnlib", [0.5], [1], 1, "(>= Y_0 2)"), *FLOAT32)
    assert answer["verdict"] == "unknown"
    assert "holds over the reals" in answer["reason"]
    assert '"wave"' in answer["reason"]
