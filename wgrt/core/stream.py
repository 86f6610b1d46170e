"""`Stream`: an ordered queue of commands, with a priority and an error scope."""

from collections.abc import Callable, Coroutine
from typing import Any, Self, TypeVar

from wgrt.core import host, registry
from wgrt.core.arguments import Out
from wgrt.core.device import Device, current_engine, engine_of
from wgrt.core.handles import Handle
from wgrt.core.pipeline import Capturing, Pipeline
from wgrt.core.upward import upward
from wgrt.core.work import Work, submit_work
from wgrt.errors import ArgumentError, CaptureError, FailureGroup
from wgrt.runtime import context
from wgrt.runtime.blocks import tracked_exit
from wgrt.runtime.capture import Capture
from wgrt.runtime.channel import Channel
from wgrt.runtime.engine import Engine
from wgrt.runtime.recording import CaptureStatus, Recorded
from wgrt.scheduler import waiting
from wgrt.scheduler.command import Barrier, Command, job_of, scheduler_of
from wgrt.scheduler.job import Extras, Job

Result = TypeVar("Result")


class Stream:
    """Commands of one stream start in order. Those of a higher `priority` go before other streams'.

    Results never depend on streams: they are those of running everything in submission order.
    As a context manager, plain or async, a stream is current inside the block. Leaving the block
    waits for it and raises its unseen failures; cancellation or Ctrl-C withdraws its work instead.
    """

    def __init__(self, priority: int = 0, device: Device | None = None) -> None:
        if not isinstance(priority, int):
            raise ArgumentError(f"a stream's priority is an integer, not {priority!r}")
        if not isinstance(device, Device | None):
            raise ArgumentError(f"a stream's device is a wgrt.Device, not {device!r}")
        self._engine = current_engine() if device is None else engine_of(device)
        self._channel = Channel(self._engine.scheduler, priority)

    @property
    def id(self) -> int:
        return self._channel.lane.id

    @property
    def priority(self) -> int:
        return self._channel.lane.priority

    @property
    def device(self) -> Device:
        device: Device = self._engine.device
        return device

    @property
    def idle(self) -> bool:
        """Whether every command so far has finished."""
        lane = self._channel.lane
        waiting.hand_over_gil()
        if lane.finished >= lane.last:
            return True
        # Cancelled commands stay queued for a while.
        return all(job.done for job in lane.jobs.copy()) and lane.finished >= lane.issued

    @property
    def capture_status(self) -> CaptureStatus:
        return "none" if self._channel.capture is None else self._channel.capture.status

    def submit(
        self, work: Work | str, /, *inputs: Any, out: Out = None, **params: Any
    ) -> Command[Any]:
        """`wgrt.submit`, on this stream."""
        return submit_work(registry.as_work(work), inputs, out, params, self._engine, self._channel)

    def synchronize(self) -> Command[None]:
        """Completes after this stream's earlier work.

        Each time, it raises the oldest failure of that work that has not been raised before.
        """
        job = context.queue_for_host(
            self._channel, Job("synchronize", self._channel.lane), exempt=True
        )
        return Barrier(self._engine.scheduler, job)

    def cancel(self) -> int:
        """Withdraws every command that has not started, and returns how many there were."""
        return self._engine.scheduler.cancel(self._channel.lane.jobs.copy())

    def record(self) -> Command[None]:
        """An event: a command that completes after this stream's earlier work."""
        if self._channel.capture is not None:
            return Recorded(self._engine.scheduler, "record", None, self._channel.capture)
        return self._run_for_host(Job("record", self._channel.lane), exempt=True)

    def wait_for(self, command: Command[Any]) -> None:
        """Holds this stream's later work until `command` has ended, however it ends."""
        if not isinstance(command, Command):
            raise ArgumentError(f"wait_for: expected a wgrt.Command, not {command!r}")
        if isinstance(command, Recorded):
            capture = command.recorder
            if not (isinstance(capture, Capture) and capture.is_active):
                raise CaptureError("wait_for: that command was recorded, and never runs")
            # Recorded steps run in submission order, so joining the capture is all it takes.
            capture.include(self._channel)
        elif not (job := job_of(command)).done:
            is_here = scheduler_of(command) is self._engine.scheduler
            is_on_gpu = is_here and job.extras is None and job.number
            extras = Extras(after=job) if is_on_gpu else Extras(gate=job)
            self._run_for_host(Job("wait_for", self._channel.lane, extras=extras))

    def fork(self, priority: int | None = None) -> "Stream":
        """A new stream that starts after this one's work so far, and joins its capture."""
        branch = Stream(self.priority if priority is None else priority, self.device)
        branch.wait_for(self.record())
        return branch

    def join(self, branch: "Stream") -> None:
        """Holds this stream's later work until `branch`'s work so far has ended."""
        if not isinstance(branch, Stream):
            raise ArgumentError(f"join: expected a wgrt.Stream, not {branch!r}")
        self.wait_for(branch.record())

    def call(self, fn: Callable[..., Result], /, *args: Any) -> Command[Result]:
        """Runs `fn(*args)` on a worker thread, between this stream's earlier and later work.

        Buffers among `args` arrive as arrays that were read at that point. If `fn` waits for work
        that is behind it, it gets `DeadlockError`.
        """
        return self._run_for_host(host.call_job(self._engine, self._channel.lane, fn, args))

    def call_raw(self, fn: Callable[..., Result], /, *buffers: Handle) -> Command[Result]:
        """Runs `fn(wgpu_device, *wgpu_buffers)` on the driver thread, with the GPU idle.

        The buffers count as read and written, and are valid only during the call. All other work
        on the device waits for it.
        """
        return self._run_for_host(host.raw_job(self._engine, self._channel.lane, fn, buffers))

    def capture(self, into: Pipeline | None = None) -> Capturing:
        """Records this stream's submissions into a pipeline, instead of running them."""
        return Capturing(self._engine, self._channel, into)

    def use(self) -> context.Using[Self]:
        """Makes this the current stream, and its device the current one, in this task or thread."""
        return context.Using(self, self._engine, self._channel)

    def __enter__(self) -> Self:
        context.enter(self, self, self._engine, self._channel)
        return self

    async def __aenter__(self) -> Self:
        return self.__enter__()

    @tracked_exit
    def __exit__(self, kind: Any, error: BaseException | None, traceback: Any) -> None:
        try:
            drained = self._leave(error)
            if drained is None:
                return
            drained.result()
        except BaseException:
            self.cancel()
            raise
        self._report_failures(error)

    @tracked_exit
    def __aexit__(
        self, kind: Any, error: BaseException | None, traceback: Any
    ) -> Coroutine[Any, Any, None]:
        # Not `async`: the statement lets go of this method, which would abandon the scope, before
        # a coroutine starts.
        try:
            return self._drain(self._leave(error), error)
        except BaseException:
            self.cancel()
            raise

    def __repr__(self) -> str:
        return f"<wgrt.Stream {self.id}, priority {self.priority}>"

    def _run_for_host(self, job: Job, exempt: bool = False) -> Command[Any]:
        return Command(self._engine.scheduler, context.queue_for_host(self._channel, job, exempt))

    def _leave(self, error: BaseException | None) -> Command[None] | None:
        """Ends the scope, and gives the command to wait for, if any."""
        context.leave(self)
        if self._channel.capture is not None or (error is not None and self.device.closed):
            return None
        if error is not None and not isinstance(error, Exception):
            self.cancel()
            return None
        return self.record()

    async def _drain(self, drained: Command[None] | None, error: BaseException | None) -> None:
        if drained is None:
            return
        try:
            await drained
        except BaseException:
            self.cancel()
            raise
        self._report_failures(error)

    def _report_failures(self, error: BaseException | None) -> None:
        failures = list(self._channel.lane.unseen.copy())
        if error is not None:
            # The block's own exception matters more.
            for failure in failures:
                failure.log()
        elif len(failures) == 1:
            failures[0].throw(self._channel.lane)
        elif failures:
            errors: list[Any] = [failure.take(self._channel.lane) for failure in failures]
            raise FailureGroup(f"{len(errors)} commands of stream {self.id} failed", errors)


def current_stream() -> Stream:
    """The stream that this task or thread submits to on the current device."""
    engine = current_engine()
    stream: Stream = engine.device.default_stream
    for scope in reversed(context.current.get().scopes()):
        if scope.engine is engine and scope.channel is not None:
            stream = scope.used
    return stream


def _make_default_stream(engine: Engine) -> Stream:
    stream: Stream = Stream.__new__(Stream)
    stream._engine, stream._channel = engine, engine.default_channel
    return stream


upward.make_default_stream = _make_default_stream
