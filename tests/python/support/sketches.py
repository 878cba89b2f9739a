"""Seeded random networks: in floats, from onnxruntime's quantizer, and with quantizers placed at random."""

import logging
import sys
from types import SimpleNamespace
from unittest import mock

import numpy as np
import onnx
from onnx import helper, numpy_helper

# The quantizer imports its optional shape inference, which would need sympy.
sys.modules["onnxruntime.quantization.shape_inference"] = mock.Mock()
from onnxruntime.quantization import QuantFormat, QuantType, quantize_dynamic, quantize_static  # noqa: E402

SIDE = 4  # Of every axis but the batch, so that any of them may be swapped.
f32 = np.float32


class Sketch:
    """`g.Relu(x)` adds a node, and an operand that is no name becomes a weight."""

    def __init__(self, seed, opsets=(11, 13, 17, 19, 21, 22)):
        self.random = np.random.default_rng(seed)
        self.opset = self.pick(*opsets)
        self.nodes, self.initializers, self.outputs = [], [], []

    def pick(self, *options):
        return options[self.random.integers(len(options))]

    def chance(self, share):
        return self.random.random() < share

    def normal(self, *shape, size=0.5):
        return np.asarray(self.random.normal(size=shape) * size, f32)

    def weights(self, *shape, axis=0):
        return self.normal(*shape, size=1.2 / np.sqrt(np.prod(shape) / shape[axis]))

    def bias(self, *shape):
        return self.normal(*shape)

    def name(self, operand):
        if isinstance(operand, str):
            return operand
        array = np.asarray(f32(operand) if isinstance(operand, float) else operand)
        self.initializers.append(numpy_helper.from_array(array, f"w{len(self.initializers)}"))
        return self.initializers[-1].name

    def node(self, op, *operands, **attributes):
        result = f"v{len(self.nodes)}"
        self.nodes.append(helper.make_node(op, list(map(self.name, operands)), [result], f"n{result}", **attributes))
        return result

    def after(self, value):
        return value

    def __getattr__(self, op):
        return lambda *operands, **attributes: self.after(self.node(op, *operands, **attributes))

    def reduce(self, op, x, axes):
        return getattr(self, op)(x, axes) if self.opset >= 18 else getattr(self, op)(x, axes=axes)

    def model(self, result, batch="N"):
        x = helper.make_tensor_value_info("x", onnx.TensorProto.FLOAT, [batch, SIDE, SIDE, SIDE])
        names = dict.fromkeys([result, *self.outputs])
        outputs = [helper.make_tensor_value_info(name, onnx.TensorProto.FLOAT, None) for name in names]
        graph = helper.make_graph(self.nodes, "g", [x], outputs, self.initializers)
        return helper.make_model(graph, ir_version=10, opset_imports=[helper.make_opsetid("", self.opset)])


