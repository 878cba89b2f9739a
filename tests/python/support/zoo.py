"""Small models and zoos for the tests of `nir check`."""

import numpy as np
import onnx
from onnx import numpy_helper


def model(text, opset=21, **weights):
    """A graph in ONNX's text form, with these initializers."""
    made = onnx.parser.parse_model(
        f'<ir_version: 10, opset_import: ["": {opset}, "com.microsoft": 1, "acme": 1]> {text}'
    )
    made.graph.initializer.extend(numpy_helper.from_array(np.asarray(value), name) for name, value in weights.items())
    return made


def save(made, path, *data_sets):
    """Each set of test data is a list of inputs and a list of outputs."""
    path.parent.mkdir(parents=True, exist_ok=True)
    path.write_bytes(made.SerializeToString())
    for number, data_set in enumerate(data_sets):
        folder = path.parent / f"test_data_set_{number}"
        folder.mkdir()
        for role, arrays in zip(("input", "output"), data_set, strict=True):
            for position, array in enumerate(arrays):
                onnx.save_tensor(numpy_helper.from_array(np.asarray(array)), folder / f"{role}_{position}.pb")
    return path


def codes(entry):
    return [diagnostic["code"] for diagnostic in entry["diagnostics"]]


def statuses(report, folder):
    return [(entry["path"].removeprefix(f"{folder}/"), entry["status"]) for entry in report["models"]]


def floats(*values):
    return np.array(values, np.float32)


HEALTHY = model("g (float[3] x) => (float[3] y) { y = Relu(x) }")
HEALTHY_DATA = [floats(-1, 2, 3)], [floats(0, 2, 3)]
INVALID = model("g (float[3] x, float[4] z) => (float[3] y) { y = Add(x, z) }")
WARNED = model("g (float[3] x, float[4] spare) => (float[3] y) { y = Relu(x) }")
ENDLESS = model(
    """g (float[1] x) => (float[1] y) {
        go = Constant<value = bool {1}>()
        y = Loop("", go, x) <body = b (int64 i, bool c, float[1] v) => (bool d, float[1] w) {
            d = Identity(c)
            w = Neg(v)
        }>
    }"""
)
GREEDY = model(
    """g (float[1] x) => (float[1] y) {
        shape = Constant<value = int64[1] {250000000}>()
        wide = Expand(x, shape)
        y = ReduceMax(wide)
    }"""
)
