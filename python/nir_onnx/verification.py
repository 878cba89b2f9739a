"""Proved ranges, proofs and counterexamples."""

import json
import time
import warnings
from collections.abc import Callable, Mapping, Sequence
from dataclasses import dataclass, field
from typing import Any, Literal, NamedTuple, TypeAlias

import numpy as np
from numpy.typing import NDArray

from . import _core
from ._calls import interruptible
from ._data import dtype_of
from .errors import ModelWarning, UsageError, require_not_negative
from .evaluation import Runtime
from .graph import Graph, Value
from .model import ModelLike, Path, as_function
from .queries import Around, Box, Constraints, Query, as_query

Models: TypeAlias = ModelLike | Mapping[str, ModelLike]
Question: TypeAlias = Query | Path | Box | Around
Verdict: TypeAlias = Literal["sat", "unsat", "unknown", "timed-out"]
Arithmetic: TypeAlias = Literal["real", "float32"]


class Progress(NamedTuple):
    proved_share: float
    """Of the region, from 0 to 1."""
    domains: int
    seconds: float


@dataclass(frozen=True, eq=False)
class Witness:
    """A counterexample, with the model's own names, types and shapes: `run(model, witness.inputs)` replays it."""

    inputs: dict[str, NDArray[Any]]
    outputs: dict[str, NDArray[Any]]
    holds_in_float64: bool
    """If not, it is a counterexample only through rounding."""


@dataclass(frozen=True, eq=False)
class Result:
    """`unsat` is a proof that the bad behaviour never occurs, and `sat` comes with a witness."""

    verdict: Verdict
    explanation: str
    """What the verdict means, and which arithmetic it covers."""
    witness: Witness | None = field(repr=False)
    arithmetic: str = field(repr=False)
    progress: Progress = field(repr=False)
    runtimes: list[Runtime] = field(repr=False)
    """Those that the verdict covers, or that the witness was run in."""
    suspect: Witness | None = field(repr=False)
    """With `unknown`: an input that breaks the property in the runtime that `explanation` names."""

    def __str__(self) -> str:
        return f"{self.verdict}\n{self.explanation}"

    def __bool__(self) -> bool:
        raise TypeError('a result is neither true nor false; compare its verdict, as in `result.verdict == "unsat"`')


class Limits:
    """The options of a search, whose time runs from when this is made."""

    def __init__(
        self,
        timeout: float | None,
        arithmetic: Arithmetic | None,
        memory: int | None,
        threads: int,
        runtime: Runtime | None,
        float32_witness: bool = False,
    ) -> None:
        if arithmetic not in (None, "real", "float32"):
            raise UsageError(f'arithmetic is "real" or "float32", not {arithmetic!r}')
        require_not_negative(timeout=timeout, memory=memory, threads=threads)
        self._start = time.monotonic()
        self._timeout = timeout
        self._others = (threads, memory, arithmetic or "", runtime or "", float32_witness)

    def spent(self) -> float:
        return time.monotonic() - self._start

    def options(self, control: _core.Control) -> _core.VerifyOptions:
        left = None if self._timeout is None else max(self._timeout - self.spent(), 0)
        return _core.VerifyOptions.of(left, *self._others, control)


