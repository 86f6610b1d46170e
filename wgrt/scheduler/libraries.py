"""Which async library, if any, runs the calling code."""

import asyncio
import sys
from types import FrameType
from typing import Literal

import trio


def on_event_loop() -> bool:
    return trio.lowlevel.in_trio_run() or asyncio._get_running_loop() is not None


def running_library() -> Literal["trio", "asyncio"] | None:
    """The library that an `await` in the caller would yield to."""
    loop = asyncio._get_running_loop()
    if not trio.lowlevel.in_trio_task():
        return None if loop is None else "asyncio"
    asyncio_task = None if loop is None else asyncio.current_task(loop)
    if asyncio_task is None:
        return "trio"
    # One library runs inside a task of the other, and the inner task is the nearer on the stack.
    # sniffio cannot tell: it says "trio" either way.
    asyncio_frame = getattr(asyncio_task.get_coro(), "cr_frame", None)
    trio_frame = getattr(trio.lowlevel.current_task().coro, "cr_frame", None)
    frame: FrameType | None = sys._getframe()
    while frame is not None and frame is not trio_frame:
        if frame is asyncio_frame:
            return "asyncio"
        frame = frame.f_back
    return "trio"
