"""The code in README.md and docs/. Run as a program, it writes the C++ among it to one source file."""

import re
import sys
from pathlib import Path

ROOT = Path(__file__).resolve().parents[3]
PAGES = [ROOT / "README.md", *sorted(ROOT.glob("docs/**/*.md"))]
# A comment before a block may say that it is an excerpt of a file, which is then what gets compiled.
BLOCK = re.compile(r"^(?:<!-- from (?P<file>\S+) -->\n)?```(?P<language>\w+)\n(?P<code>.*?)^```$", re.M | re.S)


def blocks(page):
    return list(BLOCK.finditer(page.read_text()))


def code_of(page, language):
    """The blocks of a page build on each other."""
    return "\n".join(block["code"] for block in blocks(page) if block["language"] == language and not block["file"])


def cpp_program():
    headers = {"#include <iostream>", "#include <nir/nir.hpp>"}
    scopes = []
    for page in PAGES:
        lines = code_of(page, "cpp").splitlines()
        headers.update(line for line in lines if line.startswith("#include"))
        if body := "\n".join(line for line in lines if not line.startswith("#include")):
            scopes.append(f'{{  // {page.name}\n{body}\nstd::cout << "ran {page.name}\\n";\n}}')
    return "\n".join([*sorted(headers), "int main() {", *scopes, "}\n"])


if __name__ == "__main__":
    Path(sys.argv[1]).write_text(cpp_program())
