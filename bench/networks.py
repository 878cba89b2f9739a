"""Well-known architectures with random weights, in float32 or in the forms that onnxruntime's quantizers write."""

from enum import Enum, auto
from typing import Any

import numpy as np
import onnx
from onnx import helper, numpy_helper

IMAGE = [1, 3, 224, 224]


class Form(Enum):
    FLOAT = auto()
    QDQ = auto()  # float operators between DequantizeLinear and QuantizeLinear
    QLINEAR = auto()  # QLinearConv and its kin
    DYNAMIC = auto()  # DynamicQuantizeLinear and MatMulInteger


class Network:
    """A graph in the making, with the input "x"."""

    def __init__(self, form: Form = Form.FLOAT) -> None:
        self.form = form
        self.nodes: list[onnx.NodeProto] = []
        self.constants: list[onnx.TensorProto] = []
        self.random = np.random.default_rng(0)
        self.grid = [self.scalar(1 / 32), self.constant(np.uint8(128))]

    def __call__(self, op: str, *inputs: str, **attributes: Any) -> str:
        name = f"v{len(self.nodes)}"
        self.nodes.append(helper.make_node(op, inputs, [name], **attributes))
        return name

    def constant(self, values: Any) -> str:
        self.constants.append(numpy_helper.from_array(np.asarray(values), f"c{len(self.constants)}"))
        return self.constants[-1].name

    def scalar(self, value: float) -> str:
        return self.constant(np.float32(value))

    def integer_weights(self, shape: list[int], depth: int) -> list[str]:
        values = self.random.integers(-63, 64, shape, np.int8)
        return [self.constant(values), self.scalar(1 / 32 / depth**0.5), self.constant(np.int8(0))]

    def weights(self, shape: list[int], depth: int = 100) -> str:
        return self.constant((self.random.random(shape, np.float32) - 0.5) * (12 / depth) ** 0.5)

    def quantized(self, x: str) -> str:
        return self("QuantizeLinear", x, *self.grid) if self.form in (Form.QDQ, Form.QLINEAR) else x

    def real(self, x: str) -> str:
        return self("DequantizeLinear", x, *self.grid) if self.form in (Form.QDQ, Form.QLINEAR) else x

    def conv(self, x: str, channels: int, filters: int, size: int = 1, stride: int = 1, group: int = 1) -> str:
        shape, depth = [filters, channels // group, size, size], channels // group * size * size
        window = {"strides": [stride] * 2, "pads": [size // 2] * 4, "group": group}
        if self.form == Form.FLOAT:
            return self("Conv", x, self.weights(shape, depth), self.weights([filters]), **window)
        weights, bias = self.integer_weights(shape, depth), self.constant(np.ones(filters, np.int32))
        if self.form == Form.QLINEAR:
            return self("QLinearConv", x, *self.grid, *weights, *self.grid, bias, **window)
        bias = self("DequantizeLinear", bias, self.scalar(1 / 1024 / depth**0.5))
        return self.quantized(self("Conv", self.real(x), self("DequantizeLinear", *weights), bias, **window))

    def activate(self, x: str, op: str, *operands: str) -> str:
        """Quantizers fold a Relu or a Clip into the range of what it clamps."""
        return self(op, x, *operands) if self.form == Form.FLOAT else x

    def add(self, a: str, b: str) -> str:
        if self.form == Form.QLINEAR:
            return self("QLinearAdd", a, *self.grid, b, *self.grid, *self.grid, domain="com.microsoft")
        return self.quantized(self("Add", self.real(a), self.real(b)))

    def dense(self, x: str, depth: int, width: int) -> str:
        if self.form != Form.DYNAMIC:
            return self("Add", self("MatMul", x, self.weights([depth, width], depth)), self.weights([width]))
        codes = self("DynamicQuantizeLinear", x)
        self.nodes[-1].output.extend([f"{codes}_scale", f"{codes}_zero"])
        weights, scale, zero = self.integer_weights([depth, width], depth)
        sums = self("Cast", self("MatMulInteger", codes, weights, f"{codes}_zero", zero), to=onnx.TensorProto.FLOAT)
        return self("Add", self("Mul", sums, self("Mul", f"{codes}_scale", scale)), self.weights([width]))

    def classify(self, x: str, channels: int) -> onnx.ModelProto:
        features = self("Flatten", self("GlobalAveragePool", self.real(x)))
        return self.model(IMAGE, self("Gemm", features, self.weights([1000, channels], channels), transB=1))

    def model(self, shape: list[int], y: str) -> onnx.ModelProto:
        ends = [
            [helper.make_tensor_value_info(name, onnx.TensorProto.FLOAT, dims)]
            for name, dims in (("x", shape), (y, None))
        ]
        graph = helper.make_graph(self.nodes, "network", ends[0], ends[1], self.constants)
        opsets = [helper.make_opsetid("", 17), helper.make_opsetid("com.microsoft", 1)]
        return helper.make_model(graph, opset_imports=opsets, ir_version=9)


def dense_layer(form: Form) -> onnx.ModelProto:
    net = Network(form)
    return net.model([128, 768], net.dense("x", 768, 1024))


def conv_layer(size: int, group: int) -> onnx.ModelProto:
    net = Network()
    return net.model([1, 128, 56, 56], net.conv("x", 128, 128, size, group=group))


def resnet50(form: Form) -> onnx.ModelProto:
    net = Network(form)
    x = net.activate(net.conv(net.quantized("x"), 3, 64, 7, 2), "Relu")
    x, channels = net("MaxPool", x, kernel_shape=[3, 3], strides=[2, 2], pads=[1] * 4), 64
    for width, blocks, first_stride in ((64, 3, 1), (128, 4, 2), (256, 6, 2), (512, 3, 2)):
        for block in range(blocks):
            stride = 1 if block else first_stride
            y = net.activate(net.conv(x, channels, width), "Relu")
            y = net.conv(net.activate(net.conv(y, width, width, 3, stride), "Relu"), width, 4 * width)
            x = net.activate(net.add(y, x if block else net.conv(x, channels, 4 * width, 1, stride)), "Relu")
            channels = 4 * width
    return net.classify(x, channels)


def mobilenet_v2(form: Form) -> onnx.ModelProto:
    net = Network(form)
    relu6 = ("Clip", net.scalar(0), net.scalar(6))
    x, channels = net.activate(net.conv(net.quantized("x"), 3, 32, 3, 2), *relu6), 32
    stages = ((1, 16, 1, 1), (6, 24, 2, 2), (6, 32, 3, 2), (6, 64, 4, 2), (6, 96, 3, 1), (6, 160, 3, 2), (6, 320, 1, 1))
    for expansion, width, blocks, first_stride in stages:
        for block in range(blocks):
            wide = expansion * channels
            y = net.activate(net.conv(x, channels, wide), *relu6) if expansion > 1 else x
            y = net.conv(
                net.activate(net.conv(y, wide, wide, 3, 1 if block else first_stride, wide), *relu6), wide, width
            )
            x, channels = net.add(x, y) if block else y, width
    return net.classify(net.activate(net.conv(x, channels, 1280), *relu6), 1280)


def bert_layers(form: Form, layers: int = 3) -> onnx.ModelProto:
    net, x, shape = Network(form), "x", [1, 128, 768]

    def heads(x: str, order: list[int]) -> str:
        return net("Transpose", net("Reshape", net.dense(x, 768, 768), net.constant([1, 128, 12, 64])), perm=order)

    def add_and_normalize(x: str, y: str) -> str:
        return net("LayerNormalization", net("Add", x, y), net.weights([768], 1), net.weights([768]))

    for _ in range(layers):
        scores = net("Div", net("MatMul", heads(x, [0, 2, 1, 3]), heads(x, [0, 2, 3, 1])), net.scalar(8))
        y = net("Transpose", net("MatMul", net("Softmax", scores), heads(x, [0, 2, 1, 3])), perm=[0, 2, 1, 3])
        x = add_and_normalize(x, net.dense(net("Reshape", y, net.constant(shape)), 768, 768))
        y = net.dense(x, 768, 3072)
        gate = net("Add", net("Erf", net("Div", y, net.scalar(2**0.5))), net.scalar(1))
        x = add_and_normalize(x, net.dense(net("Mul", net("Mul", y, gate), net.scalar(0.5)), 3072, 768))
    return net.model(shape, x)


def decoder(layers: int = 8, width: int = 512, heads: int = 8, words: int = 8000) -> onnx.ModelProto:
    """Like Llama, without positions and a mask. Its cache and its sizes are open, and its nodes are named by module."""
    net, real = Network(), onnx.TensorProto.FLOAT
    inputs = [helper.make_tensor_value_info("x", onnx.TensorProto.INT64, ["batch", "tokens"])]
    caches: list[str] = []
    named = 0

    def close_module(name: str) -> None:
        nonlocal named
        for node in net.nodes[named:]:
            node.name = f"/{name}/{node.op_type}_{node.output[0]}"
        named = len(net.nodes)

    def project(x: str, depth: int = width, size: int = width) -> str:
        return net("MatMul", x, net.weights([depth, size], depth))

    def normalize(x: str) -> str:
        return net("LayerNormalization", x, net.weights([width], 1))

    def split(x: str) -> str:
        parts = net("Reshape", project(x), net.constant([0, 0, heads, width // heads]))
        return net("Transpose", parts, perm=[0, 2, 1, 3])

    def remember(x: str) -> str:
        inputs.append(
            helper.make_tensor_value_info(f"past{len(caches)}", real, ["batch", heads, "past", width // heads])
        )
        caches.append(net("Concat", inputs[-1].name, split(x), axis=2))
        return caches[-1]

    x = net("Gather", net.weights([words, width], 1), "x")
    close_module("embedding")
    for layer in range(layers):
        y = normalize(x)
        scores = net("MatMul", split(y), net("Transpose", remember(y), perm=[0, 1, 3, 2]))
        y = net("MatMul", net("Softmax", net("Div", scores, net.scalar((width / heads) ** 0.5))), remember(y))
        x = net("Add", x, project(net("Reshape", net("Transpose", y, perm=[0, 2, 1, 3]), net.constant([0, 0, width]))))
        close_module(f"layers.{layer}/attention")
        y = normalize(x)
        gate, up = project(y, size=4 * width), project(y, size=4 * width)
        x = net("Add", x, project(net("Mul", net("Mul", gate, net("Sigmoid", gate)), up), depth=4 * width))
        close_module(f"layers.{layer}/mlp")
    model_outputs = [project(normalize(x), size=words), *caches]
    close_module("head")
    outputs = [helper.make_tensor_value_info(name, real, None) for name in model_outputs]
    graph = helper.make_graph(net.nodes, "decoder", inputs, outputs, net.constants)
    return helper.make_model(graph, opset_imports=[helper.make_opsetid("", 17)], ir_version=9)
