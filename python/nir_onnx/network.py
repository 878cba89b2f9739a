"""A model as a verifier sees it: a function between flat vectors of reals."""

import math
from collections import Counter
from dataclasses import dataclass, field
from functools import cached_property
from typing import Any, Literal, NamedTuple

import numpy as np
from numpy.typing import ArrayLike, NDArray

from . import _core
from ._calls import interruptible
from .errors import require_not_negative
from .model import ModelLike, Path, as_function
from .queries import Box, Query, Reals, as_query

Pair = tuple[int, int]
BoundMethod = Literal["interval", "crown", "alpha", "exact"]


class Convolution(NamedTuple):
    """Of `[batch, channels, *input]`, padded with zeros. Each pair is for the height and the width."""

    weights: Reals
    """`[output_channels, input_channels / groups, *kernel]`"""
    batch: int
    groups: int
    input: Pair
    output: Pair
    stride: Pair
    dilation: Pair
    padding: Pair
    """Before the first input. What follows the last one is implied by `output`."""
    spread: Pair
    """Inputs lie so far apart, with zeros between them: a transposed convolution's stride."""


class LinearMap:
    """A term of an affine layer: a matrix, whose rows are outputs, applied to the layer at position `source`."""

    def __init__(self, network: _core.Network, place: Pair, source: int, record: dict[str, Any]) -> None:
        self._network = network
        self._place = place
        self.source = source
        self.kind: Literal["dense", "sparse", "convolution"] = record["kind"]
        self.shape: Pair = record["shape"]
        self.convolution: Convolution | None = None
        if self.kind == "convolution":
            batch, groups, input_channels, output_channels = record["counts"]
            inputs, outputs, kernel, *steps = record["axes"]
            weights = record["weights"].reshape(output_channels, input_channels // groups, *kernel)
            self.convolution = Convolution(weights, batch, groups, inputs, outputs, *steps)

    def multiply(self, vector: ArrayLike) -> Reals:
        """`dense() @ vector`, as plain float64 sums."""
        return np.array(self._network.multiply(*self._place, flat(vector)))

    def multiply_transposed(self, vector: ArrayLike) -> Reals:
        """`dense().T @ vector`, as plain float64 sums."""
        return np.array(self._network.multiply_transposed(*self._place, flat(vector)))

    def csr(self) -> tuple[Reals, NDArray[np.int64], NDArray[np.int64]]:
        """In compressed rows, as for `scipy.sparse.csr_array(term.csr(), term.shape)`. Entries in one place add up."""
        rows = self._network.compressed_rows(*self._place)
        return rows["weights"], rows["columns"], rows["starts"]

    def dense(self) -> Reals:
        weights, columns, starts = self.csr()
        matrix = np.zeros(self.shape)
        np.add.at(matrix, (np.repeat(np.arange(self.shape[0]), np.diff(starts)), columns), weights)
        return matrix

    def __repr__(self) -> str:
        return f"<{self.kind} {self.shape[0]}x{self.shape[1]} of layer {self.source}>"


@dataclass(frozen=True, eq=False)
class Layer:
    """A flat vector. One of this very class is the input: all of the model's, flattened and joined in order."""

    size: int
    values: dict[str, slice] = field(repr=False)
    """The model's values that lie in it, row-major."""


@dataclass(frozen=True, eq=False)
class Affine(Layer):
    """The sum of the terms and the bias."""

    terms: list[LinearMap]
    bias: Reals = field(repr=False)
    relative_error: float = field(repr=False)
    """Each weight and bias `w` is within `relative_error * |w|` of what the model means."""
    noise: Reals = field(repr=False)
    """How far each element may be from that sum, as in a quantized model."""
    rounding: tuple[float, float] = field(repr=False)
    """The model's own sum errs by at most the first times its terms' magnitudes, while those are below the second."""


class Lines(NamedTuple):
    """`slopes * z + intercepts`"""

    slopes: Reals
    intercepts: Reals


class LinearRelaxation(NamedTuple):
    """For each element, `below(z) <= curve(z) <= above(z)` in real arithmetic, throughout its range."""

    below: Lines
    above: Lines
    values: Box
    """The range of the curve."""


@dataclass(frozen=True, eq=False)
class Activation(Layer):
    """A curve, such as "relu", applied to each element of the layer at position `source`."""

    curve: str
    source: int
    parameters: Reals = field(repr=False)
    """A row for each element, with as many as the curve takes."""

    def values_at(self, z: ArrayLike) -> Reals:
        """The curve at these pre-activations, in float64."""
        return np.reshape(self._core().values_at(flat(z)), np.shape(z))

    def derivatives_at(self, z: ArrayLike) -> Reals:
        """At a corner it is that of one side, and a step counts as flat."""
        return np.reshape(self._core().derivatives_at(flat(z)), np.shape(z))

    def relax(self, z: Box) -> LinearRelaxation:
        """The lines closest to the curve at the middle of each range. Outside its domain, intercepts are infinite."""
        found = self._core().relax(ends_of(z, self.size))
        return LinearRelaxation(Lines(*found["below"]), Lines(*found["above"]), Box(*found["values"]))

    def _core(self) -> _core.Activation:
        return _core.Activation(self.curve, flat(self.parameters))


@dataclass(frozen=True, eq=False)
class Product(Layer):
    factors: NDArray[np.int64] = field(repr=False)
    """`[size, 2, 2]`: for each element its two factors, each as a layer's position and an index into it."""


@dataclass(frozen=True, eq=False)
class Opaque(Layer):
    """A part of the model that can be run, but not bounded."""

    arguments: NDArray[np.int64] = field(repr=False)
    """Rows of a layer's position and an index into it."""


class Network:
    """Layers in topological order. The first is the input, and the one at position `output` has the model's outputs."""

    def __init__(self, core: _core.Network) -> None:
        self._core = core
        self.input_size = core.input_size()
        self.output = core.output()

    @cached_property
    def layers(self) -> list[Layer]:
        return [self._layer(position) for position in range(self._core.layer_count())]

    def evaluate(self, point: ArrayLike) -> list[Reals]:
        """Every layer's elements at one input, computed in float64."""
        layers: list[Reals] = self._core.evaluate(flat(point))["layers"]
        return layers

    def gradient(self, point: ArrayLike, weights: ArrayLike) -> Reals:
        """Of `weights @ outputs` by the inputs, shaped as the point. A step counts as flat."""
        return np.reshape(self._core.gradient(flat(point), flat(weights)), np.shape(point))

    def bounds(self, box: Box, *, method: BoundMethod = "crown", threads: int = 0) -> list[Box]:
        """Ranges that every layer provably stays in, over the reals."""
        require_not_negative(threads=threads)
        ends = ends_of(box, self.input_size)
        found = interruptible(lambda control: _core.layer_bounds(self._core, ends, method, threads, control))
        return [Box(*layer) for layer in found["layers"]]

    def __repr__(self) -> str:
        kinds = Counter(getattr(layer, "curve", type(layer).__name__.lower()) for layer in self.layers[1:])
        counts = "".join(f", {count} {kind}" for kind, count in kinds.items())
        return f"<Network {self.layers[0].size} -> {self.layers[self.output].size}{counts}>"

    def _layer(self, position: int) -> Layer:
        record = self._core.layer(position)
        size = record["size"]
        values = {name: slice(offset, offset + math.prod(shape)) for name, shape, offset in record["values"]}
        match record["kind"]:
            case "input":
                return Layer(size, values)
            case "affine":
                terms = [LinearMap(self._core, (position, at), *term) for at, term in enumerate(record["terms"])]
                bias, noise = (record[part] if record[part].size else np.zeros(size) for part in ("bias", "noise"))
                return Affine(size, values, terms, bias, record["relative_error"], noise, record["rounding"])
            case "product":
                return Product(size, values, record["places"].reshape(-1, 2, 2))
            case "opaque":
                return Opaque(size, values, record["places"].reshape(-1, 2))
        parameters = record["parameters"].reshape(size, record["parameters"].size // max(size, 1))
        return Activation(size, values, record["kind"], record["source"], parameters)


def lower(model: ModelLike, query: Query | Path | None = None, *, all_values: bool = False) -> Network:
    """The function that a model computes over the reals. Open dimensions are fixed as the query needs them, or to 1.

    With `all_values`, the values that only rearrange others get layers too.
    """
    graph = as_function(model).graph()
    if query is None:
        return Network(interruptible(lambda _: _core.Network.lower(graph, all_values)))
    core = as_query(query)._core
    return Network(interruptible(lambda _: _core.Problem.of_query([graph], core, all_values).network()))


def flat(values: ArrayLike) -> Reals:
    return np.asarray(values, np.float64).ravel()


def ends_of(box: Box, size: int) -> tuple[Reals, Reals]:
    """Flat. Two numbers bound all of `size` elements."""
    lower, upper = (flat(ends) if ends.shape else np.full(size, ends) for ends in (box.lower, box.upper))
    return lower, upper
