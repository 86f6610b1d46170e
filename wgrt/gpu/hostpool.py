"""Host memory for uploads and results.

The system gives a large new array fresh pages, and faulting those in takes ten times as long as
filling them. So such memory is used again, once no array looks into it.
"""

import ctypes
import math
import time
from collections import deque
from functools import partial
from typing import Any

import numpy as np

from wgrt.dtypes import U8, DType
from wgrt.finalizer import Finalizer
from wgrt.gpu.pool import IDLE_SECONDS, size_class
from wgrt.spec import Array, Shape

# The C library reuses smaller blocks by itself.
_LEAST_BYTES = 2**20
_MOST_KEPT_BYTES = 128 * 2**20
_MOST_SHELVES = 4
# So many arrays of a size own their data, as `ndarray.resize` needs. Only a stream gains by a pool.
_UNPOOLED = 8


class _Shelf:
    """The free blocks of one size."""

    def __init__(self, capacity: int) -> None:
        self.blocks: deque[Array] = deque(maxlen=_MOST_KEPT_BYTES // capacity)
        self.block_type = ctypes.c_uint8 * capacity
        self.used, self.requests = time.monotonic(), 0

    def close(self) -> None:
        # Arrays that are still out will append to this very deque, which then keeps nothing.
        deque.__init__(self.blocks, maxlen=0)


class HostPool:
    """Any thread may use it."""

    def __init__(self) -> None:
        self._shelves: dict[int, _Shelf] = {}

    def empty(self, shape: Shape, dtype: DType) -> Array:
        """As `np.empty`."""
        nbytes = math.prod(shape) * dtype.itemsize
        if not _LEAST_BYTES <= nbytes <= _MOST_KEPT_BYTES:
            return np.empty(shape, dtype)
        capacity = size_class(nbytes)
        shelf = self._shelves.get(capacity) or self._add_shelf(capacity)
        shelf.used = time.monotonic()
        shelf.requests += 1
        if shelf.requests <= _UNPOOLED:
            return np.empty(shape, dtype)
        try:
            block = shelf.blocks.pop()
        except IndexError:
            block = np.empty(capacity, U8)
        # Every view of the result keeps this alive, and the block goes back when it dies.
        lease: Any = shelf.block_type.from_buffer(block.data)
        lease.finalizer = Finalizer(partial(shelf.blocks.append, block))
        return np.ndarray(shape, dtype, lease)

    def trim(self, idle_seconds: float = IDLE_SECONDS) -> bool:
        """Frees the sizes that have not been asked for. Returns whether any is left."""
        cutoff = time.monotonic() - idle_seconds
        for capacity, shelf in self._shelves.copy().items():
            if shelf.used <= cutoff:
                self._remove_shelf(capacity)
        return bool(self._shelves)

    def _add_shelf(self, capacity: int) -> _Shelf:
        shelves = self._shelves.copy()
        if len(shelves) >= _MOST_SHELVES:
            self._remove_shelf(min(shelves, key=lambda each: shelves[each].used))
        return self._shelves.setdefault(capacity, _Shelf(capacity))

    def _remove_shelf(self, capacity: int) -> None:
        shelf = self._shelves.pop(capacity, None)
        if shelf is not None:
            shelf.close()
