"""Small dense networks, as ONNX files and in NumPy."""

import itertools

import numpy as np
from onnx import helper, numpy_helper

from support.small_models import save, tensor

CURVES = {
    "Relu": (lambda z: np.maximum(z, 0), lambda z: (z > 0) * 1.0),
    "Tanh": (np.tanh, lambda z: 1 - np.tanh(z) ** 2),
    "Sigmoid": (lambda z: 1 / (1 + np.exp(-z)), lambda z: np.exp(-z) / (1 + np.exp(-z)) ** 2),
    "Sin": (np.sin, np.cos),
}


class Dense:
    def __init__(self, sizes, seed, curve="Relu"):
        rng = np.random.default_rng(seed)
        self.curve = curve
        self.weights = [(rng.normal(size=shape) / shape[0] ** 0.5).astype("f") for shape in itertools.pairwise(sizes)]
        self.biases = [rng.normal(size=size, scale=0.3).astype("f") for size in sizes[1:]]

    def __call__(self, points):
        return self._run(points)[0]

    def jacobians(self, points):
        """By point, output and input."""
        return self._run(points)[1].transpose(0, 2, 1)

    def _run(self, points):
        value, slope = CURVES[self.curve]
        values = np.array(points, float, ndmin=2)
        tangents = np.eye(values.shape[1])[None]
        for layer, (weights, bias) in enumerate(zip(self.weights, self.biases, strict=True)):
            if layer:
                values, tangents = value(values), tangents * slope(values)[:, None]
            values, tangents = values @ weights + bias, tangents @ weights
        return values, tangents

    def save(self, path):
        nodes, stored, name = [], [], "x"
        for i, (weights, bias) in enumerate(zip(self.weights, self.biases, strict=True)):
            stored += [numpy_helper.from_array(weights, f"w{i}"), numpy_helper.from_array(bias, f"b{i}")]
            if i:
                nodes.append(helper.make_node(self.curve, [name], [name := f"h{i}"]))
            result = "y" if i + 1 == len(self.weights) else f"z{i}"
            nodes.append(helper.make_node("Gemm", [name, f"w{i}", f"b{i}"], [name := result]))
        sizes = len(self.weights[0]), len(self.biases[-1])
        save(path, nodes, [tensor("x", [1, sizes[0]])], [tensor("y", [1, sizes[1]])], weights=stored)
        return path
