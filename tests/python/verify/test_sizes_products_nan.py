"""Outputs of no fixed size, products in queries, and NaN: where a proof could miss what was asked."""

from fractions import Fraction

import numpy as np
import onnx
import pytest

import nir_onnx
from nir_onnx import Box, parse_query
from support import zoo

FOUND = "g (float[2] x) => (int64[1,?] where, float[2] y) { where = NonZero(x) y = Neg(x) }"
# The two sizes always add up to 2.
PARTED = """g (float[2] x) => (float[?] high, float[?] low) {
  above = Greater(x, zero) below = Not(above) high = Compress(x, above) low = Compress(x, below) }"""


def flat_query(box, outputs, behaviour):
    names = [f"X_{i}" for i in range(len(box))] + [f"Y_{i}" for i in range(outputs)]
    bounds = [f"(>= X_{i} {low}) (<= X_{i} {high})" for i, (low, high) in enumerate(box)]
    declared = "".join(f"(declare-const {name} Real)" for name in names)
    return parse_query(f"{declared} (assert (and {' '.join(bounds)} {behaviour}))")


@pytest.mark.parametrize("low", [1.0, -2.0])
def test_an_output_of_no_fixed_size_takes_the_declared_one(low):
    text = f"""(vnnlib-version <2.0>)
    (declare-network f (declare-input x real [2]) (declare-output where real [1,2]) (declare-output y real [2]))
    (assert (and (>= x[0] {low}) (<= x[0] 2.0) (>= x[1] {low}) (<= x[1] 2.0) (<= y[0] 0.0)))"""
    witness = nir_onnx.verify(zoo.model(FOUND), parse_query(text), timeout=60).witness
    assert witness.outputs["where"].tolist() == [[0, 1]]
    np.testing.assert_array_equal(witness.outputs["y"], -witness.inputs["x"])


def test_a_flat_query_counts_it_as_it_is_in_the_region():
    assert nir_onnx.verify(zoo.model(FOUND), flat_query([(1, 2), (1, 2)], 4, "(<= Y_2 -1.5)")).verdict == "sat"
    with pytest.raises(nir_onnx.UsageError, match="2 output elements, but the model has 4"):
        nir_onnx.verify(zoo.model(FOUND), flat_query([(1, 2), (1, 2)], 2, "(>= Y_0 0)"))


def test_nothing_is_proved_where_the_size_changes():
    """Y_1 is -x[0] at most inputs, but the second position where x[1] is not 0."""
    model = zoo.model(FOUND.replace("float[2] x", "int32[2] x").replace("float[2] y", "int32[2] y"))
    assert nir_onnx.verify(model, flat_query([(1, 2), (0, 0)], 3, "(>= Y_1 0)")).verdict == "unsat"
    assert nir_onnx.verify(model, flat_query([(1, 2), (-1, 1)], 3, "(>= Y_1 0)"), timeout=5).verdict != "unsat"


def test_sizes_that_make_up_for_each_other_are_told_apart():
    text = """(vnnlib-version <2.0>)
    (declare-network f (declare-input x real [2]) (declare-output high real [1]) (declare-output low real [1]))
    (assert (and (== x[0] 1.0) (== x[1] 2.0) (>= low[0] 1.5)))"""
    assert nir_onnx.verify(zoo.model(PARTED, zero=np.float32(0)), parse_query(text), timeout=5).verdict == "unknown"


def test_without_a_region_it_has_no_size():
    assert nir_onnx.bounds(zoo.model(FOUND), Box(1, 2))["where"].lower.shape == (1, 2)
    with pytest.raises(nir_onnx.UnsupportedError, match="depends on the data"):
        nir_onnx.lower(zoo.model(FOUND))
    with pytest.raises(nir_onnx.UnsupportedError, match="is 0 in the middle"):
        nir_onnx.bounds(zoo.model(FOUND), Box(-1, 1))


