"""Each thing that onnxruntime does to a model, on a model in which it shows. onnxruntime itself is the oracle."""

import numpy as np
import onnx
import pytest

from support.queries import literal, write_query
from support.sessions import assert_enclosed, in_nir, in_onnxruntime, needs_vnni, ranges_around, saved, write_model

pytestmark = needs_vnni

RANDOM = np.random.default_rng(5)
u8, i8, i32 = np.uint8, np.int8, np.int32


def normal(*shape):
    return RANDOM.normal(size=shape) / 2


def codes(*shape):
    return RANDOM.integers(-127, 128, shape).astype(i8)


ROWS, IMAGE, LINE = "float[4, 4] x", "float[1, 4, 4, 4] x", "float[1, 2, 8] x"
IN = "q = QuantizeLinear(x, s, z)  d = DequantizeLinear(q, s, z) "
OUT = " r = QuantizeLinear(g, t, zt)  y = DequantizeLinear(r, t, zt)"
W = "v = DequantizeLinear(w, ws, zw) "
B = "c = DequantizeLinear(b, bs) "
USUAL = {"s": 0.02, "z": u8(128), "t": 0.03, "zt": u8(128), "w": codes(4, 4), "ws": 0.01, "zw": i8(0)}
BIAS = {"b": i32([300, -900, 2000, 50]), "bs": 0.0003}
PROBABILITY = {"s": 0.1, "t": 1 / 256, "z": i8(0), "zt": i8(-128)}
POOL = "AveragePool<kernel_shape = [3], strides = [3], ceil_mode = 1"
NORM = {"two": 2.0, "e": 0.5, "k": normal(4)}
STATISTICS = {"a": normal(4), "b": normal(4), "m": normal(4), "n": normal(4) ** 2 + 1}


def case(inputs, body, *, warns=False, **settings):
    return {"inputs": inputs, "body": body, "warns": warns, "settings": USUAL | settings}


def root_mean_square(power="Pow(x, two)", total="Add(m, e)"):
    return f"p = {power}  m = ReduceMean<axes = [-1]>(p)  a = {total}  r = Sqrt(a)  [it] u = Div(x, r)  y = Mul(u, k)"


