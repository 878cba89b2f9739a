"""Validating models."""

import json
import os
import pathlib
import tempfile
from collections.abc import Iterable, Mapping, Sequence
from dataclasses import asdict, dataclass, field, replace
from typing import Any, Literal, Self

from . import _core
from ._calls import interruptible
from .errors import Diagnostic, Error, InvalidModelError, UnreadableError, require_not_negative
from .model import Model, ModelLike, Path, bytes_of, inspect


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

    def to_json(self) -> str:
        return json.dumps(asdict(self))


class Gate:
    """Which results fail a build, as with `--strict`, `--allow-unsupported` and `--baseline` of `nir check`.

    `baseline` is earlier results, or a file that `read_check_results` takes.
    """

    def __init__(
        self,
        *,
        strict: bool = False,
        allow_unsupported: bool = False,
        baseline: Path | Iterable[CheckResult] | None = None,
    ) -> None:
        self._core = _core.Gate(strict, allow_unsupported)
        if isinstance(baseline, str | os.PathLike):
            baseline = read_check_results(baseline)
        if baseline is not None:
            self._core.set_baseline([result.to_json() for result in baseline])

    def fails(self, result: CheckResult) -> bool:
        return self._core.fails(result.to_json())

    def to_sarif(self, results: Iterable[CheckResult]) -> str:
        """What `nir check --sarif` writes."""
        return self._core.sarif([result.to_json() for result in results])


def read_check_results(path: Path) -> list[CheckResult]:
    """The entries of what `nir check` wrote with `--results` or `--json`."""
    return [CheckResult.from_json(json.loads(entry)) for entry in _core.read_check_results(path)]


def check(
    model: ModelLike,
    *,
    replay: bool = True,
    run: bool = False,
    seed: int = 0,
    threads: int = 0,
    dims: Mapping[str, int] | None = None,
    shapes: Mapping[str, Sequence[int]] | None = None,
    shapes_file: Path | None = None,
) -> list[CheckResult]:
    """Validates a model, or each one in a folder or a bundle. Faults are in the results, and are not raised.

    `replay` compares with the test data beside a model, and `run` tries the others on random inputs. It works in this
    process, without limits on time or memory: `nir_onnx.distributed.check` has those.

    `dims` and `shapes` are for each model that has their names, and `shapes_file` is as for `nir check --shapes`.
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
            checked = check(
                file, run=run, seed=seed, threads=threads, dims=dims, shapes=shapes, shapes_file=shapes_file
            )
            return [replace(result, path=name) for result in checked]

    rules = [_core.ShapeRule(dict(dims or {}), dict(shapes or {}))] if dims or shapes else []
    rules += _core.read_shape_rules(shapes_file) if shapes_file else []

    def check_all(control: _core.Control) -> list[str]:
        files = _core.find_models([model])
        return [entry for file in files for entry in _core.check(file, replay, run, seed, threads, rules, control)]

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
