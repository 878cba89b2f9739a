"""`nir verify` and `nir bounds` on quantized models. The oracle is onnxruntime, run on every input code."""

import csv
import itertools
import sys
from unittest import mock

import numpy as np
import onnx
import onnxruntime
import pytest
from onnx import numpy_helper

from support.queries import literal, write_query
from support.runtime import run
from support.small_models import from_text

# The quantizer imports its optional shape inference, which would need sympy.
sys.modules["onnxruntime.quantization.shape_inference"] = mock.Mock()
from onnxruntime.quantization import (  # noqa: E402
    CalibrationDataReader,
    QuantFormat,
    QuantType,
    quantize_dynamic,
    quantize_static,
)

# The input's shape, the weights' shapes, and the nodes.
NETWORKS = {
    "gemm": (
        [3],
        {"a": [8, 3], "b": [8], "c": [8, 2], "d": [2]},
        "h = Gemm<transB = 1>(x, a, b)  r = Relu(h)  y = Gemm(r, c, d)",
    ),
    "residual": (
        [3],
        {"a": [3, 6], "b": [6], "c": [6, 6], "d": [6, 2]},
        "p = MatMul(x, a)  h = Add(p, b)  r = Relu(h)  q = MatMul(r, c)  s = Add(q, r)  y = MatMul(s, d)",
    ),
    "pools": (
        [1, 5, 5],
        {"a": [3, 1, 2, 2], "b": [3], "c": [2, 3, 1, 1], "d": [2]},
        "h = Conv(x, a, b)  r = Relu(h)  m = MaxPool<kernel_shape = [2, 2]>(r)"
        "v = AveragePool<kernel_shape = [2, 2], pads = [1, 0, 0, 1]>(m)  k = Conv(v, c, d)"
        "g = GlobalAveragePool(k)  y = Flatten(g)",
    ),
    "tables": (
        [3],
        {"a": [3, 4], "b": [3, 4], "c": [8, 2], "d": [4]},
        "p = MatMul(x, a)  l = LeakyRelu<alpha = 0.2>(p)  q = MatMul(x, b)  s = Sigmoid(q)  t = Mul(s, d)"
        "j = Concat<axis = 1>(l, t)  y = MatMul(j, c)",
    ),
    "softmax": ([3], {"a": [3, 2], "b": [2]}, "h = Gemm(x, a, b)  y = Softmax(h)"),
}
CODES_PER_INPUT = 17


class Samples(CalibrationDataReader):
    def __init__(self, batch):
        self.batches = iter([{"x": batch}])

    def get_next(self):
        return next(self.batches, None)


def float_model(path, name, random):
    shape, weights, body = NETWORKS[name]
    from_text(path, f"g (float[N, {','.join(map(str, shape))}] x) => (float[N, 2] y) {{ {body} }}")
    model = onnx.load(path)
    del model.opset_import[1:]
    for key, dims in weights.items():
        model.graph.initializer.append(numpy_helper.from_array(random.normal(size=dims).astype(np.float32), key))
    onnx.save(model, path)
    return path


def every_code(path, shape, random):
    """A point for each code of a box in which three inputs vary. The box may reach beyond the codes."""
    scale = next(numpy_helper.to_array(t) for t in onnx.load(path).graph.initializer if t.name == "x_scale")
    first = random.integers(-135, 120, size=np.prod(shape))
    codes = np.tile(first, (CODES_PER_INPUT**3, 1))
    codes[:, random.choice(len(first), 3, replace=False)] += list(itertools.product(range(CODES_PER_INPUT), repeat=3))
    return (codes * scale).astype(np.float32)


