"""`nir check` as a gate: baselines, shapes, blockers and SARIF."""

import json
import shutil
import tarfile
import urllib.parse
import xml.etree.ElementTree as ET

import numpy as np
import pytest
from onnx import helper

from support import flat_files, small_models
from support.flat_files import Case, Tensor
from support.zoo import HEALTHY, INVALID, WARNED, codes, floats, model, save

CUSTOM = model("g (float[3] x) => (float[3] y) { y = acme.Zap(x) }")
TWICE_INVALID = model("g (float[3] x, float[4] z) => (float[3] y, float[3] w) { y = Add(x, z)  w = Mul(x, z) }")
PAIRS = model("g (float[N] x) => (float[M, 2] y) { y = Reshape(x, pairs) }", pairs=np.int64([-1, 2]))


def scaled(**weights):
    return model("g (float[2] x) => (float[2] y) { t = Mul(x, a)  y = Mul(t, b) }", **weights)


@pytest.fixture
def zoo(tmp_path):
    for name, made in {"good": HEALTHY, "bad": INVALID, "warned": WARNED, "custom": CUSTOM}.items():
        save(made, tmp_path / f"zoo/{name}.onnx")
    return tmp_path


@pytest.fixture
def failed(nir, zoo):
    """The names of the models that fail, on which the exit status must agree."""

    def run(*options):
        done = nir("check", "zoo", "--json", *options, cwd=zoo, status=None)
        paths = json.loads(done.stdout)["failed"]
        assert done.returncode == int(bool(paths))
        return [path.removeprefix("zoo/").removesuffix(".onnx") for path in paths]

    return run


def record(nir, folder):
    (folder / "known.json").write_text(nir("check", "./zoo", "--json", cwd=folder, status=None).stdout)
    return "--baseline", "known.json"


def test_unsupported_may_pass(failed, zoo):
    save(model("g (float[3] x) => (float[3] y) { y = acme.Zap(x, w) }", w=floats(np.nan)), zoo / "zoo/sloppy.onnx")
    assert failed() == ["bad", "custom", "sloppy"]
    assert failed("--allow-unsupported") == ["bad"]
    assert failed("--allow-unsupported", "--strict") == ["bad", "sloppy", "warned"]


@pytest.mark.parametrize(
    ("name", "made", "plainly", "strictly"),
    [
        ("bad", INVALID, [], []),
        ("bad", HEALTHY, [], []),
        ("bad", model("g (float[5] x, float[6] z) => (float[5] y) { y = Add(x, z) }"), [], []),
        ("bad", TWICE_INVALID, ["bad"], ["bad"]),
        ("good", INVALID, ["good"], ["good"]),
        ("good", CUSTOM, ["good"], ["good"]),
        ("good", WARNED, [], ["good"]),
        ("added", INVALID, ["added"], ["added"]),
        ("custom", model("g (float[3] x) => (float[3] y) { t = acme.Zap(x)  y = acme.Zap(t) }"), [], []),
        (
            "custom",
            model("g (float[3] x) => (float[3] y) { t = acme.Zap(x)  y = acme.Frob(t) }"),
            ["custom"],
            ["custom"],
        ),
        ("warned", model("g (float[3] x, float[4] other) => (float[3] y) { y = Relu(x) }"), [], ["warned"]),
    ],
)
def test_a_baseline_fails_only_what_is_new(nir, zoo, failed, name, made, plainly, strictly):
    baseline = record(nir, zoo)
    save(made, zoo / f"zoo/{name}.onnx")
    assert (failed(*baseline), failed(*baseline, "--strict")) == (plainly, strictly)


def test_the_reports_follow_the_gate(nir, zoo):
    baseline = record(nir, zoo)
    save(TWICE_INVALID, zoo / "zoo/bad.onnx")
    text = nir("check", "zoo", *baseline, "--junit", "r.xml", cwd=zoo, status=1).stdout
    assert '\n  error: node "y" (Add)' in text
    assert '\n  new error: node "w" (Mul)' in text
    assert text.endswith("Let pass by the baseline: 1 model\nFails: zoo/bad.onnx\n")
    (suite,) = ET.parse(zoo / "r.xml").getroot()
    assert [case.get("name") for case in suite.findall("testcase[failure]")] == ["zoo/bad.onnx"]


def test_a_results_file_is_a_baseline_and_stays_as_it_is(nir, zoo, failed):
    (zoo / "zoo/cut\udcff.onnx").write_bytes(b"\xff\xff")
    failed("--results", "known.jsonl")
    before = (zoo / "known.jsonl").read_bytes()
    assert failed("--baseline", "known.jsonl") == []
    both = ["--baseline", "known.jsonl", "--results", "known.jsonl", "--resume"]
    assert "would replace" in nir("check", "zoo", *both, cwd=zoo, status=2).stderr
    assert (zoo / "known.jsonl").read_bytes() == before


