"""The future that every submission returns."""

import queue
import threading
from collections.abc import Callable, Generator
from typing import Any, Generic, Self, TypeVar

from wgrt.errors import DeadlockError, DeviceLostError
from wgrt.scheduler import waiting
from wgrt.scheduler.job import COMPLETED, FAILED, Failure, Job, Status
from wgrt.scheduler.scheduler import Scheduler, host_job

Result = TypeVar("Result", covariant=True)


class Command(Generic[Result]):
    """Submitted work. Await it under trio or asyncio, or call `result()` on any thread.

    Dropping a command, or cancelling a wait for it, leaves the work running.
    """

    __slots__ = ("__weakref__", "_job", "_output", "_scheduler")

    def __init__(self, scheduler: Scheduler, job: Job, output: Any = None) -> None:
        self._scheduler = scheduler
        self._job = job
        self._output = output

    @property
    def output(self) -> Any:
        """The buffer or buffers that this writes, usable at once as inputs of later work."""
        return self._output

    @property
    def status(self) -> Status:
        if not self.done():
            return self._job.status
        status = self._job.status
        return FAILED if status is COMPLETED and self._failure() is not None else status

    def done(self) -> bool:
        if not self._job.done:
            # The caller may be polling in a loop.
            waiting.hand_over_gil()
        return self._job.done

    def __await__(self) -> Generator[Any, None, Result]:
        """Always a checkpoint, also when the work has finished."""
        self._before_waiting()
        yield from waiting.wait(self._job).__await__()
        return self._outcome()

    def result(self, timeout: float | None = None) -> Result:
        """Blocks until the work ends. `TimeoutError` leaves it running."""
        self._block(timeout)
        return self._outcome()

    def exception(self, timeout: float | None = None) -> BaseException | None:
        """Blocks like `result`, and returns what that would raise.

        As in `concurrent.futures`, it raises `CommandCancelledError` for a cancelled command.
        """
        self._block(timeout)
        failure = self._failure()
        if failure is not None and self._job.status is Status.CANCELLED:
            failure.throw(self._job.lane)
        return None if failure is None else self._take(failure)

    def cancel(self) -> bool:
        """Withdraws the work unless it has started, and returns whether it is now cancelled.

        What it would have written is spoiled until it is overwritten, and fails its readers.
        """
        self._scheduler.cancel([self._job])
        return self._job.status is Status.CANCELLED

    def add_done_callback(self, fn: Callable[[Self], object]) -> None:
        """Calls `fn(command)` on a worker thread once the work ends. What it raises is logged."""
        claim = threading.Lock()

        def call_once() -> None:
            if claim.acquire(blocking=False):
                fn(self)

        def start() -> None:
            waiting.on_worker(call_once)

        if not waiting.add_waiter(self._job, waiting.call_each, start):
            start()

    def __repr__(self) -> str:
        return f"<wgrt.Command {self._job.name} {self._job.status}>"

    def _failure(self) -> Failure | None:
        return self._job.failure

    def _take(self, failure: Failure) -> BaseException:
        return failure.take(self._job.lane)

    def _outcome(self) -> Result:
        failure = self._failure()
        if failure is not None:
            raise self._take(failure)
        result: Result = self._output if self._job.value is None else self._job.value
        return result

    def _block(self, timeout: float | None) -> None:
        self._before_waiting()
        if not self._job.done and not waiting.block(self._job, timeout):
            raise TimeoutError(f"{self._job.name} did not finish within {timeout} s")

    def _before_waiting(self) -> None:
        job, scheduler = self._job, self._scheduler
        if job.done:
            return
        if scheduler.forked:
            raise DeviceLostError(scheduler.closed)
        if scheduler.thread.asleep and scheduler.inbox:
            # A second Ctrl-C may have cut a submit short of this.
            scheduler.thread.wake()
        if scheduler.thread.is_current:
            raise DeadlockError(f"code on the driver thread cannot wait for {job.name}")
        host = host_job.get()
        if host is not None and not host.done:
            _refuse_deadlock(scheduler, job, host)


def job_of(command: Command[Any]) -> Job:
    return command._job


def scheduler_of(command: Command[Any]) -> Scheduler:
    return command._scheduler


def check_waitable(command: Command[Any]) -> None:
    """Raises what a wait for `command` would raise in place of hanging."""
    command._before_waiting()


def _refuse_deadlock(scheduler: Scheduler, job: Job, host: Job) -> None:
    extras = host.extras
    if extras is None:
        return
    answer: queue.SimpleQueue[bool] = queue.SimpleQueue()

    def check() -> None:
        scheduler.admit()
        is_behind = scheduler.queues.is_behind(job, host)
        # With this, a circle of host functions that wait for each other is found too.
        extras.gate = None if is_behind else job
        answer.put(is_behind)

    scheduler.thread.post(check)
    while not job.done:
        try:
            if answer.get(timeout=0.25):
                raise DeadlockError(
                    f"the host function {host.name} waits for {job.name}, which cannot start "
                    "until it returns; pass buffers as arguments of `call`, or use another stream"
                )
            return
        except queue.Empty:
            continue


class Barrier(Command[None]):
    """The command of `synchronize`. It takes on the oldest failure that nobody has been told of."""

    __slots__ = ()

    def _failure(self) -> Failure | None:
        job = self._job
        earlier = (why for why, number in job.lane.unseen.copy().items() if number < job.number)
        return job.failure or next(earlier, None)

    def _take(self, failure: Failure) -> BaseException:
        self._job.failure = failure
        return super()._take(failure)


class Ticket(Command[None]):
    """The command of `ready`. Collecting it lets the next waiter in."""

    __slots__ = ()

    def _outcome(self) -> None:
        self._scheduler.admission.leave(self._job)
        super()._outcome()
