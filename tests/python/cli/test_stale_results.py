"""A resumed run keeps a result only while all that it was made from is as it was."""

import json
import os
import shutil
from pathlib import Path

import numpy as np
import onnx
import pytest

from support import zoo

STORED = Path(__file__).with_name("results_0.1.0")
QUERY = "(declare-const X_0 Real) (declare-const Y_0 Real) (assert (and (>= X_0 0) (<= X_0 1) (>= Y_0 2)))"
VERIFY = ["verify", "--instances", "list.csv", "--results", "results.jsonl", "--resume"]
CHECK = ["check", "model.onnx", "--results", "results.jsonl", "--resume"]


@pytest.fixture
def folder(tmp_path, monkeypatch):
    """y = w x, with w = 1 in a file of its own. So y stays below 2, and the test data fits."""
    folder = tmp_path / "work"
    model = zoo.model("g (float[1] x) => (float[1] y) { y = Mul(x, w) }", w=zoo.floats(1))
    zoo.save(model, folder / "model.onnx", ([zoo.floats(1)], [zoo.floats(1)]))
    onnx.save(model, folder / "model.onnx", save_as_external_data=True, location="w.bin", size_threshold=0)
    (folder / "query.vnnlib").write_text(QUERY)
    (folder / "list.csv").write_text("model.onnx,query.vnnlib\n")
    monkeypatch.chdir(folder)
    return folder


def backdated(path, contents):
    """As `cp -p`, `rsync -t` or an archive with fixed dates may leave it."""
    before = path.stat()
    path.write_bytes(contents)
    os.utime(path, ns=(before.st_atime_ns, before.st_mtime_ns))
    assert path.stat().st_size == before.st_size


def relinked(path, contents):
    """The name was a link all along, and now leads to another file of the same size and date."""
    other = path.with_name("other.bin")
    shutil.copy2(path, other)
    backdated(other, contents)
    path.unlink()
    path.symlink_to(other.name)


def recorded():
    return [json.loads(line) for line in Path("results.jsonl").read_text().splitlines()]


def verdict(nir, status=0):
    return nir.json(*VERIFY, status=status)["instances"][0]["verdict"]


def status(nir):
    return nir.json(*CHECK, status=None)["models"][0]["status"]


@pytest.mark.parametrize("change", [Path.write_bytes, backdated, relinked])
@pytest.mark.parametrize(
    ("outcome", "before", "after"), [(verdict, "unsat", "sat"), (status, "ok", "mismatch")], ids=["verify", "check"]
)
def test_changed_external_weights_are_noticed(nir, folder, change, outcome, before, after):
    (folder / "w.bin").rename(folder / "first.bin")
    (folder / "w.bin").symlink_to("first.bin")
    assert outcome(nir) == before
    change(folder / "w.bin", zoo.floats(3).tobytes())
    assert outcome(nir) == after
    assert len(recorded()) == 1


def test_a_backdated_query_is_noticed(nir, folder):
    assert verdict(nir) == "unsat"
    backdated(folder / "query.vnnlib", QUERY.replace("Y_0 2", "Y_0 0").encode())
    assert verdict(nir) == "sat"


def test_weights_that_were_missing_are_looked_for_again(nir, folder):
    (folder / "w.bin").rename(folder / "away.bin")
    assert verdict(nir, status=2) == "error"
    (folder / "away.bin").rename(folder / "w.bin")
    assert verdict(nir) == "unsat"


def test_a_file_that_takes_the_place_of_a_gzipped_one_is_noticed(nir, folder):
    (folder / "query.vnnlib").rename(folder / "query.vnnlib.gz")
    assert verdict(nir) == "unsat"
    (folder / "query.vnnlib").write_text(QUERY.replace("Y_0 2", "Y_0 0"))
    assert verdict(nir) == "sat"


