"""The Python package: reading, showing, running, writing and checking."""

import ast
import pickle
import subprocess
import sys
import xml.etree.ElementTree as ET
from concurrent.futures import ThreadPoolExecutor

import ml_dtypes
import numpy as np
import onnx
import onnxruntime
import pytest
from nanobind.stubgen import StubGen

import nir_onnx
from support import small_models, zoo

READINGS = np.array([[0.9, 0.2, 0.3, 0.4], [0.1, 0.9, 0.2, 0.3]], np.float32)


@pytest.mark.parametrize("form", [str, lambda path: path, lambda path: path.read_bytes(), onnx.load, nir_onnx.load])
def test_a_model_in_any_form_runs_as_in_onnxruntime(classifier, form):
    expected = onnxruntime.InferenceSession(classifier).run(None, {"readings": READINGS})[0]
    np.testing.assert_allclose(nir_onnx.run(form(classifier), READINGS)["scores"], expected, rtol=1e-5)
    assert nir_onnx.check(form(classifier))[0].status == "ok"


def test_a_loaded_model_is_checked_as_its_file_is(root, classifier, tmp_path):
    nir_onnx.save(classifier, tmp_path / "m.tflite")
    unknown = zoo.model("g (float[2] x) => (float[2] y) { y = acme.Odd(x) }")
    for path in (root / "models/broken.onnx", tmp_path / "m.tflite", zoo.save(unknown, tmp_path / "odd.onnx")):
        assert nir_onnx.check(nir_onnx.load(path, keep_faulty=True)) == nir_onnx.check(path)


def test_inspect_says_what_the_program_says(nir, root):
    for path in (root / "models/convnet.onnx", root / "models/broken.onnx"):
        assert nir_onnx.inspect(path) == nir.json("inspect", path, status=None)
        assert str(nir_onnx.load(path, keep_faulty=True)) == nir("inspect", path, status=None).stdout.rstrip()


def test_the_graph_has_typed_nodes_and_weights(classifier):
    model = nir_onnx.load(classifier, dims={"N": 2})
    assert repr(model).endswith("('readings': float32[2,4]) -> ('scores': float32[2,3])>")
    gemm = next(node for node in model.graph.nodes if node.op == "Gemm")
    assert gemm.inputs[0] is model.graph.inputs["readings"]
    assert (gemm.attributes["alpha"], gemm.outputs[0].shape) == (1, (2, 24))
    stored = next(tensor for tensor in onnx.load(classifier).graph.initializer if tensor.name == gemm.inputs[1].name)
    weights = gemm.inputs[1].constant
    del model, gemm
    np.testing.assert_array_equal(weights, onnx.numpy_helper.to_array(stored))
    assert not weights.flags.writeable


def test_inner_values_and_float64(classifier):
    model = nir_onnx.load(classifier)
    relu = next(node for node in model.graph.nodes if node.op == "Relu")
    names = [relu.inputs[0].name, relu.outputs[0].name]
    before, after = nir_onnx.run(model, {"readings": READINGS.tolist()}, outputs=names, precision="float64").values()
    assert before.dtype == np.float64
    np.testing.assert_array_equal(after, np.maximum(before, 0))


@pytest.mark.parametrize(
    "array",
    [
        np.arange(12, dtype=">i4").reshape(3, 4).T[::-1],
        np.array([-8, 7], ml_dtypes.int4),
        np.array([1.5, -3], ml_dtypes.bfloat16),
        np.array(["größe", "a\0b"], object),
        np.array(True),
        np.zeros((0, 3), np.float16),
    ],
    ids=lambda array: array.dtype.name,
)
def test_arrays_of_any_type_and_layout_pass_through(tmp_path, array):
    element = onnx.helper.np_dtype_to_tensor_dtype(array.dtype.newbyteorder("="))
    result = nir_onnx.run(small_models.identity(tmp_path / "model.onnx", element), array)["y"]
    assert (result.shape, result.dtype.name, result.tolist()) == (array.shape, array.dtype.name, array.tolist())


def test_an_error_carries_every_diagnostic(root):
    with pytest.raises(nir_onnx.InvalidModelError) as raised:
        nir_onnx.load(root / "models/broken.onnx")
    found = [(diagnostic.node, diagnostic.code) for diagnostic in raised.value.diagnostics]
    assert found == [("fc2", "shape-mismatch"), ("shift", "type-mismatch"), ("skip", "undefined-value")]
    assert pickle.loads(pickle.dumps(raised.value)).diagnostics == raised.value.diagnostics


@pytest.mark.parametrize(
    ("call", "error", "message"),
    [
        (lambda model: nir_onnx.load(model.with_name("missing.onnx")), nir_onnx.UnreadableError, "missing.onnx"),
        (lambda model: nir_onnx.run(model, READINGS.astype(float)), nir_onnx.UsageError, "float64"),
        (lambda model: nir_onnx.run(model, {"x": READINGS}), nir_onnx.UsageError, "readings"),
        (lambda model: nir_onnx.run(model, READINGS, outputs=["nothing"]), nir_onnx.UsageError, "nothing"),
        (lambda model: nir_onnx.run(model.with_name("broken.onnx")), nir_onnx.InvalidModelError, "fc2"),
        (lambda model: nir_onnx.load(7), TypeError, "not int"),
    ],
)
def test_a_mistake_is_named(classifier, call, error, message):
    with pytest.raises(error, match=message):
        call(classifier)


