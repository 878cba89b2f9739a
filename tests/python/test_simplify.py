"""`nir convert --simplify` and `--extract`, with onnxruntime as the judge."""

import numpy as np
import onnx
import onnxruntime
import pytest

DENSE = """
<ir_version: 8, opset_import: ["": 13]>
dense (float[N, 2] x) => (float[N, 2] y) <float[2, 2] w = {1, 2, 3, 4}, float[2] b = {-5, 6}> {
  same = Identity(x)
  flipped = Transpose(w)
  product = MatMul(same, flipped)
  sum = Add(product, b)
  y = Relu(sum)
}
"""


@pytest.fixture
def dense(tmp_path):
    onnx.save(onnx.parser.parse_model(DENSE), tmp_path / "dense.onnx")
    return tmp_path / "dense.onnx"


def run(model, **inputs):
    options = onnxruntime.SessionOptions()
    options.graph_optimization_level = onnxruntime.GraphOptimizationLevel.ORT_DISABLE_ALL
    return onnxruntime.InferenceSession(model, options).run(None, {k: np.float32(v) for k, v in inputs.items()})


def test_it_prints_a_table_and_writes_the_smaller_model(nir, dense, tmp_path):
    printed = nir("convert", dense, tmp_path / "out.onnx", "--simplify").stdout
    rows = [line.split() for line in printed.splitlines()]
    assert ["Gemm", "0", "1"] in rows
    assert ["All", "nodes", "5", "2"] in rows
    assert "3 sampled inputs" in printed
    assert run(tmp_path / "out.onnx", x=[[1, 1]])[0].tolist() == [[0, 13]]


def test_a_quantized_model_computes_the_same_bits(nir, root, tmp_path):
    model = root / "models/classifier_int8.onnx"
    report = nir.json("convert", model, tmp_path / "out.onnx", "--simplify")["simplified"]
    assert report["after"]["operators"]["DequantizeLinear"] == report["before"]["operators"]["DequantizeLinear"]
    readings = np.random.default_rng(0).random((1000, 4))
    np.testing.assert_array_equal(run(tmp_path / "out.onnx", readings=readings), run(model, readings=readings))


def test_extract_keeps_the_part_between_names(nir, dense, tmp_path):
    nir("convert", dense, tmp_path / "out.onnx", "--extract", "product..sum,y")
    assert [y.tolist() for y in run(tmp_path / "out.onnx", product=[[1, 1]])] == [[[-4, 7]], [[0, 7]]]


@pytest.mark.parametrize(("text", "message"), [("..ghost", 'no value named "ghost"'), ("x:y", "takes FROM..TO")])
def test_extract_explains_a_bad_range_and_writes_nothing(nir, dense, tmp_path, text, message):
    assert message in nir("convert", dense, tmp_path / "out.onnx", "--extract", text, status=2).stderr
    assert not (tmp_path / "out.onnx").exists()
