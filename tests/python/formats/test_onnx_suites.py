"""The operator and model suites of the ONNX package. Each case gives the right result, or is listed as refused."""

from fnmatch import fnmatch

import pytest

from support.onnx_suites import CASES, RANDOM, REFUSED
from support.replay import assert_matches, replay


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
