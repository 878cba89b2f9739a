"""What a model costs, node by node."""

import json
from typing import Any, Literal

from . import _core
from ._calls import interruptible
from .errors import require_not_negative
from .evaluation import Runtime, input_data, runnable_graph
from .model import ModelLike, as_model

Order = Literal["graph", "parameters", "multiply-adds", "activations", "time"]


class LayerTable:
    """Printing it gives the table of `nir-inspect --layers`. The rows are dictionaries, as `--json` has them."""

    def __init__(self, core: _core.LayerCosts) -> None:
        self._core = core
        described = json.loads(core.json())
        self.layers: list[dict[str, Any]] = described["layers"]
        self.modules: list[dict[str, Any]] = described["modules"]
        self.peak_activation_bytes: int | None = described.get("peak_activation_bytes")
        """What a profile measured. `inspect` has the figure that follows from the types."""

    def to_csv(self) -> str:
        return self._core.csv()

    def __str__(self) -> str:
        return self._core.text().rstrip()

    def __repr__(self) -> str:
        return f"<LayerTable of {len(self.layers)} nodes>"


def layers(model: ModelLike, *, sort: Order = "graph", depth: int = 0) -> LayerTable:
    """Each node's parameters, multiply-adds and activations. A `depth` sums them by module, so many levels deep."""
    require_not_negative(depth=depth)
    graph = as_model(model).graph._core
    return LayerTable(interruptible(lambda _: _core.LayerCosts.of(graph, sort, depth)))


def profile(
    model: ModelLike,
    /,
    *inputs: Any,
    runs: int = 1,
    sort: Order = "graph",
    depth: int = 0,
    runtime: Runtime = "reference",
    threads: int = 0,
) -> LayerTable:
    """`layers` with each node's mean time over so many runs. It takes the inputs as `run` does."""
    require_not_negative(runs=runs, depth=depth, threads=threads)
    graph = runnable_graph(model, runtime)
    data = input_data(graph, inputs)
    return LayerTable(
        interruptible(lambda control: _core.LayerCosts.measured(graph._core, data, runs, threads, sort, depth, control))
    )