def verify(
    model: Models,
    query: Question,
    unsafe: Constraints | Sequence[Constraints] | None = None,
    *,
    label: int | None = None,
    timeout: float | None = None,
    arithmetic: Arithmetic | None = None,
    runtime: Runtime | None = None,
    float32_witness: bool = False,
    memory: int | None = None,
    threads: int = 0,
    on_progress: Callable[[Progress], None] | None = None,
) -> Result:
    """Proves that a model never shows a bad behaviour, or finds an input where it does.

    The query is VNN-LIB; for one over several networks, give the models by name. Or it is a `Box` or an `Around`, and
    the behaviour is bad where `unsafe` holds, or any of several. Without `unsafe`, an `Around` asks whether another
    class can reach the score of `label`, which by default is the centre's top class.

    A proof covers every runtime of the model's format, unless `runtime` names one.
    `timeout` is in seconds, loading included, and `memory` in bytes. The calling thread calls `on_progress` about ten
    times a second.
    """
    limits = Limits(timeout, arithmetic, memory, threads, runtime, float32_witness)
    require_not_negative(label=label)
    if isinstance(query, Around) and unsafe is None:
        core = _one_model(model)
        around = query._core(core)
        problem = interruptible(lambda _: _core.Problem.of_robustness(core, around, label))
    elif label is not None:
        raise UsageError("a label goes with Around, and without `unsafe`")
    elif isinstance(query, Box | Around) == (unsafe is None):
        raise UsageError("a Box needs `unsafe`, and a VNN-LIB query takes none")
    else:
        problem = pose(model, query)
    if unsafe is not None:
        cases = [unsafe] if isinstance(unsafe, Constraints) else list(unsafe)
        if not cases:
            raise UsageError("`unsafe` is empty, so there is nothing to look for")
        problem.set_cases([case._rows() for case in cases])
    if problem.is_vacuous():
        warnings.warn("the query is vacuous: its bounds contradict each other", ModelWarning, 2)
    text, explanation = interruptible(
        lambda control: problem.verify(limits.options(control), limits.spent()),
        on_progress and (lambda control: on_progress(Progress(*control.progress()))),
    )
    answer = json.loads(text)
    return Result(
        verdict=answer["verdict"],
        explanation=explanation.rstrip(),
        witness=answer["witness"] and _witness(Graph(problem.graph()), answer["witness"]),
        arithmetic=answer["arithmetic"],
        progress=Progress(answer["proved_share"], answer["domains"], answer["seconds"]),
        runtimes=answer["runtimes"],
        suspect=answer["suspect"] and _witness(Graph(problem.graph()), answer["suspect"]),
    )


def bounds(
    model: Models,
    region: Question,
    *,
    method: Literal["interval", "crown", "alpha"] = "crown",
    all_values: bool = False,
    arithmetic: Arithmetic | None = None,
    runtime: Runtime | None = None,
    threads: int = 0,
) -> dict[str, Box]:
    """Ranges that the outputs provably stay in, by name. `all_values` adds those in between.

    Of a VNN-LIB query only the bounds on single inputs count.
    """
    limits = Limits(None, arithmetic, None, threads, runtime)
    problem = pose(model, region, all_values)
    ranges = json.loads(interruptible(lambda control: problem.bounds(method, all_values, limits.options(control))))
    if ranges["reason"]:
        warnings.warn(ranges["reason"], ModelWarning, 2)
    return {
        entry["name"]: Box(*(np.array(entry[end], np.float64).reshape(entry["shape"]) for end in ("lower", "upper")))
        for entry in [*ranges.get("values", []), *ranges["outputs"]]
    }


def pose(model: Models, question: Question, all_values: bool = False) -> _core.Problem:
    if isinstance(question, Around | Box):
        core = _one_model(model)
        region = question._core(core)
        return interruptible(lambda _: _core.Problem.within(core, region, all_values))
    query = as_query(question)._core
    if isinstance(model, Mapping):
        by_name = {name: as_function(source).graph() for name, source in model.items()}
        graphs = [by_name[name] for name in query.model_order(list(by_name))]
    else:
        graphs = [_one_model(model).graph()] * query.sole_model_uses()
    return interruptible(lambda _: _core.Problem.of_query(graphs, query, all_values))


def _one_model(model: Models) -> _core.Model:
    if isinstance(model, Mapping):
        raise UsageError("models by name go with a VNN-LIB query that declares those networks")
    return as_function(model)


def _witness(graph: Graph, found: dict[str, Any]) -> Witness:
    inputs, outputs = typed_arrays(graph.inputs, found["inputs"]), typed_arrays(graph.outputs, found["outputs"])
    return Witness(inputs, outputs, found["holds_in_float64"])


def typed_arrays(values: dict[str, Value], flat: dict[str, list[Any]]) -> dict[str, NDArray[Any]]:
    def shaped(value: Value, elements: list[Any]) -> NDArray[Any]:
        shape = [extent if isinstance(extent, int) else -1 for extent in value.shape or ()]
        return np.array(elements, np.float64).astype(dtype_of(value.dtype or "float64")).reshape(shape)

    return {name: shaped(values[name], elements) for name, elements in flat.items()}