@pytest.mark.parametrize("name", NETWORKS)
@pytest.mark.parametrize("form", [QuantFormat.QDQ, QuantFormat.QOperator])
@pytest.mark.parametrize(("seed", "codes", "per_channel"), [(1, QuantType.QInt8, True), (2, QuantType.QUInt8, False)])
def test_verdicts_and_bounds_agree_with_every_code(nir, tmp_path, name, form, seed, codes, per_channel):
    random = np.random.default_rng([seed, len(name)])
    shape, model = NETWORKS[name][0], tmp_path / "int8.onnx"
    samples = Samples(random.uniform(-1, 1, size=[32, *shape]).astype(np.float32))
    source = float_model(tmp_path / "float.onnx", name, random)
    quantize_static(source, model, samples, form, per_channel=per_channel, activation_type=codes, weight_type=codes)
    points = every_code(model, shape, random)
    outputs = run(model, {"x": points.reshape(-1, *shape)}).astype(np.float64)

    graph = onnx.load(model).graph
    last_scale = [node.input[1] for node in graph.node if node.op_type == "DequantizeLinear"][-1]
    step = next(numpy_helper.to_array(t) for t in graph.initializer if t.name == last_scale)

    def query(behaviour):
        return write_query(tmp_path / "q.vnnlib", points.min(axis=0), points.max(axis=0), 2, behaviour)

    for term, weights in {"Y_0": [1, 0], "(- Y_1)": [0, -1], "(+ Y_0 (* 2 Y_1))": [1, 2]}.items():
        top = (outputs @ weights).max()
        witness = nir.json("verify", model, query(f"(>= {term} {literal(top)})"), "--expect", "sat")["witness"]
        assert (
            run(model, {"x": np.float32(witness["inputs"]["x"]).reshape(1, *shape)})[0].astype(float) @ weights == top
        )
        above = nir.json("verify", model, query(f"(> {term} {literal(top)})"))
        near_a_tie = form == QuantFormat.QDQ and above["verdict"] == "unknown"
        assert (above["verdict"], above["arithmetic"]) == ("unsat", "quantized") or near_a_tie, above
        if near_a_tie:
            assert above["suspect"] or "rounding of a float kernel" in above["reason"]
            assert nir.json("verify", model, query(f"(> {term} {literal(top + 8 * step)})"))["verdict"] == "unsat"

    order = nir.json("verify", model, query("(> Y_0 Y_1)"))["verdict"]
    assert order == ("sat" if (outputs[:, 0] > outputs[:, 1]).any() else "unsat")
    for method in ("interval", "crown"):
        (bounds,) = nir.json("bounds", model, query("(>= Y_0 0)"), "--method", method)["outputs"]
        assert (bounds["lower"] <= outputs.min(axis=0)).all() and (outputs.max(axis=0) <= bounds["upper"]).all()


def test_a_counterexample_of_the_fused_kernel_alone_is_named(nir, tmp_path):
    head = "g (uint8[N] a, uint8[N] b) => (uint8[N] y) <float s = {0.1}, float t = {0.2}, uint8 z = {7}>"
    plain = from_text(
        tmp_path / "qdq.onnx",
        head + "{ p = DequantizeLinear(a, s, z)  q = DequantizeLinear(b, s, z)"
        "r = Add(p, q)  y = QuantizeLinear(r, t, z) }",
    )
    fused = onnx.load(from_text(tmp_path / "f.onnx", head + "{ y = com.microsoft.QLinearAdd(a, s, z, b, s, z, t, z) }"))
    fused.opset_import[1].domain = "com.microsoft"
    a, b = (codes.ravel().astype(np.uint8) for codes in np.indices([256, 256]))
    as_written, as_fused = (run(model, {"a": a, "b": b}) for model in (plain, fused.SerializeToString()))
    at = np.flatnonzero(as_fused > as_written)[0]
    point = [float(a[at]), float(b[at])]

    def answer(threshold):
        query = write_query(tmp_path / "q.vnnlib", point, point, 1, f"(>= Y_0 {threshold})")
        return nir.json("verify", plain, query, "--dim", "N=1")

    doubt = answer(as_fused[at])
    assert doubt["verdict"] == "unknown"
    assert "the runtime onnxruntime" in doubt["reason"]
    assert doubt["suspect"]["inputs"] == {"a": point[:1], "b": point[1:]}
    assert answer(as_written[at])["verdict"] == "sat"
    assert answer(int(as_fused[at]) + 1)["verdict"] == "unsat"


