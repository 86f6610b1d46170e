"""One-shot events and results that any loop or thread can wait for: jobs that are in no queue."""

from collections.abc import Callable
from typing import Generic, TypeVar

from wgrt.scheduler import waiting
from wgrt.scheduler.job import Failure, Job, Lane

Result = TypeVar("Result")


def signal(name: str = "signal") -> Job:
    """`waiting.finish` sets it."""
    return Job(name, Lane(0, 0))


class Promise(Generic[Result]):
    def __init__(self, function: Callable[[], Result]) -> None:
        self._function = function
        self.job = signal()

    def run(self) -> None:
        try:
            self.job.value = self._function()
        except BaseException as error:
            self.job.failure = Failure(error, None)
        waiting.finish([self.job])

    def outcome(self) -> Result:
        if self.job.failure is not None:
            self.job.failure.throw(None)
        result: Result = self.job.value
        return result


async def off_loop(function: Callable[[], Result]) -> Result:
    """Runs `function` on a worker thread. Cancelling the wait leaves it running."""
    promise = Promise(function)
    waiting.on_worker(promise.run)
    await waiting.wait(promise.job)
    return promise.outcome()
