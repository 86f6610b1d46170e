"""`Buffer.map`: a NumPy view of a buffer, for the length of a block."""

from collections.abc import Callable, Coroutine
from functools import partial
from typing import Any

import numpy as np

from wgrt.core.handles import Parts
from wgrt.errors import ArgumentError, BufferMappedError
from wgrt.gpu.adapter import MAPPABLE
from wgrt.plan import Plan
from wgrt.runtime import context, transfers
from wgrt.runtime.blocks import Block, tracked_exit
from wgrt.scheduler.command import Command
from wgrt.scheduler.job import Allocation, Extras, Job
from wgrt.spec import Array


def _refuse_while_open(block: Block, name: str) -> None:
    if block.is_open():
        raise BufferMappedError(f"{name}: the buffer is mapped; use it after its `map` block")


async def _nothing() -> None:
    pass


class _Pinned:
    """The base of a zero-copy view. Holding the allocation keeps its storage out of the pool."""

    def __init__(self, allocation: Allocation, interface: dict[str, Any]) -> None:
        self._allocation = allocation
        self.__array_interface__ = interface


class Mapped:
    def __init__(self, get_parts: Callable[[], Parts], mode: str) -> None:
        if mode not in ("r", "w", "rw"):
            raise ArgumentError(f"map: the mode is 'r', 'w' or 'rw', not {mode!r}")
        # Asked again on entry, since the buffer may have been released by then.
        self._get_parts = get_parts
        self._engine, _, self._layout = get_parts()
        self._is_writable = mode != "r"
        self._is_shared = MAPPABLE in self._engine.target.features and self._layout.nbytes > 0
        self._block: Block | None = None
        self._allocation: Allocation | None = None
        self._staged: Array | None = None

    def __enter__(self) -> Array:
        block = self._new_block()
        try:
            return self._hand_out(self._begin(block).result())
        except BaseException:
            self._end()
            raise

    async def __aenter__(self) -> Array:
        block = self._new_block()
        try:
            return self._hand_out(await self._begin(block))
        except BaseException:
            self._end()
            raise

    @tracked_exit
    def __exit__(self, *exception: Any) -> None:
        self._end()

    @tracked_exit
    def __aexit__(self, *exception: Any) -> Coroutine[Any, Any, None]:
        # Not `async`: the statement lets go of this method, which would let others use the buffer
        # ahead of the upload, before a coroutine starts.
        self._end()
        return _nothing()

    def _new_block(self) -> Block:
        block = Block(self)
        if self._block is not None:
            _refuse_while_open(self._block, "map")
        self._block, self._allocation, self._staged = block, None, None
        return block

    def _begin(self, block: Block) -> Command[Array]:
        engine, allocation, layout = self._get_parts()
        if self._is_shared:
            command = self._share(allocation)
        else:
            command = transfers.read("map", engine, allocation, layout)
        allocation.guard, self._allocation = partial(_refuse_while_open, block), allocation
        return command

    def _share(self, allocation: Allocation) -> Command[Array]:
        shape, dtype, offset, _ = self._layout
        gpu, is_read_only = self._engine.gpu, not self._is_writable

        def share(job: Job) -> Array:
            assert allocation.storage is not None
            allocation.adopt(gpu.share(allocation.storage))
            data = (allocation.storage.address + offset, is_read_only)
            interface = {"version": 3, "shape": shape, "typestr": dtype.str, "data": data}
            return np.asarray(_Pinned(allocation, interface))

        # Claimed as a write, so that earlier readers finish before the host can change it.
        regions = (self._layout.region(0),)
        plan, extras = Plan(reads=regions, writes=regions), Extras(action=share, spoils=False)
        channel = context.current_channel(self._engine)
        job = Job("map", channel.lane, plan, (allocation,), extras)
        return Command(channel.scheduler, context.queue_for_host(channel, job, exempt=True))

    def _hand_out(self, view: Array) -> Array:
        if not self._is_writable:
            view.flags.writeable = False
        elif not self._is_shared:
            self._staged = view
        return view

    def _end(self) -> None:
        allocation, staged = self._allocation, self._staged
        self._block = self._allocation = self._staged = None
        if allocation is None:
            return
        allocation.guard = None
        engine, offset = self._engine, self._layout.offset
        if staged is not None and engine.scheduler.closed is None:
            channel = engine.service_channel
            transfers.upload(engine, channel, allocation, offset, staged.copy(), exempt=True)
