"""What becomes of open devices when the process exits or forks."""

import atexit
import ctypes
import os
import sys
import threading
import time

from wgrt.core import adapters
from wgrt.scheduler import waiting
from wgrt.scheduler.driver import Driver
from wgrt.scheduler.scheduler import Scheduler

_EXIT_SECONDS = 5.0
_drivers: dict[Driver, Scheduler] = {}


def watch(driver: Driver, scheduler: Scheduler) -> None:
    _drivers[driver] = scheduler
    waiting.add_waiter(driver.ended, waiting.call_each, lambda: _drivers.pop(driver))


@atexit.register
def _close_all() -> None:
    """A driver thread that is inside wgpu while the process is torn down can crash it."""
    drivers = list(_drivers)
    for driver in drivers:
        driver.close("the process is exiting")
    deadline = time.monotonic() + _EXIT_SECONDS
    for driver in drivers:
        waiting.block(driver.ended, deadline - time.monotonic())


def _abandon_all() -> None:
    if not _drivers:
        return
    for driver, scheduler in _drivers.items():
        scheduler.closed, scheduler.forked = adapters.FORKED, True
        scheduler.lock = threading.RLock()
        # Freeing the parent's wgpu objects would hang, even at exit.
        ctypes.pythonapi.Py_IncRef(ctypes.py_object(driver))
    _drivers.clear()
    waiting.state_lock = threading.RLock()
    libc = ctypes.CDLL(None)
    if hasattr(libc, "on_exit"):
        # Mesa's exit handlers join threads that a child does not have, and crash. Handlers run
        # newest first, so once Python has finished these flush C's streams and leave at once.
        libc.on_exit(libc._exit, None)
        libc["__cxa_atexit"](libc.fflush, None, None)


if sys.platform != "win32":
    os.register_at_fork(after_in_child=_abandon_all)
