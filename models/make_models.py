"""Trains and writes the example models beside this file: `./run python models/make_models.py [FOLDER]`.

All data is synthetic and seeded. models/README.md describes each model.
"""

import sys
from collections.abc import Callable, Sequence
from itertools import pairwise
from pathlib import Path
from typing import Any

import numpy as np
import onnx
from numpy.lib.stride_tricks import sliding_window_view
from numpy.typing import NDArray
from onnx import helper, numpy_helper

Array = NDArray[Any]
Weights = dict[str, Array]
Examples = tuple[Array, Array]

DENSE_LAYERS = ("fc1", "fc2", "fc3")
SIDE, FILTERS = 10, 4


def machine_readings(random: np.random.Generator, count: int) -> Examples:
    """Temperature, vibration, pressure and load in [0, 1], labelled 0 (run), 1 (service) or 2 (stop)."""
    readings = random.uniform(size=(count, 4))
    temperature, vibration, pressure, load = readings.T
    stop = (temperature > 0.8) | (pressure + load > 1.5)
    service = vibration + 0.5 * load > 0.85
    return readings, np.select([stop, service], [2, 1], 0)


def strokes(random: np.random.Generator, count: int) -> Examples:
    """Noisy pictures of a stroke, labelled 0 (horizontal), 1 (vertical), 2 (falling) or 3 (rising)."""
    labels = random.integers(4, size=count)
    images = random.uniform(0, 0.3, size=(count, 1, SIDE, SIDE))
    directions = np.array([[0, 1], [1, 0], [1, 1], [-1, 1]])[labels]
    centres = random.integers(2, SIDE - 2, size=(count, 2))
    for step in range(-2, 3):
        rows, columns = (centres + step * directions).T
        images[np.arange(count), 0, rows, columns] += 0.7
    return images, labels


def initial_layer(random: np.random.Generator, name: str, inputs: int, outputs: int) -> Weights:
    weight = random.normal(0, np.sqrt(2 / inputs), size=(inputs, outputs))
    return {f"{name}.weight": weight, f"{name}.bias": np.zeros(outputs)}


def dense(weights: Weights, name: str, inputs: Array) -> Array:
    return np.asarray(inputs @ weights[f"{name}.weight"] + weights[f"{name}.bias"])


def dense_gradients(name: str, inputs: Array, slope: Array) -> Weights:
    inputs, slope = inputs.reshape(-1, inputs.shape[-1]), slope.reshape(-1, slope.shape[-1])
    return {f"{name}.weight": inputs.T @ slope, f"{name}.bias": slope.sum(axis=0)}


def loss_slope(scores: Array, labels: Array) -> Array:
    """The gradient of the mean cross-entropy."""
    odds = np.exp(scores - scores.max(axis=1, keepdims=True))
    return np.asarray(odds / odds.sum(axis=1, keepdims=True) - np.eye(scores.shape[1])[labels]) / len(labels)


def train(weights: Weights, gradients: Callable[[Weights], Weights], steps: int) -> Weights:
    """Gradient descent with momentum, a falling rate and a little weight decay."""
    velocity = {name: np.zeros_like(weight) for name, weight in weights.items()}
    for step in range(steps):
        for name, gradient in gradients(weights).items():
            velocity[name] = 0.9 * velocity[name] + gradient + 1e-4 * weights[name]
            weights[name] = weights[name] - 0.05 * (1 - step / steps) * velocity[name]
    return {name: weight.astype(np.float32) for name, weight in weights.items()}


def classifier_values(weights: Weights, readings: Array) -> list[Array]:
    """The input of each layer, and then the scores."""
    values = [readings]
    for name in DENSE_LAYERS:
        result = dense(weights, name, values[-1])
        values.append(result if name == DENSE_LAYERS[-1] else np.maximum(result, 0))
    return values


