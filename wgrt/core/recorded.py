"""The command of work that was recorded and not run."""

from collections.abc import Callable
from typing import Any, NoReturn, Self

from wgrt.errors import CaptureError
from wgrt.scheduler.command import Command
from wgrt.scheduler.promise import signal
from wgrt.scheduler.scheduler import Scheduler


class Recorded(Command[Any]):
    """Its `output` can feed further steps. It stays pending for ever, so waiting for it raises."""

    __slots__ = ("recorder",)

    def __init__(self, scheduler: Scheduler, name: str, output: Any, recorder: Any) -> None:
        super().__init__(scheduler, signal(name), output)
        # Has `invalidate(reason)`, which returns the error to raise.
        self.recorder = recorder

    def cancel(self) -> bool:
        return False

    def add_done_callback(self, fn: Callable[[Self], object]) -> None:
        self._before_waiting()

    def _before_waiting(self) -> NoReturn:
        error: CaptureError = self.recorder.invalidate(f"the recorded {self._job.name} was awaited")
        raise error
