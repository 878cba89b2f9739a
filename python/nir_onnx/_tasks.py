"""What a Dask worker does with one file or one instance.

It runs the program `nir`, so that limits, faults and results are those of a local run, and no model can hang or end
the worker.
"""

import ctypes
import os
import shutil
import signal
import subprocess
import sysconfig
import tempfile
from collections.abc import Callable, Sequence
from contextlib import suppress
from pathlib import Path

from distributed import get_worker

from .errors import Diagnostic, UnreadableError, UsageError

_PR_SET_PDEATHSIG = 1


class KilledError(Exception):
    """The program was ended or interrupted by a signal."""


def program() -> str:
    """The one that was installed with this package, whether or not its environment is active."""
    folders = [sysconfig.get_path("scripts"), *os.get_exec_path()]
    if found := shutil.which("nir", path=os.pathsep.join(folders)):
        return found
    message = "the program nir, which is installed with this package, is not on the PATH"
    raise UnreadableError(message, [Diagnostic("error", "cannot-start-worker", message)])


def result_lines(arguments: Sequence[str], folder: Path, is_cancelled: Callable[[], bool] = lambda: False) -> bytes:
    """What a command adds to a results file of its own. That has no name, so a worker that is killed leaves none."""
    prctl = ctypes.CDLL(None).prctl
    with tempfile.TemporaryFile() as results:
        with subprocess.Popen(
            [program(), arguments[0], f"--results=/dev/fd/{results.fileno()}", *arguments[1:]],
            pass_fds=[results.fileno()],
            cwd=folder,
            stdin=subprocess.DEVNULL,
            stdout=subprocess.DEVNULL,
            stderr=subprocess.PIPE,
            # A search without a timeout would otherwise outlive a worker that is killed.
            preexec_fn=lambda: prctl(_PR_SET_PDEATHSIG, signal.SIGKILL),
        ) as process:
            complaint = _wait_for(process, is_cancelled)
        if process.returncode < 0:
            raise KilledError(f"the process working on it was ended: {signal.strsignal(-process.returncode)}")
        lines = results.read()
    if not lines and complaint.endswith("[interrupted]"):
        raise KilledError("the process working on it was interrupted")
    if not lines and not complaint.endswith("[no-models]"):
        raise UsageError(f"a worker, which must see the same files under the same paths, says: {complaint}")
    return lines


def task(arguments: Sequence[str], folder: Path) -> bytes:
    worker = get_worker()
    state = worker.state.tasks[worker.get_current_task()]
    return result_lines(arguments, folder, lambda: state.state == "cancelled" or worker.status.name.startswith("clos"))


def _wait_for(process: subprocess.Popen[bytes], is_cancelled: Callable[[], bool]) -> str:
    while True:
        with suppress(subprocess.TimeoutExpired):
            return process.communicate(timeout=0.2)[1].decode(errors="replace").strip()
        if is_cancelled():
            process.kill()
