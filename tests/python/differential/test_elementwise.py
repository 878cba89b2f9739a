import numpy as np
import onnx
from harness import differential
from random_graph import FLOATS, NUMBERS, SIGNED, UNSIGNED, element_number

OPSETS = range(7, 26)
# Each function's name, and where its arguments lie.
FUNCTIONS = {
    (-20, 20): "Abs Neg Sign Reciprocal Exp Erf Ceil Floor Round Sin Cos Atan Sinh Cosh Tanh Asinh Relu Sigmoid"
    " HardSwish Softplus Softsign Mish",
    (-1, 1): "Asin Acos Atanh Tan",
    (1, 1000): "Acosh",
    (0, 100): "Sqrt Log",
}
ACTIVATIONS = {
    "LeakyRelu": ["alpha"],
    "ThresholdedRelu": ["alpha"],
    "Elu": ["alpha"],
    "Celu": ["alpha"],
    "Selu": ["alpha", "gamma"],
    "HardSigmoid": ["alpha", "beta"],
    "Swish": ["alpha"],
    "Shrink": ["bias", "lambd"],
}


def available(g, names):
    return [name for name in names if onnx.defs.has(name, g.opset)]


def large_or_small_shape(g):
    """The large ones span several of the chunks that the kernels work in."""
    return g.shape(2, 4, largest=14) if g.chance(0.3) else g.shape()


@differential(OPSETS, cases=12)
def test_functions(g):
    shape = large_or_small_shape(g)
    for (low, high), names in FUNCTIONS.items():
        x = g.input(shape, "float32", low, high)
        for name in available(g, names.split()):
            g.node(name, x)


@differential(OPSETS, cases=12)
def test_activations(g):
    shape = large_or_small_shape(g)
    x = g.input(shape)
    for name in available(g, ACTIVATIONS):
        g.node(name, x, **{attribute: g.maybe(g.uniform(0.1, 2)) for attribute in ACTIVATIONS[name]})
    g.node("PRelu", x, g.input(g.shape_within(shape)))
    if g.opset >= 20:
        g.node("Gelu", x, approximate=g.choice([None, "none", "tanh"]))


@differential(range(14, 26), cases=10)
def test_functions_of_any_type(g):
    for name in ["Abs", "Neg", "Sign", "Relu"]:
        g.node(name, g.input(g.shape(), g.dtype(name), -100, 100))


@differential(range(10, 26), cases=4)
def test_special_values(g):
    values = [np.nan, np.inf, -np.inf, 0, -0.0, 0.5, 1.5, 2.5, -0.5, 1e-40, -3e38, 100]
    x = g.feed(np.array(g.sample(values, len(values)), "float32"))
    # Erf is left to test_departures.py.
    for name in available(g, ["IsNaN", "Round", "Floor", "Ceil", "Sqrt", "Log", "Exp", "Tanh", "Sigmoid", "Relu"]):
        g.node(name, x)
    g.node("IsInf", x, detect_negative=g.randint(0, 1), detect_positive=g.randint(0, 1))


@differential(OPSETS, cases=15)
def test_clip(g):
    dtype = g.dtype("Clip") if g.opset >= 11 else "float32"
    x = g.input(g.shape(), dtype)
    low, high = g.array([], dtype), g.array([], dtype, 0, 4)
    if g.opset >= 11:
        g.node("Clip", x, g.maybe(g.constant(low)), g.maybe(g.constant(high)))
    else:
        g.node("Clip", x, min=g.maybe(min(float(low), 0.0)), max=g.maybe(float(high)))


@differential(OPSETS, cases=40)
def test_binary(g):
    shape = large_or_small_shape(g)
    names = "Add Sub Mul Equal Less Greater LessOrEqual GreaterOrEqual And Or Xor BitwiseAnd BitwiseOr BitwiseXor"
    for name in g.sample(available(g, names.split()), 4):
        dtype = g.dtype(name, [*NUMBERS, "bool"])
        reach = g.choice([2, 120])
        g.node(name, *(g.input(g.shape_within(shape), dtype, -reach, reach) for _ in range(2)))


