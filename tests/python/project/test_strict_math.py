"""The proofs rest on IEEE arithmetic, so a build without it must fail."""

import os
import subprocess

import pytest

from support.project import ROOT


def compiles(*flags):
    command = [os.environ.get("CXX", "c++"), "-std=c++23", f"-I{ROOT}", "-fsyntax-only", "-xc++", "-", *flags]
    done = subprocess.run(command, input='#include "src/verify/network/rounding.hpp"', capture_output=True, text=True)
    assert done.returncode == 0 or "needs IEEE arithmetic" in done.stderr
    return done.returncode == 0


@pytest.mark.parametrize(
    "flag", ["-ffast-math", "-Ofast", "-ffinite-math-only", "-funsafe-math-optimizations", "-freciprocal-math"]
)
def test_fast_math_does_not_compile(flag):
    assert not compiles(flag)


def test_options_that_change_no_result_do():
    assert compiles("-O3", "-fno-math-errno", "-fno-trapping-math")
