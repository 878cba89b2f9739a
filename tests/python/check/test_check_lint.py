"""Each lint rule, on a model that breaks it and on its nearest healthy relative."""

import numpy as np
import onnxruntime
import pytest

from support.zoo import codes, floats, model, save

RANDOM = np.random.default_rng(1).normal(size=(32, 32)).astype(np.float32)


def elementwise(op, weight):
    kind = {"float32": "float", "float64": "double", "float16": "float16"}[weight.dtype.name]
    return model(f"g ({kind}[2] x) => ({kind}[2] y) {{ y = {op}(x, w) }}", w=weight)


def quantize(scale, attributes="axis = 0"):
    return model(f"g (float[2] x) => (uint8[2] y) {{ y = QuantizeLinear<{attributes}>(x, s) }}", s=scale)


def reshape(batch, target, then="Relu(flat)", **weights):
    return model(
        f"g (float[{batch},3,4] x) => (float[?,?] y) {{ flat = Reshape(x, s) y = {then} }}", s=target, **weights
    )


def two_layers(first, second):
    return model("g (float[1,32] x) => (float[1,32] y) { h = MatMul(x, a) y = MatMul(h, b) }", a=first, b=second)


def dropout(training):
    return model("g (float[2] x) => (float[2] y) { y = Dropout(x, r, t) }", r=np.float32(0.5), t=training)


def normalization(variance, node="y = BatchNormalization"):
    return model(f"g (float[1,2,3] x) => (float[1,2,3] y) {{ {node}(x, c, c, c, v) }}", c=floats(1, 2), v=variance)


def integer_product(terms, weight, kind="uint8"):
    weights = np.zeros((terms, 2), np.int8 if weight < 128 else np.uint8)
    weights[:, 1] = weight
    return model(f"g ({kind}[1,{terms}] x) => (int32[1,2] y) {{ y = MatMulInteger(x, w) }}", w=weights)


def biased_convolution(bias):
    return model(
        "g (uint8[1,1,1] x) => (uint8[1,1,1] y) { y = QLinearConv(x, s, z, w, s, z, s, z, b) }",
        s=np.float32(1),
        z=np.uint8(0),
        w=np.uint8([[[2]]]),
        b=np.int32([bias]),
    )


def window(op, attributes, size, operands="x"):
    weights = {"w": np.ones((1, 1, 3), np.float32)} if "w" in operands else {}
    return model(f"g (float[1,1,{size}] x) => (float[1,1,?] y) {{ y = {op}<{attributes}>({operands}) }}", 22, **weights)


def relu(more="", inputs="", declarations="", **weights):
    return model(
        f"g (float[2] x{inputs}) => (float[2] y) {declarations} {{ h = Neg(x) y = Relu(h) {more} }}", **weights
    )


def branches(then):
    return model(
        f"""g (bool c, float[2] x) => (float[2] y) {{ y = If(c) <
            then_branch = t () => (float[2] a) {{ {then} }}, else_branch = e () => (float[2] b) {{ b = Neg(x) }}> }}""",
        w=floats(1, 2),
    )


