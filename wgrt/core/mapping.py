"""`Buffer.map`: a NumPy view of a buffer, for the length of a block."""

from collections.abc import Coroutine
from functools import partial
from typing import TYPE_CHECKING, Any

import numpy as np

from wgrt.core.blocks import Block, tracked_exit
from wgrt.core.channel import current_channel
from wgrt.errors import ArgumentError, BufferMappedError
from wgrt.gpu.adapter import MAPPABLE
from wgrt.plan import Plan, Region
from wgrt.scheduler.command import Command
from wgrt.scheduler.job import Allocation, Extras, Job
from wgrt.spec import Array

if TYPE_CHECKING:
    from wgrt.core.buffer import Buffer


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
    def __init__(self, buffer: "Buffer", mode: str) -> None:
        if mode not in ("r", "w", "rw"):
            raise ArgumentError(f"map: the mode is 'r', 'w' or 'rw', not {mode!r}")
        self._buffer = buffer
        self._is_writable = mode != "r"
        self._is_shared = MAPPABLE in buffer.device.features and buffer.size > 0
        self._block: Block | None = None
        self._allocation: Allocation | None = None
        self._staged: Array | None = None

    def __enter__(self) -> Array:
        block = self._new_block()
        try:
            return self._opened(self._begin(block).result())
        except BaseException:
            self._end()
            raise

    async def __aenter__(self) -> Array:
        block = self._new_block()
        try:
            return self._opened(await self._begin(block))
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
        allocation = self._buffer._allocation
        command = self._share(allocation) if self._is_shared else self._buffer._read("map")
        allocation.guard, self._allocation = partial(_refuse_while_open, block), allocation
        return command

    def _share(self, allocation: Allocation) -> Command[Array]:
        device, (shape, dtype, offset, _) = self._buffer.device, self._buffer._layout
        gpu, is_read_only = device._gpu, not self._is_writable

        def share(job: Job) -> Array:
            assert allocation.storage is not None
            allocation.storage = gpu.share(allocation.storage)
            data = (allocation.storage.address + offset, is_read_only)
            interface = {"version": 3, "shape": shape, "typestr": dtype.str, "data": data}
            return np.asarray(_Pinned(allocation, interface))

        # Claimed as a write, so that earlier readers finish before the host can change it.
        regions = (Region(0, offset, offset + self._buffer.nbytes),)
        plan, extras = Plan(reads=regions, writes=regions), Extras(action=share, spoils=False)
        channel = current_channel(device)
        job = channel._run_for_host(Job("map", channel._lane, plan, (allocation,), extras), True)
        return Command(channel._scheduler, job)

    def _opened(self, view: Array) -> Array:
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
        device = self._buffer.device
        if staged is not None and not device.closed:
            offset = self._buffer._layout.offset
            device._service_stream._upload(allocation, offset, staged.copy(), exempt=True)
