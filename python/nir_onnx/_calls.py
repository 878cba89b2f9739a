"""Long calls into the library."""

from collections.abc import Callable
from concurrent.futures import ThreadPoolExecutor, wait
from typing import TypeVar

from ._core import Control

T = TypeVar("T")


def interruptible(work: Callable[[Control], T], meanwhile: Callable[[Control], None] | None = None) -> T:
    """Python handles Ctrl-C only between its own steps, so the work gets a thread while the caller waits.

    Whatever ends the wait also stops the work. A step that cannot be stopped, such as reading, finishes unattended.
    """
    control = Control()
    pool = ThreadPoolExecutor(1, "nir")
    try:
        future = pool.submit(work, control)
        while not wait([future], timeout=0.1).done:
            if meanwhile:
                meanwhile(control)
    except BaseException:
        control.stop()
        raise
    finally:
        pool.shutdown(wait=False)
    return future.result()
