"""Small dense networks and their quantized forms, to compare."""

from itertools import pairwise

import numpy as np
import onnx
import onnxruntime
from onnx import helper, numpy_helper


def random_layers(random, *sizes):
    return [
        (random.normal(0, inputs**-0.5, (inputs, outputs)), random.normal(0, 0.2, outputs))
        for inputs, outputs in pairwise(sizes)
    ]


def save(path, layers, activation="Relu", steps=None, prefix=""):
    """With `steps`, the input and each layer's result are quantized to int8 in steps of these sizes."""
    nodes, weights = [], {"zero": np.array(0, np.int8)} if steps else {}

    def add(op, name, *inputs):
        nodes.append(helper.make_node(op, inputs, [prefix + name]))
        return prefix + name

    def rounded(value, index):
        if not steps:
            return value
        weights[f"step{index}"] = np.array(steps[index], np.float32)
        codes = add("QuantizeLinear", f"codes{index}", value, f"step{index}", "zero")
        return add("DequantizeLinear", f"rounded{index}", codes, f"step{index}", "zero")

    value = rounded("x", 0)
    for index, (weight, bias) in enumerate(layers, 1):
        weights |= {f"w{index}": weight.astype(np.float32), f"b{index}": bias.astype(np.float32)}
        value = add("Gemm", f"sum{index}", value, f"w{index}", f"b{index}")
        if index < len(layers):
            value = add(activation, f"hidden{index}", value)
        value = rounded(value, index)
    x = helper.make_tensor_value_info("x", 1, ["N", len(layers[0][0])])
    y = helper.make_tensor_value_info(value, 1, ["N", len(layers[-1][1])])
    graph = helper.make_graph(nodes, "dense", [x], [y], [numpy_helper.from_array(w, n) for n, w in weights.items()])
    onnx.save(helper.make_model(graph, ir_version=8, opset_imports=[helper.make_opsetid("", 17)]), path)
    return path


def run(path, inputs):
    options = onnxruntime.SessionOptions()
    options.graph_optimization_level = onnxruntime.GraphOptimizationLevel.ORT_DISABLE_ALL
    options.intra_op_num_threads = 1
    session = onnxruntime.InferenceSession(path, options)
    return session.run(None, {session.get_inputs()[0].name: np.array(inputs, np.float32)})[0].astype(np.float64)


def differences(first, second, inputs):
    return np.abs(run(first, inputs) - run(second, inputs)).max(axis=1)
