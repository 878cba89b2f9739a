"""`nir check` and `nir verify --instances` on a Dask cluster, whose workers see the same files under the same paths.

Each file or instance is one task. Its result goes into the results file of a local run, from which `nir` then makes the
reports. As a command, this is `nir-dask` or `python -m nir_onnx.distributed`.
"""

import argparse
import fcntl
import json
import logging
import os
import pathlib
import signal
import subprocess
import sys
import tempfile
from collections.abc import Callable, Iterator, Mapping, Sequence
from contextlib import ExitStack, contextmanager
from dataclasses import dataclass
from typing import Any, BinaryIO, Literal

import dask.config
from dask.system import CPU_COUNT
from distributed import Client, KilledWorker, LocalCluster, as_completed

from ._tasks import KilledError, program, result_lines, task
from .checking import CheckResult
from .errors import Diagnostic, Error, UsageError
from .evaluation import Runtime
from .model import Path
from .verification import Arithmetic, Verdict

Scheduler = str | Client | None
OnProgress = Callable[[int, int], None]


@dataclass(frozen=True)
class InstanceResult:
    """A row of `nir verify --instances --json`."""

    model: str
    query: str
    verdict: Verdict | Literal["error"]
    seconds: float
    domains: int
    reason: str | None
    arithmetic: str
    runtimes: list[Runtime]


def check(
    paths: Path | Sequence[Path],
    *,
    scheduler: Scheduler = None,
    results: Path | None = None,
    resume: bool = False,
    replay: bool = True,
    run: bool = False,
    seed: int | None = None,
    timeout: float | None = None,
    memory: str | None = None,
    dims: Mapping[str, int] | None = None,
    shapes: Mapping[str, Sequence[int]] | None = None,
    shapes_file: Path | None = None,
    threads: int = 1,
    on_progress: OnProgress | None = None,
) -> list[CheckResult]:
    """Checks these models, bundles and folders, with the options of `nir check`.

    `scheduler` is an address or a `Client`; without one, a cluster is started on this machine's loopback, with TLS.
    `timeout`, `memory` (such as "4G") and `threads` are for each model. `on_progress` gets the tasks done, and their
    total. A `results` file that holds anything is refused, unless it is to be resumed.
    """
    options = {
        "no-replay": not replay,
        "run": run,
        "seed": seed,
        "timeout": timeout,
        "memory": memory,
        **_shape_options(dims, shapes),
        "shapes": shapes_file and os.fspath(shapes_file),
    }
    targets = [paths] if isinstance(paths, str | os.PathLike) else paths
    job = _Job("check", [os.fspath(target) for target in targets], _words(options), threads)
    return [CheckResult.from_json(entry) for entry in job.as_json(scheduler, results, resume, on_progress)["models"]]


def verify(
    instances: Path,
    *,
    scheduler: Scheduler = None,
    results: Path | None = None,
    resume: bool = False,
    timeout: float | None = None,
    arithmetic: Arithmetic | None = None,
    runtime: Runtime | None = None,
    memory: str | None = None,
    dims: Mapping[str, int] | None = None,
    shapes: Mapping[str, Sequence[int]] | None = None,
    threads: int = 1,
    on_progress: OnProgress | None = None,
) -> list[InstanceResult]:
    """Verifies each row of a list of model,query,timeout, with the options of `nir verify` and of `check`."""
    options = {
        "timeout": timeout,
        "arithmetic": arithmetic,
        "runtime": runtime,
        "memory": memory,
        **_shape_options(dims, shapes),
    }
    job = _Job("verify", [os.fspath(instances)], _words(options), threads)
    rows = job.as_json(scheduler, results, resume, on_progress)["instances"]
    return [InstanceResult(**row) for row in rows]


def _shape_options(dims: Mapping[str, int] | None, shapes: Mapping[str, Sequence[int]] | None) -> dict[str, list[str]]:
    return {
        "dim": [f"{name}={size}" for name, size in (dims or {}).items()],
        "shape": [f"{name}={','.join(map(str, shape))}" for name, shape in (shapes or {}).items()],
    }


def _words(options: Mapping[str, object]) -> list[str]:
    words = []
    for name, given in options.items():
        for value in given if isinstance(given, list) else [given]:
            if value is not None and value is not False:
                words.append(f"--{name}" if value is True else f"--{name}={value}")
    return words