@pytest.mark.parametrize(
    ("node", "dims", "bias_scale"),
    [
        ("[layer] h = Gemm<alpha = 0.5>(d, v, c)", "1, 1", 0.0001),
        ("[layer] h = Gemm(d, v, c)", "1, 1", 0.0002),
        ("[layer] h = Conv(d, v, c)", "1, 1, 1", 0.0002),
        ("p = MatMul(d, v)  [layer] h = Add(p, c)", "1, 1", 0.0002),
    ],
)
def test_a_kernel_takes_a_bias_in_its_own_units(nir, tmp_path, node, dims, bias_scale):
    path = from_text(
        tmp_path / "qdq.onnx",
        f"""g (float[{dims}] x) => (float[{dims}] y) <float s = {{0.01}}, uint8 z = {{0}}, int8 zero = {{0}},
            int8[{dims}] w = {{50}}, int32[1] b = {{4000}}, float t = {{{bias_scale}}}> {{
          q = QuantizeLinear(x, s, z)  d = DequantizeLinear(q, s, z)  v = DequantizeLinear(w, s, zero)
          c = DequantizeLinear(b, t)  {node}  r = QuantizeLinear(h, s, z)
          y = DequantizeLinear(r, s, z) }}""",
    )
    x = np.ones([1] * dims.count("1"), np.float32)
    as_fused = onnxruntime.InferenceSession(path).run(None, {"x": x})[0].item()

    def answer(threshold):
        return nir.json("verify", path, write_query(tmp_path / "q.vnnlib", [1], [2], 1, f"(<= Y_0 {threshold})"))

    doubt = answer(as_fused + 0.005)
    assert doubt["verdict"] == "unknown"
    assert 'node "layer"' in doubt["reason"]
    assert answer(as_fused - 0.005)["verdict"] == "unsat"


@pytest.mark.parametrize(
    ("low", "high", "behaviour", "verdict"),
    [
        (0, 0.25, "(>= Y_0 0.5)", "unsat"),  # A tie goes to the even code, down here
        (0, 0.75, "(>= Y_0 1)", "sat"),  # and up here.
        (0, 0.7499999, "(>= Y_0 1)", "unsat"),
        (0, 1e6, "(> Y_0 63.5)", "unsat"),
        (0, 1e6, "(>= Y_0 63.5)", "sat"),
        (-5, 5, "(and (> Y_0 1) (< Y_0 1.5))", "unsat"),
        (-5, 5, "(> (- Y_0 X_0) 0.25)", "unsat"),
        (-5, 5, "(>= (- Y_0 X_0) 0.25)", "sat"),
        (0, 0.5, "(>= (- Y_0 X_0) 0.25)", "unsat"),
        (-5, 5, "(and (>= (- Y_0 X_0) 0.2) (<= (- Y_0 X_0) 0.21))", "sat"),
    ],
)
def test_ties_and_saturation(nir, tmp_path, low, high, behaviour, verdict):
    model = from_text(
        tmp_path / "m.onnx",
        "g (float[1] x) => (float[1] y) <float s = {0.5}, int8 z = {0}>"
        "{ q = QuantizeLinear(x, s, z)  y = DequantizeLinear(q, s, z) }",
    )
    nir("verify", model, write_query(tmp_path / "q.vnnlib", [low], [high], 1, behaviour), "--expect", verdict)


def test_a_code_that_no_input_has_is_no_counterexample(nir, tmp_path):
    model = from_text(  # Here float32 holds only every fourth integer.
        tmp_path / "m.onnx",
        "g (float[1] x) => (uint8[1] y) <float s = {1}, float base = {33554432}>"
        "{ d = Sub(x, base)  y = QuantizeLinear(d, s) }",
    )
    for behaviour, verdict in {"(and (>= Y_0 5) (<= Y_0 7))": "unsat", "(and (>= Y_0 5) (<= Y_0 8))": "sat"}.items():
        query = write_query(tmp_path / "q.vnnlib", [2**25], [2**25 + 100], 1, behaviour)
        nir("verify", model, query, "--expect", verdict)


