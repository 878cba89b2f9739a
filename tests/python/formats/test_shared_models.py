"""Real models from the folder beside the checkout, which holds each with its expected outputs."""

import pytest

from support.project import SHARED
from support.replay import replay

CASES = [model.parent for group in ("zoo", "cases/run") for model in sorted((SHARED / group).glob("*/model.onnx"))]


@pytest.mark.parametrize("case", CASES or [None], ids=lambda case: case and case.name)
def test_case(nir, shared, case, tmp_path):
    replay(nir, case, tmp_path)