def test_a_comparison_on_samples_names_the_right_outputs(nir, tmp_path):
    onnx.save(zoo.model(FOUND), tmp_path / "a.onnx")
    onnx.save(zoo.model(FOUND.replace("Neg", "Abs")), tmp_path / "b.onnx")
    np.save(tmp_path / "x.npy", np.float32([0, 3]))
    found = nir.json("compare", tmp_path / "a.onnx", tmp_path / "b.onnx", "--input", tmp_path / "x.npy")
    assert (found["first"], found["second"]) == ({"where": [1], "y": [0, -3]}, {"where": [1], "y": [0, 3]})


def decimal(number):
    """Exactly, for a fraction whose denominator is a power of two."""
    places = number.denominator.bit_length()
    return f"{number.numerator * 10**places // number.denominator}e-{places}"


ROUNDED = {
    "quantized": "g (float[1] x) => (float[1] y) { q = QuantizeLinear(x, s) y = DequantizeLinear(q, s) }",
    "opaque": "g (float[1] x) => (float[1] y) { y, place = TopK(x, one) }",
}


@pytest.mark.parametrize("kind", ROUNDED)
@pytest.mark.parametrize("factors", ["Y_0 Y_0", "Y_0 Y_0 Y_0", "X_0 Y_0 Y_0", "X_0 X_0 Y_0 Y_0 Y_0", "Y_0 " * 9])
@pytest.mark.parametrize("code", [3, 7, 11])
def test_a_product_is_judged_exactly(kind, factors, code):
    scale = np.float32(0.3141593)
    model = zoo.model(ROUNDED[kind], s=scale, one=np.int64([1]))
    x = Fraction(float(scale * np.float32(code)))
    product = x ** len(factors.split())

    def verdict(relation, bound):
        return nir_onnx.verify(
            model, flat_query([(decimal(x),) * 2], 1, f"({relation} (* {factors}) {decimal(bound)})")
        )

    for relation in (">=", "<="):
        assert verdict(relation, product).verdict == "sat"
    assert verdict(">", product).verdict != "sat"
    if len(factors.split()) < 7:
        assert verdict(">=", product * (1 + Fraction(1, 2**30))).verdict == "unsat"


def test_a_product_that_underflows_is_no_proof():
    model = zoo.model(ROUNDED["quantized"], s=np.float32(2**-50))
    x = decimal(Fraction(1, 2**50))
    assert nir_onnx.verify(model, flat_query([(x, x)], 1, f"(> (* {'Y_0 ' * 30}) 0)")).verdict != "unsat"


@pytest.mark.parametrize(
    "source", ["Log(x)", "Sqrt(x)", "Pow(x, half)", "Div(nought, nought)", "Acos(x)", "Sub(huge, huge)"]
)
@pytest.mark.parametrize("after", ["Sigmoid(t)", "Tanh(t)", "Abs(t)", "Mul(t, zero)", "Sub(t, t)", "Cos(t)"])
def test_no_range_is_given_for_nan(source, after):
    text = f"""g (float[1] x) => (float[1] y) {{
      nought = Relu(x) big = Mul(x, x) huge = Exp(big) t = {source} y = {after} }}"""
    model = zoo.model(text, half=np.float32(0.5), zero=np.float32(0))
    assert np.isnan(nir_onnx.run(model, np.float32([-11.5]))["y"])
    for all_values in (False, True):
        found = nir_onnx.bounds(model, Box(-12, -11), all_values=all_values)["y"]
        assert (found.lower, found.upper) == (-np.inf, np.inf)


def test_nor_where_only_a_part_of_the_region_gives_nan(nir, tmp_path):
    onnx.save(zoo.model("g (float[1] x) => (float[1] y) { root = Sqrt(x) y = Tanh(root) }"), tmp_path / "m.onnx")
    done = nir("bounds", tmp_path / "m.onnx", "--range", "-0.001:1", "--all")
    assert 'from "root" on' in done.stderr and "NaN" in done.stderr
    assert [line.split()[-2:] for line in done.stdout.splitlines() if line.startswith("y")] == [["-inf", "inf"]] * 2
    (found,) = nir.json("bounds", tmp_path / "m.onnx", "--range", "0.25:1")["outputs"]
    assert (found["lower"][0], found["upper"][0]) == pytest.approx(np.tanh([0.5, 1]), abs=1e-4)
