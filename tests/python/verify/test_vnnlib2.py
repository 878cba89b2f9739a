"""What VNN-LIB 2.0 adds: several networks, hidden values, polynomials, and the standard's command line.

Every answer is known by construction, and each witness is checked here by arithmetic.
"""

import os
import subprocess
from fractions import Fraction

import numpy as np
import onnx
import onnxruntime
import pytest

from support.small_models import from_text

# y = relu(x0 + x1) + slope * relu(x0 - x1), which rises with x0 if the slope is at least 0.
MODEL = """g (float[1,2] x) => (float[1,1] y) <float[2,2] w = {{1, 1, 1, -1}}, float[2,1] v = {{1, {slope}}}> {{
  [mix] z = MatMul(x, w)  h = Relu(z)  y = MatMul(h, v) }}"""
SQUARE = "(assert (and (>= a[0,0] -1.0) (<= a[0,0] 1.0) (>= a[0,1] -1.0) (<= a[0,1] 1.0)))"
SAME_INPUTS = "(assert (and (== a[0,0] b[0,0]) (== a[0,1] b[0,1])))"


def function(x, slope):
    return max(x[0] + x[1], 0) + slope * max(x[0] - x[1], 0)


def network(name, x, y, clause="", hidden=""):
    return f"(declare-network {name} {clause} (declare-input {x} real [1,2]) {hidden} (declare-output {y} real [1,1]))"


F = network("f", "a", "p")
TWICE = F + network("g", "b", "q", "(equal-to f)")
TWO = F + network("g", "b", "q", "(isomorphic-to f)")


@pytest.fixture
def model(tmp_path):
    return lambda slope: from_text(tmp_path / f"slope{slope}.onnx", MODEL.format(slope=slope))


@pytest.fixture
def query(tmp_path):
    def save(networks, *assertions):
        (tmp_path / "query.vnnlib").write_text("\n".join(["(vnnlib-version <2.0>)", networks, SQUARE, *assertions]))
        return tmp_path / "query.vnnlib"

    return save


def answer(done):
    """The verdict, and the assignment in the order in which it was printed."""
    verdict, *lines = done.stdout.splitlines()
    values = {}
    for line in lines:
        if " " in line:
            current = values[line.split()[0]] = []
        else:
            current.append(Fraction(float(line)))
    return verdict, values


@pytest.mark.parametrize(("slope", "expected"), [(0.5, "unsat"), (-2, "sat")])
def test_monotonicity(nir, model, query, slope, expected):
    path = query(
        TWICE,
        "(assert (and (== a[0,1] b[0,1]) (>= b[0,0] a[0,0]) (<= b[0,0] 1.0)))",
        "(assert (< q[0,0] (- p[0,0] 0.001)))",
    )
    verdict, values = answer(nir("verify", path, "--network", f"f={model(slope)}", "--timeout", 60))
    assert verdict == expected
    if verdict == "sat":
        assert list(values) == ["a", "p", "b", "q"]
        a, b = values["a"], values["b"]
        assert a[1] == b[1] and a[0] <= b[0] <= 1
        assert function(b, slope) < function(a, slope) - 0.001


@pytest.mark.parametrize(("limit", "expected"), [("0.51", "unsat"), ("0.49", "sat")])
def test_equivalence(nir, model, query, limit, expected):
    # The two differ by relu(x0 - x1) / 4, which is at most a half.
    path = query(TWO, SAME_INPUTS, f"(assert (or (> (- p[0,0] q[0,0]) {limit}) (> (- q[0,0] p[0,0]) {limit})))")
    verdict, values = answer(nir("verify", path, "--network", f"g={model(0.75)}", "--network", f"f={model(0.5)}"))
    assert verdict == expected
    if verdict == "sat":
        assert values["a"] == values["b"]
        assert function(values["b"], 0.75) - function(values["a"], 0.5) > 0.49
        assert values["q"] > values["p"]


def test_a_network_never_differs_from_itself(nir, model, query):
    path = query(TWICE, SAME_INPUTS, "(assert (!= p[0,0] q[0,0]))")
    report = nir.json("verify", model(0.5), path)
    assert (report["verdict"], report["domains"]) == ("unsat", 0)


