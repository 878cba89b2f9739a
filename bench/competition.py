"""Runs `nir verify` on every instances.csv in or below some folders, as VNN-COMP lays them out.

Each instance is a process of its own, and is timed whole. The rows that it prints are those that verify.py reads:
family, model, query, verdict and seconds.
"""

import argparse
import csv
import subprocess
import sys
import time
from pathlib import Path


def existing(path: Path) -> Path:
    """The competition's repositories keep their files gzipped, under lists that name them without that."""
    return path if path.exists() else path.with_name(path.name + ".gz")


def verdict_and_seconds(nir: Path, model: Path, query: Path, limit: float) -> tuple[str, float]:
    command: list[str | Path] = [nir, "verify", existing(model), existing(query), f"--timeout={limit}"]
    start = time.perf_counter()
    done = subprocess.run(command, capture_output=True, text=True, check=False)
    return done.stdout.partition("\n")[0] if done.returncode == 0 else "error", time.perf_counter() - start


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("folders", nargs="+", type=Path)
    parser.add_argument("--nir", type=Path, default=Path("build/bin/nir"))
    parser.add_argument("--cap", type=float, default=30, help="seconds for an instance, if its own limit is longer")
    parser.add_argument("--every", type=int, default=1, help="take every Nth instance of a list")
    arguments = parser.parse_args()
    results = csv.writer(sys.stdout, lineterminator="\n")
    for listing in (path for folder in arguments.folders for path in sorted(folder.rglob("instances.csv"))):
        family = listing.resolve().parent
        with listing.open(newline="", encoding="utf-8-sig") as file:
            rows = [row for row in csv.reader(file) if row]
        for model, query, timeout, *_ in rows[:: arguments.every]:
            limit = min(arguments.cap, float(timeout))
            verdict, seconds = verdict_and_seconds(arguments.nir, family / model, family / query, limit)
            results.writerow([family.name, model, query, verdict, f"{seconds:.3f}"])
            sys.stdout.flush()


if __name__ == "__main__":
    main()
