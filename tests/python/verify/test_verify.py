"""`nir verify` from end to end. Every answer here is known by construction, and onnxruntime replays each witness."""

import csv
import gzip
import os
import pty
import re
import signal
import subprocess

import numpy as np
import onnx
import onnxruntime
import pytest

BODIES = {
    "identity": "y = Identity(x)",
    "relu": "y = Relu(x)",
    "clamp": "low = Constant<value_float = -0.25>()  high = Constant<value_float = 0.5>()"
    "raised = Max(x, low)  y = Min(high, raised)",
    # |x| - x - 2 relu(-x), which is zero, but not to a verifier that loses a branch.
    "branches": "a = Abs(x)  n = Neg(x)  r = Relu(n)  d = Sub(a, x)  e = Sub(d, r)  y = Sub(e, r)",
    "tiny_weight": "small = Constant<value_float = 1e-30>()  large = Constant<value_float = 1e30>()"
    "h = Mul(x, small)  r = Relu(h)  y = Mul(r, large)",
    # A peak of height 1 that is 1/8192 wide on each side of 3/8.
    "needle": "at = Constant<value_float = 0.375>()  steep = Constant<value_float = 8192.0>()"
    "one = Constant<value_float = 1.0>()  d = Sub(x, at)  a = Abs(d)  s = Mul(a, steep)  h = Sub(one, s)  y = Relu(h)",
    "padded_pool": "axis = Constant<value_ints = [0]>()  u = Unsqueeze(x, axis)"
    "p = MaxPool<kernel_shape = [2], pads = [0, 1]>(u)  y = Squeeze(p, axis)",
    # Zero over the reals; in float32 the sum swallows x.
    "cancels": "big = Constant<value_float = 1e9>()  s = Add(x, big)  t = Sub(s, big)  y = Sub(x, t)",
    "thirds": "three = Constant<value_float = 3.0>()  y = Div(x, three)",
    "mean": "r = Relu(x)  n = Neg(x)  y = Mean(x, r, n)",
    "noisy": "[draw] s = RandomUniformLike(x)  [again] y = RandomNormalLike(s)",
}
DECLARATIONS = "".join(f"(declare-const {name} Real)\n" for name in ("X_0", "X_1", "Y_0", "Y_1"))
SQUARE = "(assert (and (>= X_0 -1) (<= X_0 1) (>= X_1 -1) (<= X_1 1)))\n"

# The model, what is asserted beyond the square, and a test of the witness; none if there is no counterexample.
TRAPS = {
    "clamp stays in range": ("clamp", "(or (< Y_0 -0.25) (> Y_0 0.5))", None),
    "branches cancel": ("branches", "(>= (+ Y_0 Y_1) 0.01)", None),
    "only at a corner": ("relu", "(>= (+ Y_0 Y_1) 2)", lambda x, y: y.sum() == 2),
    "not past the corner": ("relu", "(> (+ Y_0 Y_1) 2)", None),
    "a third just touches": ("thirds", "(> (* 3 Y_0) 1)", None),
    "a third is reached": ("thirds", "(and (<= X_0 0.75) (>= Y_0 0.25))", lambda x, y: y[0] == 0.25),
    "a mean just touches": ("mean", "(or (< Y_0 0) (> (* 3 Y_1) 1))", None),
    "relu reaches zero": ("relu", "(<= Y_1 0)", lambda x, y: y[1] == 0),
    "relu is never negative": ("relu", "(< Y_1 0)", None),
    "strictly above each other": ("identity", "(and (< Y_0 Y_1) (< Y_1 Y_0))", None),
    "equal outputs": ("identity", "(= Y_0 Y_1)", lambda x, y: y[0] == y[1]),
    "or, then another assert": ("identity", "(or (<= Y_0 -0.75) (<= Y_1 -0.75))) (assert (>= (+ Y_0 Y_1) 0.5)", None),
    "constant on the left": ("identity", "(and (>= -0.5 X_1) (>= Y_1 0))", None),
    "negation as a call": ("identity", "(<= Y_1 (- 0.75))", lambda x, y: y[1] <= -0.75),
    "inputs compared": ("relu", "(and (>= X_0 X_1) (>= (- Y_1 Y_0) 0.02))", None),
    "linear input constraint": ("identity", "(and (>= (- X_0 (* 3 X_1)) 3.5) (>= Y_1 -0.8))", None),
    "input against output": ("relu", "(> X_0 Y_0)", None),
    "excluded end": ("identity", "(and (< X_0 0.5) (>= Y_0 0.5))", None),
    "subnormal constant": ("relu", "(>= Y_0 4e-324)", lambda x, y: y[0] > 0),
    "decimal just out of reach": ("identity", "(>= Y_0 1.00000000000000000001)", None),
    "a condition for each box": ("relu", "(or (and (<= X_1 0) (>= Y_1 0.1)) (and (>= X_1 0.5) (<= Y_1 0.4)))", None),
    "deep nesting": ("relu", "(or (>= Y_0 5) (and (or (and (>= Y_1 0.9))) (not (> Y_0 0))))", lambda x, y: y[1] >= 0.9),
    "tiny weight matters": ("tiny_weight", "(>= Y_1 0.75)", lambda x, y: y[1] >= 0.75),
    "needle is found": ("needle", "(>= Y_0 0.75)", lambda x, y: y[0] >= 0.75),
    "needle has a top": ("needle", "(>= Y_0 1.001)", None),
    "padding is not zero": ("padded_pool", "(<= Y_1 -0.875)", lambda x, y: y[1] <= -0.875),
}  # fmt: skip


