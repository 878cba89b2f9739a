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


def test_extract_does_not_turn_an_equal_weight_into_the_input_too(nir, tmp_path):
    text = """<ir_version: 8, opset_import: ["": 13]>
    g (float[1] x) => (float[1] y) <float[1] a = {1}, float[1] b = {1}> { sum = Add(x, a)  y = Mul(sum, b) }"""
    onnx.save(onnx.parser.parse_model(text), tmp_path / "in.onnx")
    done = nir("convert", tmp_path / "in.onnx", tmp_path / "out.onnx", "--extract", "a..y", status=2)
    assert 'the equal weights "a", "b"' in done.stderr


def test_layers_before_a_cast_to_float8_are_not_fused(nir, tmp_path):
    text = """<ir_version: 9, opset_import: ["": 19]>
    g (float[2, 2] x, float[2] b) => (float8e4m3fn[2, 2] y) { p = MatMul(x, x)  s = Add(p, b)  y = Cast<to = 17>(s) }"""
    onnx.save(onnx.parser.parse_model(text), tmp_path / "in.onnx")
    nir("convert", tmp_path / "in.onnx", tmp_path / "out.onnx", "--simplify")
    assert [node.op_type for node in onnx.load(tmp_path / "out.onnx").graph.node] == ["MatMul", "Add", "Cast"]


def test_the_graphs_own_metadata_is_kept(nir, dense, tmp_path):
    model = onnx.load(dense)
    model.graph.doc_string = "one layer"
    model.graph.metadata_props.add(key="licence", value="MIT")
    onnx.save(model, dense)
    nir("convert", dense, tmp_path / "out.onnx", "--simplify")
    written = onnx.load(tmp_path / "out.onnx").graph
    assert (written.doc_string, written.metadata_props) == (model.graph.doc_string, model.graph.metadata_props)


@pytest.mark.parametrize(
    ("signature", "body", "shapes"),
    [
        ("(float[n,n] a) => (float[?,?] y)", "t = Transpose(a) s = Shape(a) y = Reshape(t, s)", [(2, 3)]),
        ("(float[n] a, float[n] b) => (float[?] y)", "s = Shape(b) y = Expand(a, s)", [(1,), (4,)]),
        ("(float[n] a, float[n] b) => (int64[1] y)", "s = Shape(a) t = Shape(b) y = Sub(s, t)", [(5,), (2,)]),
        ("(float[n,2] a, float[n,2] b) => (float[?,?] y)", "s = Shape(a) y = Expand(b, s)", [(3, 2), (1, 2)]),
    ],
)
def test_dimensions_of_one_name_may_differ_in_size(nir, tmp_path, signature, body, shapes):
    model, out = tmp_path / "in.onnx", tmp_path / "out.onnx"
    onnx.save(onnx.parser.parse_model(f'<ir_version: 8, opset_import: ["": 15]> g {signature} {{ {body} }}'), model)
    inputs = {name: np.arange(np.prod(shape)).reshape(shape) for name, shape in zip("ab", shapes, strict=False)}
    fixed = [word for name, x in inputs.items() for word in ("--shape", f"{name}={','.join(map(str, x.shape))}")]
    for options in (fixed, []):
        nir("convert", model, out, "--simplify", *options)
        np.testing.assert_array_equal(run(out, **inputs)[0], run(model, **inputs)[0], strict=True)
    assert onnx.load(out).graph.input == onnx.load(model).graph.input


def test_a_few_rounded_outputs_may_flip(nir, tmp_path):
    # The factor makes a whole step of what is a thousand float32 roundings.
    text = """<ir_version: 8, opset_import: ["": 17]> g (float[5000, 2] x) => (int32[5000, 2] y)
    <float[2, 2] w = {0.3, 0.7, -1.1, 0.9}, float[2] p = {0.37, 1.91}, float f = {10000}>
    { a = MatMul(x, w)  b = BatchNormalization(a, p, p, p, p)  c = Mul(b, f)  y = Cast<to = 6>(c) }"""
    onnx.save(onnx.parser.parse_model(text), tmp_path / "in.onnx")
    nir("convert", tmp_path / "in.onnx", tmp_path / "out.onnx", "--simplify")
    assert "BatchNormalization" not in [node.op_type for node in onnx.load(tmp_path / "out.onnx").graph.node]
