"""Validating models."""

import json
import os
import pathlib
import tempfile
from dataclasses import dataclass, field, replace
from typing import Any, Literal, Self

from . import _core
from ._calls import interruptible
from .errors import Diagnostic, Error, InvalidModelError, UnreadableError, require_not_negative
from .model import Model, ModelLike, bytes_of, inspect


@dataclass(frozen=True)
class CheckResult:
    """What is known of one model, as an entry of `nir check --json`."""

    path: str
    status: Literal["ok", "invalid", "unsupported", "unreadable", "mismatch", "timeout", "crashed"]
    diagnostics: list[Diagnostic]
    opsets: dict[str, int] = field(repr=False)
    operators: dict[str, int] = field(repr=False)
    parameters: int = field(repr=False)
    replayed: int = field(repr=False)
    verifiable: bool = field(repr=False)
    blocks_running: list[str] = field(repr=False)
    blocks_verifying: list[str] = field(repr=False)

    @classmethod
    def from_json(cls, entry: dict[str, Any]) -> Self:
        return cls(**entry | {"diagnostics": [Diagnostic(**found) for found in entry["diagnostics"]]})


def check(
    model: ModelLike, *, replay: bool = True, run: bool = False, seed: int = 0, threads: int = 0
) -> list[CheckResult]:
    """Validates a model, or each one in a folder or a bundle. Faults are in the results, and are not raised.

    `replay` compares with the test data beside a model, and `run` tries the others on random inputs. It works in this
    process, without limits on time or memory: `nir_onnx.distributed.check` has those.
    """
    require_not_negative(seed=seed, threads=threads)
    if not isinstance(model, str | os.PathLike):
        name = model.name if isinstance(model, Model) else "<memory>"
        with tempfile.TemporaryDirectory() as folder:
            file = pathlib.Path(folder, "model.onnx")
            if not isinstance(model, Model):
                file.write_bytes(bytes_of(model))
            elif failed := _failure_of(model):
                return [failed]
            else:
                file = file.with_suffix(".tflite" if inspect(model)["metadata"]["format"] == "TFLite" else ".onnx")
                model._core.save(file, None)
            return [replace(result, path=name) for result in check(file, run=run, seed=seed, threads=threads)]

    def check_all(control: _core.Control) -> list[str]:
        files = _core.find_models([model])
        return [entry for file in files for entry in _core.check(file, replay, run, seed, threads, control)]

    results = [CheckResult.from_json(json.loads(entry)) for entry in interruptible(check_all)]
    if not results:
        message = f"found no model in {os.fspath(model)!r}"
        raise UnreadableError(message, [Diagnostic("error", "no-models", message)])
    return results


def _failure_of(model: Model) -> CheckResult | None:
    """A model that was kept in spite of its faults cannot be written, but has its result with it."""
    try:
        model._core.require_runnable()
    except Error as error:
        described = inspect(model)
        is_invalid = isinstance(error, InvalidModelError)
        blockers = [] if is_invalid else sorted(described["unsupported"])
        return CheckResult(
            path=model.name,
            status="invalid" if is_invalid else "unsupported",
            diagnostics=error.diagnostics,
            opsets=described["metadata"]["opsets"],
            operators=described["operators"],
            parameters=described["parameters"],
            replayed=0,
            verifiable=False,
            blocks_running=blockers,
            blocks_verifying=blockers,
        )
    return None
