"""Seeded random networks in nir and in onnxruntime. NIR_DIFFERENTIAL_ROUNDS=10 draws ten times as many."""

import os

import numpy as np
import pytest
from onnxruntime.capi import onnxruntime_pybind11_state as failures

from support import sketches
from support.sessions import assert_enclosed, in_nir, in_onnxruntime, needs_vnni, saved

MODELS = 40 * int(os.environ.get("NIR_DIFFERENTIAL_ROUNDS", "1"))
REJECTIONS = (
    ValueError,
    RuntimeError,
    failures.Fail,
    failures.InvalidGraph,
    failures.InvalidArgument,
    failures.RuntimeException,
)


@needs_vnni
@pytest.mark.parametrize(
    ("write", "rounding"),
    [(sketches.from_quantizer, 2e-5), (sketches.with_odd_quantizers, 2e-5), (sketches.in_floats, 1e-4)],
    ids=lambda value: getattr(value, "__name__", ""),
)
def test_ranges_hold_for_both_sessions_and_most_runs_agree(nir, tmp_path, write, rounding):
    agreed = 0
    for seed in range(MODELS):
        path = tmp_path / f"{seed}.onnx"
        points = np.random.default_rng(seed).uniform(-1.5, 1.5, [50, 1, *[sketches.SIDE] * 3]).astype(np.float32)
        try:
            write(seed, path)
            plain, optimized = (in_onnxruntime(path, points, flag) for flag in (False, True))
        except REJECTIONS:
            continue  # onnxruntime does not take all that its quantizer and its optimizer make.
        at = np.abs(plain - optimized).max(axis=1).argmax()
        if nir(
            "run", path, "--input", f"x={saved(path, points[at])}", "--runtime", "onnxruntime", status=None
        ).returncode:
            continue
        assert_enclosed(nir, path, points[at], [plain[at], optimized[at]], rounding=rounding)
        assert_enclosed(nir, path, points[at], [optimized[at]], "--runtime", "onnxruntime", rounding=rounding)
        result = in_nir(nir, path, points[at], "--runtime", "onnxruntime")
        agreed += np.allclose(result, optimized[at], rtol=0, atol=rounding)
    assert agreed >= 0.8 * MODELS
