"""Regions of inputs, and the bad behaviour to look for in them."""

from collections.abc import Sequence
from dataclasses import dataclass
from fractions import Fraction
from functools import cached_property
from typing import Any, Literal, NamedTuple

import numpy as np
from numpy.typing import ArrayLike, NDArray

from . import _core
from ._calls import interruptible
from ._data import from_data, to_data
from .errors import UsageError
from .graph import Graph
from .model import ModelLike, Path, as_function

Reals = NDArray[np.float64]
Norm = Literal["inf", 2, 1, 0]
Row = tuple[list[float], list[float], float, bool]


class Box:
    """The values from `lower` to `upper`, ends included, which are broadcast to each other.

    As a region it has the shape of the model's input, or is flat and covers all inputs. Two numbers bound them all.
    For a quantized input, `verify` and `bounds` take it in codes.
    """

    def __init__(self, lower: ArrayLike, upper: ArrayLike) -> None:
        self.lower, self.upper = (np.array(ends, np.float64) for ends in np.broadcast_arrays(lower, upper))
        if not np.all(self.lower <= self.upper):
            raise UsageError("a box needs lower <= upper in every element, and no NaN")

    def __repr__(self) -> str:
        return f"Box(lower={self.lower!r}, upper={self.upper!r})"

    def _core(self, _: _core.Model) -> _core.InputRange | _core.ShapedBox:
        lower, upper = self.lower.ravel().tolist(), self.upper.ravel().tolist()
        return _core.ShapedBox(self.lower.shape, lower, upper) if self.lower.shape else _core.InputRange(*lower, *upper)


@dataclass(frozen=True, eq=False)
class Around:
    """The inputs that are within `radius` of `centre`, and within `clip`.

    By default each element may move that far, and `radius` may be an array with one for each. With `norm` 2 or 1 it is
    a length or a sum of changes, and with 0 the number of elements that change, to anything within `clip`.

    A `Fraction` is taken exactly, as in `Fraction(8, 255)`. For a quantized input, all three are in real units if the
    centre holds floats, and otherwise in codes. An array of integers is refused for a float input.
    """

    centre: ArrayLike
    radius: float | Fraction | ArrayLike
    clip: tuple[float | Fraction, float | Fraction] | None = None
    norm: Norm = "inf"

    def _core(self, model: _core.Model) -> _core.Neighbourhood:
        clip = None if self.clip is None else (exact(self.clip[0]), exact(self.clip[1]))
        centre = to_data(as_points(self.centre, model))
        if isinstance(self.radius, Fraction):
            return _core.Neighbourhood(centre, exact(self.radius), clip, str(self.norm), None)
        radii = np.asarray(self.radius, np.float64)
        radius, each = (0.0, to_data(radii)) if radii.ndim else (radii.item(), None)
        return _core.Neighbourhood(centre, exact(radius), clip, str(self.norm), each)


class Constraints:
    """Holds where `a @ y <= b` does in every row; `y` is all of the model's outputs, flattened and joined in order.

    With `on_inputs` it is `on_inputs @ x + a @ y <= b`. `strict` makes it `<`, for all rows or for some.
    """

    def __init__(
        self, a: ArrayLike, b: ArrayLike, *, on_inputs: ArrayLike | None = None, strict: ArrayLike = False
    ) -> None:
        self.a: Reals = np.array(a, np.float64, ndmin=2)
        self.on_inputs: Reals | None = None if on_inputs is None else np.array(on_inputs, np.float64, ndmin=2)
        rows = len(self.a)
        matrices = [self.a] if self.on_inputs is None else [self.a, self.on_inputs]
        if any(matrix.shape[:-1] != (rows,) for matrix in matrices) or np.shape(b) not in [(), (rows,)]:
            raise UsageError(f"constraints need matrices and a bound for each row, not {self.a.shape}, {np.shape(b)}")
        self.b: Reals = np.broadcast_to(b, rows).astype(np.float64)
        self.strict: NDArray[np.bool_] = np.broadcast_to(strict, rows).astype(bool)

    def __repr__(self) -> str:
        on_inputs = "" if self.on_inputs is None else f", on_inputs={self.on_inputs!r}"
        strict = f", strict={self.strict!r}" if self.strict.any() else ""
        return f"Constraints(a={self.a!r}, b={self.b!r}{on_inputs}{strict})"

    def _rows(self) -> list[Row]:
        on_inputs = np.zeros((len(self.a), 0)) if self.on_inputs is None else self.on_inputs
        return list(zip(on_inputs.tolist(), self.a.tolist(), self.b.tolist(), self.strict.tolist(), strict=True))