def test_inputs_that_are_equal_in_only_one_case_stay_apart(nir, model, query):
    path = query(
        TWICE,
        "(assert (and (>= b[0,0] -1.0) (<= b[0,0] 1.0) (== a[0,1] b[0,1])))",
        "(assert (or (== a[0,0] b[0,0]) (< a[0,0] b[0,0])))",
        "(assert (> q[0,0] (+ p[0,0] 1.0)))",
    )
    assert answer(nir("verify", model(0.5), path))[0] == "sat"


@pytest.mark.parametrize(("least", "expected"), [("1.1", "unsat"), ("0.9", "sat")])
def test_hidden_values(nir, model, query, least, expected):
    # h0 + h1 is at most 2.
    path = query(
        network("f", "a", "p", hidden='(declare-hidden y real [1,2] "h")'),
        f"(assert (and (>= y[0,0] {least}) (>= y[0,1] {least})))",
    )
    verdict, values = answer(nir("verify", model(0.5), path))
    assert verdict == expected
    if verdict == "sat":
        assert list(values) == ["a", "y", "p"]
        x0, x1 = values["a"]
        assert np.allclose(np.float64(values["y"]), [float(x0 + x1), float(x0 - x1)])
        assert min(values["y"]) >= Fraction(least)


@pytest.mark.parametrize(
    ("hidden", "complaint"),
    [
        ('real [1,2] "nothing"', "no value of that name"),
        ('real [1,2] "mix"', 'that node\'s output is "z"'),
        ('real [1,3] "h"', "float32[1,2]"),
        ('real [1,2] "h', "in double quotes"),
    ],
)
def test_a_hidden_value_must_be_the_models(nir, model, query, hidden, complaint):
    path = query(network("f", "a", "p", hidden=f"(declare-hidden y {hidden})"))
    assert complaint in nir("verify", model(0.5), path, status=2).stderr


@pytest.mark.parametrize(("least", "expected"), [("1.42", "unsat"), ("1.41", "sat")])
def test_a_disc_of_inputs(nir, model, query, least, expected):
    # On the unit disc x0 + x1 reaches the root of 2.
    path = query(F, "(assert (<= (+ (* a[0,0] a[0,0]) (* a[0,1] a[0,1])) 1.0))", f"(assert (>= p[0,0] {least}))")
    verdict, values = answer(nir("verify", model(0), path, "--timeout", 60))
    assert verdict == expected
    if verdict == "sat":
        x0, x1 = values["a"]
        assert x0**2 + x1**2 <= 1 and x0 + x1 >= 1.41


@pytest.mark.parametrize(("least", "expected"), [("1.19", "unsat"), ("1.18", "sat")])
def test_a_polynomial_of_inputs_and_outputs(nir, model, query, least, expected):
    # With x1 = 1 this is (1 + x0)^2 (1 - x0), whose peak is 32/27 at a third.
    path = query(F, "(assert (== a[0,1] 1.0))", f"(assert (>= (* p[0,0] (- 1.0 a[0,0]) p[0,0]) {least}))")
    verdict, values = answer(nir("verify", model(0), path, "--timeout", 60))
    assert verdict == expected
    if verdict == "sat":
        assert values["p"][0] ** 2 * (1 - values["a"][0]) >= Fraction(least)


@pytest.mark.parametrize(
    ("networks", "given", "complaint"),
    [
        (TWO, ["f"], "g has no model"),
        (TWICE, ["f", "g"], "takes no model of its own"),
        (F, ["f", "k"], "no such network"),
        (F, ["f", "f"], "two models"),
    ],
)
def test_each_network_takes_one_model(nir, model, query, networks, given, complaint):
    path = query(networks, *([] if networks == F else [SAME_INPUTS]))
    options = [f"--network={name}={model(1)}" for name in given]
    assert complaint in nir("verify", path, *options, status=2).stderr