@dataclass(frozen=True)
class _Job:
    command: Literal["check", "verify"]
    targets: list[str]
    options: list[str]
    threads: int

    def whole(self, *more: str) -> list[str]:
        targets = ["--", *self.targets] if self.command == "check" else [f"--instances={self.targets[0]}"]
        return [self.command, *self.options, f"--threads={self.threads}", *more, *targets]

    def part(self, item: str, *more: str) -> list[str]:
        if self.command == "verify":
            return self.whole(f"--row={item}", *more)
        return _Job("check", [item], self.options, self.threads).whole(*more)

    def as_json(self, scheduler: Scheduler, results: Path | None, resume: bool, on_progress: OnProgress | None) -> Any:
        with _results_file(results, resume) as file:
            self.complete(self.pending(file, resume, []), scheduler, file, on_progress)
            done = subprocess.run(self.report(file, "--json"), capture_output=True, errors="replace")
        document = json.loads(done.stdout) if done.stdout else None
        if not document or not document["finished"]:
            raise UsageError(done.stderr.strip().removeprefix("error: "))
        return document

    def pending(self, file: pathlib.Path, resume: bool, reports: list[str]) -> list[str]:
        """The report's options are given too, so that a fault in them shows before the work."""
        words = [word for word in reports if word != "--json"] + _words({"results": file, "resume": resume})
        listed = subprocess.run([program(), *self.whole(*words, "--pending")], capture_output=True)
        if listed.returncode:
            raise UsageError(listed.stderr.decode(errors="replace").strip().removeprefix("error: "))
        return os.fsdecode(listed.stdout).split("\0")[:-1]

    def report(self, file: pathlib.Path, *reports: str) -> list[str]:
        return [program(), *self.whole(*reports, f"--results={file}", "--resume")]

    def complete(
        self, pending: list[str], scheduler: Scheduler, file: pathlib.Path, on_progress: OnProgress | None
    ) -> None:
        if not pending:
            return
        with _locked(file) as stream, _client_for(scheduler, self.threads) as client:
            self._share_out(client, pending, stream, on_progress)

    def _share_out(self, client: Client, pending: list[str], stream: BinaryIO, on_progress: OnProgress | None) -> None:
        folder, build = pathlib.Path.cwd(), _build_id()
        futures = client.map(task, [self.part(item) for item in pending], folder=folder, pure=False)
        items = dict(zip(futures, pending, strict=True))
        try:
            for done, future in enumerate(as_completed(futures, loop=client.loop), 1):
                try:
                    lines = future.result()
                except (KilledError, KilledWorker) as lost:
                    cause = lost if isinstance(lost, KilledError) else "each worker that took it up died"
                    lines = result_lines(self.part(items[future], f"--give-up={cause}"), folder)
                if any(json.loads(line)["origin"].get("build") != build for line in lines.splitlines()):
                    raise UsageError(f"a worker has another build of nir than this one, whose --build-id is {build}")
                stream.write(lines)
                stream.flush()
                if on_progress:
                    on_progress(done, len(futures))
        finally:
            client.cancel(futures)


def _build_id() -> str:
    return subprocess.run([program(), "--build-id"], capture_output=True, text=True).stdout.strip()


@contextmanager
def _results_file(results: Path | None, resume: bool) -> Iterator[pathlib.Path]:
    if results:
        yield pathlib.Path(results)
    elif resume:
        raise UsageError("resuming needs a results file")
    else:
        # Without a name, so that a run that is killed leaves nothing behind.
        with tempfile.TemporaryFile() as scratch:
            yield pathlib.Path(f"/proc/{os.getpid()}/fd/{scratch.fileno()}")


@contextmanager
def _locked(file: pathlib.Path) -> Iterator[BinaryIO]:
    """Opens a results file for appending, with the lock that `nir` takes."""
    with file.open("ab") as stream:
        try:
            fcntl.flock(stream, fcntl.LOCK_EX | fcntl.LOCK_NB)
            is_ours = os.path.samestat(os.fstat(stream.fileno()), file.stat())
        except OSError as error:
            is_ours = not isinstance(error, BlockingIOError)  # Some network file systems have no locks.
        if not is_ours:
            message = f'"{file}" is in use by another run'
            raise UsageError(message, [Diagnostic("error", "results-in-use", message)])
        yield stream


@contextmanager
def _client_for(scheduler: Scheduler, threads: int) -> Iterator[Client]:
    if isinstance(scheduler, Client):
        yield scheduler
        return
    with ExitStack() as stack:
        cluster: str | LocalCluster | None = scheduler
        if not cluster:
            # Dask would leave its scratch folder behind.
            scratch = stack.enter_context(tempfile.TemporaryDirectory())
            with dask.config.set({"temporary-directory": scratch}):
                cluster = stack.enter_context(_local_cluster(threads))
        yield stack.enter_context(Client(cluster, set_as_default=False))


