"""`nir check`: finding models, replaying test data, bundles, and trial runs."""

import csv
import gzip
import io
import os
import re
import tarfile
from pathlib import Path

import numpy as np
import onnx
import pytest

from support.zoo import HEALTHY, HEALTHY_DATA, INVALID, WARNED, codes, floats, model, save, statuses


def only(nir, *arguments, status=0):
    (entry,) = nir.json("check", *arguments, status=status)["models"]
    return entry


def message(entry):
    (diagnostic,) = entry["diagnostics"]
    return diagnostic["message"]


def pack(folder, bundle, mode="w:gz"):
    with tarfile.open(bundle, mode) as archive:
        archive.add(folder, f"./{folder.name}")
    return bundle


def test_each_kind_of_file_gets_its_status_in_a_sorted_report(nir, tmp_path):
    save(HEALTHY, tmp_path / "deep/er/UPPER.ONNX")
    save(INVALID, tmp_path / "b.onnx")
    save(model("g (float[3] x) => (float[3] y) { y = acme.Frob(x) }"), tmp_path / "c.onnx")
    (tmp_path / "a.onnx.gz").write_bytes(gzip.compress(HEALTHY.SerializeToString()))
    (tmp_path / "d.onnx").write_text("<html>404</html>")
    (tmp_path / "dangling.onnx").symlink_to("nowhere")
    (tmp_path / "e.onnxtxt").write_text(onnx.printer.to_text(HEALTHY))
    (tmp_path / "notes.txt").write_text("no model")
    (tmp_path / "._b.onnx").write_text("left by macOS")
    os.mkfifo(tmp_path / "pipe.onnx")
    report = nir.json("check", tmp_path, status=1)
    assert statuses(report, tmp_path) == [
        ("a.onnx.gz", "ok"),
        ("b.onnx", "invalid"),
        ("c.onnx", "unsupported"),
        ("d.onnx", "unreadable"),
        ("dangling.onnx", "unreadable"),
        ("deep/er/UPPER.ONNX", "ok"),
        ("e.onnxtxt", "ok"),
    ]
    assert report["counts"]["ok"] == 3
    assert [entry["verifiable"] for entry in report["models"]][:4] == [True, False, False, False]
    assert report["models"][2]["blocks_running"] == report["models"][2]["blocks_verifying"] == ["acme.Frob"]
    assert nir.json("check", tmp_path, "--threads", 1, status=1) == report


def test_links_and_overlapping_paths_list_a_model_once(nir, tmp_path):
    path = save(HEALTHY, tmp_path / "real/m.onnx")
    (tmp_path / "real/loop").symlink_to(tmp_path)
    (tmp_path / "alias").symlink_to("real")
    (tmp_path / "self").symlink_to("self")
    assert statuses(nir.json("check", tmp_path), tmp_path) == [("real/m.onnx", "ok")]
    assert statuses(nir.json("check", path, tmp_path, path, path.parent), tmp_path) == [("real/m.onnx", "ok")]


def test_no_model_at_all_is_refused(nir, tmp_path):
    assert "found no model" in nir("check", tmp_path, status=2).stderr
    assert "No such file" in nir("check", tmp_path / "typo", status=2).stderr


def test_strict_and_ignore(nir, tmp_path):
    path = save(WARNED, tmp_path / "m.onnx")
    assert codes(only(nir, path)) == ["unused-input"]
    assert only(nir, path, "--strict", status=1)["status"] == "ok"
    assert codes(only(nir, path, "--strict", "--ignore", "unused-input")) == []
    assert "matches no warning" in nir("check", path, "--ignore", "unused-inptu").stderr
    assert codes(only(nir, save(INVALID, path), "--ignore", "shape-mismatch", status=1)) == ["shape-mismatch"]


def test_a_mismatch_names_the_output_the_index_both_values_and_the_largest_error(nir, tmp_path):
    path = save(HEALTHY, tmp_path / "m.onnx", HEALTHY_DATA, ([floats(1, 2, 3)], [floats(1, 2.5, 7)]))
    entry = only(nir, path, status=1)
    assert (entry["status"], entry["replayed"]) == ("mismatch", 1)
    assert message(entry) == (
        'test_data_set_1: output "y" is 2 at [1], where 2.5 is expected; 2 of 3 elements differ beyond rtol 0.001'
        " and atol 1e-07, and the largest error is 4 at [2]"
    )
    assert nir.json("check", "m.onnx", cwd=tmp_path, status=1)["counts"]["mismatch"] == 1
    assert only(nir, path, "--no-replay")["replayed"] == 0


