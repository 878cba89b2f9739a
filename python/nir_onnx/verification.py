"""Proved ranges, proofs and counterexamples."""

import json
import os
import pathlib
import time
import warnings
from collections.abc import Callable, Mapping, Sequence
from dataclasses import dataclass, field
from functools import partial
from typing import Any, Literal, NamedTuple, TypeAlias

import numpy as np
from numpy.typing import ArrayLike, NDArray

from . import _core
from ._calls import interruptible
from ._data import dtype_of
from .errors import ModelWarning, UsageError, require_not_negative
from .evaluation import Runtime
from .graph import Graph, Value
from .model import ModelLike, Path, as_function, as_model
from .network import BoundMethod, Network, flat
from .queries import Around, Box, Constraints, Query, as_query

Models: TypeAlias = ModelLike | Mapping[str, ModelLike]
Question: TypeAlias = Query | Path | Box | Around
Unsafe: TypeAlias = Constraints | Sequence[Constraints] | None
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
    nearest_inputs: list[int]
    """The flat positions of the inputs whose range holds no value of their type, and which take the nearest one."""


@dataclass(frozen=True, eq=False)
class Standing:
    """How near an undecided search came. A margin is how far an input is from being a counterexample."""

    proved_margin: float | None
    """No input has less. A proof needs it above zero."""
    closest_margin: float | None
    closest_inputs: dict[str, NDArray[Any]] | None = field(repr=False)
    open_cases: int
    cases: int
    loosest_layer: str | None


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
    why_no_proof: str | None = field(repr=False)
    """If a proof file was asked for and none was written."""
    standing: Standing | None = field(default=None, repr=False)

    def __str__(self) -> str:
        return f"{self.verdict}\n{self.explanation}"

    def __bool__(self) -> bool:
        raise TypeError('a result is neither true nor false; compare its verdict, as in `result.verdict == "unsat"`')


class Extremes(Box):
    """A range, with the least and greatest values that were found in it, which are NaN if none was.

    `lower_inputs` and `upper_inputs` have the flat input that gives each, for one element after another.
    """

    def __init__(self, entry: dict[str, Any]) -> None:
        super().__init__(*_ends(entry, "lower", "upper"))
        self.reached_lower, self.reached_upper = _ends(entry, "reached_lower", "reached_upper")
        self.lower_inputs: list[list[float] | None] = entry["lower_inputs"]
        self.upper_inputs: list[list[float] | None] = entry["upper_inputs"]


@dataclass(frozen=True, eq=False)
class Jacobian:
    """Each array has a row for each flat output, and a column for each flat input."""

    lower: NDArray[np.float64]
    upper: NDArray[np.float64]
    trends: NDArray[np.str_]
    """As the input rises: "constant", "rises" (never falls), "falls" (never rises), "both" or "unknown"."""
    lipschitz_l2: float
    lipschitz_infinity: float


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
        if isinstance(memory, str):
            raise UsageError(f"memory is a number of bytes, not {memory!r}")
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
    model: Models | Network,
    query: Question,
    unsafe: Unsafe = None,
    *,
    label: int | None = None,
    timeout: float | None = None,
    arithmetic: Arithmetic | None = None,
    runtime: Runtime | None = None,
    float32_witness: bool = False,
    memory: int | None = None,
    threads: int = 0,
    proof: Path | None = None,
    html: Path | None = None,
    on_progress: Callable[[Progress], None] | None = None,
) -> Result:
    """Proves that a model never shows a bad behaviour, or finds an input where it does.

    The query is VNN-LIB; for one over several networks, give the models by name. Or it is a `Box` or an `Around`, and
    the behaviour is bad where `unsafe` holds, or any of several. Without `unsafe`, an `Around` asks whether another
    class can reach the score of `label`, which by default is the centre's top class.

    A proof covers every runtime of the model's format, unless `runtime` names one.
    `timeout` is in seconds, loading included, and `memory` in bytes. The calling thread calls `on_progress` about ten
    times a second.

    With `unsat`, `proof` is where to write the file that `nir-recheck` checks. If there is none, the result says
    `why_no_proof`, and the path is left as it was. The query of a `Box` or an `Around` goes beside it, with ".vnnlib"
    appended to the name. `html` is where to write a report of the question and its answer.
    """
    limits = Limits(timeout, arithmetic, memory, threads, runtime, float32_witness)
    if isinstance(model, Network):
        if html is not None:
            raise UsageError("a report needs a model, and not only its network")
        return Verifier(model)._decide(query, unsafe, label, limits, proof, on_progress)

    def pose_robustness(around: Around) -> _core.Problem:
        core = _one_model(model)
        region = around._core(core)
        return interruptible(lambda _: _core.Problem.of_robustness(core, region, label))

    sources = [*model.values(), query] if isinstance(model, Mapping) else [model, query]
    files = [os.fspath(source) for source in sources if isinstance(source, str | os.PathLike)]
    point = np.ravel(query.centre).astype(float).tolist() if html is not None and isinstance(query, Around) else []
    problem = _pose_question(_as_checked(query, proof), unsafe, label, partial(pose, model), pose_robustness)

    def search(control: _core.Control) -> tuple[str, str, str]:
        return problem.verify(limits.options(control), limits.spent(), proof, html, files, point)

    return _query_writer(problem, query, proof)(_result(problem, search, on_progress))


