"""The code in README.md and docs/ works."""

import shutil

import pytest

from support.snippets import PAGES, blocks, code_of


@pytest.fixture
def folder(root, tmp_path, monkeypatch):
    """The working folder, with the files that the manual speaks of."""
    shutil.copytree(root / "models", tmp_path / "models")
    for name, source in [("model", "classifier"), ("broken", "broken")]:
        shutil.copy(root / f"models/{source}.onnx", tmp_path / f"{name}.onnx")
    shutil.copy(root / "models/stops_when_hot.vnnlib", tmp_path / "property.vnnlib")
    (tmp_path / "instances.csv").write_text("model.onnx,property.vnnlib,60\n")
    monkeypatch.chdir(tmp_path)
    return tmp_path


def test_the_cpp_runs(program, folder):
    ran = [line for line in program("snippets")().stdout.splitlines() if line.startswith("ran ")]
    assert ran == [f"ran {page.name}" for page in PAGES if code_of(page, "cpp")]


@pytest.mark.parametrize("page", [page for page in PAGES if code_of(page, "python")], ids=lambda page: page.name)
def test_the_python_runs(page, folder):
    exec(compile(code_of(page, "python"), page.name, "exec"), {})


@pytest.mark.parametrize(
    "page", [page for page in PAGES if "<!-- from" in page.read_text()], ids=lambda page: page.name
)
def test_an_excerpt_is_in_its_file(root, page):
    def unindented(code):
        return "\n".join(line.strip() for line in code.splitlines())

    for block in blocks(page):
        assert not block["file"] or unindented(block["code"]) in unindented((root / block["file"]).read_text())
