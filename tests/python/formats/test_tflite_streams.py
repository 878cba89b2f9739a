"""TFLite's state, subgraphs, signatures, sparse weights and int16, against TensorFlow over several runs."""

import json

import numpy as np
import onnx
import onnxruntime
import pytest

import nir_onnx
from support import flat_files, tflite_streams
from support.flat_files import Case
from support.replay import run
from support.tflite_kernels import RESOLVERS
from support.tflite_streams import Model, given, zeros

MODELS = tflite_streams.models()
WITH_KERNELS_OF_THEIR_OWN = (
    "narrow_conv",
    "narrow_dense",
    "dense_alone",
    "add",
    "sub",
    "mean",
    "leaky",
    "of_fractions",
)


def assert_streams(name, runtime, step):
    """`step` takes the inputs, and the state if there is one yet. It returns the outputs, and then the state."""
    expected, state = tflite_streams.recorded(name, runtime), []
    for number, inputs in enumerate(MODELS[name].steps()):
        results = step(inputs + state)
        state = results[len(expected) :]
        for got, wanted in zip(results, expected, strict=False):
            assert (got.dtype, got.shape) == (wanted.dtype, wanted.shape[1:])
            np.testing.assert_allclose(got, wanted[number], *((1e-5, 1e-5) if got.dtype.kind == "f" else (0, 0)))


@pytest.mark.parametrize("name", MODELS)
def test_each_runtime_is_matched_or_refused(name, tmp_path):
    model = nir_onnx.load(MODELS[name].save(tmp_path / "m.tflite"))
    assert not model.diagnostics
    for runtime in RESOLVERS:
        if runtime != "reference" and name.endswith(WITH_KERNELS_OF_THEIR_OWN):
            with pytest.raises(nir_onnx.UnsupportedError, match="only its reference kernel"):
                nir_onnx.Evaluator(model, runtime=runtime)
        else:
            evaluator = nir_onnx.Evaluator(model, runtime=runtime)
            assert_streams(name, runtime, lambda inputs, evaluator=evaluator: list(evaluator(*inputs).values()))


# onnxruntime lacks Max, Min and Pad on int16.
@pytest.mark.parametrize("name", sorted(set(MODELS) - {"int16_maximum", "int16_minimum", "int16_pad"}))
def test_as_onnx_in_onnxruntime(nir, name, tmp_path):
    nir("convert", MODELS[name].save(tmp_path / "m.tflite"), tmp_path / "m.onnx")
    onnx.checker.check_model(tmp_path / "m.onnx", full_check=True)
    options = onnxruntime.SessionOptions()
    options.log_severity_level = 3
    options.graph_optimization_level = onnxruntime.GraphOptimizationLevel.ORT_DISABLE_ALL
    session = onnxruntime.InferenceSession(tmp_path / "m.onnx", options)
    names = [x.name for x in onnx.load(tmp_path / "m.onnx").graph.input]
    assert_streams(name, "reference", lambda inputs: session.run(None, dict(zip(names, inputs, strict=False))))


@pytest.mark.parametrize("name", ["window", "running_sum", "lstm_float", "svdf_float", "sparse", "int16_conv"])
def test_as_tflite_with_its_state_passed_in(nir, name, tmp_path):
    source, copy = MODELS[name].save(tmp_path / "m.tflite"), tmp_path / "copy.tflite"
    warnings, initial = nir.json("convert", source, copy)["warnings"], nir_onnx.load(source).input_defaults
    assert any("state" in found["message"] for found in warnings) == bool(initial)
    names = list(nir_onnx.load(copy).graph.inputs)

    def step(inputs):
        return list(nir_onnx.run(copy, initial | dict(zip(names, inputs, strict=False))).values())

    assert_streams(name, "reference", step)


def test_state_is_an_input_with_a_default_and_an_output(nir, tmp_path):
    path = MODELS["running_sum"].save(tmp_path / "m.tflite")
    report = nir.json("inspect", path)
    assert [x["name"] for x in report["inputs"][1:] + report["outputs"][1:]] == ["sum", "sum.next"]
    assert [x.tolist() for x in run(nir, path, [np.float32([1, 1])])] == [[3, -1.5], [1.5, -0.5]]
    path = path.rename(tmp_path / "again.tflite")
    assert [x.tolist() for x in run(nir, path, [np.float32([1, 1])] * 2)] == [[4, 6], [2, 2]]


def test_test_data_need_not_have_the_state(nir, tmp_path):
    path, data = MODELS["running_sum"].save(tmp_path / "model.tflite"), tmp_path / "test_data_set_0"
    data.mkdir()
    for name, values, status in [
        ("input_0", [1, 1], "mismatch"),
        ("output_0", [3, -1.5], "ok"),
        ("output_1", [0, 0], "mismatch"),
    ]:
        onnx.save_tensor(onnx.numpy_helper.from_array(np.float32(values)), data / f"{name}.pb")
        assert nir.json("check", path, status=None)["models"][0]["status"] == status


