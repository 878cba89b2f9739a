"""Models for the tests of the command line."""

import numpy as np
import onnx
from onnx import TensorProto, helper, numpy_helper


def tensor(name, shape, element=TensorProto.FLOAT):
    return helper.make_tensor_value_info(name, element, shape)


def save(path, nodes, inputs, outputs, opsets=None, weights=()):
    """An output that is only a name has no declared type."""
    outputs = [helper.make_empty_tensor_value_info(value) if isinstance(value, str) else value for value in outputs]
    imports = [helper.make_opsetid(domain, version) for domain, version in (opsets or {"": 21}).items()]
    graph = helper.make_graph(nodes, "test", inputs, outputs, weights)
    onnx.save(helper.make_model(graph, opset_imports=imports), path)
    return path


def from_text(path, graph):
    onnx.save(onnx.parser.parse_model(f'<ir_version: 10, opset_import: ["": 21, "acme": 1]> {graph}'), path)
    return path


def identity(path, element, shape=None):
    return save(path, [helper.make_node("Identity", ["x"], ["y"])], [tensor("x", shape, element)], ["y"])


HOSTILE_NAMES = [
    "</script><script>window.hacked=1</script>",
    '"><img src=x onerror="window.hacked=1">',
    "<!--<script>",
    "a\\N\\",
    "&lt;b&gt; &amp;",
    "{{script}}",
    "=CMD()",
    "größe 名前",
    "\x1b[31mred\x07\u202e",
]


def hostile(path):
    """A chain whose nodes, values, symbol and unknown operator have names that mean something in some format."""
    values = [f"{name}." for name in HOSTILE_NAMES]
    nodes = [
        helper.make_node("Neg", [a], [b], name) for a, b, name in zip(values, values[1:], HOSTILE_NAMES, strict=False)
    ]
    nodes.append(helper.make_node(HOSTILE_NAMES[0], [values[-1]], ["y"], HOSTILE_NAMES[-1], domain="acme"))
    return save(path, nodes, [tensor(values[0], [HOSTILE_NAMES[1]])], ["y", values[-1]], {"": 21, "acme": 1})


def residual_chain(path, blocks):
    """Four nodes a block. Each block also reads the input, as a transformer's layers read its mask."""
    nodes = [helper.make_node("Abs", ["x"], ["sum0"])]
    for block in range(blocks):
        nodes += [
            helper.make_node("Relu", [f"sum{block}"], [f"relu{block}"]),
            helper.make_node("Mul", [f"relu{block}", "x"], [f"masked{block}"]),
            helper.make_node("Tanh", [f"masked{block}"], [f"tanh{block}"]),
            helper.make_node("Add", [f"tanh{block}", f"sum{block}"], [f"sum{block + 1}"]),
        ]
    return save(path, nodes, [tensor("x", ["N", 8])], [f"sum{blocks}"])


def decoder(path, layers, width=16):
    """Named as PyTorch exports a language model, with a mask that each layer reads and a cache of keys and values."""
    nodes, weights, rng = [], [], np.random.default_rng(0)

    def add(module, op, *operands, result=None, **attributes):
        name = f"{module}/{op}_{len(nodes)}"
        nodes.append(helper.make_node(op, operands, [result or f"{name}_output"], name, **attributes))
        return nodes[-1].output[0]

    def weight(module, *shape):
        weights.append(numpy_helper.from_array(rng.normal(0, 0.1, shape).astype(np.float32), f"{module}.weight"))
        return weights[-1].name

    def linear(module, x, rows=width, columns=width):
        return add(module, "MatMul", x, weight(module, rows, columns))

    def norm(module, x):
        return add(module, "LayerNormalization", x, weight(module, width))

    def attention(module, x, layer):
        q, k, v = (linear(f"{module}/{letter}_proj", x) for letter in "qkv")
        k = add(module, "Concat", f"past.{layer}.key", k, axis=1, result=f"present.{layer}.key")
        v = add(module, "Concat", f"past.{layer}.value", v, axis=1, result=f"present.{layer}.value")
        scores = add(module, "MatMul", q, add(module, "Transpose", k, perm=[0, 2, 1]))
        shares = add(module, "Softmax", add(module, "Add", scores, "mask"))
        return linear(f"{module}/o_proj", add(module, "MatMul", shares, v))

    def mlp(module, x):
        gate, up = (linear(f"{module}/{name}_proj", x, columns=4 * width) for name in ("gate", "up"))
        gated = add(module, "Mul", add(module, "Gelu", gate), up)
        return linear(f"{module}/down_proj", gated, rows=4 * width)

    x = add("/model/embed_tokens", "Gather", weight("embed_tokens", 100, width), "input_ids")
    for layer in range(layers):
        module = f"/model/layers.{layer}"
        x = add(module, "Add", x, attention(f"{module}/self_attn", norm(f"{module}/input_norm", x), layer))
        x = add(module, "Add", x, mlp(f"{module}/mlp", norm(f"{module}/post_norm", x)))
    add("/lm_head", "MatMul", norm("/model/norm", x), weight("lm_head", width, 100), result="logits")
    cache = [f"{layer}.{half}" for layer in range(layers) for half in ("key", "value")]
    inputs = [helper.make_tensor_value_info("input_ids", TensorProto.INT64, ["B", "T"]), tensor("mask", ["B", "T", 1])]
    inputs += [tensor(f"past.{name}", ["B", "P", width]) for name in cache]
    return save(path, nodes, inputs, ["logits", *(f"present.{name}" for name in cache)], weights=weights)
