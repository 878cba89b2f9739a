"""The operators of ai.onnx.ml against onnxruntime, and those of QONNX against their formulas."""

import numpy as np
import onnx
import pytest
from harness import assert_same, differential, run_nir, run_onnxruntime
from onnx import TensorProto, helper, numpy_helper
from random_graph import RandomGraph

from support import classical, small_models


@pytest.mark.parametrize("generate", classical.RUN_BY_ONNXRUNTIME)
def test_agrees_with_onnxruntime(nir, tmp_path, generate):
    differential([17], cases=30)(generate)(nir, tmp_path)


@pytest.mark.parametrize("generate", classical.RUN_BY_ONNXRUNTIME)
def test_is_written_as_it_was_read(nir, tmp_path, generate):
    graph = RandomGraph("written", [17])
    generate(graph)
    model = graph.model(symbolic=False)
    onnx.save(model, tmp_path / "in.onnx")
    nir("convert", tmp_path / "in.onnx", tmp_path / "out.onnx")
    written = run_onnxruntime(onnx.load(tmp_path / "out.onnx"), graph.feeds)
    for got, expected in zip(written, run_onnxruntime(model, graph.feeds), strict=True):
        np.testing.assert_array_equal(got, expected)


FLOATS = {3: np.float32(1.5), 0: np.float32(-2.25), 1: np.float32(7)}


@pytest.mark.parametrize(
    ("op", "attributes", "given"),
    [
        ("DictVectorizer", {"int64_vocabulary": [1, 2, 3]}, FLOATS),
        ("DictVectorizer", {"string_vocabulary": ["b", "x", "a"]}, {"a": np.float32(1), "b": np.float32(2)}),
        ("CastMap", {}, FLOATS),
        ("CastMap", {"cast_to": "TO_INT64", "map_form": "SPARSE", "max_map": 5}, FLOATS),
        ("CastMap", {"cast_to": "TO_STRING", "map_form": "SPARSE", "max_map": 3}, FLOATS),
    ],
)
def test_maps(nir, tmp_path, op, attributes, given):
    key = TensorProto.STRING if "a" in given else TensorProto.INT64
    declared = helper.make_map_type_proto(key, helper.make_tensor_type_proto(TensorProto.FLOAT, []))
    nodes = [helper.make_node(op, ["x"], ["y"], domain=classical.ML, **attributes)]
    path = small_models.save(
        tmp_path / "m.onnx", nodes, [helper.make_value_info("x", declared)], ["y"], {classical.ML: 1}
    )
    keys = [name.encode() if isinstance(name, str) else name for name in given]
    values = numpy_helper.from_list([np.array(value) for value in given.values()])
    (tmp_path / "input_0.pb").write_bytes(helper.make_map("x", key, keys, values).SerializeToString())
    nir("run", path, "--inputs", tmp_path, "--outputs", tmp_path)
    [expected] = run_onnxruntime(onnx.load(path), {"x": {name: float(value) for name, value in given.items()}})
    assert_same("y", numpy_helper.to_array(onnx.load_tensor(tmp_path / "output_0.pb")), expected, {})


ROUND = {
    "ROUND": np.round,
    "HALF_EVEN": np.round,
    "CEIL": np.ceil,
    "FLOOR": np.floor,
    "UP": lambda x: np.where(x < 0, np.floor(x), np.ceil(x)),
    "DOWN": np.trunc,
    "HALF_UP": lambda x: np.where(x % 1 == 0.5, ROUND["UP"](x), np.round(x)),
    "HALF_DOWN": lambda x: np.where(x % 1 == 0.5, np.trunc(x), np.round(x)),
}


def nearest_code(x, bits, signed, narrow, rounding_mode="ROUND"):
    low, high = (narrow - 2 ** (bits - 1), 2 ** (bits - 1) - 1) if signed else (0, 2**bits - 1 - narrow)
    return ROUND[rounding_mode.upper()](np.clip(x, low, high))


def quant(x, scale, zero, bits, **code):
    exact = x / scale + zero
    is_bipolar = bits == 1 and code["signed"]
    return ((np.where(exact >= 0, 1, -1) if is_bipolar else nearest_code(exact, bits, **code)) - zero) * scale


def trunc(x, scale, zero, bits_before, *after, **code):
    whole = np.round(x / scale + zero)
    if len(after) == 1:
        return (ROUND[code["rounding_mode"].upper()](whole / 2 ** (bits_before - after[0])) - zero) * scale
    step = after[0] / scale
    return (nearest_code(whole / step, after[1], **code) - zero / step) * after[0]


def multi_threshold(x, thresholds, out_dtype, out_scale=1, out_bias=0, data_layout="NCHW"):
    by_channel = thresholds[:, None, None, :] if data_layout == "NCHW" else thresholds
    return out_scale * (x[..., None] >= by_channel).sum(-1) + out_bias


FORMULAS = {
    "Quant": quant,
    "IntQuant": quant,
    "BipolarQuant": lambda x, scale: np.where(x >= 0, scale, -scale),
    "Trunc": trunc,
    "MultiThreshold": multi_threshold,
}


def test_quantizers_follow_their_formulas(nir, tmp_path):
    for case in range(30):
        graph = RandomGraph(case, [13])
        classical.quantizers(graph)
        model, values = graph.model(symbolic=case % 3 == 0), graph.feeds | graph.constants
        for node, got in zip(graph.nodes, run_nir(nir, model, graph.feeds, tmp_path / str(case)), strict=True):
            attributes = {a.name: a.s.decode() or helper.get_attribute_value(a) for a in node.attribute}
            expected = FORMULAS[node.op_type](*(values[name] for name in node.input), **attributes)
            np.testing.assert_array_equal(got, expected, err_msg=str(node))


def test_qonnx_needs_no_import(nir, tmp_path):
    nodes = [helper.make_node("BipolarQuant", ["x", "x"], ["y"], domain="onnx.brevitas")]
    path = small_models.save(tmp_path / "m.onnx", nodes, [small_models.tensor("x", [2])], ["y"])
    [warning] = nir.json("inspect", path)["diagnostics"]
    assert (warning["severity"], warning["code"]) == ("warning", "missing-opset")
    nir("convert", path, tmp_path / "out.onnx")
    assert "qonnx.custom_op.general" in [opset.domain for opset in onnx.load(tmp_path / "out.onnx").opset_import]
