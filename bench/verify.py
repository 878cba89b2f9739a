"""Times `nir verify`, as whole processes, on folders of instances, and prints a Markdown table.

Each folder has an expected.csv with the columns onnx, vnnlib and expected. A peer's results, in a CSV file with the
columns family, onnx, vnnlib, verdict and seconds, are compared on the instances that the peer ran.
"""

import argparse
import csv
import statistics
import subprocess
import sys
import time
from pathlib import Path
from typing import NamedTuple

DECIDED = ("sat", "unsat")


class Instance(NamedTuple):
    family: str
    onnx: str
    vnnlib: str


class Outcome(NamedTuple):
    verdict: str
    seconds: float


def read_rows(path: Path) -> list[dict[str, str]]:
    with path.open(newline="") as file:
        return list(csv.DictReader(file))


def run_family(nir: Path, folder: Path, timeout: float) -> dict[Instance, Outcome]:
    outcomes = {}
    for row in read_rows(folder / "expected.csv"):
        command = [str(nir), "verify", str(folder / row["onnx"]), str(folder / row["vnnlib"]), f"--timeout={timeout}"]
        start = time.perf_counter()
        verdict = subprocess.run(command, capture_output=True, text=True, check=True).stdout.partition("\n")[0]
        outcomes[Instance(folder.name, row["onnx"], row["vnnlib"])] = Outcome(verdict, time.perf_counter() - start)
        if {verdict, row["expected"]} == set(DECIDED):
            sys.exit(f"{row['onnx']} {row['vnnlib']}: {verdict}, but {row['expected']} was expected")
    return outcomes


def read_peer(path: Path) -> dict[Instance, Outcome]:
    return {
        Instance(row["family"], row["onnx"], row["vnnlib"]): Outcome(row["verdict"], float(row["seconds"]))
        for row in read_rows(path)
    }


def print_row(family: str, tool: str, outcomes: list[Outcome]) -> None:
    solved = sum(outcome.verdict in DECIDED for outcome in outcomes)
    seconds = [outcome.seconds for outcome in outcomes]
    times = f"{sum(seconds):.2f} s | {1000 * statistics.median(seconds):,.0f} ms | {max(seconds):.2f} s"
    print(f"| {family} | {tool} | {solved} of {len(outcomes)} | {times} |", flush=True)


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("folders", nargs="+", type=Path)
    parser.add_argument("--nir", type=Path, default=Path("build/bin/nir"))
    parser.add_argument("--timeout", type=float, default=30)
    parser.add_argument("--peer", type=Path, action="append", default=[])
    arguments = parser.parse_args()
    peers = {path.stem: read_peer(path) for path in arguments.peer}
    print("| Family | Tool | Solved | Total | Median | Slowest |\n|---|---|---|---|---|---|")
    for folder in arguments.folders:
        ours = run_family(arguments.nir, folder, arguments.timeout)
        print_row(folder.name, "nir", list(ours.values()))
        for name, theirs in peers.items():
            if shared := [theirs[instance] for instance in ours if instance in theirs]:
                print_row(folder.name, name, shared)


if __name__ == "__main__":
    main()