@pytest.fixture
def model(tmp_path):
    def save(body, signature="(float[N,2] x) => (float[N,2] y)"):
        text = f'<ir_version: 10, opset_import: ["": 18]> g {signature} {{ {BODIES.get(body, body)} }}'
        onnx.save(onnx.parser.parse_model(text), tmp_path / "model.onnx")
        return tmp_path / "model.onnx"

    return save


@pytest.fixture
def query(tmp_path):
    def save(assertion, head=DECLARATIONS + SQUARE, name="query.vnnlib"):
        (tmp_path / name).write_text(f"{head}(assert {assertion})\n")
        return tmp_path / name

    return save


def replay(path, point):
    session = onnxruntime.InferenceSession(path)
    return session.run(None, {session.get_inputs()[0].name: np.float32([point])})[0][0]


@pytest.mark.parametrize("trap", TRAPS)
def test_mistakes_that_verifiers_have_made(nir, model, query, trap):
    body, assertion, check = TRAPS[trap]
    path = model(body)
    verdict, _, witness = nir("verify", path, query(assertion), "--timeout", 10).stdout.partition("\n")
    assert verdict == ("sat" if check else "unsat")
    if check:
        values = dict(re.findall(r"\((\w+) (\S+?)\)", witness))
        assert list(values) == ["X_0", "X_1", "Y_0", "Y_1"]
        point = np.float64([values["X_0"], values["X_1"]])
        assert np.abs(point).max() <= 1
        assert check(point, replay(path, point))


def test_a_vacuous_query_is_unsat_with_a_warning(nir, model, query):
    done = nir("verify", model("identity"), query("(> X_0 1)"))
    assert done.stdout == "unsat\n"
    assert "vacuous" in done.stderr


def test_a_range_without_a_float32_takes_the_nearest_and_says_so(nir, model, query):
    done = nir("verify", model("identity"), query("(= X_0 0.1)"))
    assert done.stdout.startswith(f"sat\n((X_0 {float(np.float32(0.1))})")
    assert "nearest" in done.stderr


def test_a_counterexample_through_rounding_is_none_over_the_reals(nir, model, query):
    arguments = "verify", model("cancels"), query("(>= Y_0 0.5)"), "--timeout", 5
    assert nir.json(*arguments, "--arithmetic", "real")["verdict"] == "unsat"
    answer = nir.json(*arguments)
    assert (answer["verdict"], answer["witness"]["holds_in_float64"]) == ("sat", False)


@pytest.mark.parametrize("weight", ["nan", "inf"])
def test_nothing_is_proved_from_a_weight_that_is_not_finite(nir, model, query, weight):
    path = model(f"w = Constant<value_float = {weight}>()  h = Mul(x, w)  y = Relu(h)")
    assert nir.json("verify", path, query("(<= Y_0 -1)"), "--timeout", 1)["verdict"] in ("unknown", "timed-out")


