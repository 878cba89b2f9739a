"""`nir verify` beyond piecewise-linear models. Each answer is known by construction."""

import onnx.parser
import pytest

SQUARE = "(assert (and (>= X_0 -1) (<= X_0 1) (>= X_1 -1) (<= X_1 1)))"
SCORES = "w = Constant<value = float[2,3] {1, 0, -1, 0, 1, -1}>()  s = MatMul(x, w)"
LOOKUP = """table = Constant<value = float[5] {0.5, 0.25, 0.125, 0.75, 1}>()  two = Constant<value = float {2}>()
    scaled = Mul(x, two)  moved = Add(scaled, two)  index = Cast<to = 7>(moved)
    [pick] entry = Gather(table, index)  y = Asin(entry)"""

# The output's type, the nodes, what is asserted beyond the square, and the verdict.
CASES = {
    "below the peak of a product": ("float[1,2]", "s = Sigmoid(x)  y = Mul(s, x)", "(>= Y_0 0.73)", "sat"),
    "above the peak of a product": ("float[1,2]", "s = Sigmoid(x)  y = Mul(s, x)", "(>= Y_0 0.732)", "unsat"),
    "a root from zero on": ("float[1,2]", "a = Relu(x)  y = Sqrt(a)", "(>= Y_0 1.01)", "unsat"),
    "a norm at the origin": ("float[1,1]", "y = ReduceL2(x)", "(>= Y_0 1.42)", "unsat"),
    "a softmax ties": ("float[1,3]", f"{SCORES}  y = Softmax(s)", "(and (>= X_0 0.5) (>= Y_2 Y_0))", "sat"),
    "a softmax keeps the order": (
        "float[1,3]",
        f"{SCORES}  y = Softmax(s)",
        "(and (>= X_0 0.51) (>= Y_2 Y_0))",
        "unsat",
    ),
    "a masked softmax": (
        "float[1,3]",
        f"{SCORES}  m = Constant<value = float[3] {{0, -inf, 0}}>()  a = Add(s, m)  y = Softmax(a)",
        "(and (>= X_0 0.6) (>= Y_2 Y_0))",
        "unsat",
    ),
    "a probability is asked for": ("float[1,3]", f"{SCORES}  y = Softmax(s)", "(>= Y_2 0.92)", "unsat"),
    "another class wins": ("int64[1,1]", f"{SCORES}  y = ArgMax<axis = 1>(s)", "(and (>= X_0 0.4) (>= Y_0 2))", "sat"),
    "the first wins a tie": (
        "int64[1,1]",
        f"{SCORES}  y = ArgMax<axis = 1>(s)",
        "(and (>= X_0 0.5) (>= Y_0 2))",
        "unsat",
    ),
    "one entry of a table": ("float[1,2]", LOOKUP, "(and (<= Y_0 0.2) (>= Y_1 1.5))", "sat"),
    "no entry of a table": ("float[1,2]", LOOKUP, "(<= Y_0 0.12)", "unsat"),
    "no rule and no step": ("float[1,2]", "y = Asin(x)", "(and (>= Y_0 0.5) (<= Y_0 0.501))", "sat"),
    "signs": ("float[1,3]", f"{SCORES}  y = Sign(s)", "(and (>= Y_0 1) (>= Y_2 1))", "sat"),
}


@pytest.fixture
def files(tmp_path):
    def write(result, nodes, assertion):
        model, query = tmp_path / "m.onnx", tmp_path / "q.vnnlib"
        text = f'<ir_version: 8, opset_import: ["": 18]> g (float[1,2] x) => ({result} y) {{ {nodes} }}'
        onnx.save(onnx.parser.parse_model(text), model)
        names = ["X_0", "X_1", *(f"Y_{i}" for i in range(int(result[-2])))]
        query.write_text("".join(f"(declare-const {name} Real)" for name in names) + f"{SQUARE} (assert {assertion})")
        return model, query

    return write


@pytest.mark.parametrize("name", CASES)
def test_verdict(nir, files, name):
    *problem, verdict = CASES[name]
    assert nir.json("verify", *files(*problem), "--timeout", "60")["verdict"] == verdict


@pytest.mark.parametrize("curve", ["Log", "Sqrt", "Reciprocal"])
def test_nothing_is_proved_outside_a_domain(nir, files, curve):
    problem = files("float[1,2]", f"c = {curve}(x)  y = Sigmoid(c)", "(>= Y_0 2)")
    assert nir.json("verify", *problem, "--timeout", "0.5")["verdict"] in {"unknown", "timed-out"}


def test_a_witness_has_the_models_own_outputs(nir, files):
    answer = nir.json("verify", *files(*CASES["another class wins"][:3]))
    assert (answer["witness"]["outputs"], answer["arithmetic"]) == ({"y": [2]}, "float32")


@pytest.mark.parametrize(
    ("start", "assertion"),
    [
        ("d = Relu(x)", "(>= (* Y_0 Y_0) 0.7)"),
        ("s = Constant<value = float {0.01}>()  q = QuantizeLinear(x, s)  d = DequantizeLinear(q, s)", "(>= Y_0 0.7)"),
    ],
)
def test_an_output_whose_shape_depends_on_the_data_has_the_declared_one_in_a_witness(nir, files, start, assertion):
    nodes = f"""{start}  zero = Constant<value = int64[1] {{0}}>()  one = Constant<value = int64[1] {{1}}>()
        top = ArgMax<axis = 1, keepdims = 0>(d)  end = Add(top, one)
        part = Slice(d, zero, end, one)  y = Transpose(part)"""
    witness = nir.json("verify", *files("float[N,1]", nodes, assertion))["witness"]
    (first, second), (y,) = witness["inputs"]["x"], witness["outputs"]["y"]
    assert first >= second - 0.01 and y == pytest.approx(first, abs=0.01) and y >= 0.7


def test_what_is_only_run_is_named(nir, files):
    model, query = files(*CASES["no entry of a table"][:3])
    inspection = nir.json("inspect", model)
    assert (inspection["verifiable"], [node["node"] for node in inspection["opaque"]]) == (True, ["y"])
    assert "were run on every value" in nir("verify", model, query).stderr
    assert nir.json("verify", model, query, "--arithmetic", "float32")["verdict"] == "unknown"