def test_results_of_the_first_release_are_a_baseline(nir, root, tmp_path):
    baseline = ["--baseline", root / "tests/python/cli/results_0.1.0/check.jsonl"]
    for name in "broken.onnx", "classifier.onnx":
        shutil.copy(root / "models" / name, tmp_path)
    assert nir("check", ".", *baseline, cwd=tmp_path).stdout.endswith("No model fails\n")
    assert "has none of these models" in nir("check", tmp_path, *baseline, status=1).stderr


@pytest.mark.parametrize("text", ["[]", "7", "{", '{"models": 3}', '{"version": 2, "models": []}', '{"version": 1}'])
def test_another_file_is_no_baseline(nir, zoo, text):
    (zoo / "known.json").write_text(text)
    assert "[bad-baseline]" in nir("check", "zoo", "--baseline", "known.json", cwd=zoo, status=2).stderr


def entries(nir, folder, *options):
    return json.loads(nir("check", ".", "--json", *options, cwd=folder, status=None).stdout)["models"]


def test_shapes_end_a_false_alarm(nir, tmp_path):
    save(PAIRS, tmp_path / "a.onnx")
    save(HEALTHY, tmp_path / "b.onnx")
    alarmed, _ = entries(nir, tmp_path, "--run")
    assert codes(alarmed) == ["run-failed"]
    assert "--dim" in alarmed["diagnostics"][0]["message"]
    assert [codes(entry) for entry in entries(nir, tmp_path, "--run", "--dim", "N=4")] == [["fixed-shapes"], []]
    notes = nir("check", tmp_path, "--dim", "N=4", "--dim", "n=4").stderr
    assert 'given for "n"' in notes
    assert 'given for "N"' not in notes
    nir("check", tmp_path, "--run", "--strict", "--shape", "x=4")
    assert [entry["status"] for entry in entries(nir, tmp_path, "--dim", "N=3")] == ["invalid", "ok"]


def test_a_file_gives_shapes_to_single_models(nir, tmp_path):
    for name in "a", "sub/b", "sub/c", "sub/d":
        save(PAIRS, tmp_path / f"{name}.onnx")
    rules = {"sub/*": {"dims": {"N": 4}}, "./sub/c.onnx": {"shapes": {"x": [6]}}, "*/d.onnx": {"dims": {"Typo": 2}}}
    (tmp_path / "shapes.json").write_text(json.dumps(rules))
    found = entries(nir, tmp_path, "--run", "--dim", "N=2", "--shapes", "shapes.json")
    sizes = [entry["diagnostics"][-1]["message"].removeprefix("it is checked with ") for entry in found]
    assert sizes == ["N=2", "N=4", "x=[6]", "N=4"]
    assert [codes(entry)[:-1] for entry in found] == [[], [], [], ["unknown-name"]]


@pytest.mark.parametrize("entry", [[], {"dim": {}}, {"dims": {"N": -1}}, {"dims": {"N": 1.5}}, {"shapes": {"x": 3}}])
def test_a_malformed_file_of_shapes_is_refused(nir, zoo, entry):
    (zoo / "shapes.json").write_text(json.dumps({"*": entry}))
    assert "must be JSON such as" in nir("check", "zoo", "--shapes", "shapes.json", cwd=zoo, status=2).stderr


def test_test_data_keeps_its_own_shapes(nir, tmp_path):
    save(PAIRS, tmp_path / "m.onnx", ([floats(1, 2)], [floats(1, 2).reshape(1, 2)]))
    assert entries(nir, tmp_path, "--dim", "N=4")[0]["replayed"] == 1


def test_results_for_other_shapes_are_not_resumed(nir, tmp_path):
    command = ["check", save(PAIRS, tmp_path / "m.onnx"), "--results", tmp_path / "r.jsonl", "--resume"]
    nir(*command, "--dim", "N=2")
    assert "[cannot-resume]" in nir(*command, "--dim", "N=3", status=2).stderr


