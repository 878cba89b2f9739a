"""`nir verify --labels` and `--largest-radius`. For a linear classifier, arithmetic gives the true distances."""

import re

import numpy as np
import onnx
import onnxruntime
import pytest
from onnx import helper, numpy_helper

from support import zoo

RANDOM = np.random.default_rng(5)
WEIGHTS = RANDOM.normal(size=(6, 4)).astype(np.float32)
POINTS = RANDOM.uniform(-1, 1, size=(70, 6)).astype(np.float32)
LABELS = (POINTS @ WEIGHTS).argmax(axis=1)
LABELS[::10] = (LABELS[::10] + 1) % 4


def distance(point, label):
    gaps = np.delete(WEIGHTS[:, [label]] - WEIGHTS, label, axis=1).astype(np.float64)
    return max(0, (point @ gaps / np.abs(gaps).sum(axis=0)).min())


DISTANCES = np.array(list(map(distance, POINTS, LABELS)))


@pytest.fixture(scope="module")
def folder(tmp_path_factory):
    folder = tmp_path_factory.mktemp("points")
    x, y = (helper.make_tensor_value_info(name, 1, ["N", size]) for name, size in (("x", 6), ("y", 4)))
    nodes = [helper.make_node("MatMul", ["x", "w"], ["y"])]
    graph = helper.make_graph(nodes, "linear", [x], [y], [numpy_helper.from_array(WEIGHTS, "w")])
    onnx.save(helper.make_model(graph, ir_version=8, opset_imports=[helper.make_opsetid("", 17)]), folder / "m.onnx")
    np.save(folder / "points.npy", POINTS)
    np.save(folder / "labels.npy", LABELS)
    return folder


@pytest.fixture
def batch(folder):
    return "verify", folder / "m.onnx", "--around", folder / "points.npy", "--labels", folder / "labels.npy"


def test_accuracies_follow_from_the_distances(nir, batch, folder):
    found = nir.json(*batch, "--radius", "0.1")
    assert [point["verdict"] for point in found["points"]] == ["unsat" if far else "sat" for far in DISTANCES > 0.1]
    assert (found["clean"], found["proved"], found["undecided"]) == (0.9, (DISTANCES > 0.1).mean(), 0)
    assert 0.2 < found["refuted"] == (DISTANCES <= 0.1).mean() < 0.8
    session = onnxruntime.InferenceSession(folder / "m.onnx")
    for centre, point in zip(POINTS, found["points"], strict=True):
        if point["witness"]:
            inputs = np.array([point["witness"]["inputs"]])
            assert np.abs(inputs - centre).max() <= 0.1
            assert session.run(None, {"x": inputs.astype(np.float32)})[0].argmax() != point["label"]
    assert "63 of 70" in nir(*batch, "--radius", "0.1", "--expect", "unsat", status=1).stdout


def test_largest_radius_brackets_the_distance(nir, batch):
    for point, truth in zip(nir.json(*batch, "--largest-radius")["points"], DISTANCES, strict=True):
        proved = point["proved_radius"] or 0
        assert proved <= truth <= point["refuted_radius"] + 1e-6 <= 1.01 * proved + 2e-6
        assert point["finished"]


def test_largest_radius_looks_no_further_than_the_radius(nir, batch):
    points = nir.json(*batch, "--largest-radius", "--radius", "0.125")["points"]
    assert [point["proved_radius"] == 0.125 for point in points] == list(DISTANCES > 0.125)


def test_the_table_shows_the_limit_as_it_was_written(nir, batch):
    text = nir(*batch[:4], "--largest-radius", "--radius", "0.001").stdout
    assert {line.split()[2] for line in text.splitlines() if "looked no further" in line} == {"0.001"}
    assert "is at least 0.001." in text


def test_the_median_of_two_points_lies_between_them(nir, batch, tmp_path):
    pair = [np.flatnonzero(DISTANCES > 0)[0], DISTANCES.argmax()]
    np.save(tmp_path / "pair.npy", POINTS[pair])
    text = nir(*batch[:3], tmp_path / "pair.npy", "--largest-radius").stdout
    least, most = map(float, re.search(r"is from (\S+) to (\S+)\.\n", text).groups())
    assert least <= np.median(DISTANCES[pair]) <= most


def test_a_batch_without_labels_is_told_to_give_them(nir, batch):
    assert "give the labels" in nir(*batch[:4], "--radius", "0.1", status=2).stderr


def test_points_that_never_ran_leave_the_clean_share_open(nir, batch):
    assert "at least: the point itself" in nir(*batch, "--radius", "0.1", "--timeout", "0", status=None).stdout


def test_without_labels_each_point_has_its_own_class(nir, batch):
    points = nir.json(*batch[:4], "--largest-radius", "--radius", "0.001")["points"]
    assert [point["label"] for point in points] == list((POINTS @ WEIGHTS).argmax(axis=1))


def test_without_time_nothing_is_claimed(nir, batch):
    done = nir(*batch, "--radius", "0.1", "--timeout", "0", status=None)
    assert "undecided  70 of 70" in done.stdout or "stopped before" in done.stderr


@pytest.mark.parametrize("question", [["--radius", "1e-9"], ["--largest-radius"]])
def test_a_step_that_overruns_the_timeout_costs_no_report(nir, tmp_path, question):
    """Class 0 wins only where the input is zero. Preparing it takes longer than the command waits for it."""
    size, depth = 96, 8
    weights = {f"w{layer}": np.full((64, 64 if layer else 1, 3, 3), 0.01, np.float32) for layer in range(depth)}
    layers = " ".join(f"c{i} = Conv<pads=[1,1,1,1]>(r{i}, w{i}) r{i + 1} = Relu(c{i})" for i in range(depth))
    text = f"""g (float[N,1,{size},{size}] r0) => (float[N,2] y) {{
        {layers} p = GlobalAveragePool(r{depth}) f = Flatten(p) y = Gemm(f, w, b) }}"""
    model = zoo.model(text, **weights, w=np.float32([[0, 1]] * 64), b=np.float32([1e-3, 0]))
    np.save(tmp_path / "points.npy", np.ones((30, 1, size, size), np.float32))
    np.save(tmp_path / "labels.npy", [0] + [1] * 29)
    points = "--around", tmp_path / "points.npy", "--labels", tmp_path / "labels.npy"
    found = nir.json("verify", zoo.save(model, tmp_path / "m.onnx"), *points, *question, "--timeout", 1)["points"]
    assert len(found) == 30
    # How far it gets depends on the machine.
    assert (found[0]["predicted"], found[0]["verdict"]) in [(1, "sat"), (None, "timed-out")]
    assert {point["verdict"] for point in found[1:]} <= {"unsat", "timed-out"}


@pytest.mark.parametrize(
    ("labels", "message"),
    [
        (LABELS[:5], "has 5 labels"),
        (LABELS[:1], "has 1 label,"),
        (np.eye(4)[LABELS], "one class number for each point"),
        (LABELS + 0.5, "no class number"),
        (np.full(70, 4), "point 0: the label is 4"),
    ],
)
def test_labels_that_do_not_fit(nir, batch, tmp_path, labels, message):
    np.save(tmp_path / "labels.npy", labels)
    assert message in nir(*batch[:5], tmp_path / "labels.npy", "--radius", "0.1", status=2).stderr