FOLLOWED = {
    "a sum of codes": case(ROWS, IN + W + "g = Add(d, v)" + OUT, t=0.04, ws=0.02, w=codes(4).view(u8), zw=u8(131)),
    "a sum behind a Reshape": case(
        ROWS,
        IN + W + "e = Reshape(d, to)  g = Add(e, v)" + OUT,
        t=0.04,
        ws=0.06,
        w=codes(8).view(u8),
        zw=u8(9),
        to=[2, 8],
    ),
    "int8 as uint8": case(
        LINE, IN + "g = AveragePool<kernel_shape = [2]>(d)" + OUT, t=0.02, z=i8(41), zt=i8(41), opset=17
    ),
    "the scale of a bias": case(ROWS, IN + W + B + "g = Gemm(d, v, c)" + OUT, warns=True, **BIAS),
    "a bias behind idle nodes": case(
        ROWS, IN + W + B + "i = Identity(d)  e = Mul(i, one)  g = Gemm(e, v, c)" + OUT, warns=True, one=1.0, **BIAS
    ),
    "a bias after a MatMul": case(ROWS, IN + W + B + "p = MatMul(d, v)  g = Add(c, p)" + OUT, warns=True, **BIAS),
    "a bias before a MaxPool": case(
        IMAGE,
        IN + W + B + "h = Conv(d, v, c)  g = MaxPool<kernel_shape = [2, 2]>(h)" + OUT,
        warns=True,
        w=codes(4, 4, 1, 1),
        **BIAS,
    ),
    "a bias without a quantizer after it": case(ROWS, IN + W + B + "y = Gemm(d, v, c)", warns=True, **BIAS),
    "a bias in a function": case(
        ROWS,
        IN + W + B + "g = own.Dense(d, v, c)" + OUT,
        warns=True,
        functions='<domain: "own", opset_import: ["": 21]> Dense (a, b, c) => (y) { y = Gemm(a, b, c) }',
        **BIAS,
    ),
    "alpha on a float bias": case(ROWS, IN + W + "g = Gemm<alpha = 0.5>(d, v, b)" + OUT, warns=True, b=normal(4)),
    "a float bias": case(ROWS, IN + W + "g = Gemm(d, v, b)" + OUT, s=0.5, t=0.013, ws=0.02, b=normal(4)),
    "float weights": case(ROWS, IN + "g = Gemm(d, w)" + OUT, warns=True, w=normal(4, 4)),
    "float weights before a Relu": case(
        IMAGE, IN + "h = ConvTranspose(d, w, b)  g = Relu(h)" + OUT, warns=True, w=normal(4, 4, 1, 1), b=normal(4)
    ),
    "float weights of a MatMul": case(
        ROWS, IN + "p = MatMul(d, w)  g = Add(p, b)" + OUT, warns=True, w=normal(4, 4), b=normal(4)
    ),
    "float weights in 16 bits": case(
        ROWS, IN + "g = Gemm(d, w)" + OUT, warns=True, w=normal(4, 4), z=np.int16(0), zt=np.int16(0), s=2e-4, t=3e-4
    ),
    "two quantizers": case(ROWS, IN + "g = Identity(d)" + OUT, warns=True, zt=u8(30)),
    "a dequantizer without a zero point": case(
        ROWS, "q = QuantizeLinear(x, s, zw)  d = DequantizeLinear(q, s)  y = Reshape(d, to)", warns=True, to=[16]
    ),
    "weights without a zero point": case(
        ROWS, "v = DequantizeLinear(w, ws)  u = Transpose(v)  y = Add(x, u)", warns=True
    ),
    "quantized weights alone": case("float[2, 40] x", W + "y = MatMul(x, v)", warns=True, w=codes(40, 3)),
    "the levels of a Softmax": case(ROWS, IN + "g = Softmax(d)" + OUT, t=1 / 255, zt=u8(0)),
    "a Softmax of opset 11": case(LINE, IN + "g = Softmax(d)" + OUT, t=1 / 255, zt=u8(0), opset=11),
    "a Softmax that stays int8": case(
        ROWS,
        "l = Mul(x, ten)  q = QuantizeLinear(l, s, z)  d = DequantizeLinear(q, s, z)  g = Softmax(d)"
        + OUT
        + " n = Neg(y)  m = Neg(d)",
        outputs="y, n, m",
        warns=True,
        ten=10.0,
        **PROBABILITY,
    ),
    "the kernel of an int8 Softmax": case(
        ROWS,
        "l = Mul(x, ten)  q = QuantizeLinear(l, s, z)  r = com.microsoft.QLinearSoftmax<opset = 13>(q, s, z, t, zt)"
        "y = DequantizeLinear(r, t, zt)",
        warns=True,
        ten=10.0,
        **PROBABILITY,
    ),
    "a Resize of codes": case(IMAGE, IN + 'g = Resize<mode = "linear">(d, , by)' + OUT, t=0.02, by=[1.0, 1, 2, 2]),
    "a Resize of bytes": case(
        IMAGE,
        'q = QuantizeLinear(x, s, z)  r = Resize<mode = "linear">(q, , by)  y = DequantizeLinear(r, s, z)',
        by=[1.0, 1, 2, 2],
    ),
    "the nearest element": case(
        "float[1, 1, 20] x",
        'y = Resize<nearest_mode = "floor", coordinate_transformation_mode = "asymmetric">(x, , , to)',
        warns=True,
        to=[1, 1, 12],
    ),
    "corners of rounded sizes": case(
        IMAGE,
        'y = Resize<mode = "linear", coordinate_transformation_mode = "align_corners">(x, , by)',
        warns=True,
        by=[1, 1, 1.7, 2],
    ),
    "a scale that changes no size": case(IMAGE, 'y = Resize<mode = "linear">(x, , by)', warns=True, by=[1, 1, 1, 1.2]),
    "the overhang in blocks of channels": case(
        "float[1, 16, 4, 4] x",
        "y = AveragePool<kernel_shape = [3, 3], strides = [2, 2], ceil_mode = 1, count_include_pad = 1>(x)",
        warns=True,
    ),
    "the overhang of a pool": case(LINE, f"y = {POOL}, count_include_pad = 1>(x)", warns=True, opset=17),
    "the overhang of a quantized pool": case(LINE, IN + f"g = {POOL}, count_include_pad = 1>(d)" + OUT, warns=True),
    "a Pad before an average": case(
        LINE, f"p = Pad(x, by)  y = {POOL}>(p)", warns=True, opset=17, by=[0, 0, 2, 0, 0, 0]
    ),
    "a Pad before a maximum": case(
        LINE, "p = Pad(x, by)  y = MaxPool<kernel_shape = [2]>(p)", warns=True, by=[0, 0, 1, 0, 0, 1]
    ),
    "a constant of Gelu": case(
        ROWS,
        "a = Div(x, root)  e = Erf(a)  b = Add(e, one)  m = Mul(x, b)  y = Mul(m, half)",
        root=2**0.5,
        one=1.000009,
        half=0.5,
    ),
}

