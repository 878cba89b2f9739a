"""The Markdown pages agree with the tree and with the programs."""

import re
import shlex
import shutil

import pytest

from support.project import ROOT
from support.snippets import BLOCK, blocks

PAGES = sorted([*ROOT.glob("*.md"), *ROOT.glob("docs/**/*.md"), ROOT / "models/README.md"])
FOLDERS = r"\.ci|bench|checker|cmake|competition|docs|examples|fuzz|include|models|nir|python|recipe|src|tests"
FRACTION = r"-?\d+\.\d+(?:e[-+]\d+)?"
DURATION = r" \([\d.]+ m?s\)$"


def name_of(page):
    return str(page.relative_to(ROOT))


def prose_of(page):
    return BLOCK.sub("", page.read_text())


def anchors_of(page):
    """As GitHub makes them from the headings."""
    headings = re.findall(r"^#+ (.*)", prose_of(page), re.MULTILINE)
    return {re.sub(r"[^\w -]", "", heading.lower()).replace(" ", "-") for heading in headings}


@pytest.mark.parametrize("page", PAGES, ids=name_of)
def test_links_resolve(page):
    def resolves(link):
        path, _, anchor = link.partition("#")
        target = page.parent / path if path else page
        return target.exists() and (not anchor or anchor in anchors_of(target))

    links = re.findall(r"\]\((?!https?:)([^)]+)\)", prose_of(page))
    assert [link for link in links if not resolves(link)] == []


@pytest.mark.parametrize("page", PAGES, ids=name_of)
def test_named_paths_exist(page):
    """A word in capitals, such as FAMILY, stands for any name."""
    paths = re.findall(rf"`((?:{FOLDERS})/[\w./*-]*)`", prose_of(page))
    paths += [f"include/{header}" for header in re.findall(r"`<(nir/[\w./]+)>`", prose_of(page))]
    assert [path for path in paths if not any(ROOT.glob(re.sub(r"[A-Z]{2,}", "*", path)))] == []


def test_each_option_is_on_the_page_of_its_command(nir):
    common = ROOT / "docs/reference/command-line.md"
    commands = re.findall(r"^  (\w+)  ", nir("--help").stdout, re.MULTILINE)
    assert "verify" in commands
    for command in commands:
        guide = re.search(rf"^\|.*`nir {command}`.*\]\((.*)\) \|$", common.read_text(), re.MULTILINE)[1]
        documented = re.findall(r"--[\w-]+", common.read_text() + (common.parent / guide).read_text())
        options = re.findall(r"^ {6}(--[\w-]+)", nir(command, "--help").stdout, re.MULTILINE)
        assert "--json" in options
        assert set(options) - set(documented) == set(), command


def examples_of(page):
    """Each command of the `console` blocks that reads the example models, with the lines shown below it."""
    sessions = [block["code"] for block in blocks(page) if block["language"] == "console" and "models" in block["code"]]
    examples = [example for session in sessions for example in re.split(r"^\$ ", session, flags=re.MULTILINE)[1:]]
    return [[line for line in example.splitlines() if line] for example in examples]


def agrees(shown, printed, *, exactly):
    """`...` stands for any text. Spacing, durations and last digits differ between machines."""
    shown, printed = (" ".join(re.sub(DURATION, "", line).split()) for line in (shown, printed))
    pattern = f"({FRACTION})".join(re.escape(text).replace(r"\.\.\.", ".*") for text in re.split(FRACTION, shown))
    if not (match := re.fullmatch(pattern, printed)):
        return False
    expected = pytest.approx([float(number) for number in re.findall(FRACTION, shown)], rel=0.01)
    return not exactly or [float(number) for number in match.groups()] == expected


@pytest.mark.parametrize("page", [page for page in PAGES if examples_of(page)], ids=name_of)
def test_commands_print_what_is_shown(program, page, tmp_path):
    shutil.copytree(ROOT / "models", tmp_path / "models")
    for command, *shown in examples_of(page):
        name, *arguments = shlex.split(command.removeprefix("./run "))
        done = program(name)(*arguments, cwd=tmp_path, status=None)
        assert done.returncode != 2, done.stderr
        printed = (done.stdout + done.stderr).splitlines()
        exactly = shown[:1] != ["sat"]  # Any counterexample will do.
        missing = [line for line in shown if not any(agrees(line, other, exactly=exactly) for other in printed)]
        assert missing == [], f"{command}\n{done.stdout}{done.stderr}"