@differential(range(10, 26), cases=25)
def test_division(g):
    shape = g.shape()
    dtype = g.dtype("Div")
    divisor = g.array(g.shape_within(shape), dtype, -9, 9)
    operands = (
        g.input(g.shape_within(shape), dtype, -100, 100),
        g.feed(np.where(divisor == 0, 3, divisor).astype(dtype)),
    )
    g.node("Div", *operands)
    g.node("Mod", *operands, fmod=1 if dtype in FLOATS else g.randint(0, 1))


@differential(range(12, 26), cases=20)
def test_power(g):
    shape = g.shape()
    types = ["float32", "float64", "int32", "int64"]
    base, exponent = g.choice(types), g.choice(types)
    g.node("Pow", g.input(shape, base, 1, 5), g.input(g.shape_within(shape), exponent, -2, 4))
    g.node("Pow", g.input(shape, base), g.constant(g.randint(0, 4), exponent))


@differential(range(8, 26), cases=15)
def test_variadic(g):
    shape = large_or_small_shape(g)
    for name in ["Min", "Max", "Sum", "Mean"]:
        dtype = "float32" if name == "Mean" else g.dtype(name, [*FLOATS, "int32", "uint32", "int64", "uint64"])
        g.node(name, *(g.input(g.shape_within(shape), dtype) for _ in range(g.randint(1, 4))))


@differential(range(18, 26), cases=8)
def test_bits(g):
    shape = g.shape()
    dtype = g.choice(UNSIGNED)
    limits = np.iinfo(dtype)
    x = g.input(shape, dtype, 0, limits.max)
    g.node(
        "BitShift", x, g.input(g.shape_within(shape), dtype, 0, limits.bits - 1), direction=g.choice(["LEFT", "RIGHT"])
    )
    g.node("BitwiseNot", g.input(shape, g.choice(SIGNED + UNSIGNED), -100, 100))
    g.node("Not", g.input(shape, "bool"))


@differential(range(9, 26), cases=15)
def test_where(g):
    shape = large_or_small_shape(g)
    dtype = g.choice(NUMBERS)
    g.node("Where", *(g.input(g.shape_within(shape), each) for each in ["bool", dtype, dtype]))


@differential(OPSETS, cases=20)
def test_cast(g):
    types = [*NUMBERS, "bool", "float16"]
    source = g.choice(types)
    # A negative float has no unsigned counterpart.
    x = g.input(g.shape(), source, 0 if "float" in source else -120, 120)
    for target in g.sample(types, 5):
        g.node("Cast", x, to=element_number(target))
    if g.opset >= 15:
        g.node("CastLike", x, g.input(g.shape(), g.choice(types)))


@differential(range(13, 26), cases=45)
def test_shape_arithmetic(g):
    """Whatever the type rules make of a computation on sizes becomes the shape of the result."""
    rank = g.randint(1, 3)
    values = [g.node("Shape", g.input(g.shape(rank, rank, empty=0.3))) for _ in range(2)]
    for _ in range(g.randint(1, 4)):
        a, b = values[-1], g.choice([*values, g.constant(g.array([rank], "int64", -3, 3))])
        name = g.choice(["Add", "Sub", "Mul", "Min", "Max", "Div", "Mod", "Neg", "Where"])
        if name in ("Div", "Mod"):
            values.append(g.node(name, a, g.constant(g.choice([-3, -2, 2, 3]), "int64")))
        elif name == "Where":
            values.append(g.node(name, g.node(g.choice(["Equal", "Less", "GreaterOrEqual"]), a, b), b, values[0]))
        else:
            values.append(g.node(name, a) if name == "Neg" else g.node(name, a, b))
    bounded = g.node("Min", g.node("Abs", values[-1]), g.constant(30, "int64"))
    g.node("ConstantOfShape", bounded)


@differential([17], cases=8)
def test_microsoft_activations(g):
    shape = g.shape(min_rank=1, empty=0)
    x, bias = g.input(shape), g.input(shape[-1:])
    g.node("Gelu", x, domain="com.microsoft")
    g.node("BiasGelu", x, bias, domain="com.microsoft")
    g.node("FastGelu", x, g.maybe(bias), domain="com.microsoft")
    g.node("QuickGelu", x, alpha=g.maybe(g.uniform(0.5, 2)), domain="com.microsoft")
