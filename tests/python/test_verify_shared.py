"""The quick part of the public benchmarks, against their known answers. Skipped without ../shared."""

import csv
import gzip

import onnx
import pytest


@pytest.mark.parametrize(
    ("family", "every"),
    [("cases/verify/traps", 1), ("vnncomp/acasxu", 20), ("vnncomp/rl_benchmarks", 5), ("vnncomp/tllverifybench", 8)],
)
def test_known_answers(nir, shared, family, every):
    folder = shared / family
    rows = [row for row in csv.DictReader((folder / "expected.csv").open()) if row["expected"] != "open"][::every]
    assert rows
    for row in rows:
        nir("verify", folder / row["onnx"], folder / row["vnnlib"], "--timeout", 60, "--expect", row["expected"])


def with_float64_weights(source, target):
    model = onnx.load_from_string(gzip.decompress(source.read_bytes()))
    for weight in model.graph.initializer:
        weight.CopyFrom(onnx.numpy_helper.from_array(onnx.numpy_helper.to_array(weight).astype(float), weight.name))
    onnx.save(model, target)
    return target


def test_both_versions_of_a_query_get_the_same_answer(nir, shared, tmp_path):
    lists = sorted((shared / "vnnlib2/pairs").glob("*/instances.csv"))
    assert lists
    for listing in lists:
        folder = listing.parent
        for name, query, *_ in csv.reader(listing.open()):
            model, first, second = folder / name, folder / query.replace("v2/", "v1/"), folder / query
            if folder.name in ("ACC", "drones_1d_hovering"):
                # These multiply float64 inputs by float32 weights, which onnxruntime rejects too.
                assert "type-mismatch" in nir("verify", model, first, status=1).stderr
                model = with_float64_weights(model, tmp_path / "mended.onnx")
            verdict = nir.json("verify", model, first, "--timeout", 120)["verdict"]
            assert verdict in ("sat", "unsat"), query
            if folder.name == "ACC":
                assert "a dimension must be at least 1" in nir("verify", model, second, status=2).stderr
            else:
                nir("verify", model, second, "--timeout", 120, "--expect", verdict)
