"""TFLite and TOSA files as files: how they are recognised, and what becomes of bad ones."""

import dataclasses
import gzip
import json
import random
import struct

import numpy as np
import onnx
import pytest

import nir_onnx
from support import flat_files, small_models, tflite_cases, tosa_cases
from support.flat_files import Case, Tensor
from support.replay import run

X = Tensor(np.float32([[1, -2, 3]]), is_input=True)
SUM = Tensor(X.value + 1)
CHAIN = [Case("ADD", [X, np.ones((1, 3), np.float32)], SUM), Case("ABS", [SUM], abs(SUM.value))]
DOCUMENTS = {"tflite": flat_files.tflite_document, "tosa": flat_files.tosa_document}


def findings(nir, path):
    (model,) = nir.json("check", path, status=None)["models"]
    return model["status"], [found["code"] for found in model["diagnostics"]]


def edited(tmp_path, kind, edits, cases=CHAIN):
    """The keys of `edits` are paths into the document, with G for its graph."""
    document = json.loads(json.dumps(DOCUMENTS[kind](cases)))
    for path, value in edits.items():
        graph = "subgraphs.0" if kind == "tflite" else "regions.0.blocks.0"
        *parents, last = [int(key) if key.isdigit() else key for key in path.replace("G", graph).split(".")]
        holder = document
        for key in parents:
            holder = holder[key]
        holder[last] = value
    return flat_files.save(tmp_path / f"m.{kind}", document)


@pytest.mark.parametrize("kind", DOCUMENTS)
def test_the_contents_tell_the_format(nir, kind, tmp_path):
    model = flat_files.save_cases(tmp_path / f"m.{kind}", CHAIN)
    (tmp_path / "other.onnx").write_bytes(gzip.compress(model.read_bytes()))
    report = nir.json("inspect", tmp_path / "other.onnx")
    assert report["metadata"]["format"] == {"tflite": "TFLite", "tosa": "TOSA 1.0.0"}[kind]
    assert (report["operators"], report["parameters"]) == ({"ABS": 1, "ADD": 1}, 3)


@pytest.mark.parametrize("kind", DOCUMENTS)
def test_python_reads_them(kind, tmp_path):
    path = flat_files.save_cases(tmp_path / f"m.{kind}", CHAIN)
    for model in (path, path.read_bytes()):
        *_, result = nir_onnx.run(model, X.value).values()
        assert np.array_equal(result, abs(SUM.value))


def test_further_subgraphs_are_named_and_never_overwritten(nir, tmp_path):
    document = flat_files.tflite_document(CHAIN)
    document["subgraphs"] *= 2
    model = flat_files.save(tmp_path / "m.tflite", document)
    original = model.read_bytes()
    assert "further-subgraphs" in findings(nir, model)[1]
    assert "another file" in nir("convert", model, model, status=2).stderr
    assert model.read_bytes() == original


@pytest.mark.parametrize(
    ("keys", "sign"), [({"other": 0, "serving_default": 1}, -1), ({"only": 1}, -1), ({"b": 1, "a": 0}, 1), ({}, 1)]
)
def test_the_default_signature_runs(nir, keys, sign, tmp_path):
    document = flat_files.tflite_document([Case("ABS", [X], X.value)])
    document["operator_codes"].append({"builtin_code": "NEG"})
    (graph,) = document["subgraphs"]
    document["subgraphs"].append(graph | {"operators": [graph["operators"][0] | {"opcode_index": 1}]})
    document["signature_defs"] = [{"signature_key": key, "subgraph_index": index} for key, index in keys.items()]
    (result,) = run(nir, flat_files.save(tmp_path / "m.tflite", document), [np.float32([[1, 2, 3]])])
    assert result.tolist() == [[sign, 2 * sign, 3 * sign]]


def sliced(begin, end, strides, **options):
    return Case("STRIDED_SLICE", [X, *map(np.int32, (begin, end, strides))], np.float32(0), "StridedSlice", options)


def test_a_slice_backwards_from_before_the_start_is_empty(nir, tmp_path):
    model = flat_files.save_cases(tmp_path / "m.tflite", [sliced([0, -4], [1, 0], [1, -1], end_mask=2)])
    assert run(nir, model, [X.value])[0].shape == (1, 0)


