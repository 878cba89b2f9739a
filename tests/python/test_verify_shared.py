"""The quick part of the public benchmarks, against their known answers. Skipped without ../shared."""

import csv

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


def test_both_versions_of_a_query_get_the_same_answer(nir, shared):
    lists = sorted((shared / "vnnlib2/pairs").glob("*/instances.csv"))
    assert lists
    for listing in lists:
        folder = listing.parent
        for model, query, *_ in csv.reader(listing.open()):
            verify = "verify", folder / model, "--timeout", 120
            first = folder / query.replace("v2/", "v1/")
            if folder.name == "ACC":  # onnxruntime rejects its model too, and version 2 declares empty tensors.
                assert "type-mismatch" in nir(*verify, first, status=1).stderr
                assert "a dimension must be at least 1" in nir(*verify, folder / query, status=2).stderr
                continue
            verdict = nir.json(*verify, first)["verdict"]
            assert verdict in ("sat", "unsat"), query
            nir(*verify, folder / query, "--expect", verdict)
