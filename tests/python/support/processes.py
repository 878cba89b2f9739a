"""Holding a running command at a known point."""

import contextlib
import signal
import subprocess
import time


def wait_until(condition):
    deadline = time.monotonic() + 120
    while not condition():
        assert time.monotonic() < deadline
        time.sleep(0.02)


def heed_signals():
    """A command leaves signals ignored if it inherits that, as when the tests run under nohup or in the background."""
    for number in (signal.SIGHUP, signal.SIGINT):
        signal.signal(number, signal.SIG_DFL)


@contextlib.contextmanager
def running(program, *arguments, **options):
    """In a process group of its own, with both streams piped."""
    options = {"stdout": subprocess.PIPE, "stderr": subprocess.PIPE, "text": True, "process_group": 0} | options
    with subprocess.Popen([program.path, *map(str, arguments)], preexec_fn=heed_signals, **options) as process:
        try:
            yield process
        finally:
            process.kill()
