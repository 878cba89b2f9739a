"""What a file says beside its function is written again, or else a warning names it."""

import numpy as np
import onnx
import pytest
from onnx import helper, numpy_helper

import nir_onnx
from support import flat_files, zoo


def annotated():
    model = zoo.model(
        "g (float[N,3] x) => (float[N,3] y) { same = Identity(x) h = Relu(same) y = Neg(h) }",
        x_scale=np.float32(0.5),
        h_scale=np.float32(0.5),
        same_scale=np.float32(0.25),
    )
    graph = model.graph
    graph.value_info.append(helper.make_tensor_value_info("h", onnx.TensorProto.FLOAT, ["N", 3], "the features"))
    for value in (graph.input[0], graph.value_info[0], graph.output[0]):
        value.type.denotation = "TENSOR"
        value.type.tensor_type.shape.dim[0].denotation = "DATA_BATCH"
    for name in ("x", "h"):
        annotation = graph.quantization_annotation.add(tensor_name=name)
        annotation.quant_parameter_tensor_names.add(key="SCALE_TENSOR", value=f"{name}_scale")
    return model


@pytest.fixture
def convert(nir, tmp_path):
    def run(model, *options, name="out.onnx"):
        onnx.save(model, tmp_path / "in.onnx")
        warnings = nir.json("convert", tmp_path / "in.onnx", tmp_path / name, *options)["warnings"]
        return tmp_path / name, " ".join(found["message"] for found in warnings if found["code"] == "not-written")

    return run


@pytest.mark.parametrize("options", [[], ["--simplify"], ["--dim", "N=2"], ["--opset", "14"]])
def test_denotations_and_quantization_annotations_are_kept(convert, options):
    path, warnings = convert(annotated(), *options)
    onnx.checker.check_model(path, full_check=True)
    graph = onnx.load(path).graph
    for value in (graph.input[0], graph.value_info[0], graph.output[0]):
        assert value.type.denotation == "TENSOR"
        assert [dim.denotation for dim in value.type.tensor_type.shape.dim] == ["DATA_BATCH", ""]
    assert graph.value_info[0].doc_string == "the features"
    assert graph.quantization_annotation == annotated().graph.quantization_annotation
    weights = {weight.name: numpy_helper.to_array(weight) for weight in graph.initializer}
    assert weights["x_scale"] == weights["h_scale"] == 0.5
    assert not warnings


def test_an_annotation_of_a_value_that_is_gone_is_reported(convert):
    path, warnings = convert(annotated(), "--extract", "h..y")
    assert 'annotation of "x"' in warnings
    assert [annotation.tensor_name for annotation in onnx.load(path).graph.quantization_annotation] == ["h"]


@pytest.mark.parametrize("name", ["out.onnxtxt", "out.tflite", "out.mlir"])
def test_other_formats_say_what_they_lack(convert, name):
    warnings = convert(annotated(), "--dim", "N=1", name=name)[1]
    assert all(lost in warnings for lost in ("denotations", "quantization annotations", "doc strings"))


def test_what_nir_has_no_place_for_is_reported(convert, tmp_path):
    model = zoo.model("""g (bool c, float[1] x) => (float[1] y) {
      y = If<then_branch = a () => (float[1] p) { p = Neg(x) },
             else_branch = b () => (float[1] q) { q = Abs(x) }>(c) }""")
    assert not convert(model)[1]
    model.training_info.add()
    model.configuration.add(name="two", num_devices=2)
    model.graph.node[0].attribute[0].doc_string = "if it is true"
    model.graph.node[0].attribute[0].g.node[0].doc_string = "negates"
    warnings = convert(model)[1]
    assert all(lost in warnings for lost in ("training", "device", "subgraphs", "attributes"))
    with pytest.warns(nir_onnx.ModelWarning, match="training information"):
        nir_onnx.save(model, tmp_path / "saved.onnx")
    with pytest.warns(nir_onnx.ModelWarning, match="training information"):
        nir_onnx.load(model).to_bytes()


def test_an_input_that_becomes_a_weight_is_reported(convert):
    model = zoo.model("g (float[1] x, float[1] gain) => (float[1] y) { y = Mul(x, gain) }", gain=np.float32([2]))
    assert not convert(model)[1]
    assert "default values" in convert(model, "--simplify")[1]


def test_so_are_the_signatures_and_metadata_of_tflite(nir, tmp_path):
    x = flat_files.Tensor(np.float32([1]), is_input=True)
    document = flat_files.tflite_document([flat_files.Case("RELU", [x], np.float32([1]))])
    source = flat_files.save(tmp_path / "in.tflite", document | {"metadata": [{}], "signature_defs": [{}]})
    for name in ("out.tflite", "out.onnx"):
        assert "TFLite's signatures; TFLite's metadata" in nir("convert", source, tmp_path / name).stderr
