"""Where the checkout and its programs are."""

import json
import os
import subprocess
from pathlib import Path

ROOT = Path(__file__).resolve().parents[3]
BUILD = ROOT / os.environ.get("NIR_BUILD", "build")
BIN = BUILD / "bin"
SHARED = ROOT.parent / "shared"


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
