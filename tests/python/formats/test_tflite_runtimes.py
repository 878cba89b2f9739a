"""TFLite's three sets of kernels, held against TensorFlow's recorded results."""

import itertools
from decimal import Decimal

import numpy as np
import pytest
from numpy import float32, int8, int32

from support import flat_files, tflite_kernels
from support.flat_files import Case, Tensor
from support.replay import run
from support.tflite_kernels import STEP

RECORDED = {runtime: tflite_kernels.recorded(runtime) for runtime in tflite_kernels.RESOLVERS}
GROUPS = RECORDED["reference"]


def values(tensors):
    return [x.value for x in tensors]


def flat(tensors):
    return np.concatenate([x.value.ravel().astype(float) for x in tensors])


def query(path, lower, upper, outputs, assertion="(>= Y_0 0)"):
    lines = [f"(declare-const X_{i} Real)" for i in range(len(lower))]
    lines += [f"(declare-const Y_{i} Real)" for i in range(outputs)]
    for i, (low, high) in enumerate(zip(lower, upper, strict=True)):
        lines.append(f"(assert (>= X_{i} {Decimal(float(low)):f})) (assert (<= X_{i} {Decimal(float(high)):f}))")
    path.write_text("\n".join([*lines, f"(assert {assertion})"]))
    return path


def ranges(nir, model, region, *options):
    outputs = nir.json("bounds", model, region, *options)["outputs"]
    return [np.array([x for output in outputs for x in output[end]], float) for end in ("lower", "upper")]


@pytest.mark.parametrize(("runtime", "name"), list(itertools.product(RECORDED, GROUPS)))
def test_results_are_tensorflows(nir, runtime, name, tmp_path):
    cases = RECORDED[runtime][name]
    model = flat_files.save_cases(tmp_path / "m.tflite", cases)
    results = run(nir, model, values(flat_files.inputs_of(cases)), "--runtime", runtime)
    for got, case in zip(results, cases, strict=True):
        tolerance = 1e-5 if name.startswith("hybrid") else 0
        np.testing.assert_allclose(got, case.results[0].value, tolerance, tolerance, err_msg=case.name)


@pytest.mark.parametrize("name", GROUPS)
def test_the_cases_tell_the_runtimes_apart(name):
    results = [flat(flat_files.results_of(groups[name])).tobytes() for groups in RECORDED.values()]
    assert len(set(results)) == (2 if name.startswith("hybrid") else 3)


@pytest.mark.parametrize("name", GROUPS)
def test_bounds_hold_every_runtime(nir, name, tmp_path):
    """A further input that varies keeps nir from just running the point, so that each kernel's noise has to do."""
    spare = Tensor(int8([0]), is_input=True)
    for position, case in enumerate(GROUPS[name]):
        model = flat_files.save_cases(tmp_path / "m.tflite", [case, Case("RESHAPE", [spare, int32([1])], int8([0]))])
        point = flat(flat_files.inputs_of([case]))
        region = query(tmp_path / "q.vnnlib", [*point, 0], [*point, 1], case.results[0].value.size + 1)
        lower, upper = (ends[:-1] for ends in ranges(nir, model, region))
        results = np.array([flat(groups[name][position].results) for groups in RECORDED.values()])
        assert not ((results < lower) | (results > upper)).any(), case.name
        if case.name in ("CONV_2D", "ADD", "MEAN", "SOFTMAX", "TANH", "RESIZE_BILINEAR") and results.std() < 256:
            assert (upper - lower <= np.ptp(results, axis=0) + 2.1).all(), case.name