@pytest.mark.parametrize("source", ["h = Add(x, bad)", "h = Where(first, x, bad)"])
def test_a_matrix_of_zeros_does_not_hide_nan(nir, model, query, source):
    path = model(
        "bad = Constant<value_float = nan>()  first = Constant<value = bool[2] {1, 0}>()"
        f"zeros = Constant<value = float[2,2] {{0, 0, 0, 0}}>()  {source}  y = MatMul(h, zeros)"
    )
    assert np.isnan(replay(path, [0, 0])).all()
    assert nir.json("verify", path, query("(>= Y_0 1)"), "--timeout", 1)["verdict"] in ("unknown", "timed-out")
    assert nir.json("bounds", path, "--range", "0:1")["outputs"][0]["upper"] == ["Infinity"] * 2


def test_files_as_people_save_them(nir, model, query):
    path = query("(\t>=  Y_0 ; so (far\n6.0E-1 )")
    path.write_bytes(gzip.compress(("\ufeff; größer?\n" + path.read_text()).replace("\n", "\r\n").encode()))
    assert nir("verify", model("clamp"), path).stdout == "unsat\n"


@pytest.mark.parametrize(
    ("head", "message"),
    [
        (DECLARATIONS + SQUARE + "(assert (<= Y_0 one))", 'query.vnnlib:6:17: expected a number'),
        (DECLARATIONS + SQUARE.replace("(<= X_1 1)", ""), "X_1 has no upper bound"),
        (DECLARATIONS + SQUARE + "(declare-const Y_2 Real)", "the query has 3 output elements, but the model has 2"),
        (DECLARATIONS + SQUARE + "(declare-const X_2 Real)(assert (= X_2 0))", "3 input elements, but the model has 2"),
    ],
)  # fmt: skip
def test_bad_queries_are_refused(nir, model, query, head, message):
    done = nir("verify", model("relu"), query("(<= Y_0 0)", head), status=2)
    assert message in done.stderr
    assert done.stdout == ""


def test_a_batch_of_zero_is_an_open_one(nir, model, query):
    assert nir("verify", model("relu", "(float[0,2] x) => (float[0,2] y)"), query("(< Y_1 0)")).stdout == "unsat\n"


def test_inspect_foretells_the_obstacles(nir, model, query):
    path = model("noisy")
    refusal = nir("verify", path, query("(<= Y_0 0)"), status=2).stderr
    assert re.findall(r'node "(\w+)"', refusal) == ["draw", "again"]
    inspection = nir.json("inspect", path)
    assert not inspection["verifiable"]
    assert [obstacle["node"] for obstacle in inspection["obstacles"]] == ["draw", "again"]
    assert nir.json("inspect", model("needle"))["verifiable"]


def version_two(element_type="real", shape="[2,1]"):
    return f"""(vnnlib-version <2.0>)
    (declare-network net (declare-input p {element_type} {shape}) (declare-input q {element_type} [])
                         (declare-output sum {element_type} [2,1]) (declare-output same {element_type} []))
    (assert (and (== p[0,0] 1.0) (== p[1,0] 2.0) (>= q 0.0) (<= q 0.5)))"""


@pytest.fixture
def two_inputs(model):
    return model("y = Add(a, b)  z = Identity(b)", "(float[N,1] a, float b) => (float[N,1] y, float z)")


def test_version_two_binds_by_position_and_fixes_dimensions(nir, two_inputs, query):
    path = query("(>= sum[1,0] 2.5)", version_two())
    assert nir("verify", path, "--network", f"net={two_inputs}").stdout.split("\n") == [
        *("sat", "p real [2,1]", "1.0", "2.0", "q real []", "0.5", "sum real [2,1]", "1.5", "2.5"),
        *("same real []", "0.5", ""),
    ]
    witness = nir.json("verify", two_inputs, path)["witness"]
    assert (witness["inputs"], witness["outputs"]) == ({"a": [1, 2], "b": [0.5]}, {"y": [1.5, 2.5], "z": [0.5]})
    assert "no such network, only net" in nir("verify", path, "--network", f"other={two_inputs}", status=2).stderr


