"""Commands that need no device: functions that take turns on a few worker threads."""

import atexit
import contextlib
import os
import sys
import weakref
from collections import deque
from collections.abc import Callable
from functools import partial
from typing import Any

from wgrt.errors import CommandCancelledError
from wgrt.scheduler import waiting
from wgrt.scheduler.command import Command, Result, check_waitable, job_of
from wgrt.scheduler.interrupts import Lock
from wgrt.scheduler.job import CANCELLED, FAILED, PENDING, RUNNING, Failure, Job
from wgrt.scheduler.promise import signal

# A few more than there are cores, since some will be waiting for a disk.
_MAX_THREADS = min((os.cpu_count() or 1) + 4, 32)


class _Pool:
    def __init__(self) -> None:
        self._lock = Lock()
        self._queue: deque[Job] = deque()
        self._threads = 0
        # A job's function belongs to whoever takes it out: a thread, or a cancellation.
        self._functions: dict[Job, Callable[[], Any]] = {}
        # Each job that has not ended: what it follows, and whether an exit waits for it.
        self._unfinished: dict[Job, tuple[Job | None, bool]] = {}

    def add(self, job: Job, function: Callable[[], Any], after: Job | None, holds: bool) -> None:
        self._functions[job], self._unfinished[job] = function, (after, holds)
        # No thread waits for `after`, which may itself be waiting for a later job of this pool.
        enqueue = partial(self._enqueue, job)
        if after is None or not waiting.add_waiter(after, waiting.call_each, enqueue):
            enqueue()

    def cancel(self, job: Job) -> None:
        if self._functions.pop(job, None) is not None:
            error = CommandCancelledError(f"{job.name} was cancelled")
            job.failure, job.status = Failure(error, None, reported=True), CANCELLED
            self._finish(job)

    def finish_before_exit(self) -> None:
        for job, (after, holds_exit) in self._unfinished.copy().items():
            if holds_exit:
                if after is not None:
                    waiting.block(after, None)
                self._run(job)  # Python 3.12 starts no thread once it is exiting.
                waiting.block(job, None)

    def abandon(self) -> None:
        """For a forked child, which has none of the threads, and may have their locks held."""
        for job in self._unfinished:
            error = CommandCancelledError(f"{job.name} belongs to the parent of this process")
            job.failure, job.status, job.done = Failure(error, None, reported=True), FAILED, True
        self._lock, self._threads = Lock(), 0
        for jobs in (self._queue, self._functions, self._unfinished):
            jobs.clear()

    def _enqueue(self, job: Job) -> None:
        with self._lock:
            self._queue.append(job)
            if self._threads < _MAX_THREADS:
                waiting.on_worker(self._serve)
                self._threads += 1

    def _serve(self) -> None:
        while (job := self._next_job()) is not None:
            self._run(job)

    def _next_job(self) -> Job | None:
        with self._lock:
            with contextlib.suppress(IndexError):
                return self._queue.popleft()
            self._threads -= 1
            return None

    def _run(self, job: Job) -> None:
        function = self._functions.pop(job, None)
        if function is None:
            return
        job.status = RUNNING
        try:
            job.value = function()
        except Exception as error:
            job.failure = Failure(error, None)
        except BaseException as error:
            job.failure = Failure(RuntimeError(f"{job.name} raised {error!r}"), None)
        self._finish(job)

    def _finish(self, job: Job) -> None:
        waiting.finish([job])
        del self._unfinished[job]


_pool = _Pool()
# Registered after the handler that closes the devices, and so run before it.
atexit.register(_pool.finish_before_exit)
if sys.platform != "win32":
    os.register_at_fork(after_in_child=_pool.abandon)


class WorkerCommand(Command[Result]):
    """Runs `function` on a worker thread, once `after`, whose result it takes, has ended.

    With `holds_exit`, a program that ends without waiting for it still sees it through.
    """

    __slots__ = ("_after",)

    def __init__(
        self,
        name: str,
        function: Callable[[], Result],
        after: Command[Any] | None = None,
        holds_exit: bool = False,
    ) -> None:
        super().__init__(None, signal(name))  # type: ignore[arg-type]
        # Weak, since a read holds its array.
        self._after = None if after is None else weakref.ref(after)
        _pool.add(self._job, function, None if after is None else job_of(after), holds_exit)

    def cancel(self) -> bool:
        _pool.cancel(self._job)
        return self._job.status is CANCELLED

    def _before_waiting(self) -> None:
        if self._job.status is PENDING and self._after and (after := self._after()):
            check_waitable(after)

    def __del__(self) -> None:
        log = partial(_log_failure, self._job)
        if not waiting.add_waiter(self._job, waiting.call_each, log):
            log()


def _log_failure(job: Job) -> None:
    if job.failure is not None:
        job.failure.log()
