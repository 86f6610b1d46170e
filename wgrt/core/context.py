"""What is current in a task or thread: its device, its streams, and any trace or capture."""

from collections.abc import Callable, Mapping
from contextlib import ContextDecorator
from contextvars import ContextVar, copy_context
from types import MappingProxyType
from typing import TYPE_CHECKING, Any, Generic, NamedTuple, TypeVar

from wgrt.core.blocks import Block, tracked_exit

if TYPE_CHECKING:
    from wgrt.core.capture import Capture
    from wgrt.core.device import Device
    from wgrt.core.stream import Stream
    from wgrt.core.tracer import Tracer

Used = TypeVar("Used")


class Scope(NamedTuple):
    """A block that made a device, and perhaps a stream, current."""

    manager: object
    block: Block
    device: "Device"
    stream: "Stream | None"
    outer: "Context"


class Context(NamedTuple):
    device: "Device | None" = None
    streams: "Mapping[Device, Stream]" = MappingProxyType({})
    tracer: "Tracer | None" = None
    captures: "tuple[Capture, ...]" = ()
    # The innermost. It is kept here because many tasks may enter one stream.
    scope: Scope | None = None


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


def enter(manager: object, device: "Device", stream: "Stream | None" = None) -> None:
    """For the `__enter__` of `manager`, whose `__exit__` is a `tracked_exit` and calls `leave`."""
    current.set(_inside(Scope(manager, Block(manager), device, stream, current.get())))


def leave(manager: object) -> None:
    """Ends the scope of the statement that is exiting, or without one `manager`'s innermost.

    Generators may leave in any order, or in another context.
    """
    now = current.get()
    scopes, scope = [], now.scope
    while scope is not None:
        scopes.append(scope)
        scope = scope.outer.scope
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
    outer, device, stream = scope.outer, scope.device, scope.stream
    streams = outer.streams if stream is None else {**outer.streams, device: stream}
    return outer._replace(device=device, streams=streams, scope=scope)


class Using(ContextDecorator, Generic[Used]):
    """What `use()` gives."""

    def __init__(self, used: Used, device: "Device", stream: "Stream | None" = None) -> None:
        self._used, self._device, self._stream = used, device, stream

    def __enter__(self) -> Used:
        enter(self, self._device, self._stream)
        return self._used

    @tracked_exit
    def __exit__(self, *exception: Any) -> None:
        leave(self)