def train_classifier(random: np.random.Generator) -> Weights:
    def gradients(weights: Weights) -> Weights:
        readings, labels = machine_readings(random, 256)
        *layer_inputs, scores = classifier_values(weights, readings)
        slope = loss_slope(scores, labels)
        found: Weights = {}
        for name, inputs in zip(reversed(DENSE_LAYERS), reversed(layer_inputs), strict=True):
            found |= dense_gradients(name, inputs, slope)
            slope = (slope @ weights[f"{name}.weight"].T) * (inputs > 0)
        return found

    weights: Weights = {}
    for name, sizes in zip(DENSE_LAYERS, pairwise([4, 24, 24, 3]), strict=True):
        weights |= initial_layer(random, name, *sizes)
    return train(weights, gradients, steps=6000)


def train_convnet(random: np.random.Generator) -> Weights:
    """The convolution is trained as a dense layer on 3x3 patches."""
    pooled_side = (SIDE - 2) // 2

    def gradients(weights: Weights) -> Weights:
        images, labels = strokes(random, 64)
        patches = sliding_window_view(images[:, 0], (3, 3), axis=(1, 2)).reshape(-1, pooled_side, 2, pooled_side, 2, 9)
        features = np.maximum(dense(weights, "conv", patches), 0)
        pooled = features.max(axis=(2, 4), keepdims=True)
        flat = np.moveaxis(pooled, -1, 1).reshape(len(images), -1)
        slope = loss_slope(dense(weights, "fc", flat), labels)
        flat_slope = (slope @ weights["fc.weight"].T).reshape(-1, FILTERS, pooled_side, 1, pooled_side, 1)
        feature_slope = np.moveaxis(flat_slope, 1, -1) * (features == pooled) * (features > 0)
        return dense_gradients("fc", flat, slope) | dense_gradients("conv", patches, feature_slope)

    initial = initial_layer(random, "conv", 9, FILTERS) | initial_layer(random, "fc", FILTERS * pooled_side**2, 4)
    weights = train(initial, gradients, steps=1500)
    return weights | {"conv.weight": weights["conv.weight"].T.reshape(FILTERS, 1, 3, 3)}


def node(op: str, name: str, inputs: Sequence[str], output: str = "", **attributes: Any) -> onnx.NodeProto:
    return helper.make_node(op, inputs, [output or name], name, **attributes)


def layer(op: str, name: str, source: str, output: str = "") -> onnx.NodeProto:
    return node(op, name, [source, f"{name}.weight", f"{name}.bias"], output)


def floats(name: str, *shape: int) -> onnx.ValueInfoProto:
    return helper.make_tensor_value_info(name, onnx.TensorProto.FLOAT, ["N", *shape])


def model(
    name: str, nodes: Sequence[onnx.NodeProto], source: onnx.ValueInfoProto, classes: int, weights: Weights
) -> onnx.ModelProto:
    initializers = [numpy_helper.from_array(weight, name) for name, weight in weights.items()]
    graph = helper.make_graph(nodes, name, [source], [floats("scores", classes)], initializers)
    return helper.make_model(graph, ir_version=8, opset_imports=[helper.make_opsetid("", 17)], producer_name="nir")


def classifier(weights: Weights) -> onnx.ModelProto:
    nodes = [
        layer("Gemm", "fc1", "readings"),
        node("Relu", "relu1", ["fc1"]),
        layer("Gemm", "fc2", "relu1"),
        node("Relu", "relu2", ["fc2"]),
        layer("Gemm", "fc3", "relu2", "scores"),
    ]
    return model("classifier", nodes, floats("readings", 4), 3, weights)


def convnet(weights: Weights) -> onnx.ModelProto:
    nodes = [
        layer("Conv", "conv", "image"),
        node("Relu", "relu", ["conv"]),
        node("MaxPool", "pool", ["relu"], kernel_shape=[2, 2], strides=[2, 2]),
        node("Flatten", "flatten", ["pool"]),
        layer("Gemm", "fc", "flatten", "scores"),
    ]
    return model("convnet", nodes, floats("image", 1, SIDE, SIDE), 4, weights)


