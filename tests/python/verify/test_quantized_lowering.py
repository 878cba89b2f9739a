"""At one input, the proved range of a quantized operator holds onnxruntime's result, and at most one other code."""

import numpy as np
import onnx
import pytest
from onnx import numpy_helper

from support.queries import write_query
from support.runtime import run
from support.small_models import from_text

X = "x, s, z"
Y = "t, z"
POOL = "com.microsoft.QLinearAveragePool"

# The input's shape, the weights' shape, how many channels they have, and the node that gives y.
CASES = {
    "batched product": ([2, 3, 4], [4, 5], 5, f"y = QLinearMatMul({X}, w, scales, zeros, {Y})"),
    "weights on the left": ([4, 2], [3, 4], 1, f"y = QLinearMatMul(w, scales, zeros, {X}, {Y})"),
    "transposed": (
        [4, 2],
        [3, 4],
        3,
        f"y = com.microsoft.QGemm<transA = 1, transB = 1, alpha = 0.7>({X}, w, scales, zeros, bias, {Y})",
    ),
    "grouped": (
        [1, 4, 5, 4],
        [6, 2, 2, 3],
        6,
        f"y = QLinearConv<group = 2, pads = [1, 0, 0, 2], strides = [2, 1]>({X}, w, scales, z, {Y}, bias)",
    ),
    "broadcast sum": ([2, 1, 3], [4, 1], 1, f"y = com.microsoft.QLinearAdd({X}, w, t, z, {Y})"),
    "overhanging pool": (
        [1, 2, 5, 6],
        [1],
        1,
        f"y = {POOL}<kernel_shape = [2, 3], strides = [2, 2], ceil_mode = 1, count_include_pad = 1>({X}, s, z)",
    ),
    "padded pool": (
        [1, 5, 4, 2],
        [1],
        1,
        f"y = {POOL}<kernel_shape = [3, 2], pads = [1, 1, 0, 1], channels_last = 1>({X}, s, z)",
    ),
    "global pool": ([1, 3, 3, 2], [1], 1, f"y = com.microsoft.QLinearGlobalAveragePool<channels_last = 1>({X}, s, z)"),
    "activations per channel": (
        [2, 3, 2],
        [1],
        3,
        "d = DequantizeLinear<axis = 1>(x, scales, zeros)  y = QuantizeLinear<axis = -2>(d, others, zeros)",
    ),
}


@pytest.mark.parametrize("name", CASES)
def test_the_range_at_a_point(nir, tmp_path, name):
    shape, weights, channels, node = CASES[name]
    random = np.random.default_rng(len(name))
    path = from_text(tmp_path / "m.onnx", f"g (uint8{shape} x) => (uint8[] y) {{ {node} }}")
    model = onnx.load(path)
    model.opset_import[1].domain = "com.microsoft"
    constants = {
        "s": np.float32(0.05),
        "t": np.float32(0.4),
        "z": np.uint8(117),
        "w": random.integers(90, 160, weights, np.uint8),
        "scales": random.uniform(0.02, 0.05, channels).astype(np.float32),
        "others": random.uniform(0.02, 0.05, channels).astype(np.float32),
        "zeros": random.integers(100, 150, channels, np.uint8),
        "bias": random.integers(-5000, 5000, channels, np.int32),
    }
    used = {operand for each in model.graph.node for operand in each.input}
    model.graph.initializer.extend(numpy_helper.from_array(constants[key], key) for key in constants if key in used)
    onnx.save(model, path)
    point = random.integers(0, 256, shape, np.uint8)
    expected = run(path, {"x": point}).ravel()
    assert len(set(expected)) > 1

    query = write_query(tmp_path / "q.vnnlib", point.ravel(), point.ravel(), expected.size, "(>= Y_0 0)")
    (bounds,) = nir.json("bounds", path, query)["outputs"]
    lower, upper = np.ceil(bounds["lower"]), np.floor(bounds["upper"])
    assert ((lower <= expected) & (expected <= upper) & (upper - lower <= 1)).all()


@pytest.mark.parametrize(
    ("node", "shape"), [("Sigmoid", [1, 8192]), ("Tanh", [1, 8192]), ("Softmax", [1, 2]), ("Softmax", [1, 40])]
)
def test_the_evaluator_errs_by_no_more_than_is_charged(nir, tmp_path, node, shape):
    """The quantizer beside it makes the range one of the model as it runs, and not of the real function.

    The Neg is exact, and shows the whole charge, which for a Softmax itself is cut off at zero.
    """
    path = from_text(
        tmp_path / "m.onnx",
        f"g (float{shape} x) => (float{shape} y, uint8{shape} q) <float s = {{1}}>"
        f"{{ t = {node}(x)  y = Neg(t)  q = QuantizeLinear(x, s) }}",
    )
    point = np.random.default_rng(0).uniform(-10, 10, shape).astype(np.float32)
    np.save(tmp_path / "x.npy", point)
    nir("run", path, "--input", tmp_path / "x.npy", "--outputs", tmp_path / "y", "--format", "npy")
    computed = np.load(tmp_path / "y/output_0.npy").ravel().astype(np.float64)
    found = nir.json("bounds", path, "--around", tmp_path / "x.npy", "--radius", 0, "--method", "interval")
    lower, upper = (np.array(found["outputs"][0][end]) for end in ("lower", "upper"))
    assert found["arithmetic"] == "quantized"
    # Half of the range is to spare, for the arguments that are not tried here.
    assert (abs(computed - (lower + upper) / 2) <= (upper - lower) / 4).all()
    assert (upper - lower).max() < 1e-4


@pytest.mark.parametrize(
    ("scale", "zero", "element"), [(0.1, 3, "int8"), (0.1, 90, "int8"), (0.1, 3, "uint8"), (0.13, 3, "int8")]
)
def test_codes_that_are_quantized_again(nir, tmp_path, scale, zero, element):
    """With the first quantizer's scale and limits, the second rounds nothing. With others it does."""
    path = from_text(
        tmp_path / "m.onnx",
        f"""g (float[1, 64] x) => (float[64, 1] y)
        <float s = {{0.1}}, int8 z = {{3}}, float t = {{{scale}}}, {element} u = {{{zero}}}> {{
            a = QuantizeLinear(x, s, z)  b = DequantizeLinear(a, s, z)  c = Transpose(b)
            d = QuantizeLinear(c, t, u)  y = DequantizeLinear(d, t, u)
        }}""",
    )
    point = np.linspace(-15, 15, 64, dtype=np.float32).reshape(1, 64)
    np.save(tmp_path / "x.npy", point)
    arguments = ("--around", tmp_path / "x.npy", "--radius", 0.01, "--runtime", "reference")
    (found,) = nir.json("bounds", path, *arguments)["outputs"]
    lower, upper, expected = np.array(found["lower"]), np.array(found["upper"]), run(path, {"x": point}).ravel()
    assert ((lower <= expected) & (expected <= upper) & (upper - lower < 0.3)).all()
