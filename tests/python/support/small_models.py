"""Models for the tests of the command line."""

import onnx
from onnx import TensorProto, helper


def tensor(name, shape, element=TensorProto.FLOAT):
    return helper.make_tensor_value_info(name, element, shape)


def save(path, nodes, inputs, outputs, opsets=None):
    """An output that is only a name has no declared type."""
    outputs = [helper.make_empty_tensor_value_info(value) if isinstance(value, str) else value for value in outputs]
    imports = [helper.make_opsetid(domain, version) for domain, version in (opsets or {"": 21}).items()]
    onnx.save(helper.make_model(helper.make_graph(nodes, "test", inputs, outputs), opset_imports=imports), path)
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