def conv(g, x, size=1, **attributes):
    group = g.pick(1, 1, 2, SIDE)
    bias = [g.bias(SIDE)] * g.pick(0, 1, 1)
    attributes.setdefault("pads", [size // 2] * 4)
    return g.Conv(x, g.weights(SIDE, SIDE // group, size, size), *bias, group=group, **attributes)


def doubled(g, x, **attributes):
    return g.Resize(x, f32([]), f32([1, 1, 2, 2]), **attributes)


def halved(g, x):
    return g.pick(g.MaxPool, g.AveragePool)(x, kernel_shape=[2, 2], strides=[2, 2])


def padded(g, x):
    return g.Pad(x, [0, 0, 1, 1, 0, 0, 1, 1])


def normalized(g, x):
    return g.BatchNormalization(x, g.normal(SIDE) + 1, g.normal(SIDE), g.normal(SIDE), g.normal(SIDE) ** 2 + 0.5)


def overhanging(g, x):
    window = {"kernel_shape": [3, 3], "strides": [2, 2], "ceil_mode": 1, "count_include_pad": g.pick(0, 1)}
    return doubled(g, g.AveragePool(x, **window))


def excited(g, x):
    return g.Mul(x, g.pick(g.Sigmoid, g.HardSigmoid)(conv(g, g.GlobalAveragePool(x))))


def attended(g, x):
    scores = g.MatMul(g.MatMul(x, g.weights(SIDE, SIDE, axis=1)), g.Transpose(x, perm=[0, 1, 3, 2]))
    return g.MatMul(g.Softmax(g.Div(scores, 2.0), axis=3), x)


def channels_last(g, x):
    inner = g.pick(g.Relu, lambda y: g.Add(y, g.normal(SIDE)), lambda y: LAYERS["dense"](g, y))
    return g.Transpose(inner(g.Transpose(x, perm=[0, 2, 3, 1])), perm=[0, 3, 1, 2])


# Each keeps the shape.
LAYERS = {
    "conv": lambda g, x: conv(g, x, g.pick(1, 3)),
    "conv_relu": lambda g, x: g.Relu(conv(g, x, g.pick(1, 3))),
    "conv_clip": lambda g, x: g.Clip(conv(g, x), 0.0, g.pick(1.0, 6.0)),
    "conv_norm": lambda g, x: normalized(g, conv(g, x)),
    "conv_max": lambda g, x: g.MaxPool(conv(g, x), kernel_shape=[2, 2], pads=[0, 0, 1, 1]),
    "conv_transpose": lambda g, x: halved(
        g, g.ConvTranspose(x, g.weights(SIDE, SIDE, 2, 2, axis=1), g.bias(SIDE), strides=[2, 2])
    ),
    "pad_conv": lambda g, x: conv(g, padded(g, x), 3, pads=[0] * 4),
    "pad_pool": lambda g, x: g.pick(g.MaxPool, g.AveragePool)(padded(g, x), kernel_shape=[3, 3]),
    "average": lambda g, x: g.AveragePool(x, kernel_shape=[2, 2], pads=[0, 0, 1, 1], count_include_pad=g.pick(0, 1)),
    "overhang": overhanging,
    "resize": lambda g, x: halved(g, doubled(g, x, mode=g.pick("nearest", "linear"))),
    "norm": normalized,
    "curve": lambda g, x: g.pick(g.Relu, g.LeakyRelu, g.Sigmoid, g.Tanh, g.Abs, g.HardSigmoid)(x),
    "hard_swish": lambda g, x: g.HardSwish(x) if g.opset >= 14 else g.Mul(x, g.HardSigmoid(x)),
    "swish": lambda g, x: g.Mul(x, g.Sigmoid(x)),
    "gate": lambda g, x: g.Mul(g.Tanh(conv(g, x)), g.Sigmoid(conv(g, x))),
    "excite": excited,
    "residual": lambda g, x: g.pick(g.Add, g.Add, g.Sub)(x, conv(g, x)),
    "shift": lambda g, x: g.pick(g.Add, g.Mul)(*[x, g.weights(SIDE, 1, 1)][:: g.pick(1, -1)]),
    "concat": lambda g, x: g.Conv(g.Concat(x, conv(g, x), axis=1), g.weights(SIDE, 2 * SIDE, 1, 1)),
    "slices": lambda g, x: g.Concat(g.Slice(x, [2], [4], [1]), g.Slice(x, [0], [2], [1]), axis=1),
    "gather": lambda g, x: g.Gather(x, [2, 0, 3, 1], axis=g.pick(1, 3)),
    "where": lambda g, x: g.Where(g.normal(SIDE) > 0, x, g.pick(0.3, -0.7, 0.0) if g.chance(0.5) else conv(g, x)),
    "transpose": lambda g, x: g.Transpose(x, perm=g.pick([0, 2, 3, 1], [0, 3, 1, 2], [0, 1, 3, 2])),
    "channels_last": channels_last,
    "reshape": lambda g, x: g.Reshape(g.Reshape(x, [0, -1]), [0, SIDE, SIDE, SIDE]),
    "dense": lambda g, x: g.Add(g.MatMul(x, g.weights(SIDE, SIDE, axis=1)), g.bias(SIDE)),
    "attention": attended,
    "softmax": lambda g, x: g.Softmax(x, axis=g.pick(1, 3)),
    "centre": lambda g, x: g.Sub(x, g.reduce("ReduceMean", x, [2, 3])),
}


def head(g, x):
    width = SIDE**3
    if g.chance(0.4):
        x, width = g.GlobalAveragePool(x), SIDE
    x = g.Flatten(x) if g.chance(0.5) else g.Reshape(x, [-1, width])
    for size in g.pick([3], [6, 3]):
        if g.chance(0.4):
            x = g.Add(g.MatMul(x, g.weights(width, size, axis=1)), g.bias(size))
        elif g.chance(0.5):
            x = g.Gemm(x, g.weights(size, width), g.bias(size), transB=1, alpha=g.pick(1.0, 1.0, 1.0, 0.5))
        else:
            x = g.Gemm(x, g.weights(width, size, axis=1), g.bias(size), beta=g.pick(1.0, 1.0, 1.0, 0.5))
        last = g.pick(g.Relu, g.Relu, g.Tanh) if size > 3 else g.pick(None, None, g.Softmax, g.Sigmoid)
        x, width = last(x) if last else x, size
    return x


def network(g):
    x = g.after("x")
    for _ in range(g.pick(0, 1, 1, 2, 3)):
        x = g.pick(*LAYERS.values())(g, x)
    return g.model(head(g, x) if x == "x" or g.chance(0.6) else x, batch=g.pick("N", "N", 1))


def in_floats(seed, path):
    onnx.save(network(Sketch(seed)), path)


def from_quantizer(seed, path):
    g = Sketch(seed)
    model = network(g)
    logging.disable(logging.CRITICAL)
    options = {
        "per_channel": g.opset >= 13 and g.chance(0.4),
        "reduce_range": g.chance(0.1),
        "weight_type": g.pick(QuantType.QInt8, QuantType.QInt8, QuantType.QInt8, QuantType.QUInt8),
        "nodes_to_exclude": [node.name for node in model.graph.node if g.chance(0.3)] if g.chance(0.3) else [],
    }
    if g.chance(0.08):
        quantize_dynamic(model, path, **options)
        return
    form = g.pick(QuantFormat.QDQ, QuantFormat.QDQ, QuantFormat.QOperator)
    types = [QuantType.QInt8, QuantType.QUInt8] * 3
    if g.opset >= 21 and form == QuantFormat.QDQ:
        types += [QuantType.QInt16, QuantType.QUInt16]
    activations = QuantType.QUInt8 if options["weight_type"] == QuantType.QUInt8 else g.pick(*types)
    flags = (
        "ActivationSymmetric AddQDQPairToWeight DedicatedQDQPair QDQKeepRemovableActivations ForceQuantizeNoInputCheck"
    )
    extra = {flag: g.chance(0.2) for flag in flags.split()} | {"QuantizeBias": g.chance(0.8)}
    if g.chance(0.15):
        extra["OpTypesToExcludeOutputQuantization"] = [g.pick("Conv", "MatMul", "Gemm")]
    samples = iter({"x": g.random.uniform(-1, 1, [1, SIDE, SIDE, SIDE]).astype(f32)} for _ in range(8))
    reader = SimpleNamespace(get_next=lambda: next(samples, None))
    quantize_static(model, path, reader, form, activation_type=activations, extra_options=extra, **options)


class OddSketch(Sketch):
    """Quantizers stand after some nodes, with scales that are rich in ties, and weights are stored in any way."""

    def __init__(self, seed):
        super().__init__(seed)
        self.codes = self.pick(np.uint8, np.uint8, np.int8)
        self.density = self.pick(0.6, 0.9, 1)
        self.scale = self.weight_scale = f32(0.01)

    def pair(self, value, scale):
        middle = 128 if self.codes == np.uint8 else 0
        zero = self.codes(self.pick(middle, middle, middle + 7, middle - 128))
        return self.node("DequantizeLinear", self.node("QuantizeLinear", value, scale, zero), scale, zero)

    def after(self, value):
        is_softmax = self.nodes and self.nodes[-1].op_type == "Softmax"
        if self.chance(self.density):
            self.scale = f32(self.pick(1 / 255, 1 / 256) if is_softmax else self.pick(0.01, 0.02, 0.02, 1 / 64, 0.0137))
            value = self.pair(value, self.scale)
        if self.chance(0.03):
            value = self.pair(value, f32(self.pick(0.02, 0.03)))
        if self.chance(0.06):
            value = self.node(*self.pick(("Identity", value), ("Dropout", value), ("Mul", value, 1.0)))
        if self.chance(0.03) and value != "x":
            self.outputs.append(value)
        return value

    def weights(self, *shape, axis=0):
        real = super().weights(*shape, axis=axis)
        self.weight_scale = f32(np.abs(real).max() / 127)
        if self.chance(0.15):
            return real
        along = {}
        if self.opset >= 13 and len(shape) != 3 and self.chance(0.3):
            self.weight_scale, along = self.weight_scale * f32(self.random.uniform(1, 2, shape[axis])), {"axis": axis}
        kind, middle = self.pick((np.int8, 0), (np.int8, 0), (np.uint8, 128))
        zero = np.full(np.shape(self.weight_scale), middle, kind)
        if self.chance(0.2):
            codes = self.node("QuantizeLinear", real, self.weight_scale, zero, **along)
        else:
            codes = (np.round(real / np.max(self.weight_scale)) + middle).astype(kind)
        return self.node("DequantizeLinear", codes, self.weight_scale, zero, **along)

    def bias(self, *shape):
        real = super().bias(*shape)
        if self.chance(0.3):
            return real
        scale = self.scale * self.weight_scale * f32(self.pick(1, 1, 1, 1.5))
        along = {"axis": 0} if np.ndim(scale) else {}
        if np.size(scale) not in (1, real.size):
            return real
        return self.node("DequantizeLinear", np.round(real / scale).astype(np.int32), scale, **along)


def with_odd_quantizers(seed, path):
    onnx.save(network(OddSketch(seed)), path)
