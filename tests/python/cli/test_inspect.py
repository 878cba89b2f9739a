import json
import subprocess
from xml.etree import ElementTree

import pytest
from onnx import helper

from support import small_models


def test_json_of_the_classifier(program, classifier):
    report = program("nir-inspect").json(classifier)
    assert report["inputs"] == [{"name": "readings", "dtype": "float32", "shape": ["N", 4]}]
    assert report["outputs"] == [{"name": "scores", "dtype": "float32", "shape": ["N", 3]}]
    assert (report["input_size"], report["output_size"]) == (None, None)
    assert report["operators"] == {"Gemm": 3, "Relu": 2}
    assert report["parameters"] == 5 * 24 + 25 * 24 + 25 * 3
    assert {"name": "relu1", "dtype": "float32", "shape": ["N", 24]} in report["values"]
    assert (report["verifiable"], report["obstacles"], report["unsupported"]) == (True, [], [])
    assert (report["diagnostics"], report["quantization"]) == ([], None)


@pytest.mark.parametrize("choice", ["--dim N=8", "--shape readings=8,4"])
def test_fixed_shapes_give_sizes(nir, classifier, choice):
    report = nir.json("inspect", *choice.split(), classifier)
    assert (report["input_size"], report["output_size"]) == (32, 24)
    assert report["multiply_adds"] == 8 * (4 * 24 + 24 * 24 + 24 * 3)


def test_summary_says_how_a_model_is_quantized(nir, root):
    assert "\nQuantized   int8 (QDQ)\n" in nir("inspect", root / "models/classifier_int8.onnx").stdout


def test_summary_of_a_wide_model_fits_a_screen(nir, tmp_path):
    nodes = [helper.make_node("Relu", [f"x{i}"], [f"y{i}"]) for i in range(100)]
    inputs = [small_models.tensor(f"x{i}", [2]) for i in range(100)]
    text = nir("inspect", small_models.save(tmp_path / "m.onnx", nodes, inputs, [f"y{i}" for i in range(100)])).stdout
    assert len(text.splitlines()) <= 24
    assert text.count("and 95 more") == 2


def test_faults_go_to_stderr_and_the_model_is_still_shown(nir, root):
    done = nir("inspect", root / "models/broken.onnx", "--nodes", status=1)
    assert 'node "fc2" (MatMul): inner dimensions differ: float32[N,50] and float32[64,10]' in done.stderr
    assert "invalid: 3 errors" in done.stdout
    assert "MatMul(relu, fc2.weight)  <- invalid" in done.stdout


def test_unknown_operator_is_no_failure(nir, tmp_path):
    model = small_models.from_text(tmp_path / "m.onnx", "g (float[2] x) => (float[2] y) { y = acme.Wobble(x) }")
    report = nir.json("inspect", model)
    assert (report["unsupported"], report["verifiable"]) == (["acme.Wobble"], False)
    assert "Unknown     1 acme.Wobble" in nir("inspect", model).stdout


def test_obstacle_is_named(nir, tmp_path):
    model = small_models.from_text(tmp_path / "m.onnx", "g (float[2] x) => (float[2] y) { y = RandomNormalLike(x) }")
    report = nir.json("inspect", model)
    assert not report["verifiable"]
    assert [obstacle["op"] for obstacle in report["obstacles"]] == ["RandomNormalLike"]


BRANCHING = """g (bool c, float[2] x) => (float[2] y) {
    y = If <then_branch = a () => (float[2] p) { p = Relu(x) }, else_branch = b () => (float[2] q) { q = Neg(x) }> (c)
}"""


def test_nodes_lists_bodies(nir, tmp_path):
    text = nir("inspect", small_models.from_text(tmp_path / "m.onnx", BRANCHING), "--nodes").stdout
    assert "\n  then_branch:\n    p  float32[2]  Relu(x)\n" in text
    assert "\n    return q\n" in text


def laid_out(nir, model, language):
    nir("inspect", model, "--dot", model.with_suffix(".dot"))
    return subprocess.check_output(["dot", f"-T{language}", model.with_suffix(".dot")])


def test_dot_joins_bodies_to_what_they_capture(nir, tmp_path):
    layout = json.loads(laid_out(nir, small_models.from_text(tmp_path / "m.onnx", BRANCHING), "json"))
    titles = [found["label"].split("\\n")[0] for found in layout["objects"]]
    edges = {f"{titles[edge['tail']]}>{titles[edge['head']]}" for edge in layout["edges"]}
    assert edges == {"x>Relu", "x>Neg", "Relu>If", "Neg>If", "c>If", "If>y"}


@pytest.mark.parametrize("option", ["--dot", "--html"])
def test_a_drawing_does_not_replace_another_model(nir, classifier, tmp_path, option):
    other = tmp_path / "other.onnx"
    other.write_bytes(classifier.read_bytes())
    assert "would replace" in nir("inspect", option, other, classifier, status=2).stderr
    assert other.read_bytes() == classifier.read_bytes()


def test_hostile_names_stay_text(nir, tmp_path):
    model = small_models.hostile(tmp_path / "m.onnx")
    done = nir("inspect", model, "--nodes")
    assert "\\x1b[31mred" in done.stdout
    assert not set(done.stdout + done.stderr) & set("\x1b\x07\u202e")
    assert nir.json("inspect", model)["outputs"][1]["name"] == small_models.HOSTILE_NAMES[-1] + "."
    drawn = set(ElementTree.fromstring(laid_out(nir, model, "svg")).itertext())
    assert drawn >= set(small_models.HOSTILE_NAMES[:-1])


def test_json_survives_a_name_that_is_no_utf8(nir, classifier, tmp_path):
    (tmp_path / "m.onnx").write_bytes(classifier.read_bytes().replace(b"readings", b"read\xff\xfegs"))
    assert nir.json("inspect", tmp_path / "m.onnx")["inputs"][0]["name"] == "read\ufffd\ufffdgs"


@pytest.mark.parametrize("option", ["--dot", "--html"])
def test_drawing_never_replaces_the_model(nir, classifier, tmp_path, option):
    model = tmp_path / "m.onnx"
    model.write_bytes(classifier.read_bytes())
    assert "would replace" in nir("inspect", model, option, model, status=2).stderr
    assert model.read_bytes() == classifier.read_bytes()
