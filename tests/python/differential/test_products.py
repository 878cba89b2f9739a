"""Matrix products, recurrent layers and Fourier transforms."""

import numpy as np
from harness import differential
from random_graph import FLOATS

OPSETS = range(7, 23)
MICROSOFT = "com.microsoft"


def sizes(g, count):
    return [g.choice([1, g.randint(2, 6), g.randint(7, 40)]) for _ in range(count)]


def swapped(shape, swaps):
    return [*shape[:-2], shape[-1], shape[-2]] if swaps else shape


def reals(g, shape, dtype="float32"):
    return g.operand(g.array(shape, dtype, -1, 1))


@differential(OPSETS, cases=12)
def test_matmul(g):
    dtype = g.dtype("MatMul", [*FLOATS, "int32", "int64"])
    rows, depth, columns = sizes(g, 3)
    batch = g.shape(0, 2, largest=3, empty=0)
    a = [depth] if g.chance(0.2) else [*g.shape_within(batch), rows, depth]
    b = [depth] if g.chance(0.2) else [*g.shape_within(batch), depth, columns]
    g.node("MatMul", g.input(a, dtype, -1, 1), reals(g, b, dtype))


@differential(OPSETS, cases=12)
def test_gemm(g):
    rows, depth, columns = sizes(g, 3)
    swaps = {"transA": g.randint(0, 1), "transB": g.randint(0, 1)}
    a = g.input(swapped([rows, depth], swaps["transA"]), low=-1, high=1)
    b = reals(g, swapped([depth, columns], swaps["transB"]))
    c = reals(g, g.shape_within([rows, columns])) if g.opset < 11 or g.chance() else None
    attributes = swaps | {name: g.maybe(g.uniform(-2, 2)) for name in ("alpha", "beta")}
    g.node("Gemm", a, b, c, **attributes)
    activation = g.choice(["Relu", "Tanh", "Sigmoid", "LeakyRelu", "HardSigmoid", "Elu", "Selu", "Softplus"])
    names = {"LeakyRelu": ["alpha"], "Elu": ["alpha"], "HardSigmoid": ["alpha", "beta"], "Selu": ["alpha", "gamma"]}
    attributes |= {f"activation_{name}": g.uniform(0.1, 1) for name in names.get(activation, [])}
    g.node("FusedGemm", a, b, c, domain=MICROSOFT, activation=activation, **attributes)


@differential(OPSETS, cases=10)
def test_fused_matmul(g):
    rows, depth, columns = sizes(g, 3)
    batch = g.shape(1, 2, largest=3, empty=0)
    attributes = {name: g.randint(0, 1) for name in ("transA", "transB", "transBatchA", "transBatchB")}
    operands = []
    for name, matrix in (("A", [rows, depth]), ("B", [depth, columns])):
        first, last = swapped(matrix, attributes[f"trans{name}"])
        shape = [first, *batch, last] if attributes[f"transBatch{name}"] else [*batch, first, last]
        operands.append(g.input(shape, low=-1, high=1))
    g.node("FusedMatMul", *operands, domain=MICROSOFT, alpha=g.maybe(0.3), **attributes)


@differential(range(12, 23), cases=12)
def test_einsum(g):
    size = {letter: g.randint(1, 4) for letter in "abcde"}
    batch = g.shape(0, 2, largest=3, empty=0)
    terms = ["".join(g.choices("abcde", k=g.randint(1, 3))) for _ in range(g.randint(1, 3))]
    letters = sorted(set("".join(terms)))
    result = "->..." + "".join(g.sample(letters, g.randint(0, len(letters)))) if g.chance(0.7) else ""
    operands = [g.input([*batch, *(size[letter] for letter in term)], low=-1, high=1) for term in terms]
    g.node("Einsum", *operands, equation=",".join(f"...{term}" for term in terms) + result)


@differential(range(11, 23), cases=5)
def test_det(g):
    g.node("Det", g.input(g.shape(0, 2, empty=0) + [g.randint(1, 6)] * 2, low=-1, high=1))


def recurrent_attributes(g, name, directions):
    attributes = {"clip": g.maybe(g.uniform(0.5, 2))}
    if g.chance():
        count = {"RNN": 1, "GRU": 2, "LSTM": 3}[name] * directions
        attributes["activations"] = g.choices(["Sigmoid", "Tanh", "Softsign", "HardSigmoid"], k=count)
        # onnxruntime's RNN wants parameters even for a function that takes none.
        if name == "RNN":
            attributes |= {"activation_alpha": [0.3] * count, "activation_beta": [0.4] * count}
        elif hard := attributes["activations"].count("HardSigmoid"):
            for which in ("activation_alpha", "activation_beta"):
                attributes[which] = [g.uniform(0.1, 1) for _ in range(hard)]
    if name != "RNN":
        attributes["linear_before_reset" if name == "GRU" else "input_forget"] = g.randint(0, 1)
    return attributes


@differential(OPSETS, cases=30)
def test_recurrent(g):
    name, gates = g.choice([("RNN", 1), ("GRU", 3), ("LSTM", 4)])
    direction = g.choice(["forward", "reverse", "bidirectional"])
    directions = 2 if direction == "bidirectional" else 1
    steps, batch, features, hidden = g.randint(1, 4), g.randint(1, 3), g.randint(1, 5), g.randint(1, 9)
    state = [directions, batch, hidden]
    optional = [[directions, 2 * gates * hidden], state] + [state, [directions, 3 * hidden]] * (name == "LSTM")
    bias, *rest = (reals(g, shape) if g.chance() else None for shape in optional)
    lengths = g.operand(g.array([batch], "int32", 1, steps)) if g.chance() else None
    weights = [reals(g, [directions, gates * hidden, depth]) for depth in (features, hidden)]
    x = g.input([steps, batch, features], low=-1, high=1)
    attributes = recurrent_attributes(g, name, directions) | {"direction": direction, "hidden_size": hidden}
    g.node(name, x, *weights, bias, lengths, *rest, outputs=3 if name == "LSTM" else 2, **attributes)


@differential(range(17, 23), cases=12)
def test_dft(g):
    g.tolerance = {"rtol": 1e-3, "atol": 1e-3}  # onnxruntime's own error, in float32
    onesided, inverse = g.choice([(0, 0), (0, 1), (1, 0)])
    shape = [*g.shape(2, 3, largest=9, empty=0), 1 if onesided else g.randint(1, 2)]
    axis = g.randint(1, len(shape) - 2)
    operands = [g.input(shape), g.operand(g.randint(2, 12), np.int64) if g.chance() else None]
    if g.opset >= 20:
        g.node("DFT", *operands, g.operand(axis, np.int64), onesided=onesided, inverse=inverse)
    else:
        g.node("DFT", *operands, axis=axis, onesided=onesided, inverse=inverse)


@differential([17], cases=6)
def test_stft(g):
    g.tolerance = {"rtol": 1e-3, "atol": 1e-3}
    length = g.randint(2, 12)
    signal = g.input([g.randint(1, 3), length + g.randint(0, 20), 1])
    window = reals(g, [length]) if g.chance() else None
    step = g.operand(g.randint(1, 5), np.int64)
    g.node("STFT", signal, step, window, g.operand(length, np.int64), onesided=g.randint(0, 1))
