"""What holds for every command."""

import os
import pty
import re
import resource
from pathlib import Path

import pytest


def commands(nir):
    return re.findall(r"(?m)^  (\w+)  ", nir("--help").stdout.split("COMMANDS:")[1].split("EXAMPLES:")[0])


def test_every_command_shows_an_example(nir):
    assert {"inspect", "run"} <= set(commands(nir))
    for command in commands(nir):
        assert re.search(rf"EXAMPLES:\n  nir[ -]{command}", nir(command, "--help").stdout)


def test_version_and_name_are_one_line(nir, program):
    assert re.fullmatch(r"\d+\.\d+\.\d+\n", nir("--version").stdout)
    assert program("nir-inspect")("--version").stdout == nir("--version").stdout
    assert nir("--name").stdout == "nir\n"


@pytest.mark.parametrize(
    ("arguments", "cause"),
    [
        ("", "a command is required"),
        ("frobnicate", "frobnicate"),
        ("run", "MODEL"),
        ("run MODEL --frobnicate", "--frobnicate"),
        ("run MODEL --threads 0", "at least 1"),
        ("run MODEL --repeat 1.5", "whole number"),
        ("run MODEL --random 99999999999999999999", "whole number"),
        ("run MODEL --precision half", "float32, float64"),
        ("run MODEL --random 1 --format npy", "--outputs"),
        ("inspect MODEL --dim N", "N=8"),
        ("inspect MODEL --dim N=-1", "N=8"),
        ("inspect MODEL --dim N=1 --dim N=2", "twice"),
        ("inspect MODEL --dim M=1", '"M"'),
        ("inspect MODEL --shape readings=1x4", "1,3,224,224"),
        ("inspect MODEL --shape readings=1,5", "[1,5]"),
        ("inspect missing.onnx", "missing.onnx"),
    ],
)
def test_bad_usage_names_its_cause(nir, classifier, arguments, cause):
    done = nir(*[classifier if word == "MODEL" else word for word in arguments.split()], status=2)
    assert cause in done.stderr
    assert done.stdout == ""


@pytest.mark.parametrize(("model", "status"), [("classifier", 0), ("broken", 1)])
def test_closed_pipe_leaves_the_status_alone(nir, root, model, status):
    reader, writer = os.pipe()
    os.close(reader)
    done = nir("inspect", root / f"models/{model}.onnx", "--json", stdout=writer, status=status)
    os.close(writer)
    assert done.stderr == ""


def test_full_disk_is_reported(nir, classifier):
    with Path("/dev/full").open("w") as full:
        assert "No space left" in nir("inspect", classifier, stdout=full, status=2).stderr


def test_file_past_its_quota_is_not_written(nir, classifier, tmp_path):
    def small_files():
        resource.setrlimit(resource.RLIMIT_FSIZE, (100, 100))

    assert (
        "too large" in nir("inspect", classifier, "--dot", tmp_path / "a.dot", preexec_fn=small_files, status=2).stderr
    )
    assert list(tmp_path.iterdir()) == []


@pytest.mark.parametrize(("variables", "coloured"), [({}, True), ({"NO_COLOR": "1"}, False), ({"TERM": "dumb"}, False)])
def test_colour_on_a_terminal(nir, classifier, variables, coloured):
    screen, terminal = pty.openpty()
    nir("inspect", classifier, stdout=terminal, env={"TERM": "xterm"} | variables)
    os.close(terminal)
    assert (b"\x1b[" in os.read(screen, 4096)) == coloured
    os.close(screen)


@pytest.mark.parametrize(
    "words",
    [["inspect", "--dot"], ["check", "--csv"], ["check", "--junit"], ["check", "--html"], ["check", "--results"]],
)
def test_a_report_replaces_no_file_of_another_kind(nir, classifier, tmp_path, words):
    (tmp_path / "weights.bin").write_text("precious")
    nir(*words, tmp_path / "weights.bin", classifier, status=2)
    assert (tmp_path / "weights.bin").read_text() == "precious"


def test_a_report_replaces_an_earlier_one(nir, classifier, tmp_path):
    (tmp_path / "old.CSV").write_text("earlier")
    nir("check", classifier, "--csv", tmp_path / "old.CSV")
    assert (tmp_path / "old.CSV").read_text().startswith("path,status")


def test_a_part_never_replaces_its_model(nir, classifier, tmp_path):
    model = tmp_path / "m.onnx"
    model.write_bytes(classifier.read_bytes())
    assert "another file" in nir("convert", model, model, "--extract", "..scores", status=2).stderr


def test_a_query_in_place_of_the_model_is_named(nir, root, classifier):
    query = root / "models/stops_when_hot.vnnlib"
    assert "MODEL comes before QUERY" in nir("verify", query, classifier, status=2).stderr
