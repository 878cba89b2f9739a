"""The operator and model suites of the ONNX package. Each case gives the right result, or is listed as refused."""

from fnmatch import fnmatch
from pathlib import Path

import onnx
import pytest
from replay import assert_matches, replay

DATA = Path(onnx.__file__).parent / "backend/test/data"
SUITES = ["node", "simple", "pytorch-converted", "pytorch-operator"]
CASES = [model.parent for suite in SUITES for model in sorted((DATA / suite).glob("*/model.onnx"))]

# These cases must be refused, with a message that has this name.
REFUSED = {
    "test_adagrad*": "Adagrad",
    "test_adam*": "Adam",
    "test_ai_onnx_ml_tree_ensemble_*": "TreeEnsemble",
    "test_gradient_of_*": "Gradient",
    "test_image_decoder_*": "ImageDecoder",
    "test_momentum*": "Momentum",
    "test_nesterov_momentum": "Momentum",
}
# The standard does not fix the values of these, only their types and shapes.
RANDOM = ["test_bernoulli*", "test_training_dropout", "test_training_dropout_default*", "test_training_dropout_mask"]


def assert_same_type(actual, expected):
    assert (actual.dtype, actual.shape) == (expected.dtype, expected.shape)


@pytest.mark.parametrize("case", CASES, ids=lambda case: case.name)
def test_case(nir, case, tmp_path):
    if name := next((name for pattern, name in REFUSED.items() if fnmatch(case.name, pattern)), None):
        assert name in nir("run", case / "model.onnx", "--inputs", case / "test_data_set_0", status=2).stderr
    else:
        is_random = any(fnmatch(case.name, pattern) for pattern in RANDOM)
        replay(nir, case, tmp_path, assert_same_type if is_random else assert_matches)


@pytest.mark.parametrize("pattern", [*REFUSED, *RANDOM])
def test_listed_cases_exist(pattern):
    assert any(fnmatch(case.name, pattern) for case in CASES)
