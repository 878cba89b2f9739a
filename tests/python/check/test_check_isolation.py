"""Whatever befalls a worker or the whole run, each model has exactly one entry."""

import contextlib
import json
import os
import pty
import signal
import subprocess
import tarfile
from pathlib import Path

import pytest

from support.processes import wait_until
from support.zoo import ENDLESS, GREEDY, HEALTHY, INVALID, codes, save, statuses

NAMES = [f"{number}.onnx" for number in range(7)]


def fill(folder, fourth):
    for name in NAMES:
        save(fourth if name == "3.onnx" else HEALTHY, folder / name)
    return folder


def all_ok_but_the_fourth(status):
    return [(name, status if name == "3.onnx" else "ok") for name in NAMES]


def recorded(results):
    return [json.loads(line) for line in results.read_text().splitlines()]


def is_running(process_id):
    try:
        return Path(f"/proc/{process_id}/stat").read_text().rpartition(")")[2].split()[0] != "Z"
    except (FileNotFoundError, ProcessLookupError):
        return False


@contextlib.contextmanager
def stuck_on_the_fourth(nir, folder, results):
    """The running command, and the id of its only worker."""
    command = [nir.path, "check", fill(folder, ENDLESS), "--run", "--json", "--threads", "1", "--results", results]
    with subprocess.Popen(command, stdout=subprocess.PIPE) as run:
        try:
            wait_until(lambda: results.exists() and results.read_text().count("\n") == 3)
            yield run, int(Path(f"/proc/{run.pid}/task/{run.pid}/children").read_text())
        finally:
            run.kill()


@pytest.mark.parametrize("ending", [signal.SIGKILL, signal.SIGSEGV])
def test_a_killed_worker_costs_one_entry(nir, tmp_path, monkeypatch, ending):
    monkeypatch.setenv("ASAN_OPTIONS", "handle_segv=0")  # A sanitized worker would catch the signal.
    with stuck_on_the_fourth(nir, tmp_path, tmp_path / "results.jsonl") as (run, worker):
        os.kill(worker, ending)
        report = json.loads(run.communicate(timeout=120)[0])
    assert run.returncode == 1
    assert statuses(report, tmp_path) == all_ok_but_the_fourth("crashed")
    assert f"signal {ending.value}" in report["models"][3]["diagnostics"][0]["message"]


@pytest.mark.parametrize("threads", [1, 2])
def test_a_hang_costs_one_entry(nir, tmp_path, threads):
    report = nir.json("check", fill(tmp_path, ENDLESS), "--run", "--timeout", 2, "--threads", threads, status=1)
    assert statuses(report, tmp_path) == all_ok_but_the_fourth("timeout")


def test_exhausted_memory_costs_one_entry(nir, tmp_path):
    report = nir.json("check", fill(tmp_path, GREEDY), "--run", "--memory", "200M", "--threads", 1, status=1)
    assert statuses(report, tmp_path) == all_ok_but_the_fourth("crashed")
    assert codes(report["models"][3]) == ["out-of-memory"]


@pytest.mark.parametrize(
    ("fourth", "limit", "status"),
    [(ENDLESS, "--timeout=2", "timeout"), (GREEDY, "--memory=0.2G", "crashed")],
    ids=["hang", "memory"],
)
def test_the_rest_of_a_bundle_is_still_checked(nir, tmp_path, fourth, limit, status):
    bundle = tmp_path / "zoo.tar"
    with tarfile.open(bundle, "w") as archive:
        archive.add(fill(tmp_path / "zoo", fourth), ".")
    report = nir.json("check", bundle, "--run", limit, status=1)
    assert statuses(report, bundle) == all_ok_but_the_fourth(status)


def test_a_killed_run_takes_its_worker_along_and_can_be_resumed(nir, tmp_path):
    results = tmp_path / "results.jsonl"
    with stuck_on_the_fourth(nir, tmp_path, results) as (run, worker):
        run.kill()
    wait_until(lambda: not is_running(worker))
    # The mark shows that the entry is kept rather than made anew. The last line is as a kill may leave it.
    marked = results.read_text().replace('"parameters":0', '"parameters":77', 1)
    results.write_text(marked + marked[:50])

    report = nir.json("check", tmp_path, "--run", "--timeout", 2, "--results", results, "--resume", status=1)
    assert statuses(report, tmp_path) == all_ok_but_the_fourth("timeout")
    assert report["models"][0]["parameters"] == 77
    assert sorted(statuses({"models": recorded(results)}, tmp_path)) == all_ok_but_the_fourth("timeout")


def test_resuming_checks_again_what_has_changed(nir, tmp_path):
    results = tmp_path / "results.jsonl"
    arguments = "check", fill(tmp_path, HEALTHY), "--results", results, "--resume"
    save(HEALTHY, tmp_path / os.fsdecode(b"latin\xe9.onnx"))
    assert nir.json(*arguments) == nir.json(*arguments)
    save(INVALID, tmp_path / "3.onnx")
    assert statuses(nir.json(*arguments, status=1), tmp_path)[:-1] == all_ok_but_the_fourth("invalid")
    assert len(recorded(results)) == len(NAMES) + 1


def test_resuming_refuses_what_it_would_spoil(nir, tmp_path):
    results = tmp_path / "results.jsonl"
    nir("check", fill(tmp_path, HEALTHY), "--results", results)
    for contents, cause in (results.read_text(), "its options were"), ("my notes", "line 1 is no result"):
        results.write_text(contents)
        assert cause in nir("check", tmp_path, "--run", "--results", results, "--resume", status=2).stderr
        assert results.read_text() == contents
    assert "needs --results" in nir("check", tmp_path, "--resume", status=2).stderr


@pytest.mark.parametrize("size", ["0", "-1G", "lots", "4X", "nanG", "1e30G"])
def test_a_memory_limit_must_be_a_size(nir, tmp_path, size):
    assert "--memory takes" in nir("check", fill(tmp_path, HEALTHY), f"--memory={size}", status=2).stderr


def test_progress_shows_only_on_a_terminal(nir, tmp_path):
    assert nir("check", fill(tmp_path, HEALTHY)).stderr == ""
    screen, terminal = pty.openpty()
    nir("check", tmp_path, stderr=terminal, env=os.environ | {"TERM": "xterm"})
    os.close(terminal)
    shown = b""
    while not shown.endswith(b"#] 7/7\r\x1b[K"):
        shown += os.read(screen, 4096)
    os.close(screen)
    assert b" ] 0/7" in shown