@pytest.mark.parametrize("runtime", ["tflite-optimized", "xnnpack"])
def test_what_only_one_runtime_gives_is_not_proved_away(nir, runtime, tmp_path):
    case = GROUPS["int8_kernels_products"][0]
    reference, optimized, xnnpack = (flat(groups["int8_kernels_products"][0].results) for groups in RECORDED.values())
    own = optimized if runtime == "tflite-optimized" else xnnpack
    index = np.flatnonzero((own != reference) & ((own == optimized) == (runtime != "xnnpack")))[0]
    model, point = flat_files.save_cases(tmp_path / "m.tflite", [case]), flat(case.operands[:1])
    claim = query(
        tmp_path / "q.vnnlib", point, point, own.size, f"(and (>= Y_{index} {own[index]}) (<= Y_{index} {own[index]}))"
    )
    assert nir.json("verify", model, claim, "--runtime", "reference")["verdict"] == "unsat"
    assert nir.json("verify", model, claim, "--runtime", runtime)["verdict"] == "sat"
    result = nir.json("verify", model, claim)
    assert result["verdict"] == "unknown" and runtime in result["reason"]


def test_a_point_is_run_through_pools_and_a_steep_softmax(nir, tmp_path):
    """Each average is a tie, and the logits are 150 apart."""
    x = Tensor(int8([[100, -100] * 20, [101, -99] * 20]).reshape(1, 1, 2, 40), 0.75, is_input=True)
    means = Tensor(int8([101, -100] * 20).reshape(1, 1, 1, 40), 0.75)
    shares = Tensor(int8([round(256 / 20) - 128, -128] * 20).reshape(1, 1, 1, 40), 1 / 256, -128)
    pool = STEP | {"padding": "VALID", "filter_height": 1, "filter_width": 2}
    cases = [
        Case("AVERAGE_POOL_2D", [x], means, "Pool2D", pool),
        Case("SOFTMAX", [means], shares, "Softmax", {"beta": 1}),
    ]
    model = flat_files.save_cases(tmp_path / "m.tflite", cases)
    lower, upper = ranges(nir, model, query(tmp_path / "q.vnnlib", flat([x]), flat([x]), 80))
    assert lower.tolist() == upper.tolist() == flat([means, shares]).tolist()


def test_a_threshold_on_a_dequantized_code_covers_the_vector_kernel(nir, tmp_path):
    """The optimized kernel scales the code and the zero point apart, and so does not get zero from their difference."""
    x = Tensor(np.full(8, 77, int8), 0.1, 77, is_input=True)
    error = 77 * float(float32(0.1)) - float(float32(77) * float32(0.1))
    assert error != 0
    model = flat_files.save_cases(tmp_path / "m.tflite", [Case("DEQUANTIZE", [x], float32(x.value))])
    lower, upper, relation = ([70] * 8, [77] * 8, ">") if error > 0 else ([77] * 8, [80] * 8, "<")
    for threshold, verdict in [(0, "unknown"), (np.sign(error) / 100, "unsat")]:
        claim = query(tmp_path / "q.vnnlib", lower, upper, 8, f"({relation} Y_0 {threshold})")
        assert nir.json("verify", model, claim)["verdict"] == verdict


def real(*shape):
    return Tensor(np.ones(shape, float32), is_input=True)


def coded(*shape, scale=0.5, is_input=False):
    return Tensor(np.ones(shape, int8), scale, is_input=is_input)


def zeros(*shape):
    return np.zeros(shape, float32)


SKIPPING = {"stride_h": 1, "stride_w": 2}
DEEP = STEP | {"depth_multiplier": 1}
POINT_POOL = STEP | {"filter_height": 1, "filter_width": 1}
# In each, TensorFlow 2.19 was seen to give results that are far from the operator's.
DEFECTS = [
    ("reference", Case("SUM", [coded(3, is_input=True), int32([0])], coded())),
    ("reference", Case("SOFTMAX", [coded(8200, is_input=True)], coded(8200, scale=2**-8), "Softmax", {"beta": 1})),
    ("tflite-optimized", Case("BATCH_MATMUL", [real(2, 2, 1, 2), coded(2, 1)], zeros(2, 2, 1, 1))),
    (
        "tflite-optimized",
        Case("BATCH_MATMUL", [real(2, 2, 1), zeros(1, 2, 1)], zeros(2, 1, 1), "BatchMatMul", {"adj_x": True}),
    ),
    (
        "tflite-optimized",
        Case(
            "DEPTHWISE_CONV_2D",
            [real(1, 1, 1, 2), coded(1, 1, 1, 2), zeros(2)],
            zeros(1, 1, 1, 2),
            "DepthwiseConv2D",
            DEEP,
        ),
    ),
    (
        "xnnpack",
        Case("CONV_2D", [real(1, 3, 4, 1), zeros(1, 3, 1, 1), zeros(1)], zeros(1, 3, 2, 1), "Conv2D", SKIPPING),
    ),
    ("xnnpack", Case("CONV_2D", [real(1, 1, 1, 2), coded(2, 1, 1, 1), zeros(2)], zeros(1, 1, 1, 2), "Conv2D", STEP)),
    ("xnnpack", Case("FULLY_CONNECTED", [real(1, 2, 2), coded(1, 4), None], zeros(1, 1))),
    (
        "xnnpack",
        Case("MAX_POOL_2D", [coded(1, 1, 1, 1, is_input=True)], coded(1, 1, 1, 1, scale=2), "Pool2D", POINT_POOL),
    ),
]


