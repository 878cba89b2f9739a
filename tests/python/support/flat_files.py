"""Makes TFLite and TOSA files with flatc, from JSON and the project's schemas."""

import json
import subprocess
from dataclasses import dataclass, field

import numpy as np

from support.project import ROOT

SOURCES = ROOT / "src"
TOSA_TYPES = {"float32": "FP32", "float16": "FP16"}


@dataclass(eq=False)
class Tensor:
    """An input with the value that a test gives it, a constant, or a result with the value that is expected."""

    value: np.ndarray
    scale: object = None
    zero_point: int = 0
    axis: int = 0
    is_input: bool = False
    fields: dict = field(default_factory=dict)  # further ones of a TFLite tensor

    @property
    def real(self):
        return (self.value.astype(np.float64) - self.zero_point) * np.float32(self.scale)


@dataclass
class Case:
    """One operator. An array among the operands is a constant, and `slack` is how far a result may be off."""

    name: str
    operands: list
    results: list
    table: str = ""
    options: dict = field(default_factory=dict)
    slack: float = 0
    intermediates: list = field(default_factory=list)
    version: int = 1

    def __post_init__(self):
        self.results = self.results if isinstance(self.results, list) else [self.results]
        self.operands, self.results = (
            [x if isinstance(x, Tensor | None) else Tensor(np.asarray(x)) for x in side]
            for side in (self.operands, self.results)
        )


def tensors_of(cases):
    return list(
        dict.fromkeys(x for case in cases for x in case.operands + case.results + case.intermediates if x is not None)
    )


def inputs_of(cases):
    return [x for x in tensors_of(cases) if x.is_input]


def results_of(cases):
    return [x for case in cases for x in case.results]


def tflite_document(cases):
    """A model with the cases side by side."""
    tensors, results = tensors_of(cases), results_of(cases)
    buffers, described = [{}], []
    for position, x in enumerate(tensors):
        described.append({"name": f"t{position}", "shape": x.value.shape, "type": x.value.dtype.name.upper()})
        if x.scale is not None:
            scales = np.atleast_1d(np.float32(x.scale)).tolist()
            codes = {"scale": scales, "zero_point": [x.zero_point] * len(scales), "quantized_dimension": x.axis}
            described[-1]["quantization"] = codes
        described[-1] |= x.fields
        if not x.is_input and x not in results and not x.fields.get("is_variable"):
            described[-1]["buffer"] = len(buffers)
            buffers.append({"data": list(x.value.tobytes())})
    operators = [
        {
            "opcode_index": position,
            "inputs": [-1 if x is None else tensors.index(x) for x in case.operands],
            "outputs": [tensors.index(x) for x in case.results],
        }
        | ({"intermediates": [tensors.index(x) for x in case.intermediates]} if case.intermediates else {})
        | ({"builtin_options_type": f"{case.table}Options", "builtin_options": case.options} if case.table else {})
        for position, case in enumerate(cases)
    ]
    graph = {
        "tensors": described,
        "inputs": [tensors.index(x) for x in inputs_of(cases)],
        "outputs": [tensors.index(x) for x in results],
        "operators": operators,
    }
    codes = [
        {"builtin_code": case.name, "version": 2 if case.name == "BROADCAST_TO" else case.version} for case in cases
    ]
    return {"version": 3, "operator_codes": codes, "subgraphs": [graph], "buffers": buffers}


def tosa_document(cases):
    """A graph with the cases side by side. A constant of int64 is a shape."""
    tensors, results = tensors_of(cases), results_of(cases)
    names = {x: f"t{position}" for position, x in enumerate(tensors)}
    block = {"name": "main", "tensors": [], "shapes": [], "operators": []}
    for x, name in names.items():
        dtype, is_constant = x.value.dtype.name, not x.is_input and x not in results
        entry = {"name": name} | ({"data": list(x.value.tobytes())} if is_constant else {})
        if dtype == "int64":
            block["shapes"].append(entry | {"rank": x.value.size})
        else:
            block["tensors"].append(entry | {"shape": x.value.shape, "type": TOSA_TYPES.get(dtype, dtype.upper())})
        if is_constant:
            block["operators"].append({"op": "CONST_SHAPE" if dtype == "int64" else "CONST", "outputs": [name]})
    block["operators"] += [
        {"op": case.name, "inputs": [names[x] for x in case.operands], "outputs": [names[x] for x in case.results]}
        | ({"attribute_type": f"{case.table}Attribute", "attribute": case.options} if case.table else {})
        for case in cases
    ]
    block |= {"inputs": [names[x] for x in inputs_of(cases)], "outputs": [names[x] for x in results]}
    return {"version": {"_major": 1, "_minor": 0, "_patch": 0}, "regions": [{"name": "main", "blocks": [block]}]}


def save(path, document):
    """The extension picks the schema."""
    kind, source = path.suffix[1:], path.with_suffix(".json")
    source.write_text(json.dumps(document))
    subprocess.run(["flatc", "--binary", "-o", path.parent, SOURCES / kind / f"{kind}.fbs", source], check=True)
    source.unlink()
    return path.with_suffix(".bin").rename(path)


def save_cases(path, cases):
    return save(path, tflite_document(cases) if path.suffix == ".tflite" else tosa_document(cases))