CEILED = "ceil_mode = 1, kernel_shape = [2], strides = [2]"
SAME = 'auto_pad = "SAME_UPPER"'
COLUMNS = np.ones((12, 2), np.float32)
RESIZE_11 = model("g (float[2] x) => (float[4] y) { y = Resize(x, roi, s) }", 11, roi=floats(), s=floats(2))
CASES = [
    ("non-finite-weight", elementwise("Add", floats(1, np.nan)), elementwise("Add", floats(1, 3e38))),
    ("non-finite-weight", elementwise("Add", np.float16([1, np.inf])), elementwise("Add", np.float16([1, 65504]))),
    ("non-finite-weight", elementwise("Add", np.array([0, np.inf])), elementwise("Add", np.array([0, -np.inf]))),
    ("non-finite-weight", elementwise("Mul", floats(np.inf)), elementwise("Min", floats(np.inf))),
    ("bad-scale", quantize(np.float32(0)), quantize(np.float32(1e-9))),
    ("bad-scale", quantize(floats(1, -1)), quantize(floats(1, -1), "axis = 0, block_size = 1")),
    ("bad-variance", normalization(floats(1, -0.5)), normalization(floats(1, 0))),
    ("pinned-dimension", reshape("N", [1, 12]), reshape("N", [-1, 12])),
    ("pinned-dimension", reshape("?", [1, 12]), reshape(1, [1, 12])),
    ("pinned-dimension", *(reshape("N", [first, -1], "MatMul(flat, w)", w=COLUMNS) for first in (1, 0))),
    ("declared-type-mismatch", relu(declarations="<float[3] h>"), relu(declarations="<float[2] h>")),
    ("unused-input", relu(inputs=", float spare"), relu()),
    ("unused-weight", relu(w=floats(1)), branches("a = Add(x, w)")),
    ("unused-weight", relu(w=floats(1)), RESIZE_11),
    ("unused-node", relu("a = Abs(x) b = Exp(a)"), model("g (float x) => (float y) { y, mask = Dropout(x) }", 9)),
    ("unused-node", branches("a = Add(x, w) spare = Exp(x)"), branches("a = Add(x, w)")),
    ("duplicate-weight", two_layers(RANDOM, RANDOM), two_layers(RANDOM, RANDOM.T)),
    ("duplicate-weight", two_layers(RANDOM, RANDOM), two_layers(*np.ones((2, 32, 32), np.float32))),
    ("training-mode", dropout(True), dropout(False)),
    ("training-mode", normalization(floats(1, 1), "y, m, s = BatchNormalization<training_mode = 1>"), relu()),
    ("random-operator", model("g (float[2] x) => (float[2] y) { y = RandomNormalLike(x) }"), relu()),
    # 33,025 * 255 * 255 is the last such sum to fit.
    ("accumulator-overflow", integer_product(33_026, 255), integer_product(33_025, 255)),
    ("accumulator-overflow", integer_product(40_000, 255), integer_product(40_000, 200)),
    ("accumulator-overflow", biased_convolution(2**31 - 510), biased_convolution(2**31 - 511)),
    ("int16-saturation", integer_product(4, 65), integer_product(4, 64)),
    ("int16-saturation", integer_product(4, -100), integer_product(4, -100, "int8")),
    ("ceil-mode-window", *(window("MaxPool", f"{CEILED}, pads = [1, 1]", size) for size in (3, 4))),
    ("ceil-mode-window", *(window("AveragePool", f"{CEILED}, count_include_pad = {n}", 3) for n in (1, 0))),
    ("dilated-auto-pad", *(window("Conv", f"{SAME}, dilations = [{step}]", 8, "x, w") for step in (2, 1))),
    ("uneven-transposed-pads", *(window("ConvTranspose", f"{SAME}, strides = [{n}]", 4, "x, w") for n in (2, 1))),
]


@pytest.mark.parametrize(("code", "suspect", "healthy"), CASES, ids=[case[0] for case in CASES])
def test_rule(nir, tmp_path, code, suspect, healthy):
    save(suspect, tmp_path / "a.onnx")
    save(healthy, tmp_path / "b.onnx")
    assert [codes(entry) for entry in nir.json("check", tmp_path)["models"]] == [[code], []]


def test_a_pinned_batch_is_named_with_its_only_size(nir, tmp_path):
    (entry,) = nir.json("check", save(reshape("N", [2, 12]), tmp_path / "m.onnx"))["models"]
    assert "works only if N is 2" in entry["diagnostics"][0]["message"]


def test_a_rule_lists_five_findings_and_counts_the_rest(nir, tmp_path):
    crowded = relu(**{f"w{number}": floats(number) for number in range(12)})
    (entry,) = nir.json("check", save(crowded, tmp_path / "m.onnx"))["models"]
    assert codes(entry) == ["unused-weight"] * 5
    assert entry["diagnostics"][-1]["message"].endswith("(and 7 more like it)")


@pytest.mark.parametrize(("terms", "wraps"), [(33_025, False), (33_026, True)])
def test_onnxruntime_overflows_just_where_the_rule_says(terms, wraps):
    session = onnxruntime.InferenceSession(integer_product(terms, 255).SerializeToString())
    (sums,) = session.run(None, {"x": np.full((1, terms), 255, np.uint8)})
    assert (int(sums[0, 1]) != terms * 255 * 255) == wraps


def test_inspect_shows_the_rules_that_read_no_weights(nir, tmp_path):
    made = reshape("N", [1, 12], "Mul(flat, w)", w=floats(np.nan))
    assert codes(nir.json("inspect", save(made, tmp_path / "m.onnx"))) == ["pinned-dimension"]
