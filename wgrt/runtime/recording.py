"""What takes submissions in place of the queue, and the command that it gives for them."""

from collections.abc import Callable, Sequence
from typing import Any, Literal, NoReturn, Protocol, Self

from wgrt.errors import CaptureError
from wgrt.plan import Plan
from wgrt.scheduler.command import Command
from wgrt.scheduler.job import Allocation
from wgrt.scheduler.promise import signal
from wgrt.scheduler.scheduler import Scheduler
from wgrt.spec import Array, Spec

CaptureStatus = Literal["none", "active", "invalidated"]


class Recorder(Protocol):
    def invalidate(self, problem: str) -> CaptureError:
        """Returns the error for the caller to raise."""


class Capturer(Recorder, Protocol):
    """Takes the plans of the streams that it records. See `capture.py`."""

    written: set[Allocation]

    @property
    def is_active(self) -> bool: ...

    @property
    def status(self) -> CaptureStatus: ...

    def record(
        self, name: str, plan: Plan, allocations: Sequence[Allocation], output: Any
    ) -> "Recorded": ...


class Tracing(Recorder, Protocol):
    """Takes a traced function's calls before they are planned. See `core/tracer.py`."""

    def call(
        self, work: Any, inputs: Sequence[Any], out: Any, params: dict[str, Any]
    ) -> "Recorded": ...

    def write(self, buffer: Any, values: Array) -> "Recorded": ...

    def zeros(self, spec: Spec) -> Any: ...

    def array(self, data: Any, dtype: Any) -> Any: ...


class Recorded(Command[Any]):
    """Its `output` can feed further steps. It stays pending for ever, so waiting for it raises."""

    __slots__ = ("recorder",)

    def __init__(self, scheduler: Scheduler, name: str, output: Any, recorder: Recorder) -> None:
        super().__init__(scheduler, signal(name), output)
        self.recorder = recorder

    def cancel(self) -> bool:
        return False

    def add_done_callback(self, fn: Callable[[Self], object]) -> None:
        self._before_waiting()

    def _before_waiting(self) -> NoReturn:
        raise self.recorder.invalidate(f"the recorded {self._job.name} was awaited")
