"""What is current in a task or thread: its device, its streams, and any trace or capture."""

from collections.abc import Callable, Mapping, Sequence
from contextlib import ContextDecorator
from contextvars import ContextVar, copy_context
from types import MappingProxyType
from typing import Any, Generic, NamedTuple, TypeVar

from wgrt.errors import CaptureError
from wgrt.runtime.blocks import Block, tracked_exit
from wgrt.runtime.channel import Channel
from wgrt.runtime.engine import Engine
from wgrt.runtime.recording import Capturer, Tracing
from wgrt.scheduler.job import Allocation, Job

Used = TypeVar("Used")


class Scope(NamedTuple):
    """A block that made a device, and perhaps a stream, current."""

    manager: object
    block: Block
    # The public device or stream.
    used: Any
    engine: Engine
    channel: Channel | None
    outer: "Context"


class Context(NamedTuple):
    engine: Engine | None = None
    channels: Mapping[Engine, Channel] = MappingProxyType({})
    tracer: Tracing | None = None
    captures: tuple[Capturer, ...] = ()
    # The innermost. It is kept here because many tasks may enter one stream.
    scope: Scope | None = None

    def scopes(self) -> list[Scope]:
        """From the innermost outwards."""
        scopes, scope = [], self.scope
        while scope is not None:
            scopes.append(scope)
            scope = scope.outer.scope
        return scopes


_variable: ContextVar[Context] = ContextVar("wgrt_context", default=Context())  # noqa: B039


class _Current:
    """The context variable, read without the scopes whose exit Ctrl-C cut short."""

    def get(self) -> Context:
        now = _variable.get()
        while (scope := now.scope) is not None and scope.block.is_abandoned():
            now = scope.outer._replace(tracer=now.tracer, captures=now.captures)
            _variable.set(now)
        return now

    def set(self, context: Context) -> None:
        _variable.set(context)


current = _Current()


def current_channel(engine: Engine) -> Channel:
    return current.get().channels.get(engine) or engine.default_channel


def queue_for_host(channel: Channel, job: Job, exempt: bool = False) -> Job:
    """Queues work that involves the host, and so cannot be recorded."""
    refuse_if_recording(channel, job.name, job.allocations)
    channel.queue(job, exempt)
    return job


def refuse_if_recording(
    channel: Channel, name: str, allocations: Sequence[Allocation] = ()
) -> None:
    now = current.get()
    if now.tracer is not None:
        raise CaptureError(f"{name} cannot be used in a traced pipeline, which runs later")
    if channel.capture is not None:
        raise channel.capture.invalidate(f"{name} was used on the stream")
    for capture in now.captures:
        if capture.is_active and not capture.written.isdisjoint(allocations):
            raise capture.invalidate(f"{name} was used on one of its results")


def call_with(fields: Mapping[str, Any], function: Callable[[], Any]) -> Any:
    """Calls `function` in a copy of the context, so that not even Ctrl-C leaves `fields` set.

    Other context variables that it sets stay set.
    """

    def call() -> Any:
        current.set(current.get()._replace(**fields))
        return function()

    copy = copy_context()
    result = copy.run(call)
    for variable, value in copy.items():
        if variable is not _variable and variable.get(_variable) is not value:
            variable.set(value)
    return result


def enter(manager: object, used: object, engine: Engine, channel: Channel | None = None) -> None:
    """For the `__enter__` of `manager`, whose `__exit__` is a `tracked_exit` and calls `leave`."""
    current.set(_inside(Scope(manager, Block(manager), used, engine, channel, current.get())))


def leave(manager: object) -> None:
    """Ends the scope of the statement that is exiting, or without one `manager`'s innermost.

    Generators may leave in any order, or in another context.
    """
    now = current.get()
    scopes = now.scopes()
    own = [place for place, scope in enumerate(scopes) if scope.manager is manager]
    if not own:
        return
    place = next((place for place in own if scopes[place].block.is_exiting()), own[0])
    block, rest = scopes[place].block, scopes[place].outer
    for scope in reversed(scopes[:place]):
        rest = _inside(scope._replace(outer=rest))
    current.set(rest._replace(tracer=now.tracer, captures=now.captures))
    # Tasks that were started in the block keep its scope, which they would drop if abandoned.
    block.close()


def _inside(scope: Scope) -> Context:
    outer, engine, channel = scope.outer, scope.engine, scope.channel
    channels = outer.channels if channel is None else {**outer.channels, engine: channel}
    return outer._replace(engine=engine, channels=channels, scope=scope)


class Using(ContextDecorator, Generic[Used]):
    """What `use()` gives."""

    def __init__(self, used: Used, engine: Engine, channel: Channel | None = None) -> None:
        self._used, self._engine, self._channel = used, engine, channel

    def __enter__(self) -> Used:
        enter(self, self._used, self._engine, self._channel)
        return self._used

    @tracked_exit
    def __exit__(self, *exception: Any) -> None:
        leave(self)
