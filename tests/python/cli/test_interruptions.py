"""An unfinished run exits with 2, and says so in each report. So does one whose files change under it."""

import csv
import json
import os
import shutil
import signal
from pathlib import Path
from xml.etree import ElementTree

import numpy as np
import pytest

from support import zoo
from support.processes import running, wait_until

REQUESTS = [signal.SIGINT, signal.SIGTERM, signal.SIGHUP]


@pytest.fixture
def folder(root, tmp_path, monkeypatch):
    for name in ["classifier.onnx", "stops_when_hot.vnnlib"]:
        shutil.copy(root / "models" / name, tmp_path)
    os.mkfifo(tmp_path / "pipe")
    monkeypatch.chdir(tmp_path)
    return tmp_path


def interrupt(process, number):
    """The whole group, as a terminal or a scheduler does. Returns what it printed."""
    os.killpg(process.pid, number)
    printed, told = process.communicate(timeout=120)
    assert process.returncode == 2
    assert told.endswith("[interrupted]\n")
    return printed


def column(path, name):
    return [row[name] for row in csv.DictReader(Path(path).read_text().splitlines())]


def lines_in(path):
    return Path(path).read_text().count("\n") if Path(path).exists() else 0


@pytest.mark.parametrize("number", REQUESTS)
@pytest.mark.parametrize("as_json", [False, True])
def test_an_interrupted_list_names_every_row(nir, folder, number, as_json):
    rows = [f"{model},stops_when_hot.vnnlib\n" for model in ("classifier.onnx", "pipe", "later", "./classifier.onnx")]
    (folder / "list.csv").write_text("".join(rows))
    run = "verify", "--instances", "list.csv", "--results", "results.jsonl", "--resume"
    nir(*run, "--row", 4)
    with running(nir, *run, "--csv", "table.csv", *["--json"] * as_json) as process, (folder / "pipe").open("w"):
        printed = interrupt(process, number)
    assert column("table.csv", "verdict") == ["unsat", "unfinished", "unfinished", "unsat"]
    assert lines_in("results.jsonl") == 2
    if as_json:
        report = json.loads(printed)
        assert (report["finished"], [row["model"] for row in report["unfinished"]]) == (False, ["pipe", "later"])
    else:
        assert "2 unfinished, 2 unsat" in printed


@pytest.mark.parametrize("number", REQUESTS)
def test_an_interrupted_check_says_so_in_each_report(nir, folder, number):
    for name, model in [("a", zoo.HEALTHY), ("b", zoo.ENDLESS), ("c", zoo.HEALTHY)]:
        zoo.save(model, folder / f"zoo/{name}.onnx")
    run = "check", "zoo", "--run", "--threads", 1, "--results", "results.jsonl"
    with running(nir, *run, "--csv", "r.csv", "--junit", "r.xml", "--html", "r.html") as process:
        wait_until(lambda: lines_in("results.jsonl") == 1)
        assert "interrupted with 2 files left" in interrupt(process, number)
    assert column("r.csv", "status") == ["ok", "unfinished", "unfinished"]
    suite = ElementTree.parse("r.xml").find("testsuite")
    assert (suite.get("tests"), suite.get("errors")) == ("3", "2")
    assert [error.get("type") for error in suite.iter("error")] == ["unfinished"] * 2
    assert "interrupted with 2 files left" in Path("r.html").read_text()
    report = nir.json(*run, "--resume", "--report-only", status=2)
    assert (report["finished"], report["unfinished"]) == (False, ["zoo/b.onnx", "zoo/c.onnx"])


def test_the_page_of_a_check_that_got_nowhere_says_so(nir, folder, browser):
    nir("check", "classifier.onnx", "--results", "r.jsonl", "--resume", "--report-only", "--html", "r.html", status=2)
    browser.open(folder / "r.html")
    assert "1 file left to check" in browser.evaluate("document.querySelector('#notice').innerText")
    assert browser.evaluate("document.title") == "nir check"


@pytest.mark.parametrize("number", REQUESTS[:2])
@pytest.mark.parametrize(
    "words",
    [
        "inspect pipe --dot out.dot",
        "run classifier.onnx --input pipe --outputs out",
        "convert pipe out.onnx",
        "verify classifier.onnx pipe",
        "verify classifier.onnx --around pipe --largest-radius",
        "bounds classifier.onnx pipe --html out.html",
        "compare classifier.onnx pipe --html out.html",
    ],
)
def test_any_command_that_is_interrupted_early_leaves_nothing(nir, folder, words, number):
    before = set(folder.iterdir())
    with running(nir, *words.split()) as process, (folder / "pipe").open("w"):
        interrupt(process, number)
    assert set(folder.iterdir()) == before


