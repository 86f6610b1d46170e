"""Waiting for a job under trio, under asyncio or on a plain thread, and waking the waiters."""

import asyncio
import contextlib
import copy
import sys
import threading
import time
import weakref
from collections.abc import Callable, Iterable
from typing import Any

import trio

from wgrt.scheduler.interrupts import Lock
from wgrt.scheduler.job import CANCELLED, COMPLETED, FAILED, Failure, Job, logger
from wgrt.scheduler.libraries import running_library
from wgrt.weakmap import WeakKeyMap

# Guards `status`, `done` and `waiters` of every job. Nothing slow happens under it.
state_lock = Lock()
# The driver threads that have work. They may be waiting for the GIL.
busy_threads: set[object] = set()

_HANDOVER_PERIOD = 0.001
# Sleeping and being woken costs an event loop more than a tiny job takes. Windows would round so
# short a wait up to 16 ms.
_LINGER_SECONDS = 0 if sys.platform == "win32" else 0.0003
# A task whose waits are further apart is not running tiny jobs, so lingering would gain it nothing.
_TINY_TURN_SECONDS = 0.003
# On Windows, Ctrl-C does not interrupt a wait on a lock, so none is longer than this.
_SLICE_SECONDS = 0.1
_last_handover = 0.0

# A waiter is (wake, token). All tokens with one `wake` are passed to it in one call. After
# Ctrl-C a token may be passed again, which must be harmless.
Wake = Callable[[list[Any]], None]


def add_waiter(job: Job, wake: Wake, token: Any) -> bool:
    """Returns False, and adds nothing, if the job is done."""
    with state_lock:
        if job.done:
            return False
        if job.waiters is None:
            job.waiters = []
        job.waiters.append((wake, token))
    return True


def _remove_waiter(job: Job, wake: Wake, token: Any) -> bool:
    with state_lock:
        if job.done or job.waiters is None or (wake, token) not in job.waiters:
            return False
        job.waiters.remove((wake, token))
    return True


def finish(jobs: Iterable[Job]) -> None:
    """Marks jobs as done, each by its `failure`, and wakes their waiters.

    If this is interrupted, calling it again wakes the rest.
    """
    with state_lock:
        awaited, tokens = _mark_done(jobs)
    for wake, each in tokens.items():
        wake(each)
    for job in awaited:
        job.waiters = None


def _mark_done(jobs: Iterable[Job]) -> tuple[list[Job], dict[Wake, list[Any]]]:
    """Returns the jobs that have waiters, and those waiters."""
    awaited = []
    tokens: dict[Wake, list[Any]] = {}
    for job in jobs:
        if not job.done:
            if job.status is not CANCELLED:
                job.status = COMPLETED if job.failure is None else FAILED
            job.done = True
        if waiters := job.waiters:
            awaited.append(job)
            for wake, token in waiters:
                tokens.setdefault(wake, []).append(token)
    return awaited, tokens


def fail(job: Job, error: BaseException) -> None:
    job.failure = Failure(copy.copy(error), job.lane, reported=True)
    finish([job])


def call_each(functions: list[Callable[[], object]]) -> None:
    for function in functions:
        # Python 3.12 starts no thread once it is exiting. The other waiters must still be woken.
        with contextlib.suppress(RuntimeError):
            function()


def on_worker(function: Callable[[], object]) -> None:
    """Runs `function` on one of trio's cached threads, which need no trio run."""

    def report(result: Any) -> None:
        try:
            result.unwrap()
        except BaseException:
            logger.exception("a callback raised")

    trio.lowlevel.start_thread_soon(function, report, "wgrt worker")


def _release_each(locks: list[threading.Lock]) -> None:
    for lock in locks:
        try:  # noqa: SIM105, for speed
            lock.release()
        except RuntimeError:
            pass


def block(job: Job, timeout: float | None) -> bool:
    """Returns whether the job finished in time."""
    lock = threading.Lock()
    lock.acquire()
    try:
        if add_waiter(job, _release_each, lock):
            _acquire_in_slices(lock, threading.TIMEOUT_MAX if timeout is None else timeout)
    finally:
        if not job.done:
            _remove_waiter(job, _release_each, lock)
    return job.done


def _acquire_in_slices(lock: threading.Lock, timeout: float) -> None:
    left = min(timeout, threading.TIMEOUT_MAX)
    deadline = time.monotonic() + left
    while left > _SLICE_SECONDS:
        if lock.acquire(timeout=_SLICE_SECONDS):
            return
        left = deadline - time.monotonic()
    lock.acquire(timeout=max(left, 0))