@pytest.mark.parametrize(("low", "high", "verdict"), [(0.25, 0.75, "unsat"), (1, 1.5, "sat")])
def test_only_the_integers_of_an_integer_input_count(nir, tmp_path, low, high, verdict):
    model = from_text(tmp_path / "m.onnx", "g (int8[1] x) => (float[1] y) { y = Cast<to = 1>(x) }")
    behaviour = f"(and (>= Y_0 {float(low)}) (<= Y_0 {float(high)}))"
    nir("verify", model, write_query(tmp_path / "q.vnnlib", [-1000], [1000], 1, behaviour), "--expect", verdict)


def test_sums_that_wrap_are_run_and_not_bounded(nir, tmp_path):
    model = from_text(
        tmp_path / "m.onnx",
        "g (uint8[1, 1] x) => (int32[1, 1] y) <uint8[1, 1] w = {2}, int32 b = {2147483300}>"
        "{ p = MatMulInteger(x, w)  y = Add(p, b) }",
    )
    nir("verify", model, write_query(tmp_path / "q.vnnlib", [0], [255], 1, "(<= Y_0 0)"), "--expect", "sat")
    nir("verify", model, write_query(tmp_path / "q.vnnlib", [0], [173], 1, "(<= Y_0 0)"), "--expect", "unsat")


@pytest.mark.parametrize("name", ["residual", "pools"])
def test_a_dynamically_quantized_model_is_attacked_but_not_proved(nir, tmp_path, name):
    random = np.random.default_rng(3)
    shape, model = NETWORKS[name][0], tmp_path / "dynamic.onnx"
    quantize_dynamic(float_model(tmp_path / "float.onnx", name, random), model, weight_type=QuantType.QUInt8)
    points = random.uniform(-1, 1, size=[100, 1, *shape]).astype(np.float32)
    top = max(run(model, {"x": point})[0, 0] for point in points)
    ones = np.ones(np.prod(shape))
    query = write_query(tmp_path / "q.vnnlib", -ones, ones, 2, f"(>= Y_0 {literal(top)})")
    witness = nir.json("verify", model, query, "--expect", "sat")["witness"]
    assert run(model, {"x": np.float32(witness["inputs"]["x"]).reshape(1, *shape)})[0, 0] >= top
    answer = nir.json("verify", model, write_query(tmp_path / "q.vnnlib", -ones, ones, 2, "(>= Y_0 100000)"))
    assert answer["verdict"] == "unknown"
    assert "scales" in answer["reason"]


def test_a_tflite_model_agrees_with_running_every_code(nir, shared, tmp_path):
    model = shared / "tflite/hello_world_int8/model.tflite"
    np.save(tmp_path / "codes.npy", np.arange(-128, 128, dtype=np.int8)[:, None])
    (name,) = (value["name"] for value in nir.json("inspect", model)["inputs"])
    nir("run", model, "--input", f"{name}={tmp_path / 'codes.npy'}", "--outputs", tmp_path / "y", "--format", "npy")
    outputs = np.load(tmp_path / "y/output_0.npy").ravel().astype(int)
    for low, high in [(-128, 127), (0, 100), (-20, -19)]:
        own = outputs[low + 128 : high + 129]
        for behaviour, verdict in {
            f"(>= Y_0 {own.max()})": "sat",
            f"(> Y_0 {own.max()})": "unsat",
            f"(<= Y_0 {own.min()})": "sat",
            f"(< Y_0 {own.min()})": "unsat",
        }.items():
            nir("verify", model, write_query(tmp_path / "q.vnnlib", [low], [high], 1, behaviour), "--expect", verdict)


@pytest.mark.parametrize(("family", "every"), [("acasxu_int8", 3), ("mnist_int8", 4)])
def test_known_answers(nir, shared, family, every):
    folder = shared / "int8" / family
    rows = [row for row in csv.DictReader((folder / "expected.csv").open()) if row["expected"] != "open"][::every]
    assert rows
    for row in rows:
        nir("verify", folder / row["onnx"], folder / row["vnnlib"], "--timeout", 60, "--expect", row["expected"])
