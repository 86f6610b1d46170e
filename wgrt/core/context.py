"""What is current in a task or thread: its device, its streams, and any trace or capture."""

from collections.abc import Callable, Iterator, Mapping
from contextlib import contextmanager
from contextvars import ContextVar, copy_context
from types import MappingProxyType
from typing import TYPE_CHECKING, Any, NamedTuple

if TYPE_CHECKING:
    from wgrt.core.capture import Capture
    from wgrt.core.device import Device
    from wgrt.core.stream import Stream
    from wgrt.core.tracer import Tracer


class Context(NamedTuple):
    device: "Device | None" = None
    streams: "Mapping[Device, Stream]" = MappingProxyType({})
    tracer: "Tracer | None" = None
    captures: "tuple[Capture, ...]" = ()
    # What `leave` goes back to. It is kept here because many tasks may enter one stream.
    outer: "Context | None" = None


current: ContextVar[Context] = ContextVar("wgrt_context", default=Context())  # noqa: B039


@contextmanager
def changed(**fields: Any) -> Iterator[None]:
    # Set and not reset, because a fixture or a generator may leave in another context.
    before = current.get()
    current.set(before._replace(**fields))
    try:
        yield
    finally:
        current.set(current.get()._replace(**{name: getattr(before, name) for name in fields}))


def enter(device: "Device", stream: "Stream | None" = None) -> None:
    before = current.get()
    streams = before.streams if stream is None else {**before.streams, device: stream}
    current.set(before._replace(device=device, streams=streams, outer=before))


def leave() -> None:
    now = current.get()
    if now.outer is not None:
        current.set(now.outer._replace(tracer=now.tracer, captures=now.captures))


def call_with(fields: Mapping[str, Any], function: Callable[[], Any]) -> Any:
    """Calls `function` in a copy of the context, so that not even Ctrl-C leaves `fields` set."""

    def call() -> Any:
        current.set(current.get()._replace(**fields))
        return function()

    return copy_context().run(call)