def weighted(name, *options, input_type=np.int8):
    x = Tensor(np.zeros((1, 1, 1, 1), input_type), 0.5, is_input=True)
    weights = Tensor(np.ones((1, 1) if "FULLY" in name else (1, 1, 1, 1), np.int8), 0.5, 3)
    operands = [np.int32([1, 1, 1, 1]), weights, x] if "TRANSPOSE" in name else [x, weights]
    return Case(name, operands, Tensor(input_type(0), 0.5), *options)


STEP = {"stride_h": 1, "stride_w": 1}
PIXELS = Tensor(np.zeros((1, 1, 33, 1), np.int8), 1, is_input=True)


@pytest.mark.parametrize(
    ("case", "message"),
    [
        (weighted("FULLY_CONNECTED"), "zero point 0"),
        (weighted("FULLY_CONNECTED", input_type=np.float32), "zero point 0"),
        (weighted("CONV_2D", "Conv2D", STEP), "zero point 0"),
        (weighted("DEPTHWISE_CONV_2D", "DepthwiseConv2D", STEP), "zero point 0"),
        (weighted("TRANSPOSE_CONV", "TransposeConv", STEP), "zero point 0"),
        (Case("RESIZE_BILINEAR", [PIXELS, np.int32([1, 513])], Tensor(np.int8(0), 1)), "past the end of the image"),
        (sliced([0, 2], [1, 2], [1, 1], offset=True), "asks for 2 elements"),
        (sliced([0], [1], [1], offset=True), "one range for each axis"),
        (sliced([0, 0, 0], [1, 1, 1], [1, 1, 1], ellipsis_mask=1), "stands for no axis"),
        (sliced([0, 0], [1, 1], [1, -1], shrink_axis_mask=2), "stride -1"),
    ],
)
def test_what_tflites_kernels_leave_undefined_is_refused(nir, case, message, tmp_path):
    done = nir("run", flat_files.save_cases(tmp_path / "m.tflite", [case]), "--random", 1, status=None)
    assert done.returncode != 0 and message in done.stderr


def test_an_onnx_producer_is_no_identifier(nir, tmp_path):
    path = small_models.save(
        tmp_path / "m.onnx", [onnx.helper.make_node("Relu", ["x"], ["y"])], [small_models.tensor("x", [1])], ["y"]
    )
    model = onnx.load(path)
    model.producer_name = "TOSA exporter"
    onnx.save(model, path)
    assert path.read_bytes()[4:8] == b"TOSA"
    assert nir.json("inspect", path)["metadata"]["format"] == "ONNX"


def test_check_finds_them_and_replays_their_data(nir, tmp_path):
    codes = Tensor(np.int8([1, 2, 3]), is_input=True)
    for folder, name, error in [("a", "m.TFLITE", 0), ("b", "m.tosa.gz", 1), ("c", "m.tflite.gz", 2)]:
        data = tmp_path / folder / "test_data_set_0"
        data.mkdir(parents=True)
        plain = flat_files.save_cases(
            tmp_path / f"m.{name.split('.')[1].lower()}", [Case("CAST", [codes], np.int32([1, 2, 3]))]
        )
        (data.parent / name).write_bytes((gzip.compress if name.endswith("gz") else bytes)(plain.read_bytes()))
        plain.unlink()
        (data.parent / "data.json").write_text('{"integer_steps": 1}')
        onnx.save_tensor(onnx.numpy_helper.from_array(codes.value), data / "input_0.pb")
        onnx.save_tensor(onnx.numpy_helper.from_array(np.int32([1, 2, 3 + error])), data / "output_0.pb")
    models = nir.json("check", tmp_path, status=1)["models"]
    assert [(model["status"], model["replayed"]) for model in models] == [("ok", 1), ("ok", 1), ("mismatch", 0)]


