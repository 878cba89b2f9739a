"""Times `nir check --no-replay` against a Python loop over onnx.checker, on the models in the onnx package.

Then it checks a zoo of ten copies, to show how time and the workers' memory grow. Times are of whole processes.
It exits with 1 if a goal is missed.
"""

import argparse
import json
import os
import shutil
import statistics
import subprocess
import sys
import tempfile
import time
from pathlib import Path

import onnx

CHECKER_LOOP = """
import sys, onnx
for path in open(sys.argv[1]).read().splitlines():
    try:
        onnx.checker.check_model(path, full_check=True)
    except (onnx.checker.ValidationError, onnx.shape_inference.InferenceError):
        pass
"""
COPIES = 10


def seconds(command: list[str]) -> float:
    start = time.perf_counter()
    done = subprocess.run(command, stdout=subprocess.DEVNULL, stderr=subprocess.PIPE, check=False)
    elapsed = time.perf_counter() - start
    if done.stderr:
        sys.exit(done.stderr.decode())
    return elapsed


def own_kilobytes(process_id: str) -> int:
    """What a worker has written to, and so no longer shares with its parent. Zero once it has ended."""
    try:
        return int(Path(f"/proc/{process_id}/smaps_rollup").read_text().split("Private_Dirty:")[1].split()[0])
    except (OSError, IndexError):
        return 0


def worker_megabytes(command: list[str]) -> float:
    """The most memory of its own that any worker has, sampled while the command runs."""
    peak = 0
    with subprocess.Popen(command, stdout=subprocess.DEVNULL) as run:
        while run.poll() is None:
            workers = Path(f"/proc/{run.pid}/task/{run.pid}/children").read_text().split()
            peak = max([peak, *map(own_kilobytes, workers)])
            time.sleep(0.001)
    return peak / 1024


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("--nir", default="build/bin/nir")
    parser.add_argument("--repeat", type=int, default=5)
    arguments = parser.parse_args()

    with tempfile.TemporaryDirectory() as scratch:
        zoo = Path(scratch, "zoo")
        package = Path(onnx.__file__).parent / "backend/test/data"
        shutil.copytree(package, zoo / "0", ignore=shutil.ignore_patterns("*.pb"))
        for copy in range(1, COPIES):
            shutil.copytree(zoo / "0", zoo / str(copy), copy_function=os.link)
        models = sorted(map(str, (zoo / "0").rglob("*.onnx")))
        listing = Path(scratch, "models.txt")
        listing.write_text("\n".join(models))

        check = [arguments.nir, "check", "--no-replay"]
        commands = {
            "onnx.checker": [sys.executable, "-c", CHECKER_LOOP, str(listing)],
            "nir check": [*check, str(zoo / "0")],
            "nir check --json": [*check, str(zoo / "0"), "--json"],
            "nir check, one core": [*check, str(zoo / "0"), "--threads", "1"],
            "nir check, ten copies": [*check, str(zoo)],
        }
        report = subprocess.run([*commands["nir check"], "--json"], capture_output=True, check=False).stdout
        counts = json.loads(report)["counts"]
        assert sum(counts.values()) == len(models), counts
        rounds = [{name: seconds(command) for name, command in commands.items()} for _ in range(arguments.repeat)]
        once, tenfold = (worker_megabytes(commands[name]) for name in ("nir check", "nir check, ten copies"))

    median = {name: statistics.median(times[name] for times in rounds) for name in commands}
    print(f"{len(models)} models: {counts}")
    for name, value in median.items():
        print(f"{name:24}{value:7.3f} s")
    share = median["nir check"] / median["onnx.checker"]
    growth = median["nir check, ten copies"] / median["nir check"]
    print(f"share of onnx.checker's time: {share:.2f} (goal: at most 0.33)")
    print(f"ten times the files: {growth:.1f} times as long (goal: at most 11)")
    print(f"a worker's own memory at its peak: {once:.1f} MiB, and {tenfold:.1f} MiB for ten times the files")
    sys.exit(share > 1 / 3 or growth > COPIES + 1)


if __name__ == "__main__":
    main()