def test_test_data_counts_when_it_changes_comes_or_goes(nir, folder):
    first, second = folder / "test_data_set_0", folder / "test_data_set_1"
    assert status(nir) == "ok"
    shutil.copytree(first, second)
    assert nir.json(*CHECK)["models"][0]["replayed"] == 2
    backdated(second / "output_0.pb", onnx.numpy_helper.from_array(np.float32([1.5])).SerializeToString())
    assert status(nir) == "mismatch"
    (folder / "data.json").write_text('{"atol": 1}')
    assert status(nir) == "ok"
    (folder / "data.json").write_text('{"atol": 0}')
    assert status(nir) == "mismatch"
    shutil.rmtree(second)
    assert status(nir) == "ok"
    shutil.copy(first / "output_0.pb", first / "output_1.pb")
    assert status(nir) == "mismatch"


def test_a_timeout_lapses_with_the_test_data_that_it_hung_on(nir, tmp_path):
    model = zoo.save(zoo.ENDLESS, tmp_path / "model.onnx", ([zoo.floats(1)], [zoo.floats(1)]))
    run = "check", model, "--timeout", 1, "--results", tmp_path / "results.jsonl", "--resume"
    assert nir.json(*run, status=1)["models"][0]["status"] == "timeout"
    assert nir(*run, "--pending").stdout == ""
    shutil.rmtree(tmp_path / "test_data_set_0")
    assert nir(*run, "--pending").stdout == f"{model}\0"
    assert nir.json("check", model, "--results", tmp_path / "results.jsonl", "--resume")["models"][0]["status"] == "ok"


@pytest.mark.parametrize("run", [VERIFY, CHECK], ids=["verify", "check"])
def test_a_copy_keeps_its_results_until_it_changes(nir, folder, run):
    nir(*run, "--csv", "report.csv")
    copy = shutil.copytree(folder, folder.with_name("copy"))
    assert nir(*run, "--pending").stdout == nir(*run, "--pending", cwd=copy).stdout == ""
    backdated(copy / "w.bin", zoo.floats(3).tobytes())
    assert nir(*run, "--pending", cwd=copy).stdout != ""


def test_a_list_is_resumed_from_another_working_folder(nir, folder):
    nir(*VERIFY)
    run = "verify", "--instances", "work/list.csv", "--results", "work/results.jsonl", "--resume", "--pending"
    assert nir(*run, cwd=folder.parent).stdout == ""


def test_a_result_of_another_build_is_made_anew(nir, folder):
    nir(*VERIFY)
    build = nir("--build-id").stdout.strip()
    results = folder / "results.jsonl"
    results.write_text(results.read_text().replace('"unsat"', '"sat"'))
    assert verdict(nir) == "sat"  # So it is the line that answers.
    results.write_text(results.read_text().replace(build, build[::-1]))
    assert verdict(nir) == "unsat"
    assert [line["origin"]["build"] for line in recorded()] == [build]


@pytest.mark.parametrize(
    ("stored", "run", "rows", "outcome"),
    [
        ("check.jsonl", ["check", "broken.onnx", "classifier.onnx"], "models", "status"),
        ("verify.jsonl", ["verify", "--instances", "list.csv"], "instances", "verdict"),
    ],
)
def test_the_results_files_of_0_1_0_open_whole_and_are_done_again(nir, root, folder, stored, run, rows, outcome):
    """0.1.0 wrote them from these files, which all had the date that they get here."""
    shutil.rmtree(folder / "test_data_set_0")
    queries = ["stops_when_hot.vnnlib", "stops_at_the_limit.vnnlib"]
    for name in ["broken.onnx", "classifier.onnx", *queries]:
        os.utime(shutil.copy(root / "models" / name, folder), (10**9, 10**9))
    (folder / "list.csv").write_text("".join(f"classifier.onnx,{query},60\n" for query in queries))
    shutil.copy(STORED / stored, "results.jsonl")
    earlier = recorded()
    run = [*run, "--results", "results.jsonl", "--resume"]

    assert nir(*run, "--pending").stdout.count("\0") == 2
    assert recorded() == earlier
    nir(*run, "--give-up", "lost", status=None)
    assert recorded()[:2] == earlier
    shutil.copy(STORED / stored, "results.jsonl")
    report = nir.json(*run, status=None)
    assert sorted(row[outcome] for row in report[rows]) == sorted(line[outcome] for line in earlier)
    assert [line["origin"]["build"] for line in recorded()] == [nir("--build-id").stdout.strip()] * 2
