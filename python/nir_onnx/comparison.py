"""How far two models differ."""

import json
from dataclasses import dataclass, field
from fractions import Fraction
from typing import Any

from numpy.typing import NDArray

from . import _core
from ._calls import interruptible
from .evaluation import Runtime
from .graph import Graph
from .model import ModelLike, as_function
from .queries import Around, Box, as_query, exact
from .verification import Arithmetic, Limits, Question, Verdict, typed_arrays


@dataclass(frozen=True, eq=False)
class Comparison:
    """A difference is the largest absolute one between two corresponding elements of the outputs."""

    observed: float
    """The difference at `inputs`."""
    proved: float | None
    """No input in the region makes it larger."""
    arithmetic: str | None
    """What `proved` and `unsat` cover."""
    verdict: Verdict | None
    """With a claim: `unsat` if it holds, and `sat` if `inputs` breaks it."""
    reason: str | None
    """Why there is no bound, or why the verdict is `unknown`."""
    inputs: dict[str, NDArray[Any]] = field(repr=False)
    runtimes: list[Runtime] = field(repr=False)


def compare(
    first: ModelLike,
    second: ModelLike,
    region: Question,
    *,
    at_most: float | Fraction | None = None,
    same_class: bool = False,
    timeout: float | None = 30,
    arithmetic: Arithmetic | None = None,
    runtime: Runtime | None = None,
    memory: int | None = None,
    threads: int = 0,
) -> Comparison:
    """Brings an observed and a proved difference together, or decides the claims `at_most` and `same_class`.

    Where a file states the scales of its input and output codes, as TFLite does, their real values count. Only an
    `Around` with an integer centre is then in codes.
    """
    limits = Limits(timeout, arithmetic, memory, threads, runtime)
    one, other = as_function(first), as_function(second)
    inputs = region._core(one) if isinstance(region, Around | Box) else as_query(region)._core
    pair = interruptible(lambda _: _core.ModelPair.within(one, other, inputs))
    bound = None if at_most is None else exact(at_most)
    found = json.loads(interruptible(lambda control: pair.compare(bound, same_class, limits.options(control))))
    return Comparison(
        observed=float(found["observed"]),
        proved=None if found["proved"] is None else float(found["proved"]),
        arithmetic=found["arithmetic"],
        runtimes=found["runtimes"],
        verdict=found["verdict"],
        reason=found["reason"],
        inputs=typed_arrays(Graph(pair.first()).inputs, found["input"]),
    )
