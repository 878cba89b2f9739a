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
from .model import ModelLike, Path, as_function
from .queries import Query, Reals, as_query

Pair = tuple[int, int]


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


@dataclass(frozen=True, eq=False)
class Activation(Layer):
    """A curve, such as "relu", applied to each element of the layer at position `source`."""

    curve: str
    source: int
    parameters: Reals = field(repr=False)
    """A row for each element, with as many as the curve takes."""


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
        self.output = core.output()

    @cached_property
    def layers(self) -> list[Layer]:
        return [self._layer(position) for position in range(self._core.layer_count())]

    def evaluate(self, point: ArrayLike) -> list[Reals]:
        """Every layer's elements at one input, computed in float64."""
        layers: list[Reals] = self._core.evaluate(_flat(point))["layers"]
        return layers

    def gradient(self, point: ArrayLike, weights: ArrayLike) -> Reals:
        """Of `weights @ outputs` by the inputs, shaped as the point. A step counts as flat."""
        return np.reshape(self._core.gradient(_flat(point), _flat(weights)), np.shape(point))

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


def _flat(values: ArrayLike) -> list[float]:
    flat: list[float] = np.asarray(values, np.float64).ravel().tolist()
    return flat