REFUSED = {
    "a dequantizer without a zero point, before a MatMul": case(
        LINE,
        "q = QuantizeLinear(x, s, zw)  [it] d = DequantizeLinear(q, s)  p = MatMul(d, w)  y = Add(p, b)",
        w=normal(8, 4),
        b=normal(4),
    ),
    "scales along the input channels": case(
        IMAGE,
        IN + "v = DequantizeLinear<axis = 1>(w, ws)  [it] g = Conv(d, v)" + OUT,
        w=codes(4, 4, 1, 1),
        ws=[0.01, 0.02, 0.005, 0.001],
    ),
    "a sum past int32": case(
        ROWS, IN + W + B + "[it] g = Gemm(d, v, c)" + OUT, b=np.full(4, 2**31 - 50, i32), bs=0.0002, t=4000.0
    ),
    "a normalization folded into float weights": case(
        IMAGE,
        IN + "[it] h = Conv(d, w)  u = BatchNormalization(h, a, b, m, n)  e = Transpose<perm = [0, 2, 3, 1]>(u)"
        "g = Transpose<perm = [0, 3, 1, 2]>(e)" + OUT,
        w=normal(4, 4, 1, 1),
        **STATISTICS,
    ),
    "two quantizers between Transposes": case(
        ROWS,
        IN + "g = Transpose<perm = [1, 0]>(d)  r = QuantizeLinear(g, t, zt)"
        "[it] e = DequantizeLinear(r, t, zt)  n = Relu(e)"
        "a = QuantizeLinear(n, s, z)  b = DequantizeLinear(a, s, z)  u = Transpose<perm = [1, 0]>(b)"
        "c = QuantizeLinear(u, s, z)  y = DequantizeLinear(c, s, z)",
    ),
    "a Pad between Transposes": case(
        LINE,
        "a = Transpose<perm = [0, 2, 1]>(x)  p = Pad(a, by)  b = Transpose<perm = [0, 2, 1]>(p)"
        "[it] y = MaxPool<kernel_shape = [2]>(b)",
        by=[0, 1, 0, 0, 1, 0],
    ),
    "a fourth power": case(ROWS, root_mean_square(), opset=17, **NORM | {"two": 4.0}),
    "an epsilon that comes first": case(ROWS, root_mean_square(total="Add(e, m)"), opset=17, **NORM),
    "a normalization of two axes after a sum": case(
        "float[2, 4, 4] x", "a = Relu(x)  b = Add(a, x)  [it] y = LayerNormalization<axis = 1>(b, k)", **NORM
    ),
    "a normalization of rows after a MatMul": case(
        ROWS,
        "p = MatMul(x, w)  u = Transpose(p)  [it] y = BatchNormalization(u, a, b, m, n)",
        w=normal(4, 4),
        **STATISTICS,
    ),
    "a transposed matrix times a vector": case(ROWS, "u = Transpose(x)  [it] y = MatMul(u, k)", **NORM),
    "a Transpose that does nothing": case(ROWS, "[it] u = Transpose<perm = [0, 1]>(x)  y = Gemm(u, x)"),
    "a stride past the kernel": case(
        LINE, '[it] y = Conv<strides = [4], auto_pad = "SAME_UPPER">(x, w)', w=normal(1, 2, 1)
    ),
}

# What is refused without a warning, since nothing need be wrong with it.
UNFOLLOWED = {
    "a negative scale": case(
        ROWS, "g = Relu(x)  [it] r = QuantizeLinear(g, t, zt)  y = Cast<to = 1>(r)", t=-0.1, zt=u8(0)
    ),
    "a group in a branch": case(
        ROWS,
        "m = ReduceMax<keepdims = 0>(x)  k = Greater(m, s)  [it] y = If(k) <else_branch = e () => (n) { n = Neg(x) },"
        f"then_branch = h () => (o) {{ {IN} {W} {B} o = Gemm(d, v, c) }}>",
        **BIAS,
    ),
}

