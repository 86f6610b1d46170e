"""Device memory: whole buffers in size classes, reused most recent first, evicted oldest first.

wgpu refuses one buffer as both an input and an output even at disjoint ranges, so buffers are
never carved up. Textures share the budget and the eviction, each kind in a class of its own.
"""

import gc
import time
from collections import defaultdict, deque
from collections.abc import Callable, Hashable
from dataclasses import dataclass
from functools import lru_cache, partial
from typing import Any

from wgrt.errors import OutOfMemoryError
from wgrt.plan import PADDING
from wgrt.spec import format_bytes, round_up

# Free storage that nothing has asked for in this long goes back to the system.
IDLE_SECONDS = 10.0
_LEAST_POOL = 256 * 2**20


class Storage:
    __slots__ = (
        "address",
        "batch",
        "bindings",
        "buffer",
        "capacity",
        "handle",
        "kind",
        "mappable",
        "shared",
        "successor",
    )

    def __init__(self, buffer: Any, handle: int, capacity: int, mappable: bool) -> None:
        self.buffer = buffer
        self.handle = handle
        self.capacity = capacity
        self.mappable = mappable
        # Equal for storages that can take each other's place.
        self.kind: Hashable = capacity, mappable
        # Where the host sees it, once it has been mapped.
        self.address = 0
        # Whether a view from `map` may look into it, and so must be left to keep it alive.
        self.shared = False
        # The last command buffer that used it.
        self.batch = -1
        # Where the last call that read it first put its result. The same again reuses a bind group.
        self.successor: Storage | None = None
        # The keys of the cached bind groups that keep it alive.
        self.bindings: set[Any] = set()


@dataclass(frozen=True)
class Memory:
    """Bytes of device memory. `peak` is the most that `live` has been."""

    live: int
    pooled: int
    peak: int
    limit: int


@lru_cache(1024)
def size_class(nbytes: int) -> int:
    """Eight sizes to each power of two, so past 512 bytes at most an eighth is wasted."""
    return round_up(max(nbytes, 256), max(2 ** (nbytes - 1).bit_length() // 16, PADDING))


class Pool:
    def __init__(
        self,
        create: Callable[[int, bool], Storage],
        free: Callable[[Storage], None],
        settle: Callable[[], None],
        *,
        limit: int,
        largest: int,
    ) -> None:
        """`create` may raise `MemoryError`. `settle` waits until freed memory is really back."""
        self._create, self._free, self._settle = create, free, settle
        self._limit, self._largest = limit, largest // PADDING * PADDING
        # Finalizers append here, from any thread.
        self.dead: deque[Storage] = deque()
        self._classes: defaultdict[Hashable, dict[Storage, None]] = defaultdict(dict)
        self._free_since: dict[Storage, float] = {}
        self._all: set[Storage] = set()
        self._live = self._pooled = self._peak = 0

    def memory(self) -> Memory:
        """Safe on any thread."""
        while True:
            live, pooled, dead = self._live, self._pooled, self.dead.copy()
            if (live, pooled) == (self._live, self._pooled):
                dying = sum(storage.capacity for storage in dead if storage in self._all)
                return Memory(live - dying, pooled + dying, self._peak, self._limit)

    def acquire(
        self, nbytes: int, mappable: bool = False, wanted: Storage | None = None
    ) -> Storage:
        """Storage with unspecified contents, which GPU work that is already encoded may use.

        It is `wanted`, if that is free and fits.
        """
        capacity, dead = size_class(nbytes), self.dead
        if dead:
            # In a chain of calls, each takes what the one before has let go.
            last = dead.pop()
            is_as_good = wanted is last or wanted is None or wanted.capacity != capacity
            if is_as_good and last.capacity == capacity and last.mappable == mappable:
                last.shared = False
                return last
            dead.append(last)
            self._collect()
        if capacity > self._largest or capacity > self._limit - self._live:
            capacity = round_up(max(nbytes, 1), PADDING)
        similar = self._classes.get((capacity, mappable))
        if similar:
            storage = (
                wanted if wanted is not None and wanted in similar else next(reversed(similar))
            )
            del similar[storage], self._free_since[storage]
            self._pooled -= capacity
        else:
            storage = self._allocate(capacity, partial(self._create, capacity, mappable))
        self._live += capacity
        if self._live > self._peak:
            self._peak = self._live
        return storage

    def acquire_kind(self, kind: Hashable, capacity: int, create: Callable[[], Storage]) -> Storage:
        """As `acquire`, for what is not a buffer. It must return by `give_back`."""
        self._collect()
        if similar := self._classes.get(kind):
            storage, _ = similar.popitem()
            del self._free_since[storage]
            self._pooled -= capacity
        else:
            storage = self._allocate(capacity, create)
        self._live += capacity
        self._peak = max(self._peak, self._live)
        return storage

    def give_back(self, storage: Storage) -> None:
        """Left in `dead`, it could be taken for a buffer."""
        self.dead.append(storage)
        self._collect()

    def trim(self) -> bool:
        """Frees what has long been unused. Returns whether any memory is still held."""
        self._collect()
        cutoff = time.monotonic() - IDLE_SECONDS
        self._evict_while(lambda oldest: self._free_since[oldest] < cutoff)
        return bool(self._all)

    def close(self) -> bool:
        """Frees all storage that is not shared, and returns whether any is."""
        self._collect()
        has_shared = any(storage.shared for storage in self._all)
        for storage in self._all:
            if not storage.shared:
                self._free(storage)
        self._all, self._free_since = set(), {}
        self._classes.clear()
        self._live = self._pooled = 0
        return has_shared

    def _collect(self) -> None:
        now = time.monotonic()
        while self.dead:
            storage = self.dead.popleft()
            storage.shared = False
            self._live -= storage.capacity
            self._pooled += storage.capacity
            self._classes[storage.kind][storage] = None
            self._free_since[storage] = now

    def _evict_while(self, condition: Callable[[Storage], bool]) -> None:
        while self._free_since and condition(oldest := next(iter(self._free_since))):
            del self._free_since[oldest]
            del self._classes[oldest.kind][oldest]
            if not self._classes[oldest.kind]:
                del self._classes[oldest.kind]
            self._pooled -= oldest.capacity
            self._all.remove(oldest)
            self._free(oldest)

    def _allocate(self, capacity: int, create: Callable[[], Storage]) -> Storage:
        # The pool is bounded by the program's own peak, so changing sizes cannot hoard memory.
        allowed = min(self._limit - self._live - capacity, max(self._peak, _LEAST_POOL))
        if allowed >= 0:
            if self._pooled > allowed:
                self._evict_while(lambda oldest: self._pooled > allowed)
                self._settle()
            try:
                return self._add(create())
            except MemoryError:
                pass
        # Handles in reference cycles hold memory that nobody can use.
        gc.collect()
        self._collect()
        self._evict_while(lambda oldest: True)
        self._settle()
        wanted = f"cannot allocate {format_bytes(capacity)} with {format_bytes(self._live)} live"
        if self._live + capacity > self._limit:
            raise OutOfMemoryError(f"{wanted}: the memory_limit is {format_bytes(self._limit)}")
        try:
            return self._add(create())
        except MemoryError:
            raise OutOfMemoryError(f"{wanted}: the driver refused") from None

    def _add(self, storage: Storage) -> Storage:
        self._all.add(storage)
        return storage