def hand_over_gil() -> None:
    """Lets a driver thread in.

    A loop that polls drops the GIL too briefly for another thread to take it, yet often enough
    that Python never forces a switch. A real sleep is long enough.
    """
    global _last_handover
    if busy_threads and time.perf_counter() - _last_handover > _HANDOVER_PERIOD:
        time.sleep(1e-5)
        _last_handover = time.perf_counter()


class _TrioLoop(trio.abc.Instrument):
    def __init__(self) -> None:
        self._token = trio.lowlevel.current_trio_token()
        self.last_waiter, self.last_wait_began = 0, 0.0
        trio.lowlevel.add_instrument(self)

    def before_io_wait(self, timeout: float) -> None:
        if timeout <= 0:
            hand_over_gil()

    def wake(self, sleepers: list[tuple[trio.lowlevel.Task, Job]]) -> None:
        with contextlib.suppress(trio.RunFinishedError):
            self._token.run_sync_soon(self._reschedule, sleepers)

    @staticmethod
    def _reschedule(sleepers: list[tuple[trio.lowlevel.Task, Job]]) -> None:
        for task, job in sleepers:
            # trio clears this when the task wakes.
            if task.custom_sleep_data is job:
                trio.lowlevel.reschedule(task)


_trio_loop = trio.lowlevel.RunVar[_TrioLoop | None]("wgrt_loop", None)


class _AsyncioLoop:
    def __init__(self, loop: asyncio.AbstractEventLoop) -> None:
        self._loop = weakref.ref(loop)
        self._is_ticking = False
        self.waiting = 0
        self.last_waiter, self.last_wait_began = 0, 0.0

    def tick(self, again: bool = False) -> None:
        loop = self._loop()
        if again:
            hand_over_gil()
        if loop is not None and (again or not self._is_ticking):
            self._is_ticking = False
            if self.waiting > 0:
                loop.call_later(_HANDOVER_PERIOD, self.tick, True)
                self._is_ticking = True

    def wake(self, futures: list["asyncio.Future[None]"]) -> None:
        # The loop may have closed.
        with contextlib.suppress(RuntimeError):
            futures[0].get_loop().call_soon_threadsafe(self._resolve, futures)

    @staticmethod
    def _resolve(futures: list["asyncio.Future[None]"]) -> None:
        for future in futures:
            if not future.done():
                future.set_result(None)


_asyncio_loops: WeakKeyMap[asyncio.AbstractEventLoop, _AsyncioLoop] = WeakKeyMap()


def _linger(job: Job, loop: _TrioLoop | _AsyncioLoop, task: object) -> None:
    """Blocks for a moment, if this task alone seems to await one tiny job after another."""
    now = time.perf_counter()
    is_next_turn = loop.last_waiter == id(task) and now - loop.last_wait_began < _TINY_TURN_SECONDS
    loop.last_waiter, loop.last_wait_began = id(task), now
    if _LINGER_SECONDS and is_next_turn and not job.done:
        block(job, _LINGER_SECONDS)


async def wait(job: Job) -> None:
    """Always a checkpoint. Cancellation leaves the job alone."""
    library = running_library()
    if library == "trio":
        await _wait_in_trio(job)
    elif library == "asyncio":
        await _wait_in_asyncio(job, asyncio.get_running_loop())
    else:
        raise RuntimeError(
            "a command can be awaited under trio or asyncio; elsewhere use .result()"
        )


@trio.lowlevel.enable_ki_protection
async def _wait_in_trio(job: Job) -> None:
    loop = _trio_loop.get()
    if loop is None:
        loop = _TrioLoop()
        _trio_loop.set(loop)
    task, wake = trio.lowlevel.current_task(), loop.wake
    _linger(job, loop, task)
    if not add_waiter(job, wake, (task, job)):
        await trio.lowlevel.checkpoint()
        return

    def abort(raise_cancel: object) -> trio.lowlevel.Abort:
        # If the waiter is gone, its wake-up is already on the way.
        removed = _remove_waiter(job, wake, (task, job))
        return trio.lowlevel.Abort.SUCCEEDED if removed else trio.lowlevel.Abort.FAILED

    task.custom_sleep_data = job
    await trio.lowlevel.wait_task_rescheduled(abort)


async def _wait_in_asyncio(job: Job, running: asyncio.AbstractEventLoop) -> None:
    loop = _asyncio_loops.get(running)
    if loop is None:
        loop = _asyncio_loops[running] = _AsyncioLoop(running)
    _linger(job, loop, asyncio.current_task())
    future = running.create_future()
    if not add_waiter(job, loop.wake, future):
        await asyncio.sleep(0)
        return
    loop.waiting += 1
    try:
        loop.tick()
        await future
    finally:
        loop.waiting -= 1
        if not job.done:
            _remove_waiter(job, loop.wake, future)
