"""The set-up thread, which imports wgpu, lists the adapters once, and opens every device.

With OpenGL, any wgpu call from a second thread during a long submit aborts the process. So
OpenGL devices are also driven from this thread.
"""

import functools
import os
import threading
from collections.abc import Callable
from typing import TypeVar

from wgrt.errors import DeviceLostError
from wgrt.gpu.adapter import Adapter
from wgrt.scheduler import waiting
from wgrt.scheduler.promise import Promise
from wgrt.scheduler.thread import DriverThread

Result = TypeVar("Result")

FORKED = (
    "wgrt was in use before this process was forked, and GPU drivers do not survive a fork; "
    "start processes with multiprocessing's 'spawn' method"
)

thread = DriverThread("wgrt set-up", ends_when_empty=False)
_lock = threading.Lock()
_started_in: int | None = None


def check_not_forked() -> None:
    if _started_in not in (None, os.getpid()):
        raise DeviceLostError(FORKED)


def call(function: Callable[[], Result]) -> Result:
    """Runs `function` on the set-up thread, and blocks until it returns."""
    global _started_in
    check_not_forked()
    if thread.is_current:
        return function()
    with _lock:
        if _started_in is None:
            _started_in = os.getpid()
            thread.start()
    promise = Promise(function)
    thread.post(promise.run)
    waiting.block(promise.job, None)
    return promise.outcome()


@functools.cache
def _listed() -> tuple[Adapter, ...]:
    from wgrt.gpu.listing import list_adapters

    return tuple(list_adapters())


def devices() -> list[Adapter]:
    """Every adapter. The first call takes about a second; the list then never changes."""
    return list(_listed() if _listed.cache_info().currsize else call(_listed))


def is_available() -> bool:
    """Whether there is any adapter, a software one included."""
    return bool(devices())
