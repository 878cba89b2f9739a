"""Queries that declare float32, and so round their own literals and arithmetic. The oracle is numpy's float32."""

import numpy as np
import pytest

from support.small_models import from_text

UNIT = "(>= x[0,0] 0.0) (<= x[0,0] 1.0)"
BIG = "100000000.0"  # The next float32 is 8 more.


@pytest.fixture
def relu(tmp_path):
    return from_text(tmp_path / "m.onnx", "g (float[1, N] x) => (float[1, N] y) { y = Relu(x) }")


def typed_query(folder, assertions, size=1):
    (folder / "q.vnnlib").write_text(
        "(vnnlib-version <2.0>)"
        f"(declare-network g (declare-input x float32 [1,{size}]) (declare-output y float32 [1,{size}])) {assertions}"
    )
    return folder / "q.vnnlib"


@pytest.mark.parametrize(
    ("upper", "behaviour", "verdict"),
    [
        ("1.0", "(< y[0,0] 0.0)", "unsat"),
        ("1.0", "(> y[0,0] 1.0)", "unsat"),
        # As a float32, 0.1 is 0.1000000015.
        ("0.1", "(> y[0,0] 0.100000001)", "unknown"),
        ("0.1", "(> y[0,0] 0.1000001)", "unsat"),
        # The sum rounds up to 4.
        ("1.0", "(>= (+ y[0,0] (* 2.99999988079071044921875 x[0,0])) 4.0)", "unknown"),
        ("1.0", "(>= (+ y[0,0] (* 2.999 x[0,0])) 4.0)", "unsat"),
    ],
)
def test_a_query_that_declares_float32_rounds_too(nir, relu, tmp_path, upper, behaviour, verdict):
    query = typed_query(tmp_path, f"(assert (and (>= x[0,0] -1.0) (<= x[0,0] {upper}))) (assert {behaviour})")
    answer = nir.json("verify", relu, query, "--expect", verdict)
    assert answer["arithmetic"] == "float32"
    assert nir.json("verify", relu, query, "--arithmetic", "real", "--expect", "unsat")["arithmetic"] == "real"


@pytest.mark.parametrize(
    ("lower", "upper", "behaviour", "verdict"),
    [
        # As a float32, 0.1 is 0.1000000015, and the next is 0.1000000089.
        ("(> x[0,0] 0.1)", "0.100000002", "(> y[0,0] 0.0)", "unknown"),
        ("(>= x[0,0] 0.0)", "0.100000002", "(> y[0,0] 0.1)", "unknown"),
        ("(> x[0,0] 0.1)", "1.0", "(< y[0,0] 0.10000002)", "sat"),
    ],
)
def test_a_witness_is_not_the_float_that_a_strict_bound_excludes(nir, relu, tmp_path, lower, upper, behaviour, verdict):
    query = typed_query(tmp_path, f"(assert (and {lower} (<= x[0,0] {upper}))) (assert {behaviour})")
    answer = nir.json("verify", relu, query, "--expect", verdict)
    assert verdict != "sat" or np.float32(answer["witness"]["inputs"]["x"][0]) > np.float32(0.1)


