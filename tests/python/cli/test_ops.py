"""`nir ops`, and the page that is made from it."""

import os

import onnx
import pytest
from onnx import helper

from support import small_models


@pytest.fixture(scope="module")
def listed(nir):
    return {(entry["domain"], entry["name"]): entry for entry in nir.json("ops")["operators"]}


def test_page_is_current(nir, root):
    page = root / "docs/reference/operators.md"
    text = page.read_text()
    current = text[: text.index("| Operator |")] + nir("ops", "--markdown").stdout
    if os.environ.get("NIR_UPDATE_DOCS"):
        page.write_text(current)
    assert page.read_text() == current, "NIR_UPDATE_DOCS=1 ./run pytest tests/python/cli/test_ops.py rewrites the table"


def test_lists_the_whole_standard(listed):
    for schema in onnx.defs.get_all_schemas_with_history():
        assert listed[schema.domain or "ai.onnx", schema.name]["since"] <= schema.since_version


def test_reader_refuses_what_is_listed_as_refused(nir, listed, tmp_path):
    refused = [key for key, entry in listed.items() if not entry["typed"]]
    nodes = [helper.make_node(name, ["x"], [name], domain=domain) for domain, name in refused]
    opsets = {domain: 1 for domain, _ in refused} | {"ai.onnx": 27, "ai.onnx.ml": 5}
    model = small_models.save(tmp_path / "m.onnx", nodes, [small_models.tensor("x", [1])], ["x"], opsets)
    assert len(nir.json("inspect", model)["unsupported"]) == len(refused) > 0


def test_chosen_operators(nir):
    found = nir.json("ops", "Relu", "Loop", "MatMul", "Transpose", "Gather")["operators"]
    expected = {"Relu": "yes", "Loop": "partly", "MatMul": "yes", "Transpose": "yes", "Gather": "partly"}
    assert {entry["name"]: entry["verifiable"] for entry in found} == expected
    assert "Wobble" in nir("ops", "Wobble", status=2).stderr
