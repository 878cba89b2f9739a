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
        for name, query, *_ in csv.reader(listing.open()):
            model, first, second = folder / name, folder / query.replace("v2/", "v1/"), folder / query
            verdict = nir.json("verify", model, first, "--timeout", 120)["verdict"]
            assert verdict in ("sat", "unsat"), query
            if folder.name == "ACC":
                assert "a dimension must be at least 1" in nir("verify", model, second, status=2).stderr
            else:
                nir("verify", model, second, "--timeout", 120, "--expect", verdict)
