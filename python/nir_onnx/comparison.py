"""How far two models differ."""

import json
from dataclasses import dataclass, field
from fractions import Fraction
from typing import Any

from numpy.typing import NDArray

from . import _core
from ._calls import interruptible
from .errors import require_not_negative
from .evaluation import Runtime, input_data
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
    inputs = region._core(one) if isinstance(region, Around | Box) else as_query(region, compact=False)._core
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


@dataclass(frozen=True, eq=False)
class Drift:
    """How far two models were apart on some inputs. It proves nothing of any others."""

    observed: float
    """The largest difference between their outputs."""
    passed: bool | None
    """Whether that was within `at_most`."""
    first_departure: dict[str, Any] | None
    """The first of `values` that departs from its counterpart."""
    transposed: list[str]
    """The second model's inputs and outputs that have their channels in another place."""
    values: list[dict[str, Any]] = field(repr=False)
    """The rows of the table, as `nir compare --json` has them."""


def drift(
    first: ModelLike, second: ModelLike, /, *inputs: Any, samples: int = 32, at_most: float | Fraction | None = None
) -> Drift:
    """Runs both models on the inputs, which it takes as `run` does for the first, or else on so many samples."""
    require_not_negative(samples=samples)
    one, other = as_function(first), as_function(second)
    data = input_data(Graph(one.graph()), inputs) if inputs else []
    bound = None if at_most is None else exact(at_most)
    found = json.loads(interruptible(lambda control: _core.measure_drift(one, other, data, samples, bound, control)))
    departure = found["first_departure"]
    return Drift(
        observed=float(found["observed"]),
        passed=found["passed"],
        first_departure=None if departure is None else found["values"][departure],
        transposed=found["transposed"],
        values=found["values"],
    )
