"""Shows that time and memory follow the graph and not the weights, with each figure beside its limit.

Figures are of whole processes, on models that it makes in a temporary folder. It exits with 1 if a limit is passed.
"""

import argparse
import statistics
import subprocess
import sys
import tempfile
from collections.abc import Callable, Iterator
from dataclasses import dataclass
from pathlib import Path

import scale_models as models

ONNX_PROCESS = """
import sys, onnx
model = onnx.load(sys.argv[1])
onnx.checker.check_model(model)
onnx.shape_inference.infer_shapes(model)
"""
# A child starts out with its parent's peak of memory, so a bare interpreter stands between.
METER = """
import os, sys, time
silence = [(os.POSIX_SPAWN_OPEN, stream, os.devnull, os.O_WRONLY, 0) for stream in (1, 2)]
start = time.perf_counter()
_, status, usage = os.wait4(os.posix_spawn(sys.argv[1], sys.argv[1:], os.environ, file_actions=silence), 0)
print(os.waitstatus_to_exitcode(status), time.perf_counter() - start, usage.ru_utime + usage.ru_stime, usage.ru_maxrss)
"""
GIGABYTE = 10**9
FEW_NODES, MANY_NODES = 100_000, 1_000_000


@dataclass
class Cost:
    seconds: float
    processor_seconds: float
    peak_bytes: float


@dataclass
class Figure:
    label: str
    value: float
    limit: float
    detail: str = ""


def measure(*command: str | Path, runs: int = 1, exit_code: int = 0) -> Cost:
    """The medians of so many runs."""
    meter = [sys.executable, "-S", "-c", METER, *command]
    rows = [list(map(float, subprocess.check_output(meter).split())) for _ in range(runs)]
    if any(row[0] != exit_code for row in rows):
        sys.exit(f"{' '.join(map(str, command))} did not exit with {exit_code}")
    _, seconds, processor_seconds, kilobytes = map(statistics.median, zip(*rows, strict=True))
    return Cost(seconds, processor_seconds, kilobytes * 1024)


def start_up(programs: Path, _: Path) -> Iterator[Figure]:
    model = Path(__file__).parent.parent / "models/convnet.onnx"
    # They take turns, since the machine's speed drifts.
    rounds = [
        (measure(programs / "nir-inspect", model, runs=5), measure(sys.executable, "-c", ONNX_PROCESS, model))
        for _ in range(9)
    ]
    ours, theirs = (statistics.median(cost.seconds for cost in costs) for costs in zip(*rounds, strict=True))
    detail = f"{ours * 1000:.1f} ms against {theirs * 1000:.0f} ms"
    yield Figure("nir-inspect's share of the time of Python with onnx", ours / theirs, 0.1, detail)


def weights(programs: Path, folder: Path) -> Iterator[Figure]:
    model = folder / "weights.onnx"
    for name, layout in models.LAYOUTS.items():
        models.write_weights(model, GIGABYTE, layout)
        cost = measure(programs / "nir-inspect", model, "--json")
        yield Figure(f"inspect 1 GB, {name}: peak / file", cost.peak_bytes / model.stat().st_size, 1.2)

    models.write_weights(model, GIGABYTE, models.Layout())
    cost = measure(programs / "nir", "convert", model, folder / "copy.onnx")
    yield Figure("convert 1 GB: peak / file", cost.peak_bytes / model.stat().st_size, 1.2)

    models.write_weights(model, 6 * GIGABYTE, models.Layout(external=True))
    cost = measure(programs / "nir-inspect", model)
    yield Figure("inspect 6 GB of external data: seconds", cost.seconds, 1)
    yield Figure("inspect 6 GB of external data: MB", cost.peak_bytes / 1e6, 200)


def growth(programs: Path, folder: Path, kind: str, command: str, *options: str) -> Iterator[Figure]:
    model = folder / "graph.onnx"
    arguments = [model, folder / "copy.onnx", *options] if command == "convert" else [model]
    costs = []
    for nodes in (FEW_NODES, MANY_NODES):
        models.write_graph(model, nodes, models.GRAPHS[kind])
        exit_code = int(models.GRAPHS[kind].is_faulty)
        costs.append(measure(programs / "nir", command, *arguments, runs=3, exit_code=exit_code))
    few, many = costs
    label = f"{' '.join([command, *options])}, {kind}: growth of"
    yield Figure(f"{label} time", many.processor_seconds / few.processor_seconds, 12, f"{many.processor_seconds:.1f} s")
    yield Figure(f"{label} memory", many.peak_bytes / few.peak_bytes, 12, f"{many.peak_bytes / 1e6:.0f} MB")


def chain(programs: Path, folder: Path) -> Iterator[Figure]:
    for command in (["inspect"], ["convert"], ["convert", "--simplify"]):
        yield from growth(programs, folder, "chain", *command)


def other_graphs(programs: Path, folder: Path) -> Iterator[Figure]:
    for kind in models.GRAPHS:
        if kind != "chain":
            yield from growth(programs, folder, kind, "convert", "--simplify")


PARTS: dict[str, Callable[[Path, Path], Iterator[Figure]]] = {
    "start-up": start_up,
    "weights": weights,
    "chain": chain,
    "other-graphs": other_graphs,
}
USUAL_PARTS = ["start-up", "weights", "chain"]  # The other graphs take minutes.


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("--programs", type=Path, default=Path("build/bin"), help="the folder of nir and nir-inspect")
    parser.add_argument(
        "--only", nargs="+", choices=PARTS, default=USUAL_PARTS, help=f"default: {' '.join(USUAL_PARTS)}"
    )
    arguments = parser.parse_args()

    missed = False
    with tempfile.TemporaryDirectory() as folder:
        for part in arguments.only:
            for figure in PARTS[part](arguments.programs, Path(folder)):
                missed |= figure.value > figure.limit
                print(f"{figure.label:66}{figure.value:7.3f}  limit {figure.limit:<5g}{figure.detail}", flush=True)
    sys.exit(missed)


if __name__ == "__main__":
    main()
