"""What changed between two models."""

import json
from typing import Any

from . import _core
from ._calls import interruptible
from .errors import Diagnostic, parse_diagnostics
from .model import ModelLike, as_model


class Diff:
    """Printing it gives the text of `nir diff`. The changes are dictionaries, as `--json` has them."""

    def __init__(self, core: _core.Changes) -> None:
        self._core = core
        described = json.loads(core.json())
        self.affects_results: bool = described["affects_results"]
        self.changes: list[dict[str, Any]] = described["changes"]
        self.warnings: list[Diagnostic] = parse_diagnostics(json.dumps(described["warnings"]))
        """What could not be compared."""

    def to_markdown(self) -> str:
        """A comment for a pull request."""
        return self._core.markdown()

    def to_html(self) -> str:
        """A self-contained page that shows both models in one graph."""
        return interruptible(lambda _: self._core.page())

    def __str__(self) -> str:
        return self._core.text().rstrip()

    def __repr__(self) -> str:
        return f"<Diff changes={len(self.changes)} affects_results={self.affects_results}>"


def diff(first: ModelLike, second: ModelLike) -> Diff:
    """Pairs nodes and weights by structure and content, so that renaming or reordering them is no change."""
    one, other = as_model(first), as_model(second)
    return Diff(interruptible(lambda _: _core.Changes.between(one._core, other._core, one.name, other.name)))