@pytest.mark.parametrize(
    ("kind", "edits", "status", "codes"),
    [
        ("tflite", {"G.operators.0.inputs.1": 99}, "invalid", ["bad-index"]),
        ("tflite", {"G.operators.0.inputs.1": -2}, "invalid", ["bad-index"]),
        ("tflite", {"G.operators.0.opcode_index": 2}, "invalid", ["bad-index"]),
        ("tflite", {"G.outputs.0": 4}, "invalid", ["bad-index"]),
        ("tflite", {"G.tensors.1.buffer": 2}, "invalid", ["bad-index"]),
        ("tflite", {"buffers.1.data": [0] * 11}, "invalid", ["bad-tensor"]),
        ("tflite", {"buffers.1": {"offset": 2**64 - 4, "size": 12}}, "invalid", ["bad-tensor"]),
        ("tflite", {"G.tensors.1.shape": [2**31 - 1] * 3}, "invalid", ["bad-tensor"]),
        ("tflite", {"G.tensors.1.buffer": 0}, "invalid", ["undefined-value"]),
        ("tflite", {"G.tensors.1.shape": [3, 1]}, "ok", ["declared-type-mismatch"] * 2),
        ("tflite", {"G.tensors.1.type": "INT32"}, "invalid", ["type-mismatch"]),
        ("tflite", {"G.operators.0.inputs": [0]}, "invalid", ["operand-count"]),
        ("tflite", {"G.operators.0.inputs": [0], "G.operators.1.inputs": [2, 2]}, "invalid", ["operand-count"] * 2),
        ("tflite", {"G.tensors.1.is_variable": True}, "unsupported", ["unsupported-feature"]),
        ("tflite", {"operator_codes.0": {"builtin_code": "LSH_PROJECTION"}}, "unsupported", ["unsupported-operator"]),
        ("tflite", {"signature_defs": [{"subgraph_index": 1}]}, "invalid", ["bad-index"]),
        ("tflite", {"subgraphs": []}, "unreadable", ["not-a-model"]),
        ("tosa", {"G.tensors.1.data": [0] * 11}, "invalid", ["bad-tensor"]),
        ("tosa", {"G.operators.1.inputs.1": "nobody"}, "invalid", ["undefined-value"]),
        ("tosa", {"G.operators.1.inputs.1": "t3"}, "invalid", ["undefined-value", "duplicate-value"]),
        ("tosa", {"G.tensors.1.shape": [3]}, "invalid", ["shape-mismatch"]),
        ("tosa", {"G.tensors.3.shape": [3, 1]}, "invalid", ["declared-type-mismatch"]),
        ("tosa", {"G.tensors.0.type": "INT8"}, "invalid", ["type-mismatch"]),
        ("tosa", {"G.tensors.1.type": "INT48"}, "unsupported", ["unsupported-feature"]),
        ("tosa", {"G.name": "other"}, "unreadable", ["not-a-model"]),
    ],
)
def test_faults(nir, kind, edits, status, codes, tmp_path):
    assert findings(nir, edited(tmp_path, kind, edits)) == (status, codes)


@pytest.mark.parametrize("kind", DOCUMENTS)
def test_an_input_too_large_to_count_is_invalid_though_nothing_reads_it(nir, kind, tmp_path):
    edits = {
        "G.tensors.0.shape": [2**31 - 1] * 3 + [0],
        "G.operators": [],
        "G.outputs": ["t0" if kind == "tosa" else 0],
    }
    assert findings(nir, edited(tmp_path, kind, edits)) == ("invalid", ["shape-mismatch"])


def test_an_older_tosa_is_refused_by_its_number(nir, tmp_path):
    model = edited(tmp_path, "tosa", {"version": {"_major": 0, "_minor": 80, "_patch": 1}})
    assert "TOSA 0.80.1" in nir("inspect", model, status=2).stderr


def test_tosa_operators_come_in_any_order(nir, tmp_path):
    assert findings(nir, flat_files.save_cases(tmp_path / "m.tosa", CHAIN[::-1])) == ("ok", [])


def test_a_custom_operator_is_opaque(nir, tmp_path):
    model = edited(tmp_path, "tflite", {"operator_codes.0": {"builtin_code": "CUSTOM", "custom_code": "ABS"}})
    report = nir.json("inspect", model)
    assert (report["unsupported"], report["outputs"][1]["shape"]) == (["ABS"], [1, 3])
    nir("run", model, "--random", 1, status=2)
    for name in ("out.onnx", "out.tflite", "out.mlir"):
        assert '"t2" (ABS)' in nir("convert", model, tmp_path / name, status=2).stderr
        assert not (tmp_path / name).exists()


def test_weights_past_the_structure(nir, tmp_path):
    model = edited(tmp_path, "tflite", {"buffers.1": {"offset": 1000, "size": 12}})
    model.write_bytes(model.read_bytes().ljust(1000) + struct.pack("<3f", 10, 20, 30))
    np.save(tmp_path / "x.npy", X.value)
    nir("run", model, "--input", f"t0={tmp_path / 'x.npy'}", "--outputs", tmp_path, "--format", "npy")
    assert np.load(tmp_path / "output_0.npy").tolist() == [[11, 18, 33]]