def test_the_declared_type_decides_the_arithmetic(nir, two_inputs, query):
    path = query("(> sum[1,0] 2.5001)", version_two("float32"))
    assert "order of summation" in nir("verify", two_inputs, path, "--expect", "unsat").stderr
    path = query("(> sum[1,0] 2.5)", version_two("float32"))  # The sum reaches it, so there is no margin.
    assert "holds over the reals" in nir("verify", two_inputs, path, "--expect", "unknown").stderr
    assert "real arithmetic" in nir("verify", two_inputs, path, "--arithmetic", "real", "--expect", "unsat").stderr
    path = query("(> sum[1,0] 2.5)", version_two("float64"))
    assert "float64[2,1]" in nir("verify", two_inputs, path, "--arithmetic", "real", status=2).stderr


def test_the_examples_give_a_proof_and_a_counterexample(nir, root):
    classifier = root / "models/classifier.onnx"
    assert (
        "real arithmetic"
        in nir("verify", classifier, root / "models/stops_when_hot.vnnlib", "--expect", "unsat").stderr
    )
    answer = nir.json("verify", classifier, root / "models/stops_at_the_limit.vnnlib", "--expect", "unsat", status=1)
    readings = answer["witness"]["inputs"]["readings"]
    assert readings[0] >= 0.8
    assert replay(classifier, readings).argmax() != 2


def test_the_example_of_robustness_is_proved(nir, root):
    around = "--around", root / "models/vertical_stroke.npy", "--radius", "2/255", "--clip", "0:1"
    nir("verify", root / "models/convnet.onnx", *around, "--expect", "unsat")


def test_robustness_around_a_point(nir, model, tmp_path):
    np.save(tmp_path / "point.npy", np.float32([0.25, 0.75]))
    around = "verify", model("identity"), "--around", tmp_path / "point.npy"
    assert nir.json(*around, "--radius", "0.2499")["verdict"] == "unsat"
    assert nir.json(*around, "--radius", "1/4")["witness"]["inputs"] == {"x": [0.5, 0.5]}
    assert nir.json(*around, "--radius", "0", "--label", 0)["verdict"] == "sat"
    assert "0 to 1" in nir(*around, "--radius", "0", "--label", 2, status=2).stderr
    assert "--radius" in nir(*around, status=2).stderr


def test_a_point_in_another_layout_is_refused(nir, model, tmp_path):
    np.save(tmp_path / "point.npy", np.zeros((4, 4, 3), np.float32))
    path = model("y = Flatten(x)", "(float[1,3,4,4] x) => (float[1,48] y)")
    message = nir("verify", path, "--around", tmp_path / "point.npy", "--radius", 1, status=2).stderr
    assert "[4,4,3]" in message and "[1,3,4,4]" in message


def test_a_list_of_instances(nir, model, query, tmp_path):
    model("relu")
    query("(< Y_0 0)", name="a, b.vnnlib")
    query("(<= Y_0 0)", name="=c.vnnlib.gz")
    rows = '\ufeff./model.onnx,"a, b.vnnlib",10.0\r\n\r\nmodel.onnx,missing,5\r\nmodel.onnx, =c.vnnlib\r\n'
    (tmp_path / "list.csv").write_text(rows)
    done = nir("verify", "--instances", tmp_path / "list.csv", "--csv", tmp_path / "results.csv", status=2)
    assert "1 error, 1 sat, 1 unsat" in done.stdout
    results = [(row["query"], row["verdict"]) for row in csv.DictReader((tmp_path / "results.csv").open())]
    assert results == [("a, b.vnnlib", "unsat"), ("missing", "error"), ("'=c.vnnlib", "sat")]
    (tmp_path / "list.csv").write_text("model.onnx a.vnnlib 10\n")
    assert "list.csv:1:" in nir("verify", "--instances", tmp_path / "list.csv", status=2).stderr


def test_a_bad_timeout_in_a_list_is_named(nir, tmp_path):
    (tmp_path / "list.csv").write_text(f"{'folder/' * 20}model.onnx,query.vnnlib,N/A\n")
    assert "third column, but found: N/A" in nir("verify", "--instances", tmp_path / "list.csv", status=2).stderr