@pytest.mark.parametrize(
    ("settings", "status"),
    [
        ('{"atol": 0.5}', "ok"),
        ('\ufeff{"rtol": 0.2, "more": {"atol": "x"}}\r\n', "ok"),
        ('{"rtol": 0.1, "atol": 0.2}', "mismatch"),
        ('{"atol": "wide"}', "mismatch"),
        ("{", "mismatch"),
    ],
)
def test_the_tolerance_comes_from_data_json(nir, tmp_path, settings, status):
    save(HEALTHY, tmp_path / "m.onnx", ([floats(1, 2, 3)], [floats(1, 2.5, 3)]))
    (tmp_path / "data.json").write_text(settings, encoding="utf-8")
    assert only(nir, tmp_path, status=None)["status"] == status


@pytest.mark.parametrize(
    ("kind", "given", "expected", "said"),
    [
        ("float", floats(np.nan, np.inf), floats(np.nan, np.inf), None),
        ("float", floats(np.nan), floats(1), "is nan at [0], where 1 is expected"),
        ("float", floats(1), floats(np.inf), "where inf is expected"),
        ("float", floats(1, 1), floats(1), "is float32[2], where float32[1] is expected"),
        ("float", floats(1), np.ones(1), "where float64[1] is expected"),
        ("int64", [2**62], [2**62 + 1], f"is {2**62} at [0], where {2**62 + 1} is expected"),
        ("bool", [True], [False], "is 1 at [0], where 0 is expected"),
        ("complex64", np.complex64([1 + 2j]), np.complex64([1 + 3j]), "is 2 at [0,1], where 3 is expected"),
        ("string", np.array(["a", "b"], object), np.array(["a", "c"], object), 'is "b" at [1], where "c"'),
    ],
)
def test_what_counts_as_equal(nir, tmp_path, kind, given, expected, said):
    save(model(f"g ({kind}[N] x) => ({kind}[N] y) {{ y = Identity(x) }}"), tmp_path / "m.onnx", ([given], [expected]))
    entry = only(nir, tmp_path, status=1 if said else 0)
    assert said in message(entry) if said else entry["replayed"] == 1


@pytest.mark.parametrize(
    ("data", "said"),
    [
        (([floats(1, 2, 3)], []), "lacks output_0.pb"),
        (([floats(1, 2, 3)], [floats(1, 2, 3)] * 2), "has output_1.pb"),
        (([floats(1, 2)], [floats(1, 2)]), "must be float32[3]"),
    ],
)
def test_test_data_that_does_not_fit_is_a_mismatch(nir, tmp_path, data, said):
    entry = only(nir, save(HEALTHY, tmp_path / "m.onnx", data), status=1)
    assert entry["status"] == "mismatch"
    assert said in message(entry)


def test_only_random_outputs_are_spared_the_comparison(nir, tmp_path):
    noisy = model("g (float[1] x) => (float[1] n, float[1] y) { r = RandomUniformLike(x) n = Neg(r) y = Neg(x) }")
    save(noisy, tmp_path / "right/m.onnx", ([floats(1)], [floats(5), floats(-1)]))
    save(noisy, tmp_path / "wrong/m.onnx", ([floats(1)], [floats(5), floats(1)]))
    right, wrong = nir.json("check", tmp_path, status=1)["models"]
    assert (right["status"], wrong["status"]) == ("ok", "mismatch")
    assert "random-output" in codes(right)


def test_run_names_the_first_node_to_yield_nan(nir, tmp_path):
    path = save(
        model("g (float[64] x) => (float[64] y) { a = Neg(x) root = Sqrt(a) y = Relu(root) }"), tmp_path / "m.onnx"
    )
    assert codes(only(nir, path)) == []
    (finding,) = only(nir, path, "--run")["diagnostics"]
    assert (finding["severity"], finding["code"], finding["node"]) == ("warning", "non-finite-result", "root")
    assert only(nir, path, "--run")["diagnostics"] == [finding]


def test_run_takes_a_mask_for_no_fault(nir, tmp_path):
    masked = model("g (float[2] x) => (float[2] y) { a = Add(x, mask) y = Softmax(a) }", mask=floats(0, -np.inf))
    (finding,) = only(nir, save(masked, tmp_path / "m.onnx"), "--run", "--strict")["diagnostics"]
    assert (finding["severity"], finding["node"]) == ("note", "a")


def test_a_run_that_made_up_inputs_do_not_suit_is_a_warning(nir, tmp_path):
    picky = model("g (float[N] x) => (float[1] y) { y = Gather(x, at) }", at=[5])
    assert codes(only(nir, save(picky, tmp_path / "m.onnx"), "--run")) == ["run-failed"]