UNCHANGED = {
    "a Pad of what is never negative": case(
        LINE, "r = Relu(x)  p = Pad(r, by)  y = MaxPool<kernel_shape = [2]>(p)", by=[0, 0, 1, 0, 0, 1]
    ),
    "a Pad that another node needs": case(
        LINE, "p = Pad(x, by)  m = MaxPool<kernel_shape = [3], pads = [1, 1]>(p)  y = Add(m, p)", by=[0, 0, 1, 0, 0, 1]
    ),
    "a true normalization": case(ROWS, root_mean_square(), opset=17, **NORM),
    "a normalization of columns after a MatMul": case(
        ROWS,
        "p = MatMul(x, w)  r = Reshape(p, to)  u = Transpose<perm = [0, 2, 1]>(r)  "
        "y = BatchNormalization(u, a, b, m, n)",
        w=normal(4, 4),
        to=[1, 4, 4],
        **STATISTICS,
    ),
    "quantized weights of a transposed Gemm": case(ROWS, W + "y = Gemm<transB = 1>(x, v)"),
    "quantized weights before a Relu": case(ROWS, W + "p = MatMul(x, v)  r = Relu(p)  y = MatMul(r, x)"),
    "an int8 Softmax that becomes uint8": case(
        ROWS,
        "l = Mul(x, ten)  q = QuantizeLinear(l, s, z)  d = DequantizeLinear(q, s, z)  g = Softmax(d)" + OUT,
        ten=10.0,
        **PROBABILITY,
    ),
}


def build(tmp_path, described):
    path = write_model(tmp_path / "m.onnx", described["inputs"], described["body"], **described["settings"])
    shape = [dim.dim_value for dim in onnx.load(path).graph.input[0].type.tensor_type.shape.dim]
    return path, np.random.default_rng(1).normal(size=[40, *shape]).astype(np.float32)


def departure(nir, path, points):
    """The first point at which a default session differs from the file as it is written, and both results."""
    for point, seen in zip(points, in_onnxruntime(path, points, optimized=True), strict=True):
        written = in_nir(nir, path, point)
        if not np.allclose(seen, written, rtol=0, atol=3e-6):
            return point, seen, written
    pytest.fail("onnxruntime runs this model as it is written")


def ask_for(nir, path, point, seen, written):
    """Whether the output that differs most can get as far as onnxruntime takes it."""
    at = np.abs(seen - written).argmax()
    limit = literal(written[at] + 0.9 * (seen[at] - written[at]))
    behaviour = f"({'>=' if seen[at] > written[at] else '<='} Y_{at} {limit})"
    query = write_query(path.with_suffix(".vnnlib"), point.ravel(), point.ravel(), seen.size, behaviour)
    return nir.json("verify", path, query, "--timeout", 20)


def warnings_of(nir, path):
    (entry,) = nir.json("check", path)["models"]
    return [found for found in entry["diagnostics"] if found["code"] == "runtime-rewrite"]


@pytest.mark.parametrize("name", FOLLOWED)
def test_a_rewrite_is_followed(nir, tmp_path, name):
    path, points = build(tmp_path, FOLLOWED[name])
    point, seen, written = departure(nir, path, points)
    is_in_codes = FOLLOWED[name]["body"].endswith((OUT, "(r, t, zt)", "(r, s, z)"))
    rounding = 0 if is_in_codes else 1e-6
    results = [seen, written, *in_onnxruntime(path, [point], optimized=False)]
    lower, upper = assert_enclosed(nir, path, point, results, rounding=rounding)
    assert (upper - lower).max() <= 2 * np.abs(seen - written).max() + 0.5
    assert_enclosed(nir, path, point, [seen], "--runtime", "onnxruntime", rounding=rounding)
    assert bool(warnings_of(nir, path)) == FOLLOWED[name]["warns"]

    answer = ask_for(nir, path, point, seen, written)
    assert answer["verdict"] == "unknown"
    if name != "a constant of Gelu":
        np.testing.assert_allclose(in_nir(nir, path, point, "--runtime", "onnxruntime"), seen, rtol=0, atol=rounding)
        assert "counterexample for the runtime onnxruntime" in answer["reason"]
        assert np.array_equal(np.ravel(answer["suspect"]["inputs"]["x"]), point.ravel())


@pytest.mark.parametrize("name", REFUSED | UNFOLLOWED)
def test_a_node_is_refused(nir, tmp_path, name):
    path, points = build(tmp_path, (REFUSED | UNFOLLOWED)[name])
    point, seen, written = departure(nir, path, points)
    refusal = nir("run", path, "--input", f"x={saved(path, point)}", "--runtime", "onnxruntime", status=2)
    assert 'node "it"' in refusal.stderr
    assert "unknown-rewrite" in refusal.stderr
    if name in REFUSED:
        assert "it" in [found["node"] for found in warnings_of(nir, path)]
        answer = ask_for(nir, path, point, seen, written)
        assert answer["verdict"] == "unknown"
        assert 'node "it"' in answer["reason"]


