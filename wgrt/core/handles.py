"""What a call takes as memory: a `Buffer`, or an `xp.Array`, which may be a view of one."""

import operator
from collections import deque
from collections.abc import Callable
from typing import NoReturn, TypeAlias

from wgrt.errors import BufferReleasedError
from wgrt.planning.views import View
from wgrt.runtime import transfers
from wgrt.runtime.engine import Engine
from wgrt.runtime.layout import Layout
from wgrt.scheduler.command import Command
from wgrt.scheduler.job import Allocation
from wgrt.spec import Array, Spec

# What a buffer is made of.
Parts: TypeAlias = tuple[Engine, Allocation, Layout]


def refuse_released(name: str) -> NoReturn:
    raise BufferReleasedError(f"{name}: the buffer was released")


RELEASED = Allocation(0, deque())
RELEASED.guard = refuse_released


class Handle:
    """Contiguous elements in an allocation, which lives as long as any handle to it."""

    __slots__ = ("__weakref__", "_allocation", "_engine", "_layout")
    _engine: Engine
    _allocation: Allocation
    _layout: Layout


class Viewed(Handle):
    """The base of `xp.Array`. Its elements are those of its layout, or those that its view picks.

    A view is never contiguous, empty or masked.
    """

    __slots__ = ("_view",)

    def __init__(
        self, engine: Engine, allocation: Allocation, layout: Layout, view: View | None = None
    ) -> None:
        self._engine = engine
        self._allocation = allocation
        self._layout = layout
        self._view = view


# In C, since every submit calls them for every buffer.
parts_of: Callable[[Handle], Parts] = operator.attrgetter("_engine", "_allocation", "_layout")
strided_view_of: Callable[[Viewed], View | None] = operator.attrgetter("_view")


def allocation_of(handle: Handle) -> Allocation:
    return handle._allocation


def layout_of(handle: Handle) -> Layout:
    return handle._layout


def view_if_any(handle: Handle) -> View | None:
    return handle._view if isinstance(handle, Viewed) else None


def spec_of(handle: Handle) -> Spec:
    return Spec((view_if_any(handle) or handle._layout).shape, handle._layout.dtype)


def read(name: str, handle: Handle) -> Command[Array]:
    """Queues a read of its elements, in row order. Errors call that `name`."""
    return transfers.read(name, *parts_of(handle), view_if_any(handle))