@pytest.mark.parametrize(("name", "mode"), [("m.tar.gz", "w:gz"), ("M.TGZ", "w:gz"), ("m.tar", "w")])
def test_a_bundle_is_replayed_in_place_with_its_external_data(nir, tmp_path, name, mode):
    made = model("g (float[3] x) => (float[3] y) { y = Mul(x, w) }", w=floats(1, 2, 3))
    path = save(made, tmp_path / ("café" * 40) / "m.onnx", ([floats(2, 2, 2)], [floats(2, 4, 6)]))
    onnx.save(made, path, save_as_external_data=True, location="blob", size_threshold=0)
    (path.parent / "blob").rename(path.parent / "stored")
    (path.parent / "blob").symlink_to("stored")
    (path.parent / "._m.onnx").write_text("left by macOS")
    entry = only(nir, pack(path.parent, tmp_path / name, mode))
    assert (entry["path"], entry["replayed"]) == (str(tmp_path / name), 1)


def test_each_model_of_a_bundle_has_an_entry(nir, tmp_path):
    os.link(save(HEALTHY, tmp_path / "z/a.onnx"), tmp_path / "z/b.onnx")
    (tmp_path / "z/c.onnx").symlink_to(save(HEALTHY, tmp_path / "outside.onnx"))
    (tmp_path / "z/d.onnx.gz").write_bytes(gzip.compress(INVALID.SerializeToString()))
    save(HEALTHY, tmp_path / "z/e/m.onnx", ([floats(1, 2, 3)], [floats(0, 0, 0)]))
    bundle = pack(tmp_path / "z", tmp_path / "z.tgz")
    assert statuses(nir.json("check", bundle, status=1), bundle) == [
        ("z/a.onnx", "ok"),
        ("z/b.onnx", "ok"),
        ("z/c.onnx", "unreadable"),
        ("z/d.onnx.gz", "invalid"),
        ("z/e/m.onnx", "mismatch"),
    ]


def test_damaged_and_empty_bundles(nir, tmp_path):
    whole = pack(save(HEALTHY, tmp_path / "m/m.onnx").parent, tmp_path / "whole.tar", "w").read_bytes()
    folder = tmp_path / "zoo"
    (folder / "empty").mkdir(parents=True)
    (folder / "cut.tar").write_bytes(whole[: whole.index(HEALTHY.SerializeToString()) + 20])
    (folder / "cut.tar.gz").write_bytes(gzip.compress(whole)[:-20])
    (folder / "text.tgz").write_text("no archive" * 100)
    pack(folder / "empty", folder / "sources.tgz")
    report = nir.json("check", folder, status=1)
    assert [codes(entry) for entry in report["models"]] == [["bad-bundle"], ["bad-gzip"], ["bad-bundle"]]
    assert "holds no model" in nir("check", folder / "sources.tgz", status=2).stderr


def test_a_bundle_past_a_limit_is_refused(nir, tmp_path):
    (tmp_path / "many.tgz").write_bytes(gzip.compress(tarfile.TarInfo("a").tobuf() * 100_001, compresslevel=1))
    with tarfile.open(tmp_path / "name.tar", "w") as archive:
        archive.addfile(tarfile.TarInfo("a/" * 3000 + "m.onnx"), io.BytesIO())
    many, name = nir.json("check", tmp_path, status=1)["models"]
    assert many["status"] == name["status"] == "unsupported"
    assert "100000 members" in message(many)
    assert "4096 bytes in a name" in message(name)


def test_the_manual_has_a_line_for_every_code(root):
    sources = [*(root / "src/check").rglob("*.cpp"), *(root / "src/onnx").glob("*read*.cpp"), root / "nir/fault.cpp"]
    used = {code for source in sources for code in re.findall(r'"([a-z0-9]+(?:-[a-z]+)+)"', source.read_text())}
    page = (root / "docs/reference/diagnostics.md").read_text()
    first_cells = re.findall(r"^\|([^|]*)\|", page, re.MULTILINE)
    documented = set(re.findall(r"`([a-z0-9-]+)`", " ".join(first_cells)))
    assert "unused-input" in used
    assert used - documented == set()


def test_known_faults_are_found_and_named(nir, shared):
    folder = shared / "cases/check"
    found = {Path(entry["path"]).name: entry for entry in nir.json("check", folder, status=1)["models"]}
    for row in csv.DictReader((folder / "expected.csv").read_text().splitlines()):
        entry = found[row["file"]]
        said = " ".join(f"{d['node']} {d['message']}" for d in entry["diagnostics"]).replace(row["file"], "")
        assert entry["status"] == row["status"], entry
        assert row["names"] in said, entry


def test_healthy_models_are_ok(nir, shared):
    report = nir.json("check", shared / "zoo", shared / "vnncomp", status=None)
    assert [entry for entry in report["models"] if entry["status"] != "ok"] == []
