"""These tests drive the built programs, with onnx, onnxruntime and numpy as their oracles."""

import os
import shutil
import sys

import pytest

from support.browser import Browser
from support.project import BIN, BUILD, ROOT, SHARED, Program

# For the Python package, here and in the processes that tests start.
sys.path.insert(0, str(BUILD / "python"))
os.environ["PATH"] = f"{BIN}{os.pathsep}{os.environ['PATH']}"
os.environ["PYTHONPATH"] = str(BUILD / "python")


@pytest.fixture(scope="session")
def program():
    """Any program of the build, by name."""
    return lambda name: Program(BIN / name)


@pytest.fixture(scope="session")
def nir(program):
    return program("nir")


@pytest.fixture(scope="session")
def root():
    return ROOT


@pytest.fixture(scope="session")
def shared():
    """The folder of third-party models beside the checkout."""
    if not (SHARED / "zoo").is_dir():
        pytest.skip("there is no ../shared")
    return SHARED


@pytest.fixture(scope="session")
def browser(tmp_path_factory):
    executable = next(filter(None, map(shutil.which, ["chromium", "chromium-browser", "google-chrome"])), None)
    if not executable:
        pytest.skip("there is no Chromium")
    opened = Browser(executable, tmp_path_factory.mktemp("profile"))
    yield opened
    opened.close()


@pytest.fixture(scope="session")
def classifier(root):
    return root / "models/classifier.onnx"