def classifier_int8(weights: Weights, calibration: Array) -> onnx.ModelProto:
    """The classifier in QDQ form: int8 weights and activations, and int32 biases."""
    nodes: list[onnx.NodeProto] = []
    stored: Weights = {}

    def dequantize(name: str, output: str, scale: float, zero_point: np.integer[Any]) -> None:
        stored.update({f"{name}.scale": np.array(scale, np.float32), f"{name}.zero": np.array(zero_point)})
        operands = [f"{name}.codes", f"{name}.scale", f"{name}.zero"]
        nodes.append(node("DequantizeLinear", f"{name}.dequantize", operands, output))

    def store(name: str, scale: float, kind: type[np.integer[Any]]) -> None:
        stored[f"{name}.codes"] = np.round(weights[name] / scale).astype(kind)
        dequantize(name, name, scale, kind(0))

    def round_activation(name: str, output: str, seen: Array) -> float:
        low = min(float(seen.min()), 0)
        scale = (float(seen.max()) - low) / 255
        nodes.append(node("QuantizeLinear", f"{name}.codes", [name, f"{name}.scale", f"{name}.zero"]))
        dequantize(name, output, scale, np.int8(-128 - round(low / scale)))
        return scale

    *layer_inputs, scores = classifier_values(weights, calibration)
    source = "readings"
    for number, (name, seen) in enumerate(zip(DENSE_LAYERS, layer_inputs, strict=True)):
        if number > 0:
            nodes.append(node("Relu", f"relu{number}", [source]))
            source = f"relu{number}"
        input_scale = round_activation(source, f"{source}.rounded", seen)
        weight_scale = float(np.abs(weights[f"{name}.weight"]).max()) / 127
        store(f"{name}.weight", weight_scale, np.int8)
        store(f"{name}.bias", input_scale * weight_scale, np.int32)
        nodes.append(layer("Gemm", name, f"{source}.rounded"))
        source = name
    round_activation(source, "scores", scores)
    return model("classifier_int8", nodes, floats("readings", 4), 3, stored)


def broken() -> onnx.ModelProto:
    """Three independent faults: a wrong shape, a wrong type and a missing value."""
    weights: Weights = {
        "fc1.weight": np.zeros((4, 50), np.float32),
        "fc2.weight": np.zeros((64, 10), np.float32),
        "offset": np.zeros(50, np.int64),
    }
    nodes = [
        node("MatMul", "fc1", ["readings", "fc1.weight"]),
        node("Relu", "relu", ["fc1"]),
        node("MatMul", "fc2", ["relu", "fc2.weight"]),
        node("Add", "shift", ["relu", "offset"]),
        node("MatMul", "skip", ["shift", "skip.weight"]),
        node("Add", "sum", ["fc2", "skip"], "scores"),
    ]
    return model("broken", nodes, floats("readings", 4), 10, weights)


def main(folder: Path) -> None:
    random = np.random.default_rng(1)
    weights = train_classifier(random)
    calibration, _ = machine_readings(random, 1000)
    for made in classifier(weights), classifier_int8(weights, calibration), convnet(train_convnet(random)), broken():
        onnx.save(made, folder / f"{made.graph.name}.onnx")
    np.save(folder / "readings.npy", np.array([[0.4, 0.2, 0.5, 0.3]], np.float32))
    images, labels = strokes(random, 100)
    np.save(folder / "vertical_stroke.npy", images[labels == 1][:1].astype(np.float32))
    readings, labels = machine_readings(random, 200)
    np.save(folder / "test_readings.npy", readings.astype(np.float32))
    np.save(folder / "test_labels.npy", labels)


if __name__ == "__main__":
    main(Path(sys.argv[1]) if len(sys.argv) > 1 else Path(__file__).parent)
