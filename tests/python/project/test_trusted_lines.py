"""The manual's counts of the lines that a verdict rests on."""

import re

import pytest

from support.project import ROOT

PAGE = (ROOT / "docs/internals/soundness.md").read_text()
NOT_CODE = re.compile(r"\s*($|//|#include|#pragma|namespace|}  // namespace)")
ROWS = re.findall(r"^\|.*\| `(\w+)/\{(.*)\}` \| ([\d,]+) \| ([\d,]+) \|$", PAGE, re.MULTILINE)


def lines_of(folder, names):
    files = [sorted((ROOT / "src/verify" / folder).glob(f"{name}.[ch]pp")) for name in names.split(",")]
    assert all(files)
    return [line for pair in files for file in pair for line in file.read_text().splitlines()]


def number(text):
    return int(text.replace(",", ""))


@pytest.mark.parametrize(("folder", "names", "whole", "code"), ROWS)
def test_a_row_counts_its_files(folder, names, whole, code):
    lines = lines_of(folder, names)
    assert number(whole) == pytest.approx(len(lines), rel=0.05)
    assert number(code) == pytest.approx(sum(not NOT_CODE.match(line) for line in lines), rel=0.05)


def test_the_rows_add_up():
    totals = re.search(r"^\| \*\*Together\*\* \| \| ([\d,]+) \| ([\d,]+) \|$", PAGE, re.MULTILINE).groups()
    assert [number(total) for total in totals] == [sum(number(row[column]) for row in ROWS) for column in (2, 3)]


def test_the_checker_is_small_and_shares_no_bounding_code():
    text = "".join(path.read_text() for path in (ROOT / "checker").iterdir())
    assert len(text.splitlines()) <= 1500
    shared = set(re.findall(r'#include "src/verify/(.*)"', text))
    assert shared == {"network/curves.hpp", "network/entries.hpp", "tasks/over_reals.hpp"}