class Verifier:
    """A model that is prepared once, for any number of queries from any number of threads.

    Open dimensions are fixed as `query` needs them, or to 1. If that query is VNN-LIB 2.0, all must declare the same
    tensors as it does. The witnesses of a `Network` have one flat "input" and one "output".
    """

    def __init__(self, model: Models | Network, query: Query | Path | None = None) -> None:
        if isinstance(model, Network):
            self._core = interruptible(lambda _: _core.Verifier.of_network(model._core))
        elif query is None:
            core = _one_model(model)
            self._core = interruptible(lambda _: _core.Verifier.of_model(core))
        else:
            loaded = model if isinstance(model, Mapping) else as_model(model)
            scaled = None if isinstance(loaded, Mapping) else loaded._core
            self._core = _core.Verifier.of_problem(pose(loaded, query), scaled)
        self.network = Network(self._core.network())

    def verify(
        self,
        query: Question,
        unsafe: Unsafe = None,
        *,
        label: int | None = None,
        timeout: float | None = None,
        arithmetic: Arithmetic | None = None,
        runtime: Runtime | None = None,
        float32_witness: bool = False,
        memory: int | None = None,
        threads: int = 0,
        proof: Path | None = None,
        on_progress: Callable[[Progress], None] | None = None,
    ) -> Result:
        """As the function `verify`. For the top class, the model's outputs must be the scores."""
        limits = Limits(timeout, arithmetic, memory, threads, runtime, float32_witness)
        return self._decide(query, unsafe, label, limits, proof, on_progress)

    def attack(
        self,
        query: Question,
        unsafe: Unsafe = None,
        *,
        label: int | None = None,
        restarts: int = 64,
        steps: int = 60,
        seed: int = 0,
        timeout: float | None = None,
        arithmetic: Arithmetic | None = None,
        runtime: Runtime | None = None,
        float32_witness: bool = False,
    ) -> Witness | None:
        """Looks for a counterexample by projected gradient descent, and replays it. Finding none proves nothing.

        Each case gets `restarts` descents of `steps` steps: one from the centre, and the rest at random.
        """
        limits = Limits(timeout, arithmetic, None, 1, runtime, float32_witness)
        require_not_negative(restarts=restarts, steps=steps, seed=seed)
        problem = self._pose(query, unsafe, label)
        text = interruptible(lambda control: self._core.attack(problem, restarts, steps, seed, limits.options(control)))
        return _witness(problem, json.loads(text)["witness"])

    def replay(
        self,
        inputs: ArrayLike,
        query: Question,
        unsafe: Unsafe = None,
        *,
        label: int | None = None,
        arithmetic: Arithmetic | None = None,
        runtime: Runtime | None = None,
        float32_witness: bool = False,
    ) -> Witness | None:
        """Whether the model has the bad behaviour at a point: all of its inputs, flattened and joined in order.

        The point is first moved to the nearest values of the inputs' types in each region.
        """
        limits = Limits(None, arithmetic, None, 1, runtime, float32_witness)
        problem = self._pose(query, unsafe, label)
        text = interruptible(lambda control: self._core.replay(problem, flat(inputs), limits.options(control)))
        return _witness(problem, json.loads(text)["witness"])

    def _decide(
        self,
        query: Question,
        unsafe: Unsafe,
        label: int | None,
        limits: Limits,
        proof: Path | None,
        on_progress: Callable[[Progress], None] | None,
    ) -> Result:
        problem = self._pose(_as_checked(query, proof), unsafe, label)
        keep_query = _query_writer(problem, query, proof)
        return keep_query(
            _result(
                problem,
                lambda control: self._core.verify(problem, limits.options(control), limits.spent(), proof),
                on_progress,
            )
        )

    def _pose(self, query: Question, unsafe: Unsafe, label: int | None) -> _core.Problem:
        core = self._core

        def pose_region(question: Question) -> _core.Problem:
            if isinstance(question, Around | Box):
                return core.within(question._core(core.model()))
            return core.of_query(as_query(question)._core)

        return _pose_question(
            query, unsafe, label, pose_region, lambda around: core.of_robustness(around._core(core.model()), label)
        )


def bounds(
    model: Models,
    region: Question,
    *,
    method: BoundMethod = "crown",
    all_values: bool = False,
    arithmetic: Arithmetic | None = None,
    runtime: Runtime | None = None,
    timeout: float | None = None,
    threads: int = 0,
) -> dict[str, Box]:
    """Ranges that the outputs provably stay in, by name. `all_values` adds those in between.

    Of a VNN-LIB query only the bounds on single inputs and a ball count. With the method "exact", each output has
    `Extremes`. After a timeout the ranges are looser, but still hold.
    """
    limits = Limits(timeout, arithmetic, None, threads, runtime)
    problem = pose(model, region, all_values)
    ranges = json.loads(interruptible(lambda control: problem.bounds(method, all_values, limits.options(control))))
    if ranges["reason"]:
        warnings.warn(ranges["reason"], ModelWarning, 2)
    return {
        entry["name"]: Extremes(entry) if "reached_lower" in entry else Box(*_ends(entry, "lower", "upper"))
        for entry in [*ranges.get("values", []), *ranges["outputs"]]
    }


