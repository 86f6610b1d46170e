"""Mapped staging buffers that callers copy frames straight into, which saves each upload a copy.

One goes round: mapped and free; lent to a caller and then its job; unmapped while the GPU reads it;
and mapped again once the job has dropped it. Only `empty` is for other threads than the driver's.
"""

import ctypes
import math
import time
from collections import Counter, deque
from collections.abc import Callable
from functools import partial
from typing import Any

import numpy as np

from wgrt.dtypes import DType
from wgrt.finalizer import Finalizer
from wgrt.gpu import native
from wgrt.gpu.pool import IDLE_SECONDS, Storage, size_class
from wgrt.spec import Array, Shape, round_up

_LEAST_BYTES, _MOST_BYTES = 2**18, 64 * 2**20
_MOST_HELD_BYTES = 128 * 2**20


class Mailboxes:
    def __init__(self, device: int, create: Callable[[int], Storage], largest: int) -> None:
        self._device, self._create = device, create
        self._largest = min(largest, _MOST_BYTES)
        # Each one, and when it was last used. Its address is zero while it is unmapped.
        self._all: dict[Storage, float] = {}
        self._free: dict[int, deque[Storage]] = {}
        self._returned: deque[Storage] = deque()
        # The capacities that callers have lately found none of, and how often each was missed.
        self._missed: deque[int] = deque(maxlen=8)
        self._misses: Counter[int] = Counter()

    def empty(self, shape: Shape, dtype: DType) -> Array | None:
        """An array to fill and upload, if one is free. It is slow to read."""
        nbytes = math.prod(shape) * dtype.itemsize
        if nbytes < _LEAST_BYTES or (capacity := size_class(nbytes)) > self._largest:
            return None
        try:
            storage = self._free[capacity].pop()
        except LookupError:
            self._missed.append(capacity)
            return None
        lease: Any = (ctypes.c_uint8 * capacity).from_address(storage.address)
        lease.finalizer = Finalizer(partial(self._returned.append, storage))
        lease.mailbox = storage
        # Whole words are copied, and must not show an earlier upload.
        ctypes.memset(storage.address + nbytes, 0, round_up(nbytes, 4) - nbytes)
        return np.ndarray(shape, dtype, lease)

    def seal(self, data: Array) -> Storage | None:
        """The mailbox that `data` is, if any, ready to be copied from. `data` is then invalid."""
        owner: Any = data
        while isinstance(owner, np.ndarray):
            owner = owner.base
        storage: Storage | None = getattr(owner, "mailbox", None)
        if storage is not None and storage.address:
            storage.address = 0
            native.unmap(storage.handle)
        return storage

    def restock(self, finished: int) -> None:
        """`finished` is the number of the last batch that is known to have run."""
        for _ in range(len(self._returned)):
            storage = self._returned.popleft()
            if storage.batch <= finished:
                self._offer(storage)
            else:
                self._returned.append(storage)
        if self._missed:
            # One at a time, so that a burst of uploads does not leave as many mailboxes.
            capacity = self._missed.pop()
            self._missed.clear()
            self._add_if_needed(capacity)

    def trim(self, idle_seconds: float = IDLE_SECONDS) -> bool:
        """Frees those that are not in use and have long not been. Returns whether any is left."""
        cutoff = time.monotonic() - idle_seconds
        for shelf in (self._returned, *self._free.values()):
            for storage in shelf.copy():
                if self._all[storage] <= cutoff and _take(shelf, storage):
                    del self._all[storage]
                    native.release(storage.buffer)
        self._misses.clear()
        return bool(self._all)

    def _add_if_needed(self, capacity: int) -> None:
        """A first upload of its size may be the only one, and making a mailbox takes as long."""
        self._misses[capacity] += 1
        has_room = sum(each.capacity for each in self._all) + capacity <= _MOST_HELD_BYTES
        if self._misses[capacity] > 1 and has_room:
            try:
                storage = self._create(capacity)
            except MemoryError:
                return
            self._offer(storage)

    def _offer(self, storage: Storage) -> None:
        if not storage.address:
            (storage.address,) = native.map_now(self._device, [storage.buffer], writable=True)
        self._all[storage] = time.monotonic()
        self._free.setdefault(storage.capacity, deque()).append(storage)


def _take(shelf: deque[Storage], storage: Storage) -> bool:
    try:
        shelf.remove(storage)
    except (ValueError, IndexError):
        # A caller was quicker.
        return False
    return True
