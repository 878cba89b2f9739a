"""ONNX models written as TFLite and as MLIR, held against what onnxruntime makes of the original."""

import re

import numpy as np
import onnx
import onnxruntime
import pytest
from onnx import helper, numpy_helper

from support import mlir_tools, zoo
from support.mlir_tools import needs_mlir
from support.replay import run

RANDOM = np.random.default_rng(0)
INPUTS = {"x": (2, 4, 7, 6), "line": (2, 4, 9), "matrix": (3, 4), "vector": (4,)}
INPUTS = {name: RANDOM.normal(0, 2, shape).astype(np.float32) for name, shape in INPUTS.items()}


def weights(*shape):
    return RANDOM.normal(0, 1, shape).astype(np.float32)


def step(op, *operands, **attributes):
    """An operand is an input's name, a constant, or another step."""
    return op, operands, attributes


def number(value):
    return np.float32(value)


def resize(mode, coordinates, **attributes):
    return step(
        "Resize", "x", "", "", [2, 4, 14, 9], mode=mode, coordinate_transformation_mode=coordinates, **attributes
    )


CONV = step("Conv", "x", weights(4, 4, 3, 3), weights(4), pads=[1, 1, 1, 1])
CODES = step("QuantizeLinear", "x", number(0.125), np.int8(3))
ACTIVATIONS = "Abs Ceil Cos Elu Exp Floor Gelu HardSigmoid HardSwish LeakyRelu Neg Reciprocal Relu Round Selu Sigmoid"
GROUPS = {
    "windows": [
        step("Conv", step("Add", step("Relu", CONV), step("Mul", CONV, weights(4, 1, 1))), weights(2, 4, 1, 1)),
        step("Conv", "x", weights(3, 4, 3, 2), strides=[3, 2], pads=[2, 0, 0, 1], dilations=[1, 2]),
        step("Conv", "x", weights(3, 4, 2, 3), strides=[2, 2], auto_pad="SAME_LOWER"),
        step("Conv", "x", weights(8, 1, 3, 3), weights(8), group=4, auto_pad="SAME_UPPER"),
        step("Conv", "x", weights(6, 2, 2, 2), weights(6), group=2),
        step("Conv", "line", weights(5, 4, 3), weights(5), strides=[2], pads=[1, 1]),
        step(
            "ConvTranspose",
            "x",
            weights(4, 3, 3, 3),
            weights(3),
            strides=[2, 2],
            pads=[1, 0, 1, 0],
            output_padding=[1, 1],
        ),
        step("MaxPool", "x", kernel_shape=[3, 3], strides=[2, 2], pads=[1, 1, 1, 1]),
        step("MaxPool", "x", kernel_shape=[2, 3], strides=[2, 2], ceil_mode=1),
        step("MaxPool", "line", kernel_shape=[2], strides=[2]),
        step("AveragePool", "x", kernel_shape=[3, 3], strides=[2, 2], pads=[1, 1, 1, 1]),
        step("AveragePool", "x", kernel_shape=[3, 3], pads=[1, 1, 1, 1], count_include_pad=1),
        step("GlobalAveragePool", CONV),
        step("GlobalMaxPool", "line"),
        step("Concat", CONV, step("Sigmoid", CONV), axis=1),
        step("BatchNormalization", CONV, weights(4), weights(4), weights(4), abs(weights(4))),
        resize("nearest", "asymmetric", nearest_mode="floor"),
        resize("nearest", "half_pixel"),
        resize("linear", "half_pixel"),
        resize("linear", "align_corners"),
        step("Resize", "line", "", np.float32([1, 1, 2]), mode="linear"),
    ],
    "arithmetic": [
        *(step(op, "x") for op in ACTIVATIONS.split()),
        *(step(op, "x", weights(6)) for op in ("Add", "Sub", "Mul", "Div", "Max", "Less", "LessOrEqual", "PRelu")),
        *(step(op, "x", axis=1) for op in ("Softmax", "LogSoftmax", "ArgMax")),
        *(step(op, "x", [0, -1], keepdims=0) for op in ("ReduceSum", "ReduceMean", "ReduceMax", "ReduceMin")),
        step("Softplus", "x"),
        step("Sqrt", "x"),
        *(step("Pow", "x", np.float32(exponent)) for exponent in (2, 3, -1, [0, 1, 0.5, 4, 5, -0.5])),
        step("Clip", "x", number(0), number(6)),
        step("Clip", "x", "", number(0.5)),
        step("Mean", "x", weights(6), weights(7, 1)),
        step("Where", step("Greater", "x", number(0)), "x", number(7)),
        step("Cast", "x", to=onnx.TensorProto.INT32),
        step("DequantizeLinear", CODES, number(0.125), np.int8(3)),
        step("LayerNormalization", "x", weights(6), weights(6)),
        step("InstanceNormalization", "x", weights(4), weights(4)),
        step("Gemm", "matrix", weights(5, 4), weights(5), transB=1),
        step("Gemm", "matrix", weights(3, 5), weights(4, 1), transA=1, alpha=0.5, beta=2.0),
        step("MatMul", "x", weights(6, 3)),
        step("MatMul", "matrix", "line"),
        step("MatMul", "matrix", "vector"),
    ],
    "movement": [
        step("Flatten", "x", axis=2),
        step("Reshape", "x", step("Concat", step("Shape", "x", end=1), [-1], axis=0)),
        step("Unsqueeze", step("Dropout", "x"), [1]),
        step("Transpose", "x"),
        step("Slice", "x", [1, -5], [3, 99], [1, 3]),
        step("Slice", "x", [-1], [-99], [2], [-3]),
        step("Gather", "x", [[-1, 0], [2, 2]], axis=2),
        *(step("Pad", "x", [0, 0, 2, 1, 0, 1, 0, 2], mode=mode) for mode in ("constant", "reflect", "edge")),
        step("Pad", "x", [0, 0, -2, 1, 0, 0, 1, -1], number(3)),
        step("Expand", "vector", [2, 3, 1]),
        step("Tile", "matrix", [2, 1]),
        step("DepthToSpace", "x", blocksize=2, mode="CRD"),
        step("SpaceToDepth", step("DepthToSpace", "x", blocksize=2), blocksize=2),
    ],
}


