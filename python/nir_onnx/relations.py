"""Queries that are written with arrays and the model's own names, about one run of it or several."""

import re
from collections.abc import Callable, Iterable
from fractions import Fraction
from typing import Any, TypeAlias

import numpy as np
from numpy.typing import ArrayLike, NDArray

from .errors import UsageError
from .graph import Graph, Value
from .model import ModelLike, as_function
from .queries import Query, parse_query

Texts: TypeAlias = NDArray[np.object_]
Operand: TypeAlias = "Terms | Fraction | ArrayLike"


class Condition:
    """An array of comparisons, all of which must hold. `&`, `|` and `~` take it as a whole."""

    def __init__(self, texts: Texts) -> None:
        self._texts = texts

    def any(self) -> "Condition":
        """Holds where at least one element does."""
        return Condition(_texts(_joined("or", self._texts.ravel())))

    def __and__(self, other: "Condition") -> "Condition":
        return Condition(np.append(self._texts, other._texts))

    def __or__(self, other: "Condition") -> "Condition":
        return Condition(_texts(_joined("or", [self._text(), other._text()])))

    def __invert__(self) -> "Condition":
        return Condition(_texts(f"(not {self._text()})"))

    def __bool__(self) -> bool:
        raise TypeError("a condition is neither true nor false; combine conditions with & and |, in parentheses")

    def _text(self) -> str:
        return _joined("and", self._texts.ravel())


def _operator(name: str, reflected: bool = False) -> Callable[["Terms", Operand], "Terms"]:
    return lambda self, other: Terms(_applied(name, other, self) if reflected else _applied(name, self, other))


def _comparison(name: str) -> Callable[["Terms", Operand], Condition]:
    return lambda self, other: Condition(_applied(name, self, other))


class Terms:
    """An array of inputs, outputs or arithmetic on them. It is indexed and broadcast as NumPy does."""

    __array_ufunc__ = None  # So that NumPy leaves `array + terms` to this class.

    def __init__(self, texts: Texts) -> None:
        self._texts = texts
        self.shape = texts.shape

    __add__, __sub__, __mul__, __truediv__ = _operator("+"), _operator("-"), _operator("*"), _operator("/")
    __radd__, __rsub__, __rmul__ = _operator("+", True), _operator("-", True), _operator("*", True)
    __lt__, __le__, __gt__, __ge__ = _comparison("<"), _comparison("<="), _comparison(">"), _comparison(">=")
    __eq__, __ne__ = _comparison("=="), _comparison("!=")  # type: ignore[assignment]
    __hash__ = None  # type: ignore[assignment]

    def __getitem__(self, index: Any) -> "Terms":
        return Terms(_texts(self._texts[index]))

    def __neg__(self) -> "Terms":
        return Terms(_applied("-", self))

    def __abs__(self) -> "Terms":
        return Terms(_applied("abs", self))

    def __pow__(self, exponent: int) -> "Terms":
        if not isinstance(exponent, int) or exponent < 1:
            raise UsageError(f"an exponent must be a whole number from 1 on, not {exponent!r}")
        return Terms(_applied("*", *[self] * exponent))

    def sum(self) -> "Terms":
        return Terms(_texts(_joined("+", self._texts.ravel())))

    def within(self, lower: Operand, upper: Operand) -> Condition:
        return Condition(_applied(">=", self, lower)) & Condition(_applied("<=", self, upper))

    def is_in(self, values: Iterable[float]) -> Condition:
        """Each element takes one of the values, as a category or a yes or no does."""
        return Condition(_applied("or", *(Terms(_applied("==", self, value)) for value in values)))


class Runs:
    """So many runs of one model, each on inputs of its own. `runs[i][name]` is an input or an output of one.

    Open dimensions are 1. With several runs, a witness names each array `NAME_i`.
    """

    def __init__(self, model: ModelLike, count: int = 1) -> None:
        if count < 1:
            raise UsageError(f"there must be a run, but the count is {count}")
        graph = Graph(as_function(model).graph())
        self._runs: list[dict[str, Terms]] = [{} for _ in range(count)]
        self._lines = ["(vnnlib-version <2.0>)"]
        self._names: set[str] = set()
        for run in range(count):
            self._lines.append(f"(declare-network run{run}" + (" (equal-to run0)" if run else ""))
            for kind, values in [("input", graph.inputs), ("output", graph.outputs)]:
                for name, value in values.items():
                    if value.dtype is not None:
                        self._runs[run][name] = self._declare(kind, f"{name}_{run}", value)
            self._lines.append(")")

    def __getitem__(self, run: int) -> dict[str, Terms]:
        return self._runs[run]

    def query(self, *conditions: Condition) -> Query:
        """The bad behaviour in which all of the conditions hold. They must bound every input that is a float."""
        assertions = [f"(assert {condition._text()})" for condition in conditions]
        return parse_query("\n".join(self._lines + assertions), compact=True)

    def _declare(self, kind: str, wanted: str, value: Value) -> Terms:
        name = re.sub(r"^(?![A-Za-z])", "v", re.sub(r"\W", "_", wanted, flags=re.ASCII))
        while name in self._names:
            name += "_"
        self._names.add(name)
        shape = [extent if isinstance(extent, int) else 1 for extent in value.shape or ()]
        self._lines.append(f"(declare-{kind} {name} real {shape})")
        elements = [name + (str(list(index)) if shape else "") for index in np.ndindex(*shape)]
        return Terms(_texts(elements).reshape(shape))


def _texts(texts: Any) -> Texts:
    return np.array(texts, object)


def _joined(name: str, operands: Iterable[str]) -> str:
    if not (listed := " ".join(operands)):
        raise UsageError("an empty array cannot be a part of a query")
    return f"({name} {listed})"


def _literal(number: Any) -> str:
    """Python's own floats count as they are printed, so that 0.1 is a tenth. An array's are taken exactly."""
    if not isinstance(number, Fraction) and not np.isfinite(number):
        raise UsageError(f"expected a finite number, not {number}")
    exact = Fraction(number.item() if isinstance(number, np.generic) else str(number))
    return f"(/ {exact.numerator} {exact.denominator})"


def _operand(value: Any) -> Texts:
    if isinstance(value, Terms):
        return value._texts
    array = value if isinstance(value, np.ndarray | np.generic) else np.array(value, object)
    return _texts([_literal(number) for number in array.flat]).reshape(array.shape)


def _applied(name: str, *operands: Operand) -> Texts:
    arrays = [_operand(operand) for operand in operands]
    try:
        together = np.broadcast(*arrays, 0)
    except ValueError:
        raise UsageError(f"the shapes {' and '.join(str(array.shape) for array in arrays)} do not fit") from None
    return _texts([_joined(name, texts[:-1]) for texts in together]).reshape(together.shape)
