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
