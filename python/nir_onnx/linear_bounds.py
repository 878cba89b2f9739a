"""The bounding step of a branch and bound: CROWN, in real arithmetic, with its own rounding charged to the bounds."""

import math
from collections.abc import Iterable
from dataclasses import dataclass, field
from typing import NamedTuple

from numpy.typing import ArrayLike

from . import _core
from ._calls import interruptible
from .errors import require_not_negative
from .network import Network, ends_of
from .queries import Box, Constraints, Reals


class NeuronRange(NamedTuple):
    """Keeps only the inputs at which one pre-activation is from `lower` to `upper`.

    It narrows that neuron's relaxation, but gets no Lagrange multiplier.
    """

    layer: int
    """The position of an `Activation` that the output depends on."""
    element: int
    lower: float = -math.inf
    upper: float = math.inf


@dataclass(frozen=True, eq=False)
class LinearBounds:
    """What holds at every input `x` of the box that meets the splits. Each matrix has a row for each objective."""

    weights: Reals = field(repr=False)
    """`objectives >= weights @ x + offsets`"""
    offsets: Reals = field(repr=False)
    """Minus infinity where nothing is proved."""
    lower: Reals
    """The minima of those over the box."""
    pre_activations: dict[int, Box] = field(repr=False)
    """By position, the ranges of the arguments of each activation that the output depends on."""
    coefficients: dict[int, Reals] = field(repr=False)
    """For the same layers, the coefficient of each result when the backward pass reached it, for a branching score.
    A positive one took the line below the curve, and a negative one that above."""


class LinearBounder:
    """A network that is prepared for any number of calls, from any number of threads."""

    def __init__(self, network: Network) -> None:
        self._inputs = network.input_size
        self._core = interruptible(lambda _: _core.LinearBounder.of(network._core))

    def bound(
        self, box: Box, objectives: ArrayLike | Constraints, splits: Iterable[NeuronRange] = (), *, threads: int = 0
    ) -> LinearBounds | None:
        """Bounds `objectives @ outputs` from below. Gives None if it proves that no input meets the splits.

        Of `Constraints` it bounds each row's sum less its `b`, so that one whose `lower` is positive holds nowhere.
        """
        rows = (objectives if isinstance(objectives, Constraints) else Constraints(objectives, 0))._rows()
        ranges = [NeuronRange(*split) for split in splits]
        require_not_negative(threads=threads)
        for split in ranges:
            require_not_negative(layer=split.layer, element=split.element)
        ends = ends_of(box, self._inputs)
        found = interruptible(lambda control: self._core.bound(ends, rows, ranges, threads, control))
        if found is None:
            return None
        pre_activations = {at: Box(*z) for at, z in enumerate(found["pre_activations"]) if z[0].size}
        return LinearBounds(
            weights=found["weights"].reshape(len(rows), self._inputs),
            offsets=found["offsets"],
            lower=found["lower"],
            pre_activations=pre_activations,
            coefficients={
                at: found["coefficients"][at].reshape(len(rows), z.lower.size) for at, z in pre_activations.items()
            },
        )