def jacobian(model: Models, region: Question, *, timeout: float | None = None) -> Jacobian:
    """Proved ranges of the derivatives, over the reals. They are tightened until the timeout, or for a second."""
    limits = Limits(timeout, None, None, 0, None)
    problem = pose(model, region)
    found = json.loads(interruptible(lambda control: problem.jacobian(limits.options(control))))
    return Jacobian(
        lower=np.array(found["lower"], np.float64),
        upper=np.array(found["upper"], np.float64),
        trends=np.array(found["trends"]),
        lipschitz_l2=float(found["lipschitz_l2"]),
        lipschitz_infinity=float(found["lipschitz_infinity"]),
    )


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


def _ends(entry: dict[str, Any], *keys: str) -> list[NDArray[np.float64]]:
    return [np.array(entry[key], np.float64).reshape(entry["shape"]) for key in keys]


def _as_checked(query: Question, proof: Path | None) -> Question:
    """A proof must be about the query as its checker reads it."""
    return query if proof is None or isinstance(query, Box | Around) else as_query(query, compact=False)


def _one_model(model: Models) -> _core.Model:
    if isinstance(model, Mapping):
        raise UsageError("models by name go with a VNN-LIB query that declares those networks")
    return as_function(model)


def _pose_question(
    query: Question,
    unsafe: Unsafe,
    label: int | None,
    pose_region: Callable[[Question], _core.Problem],
    pose_robustness: Callable[[Around], _core.Problem],
) -> _core.Problem:
    require_not_negative(label=label)
    if isinstance(query, Around) and unsafe is None:
        return pose_robustness(query)
    if label is not None:
        raise UsageError("a label goes with Around, and without `unsafe`")
    if isinstance(query, Box | Around) == (unsafe is None):
        raise UsageError("a Box needs `unsafe`, and a VNN-LIB query takes none")
    problem = pose_region(query)
    if unsafe is not None:
        cases = [unsafe] if isinstance(unsafe, Constraints) else list(unsafe)
        if not cases:
            raise UsageError("`unsafe` is empty, so there is nothing to look for")
        problem.set_cases([case._rows() for case in cases])
    return problem


def _query_writer(problem: _core.Problem, query: Question, proof: Path | None) -> Callable[[Result], Result]:
    """A checker needs the query as a file, so one that was given as arrays is written beside its proof."""
    text = problem.write_out() if proof is not None and isinstance(query, Box | Around) else None

    def write(result: Result) -> Result:
        if text is not None and result.why_no_proof is None:
            pathlib.Path(f"{proof}.vnnlib").write_text(text)
        return result

    return write


def _result(
    problem: _core.Problem,
    search: Callable[[_core.Control], tuple[str, str, str]],
    on_progress: Callable[[Progress], None] | None,
) -> Result:
    if problem.is_vacuous():
        warnings.warn("the query is vacuous: its bounds contradict each other", ModelWarning, 3)
    text, explanation, why_no_proof = interruptible(
        search, on_progress and (lambda control: on_progress(Progress(*control.progress())))
    )
    answer = json.loads(text)
    return Result(
        verdict=answer["verdict"],
        explanation=explanation.rstrip(),
        witness=_witness(problem, answer["witness"]),
        arithmetic=answer["arithmetic"],
        progress=Progress(answer["proved_share"], answer["domains"], answer["seconds"]),
        runtimes=answer["runtimes"],
        suspect=_witness(problem, answer["suspect"]),
        why_no_proof=why_no_proof or None,
        standing=answer["standing"] and _standing(problem, answer["standing"]),
    )


def _standing(problem: _core.Problem, found: dict[str, Any]) -> Standing:
    closest = found["closest_inputs"] and typed_arrays(Graph(problem.graph()).inputs, found["closest_inputs"])
    names = ("proved_margin", "closest_margin", "open_cases", "cases", "loosest_layer")
    return Standing(closest_inputs=closest, **{name: found[name] for name in names})


def _witness(problem: _core.Problem, found: dict[str, Any] | None) -> Witness | None:
    if found is None:
        return None
    graph = Graph(problem.graph())
    inputs, outputs = typed_arrays(graph.inputs, found["inputs"]), typed_arrays(graph.outputs, found["outputs"])
    return Witness(inputs, outputs, found["holds_in_float64"], found["nearest_inputs"])


def typed_arrays(values: dict[str, Value], found: dict[str, list[Any]]) -> dict[str, NDArray[Any]]:
    def shaped(value: Value, elements: list[Any]) -> NDArray[Any]:
        shape = [extent if isinstance(extent, int) else -1 for extent in value.shape or ()]
        return np.array(elements, np.float64).astype(dtype_of(value.dtype or "float64")).reshape(shape)

    return {name: shaped(values[name], elements) for name, elements in found.items()}