@pytest.mark.parametrize(
    ("made", "blockers"),
    [
        (scaled(a=floats(1, 2), b=floats(3, 4), spare=floats(np.nan)), []),
        (model("g (float[2] x) => (float[2] y) { y = Min(x, top) }", top=floats(np.inf, 0)), []),
        (scaled(a=floats(1, np.nan), b=floats(3, 4)), ["non-finite weights"]),
        (model("g (int64[1] x) => (float[1] y) { y = Gather(w, x) }", w=floats(1, 2)), []),
        (
            model("g (int64[1] x, float[2] w) => (float[1] y) { y = Gather(w, x) }"),
            ["Gather with computed indices"],
        ),
        (model("g (float[2, 2] x) => (float y) { y = Det(x) }"), ["Det"]),
        (model("g (int16[2] x) => (int16[2] y) { y = Div(x, x) }"), ["int16"]),
        (model("g (float[2] x) => (float[2] y) { y = RandomNormalLike(x) }"), ["random numbers"]),
    ],
)
def test_only_what_is_bounded_throughout_can_be_verified(nir, tmp_path, made, blockers):
    save(made, tmp_path / "m.onnx")
    (entry,) = entries(nir, tmp_path)
    assert (entry["status"], entry["verifiable"], entry["blocks_verifying"]) == ("ok", not blockers, blockers)


def test_inspect_knows_of_nan_weights(nir, tmp_path):
    path = save(scaled(a=floats(1, np.nan), b=floats(3, 4)), tmp_path / "m.onnx")
    assert not nir.json("inspect", path)["verifiable"]
    assert 'the weight "a" holds NaN' in nir("inspect", path).stdout


def test_a_type_is_named_and_not_the_operators_that_have_it(nir, tmp_path):
    wide = [Tensor(np.zeros((1, 2), np.int16), 0.5, is_input=position == 0) for position in range(3)]
    flat_files.save_cases(tmp_path / "m.tflite", [Case("EXP", [wide[0]], wide[1]), Case("LOG", [wide[1]], wide[2])])
    (entry,) = entries(nir, tmp_path)
    assert entry["blocks_running"] == entry["blocks_verifying"] == ["int16"]


def sarif(nir, folder, *options):
    nir("check", "--sarif", "out.sarif", *options, cwd=folder, status=None)
    log = json.loads((folder / "out.sarif").read_text())
    assert log["version"] == "2.1.0"
    return log["runs"][0]


def uri_of(result):
    return result["locations"][0]["physicalLocation"]["artifactLocation"]["uri"]


def test_sarif_has_what_github_requires(nir, zoo):
    baseline = record(nir, zoo)
    before = sarif(nir, zoo, "./zoo")["results"]
    assert [result["level"] for result in before] == ["error", "error", "warning"]
    save(TWICE_INVALID, zoo / "zoo/bad.onnx")
    run = sarif(nir, zoo, "zoo", *baseline)
    assert [(uri_of(r), r["ruleId"], r["level"], r["baselineState"]) for r in run["results"]] == [
        ("zoo/bad.onnx", "shape-mismatch", "warning", "unchanged"),
        ("zoo/bad.onnx", "shape-mismatch", "error", "new"),
        ("zoo/custom.onnx", "unsupported-operator", "warning", "unchanged"),
        ("zoo/warned.onnx", "unused-input", "warning", "unchanged"),
    ]
    for result in run["results"]:
        rule = run["tool"]["driver"]["rules"][result["ruleIndex"]]
        assert rule["id"] == result["ruleId"]
        assert all(rule[part]["text"] for part in ("shortDescription", "fullDescription", "help"))
        assert result["locations"][0]["physicalLocation"]["region"]["startLine"] == 1
    old, new = (result["partialFingerprints"] for result in run["results"][:2])
    assert before[0]["partialFingerprints"] == old != new
    assert sarif(nir, zoo, "zoo/good.onnx")["results"] == []


def test_sarif_points_at_the_file_that_a_repository_has(nir, zoo):
    with tarfile.open(zoo / "both.tar", "w") as bundle:
        for name in "good.onnx", "bad.onnx":
            bundle.add(zoo / "zoo" / name, name)
    (zoo / "link.onnx").symlink_to("zoo/bad.onnx")
    member, linked = sarif(nir, zoo, "both.tar", "link.onnx")["results"]
    assert (uri_of(member), uri_of(linked)) == ("both.tar", "zoo/bad.onnx")
    assert member["message"]["text"].startswith('bad.onnx: node "y"')
    assert uri_of(sarif(nir, zoo / "zoo", "../both.tar")["results"][0]) == (zoo / "both.tar").resolve().as_uri()


def test_hostile_names_stay_text_in_sarif(nir, tmp_path):
    name, file = "[click](https://example.com) {0} <img src=x> \\ \x1b\n", "a:b #?%\u00f6.onnx"
    nodes = [helper.make_node("Add", ["x", "missing"], ["y"], name)]
    small_models.save(tmp_path / file, nodes, [small_models.tensor("x", [1])], ["y"])
    (result,) = sarif(nir, tmp_path, file)["results"]
    assert r'"\[click\](https://example.com) {{0}} \\x3cimg src=x> \\ \\x1b\\x0a"' in result["message"]["text"]
    assert uri_of(result) == urllib.parse.quote(file)