@pytest.mark.parametrize("target", ["model.onnx", "query.vnnlib", "list.csv", "missing/results.csv", "."])
def test_a_bad_place_for_results_is_refused_before_the_run(nir, model, query, tmp_path, target):
    (tmp_path / "list.csv").write_text(f"{model('relu')},{query('(< Y_0 0)')},5\n")
    before = {path: path.read_bytes() for path in tmp_path.iterdir()}
    assert nir("verify", "--instances", "list.csv", "--csv", target, cwd=tmp_path, status=2).stdout == ""
    assert {path: path.read_bytes() for path in tmp_path.iterdir()} == before


def test_the_timeout_covers_loading(nir, model, tmp_path):
    os.mkfifo(tmp_path / "silent")
    assert nir("verify", model("relu"), tmp_path / "silent", "--timeout", 0.1, timeout=20).stdout == "timed-out\n"


def test_a_terminal_sees_progress_and_ctrl_c_ends_cleanly(nir, model, query):
    # The output is zero, which no relaxation in forty dimensions can show.
    weights = np.random.default_rng(0).normal(size=(40, 64)).round(2)
    listed = ", ".join(map(str, weights.ravel()))
    path = model(
        f"w = Constant<value = float[40,64] {{{listed}}}>()  h = MatMul(x, w)  n = Neg(h)  a = Abs(h)  b = Abs(n)"
        "d = Sub(a, b)  y = ReduceSum(d)",
        "(float[1,40] x) => (float[1,1] y)",
    )
    head = "".join(f"(declare-const X_{i} Real)(assert (and (>= X_{i} -1) (<= X_{i} 1)))" for i in range(40))
    hard = query("(>= Y_0 0.5)", head + "(declare-const Y_0 Real)")
    screen, terminal = pty.openpty()
    command = [nir.path, "verify", path, hard, "--timeout", "30"]
    with subprocess.Popen(command, stdout=subprocess.PIPE, stderr=terminal, env={"TERM": "xterm"}) as process:
        os.close(terminal)
        assert b"boxes/s" in os.read(screen, 1000)
        process.send_signal(signal.SIGINT)
        assert process.communicate()[0] == b"unknown\n"
    assert process.returncode == 2
    os.close(screen)


@pytest.mark.parametrize("method", ["interval", "crown"])
def test_bounds_of_outputs_and_values(nir, model, method):
    ranges = nir.json("bounds", model("clamp"), "--range", "-1:0.25", "--method", method, "--all")
    assert [output["name"] for output in ranges["outputs"]] == ["y"]
    assert [value["name"] for value in ranges["values"]] == ["x", "raised", "y"]
    for end in ranges["outputs"][0]["lower"]:
        assert -0.25 - 1e-6 < end <= -0.25
    for end in ranges["outputs"][0]["upper"]:
        assert 0.25 <= end < 0.25 + 1e-6


def test_bounds_cover_every_box_of_a_query(nir, model, query):
    path = query("(and (<= X_1 0) (or (and (>= X_0 -0.5) (<= X_0 0)) (= X_0 0.5)))")
    (output,) = nir.json("bounds", model("identity"), path)["outputs"]
    assert output["lower"] + output["upper"] == pytest.approx([-0.5, -1, 0.5, 0])
    assert "empty" in nir("bounds", model("identity"), query("(> X_0 1)"), status=2).stderr


def test_printed_bounds_are_rounded_outwards(nir, model, tmp_path):
    np.save(tmp_path / "point.npy", np.float32([[0, 1]]))
    text = nir(
        "bounds", model("identity"), "--around", tmp_path / "point.npy", "--radius", "1/3", "--clip", "-2:1.1"
    ).stdout
    assert text.split()[3:9] == ["y[0]", "-0.3333334", "0.3333334", "y[1]", "0.6666666", "1.100001"]


def test_float32_weights_of_a_float64_model_are_a_fault_that_a_proof_can_pass(nir, tmp_path):
    model = tmp_path / "mixed.onnxtxt"
    model.write_text(
        '<ir_version: 8, opset_import: ["": 17]> g (double[1] x) => (double[1] y) <float[1] w = {3}> { y = Mul(x, w) }'
    )
    assert "float64[1] and float32[1]" in nir("run", model, "--random", 1, status=1).stderr
    assert "runtimes reject this model" in nir("bounds", model, "--range", "0:2").stderr
    assert nir.json("bounds", model, "--range", "0:2")["outputs"][0]["upper"] == [pytest.approx(6)]