def _local_cluster(threads: int) -> LocalCluster:
    """Other users of the machine reach loopback too, so it takes only peers with its own key, and serves no pages."""
    with dask.config.set({"distributed.scheduler.http.routes": [], "distributed.worker.http.routes": []}):
        # The work is done by other processes, so one worker's threads are enough to wait for them.
        return LocalCluster(
            n_workers=1,
            threads_per_worker=max(CPU_COUNT // threads, 1),
            processes=False,
            memory_limit=0,
            security=True,
            host="127.0.0.1",
            scheduler_port=0,
            dashboard_address=None,
            scheduler_kwargs={"dashboard_address": "127.0.0.1:0"},
            silence_logs=logging.ERROR,
        )


# For each command: the options of `nir` that decide the results, and those that only shape the report.
_FORWARDED = {
    "check": (
        [
            "no-replay",
            "run",
            "seed N",
            "timeout SECONDS",
            "memory SIZE",
            "dim NAME=SIZE",
            "shape INPUT=SIZES",
            "shapes FILE",
        ],
        [
            "json",
            "strict",
            "allow-unsupported",
            "baseline FILE",
            "ignore CODE",
            "html FILE",
            "junit FILE",
            "csv FILE",
            "sarif FILE",
        ],
    ),
    "verify": (
        ["timeout SECONDS", "arithmetic KIND", "runtime NAME", "memory SIZE", "dim NAME=SIZE", "shape INPUT=SIZES"],
        ["json", "expect VERDICT", "csv FILE"],
    ),
}


def _parser() -> argparse.ArgumentParser:
    example = "example: nir-dask check zoo/ --scheduler tls://head:8786 --results zoo.jsonl --resume --html zoo.html"
    parser = argparse.ArgumentParser("nir-dask", description="Runs nir on a Dask cluster.", epilog=example)
    commands = parser.add_subparsers(dest="command", required=True)
    for name, purpose in [("check", "validate a zoo of models"), ("verify", "verify a list of instances")]:
        command = commands.add_parser(name, help=purpose, allow_abbrev=False)
        if name == "check":
            command.add_argument("targets", nargs="+", metavar="PATH", help="models, bundles or folders")
        else:
            command.add_argument("--instances", dest="targets", nargs=1, required=True, metavar="FILE")
        command.add_argument("--scheduler", metavar="ADDRESS", help="by default, a cluster is started on loopback")
        command.add_argument("--threads", type=int, default=1, metavar="N", help="for each task (default: 1)")
        command.add_argument("--results", metavar="FILE", help="stream the results to this JSON Lines file")
        command.add_argument("--resume", action="store_true", help="go on from what that file already has")
        forwarded = command.add_argument_group(f"as for `nir {name}`")
        for synopsis in (synopsis for group in _FORWARDED[name] for synopsis in group):
            option, _, value = synopsis.partition(" ")
            if value:
                forwarded.add_argument(f"--{option}", dest=option, action="append", metavar=value)
            else:
                forwarded.add_argument(f"--{option}", dest=option, action="store_true")
    return parser


def _show_progress(done: int, total: int) -> None:
    if sys.stderr.isatty():
        print("\r\x1b[K" + (f"{done:,} of {total:,}" if done < total else ""), end="", file=sys.stderr, flush=True)


def _run_to_its_end(command: list[str]) -> int:
    """An interrupt is passed on, since `nir` still has its reports to write."""
    with subprocess.Popen(command) as process:
        while True:
            try:
                return process.wait()
            except KeyboardInterrupt:
                process.terminate()


def main() -> int:
    given = vars(_parser().parse_args())
    options, reports = (
        _words({synopsis.split()[0]: given[synopsis.split()[0]] for synopsis in group})
        for group in _FORWARDED[given["command"]]
    )
    job = _Job(given["command"], given["targets"], options, given["threads"])
    for request in (signal.SIGTERM, signal.SIGHUP):
        if signal.getsignal(request) == signal.SIG_DFL:
            signal.signal(request, signal.default_int_handler)
    try:
        with _results_file(given["results"], given["resume"]) as file:
            pending = job.pending(file, given["resume"], reports)
            try:
                job.complete(pending, given["scheduler"], file, _show_progress)
            except KeyboardInterrupt:
                reports.append("--report-only")
            return _run_to_its_end(job.report(file, *reports))
    except KeyboardInterrupt:
        print("error: the run was interrupted, and is unfinished [interrupted]", file=sys.stderr)
    except (Error, ImportError, OSError, ValueError) as error:
        print(f"error: {error}", file=sys.stderr)
    return 2


if __name__ == "__main__":
    sys.exit(main())
