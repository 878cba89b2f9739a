"""Sets the verifier's results beside other tools': prints a Markdown table, and draws a cactus plot.

The results are what competition.py prints: rows of family, onnx, vnnlib, outcome and seconds. A peer's file has the
same columns, under a header or not. If the families' folders have an expected.csv, with the columns onnx, vnnlib,
winner_verdict and winner_s, those are the official results of VNN-COMP's winner.
"""

import argparse
import csv
import statistics
from pathlib import Path
from typing import NamedTuple

from matplotlib import rc_context
from matplotlib.figure import Figure

WINNER = "alpha-beta-CROWN, GPU"


class Instance(NamedTuple):
    family: str
    onnx: str
    vnnlib: str


# The seconds of each instance that a tool ran, or None where it did not decide it within the cap.
Times = dict[Instance, float | None]


def time_within(cap: float, verdict: str, seconds: str) -> float | None:
    return float(seconds) if verdict in ("sat", "unsat") and float(seconds) <= cap else None


def read_results(path: Path, cap: float) -> Times:
    with path.open(newline="") as file:
        return {Instance(*row[:3]): time_within(cap, *row[3:5]) for row in csv.reader(file) if row[0] != "family"}


def read_winner(folder: Path, cap: float) -> Times:
    times: Times = {}
    for table in folder.glob("*/expected.csv"):
        with table.open(newline="") as file:
            for row in csv.DictReader(file):
                instance = Instance(table.parent.name, row["onnx"], row["vnnlib"])
                times[instance] = time_within(cap, row["winner_verdict"], row["winner_s"])
    return times


def solved(times: Times, instances: list[Instance]) -> list[float]:
    return sorted(seconds for instance in instances if (seconds := times.get(instance)) is not None)


def cell(times: Times, instances: list[Instance]) -> str:
    """The count solved, of those that the tool ran if it ran only some, and their median time."""
    ran = sum(instance in times for instance in instances)
    seconds = solved(times, instances)
    count = f"{len(seconds)} of {ran}" if ran < len(instances) else str(len(seconds))
    return (f"{count} ({statistics.median(seconds):.2f} s)" if seconds else count) if ran else ""


def print_table(tools: dict[str, Times], instances: list[Instance]) -> None:
    print("| Family | Instances |", " | ".join(tools), "|")
    print("|---" * (len(tools) + 2) + "|")
    groups: dict[str, list[Instance]] = {}
    for instance in sorted(instances):
        groups.setdefault(instance.family, []).append(instance)
    for name, group in (groups | {"**All**": instances}).items():
        print(f"| {name} | {len(group)} |", " | ".join(cell(times, group) for times in tools.values()), "|")


def draw_cactus(tools: dict[str, Times], instances: list[Instance], cap: float, path: Path) -> None:
    """Only tools that ran every instance are drawn."""
    figure = Figure(figsize=(7, 3.8), layout="constrained")
    axes = figure.subplots()
    for name, times in tools.items():
        if all(instance in times for instance in instances):
            seconds = solved(times, instances)
            axes.plot(range(1, len(seconds) + 1), seconds, label=f"{name}: {len(seconds)}")
    axes.set(xlabel=f"Instances solved, of {len(instances)}", ylabel="Seconds for each", yscale="log")
    axes.set(xlim=(0, len(instances)), ylim=(None, cap))
    axes.yaxis.set_major_formatter("{x:g}")
    axes.grid(alpha=0.3)
    axes.legend(loc="center left")
    with rc_context({"svg.fonttype": "none", "svg.hashsalt": "nir"}):
        figure.savefig(path, metadata={"Date": None, "Creator": None})


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("results", type=Path)
    parser.add_argument("families", type=Path, help="the folder of the families")
    parser.add_argument("--peer", nargs=2, action="append", default=[], metavar=("NAME", "FILE"))
    parser.add_argument("--cap", type=float, default=30, help="seconds within which an answer counts")
    parser.add_argument("--plot", type=Path, help="an .svg or .png file")
    arguments = parser.parse_args()
    ours = read_results(arguments.results, arguments.cap)
    tools = {"nir, two cores": ours}
    if winner := read_winner(arguments.families, arguments.cap):
        tools[WINNER] = winner
    tools |= {name: read_results(Path(path), arguments.cap) for name, path in arguments.peer}
    print_table(tools, list(ours))
    if arguments.plot:
        draw_cactus(tools, list(ours), arguments.cap, arguments.plot)


if __name__ == "__main__":
    main()