@pytest.mark.parametrize("name", UNCHANGED)
def test_a_like_pattern_costs_nothing(nir, tmp_path, name):
    path, points = build(tmp_path, UNCHANGED[name])
    results = [*in_onnxruntime(path, points[:1], optimized=True), *in_onnxruntime(path, points[:1], optimized=False)]
    lower, upper = assert_enclosed(nir, path, points[0], results, rounding=1e-5)
    assert (upper - lower).max() < 1e-4
    assert not warnings_of(nir, path)


def test_a_zero_point_that_a_run_may_replace_keeps_a_softmax_in_int8(nir, tmp_path):
    described = UNCHANGED["an int8 Softmax that becomes uint8"]
    path, points = build(tmp_path, described | {"inputs": f"{ROWS}, int8 z, int8 zt"})
    point, seen, written = departure(nir, path, points)
    assert np.array_equal(in_nir(nir, path, point, "--runtime", "onnxruntime"), seen)
    assert_enclosed(nir, path, point, [seen, written])


def test_packed_weights_of_accuracy_level_4_round_their_operand(nir, tmp_path):
    body = "y = com.microsoft.MatMulNBits<K = 64, N = 3, bits = 4, block_size = 32, accuracy_level = 4>(x, w, ws)"
    path, points = build(tmp_path, case("float[1, 64] x", body, w=codes(3, 2, 16).view(u8), ws=normal(6)))
    point, seen, written = departure(nir, path, points)
    np.testing.assert_allclose(in_nir(nir, path, point, "--runtime", "onnxruntime"), seen, atol=1e-4)
    assert ask_for(nir, path, point, seen, written)["verdict"] == "unknown"


@pytest.mark.parametrize(
    ("inputs", "front"),
    [
        ("float[1] x", "h = Cast<to = 10>(x)"),
        ("float[1] x", IN + "h = Cast<to = 10>(d)"),
        ("float16[1] x", "h, i = TopK(x, one)"),
    ],
)
def test_one_run_in_float16_proves_nothing(nir, tmp_path, inputs, front):
    """As written, the sum absorbs the input. onnxruntime keeps it in float32."""
    body = front + "  a = Add(h, big)  b = Sub(a, big)  y = Cast<to = 1>(b)"
    path = write_model(tmp_path / "m.onnx", inputs, body, big=np.float16([2000]), one=[1], s=0.125, z=u8(0))
    point = np.array([0.375], np.float16 if "16" in inputs else np.float32)
    seen, written = in_onnxruntime(path, [point], optimized=True)[0], in_nir(nir, path, point)
    assert (seen, written) == (0.375, 0)
    lower, upper = ranges_around(nir, path, point, "0")
    assert lower <= written < seen <= upper
    assert ask_for(nir, path, point, seen, written)["verdict"] == "unknown"


def test_models_that_differ_only_in_what_is_fused_are_not_equal(nir, tmp_path):
    """A second use of the operand keeps it in int8, which has no fused Conv."""
    settings = USUAL | BIAS | {"z": i8(0), "zt": i8(0), "w": codes(4, 4, 1, 1)}
    body = IN + W + B + "g = Conv(d, v, c)" + OUT
    fused = write_model(tmp_path / "a.onnx", IMAGE, body + " n = Neg(x)", outputs="y, n", **settings)
    apart = write_model(
        tmp_path / "b.onnx",
        IMAGE,
        body + " u = Greater(d, d) k = Neg(x) n = Where(u, k, k)",
        outputs="y, n",
        **settings,
    )
    point = np.full([1, 4, 4, 4], 0.3, np.float32)
    gap = np.abs(in_onnxruntime(fused, [point], optimized=True) - in_onnxruntime(apart, [point], optimized=True)).max()
    assert gap > 0.1
    found = nir.json("compare", fused, apart, "--around", saved(fused, point), "--radius", 0.001, "--timeout", 20)
    assert found["proved"] >= gap - 1e-6
    assert nir.json("compare", fused, fused, "--range", "0:1", "--timeout", 20)["proved"] == 0


def test_a_proof_about_a_quantized_model_names_the_processor(nir, tmp_path):
    query = write_query(tmp_path / "q.vnnlib", [0], [1], 1, "(>= Y_0 2)")
    quantized = write_model(tmp_path / "q.onnx", "float[1] x", IN + "y = Relu(d)", s=0.125, z=u8(0))
    assert "in onnxruntime 1.26 on x86-64 with VNNI (" in nir("verify", quantized, query).stderr
    assert "on x86-64 with VNNI (" in nir("verify", quantized, query, "--arithmetic", "float32").stderr
    floats = write_model(tmp_path / "f.onnx", "float[1] x", "y = Relu(x)")
    assert "in onnxruntime 1.26 (" in nir("verify", floats, query).stderr
