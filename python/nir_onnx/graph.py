"""A model's typed nodes and values."""

import json
from dataclasses import dataclass, field
from functools import cached_property
from typing import Any

from numpy.typing import NDArray

from . import _core
from ._data import view_of
from .errors import UsageError


class Value:
    """What flows along an edge. A graph has one such object for each of its values."""

    def __init__(self, record: dict[str, Any]) -> None:
        described = json.loads(record["json"])
        self.name: str = described["name"]
        self.type: str = record["type"]
        """Such as "float32[N,4]"."""
        self.dtype: str | None = described["dtype"]
        self.shape: tuple[int | str | None, ...] | None = None if described["shape"] is None else (*described["shape"],)
        """A dimension is a size, a symbol or an expression, or None where it is unknown."""
        self._constant: _core.Data | None = record["constant"]

    @property
    def constant(self) -> NDArray[Any] | None:
        """Its elements, read-only, if they are known before any run."""
        return None if self._constant is None else view_of(self._constant)

    def __repr__(self) -> str:
        return f"<Value {self.name!r}: {self.type}>"


@dataclass(frozen=True, eq=False)
class Node:
    """An operator, with the meaning that it has in the newest opset. Inputs and constants are nodes too."""

    name: str
    op: str
    domain: str
    inputs: list[Value | None]
    """None stands for an omitted operand."""
    outputs: list[Value]
    attributes: dict[str, Any] = field(repr=False)
    """By their names in the file, defaults included. A quantized TFLite operator also has its scales here."""
    bodies: list["Graph"] = field(repr=False)

    def __repr__(self) -> str:
        operands = ", ".join(repr(value and value.name) for value in self.inputs)
        return f"<Node {self.name!r}: {self.op}({operands}) -> {', '.join(value.type for value in self.outputs)}>"


class Graph:
    """Typed, acyclic and immutable."""

    def __init__(self, core: _core.Graph) -> None:
        self._core = core
        self._values: dict[int, Value] = {}

    @cached_property
    def inputs(self) -> dict[str, Value]:
        return {value.name: value for value in map(self._value, self._core.inputs())}

    @cached_property
    def outputs(self) -> dict[str, Value]:
        return {name: self._value(index) for name, index in self._core.outputs()}

    @cached_property
    def nodes(self) -> list[Node]:
        """In topological order."""
        return [self._node(self._core.node(position)) for position in range(self._core.node_count())]

    def value(self, name: str) -> Value:
        return self._value(self._index_of(name))

    def __repr__(self) -> str:
        return f"<Graph {self._signature()}>"

    def _signature(self) -> str:
        inputs, outputs = (
            ", ".join(f"{name!r}: {value.type}" for name, value in side.items()) for side in (self.inputs, self.outputs)
        )
        return f"({inputs}) -> ({outputs})"

    def _index_of(self, name: str) -> int:
        index = self._core.find(name)
        if index is None:
            raise UsageError(f"the model has no value named {name!r}")
        return index

    def _value(self, index: int) -> Value:
        if index not in self._values:
            self._values.setdefault(index, Value(self._core.value(index)))
        return self._values[index]

    def _node(self, record: dict[str, Any]) -> Node:
        attributes = record["attributes"].items()
        return Node(
            name=record["name"],
            op=record["op"],
            domain=record["domain"],
            inputs=[None if index is None else self._value(index) for index in record["inputs"]],
            outputs=[self._value(index) for index in record["outputs"]],
            attributes={name: view_of(held) if isinstance(held, _core.Data) else held for name, held in attributes},
            bodies=[Graph(body) for body in record["bodies"]],
        )
