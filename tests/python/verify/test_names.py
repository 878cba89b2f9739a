"""Where both sides have the same names, those decide which input or output is which."""

import numpy as np
import onnx
import pytest

import nir_onnx
from support import zoo

BODY = "{ gap = Sub(a, b) sum = Add(a, b) }"
AB = zoo.model(f"g (float[1] a, float[1] b) => (float[1] gap, float[1] sum) {BODY}")
BA = zoo.model(f"g (float[1] b, float[1] a) => (float[1] sum, float[1] gap) {BODY}")
UNNAMED = zoo.model("g (float[1] p, float[1] q) => (float[1] r, float[1] s) { r = Sub(p, q) s = Add(p, q) }")


def network(name, inputs, outputs, relation=""):
    sides = [("input", inputs), ("output", outputs)]
    declared = [f"(declare-{side} {tensor} real [1])" for side, tensors in sides for tensor in tensors.split()]
    return f"(declare-network {name} {relation} {' '.join(declared)})"


def query(networks, behaviour="", **points):
    bounds = "".join(f"(assert (== {name}[0] {value}))" for name, value in points.items())
    return f"(vnnlib-version <2.0>) {networks} {bounds} {behaviour and f'(assert {behaviour})'}"


@pytest.fixture
def files(tmp_path):
    def save(*items):
        paths = [tmp_path / f"{i}.{'vnnlib' if isinstance(item, str) else 'onnx'}" for i, item in enumerate(items)]
        for path, item in zip(paths, items, strict=True):
            path.write_text(item) if isinstance(item, str) else onnx.save(item, path)
        return paths

    return save


@pytest.mark.parametrize("inputs", ["a b", "b a"])
@pytest.mark.parametrize("outputs", ["gap sum", "sum gap"])
def test_a_query_binds_by_name(nir, files, inputs, outputs):
    text = query(network("f", inputs, outputs), "(== gap[0] 2.0)", a=3.0, b=1.0)
    model, path = files(AB, text)
    lines = nir("verify", model, path).stdout.splitlines()
    assert [line.split()[0] for line in lines[1::2]] == f"{inputs} {outputs}".split()
    assert dict(zip(f"{inputs} {outputs}".split(), map(float, lines[2::2]), strict=True)) == {
        "a": 3,
        "b": 1,
        "gap": 2,
        "sum": 4,
    }
    assert nir_onnx.verify(AB, nir_onnx.parse_query(text)).witness.inputs == {"a": 3, "b": 1}
    assert nir_onnx.bounds(AB, nir_onnx.parse_query(text))["gap"].lower == pytest.approx(2)


def test_other_names_bind_by_position():
    text = query(network("f", "b a", "sum gap"), "(== sum[0] -2.0)", a=3.0, b=1.0)
    assert nir_onnx.verify(UNNAMED, nir_onnx.parse_query(text)).verdict == "sat"


def test_a_hidden_value_keeps_its_place():
    declared = network("f", "b a", "sum gap").replace(
        "(declare-output", '(declare-hidden h real [1] "gap") (declare-output', 1
    )
    text = query(declared, "(and (== h[0] 2.0) (== sum[0] 4.0))", a=3.0, b=1.0)
    assert nir_onnx.verify(AB, nir_onnx.parse_query(text)).verdict == "sat"


def test_one_shared_name_in_another_place_is_refused(nir, files):
    model, path = files(AB, query(network("f", "b other", "gap sum"), "(>= gap[0] 0.0)", b=1.0, other=3.0))
    assert '"b" is input 0 of the query but input 1 of the model' in nir("verify", model, path, status=2).stderr


def test_an_equal_network_follows_the_one_that_has_the_names():
    points = {"a": 3.0, "b": 1.0, "a2": 7.0, "b2": 2.0}
    first = network("f", "b a", "sum gap")
    text = query(first + network("g", "b2 a2", "sum2 gap2", "(equal-to f)"), "(== gap2[0] 5.0)", **points)
    assert nir_onnx.verify({"f": AB}, nir_onnx.parse_query(text)).verdict == "sat"
    text = query(first + network("g", "b2 a2", "sum2 gap2"), "(== gap2[0] 5.0)", **points)
    with pytest.raises(nir_onnx.UsageError, match="could mean either"):
        nir_onnx.verify({"f": AB, "g": AB}, nir_onnx.parse_query(text))


def test_compared_models_correspond_by_name(nir, files):
    first, second = files(AB, BA)
    assert nir("compare", first, second, "--range", "0:1", "--at-most", "0").stdout.startswith("unsat")
    drift = nir.json("compare", first, second)
    assert drift["observed"] == 0
    assert [(row["first"], row["second"]) for row in drift["values"][-2:]] == [("gap", "gap"), ("sum", "sum")]
    assert nir_onnx.compare(AB, BA, nir_onnx.Box(0, 1), at_most=0).verdict == "unsat"


@pytest.mark.parametrize("other", [BA, UNNAMED])
def test_a_query_does_not_change_how_compared_models_correspond(nir, files, other):
    text = query(network("f", "b a", "sum gap"), a=3.0, b=1.0)
    found = nir.json("compare", *files(AB, other, text))
    assert (found["observed"], found["second"]) == (0, {"gap": [2], "sum": [4]})
    assert nir_onnx.compare(AB, other, nir_onnx.parse_query(text)).observed == 0


def test_names_also_pair_inputs_of_other_shapes():
    body = "=> (float[2] y) { y = Sub(a, b) }"
    first, second = zoo.model(f"g (float[2] a, float[1] b) {body}"), zoo.model(f"g (float[N] b, float[M] a) {body}")
    assert nir_onnx.compare(first, second, nir_onnx.Box(np.zeros(3), 1), at_most=0).verdict == "unsat"