def test_simplify_and_save(tmp_path):
    model = zoo.model(
        "g (float[3] x) => (float[3] y) { s = Add(a, a)  i = Identity(x)  y = Mul(i, s) }", a=zoo.floats(2)
    )
    simple = nir_onnx.simplify(model)
    assert nir_onnx.inspect(simple)["operators"] == {"Mul": 1}
    nir_onnx.save(simple, tmp_path / "simple.onnx", opset=17)
    assert (tmp_path / "simple.onnx").read_bytes() == simple.to_bytes(opset=17)
    session = onnxruntime.InferenceSession(tmp_path / "simple.onnx")
    assert session.run(None, {"x": zoo.floats(1, 2, 3)})[0].tolist() == [4, 8, 12]


def test_check_takes_a_folder(nir, root):
    expected = nir.json("check", root / "models", status=1)["models"]
    assert nir_onnx.check(root / "models") == [nir_onnx.CheckResult.from_json(entry) for entry in expected]


def test_a_notebook_gets_a_drawing_in_which_names_stay_text(tmp_path):
    drawing = ET.fromstring(nir_onnx.load(small_models.hostile(tmp_path / "model.onnx"), keep_faulty=True)._repr_svg_())
    assert not [element for element in drawing.iter() if element.tag.endswith(("script", "img"))]
    assert "größe 名前" in "".join(drawing.itertext())
    assert nir_onnx.load(small_models.residual_chain(tmp_path / "large.onnx", 200))._repr_svg_() is None


def test_threads_can_share_an_evaluator(classifier):
    evaluator = nir_onnx.Evaluator(classifier)
    batches = [READINGS * scale for scale in np.arange(32, dtype=np.float32)]
    with ThreadPoolExecutor(4) as pool:
        for batch, result in zip(batches, pool.map(evaluator, batches), strict=True):
            np.testing.assert_array_equal(result["scores"], evaluator(batch)["scores"])


# Another thread sends the signal, which it could not do if the call held the GIL. The process can only end once the
# work has really stopped.
INTERRUPTED = """
import os, signal, sys, threading
import nir_onnx
signal.signal(signal.SIGINT, signal.default_int_handler)
evaluator = nir_onnx.Evaluator(sys.argv[1])
for call in [lambda: evaluator([1]), lambda: evaluator([1]), lambda: nir_onnx.check(sys.argv[1], run=True)]:
    threading.Timer(0.2, os.kill, [os.getpid(), signal.SIGINT]).start()
    try:
        call()
    except KeyboardInterrupt:
        print("interrupted")
"""


def test_ctrl_c_ends_an_endless_run(tmp_path):
    path = zoo.save(zoo.ENDLESS, tmp_path / "endless.onnx")
    done = subprocess.run([sys.executable, "-c", INTERRUPTED, path], capture_output=True, text=True, timeout=120)
    assert (done.stdout, done.stderr) == ("interrupted\n" * 3, "")


def test_the_stub_is_up_to_date(root):
    """CONTRIBUTING.md says how to write it anew."""
    generator = StubGen(nir_onnx._core, include_docstrings=False)
    generator.put(nir_onnx._core)

    def declarations(text):
        return [ast.dump(node) for node in ast.parse(text).body if not isinstance(node, ast.Import | ast.ImportFrom)]

    assert declarations((root / "python/nir_onnx/_core.pyi").read_text()) == declarations(generator.get())


@pytest.mark.parametrize("given", [[300], [2**70], [1.5], ["a"], [None], [[1], [1, 2]]])
def test_a_list_that_the_input_cannot_hold_is_refused(tmp_path, given):
    model = small_models.identity(tmp_path / "m.onnx", onnx.TensorProto.INT8)
    with pytest.raises(nir_onnx.UsageError, match="int8 cannot hold"):
        nir_onnx.run(model, given)


def test_the_gate_is_that_of_the_command_line(nir, root, tmp_path, monkeypatch):
    monkeypatch.chdir(root)
    nir("check", "models", "--results", tmp_path / "r.jsonl", "--sarif", tmp_path / "r.sarif", cwd=root, status=1)
    results = nir_onnx.check("models")
    assert sorted(nir_onnx.read_check_results(tmp_path / "r.jsonl"), key=lambda result: result.path) == results
    assert [result.path for result in results if nir_onnx.Gate().fails(result)] == ["models/broken.onnx"]
    assert not any(map(nir_onnx.Gate(baseline=tmp_path / "r.jsonl").fails, results))
    assert nir_onnx.Gate().to_sarif(results) == (tmp_path / "r.sarif").read_text()


def test_check_takes_shapes(classifier, tmp_path):
    (tmp_path / "shapes.json").write_text('{"*/classifier.onnx": {"dims": {"N": 5}}}')
    for options, size in ({"dims": {"N": 3}}, 3), ({"dims": {"N": 3}, "shapes_file": tmp_path / "shapes.json"}, 5):
        (result,) = nir_onnx.check(classifier, run=True, **options)
        assert [note.message for note in result.diagnostics] == [f"it is checked with N={size}"]


def test_the_page_takes_bounds_and_an_unknown_operator_has_attributes(tmp_path):
    model = nir_onnx.load(small_models.from_text(tmp_path / "m.onnx", "g (float[2] x) => (float[2] y) { y = Neg(x) }"))
    assert '"widest":' not in model.to_html()
    assert '{"lower":"-3","upper":"0","widest":2.0}' in model.to_html({"y": nir_onnx.Box([-3, -1], [-1, 0])})
    odd = small_models.from_text(
        tmp_path / "odd.onnx", "g (float[2] x) => (float[2] y) { y = acme.Odd<gain = 2.5>(x) }"
    )
    assert nir_onnx.load(odd, keep_faulty=True).graph.nodes[-1].attributes == {"gain": 2.5}
