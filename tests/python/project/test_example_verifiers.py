"""The examples that take nir as a front end, on seeded networks: the zonotope is sound, and the rest match nir."""

import re

import numpy as np
import onnxruntime
import pytest
import z3

from support import zoo

NETWORKS = [
    "a = Gemm(x, w1, b)  h = Relu(a)  c = MatMul(h, w2)  g = Relu(c)  y = MatMul(g, w3)",
    "a = Gemm(x, w1, b)  h = Relu(a)  c = MatMul(h, w2)  g = Relu(c)  s = Add(g, a)  y = MatMul(s, w3)",
    "a = MatMul(x, w1)  c = MatMul(a, w2)  m = Max(a, c)  y = MatMul(m, w3)",
]
SHAPES = {"w1": (2, 4), "b": (4,), "w2": (4, 4), "w3": (4, 2)}
DECLARATIONS = "".join(f"(declare-const {name} Real)\n" for name in ("X_0", "X_1", "Y_0", "Y_1"))


def problem(folder, body, seed):
    """A model, the outputs at sampled inputs, and a function that writes a query about their box."""
    random = np.random.default_rng(seed)
    weights = {name: random.normal(size=shape).astype(np.float32) for name, shape in SHAPES.items()}
    model = zoo.save(zoo.model(f"g (float[N,2] x) => (float[N,2] y) {{ {body} }}", **weights), folder / "model.onnx")
    lower = random.integers(-8, 1, 2) / 8
    points = np.clip(random.uniform(lower - 0.2, lower + 1.2, (2000, 2)), lower, lower + 1).astype(np.float32)

    def query(assertion):
        box = "".join(f"(assert (and (>= X_{i} {low}) (<= X_{i} {low + 1})))" for i, low in enumerate(lower))
        (folder / "query.vnnlib").write_text(f"{DECLARATIONS}{box}(assert {assertion})")
        return folder / "query.vnnlib"

    return model, onnxruntime.InferenceSession(model).run(None, {"x": points})[0], query


@pytest.mark.parametrize("seed", range(4))
@pytest.mark.parametrize("body", NETWORKS, ids=["chain", "residual", "max"])
def test_the_zonotope_is_sound_and_proves_something(program, tmp_path, body, seed):
    model, outputs, query = problem(tmp_path, body, seed)
    reached = (outputs[:, 0] - outputs[:, 1]).max() - 1e-4
    verdict, *ranges = program("zonotope")(model, query(f"(>= (- Y_0 Y_1) {reached:.6f})")).stdout.splitlines()
    lower, upper = (np.array(line.split()[1:], float) for line in ranges)
    assert verdict == "unknown"
    assert np.all((lower - 1e-5 <= outputs) & (outputs <= upper + 1e-5))
    assert np.all(upper - lower <= 10 * np.ptp(outputs, axis=0) + 5)
    beyond = f"(or (>= Y_0 {upper[0] + 0.01:.6f}) (<= Y_1 {lower[1] - 0.01:.6f}))"
    assert program("zonotope")(model, query(beyond)).stdout.startswith("unsat")


@pytest.mark.parametrize("seed", range(3))
@pytest.mark.parametrize(
    "body", [*NETWORKS, NETWORKS[0].replace("Relu", "LeakyRelu")], ids=["chain", "residual", "max", "leaky"]
)
def test_z3_agrees_with_nir(program, nir, tmp_path, body, seed):
    model, outputs, query = problem(tmp_path, body, seed)
    top, bottom = outputs[:, 0].max(), outputs[:, 1].min()
    verdicts = set()
    for margin in (-0.01, 0.01, 1):
        path = query(f"(or (> Y_0 {top + margin:.6f}) (and (<= X_0 X_1) (<= (* 2 Y_1) {2 * bottom - margin:.6f})))")
        solver = z3.Solver()
        solver.from_string(program("smtlib")(model, path).stdout)
        verdict = nir.json("verify", model, path, "--arithmetic", "real")["verdict"]
        assert str(solver.check()) == verdict
        verdicts.add(verdict)
    assert verdicts == {"sat", "unsat"}


@pytest.mark.parametrize("seed", range(3))
@pytest.mark.parametrize(
    "body", [*NETWORKS, NETWORKS[0].replace("Relu", "Tanh")], ids=["chain", "residual", "max", "tanh"]
)
def test_the_branch_and_bound_agrees_with_nir(program, nir, tmp_path, body, seed):
    model, outputs, query = problem(tmp_path, body, seed)
    verdicts = set()
    for margin in (-0.01, 0.02, 1):
        threshold = round(float(outputs[:, 0].max()) + margin, 6)
        path = query(f"(>= Y_0 {threshold:.6f})")
        verdict, _, witness = program("branch_and_bound")(model, path).stdout.partition("\n")
        assert verdict == nir.json("verify", model, path, "--arithmetic", "real")["verdict"]
        verdicts.add(verdict)
        if verdict == "sat":
            point = np.float32([re.findall(r"X_\d ([^)]+)", witness)])
            assert onnxruntime.InferenceSession(model).run(None, {"x": point})[0][0, 0] >= threshold - 1e-5
    assert verdicts == {"sat", "unsat"}


@pytest.mark.parametrize("name", ["stops_when_hot", "stops_past_the_limit", "stops_at_the_limit"])
def test_the_branch_and_bound_decides_the_example_queries(program, nir, root, classifier, name):
    query = root / f"models/{name}.vnnlib"
    verdict = program("branch_and_bound")(classifier, query).stdout.split()[0]
    assert verdict == nir.json("verify", classifier, query)["verdict"]


@pytest.mark.parametrize("example", ["zonotope", "smtlib"])
def test_other_layers_are_refused(program, root, tmp_path, example):
    quantized = program(example)(root / "models/classifier_int8.onnx", root / "models/stops_when_hot.vnnlib", status=2)
    assert "cannot handle this layer" in quantized.stderr
    model = zoo.save(zoo.model("g (float[2] x) => (float[2] y) { y = Sigmoid(x) }"), tmp_path / "curved.onnx")
    _, _, query = problem(tmp_path, NETWORKS[0], 0)
    assert "sigmoid" in program(example)(model, query("(> Y_0 1)"), status=2).stderr