def save(path, steps, batch=None):
    nodes, constants = [], []

    def name_of(operand):
        if isinstance(operand, str):
            return operand
        if isinstance(operand, tuple):
            op, operands, attributes = operand
            names = [name_of(inner) for inner in operands]
            nodes.append(helper.make_node(op, names, [f"{op}{len(nodes)}"], **attributes))
            return nodes[-1].output[0]
        constants.append(numpy_helper.from_array(np.asarray(operand), f"w{len(constants)}"))
        return constants[-1].name

    outputs = [onnx.ValueInfoProto(name=name_of(one)) for one in steps]
    shapes = {name: [batch or len(x), *x.shape[1:]] if name == "x" else x.shape for name, x in INPUTS.items()}
    inputs = [helper.make_tensor_value_info(name, onnx.TensorProto.FLOAT, shape) for name, shape in shapes.items()]
    graph = helper.make_graph(nodes, "steps", inputs, outputs, constants)
    onnx.save(helper.make_model(graph, opset_imports=[helper.make_opsetid("", 21)], ir_version=10), path)
    return path


def assert_as_onnxruntime(results, model):
    session = onnxruntime.InferenceSession(model)
    for got, wanted, output in zip(results, session.run(None, INPUTS), session.get_outputs(), strict=True):
        np.testing.assert_allclose(got, wanted, 1e-5, 2e-5, err_msg=output.name, strict=True)


@pytest.mark.parametrize("group", GROUPS)
def test_as_tflite(nir, group, tmp_path):
    nir("convert", save(tmp_path / "m.onnx", GROUPS[group]), tmp_path / "m.tflite")
    assert_as_onnxruntime(run(nir, tmp_path / "m.tflite", INPUTS.values()), tmp_path / "m.onnx")


@needs_mlir
@pytest.mark.parametrize("group", GROUPS)
def test_as_mlir(nir, group, tmp_path):
    nir("convert", save(tmp_path / "m.onnx", GROUPS[group]), tmp_path / "m.mlir")
    assert_as_onnxruntime(mlir_tools.run(tmp_path / "m.mlir", INPUTS.values()), tmp_path / "m.onnx")


@needs_mlir
def test_powers_where_tosa_leaves_them_undefined(nir, tmp_path):
    numbers = np.float32([-np.inf, -3, -2, -1, -0.5, -0.0, 0, 0.5, 1, 2, np.inf, np.nan])
    text = "g (float[12,1] x, float[12] y) => (float[12,12] z) { z = Pow(x, y) }"
    nir("convert", zoo.save(zoo.model(text), tmp_path / "m.onnx"), tmp_path / "m.mlir")
    with np.errstate(all="ignore"):
        wanted = numbers[:, None] ** numbers
    np.testing.assert_allclose(mlir_tools.run(tmp_path / "m.mlir", [numbers[:, None], numbers])[0], wanted, 1e-6)

    # MLIR's runner calls C's pow, so what tosa.pow is given has to be looked at as well.
    module = (tmp_path / "m.mlir").read_text()
    operands = re.search(r"tosa.pow (%\d+), (%\d+)", module).groups()
    for name, lowest in zip(operands, (0, -np.inf), strict=True):
        (tmp_path / "m.mlir").write_text(re.sub(r"return %\d+", f"return {name}", module))
        (given,) = mlir_tools.run(tmp_path / "m.mlir", [numbers[:, None], numbers])
        assert ((lowest < given) & (given < np.inf)).all()