def test_open_sizes_are_fixed_before_reading(nir, tmp_path):
    image = Tensor(np.zeros((1, 1, 2), np.int8), 0.5, is_input=True)
    mean = Case("MEAN", [image, np.int32([1])], Tensor(np.zeros((1, 2), np.int8), 0.5))
    model = edited(tmp_path, "tflite", {"G.tensors.0.shape_signature": [1, -1, 2]}, [mean])
    assert "--dim or --shape" in nir("run", model, "--random", 1, status=2).stderr
    assert nir.json("inspect", model, "--dim", "N=5")["inputs"][0]["shape"] == [1, 5, 2]
    nir("run", model, "--random", 1, "--dim", "N=5")


def test_a_transposed_convolution_takes_an_open_batch_from_its_input(nir, tmp_path):
    image = Tensor(np.zeros((1, 2, 2, 1), np.float32), is_input=True)
    shape, batch, wanted = (Tensor(np.zeros(count, np.int32)) for count in (4, 1, 4))
    operands, options = [wanted, np.ones((1, 2, 2, 1), np.float32), image], {"stride_h": 2, "stride_w": 2}
    cases = [
        Case("SHAPE", [image], shape, "Shape", {"out_type": "INT32"}),
        Case("SLICE", [shape, np.int32([0]), np.int32([1])], batch),
        Case("CONCATENATION", [batch, np.int32([4, 4, 1])], wanted),
        Case("TRANSPOSE_CONV", operands, np.zeros((1, 4, 4, 1), np.float32), "TransposeConv", options),
    ]
    model = edited(tmp_path, "tflite", {"G.tensors.0.shape_signature": [-1, 2, 2, 1]}, cases)
    images = np.arange(12, dtype=np.float32).reshape(3, 2, 2, 1)
    *_, result = run(nir, model, [images])
    assert np.array_equal(result, images.repeat(2, 1).repeat(2, 2))


def test_inexact_rounding_is_refused(nir, tmp_path):
    rescale = tosa_cases.GROUPS["rescaling"][1]
    inexact = dataclasses.replace(rescale, options=rescale.options | {"rounding_mode": "INEXACT_ROUND"})
    model = flat_files.save_cases(tmp_path / "m.tosa", [inexact])
    assert findings(nir, model) == ("unsupported", ["unsupported-feature"])


def test_an_empty_input_with_an_open_size_is_no_constant(nir, tmp_path):
    empty = Tensor(np.zeros((0, 1), np.float32), is_input=True)
    model = edited(tmp_path, "tflite", {"G.tensors.0.shape_signature": [0, -1]}, [Case("ABS", [empty], empty.value)])
    assert nir.json("inspect", model)["inputs"][0]["shape"] == [0, "N"]


def test_onnx_gets_a_warning_where_its_rounding_cannot_match(nir, tmp_path):
    def warnings(group):
        model = flat_files.save_cases(tmp_path / "m.tflite", tflite_cases.GROUPS[group][:1])
        return [found["code"] for found in nir.json("convert", model, tmp_path / "m.onnx")["warnings"]]

    assert (warnings("int8_products"), warnings("float_products")) == (["rounding-spelled-out"], [])


@pytest.mark.parametrize(("kind", "groups"), [("tflite", tflite_cases.GROUPS), ("tosa", tosa_cases.GROUPS)])
def test_cut_and_corrupt_files_end_in_a_diagnostic(nir, kind, groups, tmp_path):
    whole = flat_files.save_cases(tmp_path / f"whole.{kind}", groups["int8_products"]).read_bytes()
    dice = random.Random(0)
    for number in range(150):
        (tmp_path / f"cut{number}.{kind}").write_bytes(whole[: number * len(whole) // 150])
        place, value = 4 * dice.randrange(len(whole) // 4), dice.choice([-(2**31), -2, -1, 0, 1, 7, 2**31 - 1])
        (tmp_path / f"odd{number}.{kind}").write_bytes(whole[:place] + struct.pack("<i", value) + whole[place + 4 :])
    for model in nir.json("check", tmp_path, status=1)["models"]:
        assert model["status"] in (
            ["unreadable"] if "/cut" in model["path"] else ["ok", "invalid", "unsupported", "unreadable"]
        )
