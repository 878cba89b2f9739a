"""The workers and the results file of `nir verify --instances`, and the options that share out a run."""

import contextlib
import json
import os
import shutil
import signal
import subprocess
from pathlib import Path

import pytest

ROWS = """classifier.onnx,stops_when_hot.vnnlib,60
classifier.onnx,stops_at_the_limit.vnnlib,60
classifier.onnx,missing.vnnlib,60
"""
RUN = ["verify", "--instances", "list.csv", "--results", "results.jsonl"]


@pytest.fixture
def folder(root, tmp_path):
    for name in ["classifier.onnx", "stops_when_hot.vnnlib", "stops_at_the_limit.vnnlib"]:
        shutil.copy(root / "models" / name, tmp_path)
    (tmp_path / "list.csv").write_text(ROWS)
    return tmp_path


def pending(nir, folder, *options):
    return nir(*RUN, "--resume", "--pending", *options, cwd=folder).stdout.split("\0")[:-1]


def test_a_resumed_run_reports_the_earlier_answers(nir, folder):
    first = nir.json(*RUN, cwd=folder, status=2)
    assert [row["verdict"] for row in first["instances"]] == ["unsat", "sat", "error"]
    assert nir.json(*RUN, "--resume", cwd=folder, status=2) == first


def test_a_line_that_was_cut_short_is_verified_again(nir, folder):
    nir(*RUN, cwd=folder, status=2)
    results = folder / "results.jsonl"
    lines = results.read_text().splitlines(keepends=True)
    results.write_text(lines[0] + lines[1][:40])
    assert pending(nir, folder) == ["2", "3"]
    nir(*RUN, "--resume", "--row", 2, cwd=folder)
    assert [json.loads(line)["verdict"] for line in results.read_text().splitlines()] == ["unsat", "sat"]


def test_an_answer_lapses_with_its_files_and_an_open_one_with_its_timeout(nir, folder):
    nir(*RUN, cwd=folder, status=2)
    assert pending(nir, folder) == []
    assert pending(nir, folder, "--timeout", 30) == ["3"]
    assert pending(nir, folder, "--memory", "1G") == ["3"]
    shutil.copy(folder / "stops_at_the_limit.vnnlib", folder / "stops_when_hot.vnnlib")
    assert pending(nir, folder) == ["1"]
    assert nir.json(*RUN, "--resume", cwd=folder, status=2)["instances"][0]["verdict"] == "sat"


@pytest.mark.parametrize(
    "text", ["notes", "notes\n", '{"version":1}\r{"version":1}', '{"version":1,"path":"a.onnx"}\n']
)
def test_another_file_is_not_resumed(nir, folder, text):
    (folder / "results.jsonl").write_text(text)
    assert "cannot resume" in nir(*RUN, "--resume", cwd=folder, status=2).stderr
    assert (folder / "results.jsonl").read_bytes() == text.encode()


def test_other_options_are_refused(nir, folder):
    nir(*RUN, "--row", 1, cwd=folder)
    assert "N=1" in nir(*RUN, "--resume", "--dim", "N=1", cwd=folder, status=2).stderr
    assert "runtime reference" in nir(*RUN, "--resume", "--runtime", "reference", cwd=folder, status=2).stderr
    assert "which has 3" in nir(*RUN, "--row", 4, cwd=folder, status=2).stderr


def test_check_lists_the_files_that_are_left(nir, folder):
    nir("check", ".", "--results", "zoo.jsonl", cwd=folder)
    shutil.copy(folder / "classifier.onnx", folder / "new.onnx")
    assert nir("check", ".", "--results", "zoo.jsonl", "--resume", "--pending", cwd=folder).stdout == "./new.onnx\0"


@pytest.mark.parametrize("command", [["check", "."], ["verify", "--instances", "list.csv"]])
@pytest.mark.parametrize("more", [[], ["--pending"]])
def test_results_survive_a_forgotten_resume(nir, folder, command, more):
    nir(*command, "--results", "results.jsonl", cwd=folder, status=None)
    before = (folder / "results.jsonl").read_text()
    assert "resume from it" in nir(*command, "--results", "results.jsonl", *more, cwd=folder, status=2).stderr
    assert (folder / "results.jsonl").read_text() == before


def test_results_that_an_editor_saved_are_resumed(nir, folder):
    first = nir.json(*RUN, cwd=folder, status=2)
    results = folder / "results.jsonl"
    results.write_text("\ufeff" + "\r\n\r\n".join(results.read_text().splitlines()))
    assert nir.json(*RUN, "--resume", cwd=folder, status=2) == first


def test_the_results_files_of_several_runs_can_be_joined(nir, folder):
    for row in "123":
        nir(*RUN[:3], "--row", row, "--results", f"{row}.jsonl", cwd=folder, status=None)
    (folder / "results.jsonl").write_text("".join((folder / f"{row}.jsonl").read_text() for row in "312"))
    assert pending(nir, folder) == []


@contextlib.contextmanager
def stuck_in_loading(nir, folder):
    """The running command and its worker's id. The first row's model is a pipe, which is opened but stays empty."""
    os.mkfifo(folder / "slow.onnx")
    (folder / "list.csv").write_text("slow.onnx,stops_when_hot.vnnlib\nclassifier.onnx,stops_when_hot.vnnlib\n")
    with (
        subprocess.Popen([nir.path, *RUN, "--json"], cwd=folder, stdout=subprocess.PIPE) as run,
        (folder / "slow.onnx").open("w"),
    ):
        yield run, int(Path(f"/proc/{run.pid}/task/{run.pid}/children").read_text())


def verdicts(run):
    return [row["verdict"] for row in json.loads(run.communicate(timeout=120)[0])["instances"]]


def test_a_crash_costs_one_row(nir, folder):
    with stuck_in_loading(nir, folder) as (run, worker):
        os.kill(worker, signal.SIGKILL)
        assert verdicts(run) == ["error", "unsat"]


def test_an_interrupted_row_is_not_recorded(nir, folder):
    with stuck_in_loading(nir, folder) as (run, _):
        run.send_signal(signal.SIGINT)
        assert verdicts(run) == ["unknown"]
    assert pending(nir, folder) == ["1", "2"]


@pytest.mark.parametrize("name", ["results.jsonl", "symbolic.jsonl", "hard.jsonl"])
def test_two_runs_cannot_share_a_results_file(nir, folder, name):
    with stuck_in_loading(nir, folder) as (run, _):
        (folder / "symbolic.jsonl").symlink_to("results.jsonl")
        (folder / "hard.jsonl").hardlink_to(folder / "results.jsonl")
        refused = nir(*RUN[:3], "--row", 2, "--results", name, "--resume", cwd=folder, status=2)
        run.kill()
    assert "in use by another run" in refused.stderr
    assert (folder / "results.jsonl").read_text() == ""
    nir(*RUN[:3], "--row", 2, "--results", name, "--resume", cwd=folder)


def test_a_timeout_interrupts_loading(nir, folder):
    os.mkfifo(folder / "slow.onnx")
    rows = "model,query\nslow.onnx,stops_when_hot.vnnlib,0.1\nclassifier.onnx,stops_when_hot.vnnlib\n"
    (folder / "list.csv").write_text(rows)
    assert [row["verdict"] for row in nir.json(*RUN, cwd=folder)["instances"]] == ["timed-out", "unsat"]