@pytest.mark.parametrize(
    ("assertions", "exactly"),
    [
        (f"{UNIT} (>= y[0,0] (- 100000002.0 {BIG}))", "unsat"),
        (f"{UNIT} (>= (+ y[0,0] {BIG}) 100000002.0)", "unsat"),
        (f"{UNIT} (> y[0,0] 0.5) (<= (- (+ y[0,0] {BIG}) {BIG}) 0.0)", "unsat"),
        (f"{UNIT} (>= (+ y[0,0] {BIG}) (+ y[0,0] 100000002.0))", "unsat"),
        (f"{UNIT} (> y[0,0] 0.5) (<= (* y[0,0] 1e-30 1e-30 1e30 1e30) 0.0)", "unsat"),
        (f"(>= x[0,0] 0.0) (<= (+ x[0,0] {BIG}) 100000001.0) (>= y[0,0] 2.0)", "unsat"),
        (f"(>= x[0,0] (- 100000002.0 {BIG})) (<= x[0,0] 1.0)", "unsat"),
        ("(>= x[0,0] 0.10000000149011612) (<= x[0,0] 0.1)", "unsat"),
        ("(<= x[0,0] 0.1) (>= x[0,0] 0.10000000149011612)", "unsat"),
        ("(>= x[0,0] 0.0) (<= x[0,0] 0.5) (< x[0,0] 0.50000000001) (>= y[0,0] 0.5)", "sat"),
        ("(> x[0,0] 0.49999999999) (>= x[0,0] 0.5) (<= x[0,0] 1.0) (<= y[0,0] 0.5)", "sat"),
        (f"{UNIT} (> (+ y[0,0] {BIG}) {BIG})", "sat"),
        (f"{UNIT} (> (+ y[0,0] 100000002.0) (+ y[0,0] {BIG}))", "sat"),
        (f"(>= x[0,0] 0.0) (<= x[0,0] (- 100000002.0 {BIG})) (>= y[0,0] 1.0)", "sat"),
        (f"(== x[0,0] (- 100000002.1 {BIG})) (>= y[0,0] 1.0)", "sat"),
    ],
)
def test_what_its_own_rounding_reverses_is_not_claimed(nir, relu, tmp_path, assertions, exactly):
    query = typed_query(tmp_path, f"(assert (and {assertions}))")
    nir("verify", relu, query, "--arithmetic", "real", "--expect", exactly)
    nir("verify", relu, query, "--expect", "unknown")


@pytest.mark.parametrize(
    ("assertions", "verdict"),
    [
        ("(<= (* -1.0 x[0,0]) 0.0) (<= (- x[0,0] 1.0) 0.0) (> y[0,0] 1.0)", "unsat"),
        ("(>= x[0,0] (- 0.5 0.1)) (<= x[0,0] (+ 0.5 0.1)) (>= y[0,0] 0.60001)", "unsat"),
        (f"{UNIT} (>= (* (- y[0,0] 0.5) (- y[0,0] 0.5)) 0.26)", "unsat"),
        (f"{UNIT} (>= (/ y[0,0] (- 2.0)) 0.1)", "unsat"),
        (f"{UNIT} (>= (/ y[0,0] (* 2.0 (/ 3.0 4.0))) 0.67)", "unsat"),
        ("(>= x[0,0] 0.1000001) (<= x[0,0] 0.1)", "unsat"),
        ("(> x[0,0] 0.10000000149011612) (<= x[0,0] 0.1)", "unsat"),
        (f"{UNIT} (>= (+ y[0,0] x[0,0]) 2.0)", "sat"),
    ],
)
def test_harmless_arithmetic_is_decided(nir, relu, tmp_path, assertions, verdict):
    nir("verify", relu, typed_query(tmp_path, f"(assert (and {assertions}))"), "--expect", verdict)


def test_a_witness_keeps_within_a_computed_bound(nir, relu, tmp_path):
    bound = np.float32(100.1) - np.float32(100)
    assert bound < 0.1
    query = typed_query(tmp_path, "(assert (and (>= x[0,0] 0.0) (<= x[0,0] (- 100.1 100.0)) (>= y[0,0] 0.09)))")
    assert nir.json("verify", relu, query, "--expect", "sat")["witness"]["inputs"]["x"][0] <= bound


@pytest.mark.parametrize(("threshold", "verdict"), [("0.25", "unknown"), ("100.0", "unsat")])
def test_a_bound_that_a_sum_implies_moves_with_its_rounding(nir, relu, tmp_path, threshold, verdict):
    assert np.float32(0.25) + np.float32(2**23) == 2**23
    region = "(== x[0,1] 8388608.0) (>= x[0,0] 0.0) (<= (+ x[0,0] x[0,1]) 8388608.0)"
    wide = f"(or (and {region}) (and (== x[0,1] 0.0) (== x[0,0] -100.0)))"
    query = typed_query(tmp_path, f"(assert {wide}) (assert (>= y[0,0] {threshold}))", 2)
    nir("verify", relu, query, "--expect", verdict)