def test_transposes_between_layers_cancel(nir, tmp_path):
    nir("convert", save(tmp_path / "m.onnx", GROUPS["windows"][:1]), tmp_path / "m.tflite")
    assert nir.json("inspect", tmp_path / "m.tflite")["operators"]["TRANSPOSE"] == 2


def test_an_open_batch_stays_open(nir, tmp_path):
    flat = step("Reshape", CONV, step("Concat", step("Shape", "x", end=1), [-1], axis=0))
    model = save(tmp_path / "m.onnx", [step("Softmax", step("MatMul", flat, weights(168, 3)))], batch="batch")
    nir("convert", model, tmp_path / "m.tflite")
    assert nir.json("inspect", tmp_path / "m.tflite")["outputs"][0]["shape"] == ["N", 3]
    assert_as_onnxruntime(run(nir, tmp_path / "m.tflite", INPUTS.values()), model)
    nir("convert", model, tmp_path / "m.mlir")
    assert "tensor<?x3xf32>" in (tmp_path / "m.mlir").read_text()


@pytest.mark.parametrize("name", ["m.tflite", "m.mlir"])
def test_lists_every_node_in_the_way_and_writes_nothing(nir, name, tmp_path):
    model = save(tmp_path / "m.onnx", [step("Atan", step("Relu", step("Sinh", "x"))), step("Hardmax", "x")])
    lines = nir("convert", model, tmp_path / name, status=2).stderr.splitlines()
    assert [line.split('"')[1] for line in lines] == ["Sinh0", "Atan2", "Hardmax3"]
    assert list(tmp_path.iterdir()) == [model]


def test_warns_that_tosa_quantizes_by_a_reciprocal(nir, tmp_path):
    def warnings(scale):
        model = save(tmp_path / "m.onnx", [step("QuantizeLinear", "x", number(scale), np.int8(0))])
        return [found["code"] for found in nir.json("convert", model, tmp_path / "m.mlir")["warnings"]]

    assert (warnings(0.3), warnings(0.25)) == (["rounding-differs"], [])


def test_warns_where_a_quotient_is_rounded(nir, tmp_path):
    def warnings(last, divisor):
        model = save(tmp_path / "m.onnx", [step(last, step("Neg", step("Div", "x", number(divisor))))])
        return [found["code"] for found in nir.json("convert", model, tmp_path / "m.mlir")["warnings"]]

    assert np.floor(number(41) * (number(1) / number(41))) == 0
    assert (warnings("Floor", 41), warnings("Floor", 4), warnings("Relu", 41)) == (["rounding-differs"], [], [])


def test_a_sum_that_broadcasts_is_no_add_n(nir, tmp_path):
    model = save(tmp_path / "m.onnx", [step("Sum", "x", weights(6), weights(7, 1))])
    nir("convert", model, tmp_path / "m.tflite")
    assert nir.json("inspect", tmp_path / "m.tflite")["operators"] == {"ADD": 2}
    assert_as_onnxruntime(run(nir, tmp_path / "m.tflite", INPUTS.values()), model)


def test_outputs_of_one_value_keep_their_names(nir, tmp_path):
    model = save(tmp_path / "m.onnx", [step("Relu", "x"), step("Relu", "x"), step("Identity", "x")], batch="batch")
    names = ["Relu0", "Relu1", "Identity2"]
    nir("convert", model, tmp_path / "m.tflite")
    assert [output["name"] for output in nir.json("inspect", tmp_path / "m.tflite")["outputs"]] == names
    assert_as_onnxruntime(run(nir, tmp_path / "m.tflite", INPUTS.values()), model)
    nir("convert", model, tmp_path / "m.mlir")
    assert all(f'nir.name = "{name}"' in (tmp_path / "m.mlir").read_text() for name in names)


def test_tosa_has_no_empty_tensors(nir, tmp_path):
    model = zoo.save(zoo.model("g (float[0,2] x) => (float[0,2] y) { y = Relu(x) }"), tmp_path / "m.onnx")
    assert "TOSA cannot express" in nir("convert", model, tmp_path / "m.mlir", status=2).stderr
