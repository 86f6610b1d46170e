"""One run of `Stream.capture`: the streams that are recording, and what they have recorded."""

from collections.abc import Sequence
from typing import Any

from wgrt.errors import CaptureError
from wgrt.plan import Plan
from wgrt.runtime import context
from wgrt.runtime.blocks import Block
from wgrt.runtime.channel import Channel
from wgrt.runtime.engine import Engine
from wgrt.runtime.recording import CaptureStatus, Recorded
from wgrt.runtime.script import Script, Submission, check_length, check_usable
from wgrt.scheduler.job import Allocation


class Capture:
    def __init__(self, engine: Engine, origin: Channel, into: Script, block: Block) -> None:
        into.check_runs_on(engine)
        self._engine, self._into, self._block = engine, into, block
        self._submissions: list[Submission] = []
        self._channels: list[Channel] = []
        self._problem: str | None = None
        self.written: set[Allocation] = set()
        self.include(origin)

    @property
    def is_active(self) -> bool:
        return self._block.is_open()

    @property
    def status(self) -> CaptureStatus:
        return "active" if self._problem is None else "invalidated"

    def include(self, channel: Channel) -> None:
        if channel.capture is self:
            return
        if channel.capture is not None:
            raise CaptureError("the stream is already capturing")
        if channel.scheduler is not self._engine.scheduler:
            raise self.invalidate("a stream of another device waited for it")
        channel.latest_capture = self
        self._channels.append(channel)

    def record(
        self, name: str, plan: Plan, allocations: Sequence[Allocation], output: Any
    ) -> Recorded:
        if self._problem is not None:
            raise CaptureError(f"{name}: the capture was invalidated, as {self._problem}")
        check_length(len(self._into.submissions) + len(self._submissions) + 1)
        check_usable(name, allocations)
        self._submissions.append(Submission(name, plan, allocations, output))
        self.written.update(allocations[region.slot] for region in plan.writes)
        return Recorded(self._engine.scheduler, name, output, self)

    def invalidate(self, problem: str) -> CaptureError:
        if not self.is_active:
            return CaptureError(f"{problem}, and it never runs; submit its pipeline instead")
        self._problem = self._problem or problem
        return CaptureError(f"the capture is invalidated: {problem}, and nothing has run yet")

    def end(self, keep: bool) -> None:
        """Gives the pipeline all of the steps or, if anything went wrong, none of them."""
        for channel in self._channels:
            channel.latest_capture = None
        self._block.close()
        submissions, self._submissions = self._submissions, []
        self._channels, self.written = [], set()
        if keep and self._problem is not None:
            raise CaptureError(f"the capture was invalidated, as {self._problem}")
        if keep:
            self._into.extend(self._engine, submissions)
            # Joined now, so that even the first replay holds its caller only briefly.
            self._into.join()


def update_context(*started: Capture) -> None:
    """Adds `started` to the current captures, and drops those that are over."""
    now = context.current.get()
    active = [capture for capture in now.captures if capture.is_active]
    context.current.set(now._replace(captures=(*active, *started)))
