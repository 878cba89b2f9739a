"""Holds nir against sessions of onnxruntime, with the optimizer on and off."""

from pathlib import Path

import numpy as np
import onnx
import onnxruntime
import pytest
from onnx import numpy_helper

HAS_VNNI = "vnni" in Path("/proc/cpuinfo").read_text()

needs_vnni = pytest.mark.skipif(not HAS_VNNI, reason="nir follows onnxruntime's kernels for x86-64 with VNNI")


def write_model(path, inputs, body, opset=21, outputs="y", functions="", **weights):
    """A Python float is a float32."""
    header = f'<ir_version: 10, opset_import: ["": {opset}, "com.microsoft": 1, "own": 1]>'
    model = onnx.parser.parse_model(f"{header} g ({inputs}) => ({outputs}) {{ {body} }} {functions}")
    for name, value in weights.items():
        array = np.asarray(value)
        is_narrowed = array.dtype == np.float64 and "double" not in inputs
        model.graph.initializer.append(numpy_helper.from_array(array.astype("f") if is_narrowed else array, name))
    onnx.save(model, path)
    return path


def in_onnxruntime(path, points, optimized):
    """For each point, all the outputs in one row."""
    options = onnxruntime.SessionOptions()
    options.log_severity_level, options.intra_op_num_threads = 4, 1
    if not optimized:
        options.graph_optimization_level = onnxruntime.GraphOptimizationLevel.ORT_DISABLE_ALL
    session = onnxruntime.InferenceSession(path, options)
    return np.array([np.concatenate([y.ravel() for y in session.run(None, {"x": point})]) for point in points])


def saved(path, point):
    np.save(path.with_suffix(".npy"), point)
    return path.with_suffix(".npy")


def in_nir(nir, path, point, *flags):
    outputs = nir.json("run", path, "--input", f"x={saved(path, point)}", *flags)["outputs"]
    return np.concatenate([np.ravel(output["values"]) for output in outputs])


def ranges_around(nir, path, point, radius, *flags):
    outputs = nir.json("bounds", path, "--around", saved(path, point), "--radius", radius, *flags)["outputs"]
    lower, upper = (np.concatenate([np.array(y[end], float).ravel() for y in outputs]) for end in ("lower", "upper"))
    return np.where(np.isnan(lower), -np.inf, lower), np.where(np.isnan(upper), np.inf, upper)


def assert_enclosed(nir, path, point, results, *flags, rounding=0):
    """A radius of 0 runs the point, and any other goes through the bounds."""
    for radius in ("0", "0.0000003"):
        lower, upper = ranges_around(nir, path, point, radius, *flags)
        for result in results:
            assert (lower - rounding <= result).all() and (result <= upper + rounding).all(), (path, radius)
    return lower, upper