@pytest.mark.parametrize(("runtime", "case"), DEFECTS)
def test_nothing_is_proved_of_a_kernel_with_a_defect(nir, runtime, case, tmp_path):
    model, point = flat_files.save_cases(tmp_path / "m.tflite", [case]), flat(case.operands[:1])
    claim = query(tmp_path / "q.vnnlib", point, point, case.results[0].value.size, "(>= Y_0 1000)")
    for options in ([], ["--runtime", runtime]):
        result = nir.json("verify", model, claim, *options)
        assert result["verdict"] == "unknown" and f"({case.name})" in result["reason"]
    other = "reference" if runtime == "xnnpack" else "xnnpack"
    if case.name != "DEPTHWISE_CONV_2D":
        assert nir.json("verify", model, claim, "--runtime", other)["verdict"] == "unsat"
    warnings = nir("run", model, "--random", 1).stderr
    assert ("reference-kernel-defect" in warnings) == (runtime != "xnnpack")


def test_a_window_that_reaches_the_end_of_the_image_is_no_defect(nir, tmp_path):
    case = Case("CONV_2D", [real(1, 3, 5, 1), zeros(1, 3, 1, 1), zeros(1)], zeros(1, 3, 3, 1), "Conv2D", SKIPPING)
    claim = query(tmp_path / "q.vnnlib", [0] * 15, [1] * 15, 9, "(>= Y_0 1)")
    result = nir.json("verify", flat_files.save_cases(tmp_path / "m.tflite", [case]), claim)
    assert (result["verdict"], result["runtimes"]) == ("unsat", list(RECORDED))


@pytest.mark.parametrize("is_computed", [False, True])
def test_nothing_is_proved_where_a_quantizer_overflows(nir, is_computed, tmp_path):
    """At a scale of 1/16, 2^31 steps are 2^27. A kernel's int32 then turns negative, where nir would saturate."""
    x, codes = Tensor(float32([1]), is_input=True), Tensor(int8([16]), 1 / 16)
    product = Tensor(float32([1]))
    cases = [Case("MUL", [x, float32([1024])], product)] if is_computed else []
    cases.append(Case("QUANTIZE", [product if is_computed else x], codes))
    document = flat_files.tflite_document(cases)
    graph = document["subgraphs"][0]
    graph["outputs"] = graph["outputs"][-1:]
    model = flat_files.save(tmp_path / "m.tflite", document)
    limit = 2**17 if is_computed else 2**27

    region = query(tmp_path / "q.vnnlib", [1], [limit * 0.99], 1, "(<= Y_0 0)")
    assert nir.json("verify", model, region)["verdict"] == "unsat"
    for lower in (1, limit):
        region = query(tmp_path / "q.vnnlib", [lower], [limit], 1, "(<= Y_0 0)")
        result = nir.json("verify", model, region)
        assert result["verdict"] == "unknown"
        assert "QUANTIZE" in result["reason"] and "2^31" in result["reason"]
        assert np.ravel(ranges(nir, model, region)).tolist() == [-128, 127]
        assert nir.json("compare", model, model, region)["proved"] is None
