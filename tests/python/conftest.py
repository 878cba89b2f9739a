"""These tests drive the built programs, with onnx, onnxruntime and numpy as their oracles."""

import json
import os
import shutil
import subprocess
from pathlib import Path

import pytest
from browser import Browser

ROOT = Path(__file__).resolve().parents[2]
BIN = Path(os.environ.get("NIR_BIN", ROOT / "build/bin")).resolve()
SHARED = ROOT.parent / "shared"

# For the Python package, in the processes that tests start.
os.environ["PATH"] = f"{BIN}{os.pathsep}{os.environ['PATH']}"
os.environ["PYTHONPATH"] = str(ROOT / "build/python")


class Program:
    def __init__(self, path):
        self.path = path

    def __call__(self, *arguments, status=0, **options):
        """Runs it, and expects this exit status. With `status=None` any will do, but not a signal."""
        options = {"stdout": subprocess.PIPE, "stderr": subprocess.PIPE, "timeout": 300, "encoding": "utf-8"} | options
        done = subprocess.run([self.path, *map(str, arguments)], **options)
        assert done.returncode in ((0, 1, 2) if status is None else (status,)), f"{done.stderr}\n{done.stdout}"
        return done

    def json(self, *arguments, **options):
        return json.loads(self(*arguments, "--json", **options).stdout)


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
