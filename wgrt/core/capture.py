"""One run of `Stream.capture`: the streams that are recording, and what they have recorded."""

from collections.abc import Sequence
from contextlib import ContextDecorator
from typing import Any, Literal

from wgrt.core import context, pipeline
from wgrt.core.blocks import Block, tracked_exit
from wgrt.core.channel import Channel
from wgrt.core.recorded import Recorded
from wgrt.errors import ArgumentError, CaptureError
from wgrt.plan import Plan
from wgrt.scheduler.job import Allocation

CaptureStatus = Literal["none", "active", "invalidated"]


class Capture:
    def __init__(self, origin: Channel, into: pipeline.Pipeline, block: Block) -> None:
        into._check(origin._device)
        self._origin, self._into, self._block = origin, into, block
        self._calls: list[pipeline.Call] = []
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
        if channel._capture is self:
            return
        if channel._capture is not None:
            raise CaptureError("the stream is already capturing")
        if channel._device is not self._origin._device:
            raise self.invalidate("a stream of another device waited for it")
        channel._latest_capture = self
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
        for channel in self._channels:
            channel._latest_capture = None
        self._block.close()
        calls, self._calls, self._channels, self.written = self._calls, [], [], set()
        if keep and self._problem is not None:
            raise CaptureError(f"the capture was invalidated, as {self._problem}")
        if keep:
            self._into._extend(self._origin._device, calls)
            # Joined now, so that even the first replay holds its caller only briefly.
            self._into._bind(self._origin, (), None, {})


class Capturing(ContextDecorator):
    """What `Stream.capture` gives."""

    def __init__(self, origin: Channel, into: pipeline.Pipeline | None) -> None:
        self._origin, self._into = origin, into

    def __enter__(self) -> pipeline.Pipeline:
        block = Block(self)
        into = pipeline.Pipeline() if self._into is None else self._into
        if not (isinstance(into, pipeline.Pipeline) and into._is_fixed):
            raise ArgumentError(f"capture: into must be a wgrt.Pipeline(), not {into!r}")
        if context.current.get().tracer is not None:
            raise CaptureError("capture cannot be used in a traced pipeline")
        self._capture = Capture(self._origin, into, block)
        _update_context(self._capture)
        return into

    @tracked_exit
    def __exit__(self, kind: Any, *exception: Any) -> None:
        try:
            self._capture.end(keep=kind is None)
        finally:
            _update_context()


def _update_context(*started: Capture) -> None:
    now = context.current.get()
    active = [capture for capture in now.captures if capture.is_active]
    context.current.set(now._replace(captures=(*active, *started)))
