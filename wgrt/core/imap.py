"""`imap`: a stream of frames through a kernel or a pipeline, a few at a time."""

import asyncio
import contextlib
import contextvars
from collections import deque
from collections.abc import AsyncIterable, Iterable
from typing import Any, NamedTuple, Self

import trio

from wgrt.core import arguments, registry
from wgrt.core.handles import Handle
from wgrt.core.work import Work, submit_work
from wgrt.errors import ArgumentError, CommandCancelledError
from wgrt.scheduler import waiting
from wgrt.scheduler.command import Command, job_of
from wgrt.scheduler.interrupts import Lock, run_to_end
from wgrt.scheduler.job import Job
from wgrt.scheduler.libraries import running_library
from wgrt.scheduler.promise import Promise, off_loop, signal

# How long leaving the block waits for a sync source to come back, so that it can then be closed.
_SOURCE_SECONDS = 1.0


class _Frame(NamedTuple):
    command: Command[Any]
    reads: list[Command[Any]]
    taken: Job
    following: Job

    def cancel(self) -> None:
        for command in (*self.reads, self.command):
            command.cancel()


class Frames:
    """The async context manager, and the async iterator, of `imap`."""

    def __init__(
        self, work: Work, source: Any, ahead: int, read: bool, params: dict[str, Any]
    ) -> None:
        self._work, self._source, self._ahead, self._params = work, source, ahead, params
        self._reads = read
        # A chain of signals, each with a frame as its value. It ends in an exception.
        self._next = self._last = signal()
        self._untaken: deque[_Frame] = deque()
        self._lock = Lock()
        self._state = "new"
        self._stack = contextlib.AsyncExitStack()

    # trio cannot go on once a nursery has been entered and not left.
    @trio.lowlevel.enable_ki_protection
    async def __aenter__(self) -> Self:
        if self._state != "new":
            raise RuntimeError("imap: its block can be entered only once")
        self._state = "open"
        if not isinstance(self._source, AsyncIterable):
            callers = contextvars.copy_context()
            feeding = Promise(lambda: callers.run(self._feed_from_thread))
            waiting.on_worker(feeding.run)
            self._stack.push_async_callback(_wait_briefly, feeding.job)
        elif running_library() == "trio":
            nursery = await self._stack.enter_async_context(trio.open_nursery())
            nursery.start_soon(self._feed_from_task)
            self._stack.callback(nursery.cancel_scope.cancel)
        else:
            task = asyncio.create_task(self._feed_from_task())
            self._stack.push_async_callback(asyncio.wait, [task])
            self._stack.callback(task.cancel)
        return self

    @trio.lowlevel.enable_ki_protection
    async def __aexit__(self, *exception: Any) -> None:
        try:
            run_to_end(self._close)
        finally:
            # The nursery is not shown the block's exception, which it would wrap in a group.
            await self._stack.aclose()

    def __aiter__(self) -> Self:
        return self

    async def __anext__(self) -> Any:
        if self._state != "open":
            raise RuntimeError("imap: iterate inside `async with wgrt.imap(...) as results`")
        arrival = self._next
        await waiting.wait(arrival)
        frame = arrival.value
        if not isinstance(frame, _Frame):
            arrival.value = StopAsyncIteration()
            raise frame
        # A cancelled wait leaves the frame for the next call.
        # The last to finish comes first, so that one wake-up is enough.
        for job in map(job_of, (*reversed(frame.reads), frame.command)):
            if not job.done:
                await waiting.wait(job)
        self._next = frame.following
        waiting.finish([frame.taken])
        output, arrays = frame.command.result(), (read.result() for read in frame.reads)
        return (
            arguments.replace_all(output, Handle, lambda _: next(arrays)) if self._reads else output
        )

    def _close(self) -> None:
        with self._lock:
            self._state = "closed"
            frames = list(self._untaken)
        for frame in frames:
            frame.cancel()
        waiting.finish([frame.taken for frame in frames])
        self._end(StopAsyncIteration())

    def _turn(self) -> Job | None:
        """What to wait for before pulling another item, if anything."""
        with self._lock:
            self._forget_taken()
            return self._untaken[0].taken if len(self._untaken) >= self._ahead else None

    def _forget_taken(self) -> None:
        while self._untaken and self._untaken[0].taken.done:
            self._untaken.popleft()

    def _submit(self, item: Any) -> None:
        if self._state != "open":
            return
        inputs = item if isinstance(item, tuple) else (item,)
        command = submit_work(self._work, inputs, None, self._params)
        outputs = arguments.find_all(command.output if self._reads else None, Handle)
        frame = _Frame(command, [buffer.read() for buffer in outputs], signal(), signal())
        with self._lock:
            if self._state != "open":
                frame.cancel()
                return
            self._untaken.append(frame)
            arrival, self._last = self._last, frame.following
            arrival.value = frame
        waiting.finish([arrival])

    def _end(self, error: BaseException) -> None:
        with self._lock:
            self._last.value = self._last.value or error
        waiting.finish([self._last])

    def _feed_from_thread(self) -> None:
        try:
            for item in self._source:
                self._submit(item)
                if (turn := self._turn()) is not None:
                    waiting.block(turn, None)
                if self._state != "open":
                    return
            self._end(StopAsyncIteration())
        except BaseException as error:
            self._end(error)

    async def _feed_from_task(self) -> None:
        try:
            async for item in self._source:
                self._submit(item)
                if (turn := self._turn()) is not None:
                    await waiting.wait(turn)
                if self._state != "open":
                    return
            self._end(StopAsyncIteration())
        except (Exception, asyncio.CancelledError) as error:
            # asyncio raises the latter also in a source that awaits something cancelled.
            self._end(error)
        except BaseException as error:
            # This must go on to the loop, and a consumer that it does not reach must not hang.
            self._end(CommandCancelledError(f"imap: the source was stopped by {error!r}"))
            raise


async def _wait_briefly(job: Job) -> None:
    if not job.done:
        await off_loop(lambda: waiting.block(job, _SOURCE_SECONDS))


def imap(
    work: Work | str,
    source: Iterable[Any] | AsyncIterable[Any],
    ahead: int = 4,
    *,
    read: bool = False,
    **params: Any,
) -> Frames:
    """Runs each item of `source` through `work`, and yields the outputs in order as they finish.

    Use it as `async with wgrt.imap(...) as results`. At most `ahead` items are in flight. A tuple
    is unpacked into inputs, a sync source is pulled on a thread, and an error is raised at its
    item's turn. Leaving the block cancels the rest.

    With `read`, it yields NumPy arrays. That is faster than reading each output, since the read is
    then queued ahead of the later items.
    """
    if not isinstance(source, Iterable | AsyncIterable):
        raise ArgumentError(f"imap: the source must be iterable, not {type(source).__name__}")
    if not isinstance(ahead, int) or ahead < 1:
        raise ArgumentError(f"imap: ahead must be an integer from 1, not {ahead!r}")
    if "out" in params:
        raise ArgumentError("imap: frames overlap in time, so they cannot share an out")
    return Frames(registry.as_work(work), source, ahead, read, params)