def catches_on_a_thread(process):
    return len(list(Path(f"/proc/{process.pid}/task").iterdir())) > 1


def test_interrupted_bounds_say_so(nir, folder):
    random = np.random.default_rng(0)
    weights = {f"w{layer}": random.normal(size=(300, 300)).astype(np.float32) for layer in range(12)}
    layers = " ".join(f"p{i} = MatMul(x{i}, w{i}) x{i + 1} = Relu(p{i})" for i in range(12))
    zoo.save(zoo.model(f"g (float[1,300] x0) => (float[1,300] x12) {{ {layers} }}", **weights), folder / "deep.onnx")
    words = "bounds", "deep.onnx", "--range", "-1:1", "--method", "alpha", "--json", "--html", "r.html"
    with running(nir, *words) as process:
        wait_until(lambda: catches_on_a_thread(process))
        assert json.loads(interrupt(process, signal.SIGTERM))["finished"] is False
    assert "the run was interrupted" in Path("r.html").read_text()


def test_an_interrupted_comparison_says_so(nir, root, folder):
    models = root / "models/convnet.onnx", root / "models/convnet.onnx"
    with running(nir, "compare", *models, "--samples", 10**9, "--json", "--html", "r.html") as process:
        stat = Path(f"/proc/{process.pid}/stat")
        wait_until(
            lambda: int(stat.read_text().split()[13]) > 50
        )  # Ticks of processor time, far more than loading takes.
        assert json.loads(interrupt(process, signal.SIGINT))["interrupted"] is True
    assert "the run was interrupted" in Path("r.html").read_text()


@pytest.fixture
def large(folder):
    """Large enough to be mapped. Its test data comes through a pipe, which holds a command back until it is fed."""
    weights = np.ones((4, 100_000), np.float32)
    text = "g (float[1,4] x) => (float[1,1] y) { p = MatMul(x, w) y = ReduceSum(p) }"
    data = [np.ones((1, 4), np.float32)], [np.float32([[4e5]])]
    model = zoo.save(zoo.model(text, w=weights), folder / "large/model.onnx", data)
    given = folder / "large/test_data_set_0/input_0.pb"
    contents = given.read_bytes()
    given.unlink()
    os.mkfifo(given)
    return model, given, contents


def cut_short(model):
    os.truncate(model, 100)


def overwritten(model):
    with model.open("r+b") as file:
        file.seek(50_000)
        file.write(bytes(1000))


@pytest.mark.parametrize(("change", "message"), [(cut_short, "cut short"), (overwritten, "written to")])
@pytest.mark.parametrize(
    ("words", "status"),
    [("run large/model.onnx --inputs large/test_data_set_0 --outputs out", 2), ("check large classifier.onnx", 1)],
)
def test_a_file_that_changes_while_mapped_gives_a_message(nir, large, monkeypatch, change, message, words, status):
    monkeypatch.setenv("ASAN_OPTIONS", "handle_sigbus=0")
    model, given, contents = large
    with running(nir, *words.split()) as process:
        with given.open("wb") as pipe:
            change(model)
            pipe.write(contents)
        said = "".join(process.communicate(timeout=120))
    assert process.returncode == status
    assert f'model.onnx" was {message} while it was being read [file-changed]' in said
    assert status == 2 or "1 ok, 1 unreadable" in said
    assert not list(Path().glob("out/*"))


def test_a_file_that_is_cut_short_costs_one_row_of_a_list(nir, folder, large, monkeypatch):
    monkeypatch.setenv("ASAN_OPTIONS", "handle_sigbus=0")
    model = large[0]
    declared = [f"(declare-network {n} (declare-input {n}x real [1,4]) (declare-output {n}y real [1,1]))" for n in "fg"]
    box = "".join(f"(assert (and (>= {n}x[0,{i}] 0) (<= {n}x[0,{i}] 1)))" for n in "fg" for i in range(4))
    (folder / "two.vnnlib").write_text(f"(vnnlib-version <2.0>){''.join(declared)}{box}(assert (>= fy[0,0] 1))")
    pair = "\"[('f', 'large/model.onnx'), ('g', 'pipe')]\""
    (folder / "list.csv").write_text(f"{pair},two.vnnlib\nclassifier.onnx,stops_when_hot.vnnlib\n")
    contents = model.read_bytes()
    with running(nir, "verify", "--instances", "list.csv", "--json") as process:
        with (folder / "pipe").open("wb") as pipe:
            cut_short(model)
            pipe.write(contents)
        first, second = json.loads(process.communicate(timeout=120)[0])["instances"]
    assert (first["verdict"], second["verdict"]) == ("error", "unsat")
    assert "was cut short" in first["reason"]
