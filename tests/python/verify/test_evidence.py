"""What `nir verify` shows of an answer, and the files that points come in."""

import hashlib
import itertools
import json
import os
import pty
import subprocess

import numpy as np
import pytest
from PIL import Image

import nir_onnx
from support.dense import Dense
from support.small_models import from_text

STROKE = ["models/convnet.onnx", "--around", "models/vertical_stroke.npy", "--radius", "0.5", "--clip", "0:1"]
HOSTILE = "<img src=x onerror=alert(1)>"


def test_a_timeout_says_how_near_it_came(tmp_path):
    dense, shares = Dense([15, 80, 80, 80, 80, 1], 0), []
    model = dense.save(tmp_path / "m.onnx")
    greatest = nir_onnx.bounds(model, nir_onnx.Box(-1, 1), method="exact", timeout=0.3)["y"].reached_upper.item()
    bad = nir_onnx.Constraints([-1], -greatest - 0.5)
    result = nir_onnx.verify(
        model, nir_onnx.Box(-1, 1), bad, timeout=1, on_progress=lambda progress: shares.append(progress.proved_share)
    )
    standing = result.standing
    assert (result.verdict, standing.open_cases, standing.cases) == ("timed-out", 1, 1)
    assert standing.proved_margin < 0 < standing.closest_margin
    assert standing.closest_margin == pytest.approx(
        greatest + 0.5 - dense(standing.closest_inputs["x"]).item(), abs=1e-4
    )
    assert standing.loosest_layer in result.explanation
    assert all(before <= after < 0.99 for before, after in itertools.pairwise(shares))


def test_the_json_and_the_saved_witness(nir, root, tmp_path):
    found = json.loads(nir("verify", *STROKE, "--json", "--witness", tmp_path / "w.npy", cwd=root).stdout)
    digests = [hashlib.sha256((root / path).read_bytes()).hexdigest() for path in STROKE[0:3:2]]
    assert [file["sha256"] for file in found["files"]] == digests
    assert found["nir"] == nir("--version").stdout.strip()
    assert "another class scores at least as high as class 1" in found["question"]
    witness, original = np.load(tmp_path / "w.npy"), np.load(root / STROKE[2])
    assert witness.ravel().tolist() == next(iter(found["witness"]["inputs"].values()))
    top = np.argmax(next(iter(found["witness"]["outputs"].values())))
    assert found["change"].startswith(
        f"class 1 becomes {top}; {np.sum(witness.ravel() != original.ravel())} pixels move"
    )


def test_a_terminal_gets_a_summary_and_a_pipe_everything(nir, root):
    assert "(X_60 " in nir("verify", *STROKE, cwd=root).stdout
    ours, theirs = pty.openpty()
    subprocess.run(
        [nir.path, "verify", *STROKE], cwd=root, stdout=theirs, env=os.environ | {"TERM": "xterm"}, check=True
    )
    shown = os.read(ours, 1 << 16).decode()
    for end in (ours, theirs):
        os.close(end)
    assert "class 1 becomes" in shown and "X_60" not in shown


def test_the_report_of_an_image(nir, root, browser, tmp_path):
    nir("verify", *STROKE, "--html", tmp_path / "r.html", cwd=root)
    browser.open(tmp_path / "r.html")
    assert browser.texts("h1") == ["Counterexample (sat)"]
    assert browser.texts("figcaption")[:2] == ["The original", "The counterexample"]


def test_the_report_of_a_table_keeps_names_as_text(nir, root, browser, tmp_path):
    (tmp_path / "x.csv").write_text(f"heat,{HOSTILE},pressure,load\n0.7,0.3,0.5,0.5\n")
    around = ["--around", tmp_path / "x.csv", "--radius", 0.3, "--html", tmp_path / "r.html"]
    assert nir("verify", "models/classifier.onnx", *around, cwd=root).stdout.startswith("sat")
    browser.open(tmp_path / "r.html")
    assert HOSTILE in browser.texts("td")
    assert browser.evaluate("[document.images.length, document.querySelectorAll('rect.sat').length > 0]") == [0, True]


@pytest.mark.parametrize(
    "text",
    [
        "a,b,c\n1.5,2,-3\n4,5e1,6\n",
        "\ufeff1.5,2,-3\r\n4,5e1,6",
        "a;b;c\r1,5;2;-3\r4;5e1;6\r",
        '"a;"\tb\tc\n1.5\t2\t-3\n\n4\t50\t+6\n',
    ],
)
def test_tables_as_people_save_them(tmp_path, text):
    model = from_text(tmp_path / "m.onnx", "g (float[N,3] x) => (float[N,3] y) { y = Neg(x) }")
    (tmp_path / "x.CSV").write_bytes(text.encode())
    assert nir_onnx.read_points(tmp_path / "x.CSV", model).tolist() == [[1.5, 2, -3], [4, 50, 6]]


@pytest.mark.parametrize(("shape", "axes"), [("1,3,4,6", (2, 0, 1)), ("N,4,6,3", (0, 1, 2))])
@pytest.mark.parametrize("name", ["x.png", "x.jpg"])
def test_images_take_the_layout_of_the_model(tmp_path, name, shape, axes):
    model = from_text(tmp_path / "m.onnx", f"g (float[{shape}] x) => (float[{shape}] y) {{ y = Neg(x) }}")
    Image.fromarray(np.random.default_rng(0).integers(256, size=(4, 6, 3), dtype=np.uint8)).save(tmp_path / name)
    wanted = (np.asarray(Image.open(tmp_path / name)) / 255).astype("f").transpose(axes)
    np.testing.assert_array_equal(nir_onnx.read_points(tmp_path / name, model)[0], wanted)
    Image.new("L", (6, 5)).save(tmp_path / name)
    with pytest.raises(nir_onnx.Error, match=r"6 wide and 5 high, with 1 channel, but the model's input is float32\["):
        nir_onnx.read_points(tmp_path / name, model)
    (tmp_path / name).write_bytes((tmp_path / name).read_bytes()[:30])
    with pytest.raises(nir_onnx.Error, match=name):
        nir_onnx.read_points(tmp_path / name, model)


def test_an_archive_is_read_by_the_inputs_names(tmp_path):
    model = from_text(tmp_path / "m.onnx", "g (float[2] b, float[1] a) => (float[2] y) { y = Add(a, b) }")
    np.savez_compressed(tmp_path / "x.npz", a=[3.0], b=[1.0, 2.0])
    assert nir_onnx.read_points(tmp_path / "x.npz", model).tolist() == [1, 2, 3]
    np.savez(tmp_path / "x.npz", a=[3.0], c=[1.0, 2.0])
    with pytest.raises(nir_onnx.Error, match='none is named "b"'):
        nir_onnx.read_points(tmp_path / "x.npz", model)
