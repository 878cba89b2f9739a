"""Runs a case laid out as in the ONNX model zoo, and compares with the outputs stored there."""

import json

import numpy as np
import onnx
from onnx import numpy_helper

# The expected values of narrow floats were rounded at other steps than ours, so they may differ in the last places.
LAST_PLACES = {"float16": 2 * 2**-10, "bfloat16": 2 * 2**-7}


def read_value(path, declared):
    if declared.HasField("sequence_type"):
        return numpy_helper.to_list(onnx.SequenceProto.FromString(path.read_bytes()))
    if declared.HasField("optional_type"):
        return numpy_helper.to_optional(onnx.OptionalProto.FromString(path.read_bytes()))
    return numpy_helper.to_array(onnx.load_tensor(path))


def assert_matches(actual, expected, rtol=1e-3, atol=1e-6, integer_steps=0, **_):
    assert type(actual) is type(expected)
    if isinstance(expected, list):
        for pair in zip(actual, expected, strict=True):
            assert_matches(*pair, rtol, atol, integer_steps)
    elif expected is not None:
        assert (actual.dtype, actual.shape) == (expected.dtype, expected.shape)
        if "float" in expected.dtype.name:
            rtol = max(rtol, LAST_PLACES.get(expected.dtype.name, 0))
            np.testing.assert_allclose(actual.astype(float), expected.astype(float), rtol, atol)
        elif integer_steps:
            np.testing.assert_allclose(actual.astype(int), expected.astype(int), 0, integer_steps)
        else:
            np.testing.assert_array_equal(actual, expected)


def replay(nir, case, scratch, compare=assert_matches):
    settings = case / "data.json"
    tolerance = json.loads(settings.read_text()) if settings.exists() else {}
    outputs = onnx.load(case / "model.onnx", load_external_data=False).graph.output
    data_sets = sorted(case.glob("test_data_set_*"))
    assert data_sets
    for data in data_sets:
        nir("run", case / "model.onnx", "--inputs", data, "--outputs", scratch / data.name)
        for position, output in enumerate(outputs):
            files = [folder / f"output_{position}.pb" for folder in (scratch / data.name, data)]
            compare(*[read_value(file, output.type) for file in files], **tolerance)


def run(nir, model, inputs, *options):
    """The outputs of `nir run` on these arrays."""
    folder = model.with_name(f"{model.name}.data")
    folder.mkdir(exist_ok=True)
    for position, value in enumerate(inputs):
        onnx.save_tensor(numpy_helper.from_array(value), folder / f"input_{position}.pb")
    nir("run", model, "--inputs", folder, "--outputs", folder, *options)
    count = len(list(folder.glob("output_*")))
    return [numpy_helper.to_array(onnx.load_tensor(folder / f"output_{i}.pb")) for i in range(count)]
