"""One run of `Stream.capture`: the streams that are recording, and what they have recorded."""

from collections.abc import Sequence
from typing import Any, Literal

from wgrt.core import pipeline
from wgrt.core.channel import Channel
from wgrt.core.recorded import Recorded
from wgrt.errors import CaptureError
from wgrt.plan import Plan
from wgrt.scheduler.job import Allocation

CaptureStatus = Literal["none", "active", "invalidated"]


class Capture:
    def __init__(self, origin: Channel, into: pipeline.Pipeline) -> None:
        into._check(origin._device)
        self._origin, self._into = origin, into
        self._calls: list[pipeline.Call] = []
        self._channels: list[Channel] = []
        self._problem: str | None = None
        self.is_active = True
        self.written: set[Allocation] = set()
        self.include(origin)

    @property
    def status(self) -> CaptureStatus:
        return "active" if self._problem is None else "invalidated"

    def include(self, channel: Channel) -> None:
        if channel._capture is self:
            return
        if channel._capture is not None:
            raise CaptureError("the stream is already capturing")
        if channel._device is not self._origin._device:
            raise self.invalidate("a stream of another device waited for it")
        channel._capture = self
        self._channels.append(channel)

    def record(
        self, name: str, plan: Plan, allocations: Sequence[Allocation], output: Any
    ) -> Recorded:
        if self._problem is not None:
            raise CaptureError(f"{name}: the capture was invalidated, as {self._problem}")
        pipeline.check_length(len(self._into._calls) + len(self._calls) + 1)
        self._calls.append(pipeline.recorded(name, plan, allocations, output))
        self.written.update(allocations[region.slot] for region in plan.writes)
        return self.marker(name, output)

    def marker(self, name: str, output: Any = None) -> Recorded:
        return Recorded(self._origin._scheduler, name, output, self)

    def invalidate(self, problem: str) -> CaptureError:
        """Returns the error for the caller to raise."""
        if not self.is_active:
            return CaptureError(f"{problem}, and it never runs; submit its pipeline instead")
        self._problem = self._problem or problem
        return CaptureError(f"the capture is invalidated: {problem}, and nothing has run yet")

    def end(self, keep: bool) -> None:
        """Gives the pipeline all of the steps or, if anything went wrong, none of them."""
        self.is_active = False
        for channel in self._channels:
            channel._capture = None
        calls, self._calls, self._channels, self.written = self._calls, [], [], set()
        if keep and self._problem is not None:
            raise CaptureError(f"the capture was invalidated, as {self._problem}")
        if keep:
            self._into._extend(self._origin._device, calls)
            # Joined now, so that even the first replay holds its caller only briefly.
            self._into._bind(self._origin, (), None, {})
