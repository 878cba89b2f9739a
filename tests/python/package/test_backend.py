"""ONNX's own test runner drives `nir_onnx.backend`."""

import unittest
import warnings
from fnmatch import fnmatch

import numpy as np
import onnx.backend.test
import pytest

import nir_onnx.backend
from support.onnx_suites import RANDOM, REFUSED

# The runner's real models would be downloaded.
SUITES = ["Node", "Simple", "PyTorchConverted", "PyTorchOperator"]
# test_onnx_suites.py passes these. The runner wants the stored rounding error of 2e-7 where the transform is zero, and
# cannot compare a sequence that holds a scalar.
BEYOND_THE_RUNNER = ["test_dft_inverse", "test_dft_inverse_opset19", "test_loop16_seq_none"]


@pytest.fixture(scope="module")
def suites():
    with warnings.catch_warnings(action="ignore"):
        return onnx.backend.test.BackendTest(nir_onnx.backend).test_cases


def matching(names, patterns):
    return {name for name in names if any(fnmatch(name.removesuffix("_cpu"), pattern) for pattern in patterns)}


@pytest.mark.parametrize("suite", SUITES)
def test_only_the_listed_cases_fail(suites, suite):
    case = suites[f"OnnxBackend{suite}ModelTest"]
    names = [name for name in dir(case) if name.endswith("_cpu")]
    chosen = sorted(set(names) - matching(names, RANDOM))
    result = unittest.TestSuite(map(case, chosen)).run(unittest.TestResult())
    assert result.testsRun == len(chosen) > 0
    failed = {test._testMethodName: cause for test, cause in result.failures + result.errors + result.skipped}
    refused = matching(names, [*REFUSED, *BEYOND_THE_RUNNER])
    assert {name: cause[-600:] for name, cause in failed.items() if name not in refused} == {}
    assert refused <= failed.keys()


def test_one_node():
    node = onnx.helper.make_node("Clip", ["x", "", "high"], ["y"])
    results = nir_onnx.backend.run_node(node, [np.array([1, 5], np.float32), np.float32(2)])
    assert results["y"].tolist() == results[0].tolist() == [1, 2]
    assert not nir_onnx.backend.supports_device("CUDA")
