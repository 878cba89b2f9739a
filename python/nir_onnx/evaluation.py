"""Running models."""

from collections.abc import Mapping, Sequence
from typing import Any, Literal

from . import _core
from ._calls import interruptible
from ._data import from_data, to_data
from .errors import UsageError, require_not_negative
from .graph import Graph
from .model import ModelLike, as_model

Precision = Literal["declared", "float64"]
Runtime = Literal["reference", "onnxruntime", "tflite-optimized", "xnnpack"]


class Evaluator:
    """Plans a model once, for many runs. Threads that share one take turns.

    `outputs` names any values of the graph, in place of its outputs. With `precision="float64"` it computes in doubles.
    `runtime` says whose results it gives. `seed` is for random operators, and zero `threads` stand for every core.
    """

    def __init__(
        self,
        model: ModelLike,
        *,
        outputs: Sequence[str] | None = None,
        precision: Precision = "declared",
        runtime: Runtime = "reference",
        seed: int = 0,
        threads: int = 0,
    ) -> None:
        if precision not in ("declared", "float64"):
            raise UsageError(f'precision is "declared" or "float64", not {precision!r}')
        require_not_negative(seed=seed, threads=threads)
        loaded = as_model(model)
        self._graph = graph = runnable_graph(loaded, runtime)
        self._defaults = loaded.input_defaults
        chosen = [outputs] if isinstance(outputs, str) else list(outputs or [])
        self._names = chosen or [name for name, _ in graph._core.outputs()]
        indices = [graph._index_of(name) for name in chosen]
        self._runner = _core.Runner(graph._core, indices, precision == "float64", seed, threads)

    def __call__(self, /, *inputs: Any) -> dict[str, Any]:
        """Takes the inputs in order, or one dictionary of them by name. Returns the results by name, in order.

        A tensor is an array, a sequence a list, a map a dictionary, and an absent optional None. An input that has
        a default may be left out.
        """
        data = input_data(self._graph, inputs, self._defaults)
        results = interruptible(lambda control: self._runner.run(data, control))
        return dict(zip(self._names, map(from_data, results), strict=True))

    def __repr__(self) -> str:
        return f"<Evaluator {list(self._graph.inputs)} -> {self._names}>"


def run(
    model: ModelLike,
    /,
    *inputs: Any,
    outputs: Sequence[str] | None = None,
    precision: Precision = "declared",
    runtime: Runtime = "reference",
    seed: int = 0,
    threads: int = 0,
) -> dict[str, Any]:
    """Runs a model once. `Evaluator` explains the arguments."""
    return Evaluator(model, outputs=outputs, precision=precision, runtime=runtime, seed=seed, threads=threads)(*inputs)


def runnable_graph(model: ModelLike, runtime: Runtime) -> Graph:
    loaded = as_model(model)
    loaded._core.require_runnable()
    return Graph(_core.as_run_by(loaded.graph._core, runtime))


def input_data(graph: Graph, inputs: tuple[Any, ...], defaults: Mapping[str, Any] | None = None) -> list[_core.Data]:
    """From the inputs in order, or from one dictionary of them."""
    expected, defaults = graph.inputs, defaults or {}
    takes_map = [value.type.startswith("map") for value in expected.values()] == [True]
    if len(inputs) == 1 and isinstance(inputs[0], Mapping) and not takes_map:
        by_name = {**defaults, **inputs[0]}
        if by_name.keys() != expected.keys():
            raise UsageError(f"the model's inputs are {list(expected)}, but it is given {list(inputs[0])}")
        inputs = tuple(by_name[name] for name in expected)
    left_out = list(expected)[len(inputs) :]
    if all(name in defaults for name in left_out):
        inputs += tuple(defaults[name] for name in left_out)
    if len(inputs) != len(expected):
        raise UsageError(f"the model's inputs are {list(expected)}, but it is given {len(inputs)}")
    return [to_data(given, value.type) for given, value in zip(inputs, expected.values(), strict=True)]