class Region(NamedTuple):
    """The behaviour is bad at an input of the box that meets any of the cases."""

    box: Box
    cases: list[Constraints]


class Query:
    """The bad behaviour that a VNN-LIB file describes."""

    def __init__(self, core: _core.Query) -> None:
        self._core = core

    @cached_property
    def regions(self) -> list[Region]:
        """In doubles: boxes and bounds are rounded outwards, and a coefficient that is no double is rounded down."""
        records = map(self._core.region, range(self._core.region_count()))
        return [Region(Box(part["lower"], part["upper"]), [*map(self._case, part["cases"])]) for part in records]

    def __repr__(self) -> str:
        core = self._core
        return f"<Query {core.input_size()} inputs, {core.output_size()} outputs, regions: {core.region_count()}>"

    def _case(
        self, rows: Sequence[tuple[list[tuple[int, float]], list[tuple[int, float]], float, bool]]
    ) -> Constraints:
        inputs, outputs, bounds, strict = zip(*rows, strict=True) if rows else ((), (), (), ())
        on_inputs = _matrix(inputs, self._core.input_size()) if any(inputs) else None
        return Constraints(_matrix(outputs, self._core.output_size()), bounds, on_inputs=on_inputs, strict=strict)


def read_query(path: Path, *, compact: bool = False) -> Query:
    """Reads VNN-LIB 1.0 or 2.0, which may be gzipped.

    `compact` keeps balls and disjunctions as they are. That is best to verify, but has no `regions` or proof file.
    """
    return Query(interruptible(lambda _: _core.Query.read(path, compact)))


def parse_query(text: str, *, compact: bool = False) -> Query:
    """As `read_query`, for the text of a query."""
    return Query(interruptible(lambda _: _core.Query.parse(text, compact)))


def read_points(path: Path, model: ModelLike) -> NDArray[Any]:
    """Points for a model from .npy, .npz, .pb, CSV, PNG or JPEG. Unless it takes uint8, pixels go from 0 to 1."""
    return np.asarray(from_data(_core.read_points(path, as_function(model).graph())))


def as_query(query: Query | Path, compact: bool = True) -> Query:
    return query if isinstance(query, Query) else read_query(query, compact=compact)


def as_points(points: ArrayLike, model: _core.Model) -> NDArray[Any]:
    """An array keeps its type. Python's own integers also stand for floats, if the model takes any."""
    takes_floats = any("float" in value.type for value in Graph(model.graph()).inputs.values())
    array = np.asarray(points)
    return array.astype(np.float64) if array.dtype == object or (takes_floats and not _has_type(points)) else array


def _has_type(points: object) -> bool:
    return _has_type(points[0]) if isinstance(points, list | tuple) and points else hasattr(points, "dtype")


def exact(number: float | Fraction) -> _core.Number:
    if not isinstance(number, Fraction) and not np.isfinite(number):
        raise UsageError(f"expected a finite number, not {number}")
    fraction = number if isinstance(number, Fraction) else Fraction(float(number))
    return _core.Number(str(fraction.numerator), str(fraction.denominator))


def _matrix(rows: Sequence[list[tuple[int, float]]], columns: int) -> Reals:
    matrix = np.zeros((len(rows), columns))
    for row, terms in zip(matrix, rows, strict=True):
        for column, coefficient in terms:
            row[column] = coefficient
    return matrix
