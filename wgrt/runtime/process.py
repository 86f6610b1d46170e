"""How devices end: when they are closed, and when the process exits or forks."""

import atexit
import contextlib
import ctypes
import os
import sys
import time

from wgrt.errors import DeviceLostError
from wgrt.runtime import adapters
from wgrt.scheduler import waiting
from wgrt.scheduler.driver import Driver
from wgrt.scheduler.interrupts import Lock
from wgrt.scheduler.job import CANCELLED, Failure, logger
from wgrt.scheduler.libraries import on_event_loop
from wgrt.scheduler.scheduler import Scheduler

# How long a closed device's driver thread is waited for. Nothing can stop an endless kernel.
_GRACE_SECONDS = 5.0
_CLOSED = "the device was closed"
_drivers: dict[Driver, Scheduler] = {}
_stuck: set[Driver] = set()


def watch(driver: Driver, scheduler: Scheduler) -> None:
    _drivers[driver] = scheduler
    waiting.add_waiter(driver.ended, waiting.call_each, lambda: _drivers.pop(driver))


def close(driver: Driver, scheduler: Scheduler) -> None:
    """Closes a device, and waits for that where the caller may block."""

    def close_and_wait() -> None:
        driver.close(_CLOSED)
        if not waiting.block(driver.ended, _GRACE_SECONDS):
            _give_up(driver, scheduler)

    def close_elsewhere() -> None:
        driver.close(_CLOSED)
        # Python 3.12 starts no thread once it is exiting.
        with contextlib.suppress(RuntimeError):
            waiting.on_worker(close_and_wait)

    if driver.ended.done or driver in _stuck:
        return
    try:
        if on_event_loop() or scheduler.thread.is_current:
            close_elsewhere()
        else:
            close_and_wait()
    except BaseException:
        close_elsewhere()
        raise


def _give_up(driver: Driver, scheduler: Scheduler) -> None:
    """Fails the waiters of a driver thread that is stuck. It frees the memory if it comes back."""
    reason = f"{scheduler.closed}, and its running work did not end within {_GRACE_SECONDS:g} s"
    failure = Failure(DeviceLostError(reason), None, reported=True)
    jobs = driver.unfinished_jobs()
    _stuck.add(driver)
    for job in jobs:
        job.lane.finished = job.lane.last
        with waiting.state_lock:
            if not job.done and job.status is not CANCELLED:
                job.failure = failure
    waiting.finish(jobs)
    logger.warning("%s; does a kernel loop for ever?", reason)


@atexit.register
def _close_all() -> None:
    """A driver thread that is inside wgpu while the process is torn down can crash it."""
    drivers = list(_drivers)
    for driver in drivers:
        driver.close("the process is exiting")
    deadline = time.monotonic() + _GRACE_SECONDS
    for driver in drivers:
        waiting.block(driver.ended, deadline - time.monotonic())


def _abandon_all() -> None:
    if not _drivers:
        return
    for driver, scheduler in _drivers.items():
        scheduler.closed, scheduler.forked = adapters.FORKED, True
        scheduler.lock = Lock()
        # Freeing the parent's wgpu objects would hang, even at exit.
        ctypes.pythonapi.Py_IncRef(ctypes.py_object(driver))
    _drivers.clear()
    waiting.state_lock = Lock()
    libc = ctypes.CDLL(None)
    if hasattr(libc, "on_exit"):
        # Mesa's exit handlers join threads that a child does not have, and crash. Handlers run
        # newest first, so once Python has finished these flush C's streams and leave at once.
        libc.on_exit(libc._exit, None)
        libc["__cxa_atexit"](libc.fflush, None, None)


if sys.platform != "win32":
    os.register_at_fork(after_in_child=_abandon_all)
