"""Dependencies run one way. docs/architecture.md has the table, and this holds every include against it."""

import re

import pytest

from support.project import ROOT

TABLE_ROW = re.compile(r"^\| `((?:src|nir)/[\w/]*)` \|.*\|([^|]*)\|$", re.MULTILINE)
ROWS = TABLE_ROW.findall((ROOT / "docs/architecture.md").read_text())
FOLDERS = [folder for folder, _ in ROWS]
USES = {folder: re.findall(r"`([\w/]+)`", uses) for folder, uses in ROWS}


def folder_of(path):
    return max((folder for folder in FOLDERS if path.startswith(folder)), key=len, default=None)


def named(name):
    [folder] = [folder for folder in FOLDERS if f"/{folder}".endswith(f"/{name}/")]
    return folder


def reachable_from(folder):
    return {folder}.union(*(reachable_from(named(name)) for name in USES[folder]))


SOURCES = [path.relative_to(ROOT).as_posix() for top in ("nir", "src") for path in (ROOT / top).rglob("*.[ch]pp")]


def test_every_source_is_in_a_listed_folder():
    assert [source for source in SOURCES if not folder_of(source)] == []


@pytest.mark.parametrize("folder", FOLDERS)
def test_a_folder_includes_only_what_it_may_use(folder):
    assert all(FOLDERS.index(named(name)) < FOLDERS.index(folder) for name in USES[folder])
    allowed = reachable_from(folder)
    strays = [
        f"{source} includes {header}"
        for source in SOURCES
        if folder_of(source) == folder
        for header in re.findall(r'#include "((?:src|nir)/.*)"', (ROOT / source).read_text())
        if folder_of(header) not in allowed
    ]
    assert strays == []


def test_public_headers_include_nothing_private():
    assert [path.name for path in (ROOT / "include").rglob("*.hpp") if '#include "' in path.read_text()] == []


def test_protobuf_stays_in_the_onnx_folder():
    users = [source for source in SOURCES if re.search(r"#include <(onnx|google)/", (ROOT / source).read_text())]
    assert {folder_of(source) for source in users} == {"src/onnx/"}
