"""The results file of `nir verify --instances`, and the options that share out a run."""

import json
import shutil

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
    nir(*RUN, "--resume", "--pending", "left", *options, cwd=folder)
    return (folder / "left").read_text().split("\0")[:-1]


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
    shutil.copy(folder / "stops_at_the_limit.vnnlib", folder / "stops_when_hot.vnnlib")
    assert pending(nir, folder) == ["1"]
    assert nir.json(*RUN, "--resume", cwd=folder, status=2)["instances"][0]["verdict"] == "sat"


@pytest.mark.parametrize("text", ["notes", "notes\n", '{"version":1,"path":"a.onnx"}\n'])
def test_another_file_is_not_resumed(nir, folder, text):
    (folder / "results.jsonl").write_text(text)
    assert "cannot resume" in nir(*RUN, "--resume", cwd=folder, status=2).stderr
    assert (folder / "results.jsonl").read_text() == text


def test_other_options_are_refused(nir, folder):
    nir(*RUN, "--row", 1, cwd=folder)
    assert "N=1" in nir(*RUN, "--resume", "--dim", "N=1", cwd=folder, status=2).stderr
    assert "which has 3" in nir(*RUN, "--row", 4, cwd=folder, status=2).stderr


def test_check_lists_the_files_that_are_left(nir, folder):
    nir("check", ".", "--results", "zoo.jsonl", cwd=folder)
    shutil.copy(folder / "classifier.onnx", folder / "new.onnx")
    nir("check", ".", "--results", "zoo.jsonl", "--resume", "--pending", "left", cwd=folder)
    assert (folder / "left").read_text() == "./new.onnx\0"
