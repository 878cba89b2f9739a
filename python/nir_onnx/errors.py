"""Diagnostics, and the exceptions that carry them."""

import json
from collections.abc import Iterable
from dataclasses import dataclass
from typing import Literal


@dataclass(frozen=True)
class Diagnostic:
    """One finding about a model, a query or a file. Its code is stable across releases."""

    severity: Literal["note", "warning", "error"]
    code: str
    message: str
    node: str | None = None
    op: str | None = None

    def __str__(self) -> str:
        place = f'node "{self.node}" ({self.op}): ' if self.node else ""
        text = f"{self.severity}: {place}{self.message} [{self.code}]"
        # A model's names may hold what would steer a terminal.
        return "".join(character if character.isprintable() else ascii(character)[1:-1] for character in text)


class Error(Exception):
    """What nir raises. It has every finding in `diagnostics`."""

    def __init__(self, message: str, diagnostics: Iterable[Diagnostic] = ()) -> None:
        super().__init__(message)
        self.diagnostics = list(diagnostics) or [Diagnostic("error", "usage", message)]


class InvalidModelError(Error):
    """The model has faults."""


class UnsupportedError(Error):
    """Valid as far as can be told, but beyond nir or past one of its limits."""


class UnreadableError(Error):
    """A file is missing, cannot be written, or is not what it should be."""


class UsageError(Error, ValueError):
    """The arguments do not fit the model."""


class ModelWarning(UserWarning):
    """An answer holds, but may not mean what it seems to."""


def require_not_negative(**amounts: float | None) -> None:
    for name, amount in amounts.items():
        if amount is not None and not amount >= 0:
            raise UsageError(f"{name} must be a number of at least 0, not {amount}")


def parse_diagnostics(text: str) -> list[Diagnostic]:
    return [Diagnostic(**entry) for entry in json.loads(text)]


def error_from_core(failure: int, message: str, diagnostics: str) -> Error:
    in_order_of_failure = [InvalidModelError, UnsupportedError, UnreadableError, UsageError]
    return in_order_of_failure[failure](message, parse_diagnostics(diagnostics))