@pytest.mark.parametrize(("limit", "verdict"), [(6.5, "unsat"), (5.5, "sat")])
def test_one_step_is_verified_from_any_state(nir, tmp_path, limit, verdict):
    names = [f"{side}_{i}" for side in "XY" for i in range(4)]
    lines = [f"(declare-const {name} Real)" for name in names]
    lines += [f"(assert (>= {name} 0)) (assert (<= {name} 1))" for name in names[:4]]
    (tmp_path / "q.vnnlib").write_text("\n".join([*lines, f"(assert (>= Y_1 {limit}))"]))
    done = nir("verify", MODELS["running_sum"].save(tmp_path / "m.tflite"), tmp_path / "q.vnnlib")
    assert done.stdout.split()[0] == verdict


def test_a_signature_is_read_by_its_name(nir, tmp_path):
    first, second = (Model([Case(name, [given(np.float32, 1)], zeros(np.float32, 1))]) for name in ("ABS", "NEG"))
    first.subgraphs = [second]
    edges = {"inputs": [{"name": "a", "tensor_index": 0}], "outputs": [{"name": "b", "tensor_index": 1}]}
    keys = [edges | {"signature_key": key, "subgraph_index": i} for i, key in enumerate(["serving_default", "negate"])]
    path = flat_files.save(tmp_path / "m.tflite", first.document() | {"signature_defs": keys})
    assert nir_onnx.run(nir_onnx.load(path, signature="negate"), {"a": np.float32([2])})["b"] == -2
    assert run(nir, path, [np.float32([2])], "--signature", "negate")[0] == -2
    assert '"negate"' in nir("run", path, "--random", 1).stderr
    assert '"serving_default", "negate"' in nir("run", path, "--signature", "other", status=2).stderr


def test_a_model_for_an_accelerator_is_unsupported(nir, tmp_path):
    document = flat_files.tflite_document(
        [Case("CUSTOM", [np.uint8([1]), np.uint8([0]), given(np.int8, 1)], np.int8([0]))]
    )
    document["operator_codes"][0]["custom_code"] = "ethos-u"
    del document["subgraphs"][0]["tensors"][1]["buffer"]  # room to work in
    (found,) = nir.json("check", flat_files.save(tmp_path / "m.tflite", document), status=None)["models"]
    assert found["status"] == "unsupported" and "accelerator" in json.dumps(found["diagnostics"])


SPARSE = ("subgraphs", 0, "tensors", 0, "sparsity")
FIRST = ("subgraphs", 0, "operators", 0)


@pytest.mark.parametrize(
    ("name", "place", "value", "status"),
    [
        ("sparse", (*SPARSE, "traversal_order"), [1, 1], "invalid"),
        ("sparse", (*SPARSE, "dim_metadata", 0, "dense_size"), 9, "invalid"),
        ("sparse", (*SPARSE, "dim_metadata", 1, "array_indices", "values", 0), 6, "invalid"),
        ("sparse", (*SPARSE, "dim_metadata", 1, "array_segments", "values", 1), 99, "invalid"),
        ("sparse", (*SPARSE[:-1], "shape"), [2**30, 2**30], "unsupported"),
        ("branch", (*FIRST, "builtin_options", "else_subgraph_index"), 0, "unsupported"),
        ("branch", (*FIRST, "builtin_options", "else_subgraph_index"), 3, "invalid"),
        ("branch", ("subgraphs", 2, "outputs"), [], "invalid"),
        ("loop", ("subgraphs", 2, "operators", 1, "inputs"), [0], "invalid"),
        ("loop", ("subgraphs", 2, "outputs"), [1, 1], "invalid"),
        ("window", ("subgraphs", 0, "operators", 5, "inputs", 1), 3, "unsupported"),
        ("svdf_float", (*FIRST, "builtin_options", "rank"), 0, "invalid"),
        ("svdf_float", ("subgraphs", 0, "tensors", 4, "shape"), [2**30, 2**30], "unsupported"),
        ("lstm_codes", (*FIRST, "intermediates"), [], "unsupported"),
        ("lstm_float", (*FIRST, "inputs", 5), -1, "invalid"),
        ("lstm_one_step", (*FIRST, "builtin_options", "kernel_type"), "BASIC", "unsupported"),
    ],
)
def test_faults(nir, name, place, value, status, tmp_path):
    holder = document = json.loads(json.dumps(MODELS[name].document()))
    for key in place[:-1]:
        holder = holder[key]
    holder[place[-1]] = value
    assert (
        nir.json("check", flat_files.save(tmp_path / "m.tflite", document), status=None)["models"][0]["status"]
        == status
    )
