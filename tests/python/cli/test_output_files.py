"""No output replaces an input, none that cannot be written is found late, and none stays behind."""

import os
import shutil
from pathlib import Path

import numpy as np
import onnx
import pytest

from support import zoo


@pytest.fixture
def folder(root, tmp_path, monkeypatch):
    shutil.copy(root / "models/classifier.onnx", tmp_path / "m.onnx")
    monkeypatch.chdir(tmp_path)
    return tmp_path


def contents(folder):
    return {path: path.read_bytes() for path in folder.rglob("*") if path.is_file()}


def names(folder):
    return sorted(path.name for path in Path(folder).iterdir())


def with_external_weights(path, location):
    model = zoo.model("g (float[2] x) => (float[2] y) { y = Mul(x, w) }", w=zoo.floats(2, 3))
    onnx.save(model, path, save_as_external_data=True, location=location, size_threshold=0)


def weights_of(path):
    return onnx.numpy_helper.to_array(onnx.load(path).graph.initializer[0]).tolist()


@pytest.mark.parametrize("target", ["m.onnx", "./m.onnx", "symbolic.onnx", "hard.onnx"])
@pytest.mark.parametrize("change", ["--simplify", "--dim N=1", "--shape readings=1,4", "--opset 21"])
def test_convert_does_not_replace_its_input_with_another_model(nir, folder, target, change):
    (folder / "symbolic.onnx").symlink_to("m.onnx")
    (folder / "hard.onnx").hardlink_to("m.onnx")
    before = contents(folder)
    assert "another file than IN" in nir("convert", "m.onnx", target, *change.split(), status=2).stderr
    assert contents(folder) == before


@pytest.mark.parametrize("link", ["m.tflite", "m.onnxtxt", "m.mlir"])
def test_convert_does_not_change_its_inputs_format_through_a_link(nir, folder, link):
    (folder / link).symlink_to("m.onnx")
    assert "format would change" in nir("convert", "m.onnx", link, status=2).stderr


def test_convert_does_not_replace_the_weights_of_its_input(nir, folder):
    with_external_weights("a.onnx", "weights.onnx")
    assert "this command reads" in nir("convert", "a.onnx", "weights.onnx", status=2).stderr
    assert weights_of("a.onnx") == [2, 3]


@pytest.mark.parametrize("source", ["m.onnx", "out.onnx"])
def test_convert_removes_the_weights_of_the_model_that_it_replaces(nir, folder, source):
    with_external_weights("out.onnx", "out.onnx.data")
    nir("convert", source, "out.onnx")
    assert names(folder) == ["m.onnx", "out.onnx"]
    assert source == "m.onnx" or weights_of("out.onnx") == [2, 3]


@pytest.mark.parametrize(("copy", "source"), [("copy.onnx", "m.onnx"), ("copy.bak", "copy.bak")])
def test_convert_keeps_weights_that_a_copy_still_needs(nir, folder, copy, source):
    with_external_weights("out.onnx", "out.onnx.data")
    shutil.copy("out.onnx", copy)
    nir("convert", source, "out.onnx")
    assert weights_of(copy) == [2, 3]


@pytest.mark.parametrize(
    "words",
    [
        "check pipe --csv PLACE.csv",
        "check pipe --html PLACE.html",
        "check pipe --junit PLACE.xml",
        "check pipe --results PLACE.jsonl",
        "verify --instances pipe --csv PLACE.csv",
        "bounds pipe --range 0:1 --html PLACE.html",
        "compare pipe pipe --html PLACE.html",
        "inspect pipe --dot PLACE.dot",
        "convert pipe PLACE.onnx",
        "run endless.onnx --random 1 --outputs PLACE",
    ],
)
@pytest.mark.parametrize("place", ["/proc/out", "n" * 300, "link"], ids=["no new files", "long name", "dangling link"])
def test_an_unwritable_output_is_found_before_the_work(nir, folder, words, place):
    """The work would never end. Permissions would not stop root."""
    os.mkfifo("pipe")
    zoo.save(zoo.ENDLESS, folder / "endless.onnx")
    *words, output = words.replace("PLACE", place).split()
    if place == "link":
        Path(output).symlink_to("missing/out")
    assert "cannot write" in nir(*words, output, status=2, timeout=60).stderr


def test_a_link_to_a_new_file_is_written_through(nir, folder):
    Path("link.csv").symlink_to("table.csv")
    assert "cannot both" in nir("check", "m.onnx", "--csv", "link.csv", "--results", "table.csv", status=2).stderr
    nir("check", "m.onnx", "--csv", "link.csv")
    assert Path("table.csv").read_text().startswith("path,status")


def test_a_report_that_fails_does_not_cost_the_others(nir, folder):
    with Path("/dev/full").open("w") as full:
        nir("check", "m.onnx", "--html", "/dev/full", "--csv", "table.csv", stdout=full, status=2)
    assert '"m.onnx",ok' in Path("table.csv").read_text()


def test_a_run_leaves_no_output_of_an_earlier_one(nir, folder):
    zoo.save(zoo.model("g (float[1] x) => (float[1] y, float[1] z) { y = Neg(x) z = Abs(x) }"), folder / "two.onnx")
    nir("run", "two.onnx", "--random", 1, "--outputs", "out")
    Path("out/output_notes.pb").touch()
    nir("run", "m.onnx", "--random", 1, "--outputs", "out")
    assert names("out") == ["output_0.pb", "output_notes.pb"]
    nir("run", "m.onnx", "--random", 1, "--outputs", "out", "--format", "npy")
    assert names("out") == ["output_0.npy", "output_notes.pb"]


def test_a_run_removes_neither_an_input_nor_test_data(nir, folder):
    Path("out").mkdir()
    np.save("out/output_1.npy", np.ones((1, 4), np.float32))
    nir("run", "m.onnx", "--input", "out/output_1.npy", "--outputs", "out")
    assert names("out") == ["output_0.pb", "output_1.npy"]
    zoo.save(zoo.HEALTHY, folder / "h/model.onnx", zoo.HEALTHY_DATA)
    nir("run", "h/model.onnx", "--inputs", "h/test_data_set_0", "--outputs", "h/test_data_set_0", "--format", "npy")
    assert names("h/test_data_set_0") == ["input_0.pb", "output_0.npy", "output_0.pb"]


def test_a_run_writes_all_outputs_or_none(nir, folder):
    text = "g (float[1] x) => (float[1] y, seq(float[1]) z) { y = Neg(x) z = SequenceConstruct(x) }"
    zoo.save(zoo.model(text), folder / "two.onnx")
    nir("run", "m.onnx", "--random", 1, "--outputs", "out", "--format", "npy")
    before = contents(folder)
    nir("run", "two.onnx", "--random", 1, "--outputs", "out", "--format", "npy", status=2)
    assert contents(folder) == before


def test_no_counterexample_outlives_a_proof(nir, folder):
    zoo.save(zoo.model("g (float[1] x) => (float[1] y) { y = Relu(x) }"), folder / "relu.onnx")
    head = "(vnnlib-version <2.0>) (declare-network f (declare-input x real [1]) (declare-output y real [1]))"
    for least, verdict, written in [(0.5, "sat", ["x.pb", "y.pb"]), (2.0, "unsat", [])]:
        Path("q.vnnlib").write_text(f"{head} (assert (and (>= x[0] 0.0) (<= x[0] 1.0) (>= y[0] {least})))")
        nir("verify", "relu.onnx", "q.vnnlib", "--serialise-assignments", "out", "--expect", verdict)
        assert names("out") == written