def test_assignments_are_serialised(nir, model, query, tmp_path):
    path = query(TWICE, SAME_INPUTS, "(assert (> q[0,0] 1.5))")
    done = nir("verify", model(0.5), path, "--serialise-assignments", tmp_path / "witness")
    assert done.stdout == "sat\n"
    tensors = {
        file.stem: onnx.numpy_helper.to_array(onnx.load_tensor(file)) for file in (tmp_path / "witness").iterdir()
    }
    assert sorted(tensors) == ["a", "b", "p", "q"]
    assert onnxruntime.InferenceSession(model(0.5)).run(None, {"x": tensors["b"]})[0] == tensors["q"] > 1.5


def test_a_list_names_several_models(nir, model, query, tmp_path):
    query(TWO, SAME_INPUTS, "(assert (> q[0,0] (+ p[0,0] 0.1)))")
    pairs = [(model(0.5).name, model(1).name), (model(1).name, model(0.5).name)]
    (tmp_path / "list.csv").write_text("".join(f"\"[('f', '{f}'), ('g', '{g}')]\",query.vnnlib,60\n" for f, g in pairs))
    rows = nir.json("verify", "--instances", tmp_path / "list.csv")["instances"]
    assert [row["verdict"] for row in rows] == ["sat", "unsat"]


@pytest.mark.parametrize(
    ("name", "models", "expected"),
    [
        ("hotter_still_stops", {"cool": "classifier"}, "unsat"),
        ("vibration_has_no_say", {"one": "classifier"}, "sat"),
        ("same_scores", {"old": "classifier", "new": "classifier"}, "unsat"),
        ("same_scores", {"old": "classifier", "new": "classifier_int8"}, "sat"),
    ],
)
def test_the_manuals_examples(nir, root, name, models, expected):
    options = [f"--network={network}={model}.onnx" for network, model in models.items()]
    nir("verify", f"{name}.vnnlib", *options, "--expect", expected, "--timeout", 60, cwd=root / "models")


def test_supports_answers_one_item_a_line(nir):
    assert nir("supports", "--multiple-network-theories").stdout == "SNET\nMENET\nMINET\nMNET\n"
    assert nir("supports", "--onnx-opset-versions").stdout == f"1\n{onnx.defs.onnx_opset_version()}\n"
    operators = nir("supports", "--onnx-operators").stdout.split()
    assert "Relu" in operators and "StringConcat" not in operators
    assert len(nir.json("supports")) == 12


@pytest.mark.parametrize(
    ("assertion", "first_line"), [("(> q[0,0] 1.5)", "sat"), ("(> q[0,0] 9.0)", "unsat"), ("(", "error")]
)
def test_the_competitions_scripts(nir, root, model, query, tmp_path, assertion, first_line):
    name = model(0.5).name
    instance = [
        "v1",
        "category",
        f"[('f', '{name}'), ('g', '{name}')]",
        query(TWICE, SAME_INPUTS, f"(assert {assertion})").name,
    ]
    options = {"cwd": tmp_path, "check": True, "env": os.environ | {"NIR_BIN": str(nir.path.parent)}}
    (tmp_path / "result").write_text("stale\n")
    subprocess.run([root / "competition/prepare_instance.sh", *instance], **options)
    subprocess.run([root / "competition/run_instance.sh", *instance, "result", "60.0"], **options)
    lines = (tmp_path / "result").read_text().splitlines()
    assert lines[:2] == ([first_line, "a real [1,2]"] if first_line == "sat" else [first_line])


def test_the_competition_has_its_own_word_for_a_timeout(nir, root, model, tmp_path):
    os.mkfifo(tmp_path / "never_written.vnnlib")
    command = [
        root / "competition/run_instance.sh",
        "v1",
        "category",
        model(1),
        "never_written.vnnlib",
        "result",
        "0.1",
    ]
    subprocess.run(command, cwd=tmp_path, check=True, env=os.environ | {"NIR_BIN": str(nir.path.parent)})
    assert (tmp_path / "result").read_text() == "timeout\n"


def test_the_shared_queries_over_two_networks_are_decided(nir, shared):
    rows = nir.json("verify", "--instances", shared / "vnnlib2/two_networks/instances.csv")["instances"]
    assert len(rows) == 3 and all(row["verdict"] in ("sat", "unsat") for row in rows)
