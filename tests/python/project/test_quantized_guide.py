"""The commands of "Is my quantized model still safe?" print what it shows. `...` stands for what is left out."""

import re
import shlex

import pytest

from support.project import ROOT

GUIDE = ROOT / "docs/guide/quantized.md"
SHOWN = [
    shown
    for block in re.findall(r"```console\n(.*?)```", GUIDE.read_text(), re.DOTALL)
    for shown in block.split("$ nir ")[1:]
]


@pytest.mark.parametrize("shown", SHOWN, ids=lambda shown: shown.splitlines()[0])
def test_command_prints_what_is_shown(nir, root, shown):
    command, lines = shown.split("\n", 1)
    breaks_a_claim = command.startswith("compare") and lines.startswith("sat")
    printed = nir(*shlex.split(command), cwd=root, status=int(breaks_a_claim)).stdout
    assert re.match(".*".join(map(re.escape, lines.split("..."))), printed, re.DOTALL), printed
