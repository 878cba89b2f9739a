"""Reading, showing, simplifying and writing models."""

import json
import os
import warnings
from collections.abc import Mapping, Sequence
from contextlib import suppress
from typing import TYPE_CHECKING, Any, Protocol, TypeAlias

import numpy as np

from . import _core
from ._calls import interruptible
from ._data import from_data
from .errors import Diagnostic, ModelWarning, UnsupportedError, parse_diagnostics
from .graph import Graph

if TYPE_CHECKING:
    from .queries import Box

# Graphviz takes seconds for more, and a cell has no room for them.
_MOST_NODES_DRAWN = 400


class Message(Protocol):
    """An `onnx.ModelProto`. The package works without onnx."""

    def SerializeToString(self) -> bytes: ...


Path: TypeAlias = str | os.PathLike[str]
Source: TypeAlias = Path | bytes | bytearray | memoryview | Message


class Model:
    """What `load` returns. It is immutable, so threads can share it. Printing it gives the summary of `nir-inspect`."""

    def __init__(self, core: _core.Model, name: str) -> None:
        self._core = core
        self.name = name
        self.graph = Graph(core.graph())
        self.diagnostics: list[Diagnostic] = parse_diagnostics(core.diagnostics())

    @property
    def input_defaults(self) -> dict[str, Any]:
        """What an input holds if a run does not give it: the initial state of a TFLite model."""
        return {name: from_data(value) for name, value in self._core.input_defaults().items()}

    def to_bytes(self, *, opset: int | None = None) -> bytes:
        """An ONNX file, such as `onnx.load_from_string` reads."""
        contents, cautions = interruptible(lambda _: self._core.to_bytes(opset))
        _warn(cautions)
        return contents

    def to_dot(self) -> str:
        return self._core.dot()

    def to_svg(self) -> str:
        """Needs Graphviz's `dot`."""
        return interruptible(lambda _: _core.lay_out(self.to_dot()))

    def to_html(self, bounds: Mapping[str, "Box"] | None = None) -> str:
        """The page of `nir-inspect --html`. `bounds`, from `bounds(..., all_values=True)`, colours its nodes."""
        ranges = {name: _drawn_range(box) for name, box in (bounds or {}).items() if np.size(box.lower)}
        return interruptible(lambda _: self._core.page(self.name, ranges))

    def __str__(self) -> str:
        return self._core.summary(self.name).rstrip()

    def __repr__(self) -> str:
        return f"<Model {self.name!r} {self.graph._signature()}>"

    def _repr_svg_(self) -> str | None:
        with suppress(UnsupportedError):
            if self.to_dot().count("[id=n") <= _MOST_NODES_DRAWN:
                return self.to_svg()
        return None


def _drawn_range(box: "Box") -> list[float]:
    with np.errstate(invalid="ignore"):
        widest = float(np.max(np.subtract(box.upper, box.lower)))
    return [float(np.min(box.lower)), float(np.max(box.upper)), np.inf if np.isnan(widest) else widest]


ModelLike: TypeAlias = Model | Source


def load(
    source: Source,
    *,
    dims: Mapping[str, int] | None = None,
    shapes: Mapping[str, Sequence[int]] | None = None,
    keep_faulty: bool = False,
    signature: str = "",
) -> Model:
    """Reads a model. `dims` fixes symbolic dimensions, and `shapes` whole inputs. `signature` picks a TFLite function.

    A model that has faults or cannot be run raises an `Error` with all of them, unless `keep_faulty` is set.
    """
    options = _core.LoadOptions(dict(dims or {}), dict(shapes or {}), keep_faulty, signature)
    if isinstance(source, str | os.PathLike):
        return Model(interruptible(lambda _: _core.Model.from_file(source, options)), os.fspath(source))
    contents = bytes_of(source)
    return Model(interruptible(lambda _: _core.Model.from_bytes(contents, options)), "<memory>")


def inspect(model: ModelLike) -> dict[str, Any]:
    """What `nir-inspect --json` prints. Faults are among the "diagnostics", and are not raised."""
    core = as_model(model)._core
    described: dict[str, Any] = json.loads(interruptible(lambda _: core.inspect()))
    return described


def simplify(model: ModelLike) -> Model:
    """Folds constants, drops what does nothing and fuses layers. The result is compared with the original."""
    loaded = as_model(model)
    core, obstacle = interruptible(lambda _: loaded._core.simplified())
    if obstacle:
        warnings.warn(f"the simplified model could not be compared with the original: {obstacle}", ModelWarning, 2)
    return Model(core, loaded.name)


def save(model: ModelLike, path: Path, *, opset: int | None = None) -> None:
    """Writes the format that the extension names, whole or not at all."""
    _warn(as_model(model)._core.save(path, opset))


def _warn(messages: list[str]) -> None:
    for message in messages:
        warnings.warn(message, ModelWarning, 3)


def bytes_of(source: object) -> bytes:
    if isinstance(source, bytes | bytearray | memoryview):
        return bytes(source)
    if hasattr(source, "SerializeToString"):
        return bytes(source.SerializeToString())
    raise TypeError(f"a model is a path, bytes or an onnx.ModelProto, not {type(source).__name__}")


def as_model(model: ModelLike) -> Model:
    return model if isinstance(model, Model) else load(model, keep_faulty=True)


def as_function(model: ModelLike) -> _core.Model:
    """For the verifier. A fault that it overlooks becomes a warning."""
    loaded = as_model(model)
    core = loaded._core.as_function()
    for diagnostic in parse_diagnostics(core.diagnostics()):
        if diagnostic not in loaded.diagnostics:
            warnings.warn(diagnostic.message, ModelWarning, 3)
    return core
