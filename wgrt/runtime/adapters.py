"""The set-up thread, which imports wgpu, lists the adapters once, and opens every device.

With OpenGL, any wgpu call from a second thread during a long submit aborts the process. So
OpenGL devices are also driven from this thread.
"""

import functools
import os
from collections.abc import Callable
from typing import TYPE_CHECKING, TypeVar

from wgrt.errors import DeviceLostError
from wgrt.gpu import adapter as choosing
from wgrt.gpu.adapter import Adapter
from wgrt.scheduler import waiting
from wgrt.scheduler.promise import Promise
from wgrt.scheduler.thread import DriverThread

if TYPE_CHECKING:
    from wgrt.gpu.listing import AdapterList

Result = TypeVar("Result")

FORKED = (
    "wgrt was in use before this process was forked, and GPU drivers do not survive a fork; "
    "start processes with multiprocessing's 'spawn' method"
)

thread = DriverThread("wgrt set-up", ends_when_empty=False)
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
    _started_in = os.getpid()
    thread.start()
    promise = Promise(function)
    thread.post(promise.run)
    waiting.block(promise.job, None)
    return promise.outcome()


@functools.cache
def _listing() -> "AdapterList":
    from wgrt.gpu.listing import AdapterList

    return AdapterList()


def list_all() -> list[Adapter]:
    if not (_listing.cache_info().currsize and _listing().is_whole):
        call(lambda: _listing().start_all())
    return list(_listing().adapters)


def of_backend_asked_for() -> list[Adapter]:
    """Starts no other back end, so that `WGRT_DEVICE` can avoid a driver that crashes."""
    backend = choosing.backend_asked_for()
    if backend is None:
        return []
    if not (_listing.cache_info().currsize and _listing().has_started(backend)):
        call(lambda: _listing().start(backend))
    return [adapter for adapter in _listing().adapters if adapter.backend == backend]


def choose(wanted: Adapter | int | str | None) -> Adapter:
    if isinstance(wanted, Adapter):
        return wanted
    return choosing.choose((wanted is None and of_backend_asked_for()) or list_all(), wanted)
