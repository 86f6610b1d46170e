"""Commands that need no device: functions that take turns on a few worker threads."""

import atexit
import contextlib
import os
import queue
import sys
import threading
import weakref
from collections import deque
from collections.abc import Callable
from functools import partial
from typing import Any, NamedTuple

from wgrt.errors import CommandCancelledError
from wgrt.finalizer import Finalizer
from wgrt.scheduler import waiting
from wgrt.scheduler.command import Command, Result, check_waitable, job_of
from wgrt.scheduler.interrupts import Lock
from wgrt.scheduler.job import CANCELLED, FAILED, PENDING, RUNNING, Failure, Job
from wgrt.scheduler.promise import signal

# A few more than there are cores, since some will be waiting for a disk.
_MAX_THREADS = min((os.cpu_count() or 1) + 4, 32)
# How long an exit waits for failures to be logged.
_LOG_SECONDS = 5


class _Terms(NamedTuple):
    after: Job | None
    holds_exit: bool
    on_failure: Callable[[Failure], None]


class _Pool:
    def __init__(self) -> None:
        self._lock = Lock()
        self._queue: deque[Job] = deque()
        self._threads = 0
        # A job's function belongs to whoever takes it out: a thread, or a cancellation.
        self._functions: dict[Job, Callable[[], Any]] = {}
        self._unfinished: dict[Job, _Terms] = {}

    def add(self, job: Job, function: Callable[[], Any], terms: _Terms) -> None:
        self._functions[job], self._unfinished[job] = function, terms
        # No thread waits for `after`, which may itself be waiting for a later job of this pool.
        after, enqueue = terms.after, partial(self._enqueue, job)
        if after is None or not waiting.add_waiter(after, waiting.call_each, enqueue):
            enqueue()

    def cancel(self, job: Job) -> None:
        if self._functions.pop(job, None) is not None:
            error = CommandCancelledError(f"{job.name} was cancelled")
            job.failure, job.status = Failure(error, None, reported=True), CANCELLED
            self._finish(job)

    def finish_before_exit(self) -> None:
        for job, (after, holds_exit, _) in self._unfinished.copy().items():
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
        if job.failure is not None:
            self._unfinished[job].on_failure(job.failure)
        self._finish(job)

    def _finish(self, job: Job) -> None:
        waiting.finish([job])
        del self._unfinished[job]


class _UnseenFailures:
    """Logs a failure that nobody waited for, once its command is dropped or the program exits."""

    def __init__(self) -> None:
        self.reset()

    def reset(self) -> None:
        self._chores: queue.SimpleQueue[Callable[[], None]] = queue.SimpleQueue()
        self._commands: set[weakref.ref[Command[Any]]] = set()
        self._lock, self._has_thread = Lock(), False

    def watch(self, command: Command[Any], failure: Failure) -> Finalizer:
        """The command must hold the result."""
        self._commands.add(weakref.ref(command, self._commands.discard))
        # Where no thread can start, as in an exiting Python 3.12, `log_all` does its work.
        with self._lock, contextlib.suppress(RuntimeError):
            if not self._has_thread:
                waiting.on_worker(self._serve)
                self._has_thread = True
        return Finalizer(partial(self._chores.put, partial(_log, failure)))

    def _serve(self) -> None:
        while True:
            self._chores.get()()

    def log_all(self) -> None:
        for reference in self._commands.copy():
            if (command := reference()) and (failure := job_of(command).failure):
                _log(failure)
        if self._has_thread:
            caught_up = threading.Event()
            self._chores.put(caught_up.set)
            caught_up.wait(_LOG_SECONDS)
        else:
            while not self._chores.empty():
                self._chores.get()()


def _log(failure: Failure) -> None:
    # A user's handler that raises must not keep a job from ending.
    with contextlib.suppress(Exception):
        failure.log()


def _finish_before_exit() -> None:
    _pool.finish_before_exit()
    _unseen.log_all()


_pool, _unseen = _Pool(), _UnseenFailures()
# Registered after the handler that closes the devices, and so run before it.
atexit.register(_finish_before_exit)
if sys.platform != "win32":
    os.register_at_fork(after_in_child=_pool.abandon)
    os.register_at_fork(after_in_child=_unseen.reset)


class WorkerCommand(Command[Result]):
    """Runs `function` on a worker thread, once `after`, whose result it takes, has ended.

    With `holds_exit`, a program that ends without waiting for it still sees it through.
    """

    __slots__ = ("_after", "_when_dropped")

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
        self._when_dropped: Finalizer | None = None
        on_failure = partial(self._watch_failure, weakref.ref(self))
        terms = _Terms(None if after is None else job_of(after), holds_exit, on_failure)
        _pool.add(self._job, function, terms)

    def cancel(self) -> bool:
        _pool.cancel(self._job)
        return self._job.status is CANCELLED

    def _before_waiting(self) -> None:
        if self._job.status is PENDING and self._after and (after := self._after()):
            check_waitable(after)

    @staticmethod
    def _watch_failure(owner: "weakref.ref[WorkerCommand[Any]]", failure: Failure) -> None:
        command: WorkerCommand[Any] | None = owner()
        if command is None:
            _log(failure)
        else:
            command._when_dropped = _unseen.watch(command, failure)
