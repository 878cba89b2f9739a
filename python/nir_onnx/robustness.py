"""What people ask of a classifier, about many points at once. A distance is the largest change of any element."""

import json
from dataclasses import dataclass, field
from fractions import Fraction

import numpy as np
from numpy.typing import ArrayLike

from . import _core
from ._calls import interruptible
from .errors import UsageError
from .evaluation import Runtime
from .model import ModelLike, as_function
from .queries import Around, Norm, Reals, as_points
from .verification import Arithmetic, Limits, Verdict

Distance = float | Fraction


@dataclass(frozen=True, eq=False)
class PointResult:
    """An input is misclassified if another class scores at least as high as `label`."""

    label: int
    correct: bool
    """Whether the point itself is not misclassified."""
    verdict: Verdict
    """`unsat` if the whole radius is proved, and else `sat` if there is a witness."""
    proved_radius: float | None
    """No input within this distance is misclassified."""
    refuted_radius: float | None
    """The distance of `witness`, the nearest misclassified input that was found."""
    witness: Reals | None = field(repr=False)
    """For a quantized input, it holds codes."""
    proved_codes: int | None = None
    """For integer inputs, the two radii in whole codes."""
    refuted_codes: int | None = None


def verify_points(
    model: ModelLike,
    points: ArrayLike,
    radius: Distance | None,
    *,
    labels: ArrayLike | None = None,
    clip: tuple[Distance, Distance] | None = None,
    norm: Norm = "inf",
    largest_radius: bool = False,
    timeout: float | None = None,
    arithmetic: Arithmetic | None = None,
    runtime: Runtime | None = None,
    float32_witness: bool = False,
    memory: int | None = None,
    threads: int = 0,
) -> list[PointResult]:
    """Decides for each point whether an input within `radius` of it is misclassified. The first axis counts the points.

    The labels are by default the classes that the model gives. With `largest_radius` it brackets each point's distance
    to a misclassified input, up to `radius` unless that is None. The timeout is for all the points together. The
    units are those of `Around`.
    """
    limits = Limits(timeout, arithmetic, memory, threads, runtime, float32_witness)
    core = as_function(model)
    batch = as_points(points, core)
    if batch.ndim < 2 or not batch.size:
        raise UsageError(f"the first axis counts the points, which cannot have the shape {batch.shape}")
    if radius is None and not largest_radius:
        raise UsageError("only `largest_radius` can do without a radius")
    classes = np.full(len(batch), None) if labels is None else np.asarray(labels)
    if labels is not None and (classes.shape != (len(batch),) or classes.dtype.kind not in "iu" or classes.min() < 0):
        raise UsageError(f"the labels must be {len(batch)} class numbers")
    given = list(zip(batch.reshape(len(batch), -1).astype(np.float64).tolist(), classes.tolist(), strict=True))
    around = Around(batch[:1], radius or 0, clip, norm)._core(core)

    def search(control: _core.Control) -> str:
        return _core.verify_points(core, given, around, largest_radius, radius is not None, limits.options(control))

    return [
        PointResult(
            **{name: entry[name] for name in ("label", "correct", "verdict", "proved_radius", "refuted_radius")},
            **{name: entry[name] for name in ("proved_codes", "refuted_codes")},
            witness=entry["witness"] and np.reshape(entry["witness"]["inputs"], batch.shape[1:]),
        )
        for entry in json.loads(interruptible(search))["points"]
    ]
